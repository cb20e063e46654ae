// Package checkpoint keeps incremental checkpoints of a key-value state in a
// blob store.
//
// This package is Gust's own machinery, and is not for authors of topologies.
//
// A checkpoint is a manifest that lists chains of sorted delta files, oldest
// first; a later file's record replaces an earlier one's. Files never change.
//
// A [Log] commits manifests. Each process has an [Owner], which writes, compacts and reads
// the chain of its own key groups, and describes that chain to the Log in a short receipt.
// A program with one process and no key groups can instead give its changes to [Log.Commit].
//
// What makes this safe when an old coordinator is frozen, not dead:
//
//   - Every [Open] claims the next attempt number with a create-if-absent write,
//     and only then reads. Claims are consecutive and never collected, so one
//     read of the next number tells whether any later claim exists.
//   - Every name holds its writer's attempt and a counter, so none is written twice.
//   - A manifest counts only if no later claim exists after its write. Then
//     every later attempt will see it.
//   - A manifest that did not count may still be whole, and be restored. So
//     [Log.Restore] commits what it found again under its own attempt, which
//     puts it above anything that earlier attempts may yet write.
//   - Garbage collection runs only after a manifest that counted, and never deletes later attempts' files.
//   - A claim holds an epoch, and no claim may follow one with a higher epoch. So a
//     coordinator that was replaced cannot take over again by retrying.
//
// That a commit has happened is also recorded outside the checkpoints' folder, so
// that the loss of that folder is not mistaken for a fresh start. [Purge] clears the record.
package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/gust-stream/gust/storage/blob"
)

// keep is how many checkpoints stay in the store, the newest included.
const keep = 3

// ErrFenced means that a later attempt has taken over. The Log can no longer be used.
var ErrFenced = errors.New("a later attempt has taken over the checkpoints")

// A DamagedError names a checkpoint file that is missing or fails its checks.
type DamagedError struct {
	Store  string // Store is the blob store's location.
	File   string // File is the file's name in that store.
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
	// Epoch, if not 0, makes Open return ErrFenced if the last claim has a higher epoch.
	Epoch int64
	// Keep, if set, chooses the keys that are restored.
	Keep func(key []byte) bool
	// Head, if set, takes the place of the store that is passed to Restore, provided that it can be brought up
	// to date. It must have been loaded with the same Keep.
	Head *Head
	// Loading is called for each checkpoint that Restore is about to try, so that [Share.Load] can run
	// meanwhile. The last call is for the checkpoint that is restored.
	Loading func(listing []byte)
}

// A Checkpoint names a committed state.
type Checkpoint struct {
	// ID is chosen by the caller. By convention it is attempt<<32 | sequence.
	ID uint64
	// Meta is stored whole with each checkpoint, and not interpreted.
	Meta []byte
}

// A Log is one attempt's access to the checkpoints in a blob store. Call Resume once, and
// then CommitShares for each checkpoint. Without owners, call Restore and Commit instead.
type Log struct {
	// mu is held by every method that changes the Log. It guards the pending changes, the chain, and the
	// fields after chainWriter.
	mu sync.Mutex
	chainWriter
	// restored is true once the Log knows what the store holds, so that the next commit may continue from it.
	restored bool
	// markedCommitted is true once the store has a marker that says that this attempt has committed.
	markedCommitted bool
	// err, once set, fails every later commit.
	err error
	// last is the newest manifest that has counted.
	last manifest
	// history lists the checkpoints to keep, newest first.
	history []kept
	// owners holds the receipts of the last commit.
	owners []receipt
	scrub  scrub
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
	l.compactor = newCompactor(l.store, l.store.runs)
	return l, nil
}

// checkFence returns ErrFenced if a later claim exists. It also requires this attempt's own claim. A store
// without it is a different store, such as the empty folder under a lost mount.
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

// checkDamage returns ErrFenced in place of damage that only comes from a later attempt's garbage collection.
// Real damage fails the Log for good, since every later checkpoint would depend on the damaged file.
func (l *Log) checkDamage(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*DamagedError](err); !ok {
		return err
	}
	if err := l.checkFence(ctx); err != nil {
		return err
	}
	l.err = err
	return err
}

