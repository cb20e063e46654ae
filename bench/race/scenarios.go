//go:build linux

package main

import (
	"fmt"
	"slices"
)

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
	oneCore  bool
}

// measurements hold a run's samples, by the name of what they measure.
type measurements map[string][]float64

// A scenario is one piece of work, which each entry does on a new cluster.
type scenario struct {
	name    string
	run     func(entry) (measurements, error)
	entries []entry
}

func with(settings []string, more ...string) []string { return slices.Concat(settings, more) }

// The peers' tasks, batch sizes and pending limits are the best of a few trials on two cores.
var (
	gustExact = []string{"topology.guarantee=exactly-once"}

	flinkExact = []string{"execution.checkpointing.interval=1s"}
	flinkTuned = with(flinkExact, "pipeline.object-reuse=true", "jvm=-XX:+UseParallelGC")
	flinkQuick = with(flinkTuned, "execution.buffer-timeout.interval=0")

	stormLean = []string{
		"topology.stats.sample.rate=0.0005", "topology.disable.loadaware.messaging=true",
		"topology.worker.gc.childopts=-XX:+UseParallelGC",
	}
	stormBatched = with(stormLean, "topology.producer.batch.size=100", "topology.transfer.batch.size=100", "topology.transfer.buffer.size=32768",
		"topology.max.spout.pending=1000", "topology.bolt.wait.progressive.level2.count=0")
	stormAlone = with(stormBatched, "topology.producer.batch.size=500", "topology.max.spout.pending=2500", "topology.flush.tuple.freq.millis=5")
	stormQuick = with(stormLean, "topology.spout.wait.progressive.level2.count=1000")
	// Idle bolts that spin answer a single caller sooner, but use the CPU time that 64 callers need.
	stormBusy  = with(stormQuick, "topology.bolt.wait.progressive.level1.count=0", "topology.bolt.wait.progressive.level2.count=0")
	stormCalls = with(stormQuick, "topology.acker.executors=0")
)

// heap gives a jar on Gust the heap of a Storm worker with this number of executors, ackers included.
// Storm allows 128 MB for each.
func heap(executors int) string { return fmt.Sprint("worker.heap.memory.mb=", 128*executors) }

const manyKeys, manyTasks = 10 * usualKeys, 20

var scenarios = []scenario{
	{"acked-1", countWords(usualKeys), []entry{
		{system: gust, tasks: 2}, {system: storm, tasks: 1, settings: stormAlone}, {system: jar, tasks: 1, settings: with(stormAlone, heap(4))},
	}},
	{"acked-2", countWords(usualKeys), []entry{
		{system: gust, tasks: 2, settings: []string{"topology.workers=2"}},
		{system: storm, tasks: 2, settings: with(stormBatched, "topology.workers=2")},
		{system: jar, tasks: 2, settings: with(stormBatched, "topology.workers=2", heap(4))},
	}},
	{"exact", countWords(usualKeys), []entry{{system: gust, tasks: 2, settings: gustExact}, {system: flink, tasks: 2, settings: flinkTuned}}},
	{"one-core", countWords(usualKeys), []entry{
		{system: gust, tasks: 1, settings: gustExact, oneCore: true}, {system: flink, tasks: 1, settings: flinkTuned, oneCore: true},
	}},
	{"keys", countWords(manyKeys), []entry{{system: gust, tasks: 2, settings: gustExact}, {system: flink, tasks: 2, settings: flinkTuned}}},
	{"tasks", countWords(usualKeys), []entry{{system: gust, tasks: manyTasks, settings: gustExact}, {system: flink, tasks: manyTasks, settings: flinkTuned}}},
	{"trending", rankTopics, []entry{
		{system: gust, tasks: partitions, settings: gustExact},
		{system: storm, tasks: partitions, settings: with(stormBatched, "topology.max.spout.pending=5000")},
		{system: flink, tasks: partitions, settings: flinkTuned},
	}},
	{"latency", timeWords, []entry{
		{system: gust, tasks: 1, settings: gustExact}, {system: storm, tasks: 1, settings: stormQuick}, {system: flink, tasks: 1, settings: flinkQuick},
	}},
	{"echo", call("echo", echoAnswer), []entry{{system: gust, tasks: 1}, {system: storm, tasks: 1, settings: stormCalls}}},
	{"reach", call("reach", reachAnswer), []entry{
		{system: gust, tasks: 2}, {system: storm, tasks: 2, settings: stormQuick}, {system: jar, tasks: 2, settings: with(stormQuick, heap(11))},
	}},
	{"busy-reach", call("reach", reachAnswer), []entry{
		{system: storm, tasks: 1, settings: stormBusy}, {system: jar, tasks: 1, settings: with(stormBusy, heap(9))},
	}},
	{"defaults", startAndKill, []entry{
		{system: gust, tasks: 2, settings: gustExact}, {system: storm, tasks: 2}, {system: flink, tasks: 2, settings: flinkExact},
	}},
	{"start", startCold, []entry{{system: storm, tasks: 2}, {system: jar, tasks: 2, settings: []string{heap(7)}}}},
}

