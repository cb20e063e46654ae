package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A table is what a Table and a Packed have in common.
type table interface {
	Get(string) (string, bool)
	Set(string, string)
	Delete(string)
	Scan(from, to string, yield func(string, string) bool)
	Keys(func(tuple.Key) bool)
}

func openEither(t *testing.T, k *Keeper, packed bool, options Options[string]) (either table) {
	var err error
	if packed {
		either, err = OpenPacked(k, "either", options)
	} else {
		either, err = OpenTable(k, "either", options)
	}
	if err != nil {
		t.Fatal(err)
	}
	return either
}

func (r *rig) checkpoint() tape {
	for r.Snapshot() {
		continue
	}
	r.store.cut(slices.Clip(*r.journal))
	return r.store.files
}

// Some restores open the state as a plain Table, so each kind must read what the other has stored.
func TestAPackedTableAgreesWithPlainMaps(t *testing.T) {
	keys := []string{"", "k", "k\xff", "\xffk", "a key too long for its cell", "a key too long for its cell, too"}
	for seed := range uint64(40) {
		random, budget := rand.New(rand.NewPCG(seed, 2)), []int{1, 3000, 40_000, 400_000, 1 << 30}[seed%5]
		r := newRig(t, nil, 1, budget)
		got, want := openEither(t, r.Keeper, true, Options[string]{}), map[[2]string]string{}
		saved, checkpoint := maps.Clone(want), tape(nil)
		pick := func() string { return subkeys[random.IntN(len(subkeys))] }
		for step := range 2000 {
			same := func(what string, got, want any) {
				if got != want {
					t.Fatalf("seed %d, step %d, %s: got %.40q, want %.40q", seed, step, what, fmt.Sprint(got), fmt.Sprint(want))
				}
			}
			key, sub, roll := keys[random.IntN(len(keys))], pick(), random.IntN(100)
			set := func(sub string) {
				value := fmt.Sprint(step, strings.Repeat(".", []int{0, 0, 100, 300, 5000, 70_000}[random.IntN(1+int(seed%6))]))
				got.Set(sub, value)
				want[[2]string{key, sub}] = value
			}
			remove := func(sub string) {
				got.Delete(sub)
				delete(want, [2]string{key, sub})
			}
			// scan expects each subkey that is there when the scan reaches it.
			scan := func(to string, change func(sub string)) {
				rest := subkeys[slices.Index(subkeys, sub):]
				next := func() string {
					for len(rest) > 0 && (to == "" || rest[0] < to) {
						candidate := rest[0]
						rest = rest[1:]
						if _, found := want[[2]string{key, candidate}]; found {
							return candidate
						}
					}
					return "the end"
				}
				got.Scan(sub, to, func(sub, value string) bool {
					same("subkey", sub, next())
					same("value", value, want[[2]string{key, sub}])
					change(sub)
					return true
				})
				same("end of scan", "the end", next())
			}
			r.scope(key)
			switch {
			case roll < 40:
				set(sub)
			case roll < 52:
				remove(sub)
			case roll < 62:
				r.ReadOnly = random.IntN(2) == 0
				value, found := got.Get(sub)
				wanted, has := want[[2]string{key, sub}]
				same("Get", value, wanted)
				same("found", found, has)
			case roll < 76:
				r.ReadOnly = random.IntN(2) == 0
				scan(pick(), func(string) {})
			case roll < 79:
				scan(pick(), remove)
			case roll < 85:
				scan("", func(string) { []func(string){set, remove}[random.IntN(2)](pick()) })
			case roll < 88:
				var found []string
				for k := range got.Keys {
					found = append(found, k.Values()[0].String())
				}
				wanted := map[string]bool{}
				for k := range want {
					wanted[k[0]] = true
				}
				same("Keys", fmt.Sprintf("%q", slices.Sorted(slices.Values(found))), fmt.Sprintf("%q", slices.Sorted(maps.Keys(wanted))))
			case roll < 97:
				saved, checkpoint = maps.Clone(want), r.checkpoint()
			case roll < 99:
				same("upload", r.store.upload(), nil)
			case random.IntN(4) == 0:
				r, want = newRig(t, checkpoint, r.Attempt+1, budget), maps.Clone(saved)
				got = openEither(t, r.Keeper, random.IntN(4) > 0, Options[string]{})
			}
			r.ReadOnly = false
			r.Trim()
			if r.used > budget || r.used < 0 {
				t.Fatalf("seed %d: %d bytes are cached, with a budget of %d", seed, r.used, budget)
			}
		}
	}
}

