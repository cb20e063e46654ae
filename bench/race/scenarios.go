//go:build linux

package main

import "slices"

const gust, storm, flink = "Gust", "Storm", "Flink"

// jar is the system in which Gust runs Storm's jobs.
const jar = "Jar"

// An entry is one system with its settings for a scenario.
type entry struct {
	system string
	// tasks is the parallelism of each component.
	tasks int
	// workers is the number of worker processes, or of Flink's TaskManagers. 0 means one.
	workers int
	// settings have the form key=value. A later setting replaces an earlier one.
	settings []string
	// launcher, if set, comes before the command of each daemon.
	launcher []string
	// kills says that word count ends with the kill of some workers.
	kills bool
	// standby gives Flink an idle TaskManager before each kill, which takes the place of the killed one.
	standby bool
}

// exactlyOnce reports whether the entry promises exact counts. Flink always runs that way, and Storm never.
func (e entry) exactlyOnce() bool {
	return e.system == flink || parse(e.settings)["topology.guarantee"] == "exactly-once"
}

// measurements hold a run's samples, by the name of what they measure.
type measurements map[string][]float64

// A scenario is one piece of work, which each entry does on a new cluster.
type scenario struct {
	name    string
	run     func(entry) (measurements, error)
	entries []entry
	// end, if set, frees what the entries have shared, after the last pass.
	end func()
}

// again is a scenario's second pass, in the opposite order. A machine that gets slower or faster then favours no
// system. The samples of both passes count. The jar runs only once, between Storm's two runs.
func (s scenario) again() scenario {
	s.entries = slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return e.system == jar })
	slices.Reverse(s.entries)
	return s
}

func with(settings []string, more ...string) []string { return slices.Concat(settings, more) }

// onTwo is an entry with two workers, and one task of each component in each.
func onTwo(system string, settings []string) entry {
	return entry{system: system, tasks: 2, workers: 2, settings: settings}
}

func (e entry) withKills() entry {
	e.kills = true
	return e
}

func (e entry) withStandby() entry {
	e.kills, e.standby = true, true
	return e
}

var (
	acked = scenario{name: "acked", run: countWords, entries: []entry{
		onTwo(gust, nil), onTwo(storm, stormBatched).withKills(), onTwo(jar, with(stormBatched, heap(4))),
	}}
	exact = scenario{name: "exact", run: countWords, entries: []entry{onTwo(gust, gustExact).withKills(), onTwo(flink, flinkTuned).withKills()}}
	posts = scenario{name: "trending", run: rankTopics, end: closeBacklog, entries: []entry{
		onTwo(gust, gustExact), onTwo(flink, flinkTuned), onTwo(storm, with(stormBatched, stormSchedules, "topology.max.spout.pending=5000")),
	}}
)

// scenarios run in this order. A peer's lean run is between the two whose rate it must keep.
var scenarios = []scenario{
	acked,
	{name: "acked-lean", run: countWords, entries: []entry{onTwo(storm, slices.Concat(stormBatched, stormSmall, stormWatchful)).withKills()}},
	acked.again(),
	exact,
	{name: "exact-lean", run: countWords, entries: []entry{onTwo(flink, slices.Concat(flinkTuned, flinkSmall, flinkWatchful)).withStandby()}},
	exact.again(),
	posts,
	posts.again(),
	{name: "latency", run: timeWords, entries: []entry{
		onTwo(storm, with(stormQuick, "topology.max.spout.pending=1000")), onTwo(gust, gustExact), onTwo(flink, flinkQuick),
	}},
	{name: "echo", run: call("echo", echoAnswer), entries: []entry{{system: gust, tasks: 1}, {system: storm, tasks: 1, settings: stormCalls}}},
	{name: "reach", run: call("reach", reachAnswer), entries: []entry{{system: storm, tasks: 2, settings: stormQuick}, {system: gust, tasks: 2}}},
	{name: "busy-reach", run: call("reach", reachAnswer), entries: []entry{
		{system: storm, tasks: 1, settings: stormBusy}, {system: jar, tasks: 1, settings: with(stormBusy, heap(9))},
	}},
}

