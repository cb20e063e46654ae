package trending

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/alerts"
	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// Config holds the flags of "gust trending", which docs/trending.md describes.
// The zero value serves the generated feed.
type Config struct {
	// Sources are files, globs, "-" and kafka:// addresses.
	Sources []string
	// Stdin is what the source "-" reads. If it is nil, os.Stdin is read.
	Stdin io.Reader
	// Once ends the topology when its sources end, and adds no DRPC functions.
	Once   bool
	Follow bool
	// Stories stores every post, so that stories can be found. If it is nil, it is on unless Once is set.
	Stories *bool

	Platform, PostsPath string
	Members             []string
	NoHeader            bool

	Format, Encoding                           string
	TextField, TimeField, AuthorField, IDField string
	TimeFormat, TZ                             string
	Year                                       int
	// SegmentFields are columns or dotted paths. Each of their values gets its own rankings and stories.
	SegmentFields []string

	Syntax    string
	Keywords  string // Keywords is the path of the keyword file.
	Reposts   string // Reposts is "count" or "skip".
	Retention string // Retention is a length of time such as "8d", or "all".
	BlockList string // BlockList is the path of the block list.

	// NoRising says that nobody will ask for rising, which saves the work of finding
	// copies. It is ignored without Once, and with Durable.
	NoRising bool

	MinAuthors  int // MinAuthors is 3 by default.
	MaxTopics   int // MaxTopics is 10 by default.
	Parallelism int // Parallelism defaults to the number of cores, up to 16. On a cluster it defaults to 4.

	// Durable says that the state is kept after the run ends. Sample posts are then stored even with Once, so
	// that a later run can serve them.
	Durable bool
	// Replay is the speed at which finished files are played as if they were live. Zero turns that off.
	Replay float64
	// ReplayFrom is the time at which a replay starts.
	ReplayFrom  string
	AcceptPosts bool
	// Token must be given to the DRPC functions that write. If it is empty, they refuse every call.
	Token string

	// Alerts are the addresses that alerts are sent to. docs/alerts.md describes these four fields.
	Alerts, AlertRules       []string
	AlertTemplate, AlertLink string
	// alertPace overrides the pace of the alerts task. Tests shorten it.
	alertPace time.Duration

	// Name is the topology's name, and is "trending" if empty. Any other name becomes a prefix of the names of
	// its DRPC functions.
	Name string
	// Cluster says that the topology is being submitted, or built by a worker.
	Cluster bool
	// Plan is set only in a worker, to the submitted topology's setting [PlanKey]. New then opens no file, and
	// ignores Token.
	Plan string

	// Tests make these small, so that a minute has several blocks, and only some of them are stored by day.
	partBytes, dayBytes int
	// Tests set stillClock when they compare runs that started at different times.
	stillClock bool
}

// Platforms returns the values that [Config.Platform] accepts, besides "none".
func Platforms() []string { return posts.PlatformNames() }

const (
	defaultMinAuthors = 3
	defaultMaxTopics  = 10
	// clusterParallelism is fixed, because the workers may have other numbers of cores than the machine that
	// submits.
	clusterParallelism = 4
	endlessRetention   = 8 * tally.Day
)

func (c *Config) check(s sources) error {
	switch {
	case c.Cluster && c.Once:
		return errors.New("--once is for a local run: on a cluster, leave it out and ask with gust call")
	case c.Parallelism < 0 || c.Parallelism > tally.Shards:
		return fmt.Errorf("--parallelism must be from 1 to %d", tally.Shards)
	case c.MinAuthors < 0:
		return errors.New("--min-authors must be 1 or more")
	case c.MaxTopics < 0:
		return errors.New("--max-topics must be 1 or more")
	case c.Reposts != "" && c.Reposts != "count" && c.Reposts != "skip":
		return fmt.Errorf("--reposts must be count or skip, not %q", c.Reposts)
	case c.Replay < 0 || math.IsNaN(c.Replay) || math.IsInf(c.Replay, 0):
		return errors.New("--replay must be a speed above zero, such as 60 for a minute each second")
	case c.Replay > 0 && (c.Once || c.Follow || c.AcceptPosts || len(s.kafka) > 0 || s.generated):
		return errors.New("--replay plays finished files: name some, and use none of --once, --follow, --accept-posts and Kafka")
	case c.Once && c.AcceptPosts:
		return errors.New("--accept-posts needs a run that keeps serving: leave out --once")
	case c.Once && len(c.Alerts) > 0:
		return errors.New("--alert needs a run that keeps serving: leave out --once")
	case len(c.Alerts) == 0 && (len(c.AlertRules) > 0 || c.AlertTemplate != "" || c.AlertLink != ""):
		return errors.New("--alert-rule, --alert-template and --alert-link need --alert, which says where alerts go")
	case c.Follow && len(s.files) == 0:
		return errors.New("--follow needs a file to follow")
	}
	return nil
}

