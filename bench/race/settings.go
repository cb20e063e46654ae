//go:build linux

package main

import "fmt"

var gustExact = []string{"topology.guarantee=exactly-once"}

// The peers' tasks, batch sizes, pending limits and heaps are the best of a few trials on two cores.
var (
	flinkExact = []string{"execution.checkpointing.interval=1s"}
	flinkTuned = with(flinkExact, "pipeline.object-reuse=true", "jvm=-XX:+UseParallelGC")
	flinkQuick = with(flinkTuned, "execution.buffer-timeout.interval=0")

	// flinkSmall has the smallest heaps that keep 90% of word count's rate.
	flinkSmall = []string{
		"heaps-grow=true", "jvm=-XX:+UseSerialGC", "taskmanager.memory.framework.heap.size=32m", "taskmanager.memory.task.heap.size=32m",
		"taskmanager.memory.managed.size=0m", "taskmanager.memory.network.min=8m", "taskmanager.memory.network.max=8m",
		"jobmanager.memory.heap.size=48m", "jobmanager-jvm=" + smallDaemon,
	}
	// flinkWatchful takes one refused heartbeat as proof of a death. A silent TaskManager has 5 s, which is more than a
	// pause for garbage collection.
	flinkWatchful = []string{
		"heartbeat.interval=100ms", "heartbeat.timeout=5s", "heartbeat.rpc-failure-threshold=1", "slotmanager.requirement-check.delay=10ms",
		"restart-strategy.type=fixed-delay", "restart-strategy.fixed-delay.attempts=1000", "restart-strategy.fixed-delay.delay=100ms",
	}
)

// smallDaemon leaves out the threads and the optimizing compiler that a daemon with little work does not need.
const smallDaemon = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"

// stormSchedules has Nimbus place a new topology within a second, and not within ten.
const stormSchedules = "nimbus.monitor.freq.secs=1"

var (
	stormPlain = []string{
		"topology.stats.sample.rate=0.0005", "topology.disable.loadaware.messaging=true",
		"topology.worker.gc.childopts=-XX:+UseParallelGC",
	}
	stormBatched = with(stormPlain, "topology.producer.batch.size=100", "topology.transfer.batch.size=100", "topology.transfer.buffer.size=32768",
		"topology.max.spout.pending=1000", "topology.bolt.wait.progressive.level2.count=0")
	stormQuick = with(stormPlain, stormSchedules, "topology.spout.wait.progressive.level2.count=1000")
	// Idle bolts that spin answer a single caller sooner, but use the CPU time that 64 callers need.
	stormBusy  = with(stormQuick, "topology.bolt.wait.progressive.level1.count=0", "topology.bolt.wait.progressive.level2.count=0")
	stormCalls = with(stormQuick, "topology.acker.executors=0")

	// stormSmall has the smallest heaps that keep 90% of word count's rate.
	stormSmall = []string{
		"worker.childopts=-Xmx192m -Xmn128m", "topology.worker.gc.childopts=-XX:+UseSerialGC", "topology.worker.logwriter.childopts=-Xmx8m " + smallDaemon,
		"nimbus.childopts=-Xmx32m " + smallDaemon, "supervisor.childopts=-Xmx24m " + smallDaemon, "zookeeper.childopts=-Xmx16m " + smallDaemon,
	}
	// stormWatchful has the shortest periods that Storm accepts. Its Supervisor sees that a process has ended, so no
	// time-out needs to be short.
	stormWatchful = []string{
		stormSchedules, "supervisor.monitor.frequency.secs=1", "supervisor.worker.shutdown.sleep.secs=1", "task.refresh.poll.secs=1",
		"storm.messaging.netty.min_wait_ms=10", "storm.messaging.netty.max_wait_ms=100",
	}
)

// heap gives a jar on Gust the heap of a Storm worker with this number of executors, ackers included.
// Storm allows 128 MB for each.
func heap(executors int) string { return fmt.Sprint("worker.heap.memory.mb=", 128*executors) }
