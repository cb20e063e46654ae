package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/gust-stream/gust/storage/kv"
)

var errDamaged = errors.New("damaged")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keyOf(name, table string, group int, row, rest string) []byte {
	key := binary.BigEndian.AppendUint16(appendSized(appendSized(nil, []byte(name)), []byte(table)), uint16(group))
	return append(appendSized(key, []byte(row)), rest...)
}

// A rig is a file in a store, with a local copy that starts empty.
type rig struct {
	*File
	records []kv.Record
	stored  []byte

	mu       sync.Mutex
	local    []byte
	fetched  int
	requests int
}

func newRig(t testing.TB, records []kv.Record) *rig {
	slices.SortFunc(records, func(a, b kv.Record) int { return bytes.Compare(a.Key, b.Key) })
	r := &rig{records: slices.CompactFunc(records, func(a, b kv.Record) bool { return bytes.Equal(a.Key, b.Key) })}
	var out bytes.Buffer
	info, err := Write(&out, Indexed, func(add func(*kv.Record) error) error {
		for i := range r.records {
			must(t, add(&r.records[i]))
		}
		return nil
	})
	must(t, err)
	r.stored, r.local = out.Bytes(), make([]byte, out.Len())
	must(t, r.open(info))
	return r
}

func (r *rig) open(info Info) (err error) {
	r.File, err = Open(context.Background(), info, Source{
		Local: r,
		Keep: func(data []byte, offset int64) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			copy(r.local[offset:], data)
			return nil
		},
		Fetch: func(_ context.Context, p []byte, offset int64) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.fetched, r.requests = r.fetched+len(p), r.requests+1
			_, err := bytes.NewReader(r.stored).ReadAt(p, offset)
			return err
		},
		Damaged: func(reason string) error { return fmt.Errorf("%w: %s", errDamaged, reason) },
	}, NewCache(32<<10))
	return err
}

func (r *rig) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return bytes.NewReader(r.local).ReadAt(p, offset)
}

func text(r kv.Record) string {
	return fmt.Sprint(string(r.Key), len(r.Value), filterHash(r.Value), r.Deleted, r.Expires)
}

func drain(next func(*kv.Record) error) (all []string, err error) {
	for {
		var r kv.Record
		if err := next(&r); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all = append(all, text(r))
	}
}

func (r *rig) scan(scope Scope, from, to []byte) ([]string, error) {
	c := r.Cursor(context.Background(), scope, NewSpan(from, to))
	defer c.Close()
	return drain(c.Next)
}

func noise(random *rand.Rand, n int) []byte {
	b := make([]byte, n+7)
	for i := 0; i < n; i += 8 {
		binary.LittleEndian.PutUint64(b[i:], random.Uint64())
	}
	return b[:n]
}

// Long keys fill the nodes quickly, so that a small file has an index of several levels.
func TestAFileAgreesWithASortedList(t *testing.T) {
	deepest := 0
	for seed, c := range []struct{ records, keyBytes, valueBytes int }{{0, 1, 1}, {1, 1, 1}, {300, 4, 20}, {6000, 4, 200}, {200, 4, 30_000}, {150, 40_000, 10}} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		names := []string{"a", "b", "count"}
		parts := func() (string, string, int, string) {
			return names[random.IntN(3)], []string{"", "t", "t\xff"}[random.IntN(3)], random.IntN(40) * 100, fmt.Sprint(random.IntN(3))
		}
		type place struct {
			name  string
			group int
		}
		places := map[string]place{}
		newKey := func() []byte {
			name, table, group, row := parts()
			key := keyOf(name, table, group, row, string(noise(random, random.IntN(c.keyBytes))))
			places[string(key)] = place{name, group}
			return key
		}
		records := make([]kv.Record, c.records)
		for i := range records {
			records[i] = kv.Record{Key: newKey(), Value: noise(random, random.IntN(c.valueBytes)), Expires: int64(random.IntN(2))}
			if random.IntN(10) == 0 {
				records[i] = kv.Record{Key: records[i].Key, Deleted: true}
			}
		}
		r := newRig(t, records)
		deepest = max(deepest, r.root.level)
		for range 30 {
			var scope Scope
			ranges := []Range{{names[random.IntN(3)], random.IntN(2000), random.IntN(4096)}, {names[random.IntN(3)], 3000, 3101}}
			if random.IntN(3) > 0 {
				scope = NewScope(ranges)
			}
			name, table, group, row := parts()
			from, to := newKey(), newKey()
			switch random.IntN(4) {
			case 0:
				from, to = nil, nil
			case 1:
				from, to = keyOf(name, table, group, row, ""), successor(keyOf(name, table, group, row, ""))
			}
			var want []string
			for _, record := range r.records {
				at := places[string(record.Key)]
				inScope := scope == nil || slices.ContainsFunc(ranges, func(r Range) bool { return r.Name == at.name && r.From <= at.group && at.group < r.To })
				if inScope && bytes.Compare(record.Key, from) >= 0 && (to == nil || bytes.Compare(record.Key, to) < 0) {
					want = append(want, text(record))
				}
			}
			if got, err := r.scan(scope, from, to); err != nil || !slices.Equal(got, want) {
				t.Fatalf("case %d: a scan in %v gave %d records, want %d: %v", seed, scope, len(got), len(want), err)
			}
		}
		var all []string
		for _, want := range r.records {
			all = append(all, text(want))
			if got, found, err := r.Get(t.Context(), NewKey(want.Key)); err != nil || !found || text(got) != text(want) {
				t.Fatalf("case %d: getting %.40q: found %v, %v", seed, want.Key, found, err)
			}
			if _, found, err := r.Get(t.Context(), NewKey(append(slices.Clone(want.Key), "absent"...))); err != nil || found {
				t.Fatalf("case %d: getting an absent key: found %v, %v", seed, found, err)
			}
		}
		if got, err := drain(NewStream(r.info, bytes.NewReader(r.stored), r.source.Damaged).Next); err != nil || !slices.Equal(got, all) {
			t.Fatalf("case %d: the stream gave %d records of %d: %v", seed, len(got), len(all), err)
		}
	}
	if deepest < 2 {
		t.Errorf("the deepest index has only %d levels above its leaves", deepest)
	}
}

