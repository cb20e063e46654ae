package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/kv"
)

// A tape is a journal that keeps all that it is given.
type tape []kv.Record

func (t *tape) Append(r kv.Record) error {
	r.Key, r.Value = slices.Clone(r.Key), slices.Clone(r.Value)
	*t = append(*t, r)
	return nil
}

func (t *tape) AppendSorted(open func() func(*kv.Record) bool) {
	var r kv.Record
	var last []byte
	for next := open(); next(&r); last = slices.Clone(r.Key) {
		if slices.Compare(last, r.Key) >= 0 {
			panic(fmt.Sprintf("%q comes after %q", r.Key, last))
		}
		_ = t.Append(r)
	}
}

// A layered store behaves as a checkpoint.State does: an upload shows what the journal
// was given up to a cut, and forgets the writes from before that cut.
type layered struct {
	kv.Store
	files, writes tape
	frozen        int // how many of the writes came before the cut
}

func (l *layered) Write(records []kv.Record) error {
	for _, r := range records {
		_ = l.writes.Append(r)
	}
	return l.Store.Write(records)
}

func (l *layered) cut(journal tape) { l.files, l.frozen = journal, len(l.writes) }

func (l *layered) upload() error {
	l.Store, l.writes, l.frozen = kv.NewMemory(), l.writes[l.frozen:], 0
	return l.Store.Write(slices.Concat(l.files, l.writes))
}

// A rig is a task's states, over a store that holds what a journal recorded.
type rig struct {
	*Keeper
	journal *tape
	store   *layered
	plain   *Map[int]
	table   *Table[int]
	merged  *Table[string] // concatenation shows any operand out of order
}

func newRig(t *testing.T, checkpoint tape, attempt uint32, budget int) *rig {
	r := &rig{journal: new(slices.Clone(checkpoint)), store: &layered{files: checkpoint}}
	fatal := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	fatal(r.store.upload())
	r.Keeper = NewKeeper(Config{Component: "c", Tasks: 1, Attempt: attempt, Store: r.store, Journal: r.journal, Budget: budget, Misuse: fatal, Broken: fatal})
	var errs [3]error
	r.plain, errs[0] = OpenMap(r.Keeper, "plain", Options[int]{})
	r.table, errs[1] = OpenTable(r.Keeper, "table", Options[int]{})
	r.merged, errs[2] = OpenTable(r.Keeper, "merged", Options[string]{Merge: func(a, b string) string { return a + b }})
	for _, err := range errs {
		fatal(err)
	}
	return r
}

func (k *Keeper) scope(key string) {
	k.Key, k.HasKey = tuple.KeyOf([]tuple.Value{tuple.String(key)}), true
}

type twin struct {
	plain  map[string]int
	table  map[[2]string]int
	merged map[[2]string]string
}

func (w twin) clone() twin {
	return twin{maps.Clone(w.plain), maps.Clone(w.table), maps.Clone(w.merged)}
}

func scanTwin[V any](m map[[2]string]V, key, from, to string) (rows []string) {
	for _, sub := range subkeys {
		if v, found := m[[2]string{key, sub}]; found && sub >= from && (to == "" || sub < to) {
			rows = append(rows, fmt.Sprintf("%q=%v", sub, v))
		}
	}
	return rows
}

func scanTable[V any](t *Table[V], from, to string) (rows []string) {
	t.Scan(from, to, func(sub string, v V) bool {
		rows = append(rows, fmt.Sprintf("%q=%v", sub, v))
		return true
	})
	return rows
}

// These subkeys are sorted, and chosen to expose mistakes in the escaping.
var subkeys = []string{"", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "\x01", "a", "a\x00", "a\x00b", "ab", "\xff", "\xff\xff"}

// Random operations, evictions, queries, checkpoints, uploads and restores must leave
// what plain maps hold, whether the cache is tiny or ample.
func TestStateAgreesWithPlainMaps(t *testing.T) {
	for seed := range uint64(24) {
		random, budget := rand.New(rand.NewPCG(seed, 1)), []int{1, 2000, 20_000, 1 << 30}[seed%4]
		r := newRig(t, nil, 1, budget)
		w := twin{map[string]int{}, map[[2]string]int{}, map[[2]string]string{}}
		saved, checkpoint := w.clone(), tape(nil)
		for step := range 4000 {
			same := func(what string, got, want any) {
				if fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("seed %d, step %d, %s: got %v, want %v", seed, step, what, got, want)
				}
			}
			key, sub := []string{"", "k", "k\xff", "\xffk", "a key too long for its cell"}[random.IntN(5)], subkeys[random.IntN(len(subkeys))]
			roll, both := random.IntN(100), [2]string{key, sub}
			if roll < 25 {
				key += sub
			}
			r.scope(key)
			r.ReadOnly = roll >= 70 && roll < 90 && random.IntN(2) == 0
			switch {
			case roll < 6:
				r.plain.Set(step)
				w.plain[key] = step
			case roll < 14:
				n, edit := r.plain.Begin()
				*n++
				r.plain.Commit(edit)
				w.plain[key]++
			case roll < 19:
				r.plain.Delete()
				delete(w.plain, key)
			case roll < 25:
				got, found := r.plain.Get()
				want, has := w.plain[key]
				same("Get", []any{got, found}, []any{want, has})
			case roll < 35:
				r.table.Set(sub, step)
				w.table[both] = step
			case roll < 40:
				r.table.Delete(sub)
				delete(w.table, both)
			case roll < 62:
				r.merged.Add(sub, fmt.Sprint(step, ","))
				w.merged[both] += fmt.Sprint(step, ",")
			case roll < 64:
				r.merged.Set(sub, "!")
				w.merged[both] = "!"
			case roll < 67:
				r.merged.Delete(sub)
				delete(w.merged, both)
			case roll < 68:
				r.merged.Scan(sub, "", func(sub, v string) bool {
					same("scan that deletes", v, w.merged[[2]string{key, sub}])
					r.merged.Delete(sub)
					delete(w.merged, [2]string{key, sub})
					return true
				})
				same("left by that scan", scanTwin(w.merged, key, sub, ""), []string{})
			case roll < 76:
				got, _ := r.merged.Get(sub)
				same("merged Get", got, w.merged[both])
			case roll < 86:
				to := subkeys[random.IntN(len(subkeys))]
				same("Scan", scanTable(r.table, sub, to), scanTwin(w.table, key, sub, to))
				same("merged Scan", scanTable(r.merged, sub, to), scanTwin(w.merged, key, sub, to))
			case roll < 90:
				all, keys, wantKeys := map[string]int{}, []string{}, map[string]bool{}
				for k, v := range r.plain.All {
					all[k.Values()[0].String()] += v
				}
				for k := range r.table.Keys {
					keys = append(keys, k.Values()[0].String())
				}
				for k := range w.table {
					wantKeys[k[0]] = true
				}
				same("All", all, w.plain)
				same("Keys", slices.Sorted(slices.Values(keys)), slices.Sorted(maps.Keys(wantKeys)))
			case roll < 98:
				for r.Snapshot() {
					continue
				}
				saved, checkpoint = w.clone(), slices.Clip(*r.journal)
				r.store.cut(checkpoint)
			case roll == 98:
				same("upload", r.store.upload(), nil)
			case random.IntN(8) == 0:
				r, w = newRig(t, checkpoint, r.Attempt+1, budget), saved.clone()
			}
			r.ReadOnly = false
			r.Trim()
			if r.used > budget {
				t.Fatalf("seed %d: %d bytes are cached, over %d", seed, r.used, budget)
			}
		}
	}
}

