//go:build integration

package multilang_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
)

func keyedProbe(t *testing.T, bolt string) multilang.Command {
	return multilang.Command{
		Args: []string{tool("python"), absolute(t, "testdata/probes/keyed.py"), bolt}, Dir: t.TempDir(),
		Env: map[string]string{"PYTHONPATH": absolute(t, "adapters/python")},
	}
}

// A step is Python for the probe to run with a key.
type step struct {
	A, B any
	Code string
}

// An evalRig feeds steps to the probe, which has the states x and y.
type evalRig struct {
	*run
	out, dead record
}

func (e *evalRig) topology(t *testing.T, guarantee string, grouping core.Grouping, steps core.SpoutSpec) *core.Topology {
	topology := core.NewTopology("test").Set(core.Guarantee, guarantee)
	topology.Spout("steps", steps)
	topology.Bolt("probe", multilang.KeyedBolt(keyedProbe(t, "eval"), []string{"x", "y"}, multilang.Stream(core.DefaultStream, "value"))).From("steps", grouping)
	topology.Bolt("out", e.out.sink(nil)).From("probe", core.Shuffle())
	topology.Bolt("dead", core.Sink(func(d core.DeadLetter) error { e.dead.add(d.Cause); return nil })).FromStream("probe", core.DeadLetters, core.Shuffle())
	return topology
}

// endless is a source that stays open after its steps, as clock timers need.
func endless(steps ...step) core.SpoutSpec {
	spec := core.FromSlice(steps)
	open := spec.Open
	spec.Open = func(t *core.Task) (core.Spout, error) {
		spout, err := open(t)
		next := spout.Next
		spout.Next = func() error {
			if err := next(); err != io.EOF { //nolint:errorlint // FromSlice does not wrap it.
				return err
			}
			return core.ErrIdle
		}
		return spout, err
	}
	return spec
}

// ask returns the answer to a query as JSON, or its error.
func (e *evalRig) ask(t *testing.T, name string, key, args any) string {
	t.Helper()
	answers, err := e.Query(t.Context(), core.Query{Component: "probe", Name: name, Keys: []any{key}, Args: args})
	if err != nil {
		return err.Error()
	}
	text, err := json.Marshal(answers[0].Value)
	must(t, err)
	return string(text)
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %.500q, want %q in it", got, want)
	}
}

func eachGuarantee(t *testing.T, test func(t *testing.T, guarantee string)) {
	for _, guarantee := range []string{core.AtLeastOnce, core.ExactlyOnce} {
		t.Run(guarantee, func(t *testing.T) { t.Parallel(); test(t, guarantee) })
	}
}

// Failed calls change lists in place between good ones, with the key's later calls already sent.
// A cache of 0 makes the child load and drop keys all the time.
func TestOnlyAckedCallsChangeState(t *testing.T) {
	t.Parallel()
	eachGuarantee(t, func(t *testing.T, guarantee string) {
		for _, cache := range []int{0, 64} {
			random, want, rejected := rand.New(rand.NewPCG(7, uint64(cache))), map[int][]int{}, 0
			var steps []step
			for i := range 3000 {
				key, code := int(random.ExpFloat64()*20), fmt.Sprintf("state.setdefault('x', {'l': []})['l'].append(%d)", i)
				switch n := random.IntN(20); {
				case n < 3:
					code += "; state['y'] = 1; self.set_timer(1, 'state.clear()', True); raise gust.Reject('no')"
					rejected++
				case n == 3:
					code = "state.pop('x', None)"
					delete(want, key)
				default:
					code += "; self.emit([1])"
					want[key] = append(want[key], i)
				}
				steps = append(steps, step{A: key, Code: code})
			}
			e := new(evalRig)
			e.run = finish(t, e.topology(t, guarantee, core.Fields("a"), core.FromSlice(steps)).Set(multilang.StateCache, cache))
			for key := range 200 {
				wanted := "null"
				if want[key] != nil {
					wanted = `{"l":` + strings.ReplaceAll(fmt.Sprint(want[key]), " ", ",") + "}"
				}
				same(t, []string{e.ask(t, "x", key, nil), e.ask(t, "evaluate", key, "state.get('x')"), e.ask(t, "y", key, nil)}, wanted, wanted, "null")
			}
			if got := len(e.dead.all("no")); got != rejected || e.Status().Rollbacks != 0 {
				t.Errorf("%d dead letters, want %d; %d rollbacks", got, rejected, e.Status().Rollbacks)
			}
		}
	})
}

