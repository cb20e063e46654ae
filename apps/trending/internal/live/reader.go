package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/retry"
)

const (
	firstPause   = 200 * time.Millisecond
	longestPause = 30 * time.Second
	// onceTries is how often in a row a run that must end may fail to read anything new.
	onceTries = 5
)

// A reader keeps one feed connected.
type reader struct {
	address   Address
	once      bool
	client    *client
	log       *slog.Logger
	wake      func()
	setOutage func(service string, cause error)
	ctx       context.Context // ctx is the context that was passed to run.

	up           core.Gauge
	breaks, gaps core.Counter
	state        atomic.Pointer[api.Feed]
	// heard is when the server last sent anything, in Unix nanoseconds. It is zero until this reader has
	// connected.
	heard atomic.Int64

	// mutex guards progress, and keeps items in the order of their positions.
	mutex    sync.Mutex
	progress progress
	queue    chan item
	room     *semaphore.Weighted
}

// A protocol reads one kind of feed.
type protocol interface {
	// read connects once, and reads until the connection ends. It returns io.EOF
	// if the server ended it properly.
	read(ctx context.Context) error
}

func newReader(t *core.Task, a Address, from position, once bool) (*reader, error) {
	token, err := a.bearer()
	if err != nil {
		return nil, err
	}
	r := &reader{
		address: a, once: once, client: newClient(a, token), log: t.Logger().With("source", a.name), wake: t.Wake, setOutage: t.SetOutage,
		up: t.Gauge("feed_connected"), breaks: t.Counter("feed_breaks"), gaps: t.Counter("feed_gaps"),
		progress: newProgress(from), queue: make(chan item, queueItems), room: semaphore.NewWeighted(queueBytes),
	}
	r.state.Store(&api.Feed{Source: a.name})
	return r, nil
}

func (r *reader) run(ctx context.Context) {
	r.ctx = ctx
	defer r.client.http.CloseIdleConnections()
	resumed := !r.position().Start.IsZero()
	if !resumed && r.address.Endless() {
		// After a crash before the first post, the next run reads from this time.
		r.commit(func(p *progress) { p.Start = time.Now().UTC() })
	}
	var err error
	switch r.address.kind {
	case jetstreamKind:
		err = r.keepReading(&jetstream{reader: r, resumed: resumed})
	case mastodonKind:
		m := &mastodon{reader: r, resumed: resumed, holes: make(chan struct{}, 1)}
		filling, stop := context.WithCancel(ctx)
		var filler sync.WaitGroup
		filler.Go(func() { m.fillHoles(filling) })
		err = r.keepReading(m)
		stop()
		filler.Wait()
	default:
		err = r.keepReading(&plain{reader: r})
	}
	if err != nil {
		r.put(func(*progress) item { return item{end: err} })
	}
}

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.5}
}

// keepReading reads the feed, and reconnects after each failure. It returns the error that ends the spout, or
// nil if it is to stay idle.
func (r *reader) keepReading(feed protocol) error {
	pauses := newBackOff()
	for failures := 1; ; failures++ {
		before, began := r.position(), time.Now()
		err := feed.read(r.ctx)
		failed, rows := failureOf(err), r.position().Rows
		if rows > before.Rows {
			failures = 0
		}
		if rows > before.Rows || r.state.Load().Connected && time.Since(began) > longestPause {
			pauses.Reset()
		}
		switch {
		case r.ctx.Err() != nil:
			return nil
		case r.once && errors.Is(err, io.EOF):
			return io.EOF
		case failed.permanent && before.Heard.IsZero() && rows == 0:
			// The feed never began, so a later run has no break to fill.
			r.heard.Store(0)
			r.commit(func(p *progress) { *p = newProgress(position{Version: positionVersion}) })
			fallthrough
		case r.once && (failed.permanent || failures >= onceTries):
			return fmt.Errorf("%s: %s", r.address, r.client.explain(err))
		case failed.final:
			r.disconnected(err, 0)
			return nil
		}
		pause := failed.wait + pauses.NextBackOff()
		if !failed.routine {
			r.disconnected(err, pause)
		}
		if !retry.Sleep(r.ctx, pause) {
			return nil
		}
	}
}

// connected records a new connection. If change is set, it is told when the server
// was last heard before, which is zero for the first connection.
func (r *reader) connected(change func(p *progress, heard time.Time)) {
	r.update(func(p *progress) {
		heard := p.Heard
		latest := r.heard.Swap(time.Now().UnixNano())
		if latest != 0 {
			heard = time.Unix(0, latest).UTC()
		}
		if change != nil {
			change(p, heard)
		}
	})
	if !r.state.Load().Connected {
		r.state.Store(&api.Feed{Source: r.address.name, Connected: true, Since: time.Now().UTC()})
		r.up.Set(1)
		r.setOutage("the feed "+r.address.name, nil)
		r.log.Info("connected to the feed")
	}
}

func (r *reader) disconnected(err error, pause time.Duration) {
	before := r.state.Load()
	now := api.Feed{Source: r.address.name, Since: before.Since, Error: r.client.explain(err)}
	if before.Connected {
		r.breaks.Add(1)
	}
	if before.Connected || before.Since.IsZero() {
		now.Since = time.Now().UTC()
	}
	r.state.Store(&now)
	r.up.Set(0)
	r.setOutage("the feed "+r.address.name, errors.New(now.Error))
	switch {
	case pause == 0:
		r.log.Warn("stopped reading the feed", "error", now.Error)
	case now.Error != before.Error:
		r.log.Warn("the feed is not connected", "error", now.Error, "retry_in", pause.Round(time.Millisecond))
	}
}
