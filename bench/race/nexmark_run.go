//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gust-stream/gust/internal/nexmark"
)

// stepLimit bounds the wait for one step's events, and for its checkpoint.
const stepLimit = 10 * time.Minute

// A nexmarkRun is one query on one cluster. Its numbers of events are those of each partition.
type nexmarkRun struct {
	*cluster
	reports *nexmarkReports
	// killed says that a worker was killed. Until then, a rollback is a failure.
	killed bool
}

// onNexmark runs a job whose partitions have that length. freshMillis is FRESH in jobs/nexmark.go.
func onNexmark(e entry, query string, length, freshMillis int64, measure func(*nexmarkRun) error) error {
	if e.tasks != nexmark.Partitions {
		return fmt.Errorf("the events have %d partitions, so the queries need %[1]d tasks", nexmark.Partitions)
	}
	return onCluster(e, "nexmark", fmt.Sprintf("%s,%d,%d", query, length, freshMillis), func(c *cluster) error {
		n := &nexmarkRun{cluster: c, reports: newNexmarkReports()}
		// The referee has released the first event.
		if err := n.listenUntil("the first event", waitLimit, func() bool { return allAre(n.reports.reached, 1) }); err != nil {
			return err
		}
		if workers := n.release(1); len(workers) != e.workers {
			return fmt.Errorf("the job runs on %d workers, want %d", len(workers), e.workers)
		}
		return measure(n)
	})
}

func (n *nexmarkRun) listenUntil(what string, limit time.Duration, done func() bool) error {
	for end := time.After(limit); !done(); {
		select {
		case m := <-n.messages:
			if err := n.reports.add(m); err != nil {
				return err
			}
			if n.reports.closed && !n.killed {
				return fmt.Errorf("the job failed before %s", what)
			}
		case <-end:
			return fmt.Errorf("%s did not come within %v", what, limit)
		}
	}
	return nil
}

// advance releases events, and returns the checksum of a complete checkpoint that covers them.
func (n *nexmarkRun) advance(events int64) (sum nexmark.Checksum, err error) {
	n.release(events)
	if err := n.listenUntil("the last event", stepLimit, func() bool { return allAre(n.reports.reached, events) }); err != nil {
		return sum, err
	}
	if n.system == flink {
		err = requestFlinkCheckpoint()
	} else {
		n.tell("at", &n.at, events)
		n.release(events) // This wakes the spouts.
	}
	if err != nil {
		return sum, err
	}
	err = n.listenUntil("the checkpoint", stepLimit, func() (found bool) {
		sum, found = n.reports.covering(events)
		return found
	})
	return sum, err
}

// advanceTo is like advance, and checks the checksum.
func (n *nexmarkRun) advanceTo(events int64, want nexmark.Checksum) error {
	got, err := n.advance(events)
	if err == nil && got != want {
		return fmt.Errorf("the checksum is %+v, and the plain computation gives %+v", got, want)
	}
	return err
}

func requestFlinkCheckpoint() error {
	const jobs = "http://127.0.0.1:8081/jobs"
	response, err := http.Get(jobs)
	if err != nil {
		return err
	}
	var list struct{ Jobs []struct{ ID string } }
	if err := errors.Join(json.NewDecoder(response.Body).Decode(&list), response.Body.Close()); err != nil {
		return err
	}
	if len(list.Jobs) != 1 {
		return fmt.Errorf("there are %d jobs on Flink", len(list.Jobs))
	}
	response, err = http.Post(jobs+"/"+list.Jobs[0].ID+"/checkpoints", "application/json", strings.NewReader("{}"))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusAccepted {
		err = fmt.Errorf("the request for a checkpoint got %s", response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

// settle waits until compilers and compactions have stopped, so that the next step does not pay for them.
// A system that never rests is measured as it is.
func (n *nexmarkRun) settle() {
	const pause, quiet, longest = 250 * time.Millisecond, 0.25, 15 * time.Second
	before, _ := n.cpuSeconds() // measure makes the same call, and reports its error.
	for began := time.Now(); time.Since(began) < longest; {
		time.Sleep(pause)
		after, _ := n.cpuSeconds()
		if after-before < quiet*pause.Seconds() {
			return
		}
		before = after
	}
}

// measure warms up on the first events, and measures the rest up to the checkpoint that covers them.
// The warm-up has two steps, since a JVM compiles some code again after it has seen the first pause and checkpoint.
func (n *nexmarkRun) measure(f measurements, warm, events int64, want nexmark.Checksum) error {
	defer n.watchMemory(f)()
	for _, step := range []int64{warm / 4, warm} {
		if _, err := n.advance(step); err != nil {
			return err
		}
	}
	n.settle()
	compilerBefore, kernelBefore := n.overheads()
	cpuBefore, errBefore := n.cpuSeconds()
	began := time.Now()
	err := n.advanceTo(events, want)
	wall := time.Since(began).Seconds()
	cpuAfter, errAfter := n.cpuSeconds()
	if err := errors.Join(errBefore, err, errAfter); err != nil {
		return err
	}
	cpu, measured := cpuAfter-cpuBefore, float64(nexmark.Partitions*(events-warm))
	f[coreRate], f[eventRate] = []float64{measured / cpu / 1e6}, []float64{measured / wall / 1e6}
	f[eventCost], f[measuredTime] = []float64{cpu / measured * 1e9}, []float64{wall}
	compiler, kernel := n.overheads()
	f[kernelShare] = []float64{100 * (kernel - kernelBefore) / cpu}
	if n.system == flink {
		f[compilerShare] = []float64{100 * (compiler - compilerBefore) / cpu}
	}
	return nil
}

// overheads returns the seconds of CPU time in the JVMs' compiler threads, and in the kernel.
// They are only logged, so it skips what it cannot read.
func (c *cluster) overheads() (compiler, kernel float64) {
	family, _ := c.processes()
	for _, p := range family {
		kernel += procfs.ProcStat{STime: p.STime}.CPUTime()
		threads, _ := procfs.AllThreads(p.PID)
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && strings.Contains(stat.Comm, "CompilerThre") {
				compiler += stat.CPUTime()
			}
		}
	}
	return compiler, kernel
}

// storedBytes returns the size of the checkpoint store.
func (n *nexmarkRun) storedBytes() (total int64, err error) {
	store := n.path("checkpoints")
	if n.system == gust {
		store = n.path("nimbus/nimbus/blobs/state")
	}
	err = filepath.WalkDir(store, func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			total += info.Size()
		}
		if errors.Is(err, fs.ErrNotExist) && name != store { // An old checkpoint's file was deleted meanwhile.
			return nil
		}
		return err
	})
	return total, err
}
