package components_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

type event struct {
	at   int // seconds
	name string
	n    int
}

const parseEvents = "csv, fields: [at, name, n], types: {at: unix, n: int}"

// events are up to 5 seconds out of order.
func events() (all []event, table string) {
	random := rand.New(rand.NewPCG(1, 2))
	table = "at,name,n\n"
	for i := range 600 {
		e := event{1000 + i - random.IntN(6), string(rune('a' + random.IntN(8))), random.IntN(41) - 20}
		all, table = append(all, e), table+fmt.Sprintf("%d,%s,%d\n", e.at, e.name, e.n)
	}
	return all, table
}

func stamp(seconds int) string { return time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339) }

func TestSlidingWindowsAndTheirTopAgreeWithALoop(t *testing.T) {
	all, table := events()
	var windows, top []string
	for start := 900; start < 1700; start += 20 {
		values := map[string][]int{}
		for _, e := range all {
			if start <= e.at && e.at < start+60 {
				values[e.name] = append(values[e.name], e.n)
			}
		}
		sums := map[string]int{}
		for name, ns := range values {
			for _, n := range ns {
				sums[name] += n
			}
			windows = append(windows, fmt.Sprintf(`{"name":%q,"window_start":%q,"window_end":%q,"c":%d,"s":%d,"a":%v,"lo":%d,"hi":%d}`,
				name, stamp(start), stamp(start+60), len(ns), sums[name], float64(sums[name])/float64(len(ns)), slices.Min(ns), slices.Max(ns)))
		}
		names := slices.Sorted(maps.Keys(sums))
		slices.SortStableFunc(names, func(a, b string) int { return sums[b] - sums[a] })
		for i, name := range names[:min(3, len(names))] {
			top = append(top, fmt.Sprintf(`{"window_end":%q,"rank":%d,"name":%q}`, stamp(start+60), i+1, name))
		}
	}
	r := newRig(t, table+"1000,late,1\n,timeless,1\n")
	got := r.run(parseEvents, "event-time, time: at, delay: 5s",
		"window, by: name, parallelism: 3, time: at, size: 1m, slide: 20s, aggregates: {c: count(*), s: sum(n), a: avg(n), lo: min(n), hi: max(n)}",
		`file-sink, id: windows, path: "${here}/windows", parallelism: 1`,
		`file-sink, id: late, from: window, stream: late, path: "${here}/late", parallelism: 1, fields: name`,
		"top, from: window, by: window_end, of: s, n: 3",
		"map, fields: [window_end, rank, name]")
	r.same(slices.Sorted(slices.Values(r.lines("windows"))), slices.Sorted(slices.Values(windows))...)
	r.same(got, top...)
	r.same(r.lines("late"), `{"name":"late"}`)
	r.rejected("null does not have the type time")
}

func TestSessionsAndWindowsByCount(t *testing.T) {
	const table = "at,name,n\n10,a,9223372036854775807\n12,b,\n14,c,1\n30,d,5\n"
	r := newRig(t, table)
	r.same(r.run(parseEvents, "event-time, time: at", "window, time: at, gap: 5s, aggregates: {s: sum(n), c: count(n), f: first(name), l: last(name)}"),
		`{"window_start":"1970-01-01T00:00:10Z","window_end":"1970-01-01T00:00:19Z","s":9223372036854775808,"c":2,"f":"a","l":"c"}`,
		`{"window_start":"1970-01-01T00:00:30Z","window_end":"1970-01-01T00:00:35Z","s":5,"c":1,"f":"d","l":"d"}`)
	r = newRig(t, table)
	r.same(r.run(parseEvents, "window, count: 2, aggregates: [count, l: max(name)]"), `{"count":2,"l":"b"}`, `{"count":2,"l":"d"}`)
}

func TestTextIsNeitherSummedNorRanked(t *testing.T) {
	r := newRig(t, "n,m\n9,1\n")
	r.same(r.run("csv, fields: n", "table, aggregates: {s: sum(n)}", "top, from: csv, of: n"))
	r.rejected(`"9" is not a number`, `"9" is not a number`)
}