func TestALongPackedRowStaysInOrder(t *testing.T) {
	r, random, want := newRig(t, nil, 1, 1<<30), rand.New(rand.NewPCG(1, 3)), map[string]string{}
	got := openEither(t, r.Keeper, true, Options[string]{})
	r.scope("hot")
	for step := range 20_000 {
		sub := fmt.Sprintf("%05d", []int{step, random.IntN(step + 1)}[random.IntN(2)])
		if random.IntN(3) == 0 || step > 15_000 {
			got.Delete(sub)
			delete(want, sub)
		} else {
			got.Set(sub, sub)
			want[sub] = sub
		}
		r.Trim()
	}
	restored := newRig(t, r.checkpoint(), 2, 1<<30)
	restored.scope("hot")
	for _, either := range []table{got, openEither(t, restored.Keeper, true, Options[string]{})} {
		var values []string
		either.Scan("", "", func(_, value string) bool { values = append(values, value); return true })
		if !slices.Equal(values, slices.Sorted(maps.Values(want))) || len(values) < 4*pageRefs {
			t.Fatalf("got %d entries, want %d in order", len(values), len(want))
		}
	}
}

func TestDeletedEntriesDoNotFillAPackedTable(t *testing.T) {
	r := newRig(t, nil, 1, 1<<20)
	got := openEither(t, r.Keeper, true, Options[string]{})
	r.scope("kept")
	got.Set("", "for ever")
	for i := range 50_000 {
		r.scope(fmt.Sprint(i))
		got.Set("", strings.Repeat(".", 200))
		r.scope(fmt.Sprint(i - 100))
		got.Delete("")
		if r.NeedsTrim() {
			r.Trim()
		}
	}
	r.scope("kept")
	if value, _ := got.Get(""); value != "for ever" || len(r.store.writes) > 0 {
		t.Fatalf("got %q, after %d writes to the store", value, len(r.store.writes))
	}
}

func TestAPackedTableSkipsEntriesThatAnEarlierTTLHasEnded(t *testing.T) {
	r := newRig(t, nil, 1, 1<<20)
	r.scope("k")
	openEither(t, r.Keeper, false, Options[string]{TTL: time.Hour}).Set("", "brief")
	r = newRig(t, r.checkpoint(), 2, 1<<20)
	got := openEither(t, r.Keeper, true, Options[string]{})
	r.scope("k")
	for _, want := range []int{1, 0} {
		value, found := got.Get("")
		if keys := slices.Collect(got.Keys); found != (want == 1) || len(keys) != want {
			t.Fatalf("got %q and the keys %v; want %d", value, keys, want)
		}
		r.Now = r.Now.Add(2 * time.Hour)
	}
}

// Nothing is evicted during a hook, so its scans must not load a state that is larger than the cache.
func TestScanningEveryKeyDoesNotOverfillAPackedTable(t *testing.T) {
	const budget, keys = 100_000, 1000
	r, value := newRig(t, nil, 1, budget), strings.Repeat(".", 1000)
	got := openEither(t, r.Keeper, true, Options[string]{})
	for i := range keys {
		r.scope(fmt.Sprint(i))
		got.Set("", value)
		r.Trim()
	}
	found := 0
	for key := range got.Keys {
		r.Key = key
		if stored, _ := got.Get(""); stored == value {
			found++
		}
	}
	if found != keys || r.used > 2*budget {
		t.Fatalf("found %d of %d entries, and %d bytes are cached with a budget of %d", found, keys, r.used, budget)
	}
}
