package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/internal/testing/s3test"
)

var _ = register(
	benchmark{name: "scale-workers", long: true, run: withBareHarness(benchManyWorkers)},
	benchmark{name: "scale-restore", long: true, run: withBareHarness(benchRestoreReads)},
	benchmark{name: "scale-restore-updated", long: true, run: withBareHarness(benchUpdatedRestore)},
	benchmark{name: "scale-recovery", long: true, run: withBareHarness(benchRecoveryBySize)},
	benchmark{name: "scale-memory", long: true, run: withBareHarness(benchStateOverMemory)},
)

const (
	megabyte  = 1e6
	keysPerMB = int(megabyte / valueBytes)
)

// checkpointCosts are means over a run of checkpoints, except for the median time.
type checkpointCosts struct {
	milliseconds, manifestBytes           float64
	coordinatorBytes, coordinatorRequests float64
	// The follower costs are the mean for each worker other than the coordinator.
	followerBytes, followerRequests float64
	// foreignBytes is the total of other workers' state that the coordinator read.
	foreignBytes float64
}

// benchManyWorkers gives each worker the same state and input, in a cluster and in one four times as large.
func benchManyWorkers(r *report, h *harness) {
	few := max(scaled(16), 2)
	many := 4 * few
	small, large := measureCheckpoints(h, few), measureCheckpoints(h, many)
	r.notOver(fmt.Sprintf("%d workers: others' state read by the coordinator", many), "bytes", large.foreignBytes, 0)
	r.atMost(fmt.Sprintf("  its bytes for each checkpoint, against %d workers", few), "kB", large.coordinatorBytes/1e3, small.coordinatorBytes/1e3, 4)
	for i, costs := range []checkpointCosts{small, large} {
		r.note(fmt.Sprintf("a checkpoint of %d workers: time", []int{few, many}[i]), "ms", costs.milliseconds)
		r.note("  manifest", "kB", costs.manifestBytes/1e3)
		r.note("  requests of the coordinator", "", costs.coordinatorRequests)
		r.note("  requests of each other worker", "", costs.followerRequests)
		r.note("  bytes of each other worker", "kB", costs.followerBytes/1e3)
	}
}

func measureCheckpoints(h *harness, workers int) (costs checkpointCosts) {
	const updatesPerWorker = 10 // per second
	const settlingCheckpoints = 8
	c := newScaleCluster(h, workers*keysPerMB, workers)
	defer c.stop()
	c.useS3(0)
	c.start(workers)
	c.create()
	var first, last figures.Checkpoint
	var times []float64
	var loading, requests []s3test.Request
	c.during(workers*updatesPerWorker, func() {
		h.must(c.call(0, "AwaitCheckpoint", uint64(0), &first))
		// Chains grow during the first checkpoints, and a larger cluster takes more of them to load.
		for range settlingCheckpoints {
			h.must(c.call(0, "AwaitCheckpoint", first.ID, &first))
		}
		loading, last = c.meter.Take(), first
		for range max(scaled(24), 5) {
			h.must(c.call(0, "AwaitCheckpoint", last.ID, &last))
			times = append(times, last.Took.Seconds()*1000)
		}
		requests = c.meter.Take()
	})
	c.verify()
	c.requireNoRollback()

	isOthersState := func(q s3test.Request) bool { return q.Client != scaleClient(0) && isStateFile(q.Key) }
	if !slices.ContainsFunc(requests, isOthersState) {
		h.Fatalf("no request is for another worker's state file, so reads of those files cannot be counted")
	}
	costs.milliseconds = median(times)
	for _, q := range slices.Concat(loading, requests, c.meter.Take()) {
		if q.Client == scaleClient(0) && q.Writer != q.Client && isStateRead(q) {
			costs.foreignBytes += float64(q.Read)
		}
	}
	isManifest := func(q s3test.Request) bool {
		return q.Method == http.MethodPut && strings.HasSuffix(q.Key, ".manifest")
	}
	checkpoints := 0.0
	for _, q := range requests {
		if isManifest(q) {
			checkpoints++
		}
	}
	if checkpoints == 0 {
		h.Fatalf("the store has seen no manifest")
	}
	for _, q := range requests {
		if isManifest(q) {
			costs.manifestBytes += float64(q.Written) / checkpoints
		}
		if q.Client == scaleClient(0) {
			// The coordinator's own state costs the same as any worker's, and would hide how coordination grows.
			if ownState := q.Writer == q.Client && strings.HasSuffix(q.Key, ".delta"); !ownState {
				costs.coordinatorBytes += float64(q.Read+q.Written) / checkpoints
			}
			costs.coordinatorRequests += 1 / checkpoints
		} else {
			costs.followerBytes += float64(q.Read+q.Written) / checkpoints / float64(workers-1)
			costs.followerRequests += 1 / checkpoints / float64(workers-1)
		}
	}
	return costs
}

