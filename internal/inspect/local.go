package inspect

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/deadletter"
)

// recentSeconds is how many seconds of metrics are kept, to compute recent rates.
const recentSeconds = 10

// A Local is the worker in this process.
type Local struct {
	current func() *worker.Worker

	mu   sync.Mutex
	past []figures.Worker // oldest first
}

// Watch samples a worker's metrics every second, until ctx ends. The function current returns nil while no worker runs.
func Watch(ctx context.Context, current func() *worker.Worker) *Local {
	l := &Local{current: current}
	go func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				l.remember()
			case <-ctx.Done():
				return
			}
		}
	}()
	return l
}

func (l *Local) remember() {
	if w := l.current(); w != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.past = append(l.past[max(0, len(l.past)+1-recentSeconds):], w.Figures())
	}
}

func (l *Local) running() (*worker.Worker, error) {
	if w := l.current(); w != nil {
		return w, nil
	}
	return nil, web.Errorf(http.StatusServiceUnavailable, "the worker is starting")
}

// Metrics implements [Worker].
func (l *Local) Metrics(context.Context) (figures.Worker, error) {
	w, err := l.running()
	if err != nil {
		return figures.Worker{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now, earlier := w.Figures(), figures.Worker{}
	if len(l.past) > 0 && now.At.Sub(l.past[0].At) >= time.Second {
		earlier = l.past[0]
	}
	now.Compare(earlier)
	return now, nil
}

func checkWait(wait time.Duration) error {
	if wait <= 0 || wait > MaxWait {
		return web.Errorf(http.StatusBadRequest, "the time must be above 0, and at most %v", MaxWait)
	}
	return nil
}

// Tap implements [Worker].
func (l *Local) Tap(ctx context.Context, component, stream string, limit int, wait time.Duration) ([]figures.Tuple, error) {
	w, err := l.running()
	if err = cmp.Or(checkWait(wait), err); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	seen, err := w.Tap(ctx, component, stream, limit)
	if err != nil {
		return nil, web.Errorf(http.StatusBadRequest, "%v", err)
	}
	return seen, nil
}

// DeadLetters implements [Worker].
func (l *Local) DeadLetters(ctx context.Context, component string, limit int) ([]deadletter.Letter, error) {
	source, err := l.DeadLetterSource()
	if err != nil {
		return nil, err
	}
	listing, err := source.List(ctx, component, limit)
	return listing.Letters, err
}

// DeadLetterSource returns a source that also takes requests for a replay. A remote worker takes none.
func (l *Local) DeadLetterSource() (deadletter.Source, error) {
	w, err := l.running()
	if err != nil {
		return nil, err
	}
	return w.DeadLetterSource(), nil
}

// Profile implements [Worker]. It also works for a worker that is stuck while it starts.
func (l *Local) Profile(ctx context.Context, kind string, length time.Duration) ([]byte, error) {
	var profile bytes.Buffer
	var err error
	switch {
	case !slices.Contains(Profiles, kind):
		err = web.Errorf(http.StatusBadRequest, "unknown profile %.40q: want one of %q", kind, Profiles)
	case kind == "cpu":
		err = profileCPU(ctx, &profile, length)
	case kind == "stacks":
		err = pprof.Lookup("goroutine").WriteTo(&profile, 2)
	default:
		err = pprof.Lookup(kind).WriteTo(&profile, 0)
	}
	return profile.Bytes(), err
}

func profileCPU(ctx context.Context, profile *bytes.Buffer, length time.Duration) error {
	if err := checkWait(length); err != nil {
		return err
	}
	if pprof.StartCPUProfile(profile) != nil {
		return web.Errorf(http.StatusConflict, "another profile of the CPU is being taken")
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}
