package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/nearest"
)

const (
	maxTaps, maxTapped = 16, 1000
	maxTappedValue     = 1 << 10
)

// A tap takes tuples until it has no more room. It never makes a task wait.
type tap struct {
	node   *graph.Node
	stream string // An empty stream means all streams.
	room   atomic.Int64
	seen   chan figures.Tuple
}

// taps are the open taps of one worker.
type taps struct {
	mu   sync.Mutex
	open []*tap
}

// Tap is worker.Worker's, which documents it.
func (r *Run) Tap(ctx context.Context, component, stream string, limit int) (seen []figures.Tuple, err error) {
	t := &tap{node: r.plan.Node(component), stream: stream}
	if err := r.checkTap(t, component, limit); err != nil {
		return nil, err
	}
	t.room.Store(int64(limit))
	t.seen = make(chan figures.Tuple, limit)
	if !r.retap(t, true) {
		return nil, fmt.Errorf("%d taps are open already", maxTaps)
	}
	defer r.retap(t, false)
	for len(seen) < limit {
		select {
		case next := <-t.seen:
			seen = append(seen, next)
		case <-ctx.Done():
			return seen, nil
		}
	}
	return seen, nil
}

func (r *Run) checkTap(t *tap, component string, limit int) error {
	var names []string
	switch {
	case limit < 1 || limit > maxTapped:
		return fmt.Errorf("a tap takes from 1 to %d tuples", maxTapped)
	case t.node == nil:
		for _, n := range r.plan.Nodes {
			names = append(names, n.ID)
		}
		return nearest.Unknown("component", component, names)
	case t.stream != "" && t.node.StreamIndex(t.stream) < 0:
		for _, s := range t.node.Streams {
			names = append(names, s.Name)
		}
		return nearest.Unknown("stream", t.stream, names)
	}
	return nil
}

// retap adds or removes a tap, and gives its component's tasks the new set of taps.
func (r *Run) retap(t *tap, add bool) bool {
	r.taps.mu.Lock()
	defer r.taps.mu.Unlock()
	r.taps.open = slices.DeleteFunc(r.taps.open, func(other *tap) bool { return other == t })
	if add {
		if len(r.taps.open) == maxTaps {
			return false
		}
		r.taps.open = append(r.taps.open, t)
	}
	var watcher *task.Tap
	if own := slices.DeleteFunc(slices.Clone(r.taps.open), func(other *tap) bool { return other.node != t.node }); len(own) > 0 {
		watcher = new(task.Tap(func(from *task.Task, stream *graph.Stream, row []tuple.Value) {
			for _, t := range own {
				t.see(from, stream, row)
			}
		}))
	}
	if a, _ := r.attemptNow(t.node); a != nil {
		for _, id := range r.place.localTasks(t.node) {
			a.runners[id].Watch(watcher)
		}
	}
	return true
}

func (t *tap) see(from *task.Task, stream *graph.Stream, row []tuple.Value) {
	if t.stream != "" && t.stream != stream.Name || t.room.Load() <= 0 || t.room.Add(-1) < 0 {
		return
	}
	seen := figures.Tuple{At: time.Now(), Task: from.ID, Stream: stream.Name, Fields: tuple.Names(stream.Fields)}
	for _, v := range row {
		text, err := json.Marshal(v)
		if err != nil || len(text) > maxTappedValue {
			text, _ = json.Marshal(clip(v.String(), maxTappedValue))
		}
		seen.Values = append(seen.Values, text)
	}
	t.seen <- seen
}