// evenRig has 8 MB in the groups 0 to 3999, in two tables.
func evenRig(t testing.TB) *rig {
	random := rand.New(rand.NewPCG(1, 2))
	var records []kv.Record
	for group := range 4000 {
		for _, table := range []string{"x", "y"} {
			records = append(records, kv.Record{Key: keyOf("c", table, group, "row", "k"), Value: noise(random, 1000)})
		}
	}
	return newRig(t, records)
}

func TestOnlyWhatIsNeededIsFetchedAndOnlyOnce(t *testing.T) {
	r := evenRig(t)
	if r.fetched > len(r.stored)/100 {
		t.Errorf("opening fetched %d bytes of %d", r.fetched, len(r.stored))
	}
	r.fetched, r.requests = 0, 0
	for range 2 {
		_, _, err := r.Get(t.Context(), NewKey(keyOf("c", "x", 1500, "row", "k")))
		must(t, err)
	}
	if r.requests != 1 || r.fetched > 2*sectionSize {
		t.Errorf("a lookup fetched %d bytes in %d requests", r.fetched, r.requests)
	}
	quarter := NewScope([]Range{{"c", 1000, 2000}})
	must(t, r.Warm(t.Context(), quarter))
	if share := len(r.stored) / 4; r.fetched < share || r.fetched > share+4*sectionSize || r.requests > 5 {
		t.Errorf("warming %d bytes fetched %d in %d requests", share, r.fetched, r.requests)
	}
	r.stored = nil
	must(t, r.open(r.info))
	if got, err := r.scan(quarter, nil, nil); err != nil || len(got) != 2000 {
		t.Errorf("the local copy alone gave %d records: %v", len(got), err)
	}
}

func TestDamageToTheCopyIsRepairedAndToTheStoreIsNamed(t *testing.T) {
	r, random := evenRig(t), rand.New(rand.NewPCG(3, 4))
	want, err := r.scan(nil, nil, nil)
	must(t, err)
	for name, spoil := range map[string]func(data []byte, at int){
		"a changed bit":   func(data []byte, at int) { data[at] ^= 4 },
		"a page of zeros": func(data []byte, at int) { clear(data[at:][:4096]) },
		// The copy starts at the first block, so it brings whole blocks with their checksums.
		"misplaced blocks": func(data []byte, _ int) {
			copy(data[r.root.entries[3].start:], data[headerSize:r.root.entries[0].block.start])
		},
	} {
		at := int(headerSize) + random.IntN(int(r.info.Root)/2)
		spoil(r.local, at)
		if got, err := r.scan(nil, nil, nil); err != nil || !slices.Equal(got, want) {
			t.Errorf("with %s in the copy, a scan gave %d records: %v", name, len(got), err)
		}
		good := slices.Clone(r.stored)
		spoil(r.local, at)
		spoil(r.stored, at)
		if _, err := r.scan(nil, nil, nil); !errors.Is(err, errDamaged) || !errors.Is(r.Warm(t.Context(), nil), errDamaged) {
			t.Errorf("with %s in the store, a scan gave %v", name, err)
		}
		r.stored = good
	}
}

// FuzzIndex puts its input in place of a file's root, with the right checksum.
func FuzzIndex(f *testing.F) {
	var records []kv.Record
	for group := range 300 {
		records = append(records, kv.Record{Key: keyOf("c", "x", group, "row", ""), Value: make([]byte, 1000)})
	}
	good := newRig(f, records)
	root, _ := unpack(nil, good.stored[good.info.Root+blockHeader:])
	f.Add(root)
	f.Add([]byte{1, 1, 1, 'a', 1, 'z', 13, 0, 100})
	f.Fuzz(func(t *testing.T, content []byte) {
		info, packed := good.info, s2.Encode(nil, content)
		stored := binary.LittleEndian.AppendUint32(slices.Clone(good.stored[:info.Root]), uint32(len(packed))|indexFlag)
		stored = append(binary.LittleEndian.AppendUint32(stored, info.checksum(packed, info.Root)), packed...)
		r := &rig{stored: stored, local: make([]byte, len(stored))}
		info.Size = int64(len(stored))
		err := r.open(info)
		if err == nil {
			_, _, getErr := r.Get(t.Context(), NewKey(records[100].Key))
			_, scanErr := r.scan(NewScope([]Range{{"c", 50, 250}}), nil, nil)
			err = errors.Join(getErr, scanErr, r.Warm(t.Context(), nil))
		}
		if err != nil && !errors.Is(err, errDamaged) {
			t.Fatal(err)
		}
	})
}