// forBolts returns the bolts' configuration, without the parts that depend on the plan.
func (c *Config) forBolts(s sources) (b *bolts.Config, err error) {
	if err := c.check(s); err != nil {
		return nil, err
	}
	b = &bolts.Config{
		Parallelism:   cmp.Or(c.Parallelism, min(runtime.GOMAXPROCS(0), 16)),
		UniqueIDs:     c.IDField != "" && c.IDField != "none",
		SkipReposts:   c.Reposts == "skip",
		MaxTopics:     cmp.Or(c.MaxTopics, defaultMaxTopics),
		Endless:       !c.Once && c.Replay == 0 && (c.Follow || c.AcceptPosts || s.endless),
		Serving:       !c.Once,
		NoRising:      c.NoRising && c.Once && !c.Durable,
		KeepSamples:   !c.Once || c.Durable,
		SegmentFields: c.SegmentFields,
		Replay:        bolts.Replay{Speed: c.Replay},
		PartBytes:     c.partBytes,
		DayBytes:      c.dayBytes,
		StillClock:    c.stillClock,
	}
	b.Stories = !c.Once
	if c.Stories != nil {
		b.Stories = *c.Stories
	}
	if c.Cluster {
		b.Parallelism = cmp.Or(c.Parallelism, clusterParallelism)
	}
	switch {
	case c.Retention == "" && (b.Endless || c.Follow):
		b.Retention = endlessRetention
	case c.Retention != "" && c.Retention != "all" && c.Retention != "unlimited":
		if b.Retention, err = answers.ParseLength(c.Retention); err != nil {
			return nil, fmt.Errorf("--retention: %w; use \"all\" for no limit", err)
		}
	}
	if c.Syntax != "" {
		if b.Syntax, err = topics.ParseSyntax(c.Syntax); err != nil {
			return nil, fmt.Errorf("--syntax: %w", err)
		}
	}
	return b, nil
}

func (c *Config) forInput(syntax topics.Syntax) posts.Options {
	options := posts.Options{
		Format: c.Format, Encoding: c.Encoding, Follow: c.Follow, Shared: c.Cluster, Durable: c.Durable,
		Platform: c.Platform, PostsPath: c.PostsPath, Members: c.Members, NoHeader: c.NoHeader,
		TextField: c.TextField, TimeField: c.TimeField, AuthorField: c.AuthorField, IDField: c.IDField, SegmentFields: c.SegmentFields,
		TimeFormat: c.TimeFormat, Year: c.Year, TZ: c.TZ, Verbatim: syntax == topics.Field, Stdin: c.Stdin,
	}
	if !c.Once {
		options.PipeTimeout = time.Second
	}
	return options
}

func (c *Config) forAlerts() alerts.Config {
	return alerts.Config{Addresses: c.Alerts, Rules: c.AlertRules, Template: c.AlertTemplate, Link: c.AlertLink, Cluster: c.Cluster, Pace: c.alertPace}
}

// pin records the flags that change what is counted. They are pinned as given:
// the default retention differs between a run that follows a file and one that
// only answers, and both may use one data folder.
func (c *Config) pin(t *core.Topology, b *bolts.Config, syntax topics.Syntax, s sources) {
	number := func(n int64, unit string) string {
		if n == 0 {
			return ""
		}
		return strconv.FormatInt(n, 10) + unit
	}
	retention := ""
	if c.Retention != "" {
		retention = cmp.Or(number(b.Retention, "m"), "all")
	}
	const format = "the format of trending's state"
	t.KeepAbsent() // A source that is left out of one run must not be counted again in the next.
	t.Pin(format, bolts.Format).AcceptPin(format, bolts.FormerFormat)
	for name, value := range map[string]string{
		"the use of generated posts": strconv.FormatBool(s.generated),

		"--format": strings.ToLower(c.Format), "--encoding": strings.ToLower(c.Encoding),
		"--text-field": c.TextField, "--time-field": c.TimeField, "--author-field": c.AuthorField, "--id-field": c.IDField,
		"--time-format": c.TimeFormat, "--year": number(int64(c.Year), ""), "--tz": cmp.Or(c.TZ, "UTC"),
		"--syntax": string(syntax), "--keywords": b.Keywords.Digest(), "--retention": retention,
		"--reposts": cmp.Or(c.Reposts, "count"), "--max-topics": strconv.Itoa(b.MaxTopics),
	} {
		t.Pin(name, cmp.Or(value, "not given"))
	}
	// State that is older than these flags has no pin for them.
	for name, value := range map[string]string{
		"--platform": strings.ToLower(c.Platform), "--posts-path": c.PostsPath, "--member": strings.Join(c.Members, " "),
		"--no-header": map[bool]string{true: "given"}[c.NoHeader],
	} {
		if value != "" {
			t.Pin(name, value)
		}
	}
}
