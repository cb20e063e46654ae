package multilang_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
)

// shortTimeout is short enough to wait out, and long enough for a loaded machine.
const shortTimeout = 2 * time.Second

var words = multilang.Stream(core.DefaultStream, "word")

// pipeline sends input through a shell bolt into out.
func pipeline(command multilang.Command, out core.BoltSpec, input ...string) *core.Topology {
	topology := core.NewTopology("test")
	topology.Spout("in", core.FromSlice(input))
	topology.Bolt("shell", multilang.Bolt(command, words, core.Stream{Name: "direct", Fields: words.Fields, Direct: true})).From("in", core.Shuffle())
	topology.Bolt("out", out).From("shell", core.Global()).FromStream("shell", "direct", core.Direct())
	return topology
}

func numbered(n int) (input, output []string) {
	for i := range n {
		input, output = append(input, fmt.Sprint(i)), append(output, fmt.Sprint([]int{i}))
	}
	return input, output
}

func TestTuplesPassInOrder(t *testing.T) {
	t.Parallel()
	input, output := numbered(3000)
	var out record
	r := finish(t, pipeline(scripted(t, "bolt"), out.sink(nil), input...))
	same(t, out.all(), output...)
	if c := r.Status().Components["in"]; c.Acked != 3000 || c.Failed != 0 {
		t.Errorf("the spout's counts are %+v", c)
	}
}

func TestALostChildIsRestartedAloneAndItsTuplesReplay(t *testing.T) {
	for word, logged := range map[string][]string{
		"die":  {"ended (exit status 3)", `stderr="first words\nlast words"`},
		"hang": {"2s of silence", `stderr="about to hang"`},
		"mute": {"closed its standard output"},
		`say {"command":"emit","tuple":[1],"stream":"nope"}`:   {`stream \"nope\"`, `declares only [\"default\" \"direct\"]`},
		`say {"command":"emit","tuple":[1,2]}`:                 {"2 values", `[\"word\"]`},
		`say {"command":"emit","tuple":[1],"anchors":["12"]}`:  {"already acked"},
		`say {"command":"emit","tuple":[1],"task":2}`:          {"do not use the direct grouping"},
		`say {"command":"emit","tuple":[1],"stream":"direct"}`: {"without naming a task"},
		`say {"command":"emit","tuple":[1,}`:                   {"cannot be read"},
	} {
		t.Run(word, func(t *testing.T) {
			t.Parallel()
			input, output := numbered(200)
			var out record
			r := finish(t, pipeline(scripted(t, "bolt"), out.sink(nil), slices.Insert(input, 100, word)...).Set(multilang.Timeout, shortTimeout))
			same(t, slices.Compact(sorted(out.all())), sorted(append(output, "["+word+"]"))...)
			r.lost(t, 1)
			r.log.await(t, 1, append(logged, "level=ERROR", "component=shell task=3", "error=")...)
			if faults := r.log.all("component=shell", "error="); word == "die" && !strings.Contains(faults[len(faults)-1], "last words") {
				t.Errorf("gust describe shows only the newest errors, and the newest is %s", faults[len(faults)-1])
			}
			if s := r.Status(); s.Rollbacks > 0 || len(r.log.all("timed out")) > 0 {
				t.Errorf("want a replay at once, and no rollback: %+v", s)
			}
		})
	}
}

func TestWhatDoesNotEndAChild(t *testing.T) {
	for word, logged := range map[string]string{
		`say {"command":"sync"}`:                                        "",
		`say {"command":"unheard-of"}`:                                  "",
		`say {"command":"emit","tuple":[1],"stream":"direct","task":1}`: "", // which does not subscribe
		`say {"command":"ack","id":"12"}`:                               `ack of \"12\"`,
		`say {"command":"metrics","name":"rows","params":[1]}`:          "name=rows value=[1]",
		`say {"command":"error","msg":"oh"}`:                            `level=ERROR msg="child reported an error" component=shell task=3 error=oh`,
		`say {"command":"log","msg":"\u001b[2J","level":9}`:             `level=INFO msg="child logged" component=shell task=3 text="\x1b[2J"`,
		`say {"command":"log","msg":"low","level":0}`:                   `level=DEBUG msg="child logged"`,
		`say printed`: "stdout=printed",

		`say {"command":"error","msg":"Traceback (most recent call last):\n  File x\n    f()\nKeyError: 1\n"}`: `error="KeyError: 1\nTraceback`,
	} {
		t.Run(word, func(t *testing.T) {
			t.Parallel()
			var out record
			r := finish(t, pipeline(scripted(t, "bolt"), out.sink(nil), word, "next"))
			same(t, out.all(), "["+word+"]", "[next]")
			r.log.await(t, 1, logged)
			r.lost(t, 0)
		})
	}
}

