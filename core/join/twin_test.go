package join_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/core/window"
)

var seeds = flag.Int("join.seeds", 1, "how many random inputs each way to join gets")

type event struct {
	ID        int
	Partition int
	Key       *string
	At        time.Time
	Deletes   bool
}

func eventTime(e event) time.Time { return e.At }

// A result names a pair or a late tuple. Earliest is its earliest time that must not be late downstream.
type result struct {
	Text     string
	Earliest time.Time
}

const (
	second     = time.Second
	delay      = 4 // seconds
	partitions = 3
	keys       = 6
	perInput   = 240
)

// A twin is a way to join, with the parameters that the naive computation needs. Lengths are in seconds.
type twin struct {
	kind                join.Kind
	from, to            int64
	size, slide, offset int64
	table               bool
}

func twins() (all []twin) {
	for _, kind := range []join.Kind{join.Inner, join.LeftOuter, join.RightOuter, join.FullOuter} {
		all = append(all,
			twin{kind: kind, from: 0, to: 9}, twin{kind: kind, from: -7, to: -2},
			twin{kind: kind, size: 10, slide: 10, offset: -3}, twin{kind: kind, size: 10, slide: 4})
	}
	return append(all,
		twin{kind: join.FullOuter}, twin{kind: join.FullOuter, from: -3, to: 5}, twin{kind: join.Inner, from: 3, to: 40},
		twin{kind: join.Inner, table: true}, twin{kind: join.LeftOuter, table: true})
}

// randomInput returns events in their order of arrival: out of order, some by more than the
// delay, many with equal times, on both sides of the epoch. Each partition ends over a day ahead.
func randomInput(r *rand.Rand) (events []event) {
	var now [partitions]int64
	for id := range perInput {
		key := r.IntN(keys + 1)
		e := event{ID: id, Partition: key % partitions, Deletes: r.IntN(4) == 0}
		if key < keys { // A key stays in one partition, so that its changes have an order.
			e.Key = new(strconv.Itoa(key))
		}
		now[e.Partition] += r.Int64N(4) + r.Int64N(60)/59*30
		e.At = time.Unix(now[e.Partition]-80-r.Int64N(delay+1)-r.Int64N(10)/9*r.Int64N(20), 0)
		events = append(events, e)
	}
	for p := range partitions {
		events = append(events, event{ID: perInput + p, Partition: p, At: time.Unix(100_000, 0)})
	}
	return events
}

func describe(start int64, l, r *event) string {
	ids := []string{"-", "-"}
	for i, e := range []*event{l, r} {
		if e != nil {
			ids[i] = strconv.Itoa(e.ID)
		}
	}
	return fmt.Sprint(start, ids)
}

// A judged event has the watermark of its partition when it arrived.
type judged struct {
	event
	at, watermark int64
	late          bool
}

func (tw twin) judge(events []event) (all []judged) {
	newest := map[int]int64{}
	for _, e := range events {
		at := e.At.Unix()
		if seen, found := newest[e.Partition]; !found || at > seen {
			newest[e.Partition] = at
		}
		j := judged{event: e, at: at, watermark: newest[e.Partition] - delay}
		j.late = at < j.watermark
		if tw.size > 0 {
			j.late = tw.starts(at)[0]+tw.size <= j.watermark
		}
		all = append(all, j)
	}
	return all
}

// starts returns the windows that hold a time. A join without windows has one for all.
func (tw twin) starts(at int64) (starts []int64) {
	if tw.size == 0 {
		return []int64{0}
	}
	for start := at - tw.size + 1; start <= at; start++ {
		if (start-tw.offset)%tw.slide == 0 {
			starts = append(starts, start)
		}
	}
	return starts
}

func sameKey(l, r judged) bool { return l.Key != nil && r.Key != nil && *l.Key == *r.Key }

func (tw twin) matches(start int64, l, r judged) bool {
	switch {
	case l.late || r.late || !sameKey(l, r):
		return false
	case tw.size > 0:
		return start <= min(l.at, r.at) && max(l.at, r.at) < start+tw.size
	}
	return tw.from <= r.at-l.at && r.at-l.at <= tw.to
}