func TestAFaultInTheMiddleOfACallCountsOnce(t *testing.T) {
	t.Parallel()
	const add = "state.setdefault('x', []).append(1)"
	for name, fault := range map[string]string{"exception": "1/0", "kill": "die()", "silence": "time.sleep(3600)"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachGuarantee(t, func(t *testing.T, guarantee string) {
				steps := make([]step, 300)
				for i := range steps {
					steps[i] = step{A: "k", Code: add}
				}
				steps[150].Code += "; first('tuple') and " + fault
				steps[299].Code += fmt.Sprintf("; self.set_timer(1, %q, True)", add)
				e := new(evalRig)
				topology := e.topology(t, guarantee, core.Fields("a"), core.FromSlice(steps))
				if name == "silence" {
					topology.Set(multilang.Timeout, 1)
				}
				e.run = finish(t, topology)
				same(t, []string{e.ask(t, "evaluate", "k", "len(state['x'])")}, "301")
				e.log.await(t, 1, map[string]string{"exception": "ZeroDivisionError", "kill": "signal: killed", "silence": "with no ack or fail"}[name])
			})
		})
	}
}

func TestATimerOutlastsItsChild(t *testing.T) {
	t.Parallel()
	eachGuarantee(t, func(t *testing.T, guarantee string) {
		const count = "state['x'] = state.get('x', 0) + 1; first('timer') and die(); self.emit([self.key[0]])"
		var steps []step
		for key := range 50 {
			steps = append(steps, step{A: key, Code: fmt.Sprintf("self.set_timer(time.time() + 0.01, %q)", count)})
		}
		e := new(evalRig)
		e.run = start(t, e.topology(t, guarantee, core.Fields("a"), endless(steps...)))
		for key := range 50 {
			e.out.await(t, 1, fmt.Sprintf("[%d]", key))
			same(t, []string{e.ask(t, "evaluate", key, "state['x']")}, "1")
		}
		e.lost(t, 1)
	})
}

func TestTimersOfOneKeyFireInOrder(t *testing.T) {
	t.Parallel()
	const code = `
self.set_timer(30, "self.emit(['cancelled'])", True)
self.set_timer(40, "self.emit([[timer.at, self.watermark > 9e9]])", True)
self.set_timer(datetime.datetime.fromtimestamp(10.000001, datetime.timezone.utc), """
self.emit([timer.at])
self.cancel_timer(30, "self.emit(['cancelled'])", True)
self.set_timer(20, "self.emit([timer.event_time])", True)""", True)`
	e := new(evalRig)
	e.run = finish(t, e.topology(t, core.ExactlyOnce, core.Global(), core.FromSlice([]step{{Code: code}})))
	same(t, e.out.all(), "[10.000001]", "[true]", "[[40 true]]")
}

// The watermark arrives while the child is still busy with the tuple that sets the timer.
func TestAWatermarkWaitsForTheTimersOfEarlierTuples(t *testing.T) {
	t.Parallel()
	e := new(evalRig)
	steps := core.SpoutSpec{Streams: []core.Stream{core.StreamOf[step](core.DefaultStream)}, Open: func(task *core.Task) (core.Spout, error) {
		out, started := core.Output[step](task, core.DefaultStream), false
		return core.Spout{Next: func() error {
			if !started {
				started = true
				out.Emit(step{Code: `self.emit(['first']); self.log('sent'); time.sleep(0.3); self.set_timer(5, "self.emit(['timer'])", True)`})
				task.SetWatermark(time.Unix(10, 0))
			}
			if len(e.out.all("first")) == 0 {
				return nil
			}
			out.Emit(step{Code: "self.emit([self.watermark])"})
			return io.EOF
		}}, nil
	}}
	e.run = finish(t, e.topology(t, core.ExactlyOnce, core.Global(), steps))
	same(t, e.out.all(), "[first]", "[timer]", "[10]")
}