// benchRestoreReads counts what workers read from the store when they start. Each count goes on
// through the warming and a scan of all state, so nothing that is fetched late is missed.
func benchRestoreReads(r *report, h *harness) {
	c := newScaleCluster(h, max(scaled(400), 24)*keysPerMB, 12)
	c.useS3(0)
	c.start(4)
	c.create()
	for range 3 {
		c.commit(c.place.Keys / 50)
	}

	coldStart := func(work string, workers int) {
		c.stop()
		shares, reads, _ := c.coldStart(workers)
		worst := greatestRatio(reads, shares)
		r.atMost(work, "MB", reads[worst]/megabyte, shares[worst]/megabyte, 1.5)
	}
	coldStart("cold restore: most read by a worker, and its share", 4)

	for _, victim := range []int{1, 0} {
		c.during(1000, func() {
			c.commit(0)
			c.meter.Take()
			c.restart(victim, false)
		})
		shares, requests := c.verify(), c.takeUntilQuiet()
		own := sumRead(requests, func(q s3test.Request) bool { return q.Client == scaleClient(victim) })
		others := sumRead(requests, func(q s3test.Request) bool { return q.Client != scaleClient(victim) && isStateRead(q) })
		r.notOver(fmt.Sprintf("worker %d is killed: fetched, of its share", victim), "%", 100*own/shares[victim], 5)
		r.notOver("  state fetched by the others", "bytes", others, 0)
	}
	coldStart("rescale from 4 to 6: most read, and its share", 6)
}

// benchUpdatedRestore is the cold restore of a state that is updated steadily. It comes late in the
// cycle of compaction, when the files hold many values that later ones have replaced.
func benchUpdatedRestore(r *report, h *harness) {
	const (
		workers = 4
		rounds  = 15  // These bring 0.9 updates for each key.
		late    = 1.6 // This is the least size of the files, as a multiple of the live bytes.
	)
	c := newScaleCluster(h, max(scaled(200), 24)*keysPerMB, workers)
	c.useS3(0)
	c.start(workers)
	c.create()
	// A merge of the whole chain may come among these rounds. The updates then go on, until the files have grown again.
	for round := 1; round <= 3*rounds; round++ {
		c.commit(c.place.Keys * 9 / 10 / rounds)
		if _, total := c.stateFiles(); round >= rounds && total >= late*float64(c.place.Keys*valueBytes) {
			break
		}
	}
	c.stop()
	sizes, _ := c.stateFiles()
	shares, reads, requests := c.coldStart(workers)
	files := make([]float64, workers)
	for _, q := range requests {
		for index := range workers {
			if q.Writer == scaleClient(index) {
				files[index] += sizes[q.Key]
				delete(sizes, q.Key)
			}
		}
	}
	if len(sizes) > 0 {
		h.Fatalf("no worker has read these files of the checkpoint: %v", sizes)
	}
	worst := greatestRatio(reads, files)
	r.atMost("cold restore after updates: most read, and its files", "MB", reads[worst]/megabyte, files[worst]/megabyte, 1.5)
	worst = greatestRatio(reads, shares)
	r.note("  most read, over its live bytes", "times", reads[worst]/shares[worst])
}

// greatestRatio returns the index at which a value is the greatest multiple of its base.
func greatestRatio(values, bases []float64) (at int) {
	for i := range values {
		if values[i]/bases[i] > values[at]/bases[at] {
			at = i
		}
	}
	return at
}

