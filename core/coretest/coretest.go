// Package coretest runs a topology in a test: feed tuples, advance time, then
// inspect emissions, acks and state. A test can also call DRPC functions, crash the
// topology, and upgrade it to a second version.
//
//	coretest.Run(t, topology(), func(t *testing.T, h *coretest.Harness) {
//		h.Feed("lines", "to be or", "not to be")
//		if got := coretest.State[int](h, "count", "total", "be"); got != 2 {
//			t.Errorf("got %d, want 2", got)
//		}
//	})
//
// The real engine runs, in a testing/synctest bubble and with state in memory.
// So each call returns when all that it caused has happened, time passes only by
// Advance, and time.Now in a component gives that same time. Components must not
// wait on the network or other things outside the bubble.
package coretest

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/storage/blob"
)

// A Harness is a running topology whose spouts are fed by the test.
type Harness struct {
	t       *testing.T
	durable bool
	blobs   blob.Store   // blobs holds the checkpoints of all runs.
	server  *drpc.Server // server has no ports, and outlives every run.
	current atomic.Pointer[run]

	// These describe the runs before the current one.
	rollbacks   int
	lastFailure error

	mu      sync.Mutex
	emitted map[[2]string][]core.Values // emitted is keyed by component and stream.
}

// Run starts the topology, calls test, and stops it. Each spout is replaced by
// one task that emits what [Harness.Feed] is given, and that rewinds at a rollback.
// A spout that sets [core.SpoutSpec.RunsInTests] also does its own work. The spouts of DRPC
// functions and inputs set it.
//
// The topology runs as it does without a data folder, so under at least once it
// takes no checkpoints.
func Run(t *testing.T, topology *core.Topology, test func(t *testing.T, h *Harness)) {
	t.Helper()
	runTest(t, topology, false, test)
}

// RunDurable is [Run] as with a data folder: the topology takes checkpoints under both
// guarantees, and they outlast it. [Harness.Crash] and [Harness.Upgrade] need that.
// The checkpoints are still in memory.
func RunDurable(t *testing.T, topology *core.Topology, test func(t *testing.T, h *Harness)) {
	t.Helper()
	runTest(t, topology, true, test)
}

func runTest(t *testing.T, topology *core.Topology, durable bool, test func(t *testing.T, h *Harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Helper()
		h := &Harness{t: t, durable: durable, blobs: blob.NewMemory(), emitted: map[[2]string][]core.Values{}}
		var err error
		h.server, err = drpc.NewServer(drpc.ServerConfig{Log: h.logger()})
		h.must(err)
		first, err := h.prepare(topology, nil)
		h.must(err)
		h.must(h.start(first))
		defer h.stop()
		test(t, h)
	})
}

func (h *Harness) logger() *slog.Logger { return slog.New(slog.NewTextHandler(h.t.Output(), nil)) }

func (h *Harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *Harness) tap(t *task.Task, stream *graph.Stream, row []tuple.Value) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := [2]string{t.Node.ID, stream.Name}
	h.emitted[key] = append(h.emitted[key], slices.Clone(row))
}

// Feed emits tuples on a spout's default stream, and returns what becomes of
// each. A tuple is a value of the stream's Go type, or a [core.Values].
func (h *Harness) Feed(spout string, tuples ...any) []*Tree {
	h.t.Helper()
	return h.FeedStream(spout, core.DefaultStream, tuples...)
}

// FeedStream is Feed for a named stream.
func (h *Harness) FeedStream(spout, stream string, tuples ...any) []*Tree {
	h.t.Helper()
	fields := h.fields(spout, stream)
	var trees []*Tree
	for _, x := range tuples {
		row, err := rowOf(x, fields)
		h.must(err)
		trees = append(trees, h.feeder(spout).add(entry{stream: stream, row: row}))
	}
	h.feeder(spout).wake()
	synctest.Wait()
	return trees
}

