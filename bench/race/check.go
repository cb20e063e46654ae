//go:build linux

package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// checkCounts compares a job's counts with a plain computation's, and returns how many duplicates it has counted.
// No guarantee allows too few. Only at least once allows too many.
func checkCounts(got, want map[string]int64, exactlyOnce bool) (duplicates int64, err error) {
	for key := range got {
		if want[key] == 0 {
			return 0, fmt.Errorf("%q is counted, but is not in the input", key)
		}
	}
	for key, count := range want {
		if got[key] < count || exactlyOnce && got[key] > count {
			return 0, fmt.Errorf("%q has the count %d, want %d", key, got[key], count)
		}
		duplicates += got[key] - count
	}
	return duplicates, nil
}

// checkTop does the same for a list of the most frequent keys. Duplicates can lift a key into the list, so the list
// is checked against its own counts: it must be in order, and no key that it leaves out may rank above its last.
func checkTop(top []message, want map[string]int64, exactlyOnce bool) (duplicates int64, err error) {
	got, listed := map[string]int64{}, map[string]int64{}
	for _, m := range top {
		got[m.text], listed[m.text] = m.number, want[m.text]
	}
	if duplicates, err = checkCounts(got, listed, exactlyOnce); err != nil {
		return 0, err
	}
	counts := maps.Clone(want)
	maps.Copy(counts, got)
	ranking := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for i, m := range top {
		if i >= len(ranking) || m.text != ranking[i] {
			return 0, fmt.Errorf("%q does not belong in place %d", m.text, i+1)
		}
	}
	return duplicates, nil
}
