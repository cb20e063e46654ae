//go:build linux

package main

import (
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"
)

const (
	// A cluster's workers are killed in turn, at most maxKills times. No kill begins after killTime.
	maxKills = 4
	killTime = 12 * time.Second
	// restTime comes before each kill. It is enough for a checkpoint, and for start-up work to end.
	restTime = 3 * time.Second
)

// killWorkers returns the seconds from each kill to fresh results. Under exactly once, it then checks every count.
// Storm's job keeps its counts in memory, and loses them.
func (w *wordRun) killWorkers() (seconds []float64, err error) {
	for began := time.Now(); len(seconds) < maxKills && time.Since(began) < killTime; {
		took, err := w.killOldestWorker()
		if err != nil {
			return nil, err
		}
		seconds = append(seconds, took.Seconds())
	}
	if w.exactlyOnce() {
		w.awaitCounts() // The sources catch up.
		_, err = w.check()
	}
	return seconds, err
}

// killOldestWorker releases a line each millisecond after the kill. It returns the time until the process that took
// over has counted a word of one of those lines. It does not wait for tuples that were lost with the worker.
func (w *wordRun) killOldestWorker() (time.Duration, error) {
	kill := w.kill
	if w.standby && w.addStandby != nil {
		w.addStandby()
		kill = func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) } // A new JVM would take CPU time from the recovery.
	}
	w.listen(restTime)
	before, err := w.awaitWorkers()
	if err != nil {
		return 0, err
	}
	old := maps.Clone(w.want)
	if !w.exactlyOnce() {
		// The new worker has no counts and no position. So it starts at a fresh line, and any count is fresh.
		w.skipToIndex()
		clear(old)
	}
	killed := time.Now()
	if err := kill(before[0]); err != nil {
		return 0, err
	}
	for ticks, end := time.Tick(time.Millisecond), time.After(waitLimit); ; {
		select {
		case <-ticks:
			w.releaseLines(1)
		case m := <-w.messages:
			w.record(m)
			if m.isResult() && !slices.Contains(before, m.pid) && m.number > old[m.text] {
				return m.arrived.Sub(killed), nil
			}
		case <-end:
			return 0, errors.New("no fresh result came after the kill")
		}
	}
}
