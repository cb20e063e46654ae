// Package state keeps one task's keyed state: decoded entries in a write-back
// cache, over the worker's store, with every change journaled for checkpoints.
//
// An entry is written to the store only when it is evicted, and to the journal when it
// is evicted or a barrier passes. So state that fits in memory is never read back,
// and a checkpoint costs one encoding per changed entry.
//
// At any moment, the store may also begin to show the records that were written to the journal. This
// changes only entries that are in the cache, or that the cache has already written to the store.
//
// Entries are evicted only by Trim, which runs between tuples. So within a tuple
// no entry moves from the cache to the store, and a component can safely write during a scan.
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/kv"
)

// MaxValueBytes bounds the encoding of one entry.
const MaxValueBytes = 64 << 20

// stepBytes bounds the work of one step of a snapshot or an eviction, and so how long a query waits for it.
const stepBytes = 1 << 20

var (
	errNoKey    = errors.New("no key is in scope for state: the input has no key, or SetKey was not called")
	errReadOnly = errors.New("a query cannot change state")
	errLongKey  = fmt.Errorf("a key or subkey of state is longer than %d bytes", tuple.MaxKeyBytes)
)

// A Store holds the entries that are not in the cache. Its methods behave like those of a kv.Store.
type Store interface {
	Get(key []byte) (value []byte, found bool, err error)
	Scan(from, to []byte, visit func(key, value []byte) bool) error
	Write(records []kv.Record) error
}

// A Journal records changes for the next checkpoint.
type Journal interface {
	Append(kv.Record) error
	// AppendSorted records changes without copying them. See checkpoint.Journal.
	AppendSorted(open func() (next func(*kv.Record) bool))
}

// Config says whose state a Keeper keeps, and where.
type Config struct {
	Component    string
	Index, Tasks int
	Attempt      uint32
	Store        Store
	Journal      Journal // Journal is nil if the run takes no checkpoints.
	// WriteSorted, if set, writes many changes of about size bytes to the store, and to the journal if log is set.
	// It is quicker than writing each.
	WriteSorted func(open func() (next func(*kv.Record) bool), size int, log bool) error
	Budget      int // Budget is the size limit of the cache, in bytes.
	// BackUpAll, once set, makes a backup of every value that Execute reads. It stays set after a rollback.
	BackUpAll *atomic.Bool
	Beat      func() // Beat is called during long work, to tell the watchdog that the task is not hung.

	// Opening, if set, is called before a state first reads the store. It may change the stored entries.
	Opening func(name string, layout Layout, value reflect.Type) error

	// The accessors return no errors, and call these functions instead. Misuse fails the current tuple.
	// Broken reports that the state can no longer be trusted.
	Misuse, Broken func(error)
}

// A Keeper holds the states of one task. Only that task's goroutine uses it.
type Keeper struct {
	_        tuple.Pad
	Key      tuple.Key // Key is the key that every access uses. Its text may point into a reused buffer.
	HasKey   bool
	ReadOnly bool
	Written  bool      // Written is set by each change, so that a rejection after a change can be detected.
	Lent     bool      // Lent says that the running call has read a mutable value. It is cleared before each call.
	InHook   bool      // InHook says that the running call is not Execute.
	Now      time.Time // Now is the time that decides which entries have expired.

	Config
	caches     []anyCache
	hot        interface{ warm([]tuple.Row) uint32 } // hot is the index of the first Map. Warm prefetches from it.
	warmth     uint32                                // warmth keeps the compiler from dropping Warm's loads.
	used       int
	sweepDue   bool
	uncopied   bool
	backups    []byte
	backedUp   int  // backedUp is the memory size of the values that the running call has backed up.
	incomplete bool // incomplete says that the running call has read a value that has no backup.
	operands   uint64
	pending    []kv.Record // pending holds the records for the next write to the store. Their bytes are in arena.
	arena      []byte
}

type anyCache interface {
	stateName() string
	bytes() int
	evict(bytes int)
	journalChanges() (more bool)
	sweep()
	copyWritten()
	forgetLoans()
	loansChanged() bool
	undoLoans()
}

// NewKeeper returns a Keeper with no states yet.
func NewKeeper(c Config) *Keeper {
	if c.BackUpAll == nil {
		c.BackUpAll = new(atomic.Bool)
	}
	if c.Beat == nil {
		c.Beat = func() {}
	}
	return &Keeper{Config: c, operands: uint64(c.Attempt) << 40, Now: time.Now()}
}

// register adds a state to the keeper, and reports whether the store has any entries of it.
func (k *Keeper) register(c anyCache, layout Layout, value reflect.Type) (stored bool, err error) {
	name := c.stateName()
	if slices.ContainsFunc(k.caches, func(other anyCache) bool { return other.stateName() == name }) {
		return false, errors.New("it is opened twice")
	}
	if err := tuple.Check(value); err != nil {
		return false, err
	}
	if k.Opening != nil {
		if err := k.Opening(name, layout, value); err != nil {
			return false, err
		}
	}
	k.caches = append(k.caches, c)
	from, to := k.owned(k.prefix(name))
	err = k.Store.Scan(from, to, func(_, _ []byte) bool {
		stored = true
		return false
	})
	return stored, err
}

