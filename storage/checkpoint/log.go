// Package checkpoint keeps incremental checkpoints of a key-value state in a
// blob store.
//
// A checkpoint is a manifest that lists a chain of sorted delta files, oldest
// first; a later file's record replaces an earlier one's. Files never change.
// What makes this safe when an old coordinator is frozen, not dead:
//
//   - Every [Open] claims the next attempt number with a create-if-absent write,
//     and only then reads. Claims are consecutive and never collected, so one
//     look for the next number tells whether any later claim exists.
//   - Every name holds its writer's attempt and a counter, so none is written twice.
//   - A manifest counts only if no later claim exists after its write. Then
//     every later attempt will see it.
//   - A manifest that did not count may still be whole, and be restored. So
//     [Log.Restore] commits what it found again under its own attempt, which
//     puts it above anything that earlier attempts may yet write.
//   - Collection follows a manifest that counted, and spares later attempts' files.
//   - A claim holds an epoch, and none may follow one with a higher. So a
//     coordinator that was replaced cannot take over again by retrying.
//
// That a commit has happened is also recorded outside the checkpoints' folder, so
// that the loss of that folder is not taken for a fresh start. [Purge] clears the record.
//
// State that is spread over processes has one [Log], and a [Share] in each of the others.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/gust-stream/gust/storage/blob"
)

// keep is how many checkpoints stay in the store, the newest included.
const keep = 3

// ErrFenced means that a later attempt has taken over. The Log is of no more use.
var ErrFenced = errors.New("a later attempt has taken over the checkpoints")

// A DamagedError names a checkpoint file that is missing or fails its checks.
type DamagedError struct {
	Store  string // the blob store's location
	File   string // the name within it
	Reason string
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("checkpoint file %s/%s is damaged: %s", e.Store, e.File, e.Reason)
}

func damaged(store blob.Store, file, reason string) error {
	return &DamagedError{Store: store.String(), File: file, Reason: reason}
}

// Options configure a Log.
type Options struct {
	// Dir is a local folder for changes that outgrow memory before they are
	// committed. If empty, they stay in memory.
	Dir string
	// Logger gets warnings. If nil, slog's default does.
	Logger *slog.Logger
	// NoFallback makes Restore fail if the newest checkpoint is damaged,
	// instead of going back to an older one.
	NoFallback bool
	// Epoch, if not 0, makes Open return ErrFenced if a higher one has claimed.
	Epoch int64
	// Keep, if set, chooses the keys that are restored.
	Keep func(key []byte) bool
	// Head, if set, is restored into instead, where it can be brought up to date.
	// It must have been loaded with the same Keep.
	Head *Head
	// Loading is told of each checkpoint that Restore is about to try, so that
	// [Share.Load] can run meanwhile. The last is the one that it restores.
	Loading func(listing []byte)
}

// A Checkpoint names a committed state.
type Checkpoint struct {
	// ID is the caller's to choose: by convention attempt<<32 | sequence.
	ID uint64
	// Meta is stored whole with each checkpoint, and not interpreted.
	Meta []byte
}

// A Log is one attempt's access to the checkpoints in a blob store. Call
// Restore once, and then Commit for each checkpoint.
type Log struct {
	mu sync.Mutex // held by all that changes the Log; guards the pending changes and what follows
	outbox
	restored  bool   // chain continues what the store holds
	witnessed bool   // the store records that this attempt has committed
	err       error  // once set, nothing more can commit
	chain     []file // what the next manifest will list
	history   []kept // the checkpoints to keep, newest first
	compactor *compactor
	scrub     scrub
	// uncollected is why the last collection left files behind, or nil.
	uncollected error
}

// Open claims the next attempt number in store, which fences every earlier Log.
func Open(ctx context.Context, store blob.Store, options Options) (*Log, error) {
	attempt, err := claim(ctx, store, options.Epoch)
	if err != nil {
		return nil, fmt.Errorf("claiming an attempt: %w", err)
	}
	l := &Log{restored: attempt == 1}
	if l.outbox, err = newOutbox(store, attempt, options); err != nil {
		return nil, err
	}
	l.compactor = newCompactor(l.store)
	return l, nil
}

// checkFence returns ErrFenced if a later claim exists. It also wants this attempt's
// own: a store without it is another, such as the empty folder under a lost mount.
func (l *Log) checkFence(ctx context.Context) error {
	if _, err := blob.ReadAll(ctx, l.store, claimName(l.attempt)); errors.Is(err, fs.ErrNotExist) {
		l.err = damaged(l.store, claimName(l.attempt), reasonMissing)
		return l.err
	} else if err != nil {
		return err
	}
	switch _, err := blob.ReadAll(ctx, l.store, claimName(l.attempt+1)); {
	case err == nil:
		l.err = ErrFenced
		return ErrFenced
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}

// blame returns ErrFenced in place of damage that is only a later attempt's
// collection. Real damage ends the Log: all that it wrote would rest on it.
func (l *Log) blame(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*DamagedError](err); !ok {
		return err
	}
	if err := l.checkFence(ctx); err != nil {
		return err
	}
	l.err = err
	return err
}

