//go:build linux

package main

import (
	"fmt"
	"math"
	"time"
)

const roundLength = 3 * time.Second

// Flags can change these, for a short trial.
var (
	warmUp = 20 * time.Second
	rounds = 5
)

// A wordRun is word count on one cluster.
type wordRun struct {
	*cluster
	*corpus
	// passes is how many times the corpus has been counted.
	passes int64
}

// onWords measures from the moment that the first line has been counted.
func onWords(e entry, keys int64, measure func(*wordRun) error) error {
	text, err := newCorpus(keys)
	if err != nil {
		return err
	}
	return onCluster(e, "words", text.file, func(c *cluster) error {
		w := &wordRun{cluster: c, corpus: text}
		if _, err := w.awaitLine(0); err != nil {
			return err
		}
		return measure(w)
	})
}

// awaitLine waits until all of a line's words have their right counts, and returns the time of the last one.
func (w *wordRun) awaitLine(line int64) (time.Time, error) {
	for seen := 0; ; {
		m, err := w.result()
		if w.lineOf(m) == line {
			seen++
		}
		if err != nil || seen == wordsPerLine {
			return m.arrived, err
		}
	}
}

// round counts the corpus this many more times, checks every word's count, and returns the words a second.
func (w *wordRun) round(passes int64) (float64, error) {
	w.passes += passes
	if err := w.reportFrom(w.passes * w.shuffles); err != nil {
		return 0, err
	}
	began := time.Now()
	w.release(w.passes * corpusLines)
	for seen := map[string]bool{}; len(seen) < int(w.keys); {
		m, err := w.result()
		if err != nil {
			return 0, err
		}
		if m.number != w.passes*w.shuffles || w.lines[m.text] == nil || seen[m.text] {
			return 0, fmt.Errorf("%q is reported at %d, and every word should be once, at %d", m.text, m.number, w.passes*w.shuffles)
		}
		seen[m.text] = true
	}
	return float64(passes*corpusLines*wordsPerLine) / time.Since(began).Seconds(), nil
}

// warm runs at full speed, and returns how many passes make a round.
func (w *wordRun) warm() (passes int64, err error) {
	passes = 1
	for began := time.Now(); time.Since(began) < warmUp && err == nil; {
		var rate float64
		rate, err = w.round(passes)
		passes = int64(math.Ceil(rate * roundLength.Seconds() / (corpusLines * wordsPerLine)))
	}
	return passes, err
}

func countWords(keys int64) func(entry) (measurements, error) {
	return func(e entry) (measurements, error) {
		f := measurements{}
		return f, onWords(e, keys, func(w *wordRun) error {
			defer w.watchMemory(f)()
			passes, err := w.warm()
			for i := 0; i < rounds && err == nil; i++ {
				var rate, mb float64
				if rate, err = w.round(passes); err == nil {
					mb, _, err = w.resident()
				}
				f[wordRate], f[memory] = append(f[wordRate], rate/1e6), append(f[memory], mb)
			}
			if err != nil {
				return err
			}
			return w.reportFrom(0) // This fails if any count went too high.
		})
	}
}

// startCold times three cold starts.
func startCold(e entry) (measurements, error) {
	f := measurements{}
	for range min(3, rounds) {
		err := onWords(e, usualKeys, func(w *wordRun) error {
			f[coldStart] = append(f[coldStart], time.Since(w.began).Seconds())
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// startAndKill times three cold starts, each followed by a worker's kill. A fresh
// result is one from a line that was released after the kill.
func startAndKill(e entry) (measurements, error) {
	f := measurements{}
	for range min(3, rounds) {
		err := onWords(e, usualKeys, func(w *wordRun) error {
			f[coldStart] = append(f[coldStart], time.Since(w.began).Seconds())
			time.Sleep(10 * time.Second) // Wait for the start-up work to end, and for some checkpoints.
			workers := w.release(1)
			if len(workers) != 1 {
				return fmt.Errorf("there are %d workers", len(workers))
			}
			killed := time.Now()
			if err := w.kill(workers[0]); err != nil {
				return err
			}
			w.release(2)
			fresh, err := w.awaitLine(1)
			f[recovery] = append(f[recovery], fresh.Sub(killed).Seconds())
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}
