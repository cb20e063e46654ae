// Package lsm is a log-structured merge tree, made of Badger's memtable, tables and
// iterators. It has no log and no manifest, because no later process reads it.
//
// It stands in for badger.DB, which cannot survive a full disk. That writes its files
// through memory maps, from goroutines of its own, so a page that the disk cannot hold
// is a SIGBUS that nothing can catch. Checking the free space first only narrows the
// race. Its compactions also drop a table that they fail to create, with no error.
//
// Here a table is written with ordinary calls, and is mapped read-only once it is whole.
// The invariants are:
//
//   - Every write has a higher version than the one before. A memtable keeps all
//     versions of a key, and a run keeps only one.
//   - For any key, the newest version is in the first place that has it, in this
//     order: the active memtable, the frozen one, the fresh runs, the levels, the sealed runs.
//   - A flush or a compaction changes the tree only after all its tables are written.
//     So after any error the tree holds every write that succeeded, and can go on.
package lsm

import (
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4/skl"
	"github.com/dgraph-io/badger/v4/y"
)

// ErrClosed is returned by every call after Close.
var ErrClosed = errors.New("the state store is closed")

const (
	// newest is the version that finds a key's latest entry.
	newest = math.MaxUint64
	// maxEntry bounds what one entry takes in a memtable.
	maxEntry = 128 << 10
	// maxBacklog bounds the fresh runs, as a multiple of Sizes.FreshRuns. Each slows scans down.
	maxBacklog = 4
)

// Sizes configure a tree.
type Sizes struct {
	// Memtable is the size in bytes at which a memtable is flushed.
	Memtable int64
	// Table is a table's size in bytes. It is small, because a table is built in memory.
	Table int64
	// FreshRuns is the number of flushed memtables that starts a compaction.
	FreshRuns int
}

// A Tree is an ordered map in a folder. Get and Walk are safe for concurrent use, also
// beside the writer. Calls of Put, Load and Empty must come one at a time.
type Tree struct {
	dir   string
	sizes Sizes

	// version is that of the last entry that was put in the memtable.
	version atomic.Uint64
	users   sync.WaitGroup

	// Only the writer uses these.
	flushing, compacting job
	key                  []byte

	// tables counts the tables that have been created.
	tables atomic.Uint64
	// cursors holds the key at which each level's next compaction starts. Only the running compaction uses it.
	cursors map[int][]byte

	mu sync.RWMutex
	// closed is set under mu, and may be read without it.
	closed atomic.Bool
	// active and frozen are the memtables. Either may be nil.
	active, frozen *skl.Skiplist
	// fresh holds the flushed memtables, newest first.
	fresh []run
	// Each of the levels is older and larger than the one before it.
	levels []run
	// sealed holds the runs that are set aside for a scrub, newest first.
	sealed []run
}

// New returns an empty tree. It creates dir when it first writes a table.
func New(dir string, sizes Sizes) *Tree {
	return &Tree{dir: dir, sizes: sizes, levels: make([]run, 1), cursors: map[int][]byte{}}
}

// Enter makes Close wait until the caller calls Leave. A scrub needs that from start to end.
func (t *Tree) Enter() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.closed.Load() {
		return ErrClosed
	}
	t.users.Add(1)
	return nil
}

// Leave ends what Enter began.
func (t *Tree) Leave() { t.users.Done() }

// Put writes one entry, whose key and value together must be under 100 KiB. After an
// error the entry is not written, and a later Put tries again to make room for it.
func (t *Tree) Put(key []byte, e Entry) error {
	if t.closed.Load() {
		return ErrClosed
	}
	if t.active == nil || t.active.MemSize() >= t.sizes.Memtable {
		if err := t.rotate(); err != nil {
			return err
		}
	}
	version := t.version.Load() + 1
	t.key = binary.BigEndian.AppendUint64(append(t.key[:0], key...), newest-version) // This is y.KeyWithTs without the allocation.
	t.active.Put(t.key, e.encode())
	t.version.Store(version)
	return nil
}