// rowFor replays a key's changes up to a tuple's time.
func rowFor(l judged, changes []judged) (row *event) {
	since := func(c judged) int64 { return max(c.at, c.watermark) }
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b judged) int { return int(since(a) - since(b)) })
	for _, c := range changes {
		if !sameKey(l, c) || since(c) > l.at || row != nil && row.At.After(c.At) {
			continue
		}
		row = &c.event
	}
	if row != nil && row.Deletes {
		return nil
	}
	return row
}

// naive compares every tuple with every other, with no state or timer.
func (tw twin) naive(leftEvents, rightEvents []event) map[string]int {
	results := map[string]int{}
	left, right := tw.judge(leftEvents), tw.judge(rightEvents)
	for _, l := range left {
		if l.late {
			results[fmt.Sprint(join.LateLeft, l.ID)]++
			continue
		}
		for _, start := range tw.starts(l.at) {
			var partners []*event
			for _, r := range right {
				if !tw.table && tw.matches(start, l, r) {
					partners = append(partners, &r.event)
				}
			}
			if tw.table && rowFor(l, right) != nil {
				partners = append(partners, rowFor(l, right))
			}
			if partners == nil && (tw.kind == join.LeftOuter || tw.kind == join.FullOuter) {
				partners = append(partners, nil)
			}
			for _, r := range partners {
				results[describe(start, &l.event, r)]++
			}
		}
	}
	for _, r := range right {
		if r.late {
			results[fmt.Sprint(join.LateRight, r.ID)]++
			continue
		}
		for _, start := range tw.starts(r.at) {
			matched := slices.ContainsFunc(left, func(l judged) bool { return tw.matches(start, l, r) })
			if !matched && (tw.kind == join.RightOuter || tw.kind == join.FullOuter) {
				results[describe(start, nil, &r.event)]++
			}
		}
	}
	return results
}

// A trial runs one input through the engine.
type trial struct {
	twin
	failNext atomic.Bool // makes the next result roll the topology back
	failures atomic.Int64
	timers   atomic.Int64 // This counts those that have fired.
}

func (tr *trial) emit(start int64, l, r *event, out *core.Out[result], times ...time.Time) {
	if tr.failNext.Swap(false) {
		tr.failures.Add(1)
		panic("planned failure")
	}
	if l != nil {
		times = append(times, l.At)
	}
	if r != nil && !tr.table {
		times = append(times, r.At)
	}
	out.Emit(result{describe(start, l, r), slices.MinFunc(times, time.Time.Compare)})
}

func (tr *trial) join() core.BoltSpec {
	spec := join.Spec[event, event]{
		Kind: tr.kind, Left: join.Input[event]{From: "left", Time: eventTime}, Right: join.Input[event]{From: "right", Time: eventTime},
	}
	emit := func(l, r *event, out *core.Out[result]) { tr.emit(0, l, r, out) }
	switch {
	case tr.table:
		return join.Table(spec, func(e event) bool { return e.Deletes }, emit)
	case tr.size > 0:
		shape := window.Sliding(time.Duration(tr.size)*second, time.Duration(tr.slide)*second).Offset(time.Duration(tr.offset) * second)
		return join.Window(spec, shape, func(start, _ time.Time, l, r *event, out *core.Out[result]) {
			tr.emit(start.Unix(), l, r, out, start)
		})
	}
	return join.Interval(spec, time.Duration(tr.from)*second, time.Duration(tr.to)*second, emit)
}

func countingTimers(bolt core.BoltSpec, count *atomic.Int64) core.BoltSpec {
	open := bolt.Open
	bolt.Open = func(t *core.Task) (core.Bolt, error) {
		hooks, err := open(t)
		fire := hooks.Timer
		hooks.Timer = func(timer core.Timer) error {
			count.Add(1)
			return fire(timer)
		}
		return hooks, err
	}
	return bolt
}

// collector counts results in state, so that a rollback takes them back. It marks those that come behind the watermark.
var collector = core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
	counts := core.OpenTable(t, core.StateSpec[int]{Name: "counts"})
	count := func(text string) {
		n, _ := counts.Get(text)
		counts.Set(text, n+1)
	}
	pair := core.Each(t, func(r result) error {
		if r.Earliest.Before(t.Watermark()) {
			r.Text += " behind the watermark"
		}
		count(r.Text)
		return nil
	})
	return core.Bolt{Execute: func(in *core.Tuple) error {
		if in.Stream() == core.DefaultStream {
			return pair(in)
		}
		count(in.Stream() + in.Get("id").String())
		return nil
	}}, nil
}}

