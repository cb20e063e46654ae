//go:build linux

package main

import (
	"math"
	"slices"
	"testing"

	"github.com/gust-stream/gust/internal/nexmark"
)

func TestOnlyACheckpointOfAllEventsAndAllSinksCounts(t *testing.T) {
	reports := newNexmarkReports()
	for _, m := range []message{
		// This checkpoint is complete, but came before the end of one partition.
		{text: "position,1,0", number: 100}, {text: "position,1,1", number: 50},
		{text: "checksum,1,0,2,7", number: 1}, {text: "checksum,1,1,2,7", number: 1},
		{text: "checksum,2,1,2,-3", number: math.MaxInt64}, {text: "checksum,2,1,2,-3", number: math.MaxInt64},
		{text: "position,2,1", number: 100}, {text: "position,2,0", number: 100}, {text: "checksum,2,0,2,8", number: 1},
	} {
		if _, found := reports.covering(100); found {
			t.Fatalf("a checkpoint counts before %+v", m)
		}
		if err := reports.add(m); err != nil {
			t.Fatal(err)
		}
	}
	if got, found := reports.covering(100); !found || got != (nexmark.Checksum{Rows: 5, Sum: math.MinInt64}) {
		t.Errorf("got %+v, %v", got, found)
	}
}

func TestAReportWithoutMeaningIsAFailure(t *testing.T) {
	for _, text := range []string{"", "reached", "reached,2", "position,1,-1", "checksum,1,0,2", "fresh,x"} {
		if newNexmarkReports().add(message{text: text}) == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestEveryQueryIsRunAndTheSystemsTakeTurns(t *testing.T) {
	for _, other := range []bool{false, true} {
		r := nexmarkRace{scale: maxScale, otherBackend: other}
		all, tables := r.plan()
		for i, query := range nexmark.Queries {
			s := all[i]
			if s.name != query.Name || s.entries[0].system != all[i+1].entries[1].system || !tables[0].needs(s.name, flink) {
				t.Errorf("scenario %d is %s with %s first, want %s", i, s.name, s.entries[0].system, query.Name)
			}
			if events := r.eventsOf(nexmarkInMemory[i]); events > nexmark.MaxEvents {
				t.Errorf("%s has %d events in each partition", s.name, events)
			}
			_, settings := nexmarkInMemory[i].flinkSettings(other)
			if slices.Contains(settings, "state.backend.type=rocksdb") != other {
				t.Errorf("%s has the wrong backend with -other-backend=%v", s.name, other)
			}
		}
	}
}

func TestTheMeanIsGeometricAndNeedsEveryQuery(t *testing.T) {
	r := nexmarkRace{rates: map[string][]float64{
		gust: slices.Repeat([]float64{2, 8}, len(nexmarkInMemory)/2), flink: slices.Repeat([]float64{1}, len(nexmarkInMemory)-1),
	}}
	if f, err := r.mean(entry{system: gust}); err != nil || math.Abs(f[coreRate][0]-4) > 1e-9 {
		t.Errorf("got %v, %v; want 4", f, err)
	}
	if f, err := r.mean(entry{system: flink}); err == nil {
		t.Errorf("got %v without one query", f)
	}
}