func TestSessionsAgreeWithAPlainCountAndAreNeverLate(t *testing.T) {
	t.Parallel()
	type event struct {
		User string
		At   int
	}
	type session struct {
		User        string
		End, Events int
	}
	random, open := rand.New(rand.NewPCG(3, 4)), map[string]session{}
	var events []event
	var want []string
	for i := range 6000 {
		e := event{fmt.Sprint("u", random.IntN(200)), i / 20}
		s := open[e.User]
		if s.Events > 0 && e.At >= s.End {
			want, s = append(want, fmt.Sprint(s)), session{}
		}
		events, open[e.User] = append(events, e), session{e.User, e.At + 10, s.Events + 1}
	}
	for _, s := range open {
		want = append(want, fmt.Sprint(s))
	}
	eachGuarantee(t, func(t *testing.T, guarantee string) {
		var got record
		topology := core.NewTopology("test").Set(core.Guarantee, guarantee).Set(core.CheckpointInterval, 10).Set(multilang.StateCache, 0)
		topology.Spout("events", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[event](core.DefaultStream)}, Open: func(task *core.Task) (core.Spout, error) {
			out, left := core.Output[event](task, core.DefaultStream), events
			return core.Spout{Next: func() error {
				if len(left) == 0 {
					return io.EOF
				}
				out.Emit(left[0])
				task.SetWatermark(time.Unix(int64(left[0].At), 0))
				left = left[1:]
				return nil
			}}, nil
		}})
		topology.Bolt("sessions", multilang.KeyedBolt(keyedProbe(t, "sessions"), []string{"session"}, multilang.Stream(core.DefaultStream, "user", "end", "events"))).
			From("events", core.Fields("user")).Parallelism(2)
		topology.Bolt("check", core.BoltSpec{Open: func(task *core.Task) (core.Bolt, error) {
			return core.Bolt{Execute: core.Each(task, func(s session) error {
				if !task.Watermark().Before(time.Unix(int64(s.End), 0)) {
					got.add("late")
				}
				got.add(fmt.Sprint(s))
				return nil
			})}, nil
		}}).From("sessions", core.Shuffle())
		finish(t, topology)
		same(t, got.all("late"))
		same(t, sorted(got.all()), sorted(want)...)
	})
}

func TestKeysAreTheEnginesKeys(t *testing.T) {
	t.Parallel()
	const count = "state['x'] = state.get('x', 0) + 1; self.emit([repr((*self.key, state['x']))])"
	var steps []step
	for _, a := range []any{3, 3.0, "3", 1, true, nil, []any{3.0}, []any{3}, strings.Repeat("k", 16<<10)} {
		steps = append(steps, step{a, "b", count})
	}
	e := new(evalRig)
	e.run = finish(t, e.topology(t, core.ExactlyOnce, core.Fields("a", "b"), core.FromSlice(append(steps, step{3, "c", count}))))
	same(t, e.out.all(), "[(3, 'b', 1)]", "[(3, 'b', 2)]", "[('3', 'b', 1)]", "[(1, 'b', 1)]", "[(True, 'b', 1)]", "[(None, 'b', 1)]",
		"[([3], 'b', 1)]", "[([3], 'b', 2)]", "[(3, 'c', 1)]")
	same(t, e.dead.all(), "its key is longer than 16384 bytes")
}

// Each query makes the child load the value from the engine, since the last step drops its key from the cache.
func TestValuesComeBackAsTheyWereSet(t *testing.T) {
	t.Parallel()
	values := []string{
		"None", "True", "3", "3.0", "-0.0", "1e+21", "10**40", "float('nan')", "float('-inf')", `'话😀\x00\ud800\nend\n'`, "[]", "{}",
		"{'': [1, 1.0, True, None], 'b': {'c': []}}", "eval('[' * 60 + ']' * 60)",
	}
	var steps []step
	for _, value := range values {
		steps = append(steps, step{A: value, Code: "state['x'] = " + value})
	}
	steps = append(steps, step{A: "alias", Code: "self.kept = state['x'] = [1]"}, step{A: "alias", Code: "self.kept.append(2); self.emit([state['x']])"})
	e := new(evalRig)
	e.run = finish(t, e.topology(t, core.ExactlyOnce, core.Fields("a"), core.FromSlice(steps)).Set(multilang.StateCache, 0).Set(multilang.MaxPending, 1))
	for _, value := range values {
		if got := e.ask(t, "evaluate", value, "ascii(state['x']) == ascii("+value+") or ascii(state['x'])"); got != "true" {
			t.Errorf("%s came back as %s", value, got)
		}
	}
	same(t, e.out.all(), "[[1]]")
}

func TestMisuseFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	misuses := map[string]string{
		"state['x'] = {'a': [(1, 2)]}":                    `state['x']['a'][0] has the type tuple`,
		"state['x'] = {1: 2}":                             `state['x'] has the key 1`,
		"state['x'] = collections.Counter()":              "has the type Counter",
		"state['x'] = b'[]'":                              "has the type bytes",
		"state['x'].append({1})":                          "state['x'][1] has the type set",
		"state['x'].append(state['x'])":                   "contains itself",
		"state['x'] = eval('[' * 61 + ']' * 61)":          "more than 60 levels",
		"state['x'] = 'x' * (16 << 20)":                   "over 16 MiB",
		"state.get('z')":                                  `no state is named 'z'; the topology declares ['x', 'y']`,
		"self.set_timer(time.time() * 1000)":              "is not in seconds",
		"self.set_timer(float('nan'))":                    "the time nan",
		"self.set_timer(datetime.datetime.now())":         "has no time zone",
		"self.set_timer(1, 'x' * (16 << 10) + 'x', True)": "at most 16384 bytes",
	}
	steps := []step{{Code: "state['x'] = [0]"}}
	for code := range misuses {
		steps = append(steps, step{Code: "state['y'] = 1; " + code})
	}
	e := new(evalRig)
	e.run = finish(t, e.topology(t, core.AtLeastOnce, core.Global(), core.FromSlice(steps)).Set(core.MaxRetries, 0))
	for _, cause := range misuses {
		e.log.await(t, 1, "StateError", cause)
	}
	for expression, want := range map[string]string{
		"dict(state)":                 `{"x":[0]}`,
		"state.update(y=1)":           "a query cannot change state",
		"self.emit([1])":              "can emit only in process",
		"self.set_timer(1)":           "a timer needs the key of a tuple",
		"{1}":                         "TypeError",
		"eval('[' * 150 + ']' * 150)": "more than 60 levels",
		"'x' * (16 << 20)":            "over 16 MiB",
	} {
		contains(t, e.ask(t, "evaluate", core.Values{}, expression), want)
	}
	e.lost(t, 0)
}

