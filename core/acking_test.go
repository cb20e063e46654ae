package core_test

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/worker"
)

func holder(held *shared[*core.Held]) core.BoltSpec {
	return bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
		return core.Bolt{Execute: func(*core.Tuple) error { return held.add(t.Hold()) }}
	})
}

func TestTreeIsAckedOnlyWhenEveryLeafIs(t *testing.T) {
	var held shared[*core.Held]
	topology := core.NewTopology("t")
	topology.Spout("lines", source[string]())
	topology.Bolt("split", core.Func(split)).From("lines", core.Shuffle())
	topology.Bolt("hold", holder(&held)).From("split", core.All()).Parallelism(2)
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		trees := h.Feed("lines", "a b c", "")
		equal(t, "a line with no words is acked", trees[1].Acked(), true)
		leaves := held.take()
		equal(t, "leaves", len(leaves), 6)
		for _, leaf := range leaves {
			equal(t, "acked early", trees[0].Acked(), false)
			leaf.Ack()
			leaf.Ack() // a second would cancel the first, if it counted
			h.Advance(0)
		}
		equal(t, "acked", trees[0].Acked(), true)
	})
}

func TestFailureNamesItsCauseAndReplaysWithBackOff(t *testing.T) {
	broken := errors.New("broken")
	for name, fail := range map[string]func() error{"error": func() error { return broken }, "panic": func() error { panic(broken) }} {
		for _, grouping := range []core.Grouping{core.Shuffle(), core.None()} {
			var tries shared[time.Time]
			failures := 0
			topology := core.NewTopology("t")
			topology.Spout("in", source[string]())
			topology.Bolt("flaky", core.Sink(func(s string) error {
				if s == "fine" {
					return nil
				}
				_ = tries.add(time.Now())
				failures++
				if failures <= 4 {
					return fail()
				}
				return nil
			})).From("in", grouping)
			coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
				trees := h.Feed("in", "fine", "bad", "fine")
				equal(t, "its neighbours are acked", trees[0].Acked() && trees[2].Acked(), true)
				h.Advance(time.Second)
				equal(t, name+": acked at last", trees[1].Acked(), true)
				equal(t, "failures", len(trees[1].Failures()), 4)
				equal(t, "component", trees[1].Failures()[0].Component, "flaky")
				says(t, trees[1].Failures()[0], "broken", `"bad"`)
				var waits []time.Duration
				for at := tries.take(); len(at) > 1; at = at[1:] {
					waits = append(waits, at[1].Sub(at[0]))
				}
				equal(t, "waits", waits, []time.Duration{0, 4 * time.Millisecond, 8 * time.Millisecond, 16 * time.Millisecond})
			})
		}
	}
}

func TestTimeoutReplaysAndIgnoresTheLateAck(t *testing.T) {
	var held shared[*core.Held]
	topology := core.NewTopology("t").Set(core.MessageTimeout, 8)
	topology.Spout("in", source[int]())
	topology.Bolt("hold", holder(&held)).From("in", core.Shuffle())
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		tree := h.Feed("in", 1)[0]
		h.Advance(8 * time.Second)
		equal(t, "failures within the time-out", len(tree.Failures()), 0)
		h.Advance(2 * time.Second)
		equal(t, "timed out", errors.Is(tree.Failures()[0], core.ErrTimeout), true)
		copies := held.take()
		copies[0].Ack()
		h.Advance(0)
		equal(t, "acked by the stale copy", tree.Acked(), false)
		copies[1].Ack()
		h.Advance(0)
		equal(t, "acked by the replay", tree.Acked(), true)
	})
}

