package kv

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gust-stream/gust/internal/testing/residue"
)

// Each round replaces all keys of one half, and scrubs while the other half is written.
func TestAScrubLeavesOnlyLiveValuesWhileWritesGoOn(t *testing.T) {
	dir, random, twin := t.TempDir(), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	s := openBadger(t, dir)
	write := func(half string, round int) {
		for i := range 1200 {
			r := set(fmt.Sprint(i, half), fmt.Sprintf("<%s %d>%*d", half, round, []int{10, 900, 900, 2000}[random.IntN(4)], i))
			twin[string(r.Key)], r.Deleted = string(r.Value), random.IntN(5) == 0
			if r.Deleted {
				delete(twin, string(r.Key))
			}
			must(t, s.Write([]Record{r}))
		}
	}
	write("left", 0)
	for round := 1; round < 5; round++ {
		old := fmt.Sprintf("<left %d>", round-1)
		write("left", round)
		if len(residue.Find(t, old, dir)) == 0 {
			t.Fatalf("no file holds %s before the scrub", old)
		}
		// A scrub that fails leaves its runs sealed, and the next takes them over.
		if round%2 == 0 {
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			if err := Scrub(cancelled, s); !errors.Is(err, context.Canceled) {
				t.Fatalf("a cancelled scrub returned %v", err)
			}
			write("right", round)
			expect(t, s, "", "", twin)
		}
		var scrub sync.WaitGroup
		var err error
		scrub.Go(func() { err = Scrub(t.Context(), s) })
		write("right", round)
		expect(t, s, "", "", twin)
		scrub.Wait()
		must(t, err)
		expect(t, s, "", "", twin)
		if files := residue.Find(t, old, dir); len(files) > 0 {
			t.Fatalf("%s is still in %q", old, files)
		}
	}
}

func TestAScrubKeepsFullValueFilesThatHoldNoGarbage(t *testing.T) {
	dir, twin := t.TempDir(), map[string]string{}
	s := openBadger(t, dir)
	for _, key := range []string{"a", "b", "c", "d"} {
		twin[key] = strings.Repeat(key, segmentSize/2)
		must(t, s.Write([]Record{set(key, twin[key])}))
	}
	delete(twin, "c")
	must(t, s.Write([]Record{{Key: []byte("c"), Deleted: true}}))
	must(t, Scrub(t.Context(), s))
	expect(t, s, "", "", twin)
	files, err := filepath.Glob(filepath.Join(dir, "values", "*"))
	must(t, err)
	if want := []string{filepath.Join(dir, "values", "1"), filepath.Join(dir, "values", "3")}; !slices.Equal(files, want) {
		t.Errorf("the value files are %q, want %q", files, want)
	}
}

func TestAScrubThatFailsGivesItsSpaceBack(t *testing.T) {
	dir, twin := t.TempDir(), map[string]string{"a": strings.Repeat("a", largeValue)}
	s := openBadger(t, dir)
	must(t, s.Write([]Record{set("a", twin["a"])}))
	// The first table is the memtable's. A folder takes the name of the second.
	must(t, os.MkdirAll(filepath.Join(dir, "badger", "000002.sst", "full"), 0o700))
	if err := Scrub(t.Context(), s); err == nil {
		t.Fatal("the scrub did not fail")
	}
	if files := residue.Find(t, twin["a"], dir); len(files) != 1 {
		t.Errorf("the value is in %q", files)
	}
	expect(t, s, "", "", twin)
	must(t, Scrub(t.Context(), s))
	expect(t, s, "", "", twin)
}

// The task of an abandoned attempt may hang in a scan for ever.
func TestCloseRemovesTheFilesBeforeItWaitsForAScan(t *testing.T) {
	dir := t.TempDir()
	s := openBadger(t, dir)
	must(t, s.Load(loadAll(set("a", "secret"), set("b", strings.Repeat("secret", largeValue)))))
	if files := residue.Find(t, "secret", dir); len(files) != 2 {
		t.Fatalf("the text is in %q", files)
	}
	closed := make(chan error, 1)
	must(t, s.Scan(nil, nil, func(_, _ []byte) bool {
		go func() { closed <- s.Close() }()
		residue.AwaitGone(t, "secret", dir)
		return false
	}))
	must(t, <-closed)
}
