package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
)

// trendingRun is one run of "gust trending".
type trendingRun struct {
	flags   *launch.Flags
	config  trending.Config
	request trending.Request
	json    bool
	stories bool
	report  reportFlags
	app     *trending.App
	page    *dashboardFlags
}

func trendingCommand(flags *launch.Flags) *cobra.Command {
	r := &trendingRun{flags: flags}
	cmd := &cobra.Command{
		Use:   "trending [SOURCE…]",
		Short: "Find the stories and rank the topics of a stream of posts",
		Long: `Find the stories and rank the topics of a stream of posts.

A source is a file, a glob, - for standard input, kafka://host:port/topic, or the
URL of a live feed: Bluesky's Jetstream, Mastodon, server-sent events or JSON Lines.
With none, it runs on a generated feed. A file is a platform's export, or any JSON,
CSV, TSV, .xlsx or Parquet; it may be packed with gzip, zstd or zip.
With --once it prints the ranking, or with --stories the stories, and ends.
With --report too, it writes what happened when, as a page or as data.
Otherwise it keeps serving.
Posting and moderation ask for a token: $GUST_TOKEN, or a random one that is printed.`,
		Example: `  gust trending --once
  gust trending posts.csv.gz --once --stories --window 15m
  gust trending posts.csv.gz --once --by rising --window 1h
  gust trending posts.csv.gz --once --report out.html
  gust trending kafka://127.0.0.1:9092/posts --data-dir state
  gust submit trending -- kafka://127.0.0.1:9092/posts`,
		RunE: r.run,
	}
	cmd.Flags().SortFlags = false
	r.addAnswerFlags(cmd.Flags())
	r.report.add(cmd.Flags())
	addTrendingFlags(cmd.Flags(), &r.config)
	r.page = newDashboardFlags(cmd)
	return cmd
}

func (r *trendingRun) addAnswerFlags(set *pflag.FlagSet) {
	set.BoolVar(&r.config.Once, "once", false, "read the sources to their end, print the ranking and stop")
	set.BoolVar(&r.stories, "stories", false, "find what people are talking about, with or without tags (default on, unless --once)")
	set.BoolVar(&r.json, "json", false, "print the ranking as JSON")
	r.request.N = set.IntP("top", "n", 10, "list `N` topics, up to 10000, or stories, up to 100")
	set.StringVar(&r.request.By, "by", "posts", "rank by posts, authors or rising")
	set.StringVar(&r.request.Window, "window", "", "count this `length` of time, such as 5m, 1h or 7d (default all; 1h for rising and stories)")
	set.StringVar(&r.request.At, "at", "", "end the window at this `time` (default just after the newest post)")
	set.StringVar(&r.request.Segment, "segment", "", "list only the posts of this `field:value`; needs --segment-field")
}

func (r *trendingRun) run(cmd *cobra.Command, sources []string) error {
	if err := r.prepare(cmd, sources); err != nil {
		return err
	}
	if r.config.Cluster {
		return launch.Run(cmd.Context(), r.app.Topology(), r.flags)
	}
	return trending.Explain(r.runHere(cmd))
}

// prepare builds the application, and tells the user what it chose.
func (r *trendingRun) prepare(cmd *cobra.Command, sources []string) (err error) {
	if err := r.complete(cmd, sources); err != nil {
		return err
	}
	if err := r.completeReport(cmd); err != nil {
		return err
	}
	given := os.Getenv("GUST_TOKEN")
	r.config.Token = cmp.Or(given, rand.Text())
	if r.app, err = trending.New(cmd.Context(), r.config); err != nil {
		return err
	}
	if err := r.check(); err != nil {
		// It begins with the argument's name, which is also its flag's.
		if strings.HasPrefix(err.Error(), "n:") {
			return fmt.Errorf("-%w", err)
		}
		return fmt.Errorf("--%w", err)
	}
	if r.flags.Mode == launch.Working {
		return nil
	}
	say(cmd.ErrOrStderr(), r.app.Choices()...)
	if given == "" && !r.config.Once {
		say(cmd.ErrOrStderr(), "token for moderation and posting: "+r.config.Token)
	}
	return nil
}

func (r *trendingRun) check() error {
	if r.report.wanted() {
		if err := r.app.PrepareReport(r.report.request); err != nil {
			return err
		}
	}
	if r.printsStories() {
		return r.app.CheckStories(r.storiesRequest())
	}
	return r.app.Check(r.request)
}

