package window_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/core/worker"
)

type event struct {
	ID        int
	Partition int
	Key       string
	At        time.Time
}

func eventTime(e event) time.Time { return e.At }

// A twin is a shape, with the parameters that the naive computation needs.
type twin struct {
	shape               window.Shape
	size, slide, offset int // in seconds, or tuples
	session, count      bool
}

const (
	second     = time.Second
	delay      = 4
	partitions = 3
	perSource  = 400
)

var twins = []twin{
	{shape: window.Tumbling(10 * second), size: 10, slide: 10},
	{shape: window.Tumbling(10 * second).Offset(-13 * second), size: 10, slide: 10, offset: -13},
	{shape: window.Sliding(12*second, 3*second), size: 12, slide: 3},
	{shape: window.Sliding(10*second, 4*second).Offset(second), size: 10, slide: 4, offset: 1},
	{shape: window.Session(2 * second), size: 2, session: true},
	{shape: window.TumblingCount(7), size: 7, slide: 7, count: true},
	{shape: window.SlidingCount(7, 3), size: 7, slide: 3, count: true},
}

// randomInput returns each partition's events: out of order, some by more than
// the delay, with silences, and on both sides of the epoch.
func randomInput(r *rand.Rand, tw twin) (input [partitions][]event) {
	for p := range input {
		now := -200 + r.IntN(50)
		for i := range perSource {
			now += r.IntN(3) + r.IntN(60)/59*30
			key := strconv.Itoa(r.IntN(5))
			if tw.count { // only one partition's tuples arrive in a known order
				key += "/" + strconv.Itoa(p)
			}
			at := now - r.IntN(delay+1) - r.IntN(10)/9*r.IntN(20)
			input[p] = append(input[p], event{p*perSource + i, p, key, time.Unix(int64(at), 0)})
		}
	}
	return input
}

func describe(key string, start, end int64, ids []int) string {
	return fmt.Sprint(key, start, end, slices.Sorted(slices.Values(ids)))
}

// naive computes every result from the whole input, with no state or timer.
func (tw twin) naive(input [partitions][]event) (results []string) {
	byKey := map[string][]event{}
	for _, events := range input {
		newest := events[0].At.Unix()
		for _, e := range events {
			newest = max(newest, e.At.Unix())
			if tw.isLate(e.At.Unix(), newest-delay) {
				results = append(results, fmt.Sprint("late ", e.ID))
			} else {
				byKey[e.Key] = append(byKey[e.Key], e)
			}
		}
	}
	for key, events := range byKey {
		switch {
		case tw.count:
			results = append(results, tw.naiveCounts(key, events)...)
		case tw.session:
			results = append(results, tw.naiveSessions(key, events)...)
		default:
			members := map[int64][]int{}
			for _, e := range events {
				for _, start := range tw.starts(e.At.Unix()) {
					members[start] = append(members[start], e.ID)
				}
			}
			for start, ids := range members {
				results = append(results, describe(key, start, start+int64(tw.size), ids))
			}
		}
	}
	return results
}

func (tw twin) starts(at int64) (starts []int64) {
	for start := at - int64(tw.size) + 1; start <= at; start++ {
		if (start-int64(tw.offset))%int64(tw.slide) == 0 {
			starts = append(starts, start)
		}
	}
	return starts
}

func (tw twin) isLate(at, watermark int64) bool {
	if tw.session {
		return at < watermark
	}
	return !tw.count && tw.starts(at)[0]+int64(tw.size) <= watermark
}

func idsOf(events []event) (ids []int) {
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}

func (tw twin) naiveCounts(key string, events []event) (results []string) {
	never := time.Time{}.Unix()
	for end := tw.slide; end-tw.size < len(events); end += tw.slide {
		results = append(results, describe(key, never, never, idsOf(events[max(0, end-tw.size):min(end, len(events))])))
	}
	return results
}

func (tw twin) naiveSessions(key string, events []event) (results []string) {
	slices.SortFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	first := 0
	for i, e := range events {
		if end := e.At.Unix() + int64(tw.size); i == len(events)-1 || events[i+1].At.Unix() >= end {
			results = append(results, describe(key, events[first].At.Unix(), end, idsOf(events[first:i+1])))
			first = i + 1
		}
	}
	return results
}

// A trial runs one input through the engine, in one run or several.
type trial struct {
	twin
	input   [partitions][]event
	crashes sync.Map // of the event ids at which to fail, once each
	results []string // as of the last checkpoint
}