// rotate starts a new memtable, and flushes the full one in the background.
//
// Compactions run beside the flushes, and the writer waits for one only if it is far behind.
// So load does the batching: the faster the writes, the more runs share one rewrite of a level.
func (t *Tree) rotate() error {
	if err := t.Enter(); err != nil {
		return err
	}
	defer t.Leave()
	if err := t.flushing.finish(t.flush); err != nil {
		return err
	}
	if len(t.freshRuns()) >= maxBacklog*t.sizes.FreshRuns {
		t.compacting.wait()
		if err := t.compactFresh(); err != nil {
			return err
		}
	}
	if len(t.freshRuns()) >= t.sizes.FreshRuns && t.compacting.idle() {
		t.compacting.start(&t.users, t.compactFresh)
	}
	next := skl.NewSkiplist(t.sizes.Memtable + maxEntry)
	t.mu.Lock()
	full := t.active
	t.active, t.frozen = next, full
	t.mu.Unlock()
	if full != nil {
		t.flushing.start(&t.users, t.flush)
	}
	return nil
}

func (t *Tree) freshRuns() []run {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.fresh
}

// Empty reports whether nothing has been put or loaded.
func (t *Tree) Empty() bool { return t.version.Load() == 0 }

// Get returns a key's newest entry, whose value is the caller's to keep.
func (t *Tree) Get(key []byte) (e Entry, found bool, err error) {
	sought := y.KeyWithTs(key, newest)
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.closed.Load() {
		return Entry{}, false, ErrClosed
	}
	for _, memtable := range []*skl.Skiplist{t.active, t.frozen} {
		if memtable == nil {
			continue
		}
		if stored := memtable.Get(sought); stored.Version != 0 {
			return decode(stored).clone(), true, nil
		}
	}
	hash := y.Hash(key)
	for _, runs := range [][]run{t.fresh, t.levels, t.sealed} {
		for _, r := range runs {
			if e, found := r.get(sought, hash); found {
				return e, true, nil
			}
		}
	}
	return Entry{}, false, nil
}

// Walk visits the entries with keys in [from, to) in order, deleted and expired ones too,
// until visit returns false. An empty to means no upper bound. It sees the tree as it
// was when the walk began, so visit may call Put. The slices are valid until visit returns.
func (t *Tree) Walk(from, to []byte, visit func(key []byte, e Entry) bool) error {
	if err := t.Enter(); err != nil {
		return err
	}
	defer t.Leave()

	t.mu.RLock()
	version := t.version.Load() // No run has a later version, since the lock is held.
	var sources []y.Iterator
	for _, memtable := range []*skl.Skiplist{t.active, t.frozen} {
		if memtable != nil {
			sources = append(sources, memtable.NewUniIterator(false))
		}
	}
	for _, runs := range [][]run{t.fresh, t.levels, t.sealed} {
		for _, r := range runs {
			if first, end := r.overlap(from, to); first < end {
				sources = append(sources, r[first:end].iterator())
			}
		}
	}
	t.mu.RUnlock()

	return merge(sources, from, to, version, func(versioned []byte, e Entry) bool {
		return visit(y.ParseKey(versioned), e)
	})
}

// Load fills an empty tree by writing its bottom level directly. fill calls add with
// strictly ascending keys. After an error the tree is still empty.
func (t *Tree) Load(fill func(add func(key []byte, e Entry) error) error) error {
	if err := t.Enter(); err != nil {
		return err
	}
	defer t.Leave()
	const version = 1
	w := t.newRunWriter()
	loaded, err := w.finish(fill(func(key []byte, e Entry) error { return w.add(y.KeyWithTs(key, version), e) }))
	if err != nil || len(loaded) == 0 {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.levels = []run{loaded}
	t.version.Store(version)
	return nil
}

// Close waits for the calls under way, and removes the tree's folder. It writes nothing.
func (t *Tree) Close() (err error) {
	t.mu.Lock()
	closedBefore := t.closed.Swap(true)
	t.mu.Unlock()
	t.users.Wait() // A second Close waits too, since its caller may free what the users read.
	if closedBefore {
		return nil
	}
	for _, r := range slices.Concat(t.fresh, t.levels, t.sealed) {
		err = errors.Join(err, r.release())
	}
	return errors.Join(err, os.RemoveAll(t.dir))
}
