package lookup_test

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/bolttest"
)

// fails picks about 2% of all tries, the same in every run.
func fails(n, try int) bool { return rand.New(rand.NewPCG(uint64(n), uint64(try))).IntN(50) == 0 }

// The time is virtual, so it measures how busy the slots were kept, and not the machine.
func TestFailuresCostOnlyTheirRetries(t *testing.T) {
	const tuples, slots = 6000, 16
	for name, ordered := range map[string]bool{"unordered": false, "ordered": true} {
		t.Run(name, func(t *testing.T) {
			run := func(flaky bool) (took time.Duration) {
				s := &service{behave: func(ctx context.Context, n, try int) error {
					err := sleep(ctx, time.Duration(8+n%5)*time.Millisecond)
					if flaky && fails(n, try) {
						return errDown
					}
					return err
				}}
				bolt := lookup.Func(s.double, lookup.Options{Concurrency: slots, Ordered: ordered})
				coretest.Run(t, topology(core.ExactlyOnce, bolt), func(t *testing.T, h *coretest.Harness) {
					began := time.Now()
					h.Feed("in", upTo(tuples)...)
					h.Finish()
					took = time.Since(began)
					got := results(h)
					if !ordered {
						slices.Sort(got)
					}
					same(t, "results", got, doubles(tuples)...)
					undisturbed(t, h, nil)
				})
				want := tuples
				for n := range tuples {
					for try := 1; flaky && fails(n, try); try++ {
						want++
					}
				}
				if calls, _, peak := s.counts(); calls != want || peak != slots {
					t.Errorf("%d calls, at most %d at once; want %d and %d", calls, peak, want, slots)
				}
				return took
			}
			healthy, flaky := run(false), run(true)
			if ideal := tuples * 10 * time.Millisecond / slots; healthy > ideal*105/100 || flaky > healthy*104/100 {
				t.Errorf("the calls alone take %v; the run took %v, and %v with failures", ideal, healthy, flaky)
			}
		})
	}
}

func TestABurstBeforeASlowServiceDoesNotTimeOut(t *testing.T) {
	underBoth(t, func(t *testing.T, guarantee string) {
		s := &service{behave: func(ctx context.Context, _, _ int) error { return sleep(ctx, time.Second) }}
		coretest.Run(t, topology(guarantee, lookup.Func(s.double, lookup.Options{Concurrency: 16})), func(t *testing.T, h *coretest.Harness) {
			numbers := upTo(2000)
			for _, n := range numbers[:30] {
				h.Feed("in", n)
				h.Advance(2 * time.Second)
			}
			trees := h.Feed("in", numbers[30:]...)
			h.Finish()
			undisturbed(t, h, trees)
			same(t, "results", slices.Sorted(slices.Values(results(h))), doubles(len(numbers))...)
		})
	})
}

func TestAnOutageHoldsBoundedTuplesAndLosesNone(t *testing.T) {
	underBoth(t, func(t *testing.T, guarantee string) {
		var recovers time.Time
		s := &service{behave: func(context.Context, int, int) error {
			if time.Now().Before(recovers) {
				return errDown
			}
			return nil
		}}
		coretest.Run(t, topology(guarantee, lookup.Func(s.double, lookup.Options{Concurrency: 2})), func(t *testing.T, h *coretest.Harness) {
			recovers = time.Now().Add(3 * time.Minute)
			h.Feed("in", upTo(500)...)
			h.Advance(20 * time.Second)
			if last, next := s.times(31), s.times(32); len(last) == 0 || len(next) > 0 {
				t.Errorf("tuples 31 and 32 had %d and %d tries, but 2 slots allow 32 tuples", len(last), len(next))
			}
			h.Finish()
			same(t, "results", slices.Compact(slices.Sorted(slices.Values(results(h)))), doubles(500)...)
			same(t, "dead letters", causes(h))
		})
	})
}

