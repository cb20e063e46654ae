package kv

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/storage/kv/internal/lsm"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// smallTables cause many compactions in a short test.
var smallTables = lsm.Sizes{Memtable: 256 << 10, Table: 128 << 10, FreshRuns: 2}

func openBadger(t testing.TB, dir string) Store {
	s, err := openBadgerWith(dir, smallTables)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// contract runs a test on each kind of store, on a simulated clock.
func contract(t *testing.T, test func(*testing.T, Store)) {
	t.Run("memory", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, NewMemory()) }) })
	t.Run("badger", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, openBadger(t, t.TempDir())) }) })
}

func set(key, value string) Record { return Record{Key: []byte(key), Value: []byte(value)} }

// expect compares a range of s, by Scan and by Get, with that range of want.
func expect(t *testing.T, s Store, from, to string, want map[string]string) {
	t.Helper()
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(k string) bool { return k < from || to != "" && k >= to })
	var got []string
	must(t, s.Scan([]byte(from), []byte(to), func(key, value []byte) bool {
		got = append(got, string(key))
		again, found, err := s.Get(key)
		if w := want[string(key)]; string(value) != w || string(again) != w || !found || err != nil {
			t.Errorf("%q: scanned %.20q, got %.20q (%v, %v), want %.20q", key, value, again, found, err, w)
		}
		return true
	}))
	if !slices.Equal(got, keys) {
		t.Fatalf("keys in [%q, %q) are %q, want %q", from, to, got, keys)
	}
}

