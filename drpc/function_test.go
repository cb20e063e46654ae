package drpc_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func answerSum(_ *drpc.Call, numbers []int) (string, error) { return strconv.Itoa(sum(numbers)), nil }

func upTo(_ *drpc.Call, args string) ([]int, error) {
	n, err := strconv.Atoi(args)
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers, err
}

func distinctSquares(numbers []int) []int {
	for i, n := range numbers {
		numbers[i] = n * n % 10007
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func TestFanOutAndInEqualsAPlainComputation(t *testing.T) {
	t.Parallel()
	var finishes atomic.Int64
	topology := core.NewTopology("t")
	numbers := drpc.Begin(topology, "squares", upTo).Parallelism(2)
	squares := drpc.Step(numbers, "square", func(_ *drpc.Call, in []int) ([]int, error) { return distinctSquares(in), nil }).Parallelism(3)
	counts := drpc.Step(squares.By(strconv.Itoa), "distinct", func(_ *drpc.Call, in []int) ([]int, error) {
		finishes.Add(1)
		slices.Sort(in)
		return []int{len(slices.Compact(in))}, nil
	}).Parallelism(5)
	drpc.Finish(counts, "sum", answerSum).Parallelism(2)
	s, _ := embed(t, topology, "")

	sizes := []string{"0", "1", "2", "7", "3072", "3073", "20000", "0"}
	var calls []<-chan result
	for _, size := range sizes {
		calls = append(calls, begin(t.Context(), s, "squares", size))
	}
	for i, size := range sizes {
		all, _ := upTo(nil, size)
		(<-calls[i]).is(t, strconv.Itoa(len(distinctSquares(all))))
	}
	if got := finishes.Load(); got != int64(5*len(sizes)) {
		t.Errorf("the step ran %d times, want once on each task for each call", got)
	}
}

// stalling holds a call on each of four tasks, at the given depth. If the call
// asks, the task with item 0 fails it once the other three are held.
func stalling(g *gate, depth int) *core.Topology {
	topology := core.NewTopology("t")
	flow := drpc.Begin(topology, "f", func(_ *drpc.Call, args string) ([]string, error) { return []string{args, "", "", ""}, nil })
	for i := range depth {
		flow = drpc.Step(flow, fmt.Sprint("pass", i), func(_ *drpc.Call, in []string) ([]string, error) { return in, nil }).Parallelism(3)
	}
	flow = drpc.Step(flow, "stall", func(c *drpc.Call, in []string) ([]string, error) {
		if slices.Contains(in, "fail") {
			for range 3 {
				<-g.entered
			}
			return nil, errors.New("one task failed")
		}
		_, err := g.hold(c, "")
		return nil, err
	}).Parallelism(4)
	drpc.Finish(flow, "end", func(*drpc.Call, []string) (string, error) { panic("a broken call reached its end") })
	return topology.Set(drpc.MaxConcurrent, 1) // so each call shows that the one before has gone
}

func TestAFailureOrTheCallersLeavingStopsEveryTask(t *testing.T) {
	t.Parallel()
	for depth := range 3 {
		s, g := startServer(t, drpc.ServerConfig{Timeout: time.Hour}), newGate()
		link(t, stalling(g, depth), s)
		client := dial(t, s.Addr())
		for range 3 {
			ctx, leave := context.WithCancel(t.Context())
			call := begin(ctx, client, "f", "")
			for range 4 {
				<-g.entered
			}
			leave()
			(<-call).fails(t, context.Canceled, "")
			do(t.Context(), client, "f", "fail").fails(t, drpc.ErrFailed, "bolt stall: one task failed")
			for range 4 + 3 {
				<-g.left
			}
		}
	}
}

func TestAFunctionRunsManyCallsAtOnce(t *testing.T) {
	t.Parallel()
	g := newGate()
	s, _ := embed(t, sampler(g), "")
	var calls []<-chan result
	for i := range 200 {
		calls = append(calls, begin(t.Context(), s, "hold", strconv.Itoa(i)))
		<-g.entered
	}
	close(g.open)
	for i, call := range calls {
		(<-call).is(t, strconv.Itoa(i))
	}
}

func TestQueriesReadLiveStateAndRollNothingBack(t *testing.T) {
	t.Parallel()
	topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
	topology.Spout("words", core.FromSlice(strings.Fields("a b a c a b d")))
	topology.Bolt("count", core.Keyed("n", func(_ string, n *int, _ *core.Out[int]) error { *n++; return nil })).
		From("words", core.Fields("value")).Parallelism(3)
	counts := drpc.Begin(topology, "some", func(c *drpc.Call, words string) ([]int, error) {
		return drpc.Get[int](c, "count", "n", strings.Fields(words)...)
	})
	drpc.Finish(counts, "sum", answerSum)
	drpc.Handle(topology, "all", func(c *drpc.Call, name string) (string, error) {
		parts, err := drpc.AskAll[map[string]int](c, "count", name, nil)
		words := 0
		for _, part := range parts {
			words += len(part)
		}
		return fmt.Sprint(len(parts), " tasks, ", words, " words"), err
	})
	s := startServer(t, drpc.ServerConfig{})
	w, client := link(t, topology, s), dial(t, s.Addr())
	<-w.Processed()

	before := time.Now()
	got := do(t.Context(), client, "some", "a b missing")
	got.is(t, "5")
	if got.AsOf.Before(before) || got.AsOf.After(time.Now()) {
		t.Errorf("the answer is as of %v, and the call began at %v", got.AsOf, before)
	}
	got = do(t.Context(), client, "some", "")
	if !got.AsOf.IsZero() {
		t.Errorf("an answer with no query is as of %v", got.AsOf)
	}
	do(t.Context(), client, "all", "m").fails(t, drpc.ErrFailed, `no query is named "m"`)
	do(t.Context(), client, "all", "n").is(t, "3 tasks, 4 words")
	if n := w.Status().Rollbacks; n != 0 {
		t.Errorf("%d rollbacks", n)
	}
}

func TestJSONNamesTheFault(t *testing.T) {
	t.Parallel()
	type args struct {
		N    int `json:"n"`
		Tags []string
	}
	topology := core.NewTopology("t")
	drpc.Handle(topology, "f", drpc.JSON(func(_ *drpc.Call, a args) (int, error) { return a.N, nil }))
	s, _ := embed(t, topology, "")
	do(t.Context(), s, "f", ` {"n": 3} `).is(t, "3")
	do(t.Context(), s, "f", " \n").is(t, "0")
	for text, want := range map[string]string{
		`{"n": "3"}`:  `argument "n" must be a whole number`,
		`{"Tags": 1}`: `argument "Tags" must be a list`,
		`{"m": 3}`:    `unknown field "m"`,
		`{n: 3}`:      "not JSON: invalid character 'n'",
		`{"n": 3`:     "end too soon",
		`{"n": 3} {}`: "more follows",
		`[3]`:         "must be an object, not a JSON array",
	} {
		do(t.Context(), s, "f", text).fails(t, drpc.ErrBadArgs, want)
	}
}

func TestMistakesInBuildingAreNamed(t *testing.T) {
	for want, build := range map[string]func(*core.Topology){
		"end it with drpc.Finish": func(t *core.Topology) { drpc.Begin(t, "f", upTo) },
		"set drpc.servers":        func(t *core.Topology) { drpc.Finish(drpc.Begin(t, "f", upTo), "a", answerSum) },
		"already feeds another": func(t *core.Topology) {
			flow := drpc.Begin(t, "f", upTo)
			drpc.Step(flow, "a", func(*drpc.Call, []int) ([]int, error) { return nil, nil })
			drpc.Finish(flow, "b", answerSum)
		},
	} {
		topology := core.NewTopology("t")
		build(topology)
		if _, err := worker.Start(t.Context(), topology, worker.Options{Logger: quiet}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
