package core_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
)

// An order tells a bolt to add to its state, and how to end afterwards.
type order struct{ Key, Outcome string }

func (o order) end() error {
	switch o.Outcome {
	case "reject":
		return core.Reject(errPlanted)
	case "error":
		return errPlanted
	case "panic":
		panic(errPlanted)
	}
	return nil
}

// A tallies counts in every kind of memory that a shallow copy shares.
type tallies struct {
	Map     map[string]int
	Slice   []int
	Pointer *int
	Nested  map[int][]*struct{ N int }
	Any     any
	Bytes   []byte
	Big     *big.Int
	Binary  strokes
}

// strokes is stored through MarshalBinary.
type strokes struct{ count *int }

func (s strokes) MarshalBinary() ([]byte, error) {
	if s.count == nil {
		return nil, nil
	}
	return make([]byte, *s.count), nil
}

func (s *strokes) UnmarshalBinary(b []byte) error {
	s.count = new(len(b))
	return nil
}

func (s *tallies) add() {
	if s.Map == nil {
		*s = tallies{
			map[string]int{}, []int{0}, new(0), map[int][]*struct{ N int }{0: {{}}},
			[]any{int64(0)}, []byte{0}, new(big.Int), strokes{new(0)},
		}
	}
	s.Map["n"]++
	s.Slice[0]++
	*s.Pointer++
	s.Nested[0][0].N++
	s.Any.([]any)[0] = s.Any.([]any)[0].(int64) + 1
	s.Bytes[0]++
	s.Big.Add(s.Big, big.NewInt(1))
	*s.Binary.count++
}

func (s tallies) String() string {
	return fmt.Sprint(s.Map["n"], s.Slice[0], *s.Pointer, s.Nested[0][0].N, s.Any.([]any)[0], s.Bytes[0], s.Big, *s.Binary.count)
}

// adder returns a bolt that adds to its key's tallies through the named API.
func adder(api string) core.BoltSpec {
	if api == "Keyed" {
		return core.Keyed("s", func(o order, s *tallies, _ *core.Out[nothing]) error { s.add(); return o.end() })
	}
	return keyed(bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
		var get func() tallies
		var set func(tallies)
		if strings.HasPrefix(api, "State") {
			state := core.OpenState(t, core.StateSpec[tallies]{Name: "s"})
			get, set = func() (s tallies) {
				if api == "State.Get" {
					s, _ = state.Get()
					return s
				}
				for _, s = range state.All() {
					break
				}
				return s
			}, state.Set
		} else {
			table := core.OpenTable(t, core.StateSpec[tallies]{Name: "table"})
			get, set = func() (s tallies) {
				if api == "Table.Get" {
					s, _ = table.Get("sub")
					return s
				}
				for _, s = range table.Scan("", "") {
					break
				}
				return s
			}, func(s tallies) { table.Set("sub", s) }
			core.Serve(t, "s", func(nothing) (tallies, error) { return get(), nil })
		}
		return core.Bolt{Execute: core.Each(t, func(o order) error {
			s := get()
			s.add()
			if err := o.end(); err != nil {
				return err
			}
			set(s)
			return nil
		})}
	}))
}

func TestFailedTupleLeavesNoChangeInPlace(t *testing.T) {
	for _, api := range []string{"Keyed", "State.Get", "State.All", "Table.Get", "Table.Scan"} {
		for guarantee, outcomes := range map[string][]string{core.ExactlyOnce: {"reject"}, core.AtLeastOnce: {"reject", "error", "panic"}} {
			t.Run(api+"/"+guarantee, func(t *testing.T) {
				topology := core.NewTopology("t").Set(core.Guarantee, guarantee).Set(core.MaxRetries, 2)
				topology.Spout("in", source[order]())
				topology.Bolt("b", adder(api)).From("in", core.Fields("key"))
				coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
					for i, outcome := range outcomes {
						h.Feed("in", order{"k", "ack"}, order{"k", outcome})
						h.Advance(time.Second)
						want := strings.TrimSpace(strings.Repeat(fmt.Sprint(i+1, " "), 8))
						equal(t, "after "+outcome, coretest.State[tallies](h, "b", "s", "k").String(), want)
					}
					rollbacks, _ := h.Rollbacks()
					equal(t, "rollbacks", rollbacks, 0)
				})
			})
		}
	}
}

func TestRejectionAfterChangingALargeValueRollsBackOnce(t *testing.T) {
	topology := exactlyOnce()
	topology.Spout("in", source[int]())
	topology.Bolt("b", core.Keyed("s", func(n int, seen *map[int]bool, _ *core.Out[nothing]) error {
		if *seen == nil {
			*seen = map[int]bool{}
		}
		(*seen)[n] = true
		if n < 0 {
			return core.Reject(errPlanted)
		}
		return nil
	})).From("in", core.Global())
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		want := map[int]bool{}
		for n := range 2000 {
			want[n] = true
			h.Feed("in", n)
		}
		for n := range 3 {
			h.Advance(time.Second)
			h.Feed("in", -1-n)
		}
		h.Finish()
		got := coretest.State[map[int]bool](h, "b", "s", core.Values{})
		equal(t, "entries", len(got), len(want))
		equal(t, "state", got, want)
		equal(t, "dead letters", len(coretest.Emitted[core.DeadLetter](h, "b", core.DeadLetters)), 3)
		rollbacks, _ := h.Rollbacks()
		equal(t, "rollbacks", rollbacks, 1)
	})
}

func TestFailedTimerLeavesNoChangeInPlace(t *testing.T) {
	topology := core.NewTopology("t")
	topology.Spout("in", source[int]())
	topology.Bolt("b", keyed(bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
		state := core.OpenState(t, core.StateSpec[[]int]{Name: "s"})
		return core.Bolt{
			Execute: func(*core.Tuple) error {
				state.Set([]int{1})
				t.SetTimer(core.Timer{At: time.Now().Add(time.Second)})
				return nil
			},
			Timer: func(core.Timer) error {
				list, _ := state.Get()
				list[0] = 2
				return errors.New("no")
			},
		}
	}))).From("in", core.Global())
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		h.Feed("in", 1)
		h.Advance(time.Minute)
		equal(t, "state", coretest.State[[]int](h, "b", "s", core.Values{}), []int{1})
	})
}

// A held tuple is rejected after Execute has returned, when nothing can be undone.
func TestHeldTupleThatChangedStateCannotBeRejected(t *testing.T) {
	rejectLater := func(t *core.Task, n int) {
		if n == 2 {
			t.Hold().Fail(core.Reject(errPlanted))
		}
	}
	for name, spec := range map[string]core.BoltSpec{
		"counter": core.Keyed("s", func(n int, count *int, out *core.Out[nothing]) error {
			*count++
			rejectLater(out.Task(), n)
			return nil
		}),
		"in place": keyed(bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
			state := core.OpenState(t, core.StateSpec[[]int]{Name: "s"})
			return core.Bolt{Execute: core.Each(t, func(n int) error {
				if list, found := state.Get(); found {
					list[0] = n
				} else {
					state.Set([]int{n})
				}
				rejectLater(t, n)
				return nil
			})}
		})),
	} {
		t.Run(name, func(t *testing.T) {
			topology := exactlyOnce()
			topology.Spout("in", source[int]())
			topology.Bolt("b", spec).From("in", core.Global())
			coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
				h.Feed("in", 1, 2)
				_, cause := h.Rollbacks()
				says(t, cause, "rejected after emitting or changing state")
			})
		})
	}
}