var (
	atDefaults = map[string][]string{storm: {"acked"}, flink: {"exact"}}
	whenLean   = map[string][]string{storm: {"acked-lean"}, flink: {"exact-lean"}}
	bestReach  = map[string][]string{storm: {"reach", "busy-reach"}}
)

var goRows = []row{
	{work: "Word count, at least once", scenario: "acked", measurement: wordRate, peers: []string{storm}, target: 5},
	{work: "Word count, exactly once", scenario: "exact", measurement: wordRate, peers: []string{flink}, target: 2},
	{work: "Trending from Kafka", scenario: "trending", measurement: postRate, peers: []string{flink}, target: 2},
	{work: "Trending from Kafka", scenario: "trending", measurement: postRate, peers: []string{storm}, target: 5},
	{work: "p99 latency", scenario: "latency", measurement: tailLatency, peers: []string{storm, flink}},
	{work: "Median latency", scenario: "latency", measurement: medianLatency, peers: []string{storm, flink}},
	{work: "p99 of the referee's link alone", scenario: "latency", measurement: linkLatency, peers: []string{storm, flink}},
	{work: "DRPC echo, one caller", scenario: "echo", measurement: medianLatency, peers: []string{storm}},
	{work: "DRPC echo, 64 callers", scenario: "echo", measurement: callRate, peers: []string{storm}},
	{work: "DRPC reach, one caller", scenario: "reach", measurement: medianLatency, peers: []string{storm}, against: bestReach},
	{work: "DRPC reach, 64 callers", scenario: "reach", measurement: callRate, peers: []string{storm}, against: bestReach},
	{work: "Memory, at least once, default heaps", scenario: "acked", measurement: peakAnonymous, peers: []string{storm}, target: 5},
	{work: "Memory, at least once, smallest heaps", scenario: "acked", measurement: peakAnonymous, peers: []string{storm}, against: whenLean, keepsRate: true},
	{work: "Memory, exactly once, default heaps", scenario: "exact", measurement: peakAnonymous, peers: []string{flink}, target: 5},
	{work: "Memory, exactly once, smallest heaps", scenario: "exact", measurement: peakAnonymous, peers: []string{flink}, against: whenLean, keepsRate: true},
	{work: "Kill to fresh results, default detection", scenario: "exact", measurement: recovery, peers: []string{storm, flink}, against: atDefaults, target: 10},
	{work: "Kill to fresh results, quickest detection", scenario: "exact", measurement: recovery, peers: []string{storm, flink}, against: whenLean},
	{work: "Cold start, default settings", scenario: "exact", measurement: coldStart, peers: []string{storm, flink}, against: atDefaults, target: 10},
	{work: "Cold start, lean settings", scenario: "exact", measurement: coldStart, peers: []string{storm, flink}, against: whenLean},
}

var jarRows = []row{
	{work: "Word count, two workers", scenario: "acked", measurement: wordRate, peers: []string{storm}, target: 1.5},
	{work: "DRPC reach, 64 callers", scenario: "busy-reach", measurement: callRate, peers: []string{storm}, against: bestReach, target: 1.5},
	{work: "DRPC reach, one caller", scenario: "busy-reach", measurement: medianLatency, peers: []string{storm}, against: bestReach},
	{work: "Memory, two workers", scenario: "acked", measurement: peakAnonymous, peers: []string{storm}, target: 1},
	{work: "From a cold start to the first result", scenario: "acked", measurement: coldStart, peers: []string{storm}, target: 4},
}

var (
	jarTable = table{jar, []string{storm}, jarRows}
	tables   = []table{{gust, []string{storm, flink}, goRows}, jarTable}
)
