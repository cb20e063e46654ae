//go:build linux

package main

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"

	"github.com/gust-stream/gust/internal/nexmark"
)

const (
	coreRate      = "rate in M events/core-s"
	eventRate     = "rate in M events/s"
	eventCost     = "CPU time in ns/event"
	measuredTime  = "measured part in s"
	compilerShare = "the JIT's CPU time in %"
	kernelShare   = "the kernel's CPU time in %"
	storedSize    = "checkpoint store in GB"
)

// maxScale keeps the longest partition within [nexmark.MaxEvents].
const maxScale = 20

// A nexmarkRace makes the scenarios and tables of the Nexmark benchmark.
type nexmarkRace struct {
	// scale multiplies the numbers of events.
	scale float64
	// otherBackend gives Flink the state backend that was the slower one for each query.
	otherBackend bool
	// rates has each system's events for each core-second, by query.
	rates map[string][]float64
}

// plan returns each query, then their mean, and then the queries whose state is larger than memory.
func (r *nexmarkRace) plan() (all []scenario, tables []table) {
	r.rates = map[string][]float64{}
	var judged, details []row
	add := func(name string, run func(entry) (measurements, error), gustSettings, flinkSettings []string) {
		entries := []entry{onTwo(gust, gustSettings), onTwo(flink, flinkSettings)}
		if len(all)%2 == 1 { // The systems take turns to go first.
			slices.Reverse(entries)
		}
		all = append(all, scenario{name: name, run: run, entries: entries})
	}
	rowOf := func(work, scenario, measurement string, target float64) row {
		return row{work: work, scenario: scenario, measurement: measurement, peers: []string{flink}, target: target}
	}
	for _, q := range nexmarkInMemory {
		query, _ := nexmark.Find(q.name)
		backend, settings := q.flinkSettings(r.otherBackend)
		add(q.name, r.inMemory(query, r.eventsOf(q)), gustInMemory, settings)
		judged = append(judged, rowOf(fmt.Sprintf("%s, %s (%s)", q.name, query.Title, backend), q.name, coreRate, 1.2))
		details = append(details, rowOf(q.name, q.name, eventRate, 0), rowOf(q.name, q.name, peakAnonymous, 0))
	}
	add("mean", r.mean, nil, nil)
	judged = append(judged, rowOf("Geometric mean", "mean", coreRate, 3))
	for _, q := range nexmarkOnDisk {
		query, _ := nexmark.Find(q.name)
		name, work := "disk-"+q.name, fmt.Sprintf("%s in %d MiB of memory", q.name, memoryLimitMB)
		add(name, onDisk(query, r.eventsOf(q), q.kills), gustOnDisk, with(flinkOnDisk, q.flink...))
		judged = append(judged, rowOf(work, name, coreRate, 1.5))
		details = append(details, rowOf(work, name, eventRate, 0), rowOf(work, name, peakAnonymous, 0), rowOf(work+": its state", name, storedSize, 0))
		if q.kills {
			judged = append(judged, rowOf("From a kill to fresh results, with that state", name, recovery, 10))
		}
	}
	return all, []table{{gust, []string{flink}, judged}, {gust, []string{flink}, details}}
}

// eventsOf returns the length of each partition, in whole milliseconds of event time.
func (r *nexmarkRace) eventsOf(q nexmarkSettings) int64 {
	const step = 1000
	return max(int64(q.millions*r.scale*1e6)/nexmark.Partitions/step, 1) * step
}

// plainChecksums computes each checksum once, for both systems.
func plainChecksums(query nexmark.Query) func(events int64) nexmark.Checksum {
	known := map[int64]nexmark.Checksum{}
	return func(events int64) nexmark.Checksum {
		if _, found := known[events]; !found {
			known[events] = query.Checksum(events)
			debug.FreeOSMemory() // The systems need the memory, and no collection may run beside them.
		}
		return known[events]
	}
}

// inMemory warms up on a quarter of the events.
func (r *nexmarkRace) inMemory(query nexmark.Query, events int64) func(entry) (measurements, error) {
	plain := plainChecksums(query)
	return func(e entry) (measurements, error) {
		f, want := measurements{}, plain(events)
		err := onNexmark(e, query.Name, events, 0, func(n *nexmarkRun) error { return n.measure(f, events/4, events, want) })
		if err == nil {
			r.rates[e.system] = append(r.rates[e.system], f[coreRate]...)
		}
		return f, err
	}
}

// mean gives a system's geometric mean. The ratio of two such means is the geometric mean of the ratios.
func (r *nexmarkRace) mean(e entry) (measurements, error) {
	rates := r.rates[e.system]
	if len(rates) != len(nexmarkInMemory) {
		return nil, fmt.Errorf("only %d of the %d queries were measured", len(rates), len(nexmarkInMemory))
	}
	logs := 0.0
	for _, rate := range rates {
		logs += math.Log(rate)
	}
	return measurements{coreRate: {math.Exp(logs / float64(len(rates)))}}, nil
}

// onDisk limits the memory of all of a system's processes, and warms up on an eighth of the events. Kills come
// at the end, so they find the state built. The limit is lifted for them.
func onDisk(query nexmark.Query, events int64, kills bool) func(entry) (measurements, error) {
	plain := plainChecksums(query)
	return func(e entry) (measurements, error) {
		f, want := measurements{}, plain(events)
		length, freshMillis := events, int64(0)
		if kills && !noKills {
			length += (restartKills + standbyKills) * killEvents
			freshMillis = nexmark.NewGenerator().Person(0, events).Time.UnixMilli()
		}
		return f, withMemoryLimit(memoryLimitMB<<20, func(group memoryGroup) error {
			e.launcher = group.launcher()
			return onNexmark(e, query.Name, length, freshMillis, func(n *nexmarkRun) error {
				if err := n.measure(f, events/8, events, want); err != nil {
					return err
				}
				n.settle()
				size, err := n.storedBytes()
				f[storedSize] = []float64{float64(size) / 1e9}
				if err != nil || length == events {
					return err
				}
				if err := group.setLimit(group.unlimited); err != nil {
					return err
				}
				f[recovery], err = n.recover(events, plain)
				return err
			})
		})
	}
}
