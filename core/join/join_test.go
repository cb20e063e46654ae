package join_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/core/worker"
)

type tuple struct {
	ID        int
	Partition int
	At        time.Time
}

func (t tuple) Time() time.Time { return t.At }

type outcome struct {
	Text string
	At   time.Time
}

func minute(m int) time.Time { return clock(9, m) }

func emitOutcome(o, p *tuple, out *core.Out[outcome]) {
	if p == nil {
		out.Emit(outcome{fmt.Sprint(o.ID, " unpaid"), o.At})
	} else {
		out.Emit(outcome{fmt.Sprint(o.ID, " paid"), o.At})
	}
}

func paidSpec() join.Spec[tuple, tuple] {
	return join.Spec[tuple, tuple]{
		Kind: join.LeftOuter, Left: join.Input[tuple]{From: "orders", Time: tuple.Time}, Right: join.Input[tuple]{From: "payments", Time: tuple.Time},
	}
}

// shop has the default idle time, and lists no partitions. With many tasks, most have no partition.
func shop(bolt core.BoltSpec, tasks int) *core.Topology {
	top := core.NewTopology("shop").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, 60_000)
	for _, id := range []string{"orders", "payments"} {
		top.Spout("all-"+id, core.FromSlice[tuple](nil))
		top.Bolt(id+"-time", window.Assign(window.EventTime[tuple]{Time: tuple.Time})).From("all-"+id, core.Fields("partition")).Parallelism(tasks)
		top.Bolt(id, core.Func(func(in tuple, out *core.Out[tuple]) error {
			out.Emit(in)
			return nil
		})).From(id+"-time", core.Shuffle())
	}
	top.Bolt("join", bolt).From("orders", core.Fields("id")).From("payments", core.Fields("id")).Parallelism(2)
	return top
}

func outcomes(h *coretest.Harness) (texts []string) {
	for _, o := range coretest.Emitted[outcome](h, "join", core.DefaultStream) {
		texts = append(texts, o.Text)
	}
	slices.Sort(texts)
	return texts
}

