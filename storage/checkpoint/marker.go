package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gust-stream/gust/storage/blob"
)

// ErrGone means that a store has committed a checkpoint, but now holds none. The Log can no longer be used.
var ErrGone = errors.New("the checkpoints are gone")

// A marker is a small file outside checkpoints/ that says whether that folder
// should hold a checkpoint. Without it, a store whose checkpoints were deleted
// would look like one that never had any.
//
//   - An attempt writes "committed" after its first manifest has counted, and
//     before it reports that commit. A crash in between leaves a manifest with no
//     marker. The next attempt restores that manifest, and then writes the marker.
//   - An attempt writes "empty" when it starts from nothing, and so does a purge.
//   - The marker of the highest attempt decides. Within an attempt, "committed" wins over "empty". So a late
//     write by a fenced coordinator changes nothing.
//   - Older versions of Gust write no marker. Claims above an "empty" marker may
//     be theirs, and then nobody can tell whether they committed.
type marker struct {
	attempt   uint32 // attempt is 0 if the store has no marker.
	committed bool
}

func (w marker) name() string {
	suffix := emptySuffix
	if w.committed {
		suffix = committedSuffix
	}
	return fmt.Sprintf("%s%010d%s", markerPrefix, w.attempt, suffix)
}

func (w marker) outranks(other marker) bool {
	return w.attempt > other.attempt || w.attempt == other.attempt && w.committed && !other.committed
}

// provesEmpty reports whether the attempts up to last are known to have left nothing to restore.
func (w marker) provesEmpty(last uint32) bool { return !w.committed && w.attempt >= last }

func listMarkers(ctx context.Context, store blob.Store) ([]marker, error) {
	names, err := store.List(ctx, markerPrefix)
	if err != nil {
		return nil, err
	}
	var all []marker
	for _, name := range names {
		if attempt, ok := attemptOf(name); ok {
			committed := marker{attempt: attempt, committed: true}
			all = append(all, marker{attempt: attempt, committed: name == committed.name()})
		}
	}
	return all, nil
}

// newestMarker returns the marker that decides. All of its meaning is in its name, so damage to its content is
// ignored. Only content of another version is an error.
func newestMarker(ctx context.Context, store blob.Store) (marker, error) {
	var newest marker
	all, err := listMarkers(ctx, store)
	if err != nil || len(all) == 0 {
		return newest, err
	}
	for _, w := range all {
		if w.outranks(newest) {
			newest = w
		}
	}
	data, err := blob.ReadAll(ctx, store, newest.name())
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // A later attempt may have replaced the marker.
		return newest, err
	}
	if _, err := unseal(data, markerHeader); errors.Is(err, errVersion) {
		return newest, fmt.Errorf("checkpoint file %s/%s: %w", store, newest.name(), err)
	}
	return newest, nil
}

// writeMarker stores this attempt's marker, and deletes those that it outranks.
func (l *Log) writeMarker(ctx context.Context, committed bool) error {
	own := marker{attempt: l.attempt, committed: committed}
	if err := l.store.Put(ctx, own.name(), seal([]byte(markerHeader), nil)); err != nil {
		return err
	}
	all, err := listMarkers(ctx, l.store)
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

// ignoreLateWrites returns the manifests' names, or none if a later attempt has found or left the store empty.
// It is called when there are manifests but no file "latest", or the reverse. A coordinator that wakes after a
// purge can write one of the two before it sees the fence. A backup that was put back has both, and is restored.
func (l *Log) ignoreLateWrites(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	w, err := newestMarker(ctx, l.store)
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
	w, err := newestMarker(ctx, l.store)
	if err != nil {
		return err
	}
	// The fence is checked after the read, so the marker is not a later attempt's.
	if err := l.checkFence(ctx); err != nil {
		return err
	}
	if w.committed {
		l.err = fmt.Errorf(`%w from %s/%s, but %s records a commit. Put that folder back to resume. `+
			`To start with no state, run "gust purge NAME" if this is a cluster's blob store, and otherwise delete %[2]s/%[5]s`,
			ErrGone, l.store, filePrefix, w.name(), markerPrefix)
		return l.err
	}
	if !w.provesEmpty(l.attempt - 1) {
		l.options.Logger.Warn("starting with no state: the store was used before, but has no checkpoint and no record of whether one was committed; "+
			"if its checkpoints were deleted, what they held is lost", "store", l.store.String())
	}
	if err := l.writeMarker(ctx, false); err != nil {
		return err
	}
	l.restored = true
	return nil
}