// source emits the partitions up to stop, and then waits if that is not their end.
func (tr *trial) source(stop int, stopped *sync.WaitGroup) core.SpoutSpec {
	var reached [partitions]sync.Once
	return core.SpoutSpec{Streams: []core.Stream{core.StreamOf[event](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, next := core.Output[event](t, core.DefaultStream), map[int]int{}
		for p, tasks := t.Index(); p < partitions; p += tasks {
			next[p], _ = strconv.Atoi(string(t.Restored()[strconv.Itoa(p)]))
		}
		// A checkpoint is awaited now and then, so that rollbacks happen while windows are open.
		waiting, atStop := false, false
		return core.Spout{
			Next: func() error {
				for p, i := range next { // in random order
					if i < stop && !waiting {
						out.Emit(tr.input[p][i])
						next[p]++
						if i%97 == 96 {
							waiting = true
							t.RequestCheckpoint()
						}
						return nil
					}
				}
				if waiting {
					return core.ErrIdle
				}
				if stop == perSource {
					return io.EOF
				}
				if !atStop {
					t.RequestCheckpoint()
				}
				return core.ErrIdle
			},
			Save: func(uint64) (map[string][]byte, error) {
				waiting, atStop = false, true
				t.Wake()
				saved := map[string][]byte{}
				for p, i := range next {
					saved[strconv.Itoa(p)], atStop = []byte(strconv.Itoa(i)), atStop && i == stop
				}
				return saved, nil
			},
			// Only a commit shows that no crash is still to come, which would end a drain.
			Committed: func(uint64) error {
				for p := range next {
					if atStop {
						reached[p].Do(stopped.Done)
					}
				}
				return nil
			},
		}, nil
	}}
}

func (tr *trial) collector() core.BoltSpec {
	return core.BoltSpec{Open: func(t *core.Task) (_ core.Bolt, err error) {
		var results []string
		if saved := t.Restored()["results"]; saved != nil {
			err = json.Unmarshal(saved, &results)
		}
		return core.Bolt{
			Execute: func(in *core.Tuple) error {
				if in.Stream() == window.Late {
					results = append(results, "late "+in.Get("id").String())
				} else {
					results = append(results, in.Get("value").String())
				}
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) {
				tr.results = slices.Clone(results)
				saved, err := json.Marshal(results)
				return map[string][]byte{"results": saved}, err
			},
		}, err
	}}
}

func (tr *trial) topology(r *rand.Rand, source core.SpoutSpec, crashed *atomic.Int32) *core.Topology {
	spec := window.Spec[event, []int, string]{
		Shape: tr.shape,
		Add: func(ids []int, e event) []int {
			if _, crash := tr.crashes.LoadAndDelete(e.ID); crash {
				crashed.Add(1)
				panic(errors.New("planned crash"))
			}
			return append(ids, e.ID)
		},
		Merge: func(ids, later []int) []int { return append(ids, later...) },
		Emit: func(w window.Window, ids []int, out *core.Out[string]) {
			out.Emit(describe(w.Key[0].String(), w.Start.Unix(), w.End.Unix(), ids[:w.Count]))
		},
	}
	if !tr.count {
		spec.Time = eventTime
	}
	top := core.NewTopology("twin").Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("events", source).Parallelism(1 + r.IntN(partitions))
	top.Bolt("time", window.Assign(window.EventTime[event]{
		Time: eventTime, Delay: delay * second, Idle: time.Hour, Partitions: []any{0, 1, 2},
	})).From("events", core.Fields("partition")).Parallelism(1 + r.IntN(4))
	top.Bolt("windows", window.Bolt(spec)).From("time", core.Fields("key")).Parallelism(1 + r.IntN(4))
	top.Bolt("results", tr.collector()).From("windows", core.Global()).FromStream("windows", window.Late, core.Global())
	return top
}

// run reads up to stop, at a random parallelism, and returns the number of crashes.
func (tr *trial) run(t *testing.T, r *rand.Rand, dir string, stop int) int32 {
	var stopped sync.WaitGroup
	var crashed atomic.Int32
	stopped.Add(partitions)
	top := tr.topology(r, tr.source(stop, &stopped), &crashed)
	w, err := worker.Start(t.Context(), top, worker.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	if stop < perSource {
		stopped.Wait()
		w.Drain()
	}
	if err := errors.Join(w.Wait(), w.Close()); err != nil {
		t.Fatal(err)
	}
	return crashed.Load()
}

func TestWindowsAgreeWithANaiveTwin(t *testing.T) {
	for i, tw := range twins {
		for seed := range uint64(2) {
			t.Run(fmt.Sprint(tw.shape, "/", seed), func(t *testing.T) {
				t.Parallel()
				r, dir := rand.New(rand.NewPCG(seed, uint64(i))), t.TempDir()
				tr := &trial{twin: tw, input: randomInput(r, tw)}
				for range 3 {
					tr.crashes.Store(r.IntN(partitions*perSource), true)
				}
				want := tw.naive(tr.input)
				crashes := tr.run(t, r, dir, perSource/2)
				if n := len(tr.results); n < len(want)/8 || n >= len(want) {
					t.Errorf("half the input gave %d of %d results", n, len(want))
				}
				crashes += tr.run(t, r, dir, perSource)
				if crashes == 0 {
					t.Error("nothing crashed")
				}
				slices.Sort(want)
				slices.Sort(tr.results)
				for i := range max(len(want), len(tr.results)) {
					if i >= len(want) || i >= len(tr.results) || want[i] != tr.results[i] {
						t.Fatalf("got %d results, want %d; first difference:\n got %q\nwant %q", len(tr.results), len(want),
							tr.results[i:min(i+2, len(tr.results))], want[i:min(i+2, len(want))])
					}
				}
			})
		}
	}
}