var goRows = []row{
	{work: "Word count, at least once, one worker", scenario: "acked-1", measurement: wordRate, peers: []string{storm}, target: 5},
	{work: "Word count, at least once, two workers", scenario: "acked-2", measurement: wordRate, peers: []string{storm}, target: 5},
	{work: "Word count, exactly once", scenario: "exact", measurement: wordRate, peers: []string{flink}, target: 2},
	{work: "The same on one core", scenario: "one-core", measurement: wordRate, peers: []string{flink}},
	{work: "The same with ten times the keys", scenario: "keys", measurement: wordRate, peers: []string{flink}},
	{work: "The same with ten times the tasks", scenario: "tasks", measurement: wordRate, peers: []string{flink}},
	{work: "Trending from Kafka", scenario: "trending", measurement: postRate, peers: []string{flink}, target: 2},
	{work: "Trending from Kafka", scenario: "trending", measurement: postRate, peers: []string{storm}, target: 5},
	{work: "p99 latency", scenario: "latency", measurement: tailLatency, peers: []string{storm, flink}, target: 5},
	{work: "Median latency", scenario: "latency", measurement: medianLatency, peers: []string{storm, flink}},
	{work: "p99 of the referee's link alone", scenario: "latency", measurement: linkLatency, peers: []string{storm, flink}},
	{work: "DRPC echo, one caller", scenario: "echo", measurement: medianLatency, peers: []string{storm}, target: 5},
	{work: "DRPC echo, 64 callers", scenario: "echo", measurement: callRate, peers: []string{storm}, target: 5},
	{work: "DRPC reach, one caller", scenario: "reach", measurement: medianLatency, peers: []string{storm}, target: 5},
	{work: "DRPC reach, 64 callers", scenario: "reach", measurement: callRate, peers: []string{storm}, target: 5},
	{work: "Resident memory, at least once", scenario: "acked-1", measurement: memory, peers: []string{storm}, target: 5},
	{work: "Resident memory, exactly once", scenario: "exact", measurement: memory, peers: []string{flink}, target: 5},
	{work: "From a worker's kill to fresh results", scenario: "defaults", measurement: recovery, peers: []string{storm, flink}, target: 10},
	{work: "From a cold start to the first result", scenario: "defaults", measurement: coldStart, peers: []string{storm, flink}, target: 10},
}

var jarRows = []row{
	{work: "Word count, one worker", scenario: "acked-1", measurement: wordRate, peers: []string{storm}, target: 1.5},
	{work: "Word count, two workers", scenario: "acked-2", measurement: wordRate, peers: []string{storm}, target: 1.5},
	{work: "DRPC reach, 64 callers", scenario: "busy-reach", measurement: callRate, peers: []string{storm}, target: 1.5},
	{work: "DRPC reach, one caller", scenario: "reach", measurement: medianLatency, peers: []string{storm}},
	{work: "Peak anonymous memory, one worker", scenario: "acked-1", measurement: peakAnonymous, peers: []string{storm}, target: 1},
	{work: "Peak resident memory, one worker", scenario: "acked-1", measurement: peakResident, peers: []string{storm}},
	{work: "Peak anonymous memory, two workers", scenario: "acked-2", measurement: peakAnonymous, peers: []string{storm}, target: 1},
	{work: "Peak resident memory, two workers", scenario: "acked-2", measurement: peakResident, peers: []string{storm}},
	{work: "From a cold start to the first result", scenario: "start", measurement: coldStart, peers: []string{storm}, target: 4},
}

var (
	jarTable = table{jar, []string{storm}, jarRows}
	tables   = []table{{gust, []string{storm, flink}, goRows}, jarTable}
)