// Commit stores the deltas, of which later ones win, and commits c. It takes ownership of the deltas even if it
// fails. After an error, the next Commit includes them, and a restore may find either c or the checkpoint
// before it.
//
// Two errors are final: [ErrFenced], and a [*DamagedError] for a file that the
// checkpoint would need.
func (l *Log) Commit(ctx context.Context, c Checkpoint, deltas []*Delta) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.stage(ctx, deltas); err != nil {
		return err
	}
	if err := l.adoptCompactions(ctx, l.scrub.adopt); err != nil {
		return l.checkDamage(ctx, err)
	}
	m := manifest{ID: c.ID, Attachments: l.last.Attachments, meta: c.Meta}
	m.setChain(l.chain)
	if err := l.commit(ctx, m, l.scrub.merged); err != nil {
		return err
	}
	l.compactor.start(l.chain)
	return nil
}

// CommitShares commits c with the files that the owners have uploaded. It needs the latest
// receipt of every owner. It returns the same errors as [Log.Commit].
//
// Set scrubbed once [Owner.Scrub] has succeeded for every owner. Then no older checkpoint
// is kept to fall back to, and [Log.Scrubbed] tells whether the store is clean.
func (l *Log) CommitShares(ctx context.Context, c Checkpoint, receipts [][]byte, scrubbed bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.mayCommit(); err != nil {
		return err
	}
	m := manifest{ID: c.ID, meta: c.Meta}
	if err := l.include(&m, receipts); err != nil {
		return err
	}
	return l.commit(ctx, m, scrubbed)
}

// include adds the owners' files to a manifest.
func (l *Log) include(m *manifest, receipts [][]byte) error {
	l.owners = make([]receipt, len(receipts))
	attachments := map[string]file{}
	maps.Copy(attachments, m.Attachments)
	for i, text := range receipts {
		r := &l.owners[i]
		if err := json.Unmarshal(text, r); err != nil {
			return fmt.Errorf("reading an owner's receipt: %w", err)
		}
		if len(r.Share.Layers) > 0 {
			m.Shares = append(m.Shares, r.Share)
		}
		maps.Copy(attachments, r.Attachments)
	}
	m.Attachments = attachments
	return nil
}

func (l *Log) commit(ctx context.Context, m manifest, scrubbed bool) error {
	if !scrubbed {
		m.Older = l.history
	}
	if err := l.publish(ctx, m); err != nil {
		return err
	}
	if err := l.collect(ctx); err != nil {
		return l.checkDamage(ctx, err)
	}
	if scrubbed {
		l.endScrub(ctx)
	}
	return nil
}

// Latest returns the last checkpoint that this Log has committed or resumed, and its listing
// for [Own]. The checkpoint's ID is 0 if there is none.
func (l *Log) Latest() (c Checkpoint, listing []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.last
	m.Older = nil
	return Checkpoint{ID: m.ID, Meta: m.meta}, m.listing()
}

// Size returns the bytes of the files that make up the checkpoint.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.chain) > 0 {
		return sizeOf(filesOf(l.chain))
	}
	return sizeOf(filesOf(l.last.chain()))
}

// Stage is the first half of Commit: it stores deltas for the next checkpoint.
func (l *Log) Stage(ctx context.Context, deltas []*Delta) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stage(ctx, deltas)
}

func (l *Log) stage(ctx context.Context, deltas []*Delta) error {
	if err := l.mayCommit(); err != nil {
		return err
	}
	l.take(deltas)
	return l.checkDamage(ctx, l.appendPending(ctx, l.NewName))
}

func (l *Log) mayCommit() error {
	if l.err == nil && !l.restored {
		return errors.New("a checkpoint cannot be committed before the last one is restored")
	}
	return l.err
}

// publish commits a manifest. m.Older lists the checkpoints to fall back to.
func (l *Log) publish(ctx context.Context, m manifest) error {
	name := l.store.newName(manifestSuffix)
	m.Older = m.Older[:min(len(m.Older), keep-1)]
	if err := l.store.Put(ctx, name, m.encode()); err != nil {
		return err
	}
	if err := l.checkFence(ctx); err != nil {
		return err
	}
	if !l.markedCommitted {
		if err := l.writeMarker(ctx, true); err != nil {
			return err
		}
		l.markedCommitted = true
	}
	l.last, l.history = m, slices.Concat([]kept{{Manifest: name, Files: m.names()}}, m.Older)
	// The commit counts without the file "latest", which serves to detect a lost manifest.
	if err := l.store.Put(ctx, latestName, encodeLatest(name)); err != nil {
		l.warn(ctx, "cannot record which checkpoint is the latest", err)
	}
	return nil
}

// Close stops background work and drops the changes that were not committed.
// The Log's journals must no longer be in use.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = errors.New("the checkpoint log is closed")
	l.compactor.stop()
	return l.discard()
}
