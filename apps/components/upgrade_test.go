package components_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/coretest"
)

// A history is a topology that a test takes through versions. Each version has a JSON parser, and then one bolt.
type history struct {
	*testing.T
	*coretest.Harness
	rig    *rig
	fields string // These belong to the parser.
	bolt   string // This is the bolt's id.
}

func (h *history) build(bolt string) *core.Topology {
	return must(h.rig.build("json, types: {at: unix}, fields: [at, "+h.fields+"]", "event-time, time: at, delay: 1m", bolt))
}

func runHistory(t *testing.T, first string, test func(h *history)) {
	h := &history{rig: newRig(t, ""), fields: "k, n, s"}
	h.bolt, _, _ = strings.Cut(first, ",")
	coretest.RunDurable(t, h.build(first), func(t *testing.T, harness *coretest.Harness) {
		h.T, h.Harness = t, harness
		test(h)
	})
}

func (h *history) upgrade(bolt string) {
	h.Helper()
	if err := h.Upgrade(h.build(bolt)); err != nil {
		h.Fatalf("%s: %v", bolt, err)
	}
}

func (h *history) refuses(bolt string, want ...string) {
	h.Helper()
	err := h.Upgrade(h.build(bolt))
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), text) {
			h.Errorf("%s gave %v, want %q", bolt, err, text)
		}
	}
}

// feed gives the key "a" a tuple, whose values are under every name that a version may have for them.
func (h *history) feed(at, n int) {
	h.Feed("in", file.Row{Text: fmt.Sprintf(`{"at": %d, "k": "a", "key": "a", "n": %d, "number": %[2]d, "s": "s%[2]d", "text": "s%[2]d"}`, at, n)})
}

// last checks the bolt's last row, without its first values.
func (h *history) last(skip int, want string) {
	h.Helper()
	rows := coretest.Emitted[core.Values](h.Harness, h.bolt, core.DefaultStream)
	if len(rows) == 0 || fmt.Sprint(rows[len(rows)-1][skip:]) != want {
		h.Errorf("got %v, want %s last", rows, want)
	}
}

func (h *history) step(n int, want string) {
	h.Helper()
	h.feed(0, n)
	h.last(1, want)
}

func (h *history) nodes() int {
	return len(coretest.State[map[string][]byte](h.Harness, h.bolt, "sets", "a"))
}

func TestATableGainsAndLosesAggregates(t *testing.T) {
	const table = "table, by: k, "
	runHistory(t, table+"aggregates: {total: sum(n), c: count()}", func(h *history) {
		h.step(10, "[10 1]")
		h.upgrade(table + "aggregates: {low: min(n), rows: count, twice: sum(2*n), total: sum(n)}")
		h.step(20, "[20 2 40 30]")
		h.Checkpoint()
		h.Crash()
		h.upgrade(table + "parallelism: 3, aggregates: {total: sum(n), again: sum(n), twice: sum((2 * n)), rows: count(*), low: min(n), m: median(n)}")
		h.step(30, "[60 60 100 3 20 30]")

		const kept = "twice: sum(2 * n), rows: count(), low: min(n), m: p50(n)"
		h.refuses(table+"aggregates: {"+kept+"}", "the aggregates of table: the state holds sum(n), which this version lacks", `drop: ["sum(n)"]`)
		h.refuses(table+"aggregates: {total: avg(n), "+kept+"}, drop: max(n)", "it has avg(n), sum(2 * n)", `drop: ["max(n)", "sum(n)"]`)
		h.refuses(table+"aggregates: {total: sum(n), twice: sum(3 * n), rows: count(), low: min(n), m: p50(n)}", "the state holds sum(2*n)")
		h.refuses("table, by: s, aggregates: {total: sum(n), "+kept+"}", `the stored rows are by ["k"]`)
		h.step(40, "[100 100 180 4 20 35]")

		// No tuple comes in between, so the stored entry still has the old sum.
		h.upgrade(table + "aggregates: {" + kept + "}, drop: sum(n)")
		h.upgrade(table + "aggregates: {" + kept + "}, drop: sum(n)")
		h.upgrade(table + "aggregates: {total: sum(n), " + kept + ", top: p100(n)}")
		h.step(5, "[5 190 5 5 30 5]")
	})
}