func TestBackoffDoublesAndLeavesTheSlotFree(t *testing.T) {
	s := &service{behave: func(_ context.Context, n, try int) error {
		switch {
		case n == 0 && try <= 5:
			return errDown
		case n == 0 && try == 6:
			return lookup.RetryAfter(errDown, 9*time.Second)
		}
		return nil
	}}
	bolt := lookup.Func(s.double, lookup.Options{Concurrency: 1, Backoff: time.Second, MaxBackoff: 3 * time.Second})
	coretest.Run(t, topology(core.AtLeastOnce, bolt), func(t *testing.T, h *coretest.Harness) {
		trees := h.Feed("in", 0, 1, 2)
		same(t, "results during the back-off", results(h), 2, 4)
		if trees[0].Acked() || !trees[1].Acked() {
			t.Error("only a tuple with a result should be acked")
		}
		h.Finish()
		same(t, "results after it", results(h), 0)
		times := s.times(0)
		for i, seconds := range []time.Duration{0, 1, 2, 3, 3, 9} {
			if got, want := times[i+1].Sub(times[i]), seconds*time.Second; got > want || got < want*3/4 {
				t.Errorf("retry %d came after %v, want up to a quarter less than %v", i+1, got, want)
			}
		}
	})
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		name    string
		err     error
		options lookup.Options
		tries   int
		want    []int
		causes  []string
	}{
		{"exhausted", errDown, lookup.Options{Tries: 3}, 3, []int{3, 9}, []string{"gave up after try 3: the service is down"}},
		{"exhausted, keep", errDown, lookup.Options{Tries: 2, Exhausted: lookup.Keep}, 2, []int{3, 2, 9}, nil},
		{"exhausted, drop", errDown, lookup.Options{Tries: 1, Exhausted: lookup.Drop}, 1, []int{3, 9}, nil},
		{"rejected", core.Reject(errDown), lookup.Options{Tries: 2, Exhausted: lookup.Keep}, 1, []int{3, 9}, []string{errDown.Error()}},
		{"missing", lookup.ErrNotFound, lookup.Options{}, 1, []int{3, 9}, []string{lookup.ErrNotFound.Error()}},
		{"missing, keep", lookup.ErrNotFound, lookup.Options{Missing: lookup.Keep}, 1, []int{3, 2, 9}, nil},
		{"missing, drop", lookup.ErrNotFound, lookup.Options{Missing: lookup.Drop}, 1, []int{3, 9}, nil},
		{"panic", nil, lookup.Options{Tries: 2}, 2, []int{3, 9}, []string{"gave up after try 2: panic: oops"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			underBoth(t, func(t *testing.T, guarantee string) {
				s := &service{behave: func(_ context.Context, n, _ int) error {
					if n != 2 {
						return nil
					}
					if c.err == nil {
						panic("oops")
					}
					return c.err
				}}
				c.options.Ordered = true
				coretest.Run(t, topology(guarantee, s.byKey(c.options)), func(t *testing.T, h *coretest.Harness) {
					trees := h.Feed("in", 1, 2, 3)
					h.Finish()
					undisturbed(t, h, trees)
					same(t, "results", results(h), c.want...)
					same(t, "dead letters", causes(h), c.causes...)
					same(t, "tries", []int{len(s.times(2))}, c.tries)
				})
			})
		})
	}
}

// A rejection after an emit is a failure under exactly once, so no result may be emitted in Execute.
func TestRejectionsUnderBackpressureCauseNoRollback(t *testing.T) {
	s := &service{behave: func(ctx context.Context, n, _ int) error {
		if n%2 == 1 {
			return core.Reject(errDown)
		}
		return sleep(ctx, time.Millisecond)
	}}
	coretest.Run(t, topology(core.ExactlyOnce, lookup.Func(s.double, lookup.Options{Concurrency: 2})), func(t *testing.T, h *coretest.Harness) {
		h.Feed("in", upTo(400)...)
		h.Finish()
		undisturbed(t, h, nil)
		same(t, "results and dead letters", []int{len(results(h)), len(causes(h))}, 200, 200)
	})
}

func TestFailAndAPanicInMergeReplayTheTuple(t *testing.T) {
	underBoth(t, func(t *testing.T, guarantee string) {
		s := &service{behave: func(_ context.Context, n, try int) error {
			if n == 1 && try == 1 {
				return errDown
			}
			return nil
		}}
		var once sync.Once
		merge := func(n, double int) int {
			if n == 2 {
				once.Do(func() { panic("oops") })
			}
			return double
		}
		bolt := lookup.ByKey(func(n int) int { return n }, s.double, merge, lookup.Options{Tries: 1, Exhausted: lookup.Fail})
		coretest.Run(t, topology(guarantee, bolt), func(t *testing.T, h *coretest.Harness) {
			for n := 1; n <= 2; n++ {
				tree := h.Feed("in", n)[0]
				h.Advance(5 * time.Second)
				same(t, "results", results(h), 2*n)
				rollbacks, _ := h.Rollbacks()
				if len(tree.Failures()) != 1 && rollbacks != n {
					t.Errorf("tuple %d: %d failures and %d rollbacks", n, len(tree.Failures()), rollbacks)
				}
			}
		})
	})
}