// owned returns the range of a state's stored keys that belongs to this task.
func (k *Keeper) owned(prefix []byte) (from, to []byte) {
	first, end := tuple.Owned(k.Index, k.Tasks)
	return GroupStart(prefix, first), GroupStart(prefix, end)
}

// Owns reports whether a key's group belongs to this task.
func (k *Keeper) Owns(key tuple.Key) bool { return tuple.Owner(key.Hash, k.Tasks) == k.Index }

// NeedsTrim reports whether Trim has work to do.
func (k *Keeper) NeedsTrim() bool { return k.Full() || k.sweepDue }

// Full reports whether the cache is over budget.
func (k *Keeper) Full() bool { return k.used > k.Budget }

// Used returns the bytes in the cache.
func (k *Keeper) Used() int { return k.used }

// Trim evicts entries if the cache is over budget. It evicts a little more than it must, so that the
// store gets large batches. It also removes deleted entries.
func (k *Keeper) Trim() {
	k.sweepDue = false
	for _, c := range k.caches {
		c.sweep()
	}
	for k.Full() {
		largest := k.caches[0]
		for _, c := range k.caches {
			if c.bytes() > largest.bytes() {
				largest = c
			}
		}
		largest.evict(k.used - k.Budget + min(k.Budget/8, stepBytes))
	}
}

// Warm reads what the rows of a batch will need, in tight loops, so that the
// processor waits for many cache misses at once instead of three for each tuple.
func (k *Keeper) Warm(b *tuple.Batch) {
	if k.hot != nil && len(b.Rows) > 1 {
		k.warmth += k.hot.warm(b.Rows) + b.Warm()
	}
}

// Snapshot writes the changes since the last snapshot to the journal, one step at a time.
// Call it until it returns false. Only queries may run between the calls.
func (k *Keeper) Snapshot() (more bool) {
	return slices.ContainsFunc(k.caches, anyCache.journalChanges)
}

// expired takes an entry's expiry in Unix milliseconds, or 0 if it has none.
func (k *Keeper) expired(expires int64) bool { return expires != 0 && expires <= k.Now.UnixMilli() }

func (k *Keeper) readable() bool {
	switch {
	case !k.HasKey:
		k.Misuse(errNoKey)
	case len(k.Key.Text) > tuple.MaxKeyBytes:
		k.Misuse(errLongKey)
	default:
		return true
	}
	return false
}

func (k *Keeper) writable() bool {
	if k.ReadOnly {
		k.Misuse(errReadOnly)
		return false
	}
	return k.readable()
}

// Permanent reports whether a misuse would recur on every replay of its tuple.
func Permanent(err error) bool { return errors.Is(err, errLongKey) }

func (k *Keeper) check(state string, err error) bool {
	if err != nil {
		k.Broken(fmt.Errorf("state %q: %w", state, err))
	}
	return err == nil
}

// queue copies a record for the next call of write.
func (k *Keeper) queue(r kv.Record) {
	at := len(k.arena)
	k.arena = append(append(k.arena, r.Key...), r.Value...)
	r.Key, r.Value = k.arena[at:at+len(r.Key)], k.arena[at+len(r.Key):]
	k.pending = append(k.pending, r)
}

func (k *Keeper) write() error {
	if len(k.pending) == 0 {
		return nil
	}
	err := k.Store.Write(k.pending)
	clear(k.pending)
	k.pending, k.arena = k.pending[:0], k.arena[:0]
	return err
}

// writeSorted writes a run to the store, and to the journal if log is set.
func (k *Keeper) writeSorted(run *sortedRun, size int, log bool) error {
	if err := k.write(); err != nil || len(run.rows) == 0 {
		return err
	}
	log = log && k.Journal != nil
	if k.WriteSorted != nil {
		return k.WriteSorted(run.open, size, log)
	}
	var err error
	for r, next := new(kv.Record), run.open(); err == nil && next(r); {
		k.queue(*r)
		if log {
			err = k.Journal.Append(*r)
		}
		if err == nil && len(k.arena) > writeBytes {
			err = k.write()
		}
	}
	return errors.Join(err, k.write())
}

// prefix returns the start of a state's stored keys: the component and the state's name. The key group follows.
func (k *Keeper) prefix(state string) []byte { return Prefix(k.Component, state) }

func appendSized(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendGroup(b []byte, group int) []byte { return binary.BigEndian.AppendUint16(b, uint16(group)) }

// storedKey rebuilds a key. Under the partial key grouping its group may not be
// the one that its text hashes to.
func storedKey(group []byte, text string) tuple.Key {
	return tuple.Key{Text: text, Hash: tuple.InGroup(tuple.Hash(text), int(binary.BigEndian.Uint16(group)))}
}
