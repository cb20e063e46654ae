package checkpoint

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/storage/kv"
)

func sortedChanges(changes map[string]string) func() func(*kv.Record) bool {
	return func() func(*kv.Record) bool {
		keys := slices.Sorted(maps.Keys(changes))
		return func(r *kv.Record) bool {
			if len(keys) == 0 {
				return false
			}
			*r, keys = kv.Record{Key: []byte(keys[0]), Value: []byte(changes[keys[0]])}, keys[1:]
			return true
		}
	}
}

func (f *fleet) checkRow(row string) {
	f.t.Helper()
	got, want := map[string]string{}, maps.Clone(f.now)
	maps.DeleteFunc(want, func(key, _ string) bool { return !strings.HasPrefix(key, row) })
	must(f.t, f.memberOf(row).State(f.t.Context(), nil).Scan([]byte(row), []byte(row+"\xff"), func(key, value []byte) bool {
		got[string(key)] = string(value)
		return true
	}))
	if !maps.Equal(got, want) {
		f.t.Fatalf("the row %q is %q, want %q", row, got, want)
	}
}

// Sorted writes, single writes and deletions replace each other, within one checkpoint and across several.
func TestSortedWritesAgreeWithAMap(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 6))
		f := newFleet(t, []string{"", t.TempDir(), t.TempDir()}[seed%3])
		must(t, f.resume(1))
		anyRow := func() string {
			return groupKey("a", fmt.Sprint(random.IntN(2)), random.IntN(4), fmt.Sprint("\x01", random.IntN(3)))
		}
		anyKey := func() string { return fmt.Sprint(anyRow(), random.IntN(3)) }
		for step := range 150 {
			m, changes := f.members[0], map[string]string{}
			for range 1 + random.IntN(10) {
				changes[anyKey()] = fmt.Sprint(step)
			}
			state, size := m.State(t.Context(), nil), []int{0, minSorted, minSorted}[random.IntN(3)]
			switch roll := random.IntN(20); {
			case roll < 7:
				must(t, state.WriteSorted(sortedChanges(changes), size, m.journal))
				maps.Copy(f.now, changes)
			case roll < 10:
				m.journal.AppendSorted(sortedChanges(changes))
				must(t, state.WriteSorted(sortedChanges(changes), size, nil))
				maps.Copy(f.now, changes)
			case roll < 15:
				f.set(anyKey(), []string{"", fmt.Sprint("single ", step)}[random.IntN(2)])
			case roll < 16:
				m.Cut(m.journal)
			case roll < 19:
				f.commit()
				if left, _ := filepath.Glob(filepath.Join(f.options(0, 1).Dir, "spills/*/*/*"+sortedSuffix)); left != nil {
					t.Fatalf("the commit has left %q", left)
				}
			default:
				must(t, f.resume(1))
			}
			f.check()
			for range 10 {
				f.checkKey(anyKey())
				f.checkRow(anyRow())
			}
		}
	}
}

func TestALargeSortedWriteIsOneFileAndNoTree(t *testing.T) {
	f := newFleet(t, t.TempDir())
	must(t, f.resume(1))
	m, key := f.members[0], groupKey("a", "t", 0, "")
	must(t, m.State(t.Context(), nil).WriteSorted(sortedChanges(map[string]string{key: "value"}), minSorted, m.journal))
	f.now[key] = "value"
	files, _ := filepath.Glob(filepath.Join(f.options(0, 1).Dir, "spills/*/*/*"+sortedSuffix))
	if len(files) != 1 || !m.views.current.changes[0].treeIsEmpty() {
		t.Fatalf("got the files %q, and the tree is empty: %v", files, m.views.current.changes[0].treeIsEmpty())
	}
	f.check()
}

func TestSortedWritesDoNotPileUpAJournalsBuffers(t *testing.T) {
	f := newFleet(t, t.TempDir())
	must(t, f.resume(1))
	m := f.members[0]
	for i := range 4 {
		f.set(groupKey("a", "single", i, ""), strings.Repeat(".", spillSize/2))
		changes := map[string]string{groupKey("a", "sorted", i, ""): "value"}
		must(t, m.State(t.Context(), nil).WriteSorted(sortedChanges(changes), minSorted, m.journal))
		maps.Copy(f.now, changes)
	}
	held := 0
	for _, r := range m.journal.older {
		if r.buffer != nil {
			held += len(r.buffer.data)
		}
	}
	if held > spillSize {
		t.Errorf("the journal holds %d bytes in memory, want at most %d", held, spillSize)
	}
	f.commit()
	must(t, f.resume(1))
	f.check()
}