func TestAnEntryDeletedBeforeTheFirstEvictionStaysDeleted(t *testing.T) {
	r := newRig(t, nil, 1, 1<<20)
	for _, key := range []string{"deleted", "kept"} {
		r.scope(key)
		r.plain.Set(1)
	}
	for r.Snapshot() {
		continue
	}
	r.store.cut(*r.journal)
	if err := r.store.upload(); err != nil {
		t.Fatal(err)
	}
	r.scope("deleted")
	r.plain.Delete()
	r.Budget = 1
	r.Trim()
	if _, found := r.plain.Get(); found {
		t.Fatal("the checkpoint's value has come back")
	}
}

func TestOperandsOfAnEntryThatIsNeverReadStayBounded(t *testing.T) {
	r := newRig(t, nil, 1, 1)
	for range 500 {
		for _, key := range []string{"a", "b"} { // The keys are written in a fixed order, so a fold by count would miss one.
			r.scope(key)
			r.merged.Add("", "x")
			r.Trim()
		}
	}
	records := 0
	if err := r.Store.Scan(nil, nil, func(_, _ []byte) bool { records++; return true }); err != nil || records > 300 {
		t.Fatalf("%d records for two entries, %v", records, err)
	}
	if got, _ := r.merged.Get(""); len(got) != 500 {
		t.Fatalf("merged %d of 500", len(got))
	}
}

func TestCheckpointWritesOnlyWhatWasAddedToALargeValue(t *testing.T) {
	r := newRig(t, nil, 1, 1<<30)
	r.scope("k")
	r.merged.Add("", string(make([]byte, 100_000)))
	for r.Snapshot() {
		continue
	}
	r.merged.Add("", "more")
	for r.Snapshot() {
		continue
	}
	if last := (*r.journal)[len(*r.journal)-1]; len(last.Value) > 10 {
		t.Fatalf("the second checkpoint wrote %d bytes", len(last.Value))
	}
}

func TestTTLRunsFromTheLastWriteInCacheAndStore(t *testing.T) {
	for _, budget := range []int{1, 1 << 20} {
		r := newRig(t, nil, 1, budget)
		m, err := OpenMap(r.Keeper, "brief", Options[int]{TTL: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		r.scope("k")
		var seen []bool
		for minute := 0; minute <= 120; minute += 30 {
			if minute <= 30 {
				m.Set(1)
			}
			r.Trim()
			_, found := m.Get()
			seen, r.Now = append(seen, found), r.Now.Add(30*time.Minute)
		}
		if want := []bool{true, true, true, false, false}; !slices.Equal(seen, want) {
			t.Fatalf("budget %d: found %v, want %v", budget, seen, want)
		}
	}
}

func TestMergedBytesShareNoMemory(t *testing.T) {
	for name, merge := range map[string]func(sum, delta []byte) []byte{
		"append":  func(sum, delta []byte) []byte { return append(sum, delta...) },
		"prepend": func(sum, delta []byte) []byte { return append(delta, sum...) },
		"a part":  func(_, delta []byte) []byte { return delta[1:] },
	} {
		r := newRig(t, nil, 1, 1<<20)
		table, err := OpenTable(r.Keeper, "bytes", Options[[]byte]{Merge: merge})
		if err != nil {
			t.Fatal(err)
		}
		r.scope("k")
		want, buffer := map[string][]byte{}, make([]byte, 3, 100)
		for i, subkey := range []string{"a", "b", "a", "c", "b"} {
			copy(buffer, fmt.Sprint(100+i))
			want[subkey] = merge(want[subkey], slices.Clone(buffer))
			table.Add(subkey, buffer)
		}
		clear(buffer[:cap(buffer)])
		for subkey, value := range want {
			if got, _ := table.Get(subkey); !slices.Equal(got, value) {
				t.Errorf("%s: %s is %q; want %q", name, subkey, got, value)
			}
		}
	}
}
