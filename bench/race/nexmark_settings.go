//go:build linux

package main

import (
	"fmt"
	"slices"
)

// nexmarkSettings say how one query is run.
type nexmarkSettings struct {
	name string
	// millions counts the events of both partitions, with those of the warm-up.
	millions float64
	// keepsRows says that most of the state is never deleted.
	keepsRows bool
	// flink has the query's own settings.
	flink []string
	// kills says that recovery is measured with the query's state.
	kills bool
}

// Mini-batches are on where they were quicker in trials on two cores.
var nexmarkInMemory = []nexmarkSettings{
	{name: "q0", millions: 160},
	{name: "q1", millions: 160},
	{name: "q2", millions: 160},
	{name: "q3", millions: 160, keepsRows: true},
	{name: "q4", millions: 10, keepsRows: true},
	{name: "q5", millions: 30},
	{name: "q7", millions: 48},
	{name: "q8", millions: 160},
	// Without mini-batches, Flink 2.3.0 plans this top-1 as if it only added rows, and retracts none.
	{name: "q9", millions: 7, keepsRows: true, flink: miniBatches},
	{name: "q11", millions: 24},
	// The local step leaves little for the day's one key to do. Splitting the distinct counts as well was five times slower.
	{name: "q15", millions: 60, flink: miniBatches},
	{name: "q18", millions: 18, keepsRows: true},
	{name: "q19", millions: 12, keepsRows: true},
	{name: "q20", millions: 10, keepsRows: true},
}

var nexmarkOnDisk = []nexmarkSettings{
	// Query 9 has one more state, and so smaller write buffers. Small batches suit the small heap.
	{name: "q9", millions: 30, flink: with(miniBatches, "table.exec.mini-batch.size=2000", rocksDB+"writebuffer.size=32m")},
	{name: "q20", millions: 40, kills: true},
}

// miniBatches has the benchmark's published values. With them, Flink aggregates in a local and a global step.
var miniBatches = []string{"table.exec.mini-batch.enabled=true", "table.exec.mini-batch.allow-latency=2s", "table.exec.mini-batch.size=50000"}

// Both systems have the benchmark's published three minutes between checkpoints.
var (
	gustNexmark  = with(gustExact, "topology.state.checkpoint.interval.ms=180000")
	flinkNexmark = []string{
		"execution.checkpointing.interval=3min", "pipeline.object-reuse=true", "table.exec.sink.rowtime-inserter=DISABLED",
		"jobmanager-jvm=" + smallDaemon,
	}
	flinkRocksDB = []string{
		"state.backend.type=rocksdb", "execution.checkpointing.incremental=true",
		rocksDB + "use-bloom-filter=true", rocksDB + "timer-service.factory=HEAP",
	}
)

// In memory, each worker may have about 6 GiB. Gust's worker needs twice its cache.
var gustInMemory = with(gustNexmark, "topology.state.cache.mb=3072")

// flinkCollector takes less CPU time than the parallel one does.
const flinkCollector = "jvm=-XX:+UseSerialGC -XX:+UseTransparentHugePages"

// flinkSettings chooses the heap backend, since it was the quicker one for every query, or else RocksDB.
func (q nexmarkSettings) flinkSettings(otherBackend bool) (backend string, settings []string) {
	if otherBackend {
		memory := []string{"taskmanager.memory.task.heap.size=1920m", "taskmanager.memory.managed.size=4096m", flinkCollector}
		return "RocksDB", slices.Concat(flinkNexmark, flinkRocksDB, memory, q.flink)
	}
	collector := flinkCollector + " -Xmn1g"
	if q.keepsRows {
		collector += " -XX:MaxTenuringThreshold=0" // A row that stays is then copied only once.
	}
	memory := []string{"taskmanager.memory.task.heap.size=6016m", collector}
	return "heap", slices.Concat(flinkNexmark, memory, q.flink)
}

// memoryLimitMB is for all of a system's processes and their page cache. Flink's three JVMs alone need up to 1,250 MB.
const memoryLimitMB = 1536

const rocksDB = "state.backend.rocksdb."

var (
	gustOnDisk = with(gustNexmark, "topology.state.cache.mb=128", fmt.Sprint("topology.worker.max.heap.size.mb=", memoryLimitMB*3/8))

	// A TaskManager that is short of memory may be silent for long. A dead one is still noticed by its first refused heartbeat.
	flinkOnDisk = slices.Concat(flinkNexmark, flinkRocksDB, flinkWatchful, []string{
		"heartbeat.interval=200ms", "heartbeat.timeout=50s", "restart-strategy.fixed-delay.delay=0ms", "execution.state-recovery.from-local=true",
		"jvm=-XX:+UseSerialGC", "jobmanager.memory.heap.size=64m",
		"taskmanager.memory.framework.heap.size=32m", "taskmanager.memory.task.heap.size=128m", "taskmanager.memory.managed.size=0m",
		"taskmanager.memory.network.min=16m", "taskmanager.memory.network.max=16m",
		// With managed memory this small, Flink took over twice the CPU time. Here each file's index and filter stay in memory.
		rocksDB + "memory.managed=false", rocksDB + "writebuffer.size=48m", rocksDB + "block.cache-size=16m", rocksDB + "block.blocksize=16k",
		rocksDB + "compression.per.level=LZ4_COMPRESSION", rocksDB + "compaction.style=UNIVERSAL",
	})
)