// Commit stores the deltas, of which later ones win, and commits c. It takes
// them over whatever the outcome: after an error, the next Commit includes
// them, and a restore may find either c or the checkpoint before it.
//
// Two errors are final: [ErrFenced], and a [*DamagedError] for a file that the
// checkpoint would need.
func (l *Log) Commit(ctx context.Context, c Checkpoint, deltas []*Delta) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.stage(ctx, deltas); err != nil {
		return err
	}
	if err := l.adoptCompactions(ctx); err != nil {
		return l.blame(ctx, err)
	}
	older := l.history
	if l.scrub.merged {
		older = nil
	}
	if err := l.publish(ctx, c, older); err != nil {
		return err
	}
	if err := l.collect(ctx); err != nil {
		return l.blame(ctx, err)
	}
	if l.scrub.merged {
		l.endScrub(ctx)
	}
	l.compactor.start(l.chain)
	return nil
}

// Size returns the bytes of the files that make up the checkpoint.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sizeOf(l.chain)
}

// Stage is the first half of Commit: it stores deltas for the next checkpoint.
func (l *Log) Stage(ctx context.Context, deltas []*Delta) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stage(ctx, deltas)
}

func (l *Log) stage(ctx context.Context, deltas []*Delta) error {
	if l.err != nil {
		return l.err
	}
	if !l.restored {
		return errors.New("a checkpoint cannot be committed before the last one is restored")
	}
	if !l.take(deltas) {
		return nil
	}
	f, err := l.upload(ctx, l.NewName(), len(l.chain) == 0)
	if err != nil {
		return l.blame(ctx, err)
	}
	l.chain = append(l.chain, f)
	return nil
}

// publish commits the chain as c, with the given checkpoints to fall back to.
func (l *Log) publish(ctx context.Context, c Checkpoint, older []kept) error {
	name := l.store.newName(manifestSuffix)
	m := manifest{ID: c.ID, Files: l.chain, Older: older[:min(len(older), keep-1)], meta: c.Meta}
	if err := l.store.Put(ctx, name, m.encode()); err != nil {
		return err
	}
	if err := l.checkFence(ctx); err != nil {
		return err
	}
	if !l.witnessed {
		if err := l.writeWitness(ctx, true); err != nil {
			return err
		}
		l.witnessed = true
	}
	l.history = slices.Insert(slices.Clone(m.Older), 0, kept{Manifest: name, Files: fileNames(l.chain)})
	// The commit stands without this note, which only shows up a lost manifest.
	if err := l.store.Put(ctx, latestName, encodeLatest(name)); err != nil {
		l.warn(ctx, "cannot note the latest checkpoint", err)
	}
	return nil
}

// collect deletes what this and earlier attempts wrote and no kept checkpoint
// needs. Its only error is that a file of the chain has gone missing; whatever
// it fails to delete, it tries again after the next commit.
func (l *Log) collect(ctx context.Context) error {
	names, err := l.store.List(ctx, filePrefix)
	l.uncollected = err
	if err != nil {
		l.warn(ctx, "cannot list old checkpoint files", err)
		return nil
	}
	for _, f := range l.chain {
		if _, found := slices.BinarySearch(names, f.Name); !found {
			return damaged(l.store, f.Name, reasonMissing)
		}
	}
	garbage := l.garbage()
	for _, name := range names {
		if !garbage(name) {
			continue
		}
		if err := l.store.Delete(ctx, name); err != nil {
			l.uncollected = err
			l.warn(ctx, "cannot delete an old checkpoint file", err)
			break
		}
	}
	return nil
}

// garbage returns the test for a name that collection may delete.
func (l *Log) garbage() func(name string) bool {
	needed := l.compactor.outputs()
	for _, k := range l.history {
		needed = append(append(needed, k.Manifest), k.Files...)
	}
	return func(name string) bool {
		attempt, ok := attemptOf(name)
		return ok && strings.HasPrefix(name, filePrefix) && attempt <= l.attempt && !slices.Contains(needed, name)
	}
}

// warn logs a failure that costs nothing but space, unless the caller gave up.
func (l *Log) warn(ctx context.Context, message string, err error) {
	if ctx.Err() == nil {
		l.options.Logger.Warn(message, "error", err)
	}
}

// Close stops background work and drops the changes that were not committed.
// The Log's journals must be out of use.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = errors.New("the checkpoint log is closed")
	l.compactor.stop()
	return l.discard()
}
