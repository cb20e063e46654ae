//go:build linux

package main

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	all := results{
		{"h", wordRate, gust}: {9, 10, 50}, {"h", wordRate, storm}: {1, 2, 3}, {"h", wordRate, flink}: {4},
		{"h", recovery, gust}: {1}, {"h", recovery, storm}: {30}, {"h", recovery, flink}: {9},
		{"h", memory, gust}: {1}, {"h", memory, flink}: {100},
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
		{memory, 5, "NaN", "", "NOT MEASURED"},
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
		{"acked-1", wordRate, gust}: {20}, {"acked-1", wordRate, jar}: {2.8}, {"acked-1", wordRate, storm}: {2},
		{"acked-1", peakAnonymous, jar}: {300}, {"acked-1", peakAnonymous, storm}: {600},
		{"acked-1", peakResident, jar}: {400}, {"acked-1", peakResident, storm}: {700},
	}
	var out strings.Builder
	err := jarTable.print(&out, all.judge(jarTable.only(func(scenario, _ string) bool { return scenario == "acked-1" })))
	if err == nil || err.Error() != "1 of 3 rows missed" {
		t.Errorf("the table's error is %v", err)
	}
	if text := strings.Join(strings.Fields(out.String()), " "); !strings.Contains(text, "| 2.8 | 2 | 1.4 | 1.5 | MISS |") {
		t.Errorf("the table is %s", &out)
	}
	if half := jarTable.only(func(_, system string) bool { return system == jar }); len(half.rows) > 0 {
		t.Errorf("with no run of Storm, there are the rows %v", half.rows)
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
			for _, system := range with(r.peers, one.subject) {
				if !entered[[2]string{r.scenario, system}] {
					t.Errorf("%q needs %s/%s, which is not entered", r.work, r.scenario, system)
				}
			}
		}
	}
}
