//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	all := results{
		{"h", wordRate, gust}: {9, 10, 50}, {"h", wordRate, storm}: {1, 2, 3}, {"h", wordRate, flink}: {4},
		{"h", recovery, gust}: {1}, {"h", recovery, storm}: {30}, {"h", recovery, flink}: {9},
		{"h", medianLatency, gust}: {1}, {"h", medianLatency, flink}: {100},
		{"h", coldStart, storm}: {1}, {"h", coldStart, flink}: {1},
		{"h", peakAnonymous, gust}: {0}, {"h", peakAnonymous, storm}: {1}, {"h", peakAnonymous, flink}: {1},
	}
	for _, c := range []struct {
		measurement          string
		target               float64
		ratio, best, verdict string
	}{
		{wordRate, 2, "2.5", flink, "ok"},
		{wordRate, 3, "2.5", flink, "MISS"},
		{recovery, 10, "9", flink, "MISS"},
		{medianLatency, 5, "NaN", "", "NOT MEASURED"},
		{peakAnonymous, 1, "NaN", "", "NOT MEASURED"},
		{coldStart, 0, "NaN", "", "NOT MEASURED"},
	} {
		peers := []string{storm, flink}
		one := table{gust, peers, []row{{scenario: "h", measurement: c.measurement, peers: peers, target: c.target}}}
		lines := all.judge(one)
		if l := lines[0]; round(l.ratio) != c.ratio || l.best != c.best || l.verdict() != c.verdict {
			t.Errorf("%+v: got %v against %q, %s", c, l.ratio, l.best, l.verdict())
		}
		if err := one.print(io.Discard, lines); (err == nil) != (c.verdict == "ok") {
			t.Errorf("%+v: the table's error is %v", c, err)
		}
	}
}

func TestAJarIsJudgedByItsOwnResults(t *testing.T) {
	all := results{
		{"acked", wordRate, gust}: {20}, {"acked", wordRate, jar}: {2.8}, {"acked", wordRate, storm}: {2},
		{"acked", peakAnonymous, jar}: {300}, {"acked", peakAnonymous, storm}: {600},
		{"acked", peakResident, jar}: {400}, {"acked", peakResident, storm}: {700},
		{"acked", coldStart, jar}: {1}, {"acked", coldStart, storm}: {10, 20},
	}
	var out strings.Builder
	err := jarTable.print(&out, all.judge(jarTable.only(func(scenario, _ string) bool { return scenario == "acked" })))
	if err == nil || err.Error() != "1 of 3 rows missed" {
		t.Errorf("the table's error is %v", err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"| 2.8 | 2 | 1.4 | 1.5 | MISS |", "| 300, resident 400 | 600, resident 700 | 2 |", "| 1 | 15 (10–20) | 15 |"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in the table %s", want, &out)
		}
	}
	if half := jarTable.only(func(_, system string) bool { return system == jar }); len(half.rows) > 0 {
		t.Errorf("with no run of Storm, there are the rows %v", half.rows)
	}
}

func TestAPeersBestScenarioCounts(t *testing.T) {
	one := table{gust, []string{storm}, []row{{scenario: "reach", measurement: callRate, peers: []string{storm}, against: bestReach}}}
	all := results{{"reach", callRate, gust}: {12}, {"reach", callRate, storm}: {3}}
	if l := all.judge(one)[0]; l.verdict() != "NOT MEASURED" {
		t.Errorf("with one of two scenarios, the line is %v", l)
	}
	for busy, want := range map[float64]string{2: "3", 6: "6"} {
		all[key{"busy-reach", callRate, storm}] = []float64{busy}
		if l := all.judge(one)[0]; l.cells[storm] != want || l.ratio != 12/max(busy, 3) {
			t.Errorf("with %v when busy, the line is %v", busy, l)
		}
	}
}

func TestSmallHeapsCountOnlyIfTheRateIsKept(t *testing.T) {
	one := table{gust, []string{flink}, []row{{scenario: "exact", measurement: peakAnonymous, peers: []string{flink}, against: whenLean, keepsRate: true}}}
	all := results{{"exact", peakAnonymous, gust}: {100}, {"exact-lean", peakAnonymous, flink}: {300}, {"exact", wordRate, flink}: {8}}
	for _, c := range []struct {
		rates         []float64
		cell, verdict string
	}{
		{nil, "300", "NOT MEASURED"},
		{[]float64{7}, "300, at 87% of its rate", "RATE NOT KEPT"},
		{[]float64{7.5}, "300, at 93% of its rate", "ok"},
	} {
		all[key{"exact-lean", wordRate, flink}] = c.rates
		if l := all.judge(one)[0]; l.cells[flink] != c.cell || l.verdict() != c.verdict {
			t.Errorf("with the rates %v, the line is %v", c.rates, l)
		}
	}
}

func TestTheSecondPassHasTheOppositeOrder(t *testing.T) {
	chosen := func(scenario, _ string) bool { return scenario == "trending" }
	const first = "trending/Gust trending/Flink trending/Storm"
	for once, want := range map[bool]string{true: "[" + first + "]", false: "[" + first + " trending/Storm trending/Flink trending/Gust]"} {
		if got := fmt.Sprint(plan(scenarios, chosen, once)); got != want {
			t.Errorf("with once=%v, the plan is %s, want %s", once, got, want)
		}
	}
}

// An entry that no row needs would never run.
func TestRowsAndEntriesMatch(t *testing.T) {
	entered := map[[2]string]bool{}
	for _, s := range scenarios {
		for _, e := range s.entries {
			entered[[2]string{s.name, e.system}] = true
			if !slices.ContainsFunc(tables, func(one table) bool { return one.needs(s.name, e.system) }) {
				t.Errorf("no row needs %s/%s", s.name, e.system)
			}
		}
	}
	for _, one := range tables {
		for _, r := range one.rows {
			needed := [][2]string{{r.scenario, one.subject}}
			for _, peer := range r.peers {
				for _, scenario := range r.scenariosOf(peer) {
					needed = append(needed, [2]string{scenario, peer})
				}
			}
			for _, entry := range needed {
				if !entered[entry] {
					t.Errorf("%q needs %v, which is not entered", r.work, entry)
				}
			}
		}
	}
}
