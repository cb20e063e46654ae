package checkpoint

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// requestsAtOnce bounds the concurrent requests to a store. They run concurrently so that their latencies do
// not add up.
const requestsAtOnce = 16

// collect deletes the files of this and earlier attempts that no kept checkpoint needs. It returns an error
// only if a file of the newest checkpoint is missing. Failed deletions are retried after the next commit.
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

// garbage returns a function that reports whether garbage collection may delete a name. It keeps the files that
// an owner was writing at its last receipt, and all files that the owner may have begun since.
func (l *Log) garbage() func(name string) bool {
	names := l.compactor.outputs()
	for _, k := range l.history {
		names = append(append(names, k.Manifest), k.Files...)
	}
	// unused holds, for each owner, the prefix of the first name that it had not used.
	unused := map[int]string{}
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
