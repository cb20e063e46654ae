//go:build linux

package main

import (
	"fmt"
	"log"
	"syscall"
	"time"

	"github.com/gust-stream/gust/internal/nexmark"
)

const (
	// restartKills is the number of kills after which the worker is started again at once.
	restartKills = 3
	// standbyKills is the number of further kills, in a system that can keep a standby ready.
	standbyKills = 2
	// killEvents is the number of each partition's events that are released after a kill.
	killEvents = 5000
)

// recover kills workers in turn, once that many events are in a checkpoint. It returns the seconds that each recovery took.
// If the system can use a standby, both ways are tried, and the quicker one counts.
func (n *nexmarkRun) recover(events int64, want func(events int64) nexmark.Checksum) ([]float64, error) {
	repeat := func(kills int, prepare func(), kill func(pid int) error) (seconds []float64, err error) {
		for range kills {
			prepare()
			events += killEvents
			took, err := n.killOldest(kill, events, want(events))
			if err != nil {
				return nil, err
			}
			seconds = append(seconds, took.Seconds())
		}
		return seconds, nil
	}
	restarted, err := repeat(restartKills, func() {}, n.kill)
	if err != nil || n.addStandby == nil {
		return restarted, err
	}
	replaced, err := repeat(standbyKills, n.addStandby, func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) })
	if err != nil {
		return nil, err
	}
	log.Printf("  recoveries in s: %.3g with a restart, %.3g with a standby", restarted, replaced)
	if median(replaced) < median(restarted) {
		return replaced, nil
	}
	return restarted, nil
}

// killOldest kills a worker and then releases more events. It returns the time until every sink has a result of those.
// One sink would not do, since the other worker can give results before it knows of the loss.
func (n *nexmarkRun) killOldest(kill func(pid int) error, events int64, want nexmark.Checksum) (time.Duration, error) {
	n.settle()
	workers := n.release(events - killEvents)
	if len(workers) != n.workers {
		return 0, fmt.Errorf("there are %d workers, want %d", len(workers), n.workers)
	}
	n.killed, n.reports = true, newNexmarkReports()
	began := time.Now()
	if err := kill(workers[0]); err != nil {
		return 0, err
	}
	n.release(events)
	if err := n.listenUntil("a fresh result", waitLimit, func() bool { return len(n.reports.fresh) == n.tasks }); err != nil {
		return 0, err
	}
	took := time.Since(began)
	n.settle() // Flink refuses a checkpoint until all its tasks run.
	return took, n.advanceTo(events, want)
}
