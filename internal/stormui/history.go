package stormui

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/inspect"
)

// A window is a period of time that ends now.
type window time.Duration

const (
	allTime    window = 0
	tenMinutes        = window(10 * time.Minute)
	// steps is how many samples a window has, as in Storm. A window moves by one sample at a time.
	steps = 20
)

var windows = []window{tenMinutes, window(3 * time.Hour), window(24 * time.Hour), allTime}

func (w window) String() string {
	if w == allTime {
		return ":all-time"
	}
	return strconv.Itoa(w.seconds())
}

func (w window) seconds() int { return int(time.Duration(w) / time.Second) }

func (w window) pretty() string {
	if w == allTime {
		return "All time"
	}
	return pretty(w.seconds())
}

// work is what a task has done. It has only what Storm's keys need, because many samples are kept.
type work struct {
	over, busy                       time.Duration
	emitted, executed, acked, failed int64
	timed                            int64   // timed counts the measured latencies.
	seconds                          float64 // seconds is the sum of those latencies.
	received                         []int64 // by input
}

func workOf(t figures.Task) work {
	u := t.Total
	if !t.Spout {
		u.Acked = max(0, u.Executed-u.Failed-int64(t.Held))
	}
	return work{u.Over, u.Busy, u.Emitted, u.Executed, u.Acked, u.Failed, u.Latency.Count(), u.Latency.Seconds(), u.Received}
}

func (w work) add(u work, sign int64) work {
	received := make([]int64, max(len(w.received), len(u.received)))
	copy(received, w.received)
	for i, n := range u.received {
		received[i] += sign * n
	}
	d := time.Duration(sign)
	return work{
		w.over + d*u.over, w.busy + d*u.busy, w.emitted + sign*u.emitted, w.executed + sign*u.executed, w.acked + sign*u.acked,
		w.failed + sign*u.failed, w.timed + sign*u.timed, w.seconds + float64(sign)*u.seconds, received,
	}
}

// A sample is one topology's work since its tasks opened.
type sample struct {
	at    time.Time
	tasks map[int]work
}

// A history has each topology's earlier samples. It reads no clock.
type history struct {
	mu   sync.Mutex
	past map[string]map[window][]sample // by topology id; oldest first
}

func (h *history) add(id string, s sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.past == nil {
		h.past = map[string]map[window][]sample{}
	}
	if h.past[id] == nil {
		h.past[id] = map[window][]sample{}
	}
	for _, w := range windows[:len(windows)-1] {
		length := time.Duration(w)
		kept := slices.DeleteFunc(h.past[id][w], func(old sample) bool { return s.at.Sub(old.at) > length })
		if len(kept) == 0 || s.at.Sub(kept[len(kept)-1].at) >= length/steps-time.Second {
			kept = append(kept, s)
		}
		h.past[id][w] = kept
	}
}

func (h *history) keepOnly(topologies []protocol.Summary) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.past, func(id string, _ map[window][]sample) bool {
		return !slices.ContainsFunc(topologies, func(t protocol.Summary) bool { return t.ID == id })
	})
}

// within returns each task's work in a window. For a task that is older than the window, it counts
// from the oldest sample in the window. So the result can be too low, but never too high.
func (h *history) within(id string, w window, now sample) map[int]work {
	h.mu.Lock()
	defer h.mu.Unlock()
	tasks := maps.Clone(now.tasks)
	for task, total := range now.tasks {
		if w == allTime || total.over <= time.Duration(w) {
			continue
		}
		tasks[task] = work{}
		for _, old := range h.past[id][w] {
			if before, seen := old.tasks[task]; seen && now.at.Sub(old.at) <= time.Duration(w) && before.over <= total.over {
				tasks[task] = total.add(before, -1)
				break
			}
		}
	}
	return tasks
}

// sample returns the work of the workers that answer, and the errors of the other workers.
func (a *api) sample(ctx context.Context, d protocol.Description) (sample, error) {
	workers, err := inspect.Metrics(ctx, a.cluster.Workers(d))
	s := sample{time.Now(), map[int]work{}}
	for _, w := range workers {
		for _, t := range w.Tasks {
			s.tasks[t.ID] = workOf(t)
		}
	}
	return s, err
}

func (a *api) keepHistory(ctx context.Context) {
	for ticks := time.Tick(time.Duration(tenMinutes) / steps); ; {
		a.sampleAll(ctx)
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// sampleAll samples every topology. It ignores failures, because each request reports its own.
func (a *api) sampleAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := a.cluster.List(ctx)
	if err != nil {
		return
	}
	a.history.keepOnly(list.Topologies)
	var asking sync.WaitGroup
	for _, t := range list.Topologies {
		if d, err := a.cluster.Describe(ctx, t.Name); err == nil {
			asking.Go(func() {
				s, _ := a.sample(ctx, d)
				a.history.add(d.ID, s)
			})
		}
	}
	asking.Wait()
}