// SetWatermark sets a spout's watermark, after all that it has been fed.
func (h *Harness) SetWatermark(spout string, at time.Time) {
	h.t.Helper()
	h.feeder(spout).add(entry{watermark: at.UnixNano()})
	h.feeder(spout).wake()
	synctest.Wait()
}

// Advance lets time pass, with the ticks, timers, time-outs, replays and
// checkpoints that fall in it.
func (h *Harness) Advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Call calls one of the topology's DRPC functions, with no network. It returns when
// all that the call caused has happened. Time passes only while the call waits for
// it, and the call times out after 30 seconds. The error is a [*drpc.Error].
//
//	result, err := h.Call("count", "be")
func (h *Harness) Call(function, args string) (string, error) {
	answer, err := h.server.Call(h.t.Context(), function, args)
	synctest.Wait()
	return answer.Result, err
}

// Caller returns the way to call functions from other goroutines, or with a deadline.
func (h *Harness) Caller() drpc.Caller { return h.server }

// Finish ends all sources and waits for their tuples to be processed, letting up to
// an hour pass. State can still be read afterwards, and functions can still be called,
// unless the test has fed their spouts.
func (h *Harness) Finish() {
	h.t.Helper()
	r := h.current.Load()
	var processed <-chan struct{} // processed stays nil if the whole run will end.
	for id, f := range r.feeders {
		if n := r.plan.Node(id); n.Transient && n.RunsInTests && f.length() == 0 {
			processed = r.Processed()
		} else {
			f.end()
		}
	}
	select {
	case <-processed:
		synctest.Wait()
	case <-r.ended:
	case <-time.After(maxWait):
		_ = r.Close(0) // The test fails in any case.
		h.t.Fatal("the topology had not finished after an hour")
	}
	h.must(r.failure())
}

// Emitted returns what a component has emitted on a stream since the last such
// call, replays and rolled-back tuples included. T may be [core.Values].
func Emitted[T any](h *Harness, component, stream string) []T {
	h.t.Helper()
	fields, key := h.fields(component, stream), [2]string{component, stream}
	h.mu.Lock()
	rows := h.emitted[key]
	delete(h.emitted, key)
	h.mu.Unlock()
	var values []T
	for _, row := range rows {
		v, err := valueOf[T](row, fields)
		h.must(err)
		values = append(values, v)
	}
	return values
}

// State returns a key's value in a bolt's named state: the zero V if it has
// none, and for a Table a map by subkey.
func State[V any](h *Harness, bolt, name string, key any) V {
	h.t.Helper()
	values, err := core.Ask[V](h.t.Context(), h.Querier(), core.Query{Component: bolt, Name: name, Keys: []any{key}})
	h.must(err)
	return values[0]
}

// Querier returns the way to ask the topology's queries. It stays valid after a crash or an upgrade.
func (h *Harness) Querier() core.Querier { return querier{h} }

type querier struct{ h *Harness }

func (q querier) Query(ctx context.Context, query core.Query) ([]core.Answer, error) {
	return q.h.current.Load().Query(ctx, query)
}

// Rollbacks returns how many rollbacks there have been, and the last one's cause.
// A crash or an upgrade is not a rollback.
func (h *Harness) Rollbacks() (count int, last error) {
	s := h.current.Load().Status()
	return h.rollbacks + s.Rollbacks, cmp.Or(s.LastFailure, h.lastFailure)
}

func (h *Harness) feeder(spout string) *feeder {
	h.t.Helper()
	f := h.current.Load().feeders[spout]
	if f == nil {
		h.t.Fatalf("there is no spout %q", spout)
	}
	return f
}

func (h *Harness) fields(component, stream string) []tuple.Field {
	h.t.Helper()
	n := h.current.Load().plan.Node(component)
	if n == nil || n.StreamIndex(stream) < 0 {
		h.t.Fatalf("there is no component %q with a stream %q", component, stream)
	}
	return n.Streams[n.StreamIndex(stream)].Fields
}