func TestATableGainsAndLosesFields(t *testing.T) {
	runHistory(t, "table, by: k, fields: n", func(h *history) {
		rows := func(want string) {
			h.Helper()
			type taskAnswer struct{ Rows []struct{ JSON string } }
			got := must(core.Ask[taskAnswer](h.Context(), h.Querier(), core.Query{Component: "table", Name: "rows"}))
			if len(got) != 1 || len(got[0].Rows) != 1 || got[0].Rows[0].JSON != want {
				h.Errorf("the table holds %v, want %s", got, want)
			}
		}
		h.step(1, "[1]")
		h.upgrade("table, by: k, fields: [s, n], aggregates: {c: count(), d: count_distinct(n), m: median(n)}")
		rows(`{"k":"a","s":null,"n":1,"c":0,"d":0,"m":null}`)
		h.step(2, "[s2 2 1 1 2]")
		const drop = "drop: [count(), count_distinct(n), median(n)"
		h.refuses("table, by: k, fields: s, "+drop+"]", "the fields of table: the state holds n", `"median(n)", "n"]`)
		h.upgrade("table, by: k, fields: s, " + drop + ", n]")
		h.upgrade("table, by: k, fields: [n, s]")
		rows(`{"k":"a","n":null,"s":"s2"}`)
	})
}

func TestRenamedInputFieldsKeepTheirState(t *testing.T) {
	runHistory(t, "table, by: k, fields: s, aggregates: {a: sum(n), b: sum(n * n), c: count_distinct(s)}", func(h *history) {
		h.step(2, "[s2 2 4 1]")
		h.fields = "key, number, text"
		const next = "table, by: key, fields: text, aggregates: {a: sum(number), b: sum(number*number), c: count_distinct(text)}"
		h.refuses(next+", renamed: {k: key, s: text}", "the state holds sum(n), sum(n * n)", "renamed: {OLD: NEW}")
		// The engine's own refusal names a setting for the key, and that may be given too.
		if err := h.Upgrade(h.build(next+", renamed: {k: key, n: number, s: text}").Set("topology.state.rename", "table/__key/k=key")); err != nil {
			h.Fatal(err)
		}
		h.step(3, "[s3 5 13 2]")
		h.upgrade(next + ", renamed: {k: key, n: number, s: text}")
		h.upgrade(next)
		h.step(3, "[s3 8 22 2]")
		h.fields = "k, number, text"
		h.upgrade(strings.Replace(next, "by: key", "by: k", 1) + ", renamed: {key: k}")
		h.step(1, "[s1 9 23 3]")
	})
}

func TestOpenWindowsGainAndLoseAggregates(t *testing.T) {
	for _, shape := range []string{"size: 100s", "size: 100s, slide: 50s", "gap: 30s"} {
		window := "window, by: k, time: at, " + shape + ", aggregates: "
		runHistory(t, window+"{c: count(), old: count_distinct(n)}", func(h *history) {
			for n := range 100 { // These are two sessions, and two parts of a sliding window.
				h.feed(10+n%2*45, n)
			}
			if h.nodes() == 0 {
				h.Fatal("the sets have no nodes")
			}
			h.upgrade(window + "{d: count_distinct(s), c: count(), m: median(n)}, drop: count_distinct(n)")
			h.feed(30, 7)
			h.feed(30, 9)
			h.feed(160, 0)
			h.last(3, "[2 102 8]")
			h.Finish()
			if h.nodes() != 0 {
				h.Errorf("%s: %d nodes are left", shape, h.nodes())
			}
		})
	}
}

func TestADroppedSetLeavesATable(t *testing.T) {
	runHistory(t, "table, by: k, aggregates: {c: count(), m: median(n), p: p90(n)}", func(h *history) {
		for n := range 100 {
			h.feed(0, n)
		}
		h.upgrade("table, by: k, aggregates: {c: count(), m: median(n)}, drop: p90(n)")
		h.step(100, "[101 50]")
		h.upgrade("table, by: k, aggregates: {c: count()}, drop: median(n)")
		before := h.nodes()
		h.step(0, "[102]")
		if before == 0 || h.nodes() != 0 {
			h.Errorf("%d of %d nodes are left", h.nodes(), before)
		}
	})
}

func TestAPipelineGainsItsFirstTable(t *testing.T) {
	r := newRig(t, "a\n")
	r.run("map, set: {n: 1}, fields: n")
	r.write("in", "a\nb\n")
	r.same(r.run("map, set: {n: 1}, fields: n", "table, aggregates: {n: sum(n + 1)}"), `{"n":1}`, `{"n":2}`)
}

func TestTheLogNamesAddedAggregates(t *testing.T) {
	r := newRig(t, "a\n")
	r.run("table, aggregates: {c: count()}", "map, fields: c")
	if strings.Contains(r.log.String(), "upgrade added") {
		t.Errorf("a fresh start logs %s", &r.log)
	}
	r.run("table, aggregates: {a: max(line), c: count(), b: min(line)}", "map, fields: c")
	if log := r.log.String(); !strings.Contains(log, "count only the tuples since that upgrade") || !strings.Contains(log, strconv.Quote("a, b")) {
		t.Errorf("the log is %s", log)
	}
}