func TestAFailedOrForgottenTupleReplays(t *testing.T) {
	t.Parallel()
	var out record
	r := finish(t, pipeline(scripted(t, "bolt"), out.sink(failOnce("anchored")), "anchored", "forget").Set(core.MessageTimeout, shortTimeout))
	out.await(t, 2, "anchored")
	out.await(t, 1, "forget")
	r.log.await(t, 1, "neither acked nor failed")

	r = finish(t, pipeline(scripted(t, "bolt"), out.sink(nil), "fail"))
	r.log.await(t, 1, "the child failed it: no good")
	if c := r.Status().Components["in"]; c.Acked != 1 || c.Failed != 1 {
		t.Errorf("the spout's counts are %+v", c)
	}
}

func TestARepeatedErrorLeavesTheLineWithTheTuple(t *testing.T) {
	t.Parallel()
	r := finish(t, pipeline(scripted(t, "bolt"), new(record).sink(nil), slices.Repeat([]string{"raise 13"}, 500)...).Set(core.MaxRetries, 0))
	r.log.await(t, 1, "failed", `: \"raise 13\"} from \"in\"`, "ValueError: 13")
	if logged := len(r.log.all("child reported an error")); logged == 0 || logged > 50 {
		t.Errorf("%d of 500 errors are logged", logged)
	}
}

func TestAPoisonTupleEndsInTheDeadLetters(t *testing.T) {
	t.Parallel()
	var dead record
	topology := pipeline(scripted(t, "bolt"), new(record).sink(nil), "die always").Set(core.MaxRetries, 2)
	topology.Bolt("dead", dead.sink(nil)).FromStream("in", core.DeadLetters, core.Global())
	finish(t, topology).lost(t, 3)
	dead.await(t, 1, "die always", "exit status 3")
}

// Its work adds up to twice the time-out, and until the tick only heartbeats show that it lives.
func TestASlowChildIsNotRestarted(t *testing.T) {
	t.Parallel()
	var out record
	topology := pipeline(scripted(t, "bolt"), out.sink(nil), slices.Repeat([]string{"batch 100ms"}, 40)...)
	finish(t, topology.Set(multilang.Timeout, shortTimeout).Set(core.TickInterval, 4.5)).lost(t, 0)
	same(t, out.all(), slices.Repeat([]string{"[__system-1 [4.5]]"}, 40)...)
}

func TestAChildThatIsHeldBackIsNotRestarted(t *testing.T) {
	t.Parallel()
	var out record
	stall := sync.OnceFunc(func() { time.Sleep(2 * shortTimeout) })
	topology := pipeline(scripted(t, "bolt"), out.sink(func(string) error { stall(); return nil }), "flood", strings.Repeat("y", 1<<20))
	finish(t, topology.Set(multilang.Timeout, shortTimeout)).lost(t, 0)
	if got := len(out.all()); got != 3002 {
		t.Errorf("%d tuples arrived, want 3002", got)
	}
}

func TestAChildMayHoldMoreThanTheWindow(t *testing.T) {
	t.Parallel()
	var out record
	topology := pipeline(scripted(t, "bolt"), out.sink(nil), slices.Repeat([]string{"batch"}, 200)...)
	finish(t, topology.Set(multilang.MaxPending, 4).Set(core.TickInterval, 1))
	same(t, out.all(), slices.Repeat([]string{"[__system-1 [1]]"}, 200)...)
}

func TestAnEmitAfterTheLastAckIsNotLost(t *testing.T) {
	t.Parallel()
	var out record
	finish(t, pipeline(scripted(t, "bolt"), out.sink(nil), "late 200ms"))
	same(t, out.all(), "[late 200ms]")
}

func TestUnderExactlyOnceADeathRollsBack(t *testing.T) {
	t.Parallel()
	input, _ := numbered(2000)
	input[500], input[1500] = "die once", "die twice"
	count := core.Keyed("total", func(_ struct{ Word string }, total *int, _ *core.Out[struct{}]) error {
		*total++
		return nil
	})
	topology := core.NewTopology("test").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, 5)
	topology.Spout("in", core.FromSlice(input))
	topology.Bolt("shell", multilang.Bolt(scripted(t, "bolt"), words)).From("in", core.Shuffle()).Set(multilang.Stateless, true)
	topology.Bolt("count", count).From("shell", core.Global())
	r := finish(t, topology)
	total, err := core.Ask[int](t.Context(), r, core.Query{Component: "count", Name: "total", Keys: []any{core.Values{}}})
	must(t, err)
	s := r.Status()
	if failure, _ := errors.AsType[*core.Failure](s.LastFailure); total[0] != 2000 || s.Rollbacks != 2 || !strings.Contains(failure.Tuple, "die twice") {
		t.Errorf("counted %v after %d rollbacks, the last for %v", total, s.Rollbacks, s.LastFailure)
	}
	r.log.await(t, 2, "lost a child", "last words")
}