func sumRead(requests []s3test.Request, counts func(s3test.Request) bool) (bytes float64) {
	for _, q := range requests {
		if counts(q) {
			bytes += float64(q.Read)
		}
	}
	return bytes
}

// recoveryTimes are seconds from a fault to fresh results, and from a loss until all state is local.
type recoveryTimes struct{ kill, loss, warm float64 }

func benchRecoveryBySize(r *report, h *harness) {
	smallMB, largeMB := max(scaled(40), 4), max(scaled(4000), 8)
	small, smallOnS3 := measureRecovery(h, smallMB)
	large, largeOnS3 := measureRecovery(h, largeMB)
	both := func(work string, small, large float64) {
		r.note(fmt.Sprintf("%s, %d MB", work, smallMB), "s", small)
		r.note(fmt.Sprintf("  with %d MB", largeMB), "s", large)
	}
	both("from a kill to fresh results", small.kill, large.kill)
	r.notOver("  the difference", "s", large.kill-small.kill, 1)
	both("from a folder's loss to fresh results", small.loss, large.loss)
	r.notOver("  the difference", "s", large.loss-small.loss, 1)
	both("from a folder's loss to full speed", small.warm, large.warm)
	both("S3 +20 ms: from a kill to fresh results", smallOnS3.kill, largeOnS3.kill)
	both("S3 +20 ms: from a loss to fresh results", smallOnS3.loss, largeOnS3.loss)
	both("S3 +20 ms: from a loss to full speed", smallOnS3.warm, largeOnS3.warm)
	r.remark("  each time", "the slowest of three workers, with the coordinator among them")
	r.remark("  left out of these times", "noticing the fault: the worker is started again at once")
}

// measureRecovery builds a state on four workers, and kills them, first with a folder as the store and then with S3.
func measureRecovery(h *harness, megabytes int) (folder, s3 recoveryTimes) {
	const workers = 4
	c := newScaleCluster(h, megabytes*keysPerMB, workers)
	defer c.stop()
	// slowestTimes kills three workers, with and without the loss of the folder, under an input of rate updates a second.
	// One of them is the coordinator.
	slowestTimes := func(rate int) recoveryTimes {
		var kills, losses, warms []float64
		c.during(rate, func() {
			for _, victim := range []int{1, 0, 2} {
				c.commit(0)
				kill, _ := c.restart(victim, false)
				c.commit(0)
				loss, warm := c.restart(victim, true)
				kills, losses, warms = append(kills, kill), append(losses, loss), append(warms, warm)
			}
		})
		return recoveryTimes{slices.Max(kills), slices.Max(losses), slices.Max(warms)}
	}
	c.start(workers)
	c.create()
	folder = slowestTimes(1000)

	c.commit(0)
	c.stop()
	c.useS3(20 * time.Millisecond)
	c.start(workers)
	c.takeUntilQuiet()
	s3 = slowestTimes(100)
	c.verify()
	return folder, s3
}

// benchStateOverMemory reads, changes and writes random values of a state that is ten times the memory limit.
func benchStateOverMemory(r *report, h *harness) {
	const limitMiB, limitMB = 192, 192 * mebibyte / megabyte
	c := newScaleCluster(h, max(scaled(10*limitMiB*mebibyte/valueBytes+1), 50*keysPerMB), 1)
	c.place.LimitMiB, c.place.CacheMiB = limitMiB, 32
	c.start(1)
	peak := make(chan peakMemory, 1)
	go func(pid int) { peak <- watchMemory(pid) }(c.workers[0].cmd.Process.Pid)

	rate := func(updates int) float64 {
		began := time.Now()
		c.commit(updates)
		return float64(updates) / time.Since(began).Seconds()
	}
	creating, updating := rate(c.place.Keys), rate(c.place.Keys/4)
	stateMB := c.verify()[0] / megabyte
	c.requireNoRollback()
	c.stop()
	memory := <-peak
	r.atMost(fmt.Sprintf("%.0f MB of state: peak memory, and its limit", stateMB), "MB", memory.anonymous, limitMB, 1)
	r.note("  resident, with mapped files", "MB", memory.resident)
	r.note("  new keys, until committed", "/s", creating)
	r.note("  random updates, until committed", "/s", updating)
}
