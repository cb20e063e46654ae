package checkpoint

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Requests are sent together, so that a store's latency does not add up. requestsAtOnce bounds them.
const requestsAtOnce = 16

// collect deletes what this and earlier attempts wrote and no kept checkpoint
// needs. Its only error is that a file of the newest has gone missing; whatever
// it fails to delete, it tries again after the next commit.
func (l *Log) collect(ctx context.Context) error {
	names, err := l.store.List(ctx, filePrefix)
	l.uncollected = err
	if err != nil {
		l.warn(ctx, "cannot list old checkpoint files", err)
		return nil
	}
	if err := l.checkPresent(l.history[0].Files, names); err != nil {
		return err
	}
	garbage := l.garbage()
	deletions, failed := errgroup.WithContext(ctx)
	deletions.SetLimit(requestsAtOnce)
	for _, name := range names {
		if garbage(name) && failed.Err() == nil {
			deletions.Go(func() error { return l.store.Delete(ctx, name) })
		}
	}
	l.uncollected = deletions.Wait()
	if l.uncollected == nil {
		l.uncollected = ctx.Err()
	}
	if l.uncollected != nil {
		l.warn(ctx, "cannot delete an old checkpoint file", l.uncollected)
	}
	return nil
}

// checkPresent names the first needed file that is not among the stored ones.
func (l *Log) checkPresent(needed, stored []string) error {
	for _, name := range needed {
		if _, found := slices.BinarySearch(stored, name); !found {
			return damaged(l.store, name, reasonMissing)
		}
	}
	return nil
}

// garbage returns the test for a name that collection may delete. It spares what an owner
// was writing at its last receipt, and all that it may have begun since.
func (l *Log) garbage() func(name string) bool {
	names := l.compactor.outputs()
	for _, k := range l.history {
		names = append(append(names, k.Manifest), k.Files...)
	}
	unused := map[int]string{} // by owner, the start of the first name that it had not used
	for _, r := range l.owners {
		names = append(names, r.Writing...)
		unused[r.Owner] = fileName(l.attempt, 0, r.Named+1, "")
	}
	needed := setOf(names)
	return func(name string) bool {
		attempt, ok := attemptOf(name)
		if !ok || !strings.HasPrefix(name, filePrefix) || attempt > l.attempt || needed[name] {
			return false
		}
		first, active := unused[ownerOf(name)]
		return !active || name < first
	}
}