func TestACallThatIgnoresItsTimeoutIsRetriedAndKeepsItsSlot(t *testing.T) {
	s := &service{behave: func(_ context.Context, n, try int) error {
		if n > 0 || try == 1 {
			time.Sleep(5 * time.Second)
		}
		return nil
	}}
	bolt := lookup.Func(s.double, lookup.Options{Concurrency: 2, Timeout: time.Second, Tries: 2})
	coretest.Run(t, topology(core.AtLeastOnce, bolt), func(t *testing.T, h *coretest.Harness) {
		h.Feed("in", 0)
		h.Advance(1500 * time.Millisecond)
		same(t, "results", results(h), 0)
		h.Feed("in", 1)
		h.Advance(20 * time.Second)
		same(t, "late results", results(h))
		same(t, "dead letters", causes(h), "gave up after try 2: no answer within 1s: context deadline exceeded")
		if _, _, peak := s.counts(); peak != 2 {
			t.Errorf("%d calls ran at once in 2 slots", peak)
		}
	})
}

func TestARollbackCancelsCallsAndStateStaysExact(t *testing.T) {
	s := &service{behave: func(ctx context.Context, n, try int) error {
		if n == 7 && try == 1 {
			return sleep(ctx, time.Hour)
		}
		return sleep(ctx, 10*time.Millisecond)
	}}
	top := topology(core.ExactlyOnce, lookup.Func(s.double, lookup.Options{Concurrency: 4, Timeout: time.Hour}))
	failed := map[int]bool{}
	top.Bolt("sum", core.Keyed("sum", func(n int, sum *int, _ *core.Out[struct{}]) error {
		if n%700 == 100 && !failed[n] {
			failed[n] = true
			return errDown
		}
		*sum += n
		return nil
	})).From("lookup", core.Global())
	coretest.Run(t, top, func(t *testing.T, h *coretest.Harness) {
		h.Feed("in", upTo(1000)...)
		h.Advance(20 * time.Second)
		rollbacks, _ := h.Rollbacks()
		_, active, _ := s.counts()
		same(t, "sum, rollbacks and calls under way", []int{coretest.State[int](h, "sum", "sum", core.Values{}), rollbacks, active}, 999*1000, 3, 0)
	})
}

func TestCache(t *testing.T) {
	s := &service{behave: func(ctx context.Context, n, try int) error {
		err := sleep(ctx, time.Second)
		switch {
		case n == 3:
			return lookup.ErrNotFound
		case n == 4 && try == 1:
			return core.Reject(errDown)
		default:
			return err
		}
	}}
	bolt := s.byKey(lookup.Options{Cache: 2, TTL: time.Minute, Ordered: true, Missing: lookup.Keep})
	coretest.Run(t, topology(core.AtLeastOnce, bolt), func(t *testing.T, h *coretest.Harness) {
		step := func(what string, wantCalls int, in []any, want ...int) {
			t.Helper()
			before, _, _ := s.counts()
			h.Feed("in", in...)
			h.Advance(2 * time.Second)
			after, _, _ := s.counts()
			same(t, what+": calls", []int{after - before}, wantCalls)
			same(t, what, results(h), want...)
		}
		step("a call is shared", 1, []any{1, 1, 1}, 3, 3, 3)
		step("a hit waits its turn", 1, []any{2, 1}, 6, 3)
		step("a third key", 1, []any{3}, 3)
		step("not found is cached, and the oldest key has left", 1, []any{3, 1}, 3, 3)
		h.Advance(time.Minute)
		step("after the TTL", 1, []any{1}, 3)
		step("an error is shared", 1, []any{4, 4})
		step("but not cached", 1, []any{4}, 12)
	})
}

func TestAKeyThatDiffersFromItselfIsNotCached(t *testing.T) {
	call := func(context.Context, float64) (int, error) { return 1, nil }
	bolt := lookup.ByKey(func(int) float64 { return math.NaN() }, call, func(n, one int) int { return n + one }, lookup.Options{Cache: 1, Ordered: true})
	coretest.Run(t, topology(core.AtLeastOnce, bolt), func(t *testing.T, h *coretest.Harness) {
		h.Feed("in", 1, 2, 3)
		same(t, "results", results(h), 2, 3, 4)
	})
}