func loadAll(records ...Record) func(func(Record) error) error {
	return func(add func(Record) error) error {
		for _, r := range records {
			if err := add(r); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestAgreesWithAMap(t *testing.T) {
	contract(t, func(t *testing.T, s Store) {
		random := rand.New(rand.NewPCG(1, 2))
		randomKey := func() string {
			key := make([]byte, 1+random.IntN(4))
			for i := range key {
				key[i] = "\x00ab\xff"[random.IntN(4)]
			}
			return string(key)
		}
		sizes := []int{0, 1, 8, 8, 8, 8, 8, 8, 100, 100, 100, 5000, 5000, 100_000, largeValue - 1, largeValue, 2 << 20}
		twin, expires := map[string]string{}, map[string]int64{}
		for round := range 60 {
			var batch []Record
			for i := range random.IntN(30) {
				key := randomKey()
				r := set(key, strings.Repeat(string(rune('0'+(round+i)%70)), sizes[random.IntN(len(sizes))]))
				switch random.IntN(4) {
				case 0:
					r.Deleted = true
				case 1:
					r.Expires = time.Now().Unix() + random.Int64N(20) - 2
				}
				twin[key], expires[key] = string(r.Value), r.Expires
				if r.Deleted {
					delete(twin, key)
				}
				batch = append(batch, r)
			}
			must(t, s.Write(batch))
			for _, r := range batch { // the store must have kept neither
				clear(r.Key)
				clear(r.Value)
			}
			time.Sleep(time.Second)
			if round%25 == 0 {
				time.Sleep(10 * time.Second)
			}
			maps.DeleteFunc(twin, func(k, _ string) bool { return expires[k] != 0 && expires[k] <= time.Now().Unix() })
			expect(t, s, randomKey(), randomKey(), twin)
			key := randomKey()
			_, want := twin[key]
			if _, found, err := s.Get([]byte(key)); found != want || err != nil {
				t.Fatalf("Get(%q) found %v (%v), want %v", key, found, err, want)
			}
		}
		expect(t, s, "", "", twin)
	})
}

func TestLastRecordWinsInAHugeBatch(t *testing.T) {
	contract(t, func(t *testing.T, s Store) {
		var batch []Record
		want := map[string]string{}
		for i := range 20_000 {
			key, value := fmt.Sprint(i%1000), fmt.Sprintf("%0200d", i)
			batch, want[key] = append(batch, set(key, value)), value
		}
		want["huge"], want[strings.Repeat("k", MaxKey)] = strings.Repeat("x", 64<<20), "long key"
		must(t, s.Write(append(batch, set("huge", want["huge"]), set(strings.Repeat("k", MaxKey), "long key"))))
		expect(t, s, "", "", want)
	})
}

func TestVisitorMayWriteAndStop(t *testing.T) {
	contract(t, func(t *testing.T, s Store) {
		must(t, s.Write([]Record{set("a", "1"), set("b", "2"), set("c", "3"), set("d", "4"), set("e", "5")}))
		must(t, s.Scan(nil, nil, func(key, value []byte) bool {
			must(t, s.Write([]Record{{Key: key, Deleted: true}, set("d"+string(key), string(value))}))
			return string(key) != "e"
		}))
		expect(t, s, "", "", map[string]string{"da": "1", "db": "2", "dc": "3", "dd": "4", "de": "5"})

		visits := 0
		must(t, s.Scan(nil, nil, func(_, _ []byte) bool { visits++; return false }))
		if visits != 1 {
			t.Errorf("%d visits, want 1", visits)
		}
	})
}

// The scan's locations go stale as the visitor's writes move and free values.
func TestScanOutlivesItsSegments(t *testing.T) {
	contract(t, func(t *testing.T, s Store) {
		want := map[string]string{}
		for _, key := range []string{"a", "b", "c", "deleted"} {
			want[key] = strings.Repeat(key, largeValue)
			must(t, s.Write([]Record{set(key, want[key])}))
		}
		churn := []Record{{Key: []byte("deleted"), Deleted: true}, {Key: []byte("z"), Value: make([]byte, segmentSize)}}
		var seen string
		must(t, s.Scan(nil, []byte("d"), func(key, value []byte) bool {
			for range 2 {
				must(t, s.Write(churn))
			}
			seen += string(key)
			if string(value) != want[string(key)] {
				t.Errorf("%s holds %.20q", key, value)
			}
			return true
		}))
		if b, ok := s.(*badgerStore); seen != "abc" || ok && b.segments.files[1] != nil {
			t.Errorf("saw %q, or the first segment was not freed", seen)
		}
	})
}

func TestConcurrentTasks(t *testing.T) {
	contract(t, func(t *testing.T, s Store) {
		var tasks errgroup.Group
		for task := range byte(4) {
			tasks.Go(func() error {
				for i := range 300 {
					value := bytes.Repeat([]byte{byte(i)}, 10_000)
					if err := s.Write([]Record{{Key: []byte{task, byte(i % 7)}, Value: value}}); err != nil {
						return err
					}
					keys, fresh := 0, 0
					err := s.Scan([]byte{task}, []byte{task + 1}, func(_, v []byte) bool {
						keys++
						if bytes.Equal(v, value) {
							fresh++
						}
						return true
					})
					if err != nil || keys != min(i+1, 7) || fresh != 1 {
						return fmt.Errorf("task %d, write %d: %d keys, %d fresh, error %w", task, i, keys, fresh, err)
					}
				}
				return nil
			})
		}
		must(t, tasks.Wait())
	})
}

func TestLoad(t *testing.T) {
	contract(t, func(t *testing.T, s Store) {
		var records []Record
		want := map[string]string{}
		for i := range 3000 {
			key, value := fmt.Sprintf("%05d", i), fmt.Sprintf("%02000d", i)
			records, want[key] = append(records, set(key, value)), value
		}
		want["large"] = strings.Repeat("x", 2*largeValue)
		records = append(records, Record{Key: []byte("deleted"), Deleted: true}, set("large", want["large"]),
			Record{Key: []byte("soon"), Value: []byte("gone"), Expires: time.Now().Unix() + 1})

		if err := s.Load(loadAll(append(records, set("early", ""))...)); err == nil {
			t.Fatal("keys out of order were loaded")
		}
		expect(t, s, "", "", nil)

		must(t, s.Load(loadAll(records...)))
		expect(t, s, "s", "t", map[string]string{"soon": "gone"})
		time.Sleep(time.Second)
		must(t, s.Write([]Record{set("00001", "new"), {Key: []byte("00002"), Deleted: true}}))
		want["00001"] = "new"
		delete(want, "00002")
		expect(t, s, "", "", want)

		if err := s.Load(loadAll()); !errors.Is(err, errNotEmpty) {
			t.Errorf("a second load gave %v", err)
		}
	})
}

func TestRefusals(t *testing.T) {
	contract(t, func(t *testing.T, s Store) {
		for _, key := range []string{"", strings.Repeat("k", MaxKey+1), reservedPrefix + "x"} {
			if s.Write([]Record{set("good", ""), set(key, "")}) == nil {
				t.Errorf("key %.20q was accepted", key)
			}
		}
		expect(t, s, "", "", nil)

		must(t, s.Close())
		_, _, err := s.Get([]byte("a"))
		for _, err := range []error{err, s.Write([]Record{set("a", "")}), s.Scan(nil, nil, nil), s.Load(loadAll())} {
			if !errors.Is(err, errClosed) {
				t.Errorf("a closed store gave %v", err)
			}
		}
	})
}

func TestBadgerStartsEmptyAndLeavesNothing(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	s, err := OpenBadger(dir)
	must(t, err)
	must(t, s.Load(loadAll(set("a", "1"), set("b", strings.Repeat("x", largeValue)))))
	must(t, os.CopyFS(crashed, os.DirFS(dir)))
	must(t, s.Close())
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}

	s, err = OpenBadger(crashed)
	must(t, err)
	must(t, s.Write([]Record{set("c", "3")}))
	expect(t, s, "", "", map[string]string{"c": "3"})
	must(t, s.Close())
}