// The queries come while tuples are in the child. Each must see at least what has been emitted, and lose no emit.
func TestQueriesKeepTheirOrderWithTuples(t *testing.T) {
	t.Parallel()
	const total = 4000
	steps := make([]step, total)
	for i := range steps {
		steps[i] = step{A: "k", Code: "state['x'] = state.get('x', 0) + 1; self.emit([state['x']])"}
	}
	e := new(evalRig)
	e.run = start(t, e.topology(t, core.ExactlyOnce, core.Fields("a"), core.FromSlice(steps)))
	for last := 0; last < total; {
		emitted, got := len(e.out.all()), 0
		must(t, json.Unmarshal([]byte(e.ask(t, "evaluate", "k", "state.get('x', 0)")), &got))
		if got < max(emitted, last) {
			t.Fatalf("a query saw %d, after %d emits and an answer of %d", got, emitted, last)
		}
		last = got
	}
	must(t, e.Wait())
	if got := len(e.out.all()); got != total || e.Status().Rollbacks != 0 {
		t.Errorf("%d emits, want %d; %d rollbacks", got, total, e.Status().Rollbacks)
	}
}

func TestAQueryThatKillsTheChildLosesNoState(t *testing.T) {
	t.Parallel()
	e := new(evalRig)
	e.run = start(t, e.topology(t, core.AtLeastOnce, core.Fields("a"), endless(step{A: "k", Code: "state['x'] = 7"}, step{A: "k", Code: "self.emit(['set'])"})).Set(core.TickInterval, 0.05))
	e.out.await(t, 1, "set")
	contains(t, e.ask(t, "evaluate", "k", "die()"), "was lost before it answered")
	same(t, []string{e.ask(t, "evaluate", "k", "state['x']")}, "7")
	e.out.await(t, 1, "[[tick <nil>]]")
	answers, err := e.Query(t.Context(), core.Query{Component: "probe", Name: "evaluate", Args: "state.get('x')"})
	contains(t, fmt.Sprint(answers, err), "no key is in scope")
}

func TestAPlainBoltCanReject(t *testing.T) {
	t.Parallel()
	var dead record
	topology := core.NewTopology("test").Set(core.Guarantee, core.ExactlyOnce).Set(multilang.Stateless, true)
	topology.Spout("words", core.FromSlice(strings.Fields(strings.Repeat("good bad ", 500))))
	topology.Bolt("probe", multilang.Bolt(keyedProbe(t, "plain"), multilang.Stream(core.DefaultStream, "word"))).From("words", core.Shuffle())
	topology.Bolt("dead", dead.sink(nil)).FromStream("probe", core.DeadLetters, core.Shuffle())
	if r := finish(t, topology); len(dead.all("no good")) != 500 || r.Status().Rollbacks != 0 {
		t.Errorf("%d dead letters, want 500; %d rollbacks", len(dead.all()), r.Status().Rollbacks)
	}
}

func TestAScriptAndItsDeclarationMustAgree(t *testing.T) {
	t.Parallel()
	for want, bolt := range map[string]core.BoltSpec{
		"derive it from gust.KeyedBolt":        multilang.KeyedBolt(keyedProbe(t, "plain"), []string{"x"}),
		"needs its states declared":            multilang.Bolt(keyedProbe(t, "eval")),
		"which is also the name of a state":    multilang.KeyedBolt(keyedProbe(t, "eval"), []string{"evaluate"}),
		`state "__x": a name must have 1 to 2`: multilang.KeyedBolt(keyedProbe(t, "eval"), []string{"__x"}),
	} {
		topology := core.NewTopology("test")
		topology.Spout("words", core.FromSlice([]string{"a"}))
		topology.Bolt("probe", bolt).From("words", core.Global())
		_, err := tryStart(t, topology)
		contains(t, fmt.Sprint(err), want)
	}
}