func TestJoinedTupleAnswersForAllItsTrees(t *testing.T) {
	var held shared[*core.Held]
	topology := core.NewTopology("t").Set(core.MaxRetries, 0)
	topology.Spout("a", source[string]())
	topology.Spout("b", source[string]())
	topology.Bolt("split", core.Func(split)).From("a", core.Shuffle()).From("b", core.Shuffle())
	topology.Bolt("join", bolt(func(t *core.Task, out *core.Out[int]) core.Bolt {
		var parts []*core.Held
		return core.Bolt{Execute: func(*core.Tuple) error {
			parts = append(parts, t.Hold())
			if len(parts) < 3 {
				return nil
			}
			_, err := out.Send(0, core.Delivery{Anchors: parts})
			for _, part := range parts {
				part.Ack()
			}
			parts = nil
			return err
		}}
	})).From("split", core.Shuffle())
	topology.Bolt("hold", holder(&held)).From("join", core.Shuffle())
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		a, b := h.Feed("a", "two words")[0], h.Feed("b", "one")[0]
		equal(t, "acked early", a.Acked() || b.Acked(), false)
		held.take()[0].Ack()
		h.Advance(0)
		equal(t, "both acked", a.Acked() && b.Acked(), true)

		a, b = h.Feed("a", "two words")[0], h.Feed("b", "one")[0]
		held.take()[0].Fail(errors.New("no"))
		h.Advance(0)
		equal(t, "failures", [2]int{len(a.Failures()), len(b.Failures())}, [2]int{1, 1})
	})
}

func TestDeadLetters(t *testing.T) {
	type Text struct{ Value string }
	var letters shared[core.DeadLetter]
	topology := core.NewTopology("t").Set(core.MaxRetries, 2)
	topology.Spout("in", core.SpoutSpec{Streams: []core.Stream{{Name: "default", Fields: []core.Field{{Name: "value"}}}}, Open: source[int]().Open})
	topology.Bolt("picky", core.Sink(func(in Text) error {
		if in.Value == "junk" {
			return core.Reject(errors.New("not a number"))
		}
		return errors.New("always")
	})).From("in", core.Shuffle())
	topology.Bolt("dead", core.Sink(letters.add)).
		FromStream("picky", core.DeadLetters, core.Shuffle()).FromStream("in", core.DeadLetters, core.Shuffle())
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		for _, c := range []struct {
			value    any
			cause    string
			failures int
		}{
			{"junk", "not a number", 0},
			{"cursed", "failed 3 times: always", 3},
			{int64(7), `field "value": the integer "7" does not fit string`, 0},
		} {
			tree := h.Feed("in", c.value)[0]
			h.Advance(time.Second)
			got := letters.take()
			equal(t, "letters", len(got), 1)
			equal(t, "letter", []any{got[0].Component, got[0].Source, got[0].Values["value"].Any(), got[0].Cause}, []any{"picky", "in", c.value, c.cause})
			equal(t, "settled", []any{tree.Acked(), len(tree.Failures())}, []any{true, c.failures})
		}
	})
}

func TestMaxSpoutPending(t *testing.T) {
	var held shared[*core.Held]
	topology := core.NewTopology("t")
	topology.Spout("in", source[int]()).Set(core.MaxSpoutPending, 2)
	topology.Bolt("hold", holder(&held)).From("in", core.Shuffle())
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		h.Feed("in", 1, 2, 3, 4, 5)
		equal(t, "emitted", coretest.Emitted[int](h, "in", "default"), []int{1, 2})
		held.take()[1].Ack()
		h.Advance(0)
		equal(t, "emitted after one ack", coretest.Emitted[int](h, "in", "default"), []int{3})
	})
}

func TestTicks(t *testing.T) {
	topology := core.NewTopology("t")
	topology.Spout("in", source[int]())
	topology.Bolt("clock", bolt(func(_ *core.Task, out *core.Out[time.Duration]) core.Bolt {
		began := time.Now()
		return core.Bolt{
			Execute: func(*core.Tuple) error { return nil },
			Tick:    func(now time.Time) error { out.Emit(now.Sub(began)); return nil },
		}
	})).From("in", core.None()).Set(core.TickInterval, 2)
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		h.Advance(7 * time.Second)
		equal(t, "ticks", coretest.Emitted[time.Duration](h, "clock", "default"), []time.Duration{2 * time.Second, 4 * time.Second, 6 * time.Second})
	})
}

func TestFiniteSourceFlushesABoltThatBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written, failed := 0, false
		topology := core.NewTopology("t")
		topology.Spout("in", upTo(10))
		topology.Bolt("batch", bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
			var batch []*core.Held
			return core.Bolt{
				Execute: func(*core.Tuple) error { batch = append(batch, t.Hold()); return nil },
				Flush: func() error {
					for _, h := range batch {
						if failed {
							written++
							h.Ack()
						} else {
							failed = true
							h.Fail(errors.New("once"))
						}
					}
					batch = nil
					return nil
				},
			}
		})).From("in", core.Shuffle())
		began := time.Now()
		run(t, topology)
		equal(t, "written", written, 10)
		equal(t, "virtual time spent waiting for a time-out", time.Since(began), 0)
	})
}

func TestWithoutAckersIDsAreAckedAtOnce(t *testing.T) {
	var acked shared[uint64]
	topology := core.NewTopology("t").Set(core.Ackers, 0)
	topology.Spout("in", spout(func(_ *core.Task, out *core.Out[int]) core.Spout {
		return core.Spout{
			Next: func() error { out.EmitID(1, 7); return io.EOF },
			Ack:  func(id uint64) { _ = acked.add(id) },
		}
	}))
	topology.Bolt("fails", core.Sink(func(int) error { return errors.New("lost") })).From("in", core.Shuffle())
	run(t, topology)
	equal(t, "acked", acked.take(), []uint64{7})
}

func TestErrorsThatEndARun(t *testing.T) {
	for want, build := range map[string]func(*core.Topology){
		"in: unreadable": func(topology *core.Topology) {
			topology.Spout("in", spout(func(*core.Task, *core.Out[int]) core.Spout {
				return core.Spout{Next: func() error { return errors.New("unreadable") }}
			}))
		},
		`out: tuple {value: 0} from "in": hopeless`: func(topology *core.Topology) {
			topology.Spout("in", upTo(1))
			topology.Bolt("out", core.Sink(func(int) error { return core.Fatal(errors.New("hopeless")) })).From("in", core.Shuffle())
		},
		`out: output "nowhere": the component declares no such stream`: func(topology *core.Topology) {
			topology.Spout("in", upTo(1))
			topology.Bolt("out", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
				core.Output[int](t, "nowhere")
				return core.Bolt{Execute: func(*core.Tuple) error { return nil }}
			})).From("in", core.Shuffle())
		},
		`out: state "n": the bolt's spec must set Keyed`: func(topology *core.Topology) {
			topology.Spout("in", upTo(1))
			topology.Bolt("out", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
				core.OpenState(t, core.StateSpec[int]{Name: "n"}).Get()
				return core.Bolt{}
			})).From("in", core.Shuffle())
		},
	} {
		topology := core.NewTopology("t")
		build(topology)
		says(t, worker.Run(t.Context(), topology, options(t, "")), want)
	}
}

func TestPanicInTheGroupingOfDeadLettersEndsOnlyTheRun(t *testing.T) {
	broken := core.Custom(func(int) func([]core.Value) []int { return func([]core.Value) []int { panic("planted") } })
	for from, cause := range map[string]error{"in": errPlanted, "picky": core.Reject(errPlanted)} {
		topology := core.NewTopology("t").Set(core.MaxRetries, 0)
		topology.Spout("in", upTo(1))
		topology.Bolt("picky", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
			return core.Bolt{Execute: func(*core.Tuple) error { t.Hold().Fail(cause); return nil }}
		})).From("in", core.Shuffle())
		topology.Bolt("dead", core.Sink(func(core.DeadLetter) error { return nil })).FromStream(from, core.DeadLetters, broken)
		says(t, worker.Run(t.Context(), topology, options(t, "")), from, "panic: planted")
	}
}

func TestRetryLimitThatHasNoEffectIsLogged(t *testing.T) {
	for name, settings := range guarantees {
		topology := withTimeout(settings...)
		topology.Spout("in", upTo(1)).Set(core.MaxRetries, 3)
		w, log := startLogged(t, topology, "")
		must(t, errors.Join(w.Wait(), w.Close()))
		if name == "at least once" {
			equal(t, "the log", log.text.String(), "")
		} else {
			log.has(t, "WARN", "topology.max.retries has no effect")
		}
	}
}
