//go:build linux

package main

import (
	"fmt"
	"log"
	"maps"
	"math"
	"slices"
	"time"
)

// A wordRun is word count on one cluster.
type wordRun struct {
	*cluster
	corpus corpus
	// next is the first line that has not been released.
	next int64
	// want has each word's count by a plain computation, and got has the count that the job reported last.
	want, got map[string]int64
	// started is the time from the start of the first daemon to the first result.
	started time.Duration
}

// onWords measures from the moment that each worker has a source and a counter.
func onWords(e entry, measure func(*wordRun) error) error {
	text, err := sharedCorpus()
	if err != nil {
		return err
	}
	return onCluster(e, "words", corpusFile(), func(c *cluster) error {
		first, err := c.result()
		if err != nil {
			return err
		}
		if _, err := c.awaitWorkers(); err != nil {
			return err
		}
		return measure(&wordRun{cluster: c, corpus: text, want: map[string]int64{}, got: map[string]int64{}, started: first.arrived.Sub(c.began)})
	})
}

// countWords measures the start, the steady rate, the memory and the recovery of one cluster.
func countWords(e entry) (measurements, error) {
	f := measurements{}
	return f, onWords(e, func(w *wordRun) error {
		stopWatching := w.watchMemory(f)
		rates, counted, err := w.runFlatOut(e.warmUpTime(), steady)
		stopWatching()
		if err != nil {
			return err
		}
		if err := w.pause(); err != nil {
			return err
		}
		duplicates, err := w.check()
		if err != nil {
			return err
		}
		var input int64
		for _, count := range w.want {
			input += count
		}
		// A rollback repeats work too, but leaves no trace in the counts.
		repeated := max(duplicates, counted-input)
		log.Printf("  the counts of %d words are right, with %d duplicates; %d words were counted again", input, duplicates, repeated)
		for _, rate := range rates {
			f[wordRate] = append(f[wordRate], rate/1e6*float64(input)/float64(input+repeated))
		}
		f[coldStart] = []float64{w.started.Seconds()}
		if e.kills {
			f[recovery], err = w.killWorkers()
		}
		return err
	})
}

// runFlatOut releases endless input. It returns the steady rates, and how many words the counters have taken in.
func (w *wordRun) runFlatOut(warm, length time.Duration) (rates []float64, counted int64, err error) {
	if err := w.reportFrom(math.MaxInt64); err != nil {
		return nil, 0, err
	}
	w.release(math.MaxInt64)
	defer w.profileAfter(warm, "words")()
	byWorker := map[int]int64{}
	defer w.logLoad(byWorker)()
	rates, err = sampleRates(func() (float64, time.Time, error) {
		m, err := w.receiveOnly(countedMessage)
		counted += m.number
		byWorker[m.pid] += m.number
		return float64(m.number), m.arrived, err
	}, time.Now().Add(warm), length)
	return rates, counted, err
}

// logLoad returns a function that logs how busy the cores have been meanwhile, and how the skew has divided the words.
func (w *wordRun) logLoad(byWorker map[int]int64) func() {
	began := time.Now()
	before, _ := w.cpuSeconds() // cluster.stop lists the processes too, and reports the error.
	return func() {
		after, _ := w.cpuSeconds()
		log.Printf("  %.2f cores were busy; the workers counted %v words", (after-before)/time.Since(began).Seconds(), slices.Sorted(maps.Values(byWorker)))
	}
}

// pause stops the sources, and computes the counts of the lines that they have emitted.
func (w *wordRun) pause() error {
	w.release(paused)
	for tasks, stopped := int64(w.tasks), map[int64]bool{}; len(stopped) < w.tasks; {
		m, err := w.receiveOnly(pausedMessage)
		if err != nil {
			return err
		}
		index := m.number % tasks
		if stopped[index] {
			return fmt.Errorf("source %d has paused twice", index)
		}
		stopped[index] = true
		w.corpus.count(w.want, index, m.number, tasks)
		w.next = max(w.next, m.number)
	}
	return w.reportFrom(0)
}

// skipToIndex moves every source to the start of the corpus. The sources must be paused, or have emitted all
// released lines.
func (w *wordRun) skipToIndex() {
	w.next = (w.next/corpusLines + 1) * corpusLines
	w.tell("from", &w.from, w.next)
}

func (w *wordRun) releaseLines(lines int64) {
	w.corpus.count(w.want, w.next, w.next+lines, 1)
	w.next += lines
	w.release(w.next)
}

// check sends each word once more, so that the job reports every count, and compares them.
func (w *wordRun) check() (duplicates int64, err error) {
	w.skipToIndex()
	w.releaseLines(indexLines)
	w.awaitCounts()
	w.listen(500 * time.Millisecond) // A count that is too high may still come.
	return checkCounts(w.got, w.want, w.exactlyOnce())
}

// awaitCounts waits until no count is too low, or for waitLimit. Tuples may still be in a batch, or need a replay.
func (w *wordRun) awaitCounts() {
	for end := time.Now().Add(waitLimit); time.Now().Before(end); {
		w.listen(100 * time.Millisecond)
		if _, err := checkCounts(w.got, w.want, false); err == nil {
			return
		}
	}
}

// listen records the counts that the job reports in this time.
func (w *wordRun) listen(length time.Duration) {
	for end := time.After(length); ; {
		select {
		case m := <-w.messages:
			w.record(m)
		case <-end:
			return
		}
	}
}

func (w *wordRun) record(m message) {
	if m.isResult() {
		w.got[m.text] = m.number
	}
}
