package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

var _ = register(benchmark{name: "trending-latency", long: true, run: inWorkDir(benchTrendingLatency)})

// benchTrendingLatency serves the large feed from a pipe, with stories off. The first
// day comes as fast as it is taken, which gives the top rate. Then half a day more comes
// at half that rate, while a client asks for the standard windows over loopback.
func benchTrendingLatency(r *report, w workDir) error {
	more := largeFeed
	more.Start, more.Posts, more.Span, more.Seed = largeFeed.Start.Add(largeFeed.Span), largeFeed.Posts/2, largeFeed.Span/2, 2
	if err := errors.Join(w.write("day.jsonl", largeFeed), w.write("more.jsonl", more)); err != nil {
		return err
	}
	pipeOut, pipe := io.Pipe()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	group, ctx := errgroup.WithContext(ctx)
	defer func() {
		cancel()
		_ = pipe.Close()
		_ = group.Wait()
	}()

	start := time.Now()
	group.Go(func() error { return copySlowly(pipe, w.path("day.jsonl"), 0) })
	app, err := trending.New(ctx, trending.Config{Sources: []string{"-"}, Stdin: pipeOut, Durable: true, Stories: new(false)})
	if err != nil {
		return err
	}
	server, err := drpc.NewServer(drpc.ServerConfig{Addr: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	server.Embed(app.Topology())
	group.Go(func() error { return server.Run(ctx) })
	run, err := worker.Start(ctx, app.Topology(), worker.Options{DataDir: w.path("state")})
	if err != nil {
		return err
	}
	defer func() { _ = run.Close() }()
	reached := func(posts int) bool {
		time.Sleep(10 * time.Millisecond)
		var status trending.Status
		status, err = app.Status(ctx, run)
		return err != nil || status.Posts >= int64(posts)
	}
	for !reached(largeFeed.Posts) {
		continue
	}
	day := time.Since(start)

	client := drpc.NewClient(server.Addr())
	defer client.Close()
	windows, times := []string{"5m", "1h", "24h"}, map[string][]float64{}
	start = time.Now()
	group.Go(func() error { return copySlowly(pipe, w.path("more.jsonl"), day) })
	for i := 0; !reached(largeFeed.Posts + more.Posts); i++ {
		window, asked := windows[i%len(windows)], time.Now()
		if _, err := client.Call(ctx, "trending", fmt.Sprintf(`{"window": %q}`, window)); err != nil {
			return err
		}
		times[window] = append(times[window], time.Since(asked).Seconds()*1000)
	}
	if err != nil {
		return err
	}
	r.note("serving the large feed, stories off: top rate", "M posts/s", float64(largeFeed.Posts)/1e6/day.Seconds())
	r.atLeast("  rate while queried, against the top rate", "M posts/s",
		float64(more.Posts)/1e6/time.Since(start).Seconds(), float64(largeFeed.Posts)/1e6/day.Seconds(), 0.48)
	for _, window := range windows {
		all := times[window]
		r.note(fmt.Sprintf("  top ten of %s: median of %d", window, len(all)), "ms", median(all))
		r.under(fmt.Sprintf("  top ten of %s: p99", window), "ms", all[(len(all)-1)*99/100], 50)
		r.note(fmt.Sprintf("  top ten of %s: slowest", window), "ms", slices.Max(all))
	}
	return nil
}

// copySlowly copies a file at an even rate, so that the copy takes the given time.
func copySlowly(to io.Writer, path string, over time.Duration) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	start, buffer := time.Now(), make([]byte, 128<<10)
	for done := 0; ; {
		n, err := f.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		time.Sleep(time.Duration(float64(over)*float64(done)/float64(info.Size())) - time.Since(start))
		if _, err := to.Write(buffer[:n]); err != nil {
			return err
		}
		done += n
	}
}