func TestQueries(t *testing.T) {
	r := newRig(t, "at,name,n\n1,a,200\n2,007,404\n3,a,200\n4,7,404\n5,a,500\n")
	call := r.serve(parseEvents,
		"table, id: names, by: name, parallelism: 3",
		"table, id: pairs, from: csv, by: [n, name], parallelism: 2, aggregates: count",
		"top, from: pairs, of: count, unique: [n, name], n: 2",
		"top, id: least, from: csv, by: name, of: n, lowest: true, n: 1",
		"drpc-query, id: q1, function: name, of: names", "drpc-query, id: pair, of: pairs",
		"drpc-query, id: best, of: top", "drpc-query, id: low, of: least")
	for question, want := range map[[2]string]string{
		{"name", "a"}:                            `[{"name":"a","at":"1970-01-01T00:00:05Z","n":500}]`,
		{"name", "007"}:                          `[{"name":"007","at":"1970-01-01T00:00:02Z","n":404}]`,
		{"name", "nobody"}:                       `[]`,
		{"name", `{"at": "1970-01-01 0:00:04"}`}: `[{"name":"7","at":"1970-01-01T00:00:04Z","n":404}]`,
		{"pair", `{"n": 200, "name": "a"}`}:      `[{"n":200,"name":"a","count":2}]`,
		{"pair", `{"n": "404"}`}:                 `[{"n":404,"name":"007","count":1},{"n":404,"name":"7","count":1}]`,
		{"best", ""}:                             `[{"rank":1,"n":200,"name":"a","count":2},{"rank":2,"n":404,"name":"007","count":1}]`,
		{"low", "a"}:                             `[{"name":"a","rank":1,"at":"1970-01-01T00:00:01Z","n":200}]`,
		{"pair", `{"nam": "a"}`}:                 `error: unknown field "nam": did you mean "name"?`,
		{"pair", "a"}:                            "error: want nothing, or a JSON object",
		{"pair", `{"n": `}:                       "error: the arguments begin with { but are not JSON",
	} {
		if got := call(question[0], question[1]); !strings.HasPrefix(got, want) {
			t.Errorf("%q gave %s, want %s", question, got, want)
		}
	}
}

var doubler = []string{"drpc-in, id: double", "json, id: args, fields: n", "map, set: {result: '[n, 2 * n]'}, fields: result, parallelism: 2", "drpc-out"}

func TestAFunctionOfBolts(t *testing.T) {
	call := newRig(t, "").serve(doubler...)
	for args, want := range map[string]string{`{"n": 21}`: "[21,42]", "21 22": "not JSON", `{"n": "x"}`: `setting "result"`} {
		if got := call("double", args); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", args, got, want)
		}
	}
}

func TestAcrossWorkers(t *testing.T) {
	all, table := events()
	r, server := newRig(t, table), must(drpc.NewServer(drpc.ServerConfig{}))
	cluster := workertest.Start(t, 2, func() *core.Topology {
		topology := must(r.build(append([]string{parseEvents, "table, by: name, parallelism: 2, aggregates: {s: sum(n)}", "drpc-query, of: table"}, doubler...)...))
		server.Embed(topology)
		return topology
	})
	for _, w := range cluster.Workers {
		<-w.Processed()
	}
	cluster.Restart(1)
	sums := map[string]int{}
	for _, e := range all {
		sums[e.name] += e.n
	}
	for name, sum := range sums {
		r.same([]string{
			must(server.Call(t.Context(), "drpc-query", name)).Result, must(server.Call(t.Context(), "double", fmt.Sprintf(`{"n": %d}`, sum))).Result,
		}, fmt.Sprintf(`[{"name":%q,"s":%d}]`, name, sum), fmt.Sprintf("[%d,%d]", sum, 2*sum))
	}
}

func TestStateIsResumedButNeverReinterpreted(t *testing.T) {
	r := newRig(t, "at,name,n\n1,a,1\n")
	r.run(parseEvents, "table, aggregates: {x: sum(n)}")
	r.write("in", "at,name,n\n1,a,1\n2,a,2\n")
	r.same(r.run(parseEvents, "table, aggregates: {x: sum(n)}"), `{"x":1}`, `{"x":3}`)
	err := worker.Run(t.Context(), must(r.build(parseEvents, "table, aggregates: {x: max(n)}", toFile)), r.options())
	if err == nil || !strings.Contains(err.Error(), "the aggregates of table") {
		t.Errorf("other aggregates on the same state gave %v", err)
	}
}

func TestARankingIsEmittedAsItChanges(t *testing.T) {
	topology := must(newRig(t, "").build("map, set: {n: len(text)}, fields: n", "top, of: n, n: 1, every: 1m"))
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		var got []string
		for _, texts := range [][]string{{"a", "ccc", "bb"}, {"a"}, {"dddd"}} {
			for _, text := range texts {
				h.Feed("in", file.Row{Text: text})
			}
			h.Advance(time.Minute)
			got = append(got, fmt.Sprint(coretest.Emitted[core.Values](h, "top", core.DefaultStream)))
		}
		if want := []string{"[[1 3]]", "[]", "[[1 4]]"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