func TestAWindowAfterALookupSeesNothingLate(t *testing.T) {
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	timeOf := func(double int) time.Time { return start.Add(time.Duration(double/2) * time.Second) }
	for name, grouping := range map[string]core.Grouping{"queued": core.Shuffle(), "chained": core.None()} {
		t.Run(name, func(t *testing.T) {
			s := &service{behave: func(ctx context.Context, n, _ int) error {
				return sleep(ctx, time.Duration(n*7919%500)*time.Millisecond)
			}}
			top := core.NewTopology("test").Set(core.Guarantee, core.ExactlyOnce)
			top.Spout("in", core.FromSlice([]int{}))
			top.Bolt("lookup", lookup.Func(s.double, lookup.Options{})).From("in", grouping)
			top.Bolt("window", window.Bolt(window.Spec[int, int, int]{
				Shape: window.Tumbling(10 * time.Second), Time: timeOf,
				Add:  func(count, _ int) int { return count + 1 },
				Emit: func(_ window.Window, count int, out *core.Out[int]) { out.Emit(count) },
			})).From("lookup", core.Global())
			coretest.Run(t, top, func(t *testing.T, h *coretest.Harness) {
				for n := range 200 {
					h.Feed("in", n)
					h.SetWatermark("in", timeOf(2*n+2))
					h.Advance(10 * time.Millisecond)
				}
				h.Advance(5 * time.Second)
				if slices.IsSorted(results(h)) {
					t.Error("the results were in order, so the test shows nothing")
				}
				same(t, "counts", coretest.Emitted[int](h, "window", core.DefaultStream), slices.Repeat([]int{10}, 20)...)
			})
		})
	}
}

func TestValidate(t *testing.T) {
	for want, options := range map[string]lookup.Options{
		"negative":           {Timeout: -1},
		"the limit is 16384": {Concurrency: 16385},
		"not an Outcome":     {Missing: 9},
		"without Tries":      {Exhausted: lookup.Drop},
		"without Cache":      {TTL: time.Hour},
	} {
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", options, err, want)
		}
	}
}

func TestFuncRefusesWhatNeedsAKey(t *testing.T) {
	for _, options := range []lookup.Options{{Cache: 1}, {Missing: lookup.Keep}, {Tries: 2, Exhausted: lookup.Keep}} {
		if err := bolttest.ErrorOf(t, lookup.Func(new(service).double, options), 1); err == nil || !strings.Contains(err.Error(), "use ByKey") {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func TestFatalEndsTheRun(t *testing.T) {
	s := &service{behave: func(context.Context, int, int) error { return core.Fatal(errDown) }}
	err := bolttest.ErrorOf(t, s.byKey(lookup.Options{Tries: 2, Exhausted: lookup.Keep}), 1)
	if calls, _, _ := s.counts(); !errors.Is(err, errDown) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestADrainCompletesTheCallsAndTheNextRunResumes(t *testing.T) {
	underBoth(t, func(t *testing.T, guarantee string) {
		const tuples = 20_000
		reached, drains := make(chan struct{}), make(chan struct{})
		s := &service{behave: func(_ context.Context, n, try int) error {
			if n == 100 && try == 1 {
				close(reached)
				<-drains
				return errDown
			}
			return nil
		}}
		var got []int
		top := core.NewTopology("test").Set(core.Guarantee, guarantee)
		top.Spout("in", core.FromSlice(upTo(tuples)))
		top.Bolt("lookup", lookup.Func(s.double, lookup.Options{Concurrency: 4, Ordered: true})).From("in", core.Shuffle())
		top.Bolt("out", core.Sink(func(n int) error { got = append(got, n); return nil })).From("lookup", core.Global())
		options := worker.Options{DataDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
		w, err := worker.Start(t.Context(), top, options)
		if err != nil {
			t.Fatal(err)
		}
		<-reached
		w.Drain()
		close(drains)
		if err := errors.Join(w.Wait(), w.Close()); err != nil || len(got) <= 100 {
			t.Fatalf("the drain gave %d results: %v", len(got), err)
		}
		if err := worker.Run(t.Context(), top, options); err != nil {
			t.Fatal(err)
		}
		same(t, "results", got, doubles(tuples)...)
	})
}
