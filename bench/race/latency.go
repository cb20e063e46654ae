//go:build linux

package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// timeWords releases a line each millisecond, and measures the delay from the time that a line was due to the
// count of each of its words. After the warm-up at full speed comes a shorter one at this rate, which runs other code.
func timeWords(e entry) (measurements, error) {
	f := measurements{}
	return f, onWords(e, func(w *wordRun) error {
		if _, _, err := w.runFlatOut(e.warmUpTime(), 0); err != nil {
			return err
		}
		if err := w.pause(); err != nil {
			return err
		}
		if _, err := w.check(); err != nil {
			return err
		}
		if _, err := w.pace(e.warmUpTime() / 4); err != nil {
			return err
		}
		for range samplesPerRun {
			delays, err := w.pace(steady / samplesPerRun)
			if err != nil {
				return err
			}
			f[medianLatency] = append(f[medianLatency], quantile(delays, 0.5))
			f[tailLatency] = append(f[tailLatency], quantile(delays, 0.99))
		}
		link, err := w.paceLink(steady / samplesPerRun)
		if err != nil {
			return err
		}
		f[linkLatency] = []float64{quantile(link, 0.99)}
		_, err = w.check()
		return err
	})
}

// pace returns the delay of each word. A word's nth count belongs to the nth line that has the word.
func (w *wordRun) pace(length time.Duration) (delays []float64, err error) {
	first, lines := w.next, max(length.Milliseconds(), 1)
	waiting := map[string][]int64{}
	for i := range lines {
		for _, word := range w.corpus.line(first + i) {
			waiting[word] = append(waiting[word], i)
		}
	}
	w.corpus.count(w.want, first, first+lines, 1)
	w.next += lines
	due := eachMillisecond(lines, func(i int64) { w.release(first + i + 1) })
	for len(delays) < int(lines*wordsPerLine) {
		m, err := w.result()
		if err != nil {
			return nil, err
		}
		w.record(m)
		if len(waiting[m.text]) == 0 {
			continue // This is a duplicate, which the last check judges.
		}
		delays = append(delays, float64(m.arrived.Sub(due(waiting[m.text][0])).Microseconds()))
		waiting[m.text] = waiting[m.text][1:]
	}
	return delays, nil
}

// paceLink times messages that the workers echo without passing them to a task. That delay is part of every
// result's delay.
func (w *wordRun) paceLink(length time.Duration) (delays []float64, err error) {
	messages, echoes := max(length.Milliseconds(), 1), map[int]int64{}
	due := eachMillisecond(messages, func(int64) { w.tell("at", &w.at, 0) })
	for range messages * int64(max(w.workers, 1)) {
		m, err := w.receiveOnly("at")
		if err != nil {
			return nil, err
		}
		delays = append(delays, float64(m.arrived.Sub(due(echoes[m.pid])).Microseconds()))
		echoes[m.pid]++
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
