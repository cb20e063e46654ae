package checkpoint

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

const groups = 4096

func groupKey(name, table string, group int, rest string) string {
	key := append(append([]byte{byte(len(name))}, name...), byte(len(table)))
	return string(binary.BigEndian.AppendUint16(append(key, table...), uint16(group))) + rest
}

// A metered store counts the bytes that one process reads and writes, by the kind of file.
type metered struct {
	blob.Store
	mu            sync.Mutex
	read, written map[string]int
}

func newMetered(store blob.Store) *metered {
	return &metered{Store: store, read: map[string]int{}, written: map[string]int{}}
}

type counter func(n int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}

func (m *metered) counter(in map[string]int, name string) counter {
	return func(n int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		in[path.Ext(name)] += n
	}
}

func (m *metered) bytes(in map[string]int, suffix string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return in[suffix]
}

func (m *metered) Put(ctx context.Context, name string, r io.Reader) error {
	return m.Store.Put(ctx, name, io.TeeReader(r, m.counter(m.written, name)))
}

func (m *metered) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	r, err := m.Store.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(io.TeeReader(r, m.counter(m.read, name))), nil // a memory store's reader needs no closing
}

func (m *metered) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	m.counter(m.read, name)(len(p))
	return blob.ReadAt(ctx, m.Store, name, p, offset)
}

// A fleet is a log and its owners, one attempt after another, beside a plain map.
type fleet struct {
	t     *testing.T
	store blob.Store
	disks string   // has a folder for each owner's machine; "" keeps all in memory
	names []string // that the owners share out; the first owner has any other

	log         *Log
	coordinator *metered
	members     []*member
	id          uint64
	now, saved  map[string]string
}

type member struct {
	*Owner
	store       *metered
	journal     *Journal
	ranges      []Range
	attachments []*Attachment
}

func newFleet(t *testing.T, disks string) *fleet {
	f := &fleet{t: t, store: blob.NewMemory(), disks: disks, names: []string{"a", "b"}, saved: map[string]string{}}
	t.Cleanup(f.stop)
	return f
}

func (f *fleet) stop() {
	for _, m := range f.members {
		must(f.t, m.Close())
	}
	if f.log != nil {
		must(f.t, f.log.Close())
	}
	f.log, f.members = nil, nil
}

// options gives each name's parts to the owners in another order, as a scheduler might.
func (f *fleet) options(i, owners int) (o OwnerOptions) {
	for shift, name := range f.names {
		part := (i + shift) % owners
		o.Ranges = append(o.Ranges, Range{name, part * groups / owners, (part + 1) * groups / owners})
	}
	if i == 0 {
		o.Unowned = func(name string) bool { return !slices.Contains(f.names, name) }
	}
	if f.disks != "" {
		o.Dir, o.Copies = filepath.Join(f.disks, fmt.Sprint(i), "work"), filepath.Join(f.disks, fmt.Sprint(i), "copies")
	}
	return o
}

// resume drops all that is not committed, and starts this number of owners.
func (f *fleet) resume(owners int) (err error) {
	f.stop()
	f.coordinator, f.now = newMetered(f.store), maps.Clone(f.saved)
	f.log, err = Open(f.t.Context(), f.coordinator, Options{})
	must(f.t, err)
	seats := 0
	open := func(_ Checkpoint, listing []byte) (receipts [][]byte, err error) {
		for _, m := range f.members {
			must(f.t, m.Close())
		}
		f.members = nil
		for i := range owners {
			seats++
			options := f.options(i, owners)
			m := &member{store: newMetered(f.store), ranges: options.Ranges}
			var receipt []byte
			if m.Owner, receipt, err = Own(f.t.Context(), m.store, Seat{Attempt: f.log.Attempt(), Number: seats}, listing, options); err != nil {
				return nil, err
			}
			m.journal = m.NewJournal()
			f.members, receipts = append(f.members, m), append(receipts, receipt)
		}
		return receipts, nil
	}
	c, err := f.log.Resume(f.t.Context(), open)
	if err == nil && c == nil {
		_, err = open(Checkpoint{}, nil)
	} else if err == nil {
		f.id = c.ID
	}
	return err
}

func (f *fleet) memberOf(key string) *member {
	for _, m := range f.members {
		if scopeOf(m.ranges).Contains([]byte(key)) {
			return m
		}
	}
	return f.members[0]
}

// set writes a key as an eviction does. An empty value deletes it.
func (f *fleet) set(key, value string) {
	m, r := f.memberOf(key), kv.Record{Key: []byte(key), Value: []byte(value), Deleted: value == ""}
	must(f.t, m.journal.Append(r))
	must(f.t, m.State(f.t.Context(), nil).Write([]kv.Record{r}))
	f.now[key] = value
	if r.Deleted {
		delete(f.now, key)
	}
}

func (f *fleet) upload() (receipts [][]byte) {
	for _, m := range f.members {
		m.Cut(m.journal)
		receipt, err := m.Upload(f.t.Context(), m.attachments)
		must(f.t, err)
		receipts = append(receipts, receipt)
	}
	return receipts
}

func (f *fleet) commit() { f.commitScrub(false) }

func (f *fleet) commitScrub(scrubbed bool) {
	f.id++
	must(f.t, f.log.CommitShares(f.t.Context(), Checkpoint{ID: f.id}, f.upload(), scrubbed))
	f.saved = maps.Clone(f.now)
	for _, m := range f.members {
		must(f.t, m.Committed())
	}
}

// settle commits until no merge is left, so that the scheduler does not choose which files there are.
func (f *fleet) settle() {
	for busy := true; busy; {
		f.commit()
		busy = false
		for _, m := range f.members {
			for _, j := range m.compactor.jobs {
				<-j.done
				busy = true
			}
		}
	}
}

// check compares all that the owners hold with the map.
func (f *fleet) check() {
	f.t.Helper()
	got := map[string]string{}
	for i, m := range f.members {
		must(f.t, m.State(f.t.Context(), nil).Scan(nil, nil, func(key, value []byte) bool {
			if f.memberOf(string(key)) != m {
				f.t.Fatalf("owner %d has the key %q", i, key)
			}
			got[string(key)] = string(value)
			return true
		}))
	}
	if !maps.Equal(got, f.now) {
		f.t.Fatalf("the owners hold %d keys, want %d, or a value differs", len(got), len(f.now))
	}
}

func (f *fleet) checkKey(key string) {
	f.t.Helper()
	got, _, err := f.memberOf(key).State(f.t.Context(), nil).Get([]byte(key))
	if err != nil || string(got) != f.now[key] {
		f.t.Fatalf("%q is %.20q, want %.20q: %v", key, got, f.now[key], err)
	}
}