func (r *trendingRun) printsStories() bool { return r.config.Once && r.stories }

func (r *trendingRun) storiesRequest() trending.StoriesRequest {
	return trending.StoriesRequest{N: r.request.N, Window: r.request.Window, At: r.request.At, Segment: r.request.Segment}
}

func (r *trendingRun) runHere(cmd *cobra.Command) (err error) {
	var site *dashboardSite
	var own drpc.Caller
	if !r.config.Once {
		if site, err = r.page.listen(r.flags.Settings); err != nil {
			return err
		}
		defer site.Close()
		r.app.SetDashboard(site.URL())
		if own, err = shareServers(cmd.Context(), r.app.Topology(), r.flags.Settings); err != nil {
			return err
		}
	}
	running, err := launch.Start(cmd.Context(), r.app.Topology(), r.flags)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, running.Close()) }()
	if !r.config.Once {
		site.serve(cmp.Or(own, running.Caller), cmd.ErrOrStderr())
		return running.Wait()
	}
	stopBar := showProgress(r.app.Progress)
	err = running.Wait()
	stopBar()
	if err != nil {
		return err
	}
	return r.print(cmd, running)
}

// complete validates the flags, and fills in the parts of the configuration that depend on several of them.
func (r *trendingRun) complete(cmd *cobra.Command, sources []string) error {
	c := &r.config
	for name, value := range map[string]int{"min-authors": c.MinAuthors, "max-topics": c.MaxTopics, "parallelism": c.Parallelism} {
		if cmd.Flags().Changed(name) && value < 1 {
			return fmt.Errorf("--%s must be 1 or more", name)
		}
	}
	if cmd.Flags().Changed("replay") && c.Replay == 0 {
		return errors.New("--replay must be a speed above zero")
	}
	if cmd.Flags().Changed("stories") {
		c.Stories = &r.stories
	}
	if r.printsStories() && cmd.Flags().Changed("by") {
		return errors.New("--by ranks topics, and --stories prints stories: give one of them")
	}
	c.Sources, c.Name, c.Cluster = sources, r.flags.Name, r.flags.Mode != launch.Local
	c.Durable = c.Cluster || r.flags.DataDir != "" || r.flags.Settings[core.CheckpointStore] != nil
	c.NoRising = !strings.EqualFold(r.request.By, "rising")
	if c.AcceptPosts && !c.Durable {
		return errors.New("--accept-posts needs --data-dir: a post that was accepted must outlast a crash")
	}
	if c.Replay > 0 {
		c.ReplayFrom = r.request.At
	}
	if r.flags.Mode == launch.Working {
		c.Plan, _ = r.flags.Settings[trending.PlanKey].(string)
		if c.Plan == "" {
			return fmt.Errorf("the submitted topology has no setting %s", trending.PlanKey)
		}
	}
	return nil
}

func (r *trendingRun) print(cmd *cobra.Command, running *launch.Running) error {
	status, err := r.app.Status(cmd.Context(), running)
	if err != nil {
		return err
	}
	losses, failure := trending.Losses(status)
	say(cmd.ErrOrStderr(), losses...)
	if failure != nil && status.Posts == 0 {
		return failure
	}
	if r.report.wanted() {
		// The report takes the table's place. JSON is still printed for a program that asks for it.
		if err := r.writeReports(cmd, running); err != nil || !r.json {
			return cmp.Or(err, failure)
		}
	}
	answer, table, err := r.ask(cmd.Context(), running)
	if err != nil {
		return err
	}
	if r.json {
		return cmp.Or(json.NewEncoder(cmd.OutOrStdout()).Encode(answer), failure)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), table)
	return cmp.Or(err, failure)
}

// ask returns the answer to print, and the same as a table.
func (r *trendingRun) ask(ctx context.Context, running *launch.Running) (answer any, table string, err error) {
	if r.printsStories() {
		stories, err := r.app.Stories(ctx, running, r.storiesRequest())
		return stories, r.app.StoryTable(stories), err
	}
	ranking, err := r.app.Rank(ctx, running, r.request)
	return ranking, r.app.Table(ranking), err
}

func say(w io.Writer, lines ...string) {
	for _, line := range lines {
		_, _ = fmt.Fprintln(w, terminal.Safe(line))
	}
}
