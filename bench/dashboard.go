package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-rod/rod/lib/proto"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/dashboard"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/chromium"
)

var _ = register(
	benchmark{name: "dashboard", run: func(r *report) error { return benchDashboard(r, "1,000 event streams", openStreams) }},
	benchmark{name: "screen", long: true, run: func(r *report) error { return benchDashboard(r, "the screen, in Chromium", openPage) }},
)

const (
	dashboardViewers = 1000
	dashboardProbes  = 20
	// probeHeadStart is a number of authors that is enough to keep the probes' topic in the ranking.
	probeHeadStart = 5000
)

// An awaiter returns once its viewers have seen this number of posts on the probes' topic.
type awaiter func(posts int) error

// benchDashboard times posts from standard input to viewers of the page's opening view with stories off, while
// 10,000 other posts come each second. The floor is the time until one DRPC caller, which calls without a pause,
// sees the same post.
func benchDashboard(r *report, viewers string, open func(ctx context.Context, parts *errgroup.Group, site string) (awaiter, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	parts, ctx := errgroup.WithContext(ctx)
	input, feed := io.Pipe()
	defer func() {
		cancel()
		_ = input.Close()
		_ = parts.Wait()
	}()
	parts.Go(func() error { return writeBackgroundPosts(feed) })
	caller, err := serveTrending(ctx, parts, input)
	if err != nil {
		return err
	}
	site := httptest.NewServer(dashboard.New(caller))
	defer func() { cancel(); site.Close() }()

	p := &prober{feed: feed}
	floor, err := p.time(probeHeadStart, func(posts int) (err error) {
		for answer := (drpc.Answer{}); err == nil && !strings.Contains(answer.Result, probeMark(posts)); {
			answer, err = caller.Call(ctx, "trending", `{"by": "rising", "details": true}`)
		}
		return err
	})
	if err != nil {
		return err
	}
	await, err := open(ctx, parts, site.URL)
	if err != nil {
		return err
	}
	ours, err := p.time(0, await)
	if err != nil {
		return err
	}
	r.under("a post to "+viewers+", slowest of 20", "ms", slices.Max(ours), 1000)
	r.note("  median; all with stories off", "ms", median(ours))
	r.note("  floor: to one DRPC caller that never pauses, median", "ms", median(floor))
	return nil
}

func serveTrending(ctx context.Context, parts *errgroup.Group, input io.Reader) (drpc.Caller, error) {
	quiet := slog.New(slog.DiscardHandler)
	app, err := trending.New(ctx, trending.Config{Sources: []string{"-"}, Stdin: input, Stories: new(false)})
	if err != nil {
		return nil, err
	}
	server, err := drpc.NewServer(drpc.ServerConfig{Log: quiet})
	if err != nil {
		return nil, err
	}
	server.Embed(app.Topology())
	parts.Go(func() error { return server.Run(ctx) })
	parts.Go(func() error { return worker.Run(ctx, app.Topology(), worker.Options{Logger: quiet}) })
	return server, nil
}

func appendPost(to []byte, at time.Time, author, topic string) []byte {
	return fmt.Appendf(to, `{"time": %d, "author": %q, "text": "Look at #%s"}`+"\n", at.Unix(), author, topic)
}

// writeBackgroundPosts writes three hours of history, and then 100 posts every 10 ms until the pipe closes.
func writeBackgroundPosts(to io.Writer) error {
	random := rand.New(rand.NewPCG(1, 2))
	topics := rand.NewZipf(random, 1.1, 1, 10_000)
	write := func(at time.Time) error {
		var lines []byte
		for range 100 {
			lines = appendPost(lines, at, fmt.Sprint("u", random.IntN(50_000)), fmt.Sprint("t", topics.Uint64()))
		}
		_, err := to.Write(lines)
		return err
	}
	for ago := 3 * time.Hour; ago > 0; ago -= 10 * time.Second {
		if err := write(time.Now().Add(-ago)); err != nil {
			return err
		}
	}
	for tick := time.Tick(10 * time.Millisecond); ; {
		if err := write(<-tick); err != nil {
			return err
		}
	}
}

// A prober sends posts of one topic, each by a new author.
type prober struct {
	feed io.Writer
	sent int
}

// probeMark is the text that an answer contains once it counts this number of posts.
func probeMark(posts int) string { return fmt.Sprintf(`"label":"probe","posts":%d,`, posts) }

func (p *prober) send(posts int) error {
	var lines []byte
	for range posts {
		p.sent++
		lines = appendPost(lines, time.Now(), fmt.Sprint("p", p.sent), "probe")
	}
	_, err := p.feed.Write(lines)
	return err
}

// time returns each probe's delay in milliseconds. It first sends an untimed probe that has extra posts.
func (p *prober) time(extra int, await awaiter) (delays []float64, err error) {
	for posts := extra + 1; len(delays) <= dashboardProbes; posts = 1 {
		time.Sleep(rand.N(250 * time.Millisecond)) // The probes must meet every phase of the refresh.
		began := time.Now()
		err := p.send(posts)
		if err == nil {
			err = await(p.sent)
		}
		if err != nil {
			return nil, err
		}
		delays = append(delays, time.Since(began).Seconds()*1000)
	}
	return delays[1:], nil
}

func openStreams(ctx context.Context, _ *errgroup.Group, site string) (awaiter, error) {
	streams := make([]*bufio.Scanner, dashboardViewers)
	for i := range streams {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, site+"/api/events?by=rising&window=1h", nil)
		if err != nil {
			return nil, err
		}
		response, err := http.DefaultClient.Do(request) // The body is closed when ctx ends.
		if err != nil {
			return nil, err
		}
		streams[i] = bufio.NewScanner(response.Body)
	}
	return func(posts int) error {
		mark := []byte(probeMark(posts))
		for _, lines := range streams {
			for found := false; !found; found = bytes.Contains(lines.Bytes(), mark) {
				if !lines.Scan() {
					return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
				}
			}
		}
		return nil
	}, nil
}

// painted resolves just after the first frame in which the probes' row has the given number of posts.
const painted = `posts => new Promise(resolve => {
	const title = "probe · " + posts.toLocaleString("en-GB") + " posts";
	const look = () => document.querySelector("[data-topic=probe] a")?.title === title ? setTimeout(resolve) : requestAnimationFrame(look);
	requestAnimationFrame(look);
})`

func openPage(ctx context.Context, parts *errgroup.Group, site string) (awaiter, error) {
	profile, err := os.MkdirTemp("", "gust-bench")
	if err != nil {
		return nil, err
	}
	browser, stop, err := chromium.Start(profile)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(profile))
	}
	parts.Go(func() error { <-ctx.Done(); stop(); return os.RemoveAll(profile) })
	page, err := browser.Context(ctx).Page(proto.TargetCreateTarget{})
	if err != nil {
		return nil, err
	}
	wall := &proto.EmulationSetDeviceMetricsOverride{Width: 1920, Height: 1080, DeviceScaleFactor: 1}
	return func(posts int) error {
		_, err := page.Eval(painted, posts)
		return err
	}, errors.Join(page.SetViewport(wall), page.Navigate(site+"/?lang=en"), page.WaitLoad())
}
