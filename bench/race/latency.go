//go:build linux

package main

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// timeWords releases a line each millisecond, and measures the delay from the time that a line was due to the
// count of each of its words. The first two rounds warm up the code that runs only at a low rate.
func timeWords(e entry) (measurements, error) {
	f := measurements{}
	return f, onWords(e, usualKeys, func(w *wordRun) error {
		if _, err := w.warm(); err != nil {
			return err
		}
		if err := w.reportFrom(0); err != nil {
			return err
		}
		const lines = int64(roundLength / time.Millisecond)
		for i := range int64(2 + rounds) {
			delays, err := w.pace(w.passes*corpusLines+i*lines, lines)
			if err != nil {
				return err
			}
			link, err := w.paceLink(lines / 3)
			if err != nil {
				return err
			}
			if i >= 2 {
				f[linkLatency] = append(f[linkLatency], quantile(link, 0.99))
				f[medianLatency], f[tailLatency] = append(f[medianLatency], quantile(delays, 0.5)), append(f[tailLatency], quantile(delays, 0.99))
			}
		}
		return nil
	})
}

func (w *wordRun) pace(first, lines int64) (delays []float64, err error) {
	due := eachMillisecond(lines, func(i int64) { w.release(first + i + 1) })
	for range lines * wordsPerLine {
		m, err := w.result()
		if err != nil {
			return nil, err
		}
		line := w.lineOf(m)
		if line < first || line >= first+lines {
			return nil, fmt.Errorf("%q cannot have the count %d now", m.text, m.number)
		}
		delays = append(delays, float64(m.arrived.Sub(due(line-first)).Microseconds()))
	}
	return delays, nil
}

// paceLink times messages that the worker echoes without passing them to a task. That delay is part of every
// result's delay.
func (w *wordRun) paceLink(messages int64) (delays []float64, err error) {
	due := eachMillisecond(messages, func(int64) { w.tell("at", &w.at, 0) })
	for i := range messages {
		m, err := w.receive()
		if err != nil {
			return nil, err
		}
		if m.text != "at" {
			return nil, fmt.Errorf("one result too many: %s %d", m.text, m.number)
		}
		delays = append(delays, float64(m.arrived.Sub(due(i)).Microseconds()))
	}
	return delays, nil
}

// eachMillisecond sends n times, and returns when each was due.
func eachMillisecond(n int64, send func(i int64)) (due func(i int64) time.Time) {
	began := time.Now()
	due = func(i int64) time.Time { return began.Add(time.Duration(i+1) * time.Millisecond) }
	for i := range n {
		for wait := time.Until(due(i)); wait > 0; wait = time.Until(due(i)) {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(wait.Nanoseconds())), nil) // Go's own timers can be a millisecond late.
		}
		send(i)
	}
	return due
}
