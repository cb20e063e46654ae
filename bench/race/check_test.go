//go:build linux

package main

import (
	"errors"
	"io"
	"maps"
	"slices"
	"testing"
	"time"
)

// refused stands for an error, in place of a number of duplicates.
const refused = -1

func outcome(duplicates int64, err error) int64 {
	if err != nil {
		return refused
	}
	return duplicates
}

func TestCountsAreCheckedByTheirGuarantee(t *testing.T) {
	want := map[string]int64{"a": 3, "b": 1}
	for name, c := range map[string]struct {
		got                      map[string]int64
		atLeastOnce, exactlyOnce int64
	}{
		"equal":                {map[string]int64{"a": 3, "b": 1}, 0, 0},
		"duplicates":           {map[string]int64{"a": 5, "b": 2}, 3, refused},
		"too few":              {map[string]int64{"a": 2, "b": 1}, refused, refused},
		"only the sum is good": {map[string]int64{"a": 2, "b": 2}, refused, refused},
		"a missing word":       {map[string]int64{"a": 3}, refused, refused},
		"an unknown word":      {map[string]int64{"a": 3, "b": 1, "c": 1}, refused, refused},
	} {
		loose, strict := outcome(checkCounts(c.got, want, false)), outcome(checkCounts(c.got, want, true))
		if loose != c.atLeastOnce || strict != c.exactlyOnce {
			t.Errorf("%s: got %d and %d, want %d and %d", name, loose, strict, c.atLeastOnce, c.exactlyOnce)
		}
	}
}

func TestListsAreCheckedByTheirGuarantee(t *testing.T) {
	want := map[string]int64{"a": 9, "b": 5, "c": 5, "d": 1}
	list := func(first string, firstCount int64, second string, secondCount int64) []message {
		return []message{{text: first, number: firstCount}, {text: second, number: secondCount}}
	}
	for name, c := range map[string]struct {
		top                      []message
		atLeastOnce, exactlyOnce int64
	}{
		"equal":                  {list("a", 9, "b", 5), 0, 0},
		"duplicates":             {list("a", 11, "b", 5), 2, refused},
		"lifted by a duplicate":  {list("a", 9, "c", 6), 1, refused},
		"too few":                {list("a", 8, "b", 5), refused, refused},
		"out of order":           {list("b", 5, "a", 9), refused, refused},
		"a tie in a wrong order": {list("a", 9, "c", 5), refused, refused},
		"a topic left out":       {list("b", 5, "c", 5), refused, refused},
		"a topic twice":          {list("a", 9, "a", 9), refused, refused},
		"an unknown topic":       {list("a", 9, "e", 7), refused, refused},
	} {
		loose, strict := outcome(checkTop(c.top, want, false)), outcome(checkTop(c.top, want, true))
		if loose != c.atLeastOnce || strict != c.exactlyOnce {
			t.Errorf("%s: got %d and %d, want %d and %d", name, loose, strict, c.atLeastOnce, c.exactlyOnce)
		}
	}
}

func TestTheCorpusIsCountedAsALoopWould(t *testing.T) {
	c := corpus{{"a", "b"}, {"a", "a"}, {"c", "b"}}
	for first := range int64(4) {
		for end := range int64(20) {
			for step := int64(1); step <= 3; step++ {
				got, want := map[string]int64{}, map[string]int64{}
				c.count(got, first, end, step)
				for number := first; number < end; number += step {
					for _, word := range c[number%3] {
						want[word]++
					}
				}
				if !maps.Equal(got, want) {
					t.Fatalf("from %d to %d by %d: got %v, want %v", first, end, step, got, want)
				}
			}
		}
	}
}

func TestTheCorpusIsSkewedAndBeginsWithEveryWord(t *testing.T) {
	c, index, all := newCorpus(), map[string]int64{}, map[string]int64{}
	c.count(index, 0, indexLines, 1)
	c.count(all, 0, corpusLines, 1)
	if len(c) != corpusLines || len(index) != distinctWords || len(all) != distinctWords {
		t.Errorf("%d lines have %d words, and the index has %d", len(c), len(all), len(index))
	}
	// The harmonic number of 10,000 is 9.79, so 990,000 words have the first 101,000 times.
	if first, tenth := all[c[0][0]], all[c[0][9]]; first < 99_000 || first > 103_000 || tenth < 9_600 || tenth > 10_600 {
		t.Errorf("the first word occurs %d times, and the tenth %d times", first, tenth)
	}
}

func TestRatesLeaveOutTheWarmUpAndShowAStall(t *testing.T) {
	start := time.Unix(1000, 0)
	replay := func(seconds ...int) progress {
		return func() (float64, time.Time, error) {
			if len(seconds) == 0 {
				return 0, time.Time{}, io.EOF
			}
			at := start.Add(time.Duration(seconds[0]) * time.Second)
			seconds = seconds[1:]
			return 8, at, nil
		}
	}
	warm, length := start.Add(5*time.Second), 2*samplesPerRun*time.Second
	rates, err := sampleRates(replay(1, 4, 6, 7, 8, 10, 26, 30, 32), warm, length)
	if want := []float64{8, 4, 0.5, 2}; err != nil || !slices.Equal(rates, want) {
		t.Errorf("got %v and %v, want %v", rates, err, want)
	}
	if rates, err := sampleRates(replay(6, 8, 29), warm, length); !errors.Is(err, io.EOF) {
		t.Errorf("a run that ended early gives %v and %v", rates, err)
	}
}
