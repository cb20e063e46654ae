package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gust-stream/gust/storage/blob"
)

// ErrGone means that a store has committed a checkpoint, and holds none. The Log is of no more use.
var ErrGone = errors.New("the checkpoints are gone")

// A witness is a small file outside checkpoints/ that says whether that folder
// should hold a checkpoint. Without it, a store whose checkpoints were deleted
// would look like one that never had any.
//
//   - An attempt writes "committed" after its first manifest has counted, and
//     before it reports that commit. A crash in between leaves a manifest with no
//     witness, which the next attempt restores and then witnesses.
//   - An attempt writes "empty" when it starts from nothing, and so does a purge.
//   - The witness of the highest attempt decides, and within an attempt "committed"
//     does. So a late write by a fenced coordinator changes nothing.
//   - Older versions of Gust write no witness. Claims above an "empty" witness may
//     be theirs, and then nobody can tell whether they committed.
type witness struct {
	attempt   uint32 // 0 if the store has no witness
	committed bool
}

func (w witness) name() string {
	suffix := emptySuffix
	if w.committed {
		suffix = committedSuffix
	}
	return fmt.Sprintf("%s%010d%s", witnessPrefix, w.attempt, suffix)
}

func (w witness) outranks(other witness) bool {
	return w.attempt > other.attempt || w.attempt == other.attempt && w.committed && !other.committed
}

// provesEmpty reports whether the attempts up to last are known to have left nothing to restore.
func (w witness) provesEmpty(last uint32) bool { return !w.committed && w.attempt >= last }

func listWitnesses(ctx context.Context, store blob.Store) ([]witness, error) {
	names, err := store.List(ctx, witnessPrefix)
	if err != nil {
		return nil, err
	}
	var all []witness
	for _, name := range names {
		if attempt, ok := attemptOf(name); ok {
			committed := witness{attempt: attempt, committed: true}
			all = append(all, witness{attempt: attempt, committed: name == committed.name()})
		}
	}
	return all, nil
}

// newestWitness returns the witness that decides. Its name says all, so damage
// to its content does not matter; only another version does.
func newestWitness(ctx context.Context, store blob.Store) (witness, error) {
	var newest witness
	all, err := listWitnesses(ctx, store)
	if err != nil || len(all) == 0 {
		return newest, err
	}
	for _, w := range all {
		if w.outranks(newest) {
			newest = w
		}
	}
	data, err := blob.ReadAll(ctx, store, newest.name())
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a later attempt may have replaced it
		return newest, err
	}
	if _, err := unseal(data, witnessHeader); errors.Is(err, errVersion) {
		return newest, fmt.Errorf("checkpoint file %s/%s: %w", store, newest.name(), err)
	}
	return newest, nil
}

// writeWitness stores this attempt's witness, and deletes those that it outranks.
func (l *Log) writeWitness(ctx context.Context, committed bool) error {
	own := witness{attempt: l.attempt, committed: committed}
	if err := l.store.Put(ctx, own.name(), seal([]byte(witnessHeader), nil)); err != nil {
		return err
	}
	all, err := listWitnesses(ctx, l.store)
	for _, w := range all {
		if err == nil && own.outranks(w) {
			err = l.store.Delete(ctx, w.name())
		}
	}
	if err != nil {
		l.warn(ctx, "cannot delete an old record of commits", err)
	}
	return nil
}

// unlessLate returns the manifests' names, or none if a later attempt has found
// or left the store empty. It is for manifests with no note of the latest, and for a
// note with no manifest: a coordinator that wakes after a purge can write one of the
// two before it sees the fence. A backup that was put back has both, and is restored.
func (l *Log) unlessLate(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	w, err := newestWitness(ctx, l.store)
	if err != nil {
		return nil, err
	}
	newest := names[len(names)-1]
	if attempt, ok := attemptOf(newest); !ok || !w.provesEmpty(attempt+1) {
		return names, nil
	}
	l.options.Logger.Info("ignoring a checkpoint that a replaced run wrote after the store was emptied", "file", newest)
	return nil, nil
}

// startEmpty ends a restore that found no manifest, unless there should be one.
func (l *Log) startEmpty(ctx context.Context) error {
	w, err := newestWitness(ctx, l.store)
	if err != nil {
		return err
	}
	// The fence is checked after the read, so the witness is not a later attempt's.
	if err := l.checkFence(ctx); err != nil {
		return err
	}
	if w.committed {
		l.err = fmt.Errorf(`%w from %s/%s, but %s records a commit. Put that folder back to resume. `+
			`To start with no state, run "gust purge NAME" if this is a cluster's blob store, and otherwise delete %[2]s/%[5]s`,
			ErrGone, l.store, filePrefix, w.name(), witnessPrefix)
		return l.err
	}
	if !w.provesEmpty(l.attempt - 1) {
		l.options.Logger.Warn("starting with no state: the store was used before, but has no checkpoint and no record of whether one was committed; "+
			"if its checkpoints were deleted, what they held is lost", "store", l.store.String())
	}
	if err := l.writeWitness(ctx, false); err != nil {
		return err
	}
	l.restored = true
	return nil
}
