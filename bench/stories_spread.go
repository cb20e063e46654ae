package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/bench/internal/texts"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

var _ = register(benchmark{name: "stories-spread", long: true, run: inWorkDir(benchSpread)})

const spreadTasks = 4

// benchSpread runs the serving topology in this process, since "gust trending"
// does not export its tasks' metrics.
func benchSpread(r *report, w workDir) (err error) {
	f := largeText(texts.NewZipf(largeFeed.Topics)).tenth()
	if err := f.write(w.path("posts.jsonl")); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), storyTimeout)
	defer cancel()
	app, err := trending.New(ctx, trending.Config{Sources: []string{w.path("posts.jsonl")}, Parallelism: spreadTasks})
	if err != nil {
		return err
	}
	server, err := drpc.NewServer(drpc.ServerConfig{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	server.Embed(app.Topology())
	var serving errgroup.Group
	serving.Go(func() error { return server.Run(ctx) })
	defer func() { cancel(); _ = serving.Wait() }()
	run, err := worker.Start(ctx, app.Topology(), worker.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	var status trending.Status
	for status.Posts < int64(f.posts) {
		time.Sleep(storyPoll)
		if status, err = app.Status(ctx, run); err != nil {
			return err
		}
	}
	if !status.Stories {
		return errors.New("stories are off")
	}
	reportSpread(r, run.Figures().Tasks, f.posts)
	return nil
}

// reportSpread counts posts just after the source, where each tuple is one post.
// Later tuples pack many posts, so there it gives shares of tuples and of busy time.
func reportSpread(r *report, tasks []figures.Task, posts int) {
	isSpout, executed := map[string]bool{}, map[string][]int64{}
	for _, t := range tasks {
		isSpout[t.Component] = t.Spout
	}
	var mostPosts int64
	var busiest, busy time.Duration
	for _, t := range tasks {
		if t.Spout || t.Total.Executed == 0 {
			continue
		}
		busiest, busy = max(busiest, t.Total.Busy), busy+t.Total.Busy
		executed[t.Component] = append(executed[t.Component], t.Total.Executed)
		for i, received := range t.Total.Received {
			if isSpout[t.Inputs[i].Source] {
				mostPosts = max(mostPosts, received)
			}
		}
	}
	r.under(fmt.Sprintf("stories in %d tasks: one task's share of posts", spreadTasks), "%", 100*float64(mostPosts)/float64(posts), 50)
	r.under("  one task's share of all bolts' busy time", "%", 100*busiest.Seconds()/busy.Seconds(), 50)
	for _, component := range slices.Sorted(maps.Keys(executed)) {
		var sum int64
		for _, tuples := range executed[component] {
			sum += tuples
		}
		r.note(fmt.Sprintf("  %s: one task's share of %d tuples", component, sum), "%", 100*float64(slices.Max(executed[component]))/float64(sum))
	}
}
