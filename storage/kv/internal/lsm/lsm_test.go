package lsm

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

var tiny = Sizes{Memtable: 8 << 10, Table: 32 << 10, FreshRuns: 2}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares a range of the tree, by Walk and by Get, with that range of want.
func expect(t *testing.T, tree *Tree, from, to string, want map[string]string) {
	t.Helper()
	var got []string
	must(t, tree.Walk([]byte(from), []byte(to), func(key []byte, e Entry) bool {
		again, found, err := tree.Get(key)
		value, live := want[string(key)]
		if err != nil || (found && !again.Deleted) != live || string(again.Value) != value || string(e.Value) != value {
			t.Errorf("%q: walked %+v, got %+v (%v), want %q", key, e, again, err, value)
		}
		if !e.Deleted {
			got = append(got, string(key))
		}
		return !t.Failed()
	}))
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(k string) bool { return k < from || !before([]byte(k), []byte(to)) })
	if !slices.Equal(got, keys) {
		t.Fatalf("[%q, %q) has %d keys, want %d", from, to, len(got), len(keys))
	}
}

// Now and then a folder takes the name of a coming table, so that writing that table fails.
func TestAgreesWithAMapThroughFailedWrites(t *testing.T) {
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	for id := 1; id < 500; id += 1 + random.IntN(30) {
		for _, blocked := range []int{id, id + 1} { // the second fails the retry too
			must(t, os.MkdirAll(filepath.Join(dir, fmt.Sprintf("%06d.sst", blocked), "full"), 0o700))
		}
	}
	tree, want, failures := New(dir, tiny), map[string]string{}, 0
	randomKey := func() string { return fmt.Sprint(random.IntN(2500)) }
	for i := range 3500 {
		key, e := randomKey(), Entry{Value: fmt.Appendf(nil, "%0500d", i), Deleted: random.IntN(5) == 0}
		switch err := tree.Put([]byte(key), e); {
		case err != nil:
			failures++
		case e.Deleted:
			delete(want, key)
		default:
			want[key] = string(e.Value)
		}
		if i%350 == 0 {
			expect(t, tree, randomKey(), randomKey(), want)
		}
	}
	expect(t, tree, "", "", want)
	must(t, tree.Close())
	if failures == 0 || len(tree.levels) < 3 {
		t.Errorf("%d writes failed and there were %d levels, which leaves too much untested", failures, len(tree.levels))
	}
}

// The writer sets every key to a round's number, in order. So a walk that sees one moment
// finds at most two numbers, the higher one first.
func TestAWalkSeesOneMoment(t *testing.T) {
	const keys, rounds = 200, 15
	tree := New(t.TempDir(), tiny)
	write := func(round byte) {
		for key := range keys {
			if err := tree.Put(fmt.Appendf(nil, "%04d", key), Entry{Value: []byte{round}}); err != nil {
				t.Error(err)
			}
		}
	}
	write(0)
	var writer sync.WaitGroup
	writer.Go(func() {
		for round := range byte(rounds) {
			write(round + 1)
		}
	})
	for done := false; !done && !t.Failed(); {
		var seen []byte
		must(t, tree.Walk(nil, nil, func(_ []byte, e Entry) bool { seen = append(seen, e.Value[0]); return true }))
		slices.Reverse(seen)
		if len(seen) != keys || !slices.IsSorted(seen) || seen[keys-1]-seen[0] > 1 {
			t.Fatalf("a walk saw %v", seen)
		}
		done = seen[0] == rounds
	}
	writer.Wait()
	must(t, tree.Close())
}