// topology has random parallelisms, so some tasks that assign event time have no partition.
func (tr *trial) topology(r *rand.Rand) *core.Topology {
	top := core.NewTopology("twin").Set(core.Guarantee, core.ExactlyOnce)
	for _, side := range []string{"left", "right"} {
		top.Spout(side+"-source", core.FromSlice[event](nil))
		top.Bolt(side, window.Assign(window.EventTime[event]{Time: eventTime, Delay: delay * second, Idle: second, Partitions: []any{0, 1, 2}})).
			From(side+"-source", core.Fields("partition")).Parallelism(1 + r.IntN(5))
	}
	top.Bolt("join", countingTimers(tr.join(), &tr.timers)).
		From("left", core.Fields("key")).From("right", core.Fields("key")).Parallelism(1 + r.IntN(4))
	top.Bolt("results", collector).
		From("join", core.Global()).FromStream("join", join.LateLeft, core.Global()).FromStream("join", join.LateRight, core.Global())
	return top
}

// feed sends the inputs in pieces, with one often far ahead. It disturbs the run between them.
func (tr *trial) feed(t *testing.T, h *coretest.Harness, r *rand.Rand, inputs [2][]event) {
	for step := 0; len(inputs[0])+len(inputs[1]) > 0; step++ {
		side := r.IntN(2)
		var piece []any
		for range min(1+r.IntN(40), len(inputs[side])) {
			piece, inputs[side] = append(piece, inputs[side][0]), inputs[side][1:]
		}
		h.Feed([]string{"left-source", "right-source"}[side], piece...)
		switch step % 10 {
		case 1, 5:
			h.Checkpoint()
		case 3:
			h.Crash()
		case 6:
			tr.failNext.Store(true)
		case 8:
			h.Advance(3 * second) // longer than the idle time
		case 9:
			h.Checkpoint() // outlasts a rollback
			if err := h.Upgrade(tr.topology(r)); err != nil {
				t.Fatal(err)
			}
		}
	}
	h.Checkpoint()
}

func TestJoinsAgreeWithANaiveTwin(t *testing.T) {
	for i, tw := range twins() {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprintf("%+v/%d", tw, seed), func(t *testing.T) {
				t.Parallel()
				r, tr := rand.New(rand.NewPCG(seed, uint64(i))), &trial{twin: tw}
				left, right := randomInput(r), randomInput(r)
				coretest.RunDurable(t, tr.topology(r), func(t *testing.T, h *coretest.Harness) {
					tr.feed(t, h, r, [2][]event{left, right})
					got, want := coretest.State[map[string]int](h, "results", "counts", core.Values{}), tw.naive(left, right)
					for _, text := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
						if got[text] != want[text] {
							t.Fatalf("%q came %d times, want %d (%d results, want %d)", text, got[text], want[text], len(got), len(want))
						}
					}
					if tr.failures.Load() == 0 || len(want) < perInput/4 {
						t.Errorf("a weak trial: %d rollbacks and %d results", tr.failures.Load(), len(want))
					}
					tr.checkNothingIsLeft(t, h, right)
				})
			})
		}
	}
}

// checkNothingIsLeft runs when the watermarks have passed every tuple that has a key.
func (tr *trial) checkNothingIsLeft(t *testing.T, h *coretest.Harness, right []event) {
	tables := []string{"left", "right"}
	if tr.table {
		tables[1] = "changes"
	}
	for key := range keys {
		name := strconv.Itoa(key)
		for _, table := range tables {
			if rows := coretest.State[map[string]any](h, "join", table, name); len(rows) > 0 {
				t.Errorf("the state %q of key %s still has %v", table, name, rows)
			}
		}
		if tr.table {
			got := coretest.State[struct{ Row *event }](h, "join", "rows", name).Row
			want := rowFor(judged{event: event{Key: &name}, at: 9000}, tr.judge(right))
			if describe(0, nil, got) != describe(0, nil, want) {
				t.Errorf("key %s has the row %v, want %v", name, got, want)
			}
		}
	}
	fired := tr.timers.Load()
	h.Finish() // fires every timer that is still set
	if left := tr.timers.Load() - fired; left > 0 || fired == 0 {
		t.Errorf("%d timers fired, and %d were still set", fired, left)
	}
}