func wantOutcomes(t *testing.T, h *coretest.Harness, want ...string) {
	t.Helper()
	if got := outcomes(h); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A stall keeps some payments back from one minute until the twelfth after it.
type stall struct {
	from      int
	partition int // or -1 for all
}

// run places an order each minute, and pays it at once unless it is order 6. It returns the unpaid ones.
func (s stall) run(h *coretest.Harness) (unpaid []string, paid int) {
	var backlog []any
	for m := range 30 {
		h.Feed("all-orders", tuple{m, 0, minute(m)})
		if m == s.from+12 {
			// One partition catches up before the other.
			slices.SortStableFunc(backlog, func(a, b any) int { return a.(tuple).Partition - b.(tuple).Partition })
			for _, payment := range backlog {
				h.Feed("all-payments", payment)
			}
		}
		payments := []tuple{{m, m % 2, minute(m)}, {-1, 1 - m%2, minute(m)}}
		for _, p := range payments {
			switch {
			case p.ID == 6:
			case m >= s.from && m < s.from+12 && (s.partition < 0 || s.partition == p.Partition):
				backlog = append(backlog, p)
			default:
				h.Feed("all-payments", p)
			}
		}
		h.Advance(time.Minute)
	}
	all := outcomes(h)
	unpaid = slices.DeleteFunc(slices.Clone(all), func(text string) bool { return !strings.HasSuffix(text, "unpaid") })
	return unpaid, len(all) - len(unpaid)
}

func TestAStallOfTwelveMinutesMakesNoPaidOrderUnpaid(t *testing.T) {
	for name, s := range map[string]stall{"an input": {3, -1}, "an input from its start": {0, -1}, "one partition": {3, 1}} {
		for _, tasks := range []int{1, 5} {
			t.Run(fmt.Sprint(name, "/", tasks), func(t *testing.T) {
				coretest.Run(t, shop(join.Interval(paidSpec(), 0, 5*time.Minute, emitOutcome), tasks), func(t *testing.T, h *coretest.Harness) {
					unpaid, paid := s.run(h)
					late := coretest.Emitted[tuple](h, "join", join.LateRight)
					if !slices.Equal(unpaid, []string{"6 unpaid"}) || paid != 29 || len(late) > 0 {
						t.Errorf("%d orders are paid and %q are not, with the late payments %v", paid, unpaid, late)
					}
				})
			})
		}
	}
}

func TestSkipIdleGoesOnWithoutAStalledInput(t *testing.T) {
	spec := paidSpec()
	spec.Right.SkipIdle = true
	coretest.Run(t, shop(join.Interval(spec, 0, 5*time.Minute, emitOutcome), 2), func(t *testing.T, h *coretest.Harness) {
		unpaid, _ := stall{3, -1}.run(h)
		late := coretest.Emitted[tuple](h, "join", join.LateRight)
		if !slices.Contains(unpaid, "3 unpaid") || !slices.ContainsFunc(late, func(p tuple) bool { return p.ID == 3 }) {
			t.Errorf("the unpaid orders are %q, and the late payments %v", unpaid, late)
		}
	})
}

// direct has spouts whose watermarks the test sets.
func direct(bolt core.BoltSpec) *core.Topology {
	top := core.NewTopology("direct").Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("orders", core.FromSlice[tuple](nil))
	top.Spout("payments", core.FromSlice[tuple](nil))
	top.Bolt("join", bolt).From("orders", core.Fields("id")).From("payments", core.Fields("id"))
	return top
}

func setWatermarks(h *coretest.Harness, at time.Time) {
	h.SetWatermark("orders", at)
	h.SetWatermark("payments", at)
}

func TestResultsComeAsSoonAsTheyAreKnown(t *testing.T) {
	top := direct(join.Interval(paidSpec(), 0, 10*time.Minute, emitOutcome))
	top.Bolt("minutes", window.Bolt(window.Spec[outcome, int, int]{
		Shape: window.Tumbling(time.Minute), Time: func(o outcome) time.Time { return o.At },
		Add:  func(n int, _ outcome) int { return n + 1 },
		Emit: func(_ window.Window, n int, out *core.Out[int]) { out.Emit(n) },
	})).From("join", core.Global())
	coretest.Run(t, top, func(t *testing.T, h *coretest.Harness) {
		h.Feed("orders", tuple{ID: 1, At: minute(0)}, tuple{ID: 2, At: minute(0)})
		setWatermarks(h, minute(10))
		wantOutcomes(t, h)
		h.Feed("payments", tuple{ID: 1, At: minute(10)})
		wantOutcomes(t, h, "1 paid")
		setWatermarks(h, minute(10).Add(1))
		wantOutcomes(t, h, "2 unpaid")
		setWatermarks(h, minute(11))
		if counts := coretest.Emitted[int](h, "minutes", core.DefaultStream); !slices.Equal(counts, []int{2}) {
			t.Errorf("the window after the join counted %v, want both orders", counts)
		}
	})
}

func TestAWindowJoinHoldsTheWatermarkOnlyForOpenWindows(t *testing.T) {
	top := direct(join.Window(paidSpec(), window.Tumbling(10*time.Minute), func(_, _ time.Time, o, p *tuple, out *core.Out[outcome]) { emitOutcome(o, p, out) }))
	top.Bolt("after", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		core.Serve(t, "watermark", func(any) (time.Time, error) { return t.Watermark(), nil })
		return core.Bolt{Execute: func(*core.Tuple) error { return nil }}, nil
	}}).From("join", core.Global())
	coretest.Run(t, top, func(t *testing.T, h *coretest.Harness) {
		setWatermarks(h, minute(23))
		got, err := core.Ask[time.Time](t.Context(), h.Querier(), core.Query{Component: "after", Name: "watermark"})
		if err != nil || !got[0].Equal(minute(20)) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestAQuietTableCanBeSkipped(t *testing.T) {
	spec := paidSpec()
	spec.Right.SkipIdle = true
	coretest.Run(t, shop(join.Table(spec, nil, emitOutcome), 1), func(t *testing.T, h *coretest.Harness) {
		h.Feed("all-payments", tuple{ID: 1, At: minute(0)})
		h.Feed("all-orders", tuple{ID: 1, At: minute(5)}, tuple{ID: 2, At: minute(5)}, tuple{ID: 3, At: minute(6)})
		h.Advance(2 * time.Minute)
		wantOutcomes(t, h, "1 paid", "2 unpaid")

		// This change is late, and still counts for the tuples to come.
		h.Feed("all-payments", tuple{ID: 2, At: minute(1)})
		h.Feed("all-orders", tuple{ID: 2, At: minute(7)}, tuple{ID: 4, At: minute(8)})
		h.Advance(2 * time.Minute)
		wantOutcomes(t, h, "2 paid", "3 unpaid")
		if late := coretest.Emitted[tuple](h, "join", join.LateRight); len(late) != 1 {
			t.Errorf("the late changes are %v", late)
		}
	})
}

func TestALateChangeDoesNotBringBackADeletedRow(t *testing.T) {
	const deletes = 1
	bolt := join.Table(paidSpec(), func(change tuple) bool { return change.Partition == deletes }, emitOutcome)
	coretest.RunDurable(t, direct(bolt), func(t *testing.T, h *coretest.Harness) {
		h.Feed("payments", tuple{1, deletes, minute(5)}, tuple{2, deletes, minute(5)})
		setWatermarks(h, minute(10))
		// Both changes are late, and only the second is newer than the deletion.
		h.Feed("payments", tuple{ID: 1, At: minute(4)}, tuple{ID: 2, At: minute(6)})
		h.Feed("orders", tuple{ID: 1, At: minute(15)}, tuple{ID: 2, At: minute(15)})
		setWatermarks(h, minute(20))
		wantOutcomes(t, h, "1 unpaid", "2 paid")

		setWatermarks(h, minute(6).Add(24*time.Hour))
		for id, want := range map[int]bool{1: false, 2: true} {
			row := coretest.State[struct{ Row *tuple }](h, "join", "rows", id).Row
			if stored := row != nil; stored != want {
				t.Errorf("a day later, key %d has the row %v", id, row)
			}
		}
	})
}

// A counted value counts how often it is read from storage.
type counted struct{}

var decodes atomic.Int64

func (*counted) MarshalBinary() ([]byte, error) { return []byte{1}, nil }

func (*counted) UnmarshalBinary([]byte) error {
	decodes.Add(1)
	return nil
}

func TestATupleOfAHotKeyReadsOnlyItsMatches(t *testing.T) {
	type order struct {
		ID   int
		At   time.Time
		Mark counted
	}
	const orders = 2000
	top := core.NewTopology("hot").Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("orders", core.FromSlice[order](nil))
	top.Spout("payments", core.FromSlice[tuple](nil))
	var timers atomic.Int64
	top.Bolt("join", countingTimers(join.Interval(join.Spec[order, tuple]{
		Left:  join.Input[order]{From: "orders", Time: func(o order) time.Time { return o.At }},
		Right: paidSpec().Right,
	}, 0, 80*second, func(o *order, _ *tuple, out *core.Out[time.Time]) { out.Emit(o.At) }), &timers)).
		From("orders", core.Fields("id")).From("payments", core.Fields("id"))
	coretest.RunDurable(t, top, func(t *testing.T, h *coretest.Harness) {
		var all []any
		for i := range orders {
			all = append(all, order{ID: 1, At: time.Unix(int64(i), 0)})
		}
		h.Feed("orders", all...)
		h.Checkpoint()
		h.Crash() // empties the cache, so every read decodes
		decodes.Store(0)
		h.Feed("payments", tuple{ID: 1, At: time.Unix(orders/2, 0)})
		matches := len(coretest.Emitted[time.Time](h, "join", core.DefaultStream))
		if read := decodes.Load(); matches != 81 || read != 81 {
			t.Errorf("%d of the key's %d orders were read, for %d matches", read, orders, matches)
		}
		h.Finish()
		if fired := timers.Load(); fired > orders/10+1 {
			t.Errorf("%d tuples needed %d timers", orders, fired)
		}
	})
}

func TestChangedSettingsAreRefused(t *testing.T) {
	inner, swapped := paidSpec(), paidSpec()
	inner.Kind = join.Inner
	swapped.Left, swapped.Right = swapped.Right, swapped.Left
	coretest.RunDurable(t, direct(join.Interval(paidSpec(), 0, time.Hour, emitOutcome)), func(t *testing.T, h *coretest.Harness) {
		h.Feed("orders", tuple{ID: 1, At: minute(0)})
		for want, bolt := range map[string]core.BoltSpec{
			"to 1h0m0s, and the new one is left outer, by an interval from 0s to 2h0m0s": join.Interval(paidSpec(), 0, 2*time.Hour, emitOutcome),
			"the new one is inner":        join.Interval(inner, 0, time.Hour, emitOutcome),
			"has orders on the left":      join.Interval(swapped, 0, time.Hour, emitOutcome),
			"the new one is with a table": join.Table(paidSpec(), nil, emitOutcome),
		} {
			if err := h.Upgrade(direct(bolt)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		h.Feed("payments", tuple{ID: 1, At: minute(5)})
		wantOutcomes(t, h, "1 paid")

		// The refusal's remedy starts the join empty.
		longer := func() *core.Topology { return direct(join.Interval(paidSpec(), 0, 2*time.Hour, emitOutcome)) }
		if err := h.Upgrade(longer()); err == nil || !strings.Contains(err.Error(), "set topology.state.drop=join") {
			t.Errorf("got %v", err)
		}
		if err := h.Upgrade(longer().Drop("join")); err != nil {
			t.Fatal(err)
		}
		h.Feed("orders", tuple{ID: 2, At: minute(6)})
		h.Feed("payments", tuple{ID: 1, At: minute(7)}, tuple{ID: 2, At: minute(100)})
		wantOutcomes(t, h, "2 paid")
	})
}

func TestEachInputMustKeepItsKey(t *testing.T) {
	byPartition := core.NewTopology("direct").Set(core.Guarantee, core.ExactlyOnce)
	byPartition.Spout("orders", core.FromSlice[tuple](nil))
	byPartition.Spout("payments", core.FromSlice[tuple](nil))
	bolt := join.Interval(paidSpec(), 0, time.Hour, emitOutcome)
	byPartition.Bolt("join", bolt).From("orders", core.Fields("id")).From("payments", core.Fields("partition"))
	coretest.RunDurable(t, direct(bolt), func(t *testing.T, h *coretest.Harness) {
		h.Feed("payments", tuple{ID: 1, At: minute(5)})
		if err := h.Upgrade(byPartition); err == nil || !strings.Contains(err.Error(), "keyed by (id), and this version groups by (partition)") {
			t.Errorf("got %v", err)
		}
	})
}

func TestStoredTuplesFollowARenamedField(t *testing.T) {
	type order struct {
		Number int `gust:"id"`
		Placed time.Time
	}
	next := core.NewTopology("direct").Set(core.Guarantee, core.ExactlyOnce).Rename("join/left/row/at", "placed").Drop("join/left/row/partition")
	next.Spout("orders", core.FromSlice[order](nil))
	next.Spout("payments", core.FromSlice[tuple](nil))
	next.Bolt("join", join.Interval(join.Spec[order, tuple]{
		Kind: join.LeftOuter, Left: join.Input[order]{From: "orders", Time: func(o order) time.Time { return o.Placed }}, Right: paidSpec().Right,
	}, 0, time.Hour, func(o *order, _ *tuple, out *core.Out[outcome]) {
		out.Emit(outcome{Text: o.Placed.Format("15:04")})
	})).From("orders", core.Fields("id")).From("payments", core.Fields("id"))
	coretest.RunDurable(t, direct(join.Interval(paidSpec(), 0, time.Hour, emitOutcome)), func(t *testing.T, h *coretest.Harness) {
		h.Feed("orders", tuple{ID: 1, At: minute(3)})
		if err := h.Upgrade(next); err != nil {
			t.Fatal(err)
		}
		h.Feed("payments", tuple{ID: 1, At: minute(5)})
		wantOutcomes(t, h, "09:03")
	})
}

func TestUntypedInputsCanGainFieldsButNotLoseThem(t *testing.T) {
	version := func(names ...string) *core.Topology {
		input := func(from string) join.Input[core.Values] {
			in := join.Input[core.Values]{From: from, Time: func(row core.Values) time.Time { return row[slices.Index(names, "at")].Any().(time.Time) }}
			for _, name := range names {
				in.Fields = append(in.Fields, core.Field{Name: name})
			}
			return in
		}
		spec := join.Spec[core.Values, core.Values]{Left: input("orders"), Right: input("payments")}
		return direct(join.Interval(spec, 0, time.Hour, func(o, p *core.Values, out *core.Out[outcome]) {
			out.Emit(outcome{Text: fmt.Sprint((*o)[:2], (*p)[:2])})
		}))
	}
	coretest.RunDurable(t, version("at", "id"), func(t *testing.T, h *coretest.Harness) {
		h.Feed("orders", tuple{1, 7, minute(0)})
		if err := h.Upgrade(version("partition", "id", "at")); err != nil {
			t.Fatal(err)
		}
		h.Feed("orders", tuple{1, 8, minute(1)})
		h.Checkpoint()
		h.Crash()
		h.Feed("payments", tuple{1, 9, minute(2)})
		wantOutcomes(t, h, "[8 1] [9 1]", "[<nil> 1] [9 1]")
		if err := h.Upgrade(version("at", "id")); err == nil || !strings.Contains(err.Error(), `have the field "partition"`) {
			t.Errorf("got %v", err)
		}
	})
}

func TestATupleWithNoTimeIsADeadLetter(t *testing.T) {
	coretest.Run(t, direct(join.Interval(paidSpec(), 0, time.Hour, emitOutcome)), func(t *testing.T, h *coretest.Harness) {
		h.Feed("payments", tuple{ID: 1})
		letters := coretest.Emitted[core.DeadLetter](h, "join", core.DeadLetters)
		if len(letters) != 1 || !strings.Contains(letters[0].Cause, "not in the years 1700 to 2239") {
			t.Errorf("got %v", letters)
		}
	})
}

func TestFaultyJoinsDoNotStart(t *testing.T) {
	const twentyYears = 20 * 365 * 24 * time.Hour
	with := func(change func(*join.Spec[tuple, tuple])) join.Spec[tuple, tuple] {
		spec := paidSpec()
		change(&spec)
		return spec
	}
	interval := func(spec join.Spec[tuple, tuple]) core.BoltSpec {
		return join.Interval(spec, 0, time.Hour, emitOutcome)
	}
	wired := func(payments core.SpoutSpec, g core.Grouping) *core.Topology {
		top := core.NewTopology("wired")
		top.Spout("orders", core.FromSlice[tuple](nil))
		top.Spout("payments", payments)
		top.Bolt("join", interval(paidSpec())).From("orders", core.Fields("id")).From("payments", g)
		return top
	}
	inWindows := func(shape window.Shape) core.BoltSpec {
		return join.Window(paidSpec(), shape, func(_, _ time.Time, _, _ *tuple, _ *core.Out[int]) {})
	}
	crowded := core.NewTopology("crowded")
	third := crowded.Bolt("join", interval(paidSpec()))
	for _, id := range []string{"orders", "payments", "refunds"} {
		crowded.Spout(id, core.FromSlice[tuple](nil))
		third.From(id, core.Fields("id"))
	}
	for want, top := range map[string]*core.Topology{
		"does not subscribe to that":          direct(interval(with(func(s *join.Spec[tuple, tuple]) { s.Right.From = "paymnets" }))),
		"none of the inputs that its spec":    crowded,
		`names stream "default" of "orders" `: direct(interval(with(func(s *join.Spec[tuple, tuple]) { s.Right = s.Left }))),
		"needs the Time of both":              direct(interval(with(func(s *join.Spec[tuple, tuple]) { s.Left.Time = nil }))),
		"Kind(9) is not a kind":               direct(interval(with(func(s *join.Spec[tuple, tuple]) { s.Kind = 9 }))),
		"not full outer":                      direct(join.Table(with(func(s *join.Spec[tuple, tuple]) { s.Kind = join.FullOuter }), nil, emitOutcome)),
		"is empty":                            direct(join.Interval(paidSpec(), time.Hour, 0, emitOutcome)),
		"further than 20 years":               direct(join.Interval(paidSpec(), 0, twentyYears+1, emitOutcome)),
		"a function that emits":               direct(join.Interval[tuple, tuple, int](paidSpec(), 0, 0, nil)),
		"no fixed bounds":                     direct(inWindows(window.Session(time.Minute))),
		"has no Shape":                        direct(inWindows(window.Shape{})),
		"needs a fields or global grouping":   wired(core.FromSlice[tuple](nil), core.PartialKey("id")),
		`reads the field "partition"`:         wired(core.FromSlice[Order](nil), core.Fields("id")),
		"no keys can be equal":                wired(core.FromSlice[tuple](nil), core.Fields("at")),
	} {
		err := worker.Run(t.Context(), top, worker.Options{Logger: slog.New(slog.DiscardHandler)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheLongestIntervalWorksAtBothEndsOfTime(t *testing.T) {
	const twentyYears = 20 * 365 * 24 * time.Hour
	first, last := time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2239, 12, 31, 23, 59, 59, 0, time.UTC)
	spec := paidSpec()
	spec.Kind = join.Inner
	coretest.Run(t, direct(join.Interval(spec, -twentyYears, twentyYears, emitOutcome)), func(t *testing.T, h *coretest.Harness) {
		h.Feed("orders", tuple{ID: 1, At: first}, tuple{ID: 2, At: last})
		setWatermarks(h, first)
		h.Feed("payments", tuple{ID: 1, At: first.Add(twentyYears)}, tuple{ID: 2, At: last})
		wantOutcomes(t, h, "1 paid", "2 paid")
	})
}
