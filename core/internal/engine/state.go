package engine

import (
	"time"

	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

// After a bolt has copied its written state, it waits copyWaitFactor times as long as that took before
// the next pass. This bounds the cost. maxCopyWait bounds the memory that is kept alive meanwhile.
const (
	copyWaitFactor = 16
	maxCopyWait    = 100 * time.Millisecond
)

func (a *attempt) addState(r *runner, budget int) error {
	c := state.Config{
		Store: retryingStore{a.stores.plain, r}, Budget: budget, BackUpAll: &a.run.backUpAll[r.ID],
		Broken: func(err error) { a.broken(r.Failure(err)) },
	}
	if owner := a.stores.owner; owner != nil {
		r.journal = owner.NewJournal()
		stored := owner.State(a.ctx, r.awaitStore)
		c.Store = retryingStore{stored, r}
		c.WriteSorted = func(open func() func(*kv.Record) bool, size int, log bool) error {
			var journal *checkpoint.Journal
			if log {
				journal = r.journal
			}
			return r.awaitRoom(func() error { return stored.WriteSorted(open, size, journal) })
		}
		c.Journal = retryingJournal{r.journal, r}
		c.Attempt = a.stores.attempt
	}
	if err := r.startUpgrade(&c); err != nil {
		return err
	}
	return r.OpenState(c)
}

// copyState makes the bolt's state copy and measure the values that were written to it.
func (b *bolt) copyState() {
	if b.Keeper == nil || !b.Keeper.NeedsCopy() {
		return
	}
	began := b.executor.clock()
	if err := b.Guard(func() error { b.Keeper.CopyWritten(); return nil }); err != nil {
		b.attempt.broken(b.Failure(err))
	}
	took := b.executor.clock() - began
	b.copyStateAt = b.executor.now + min(copyWaitFactor*took, maxCopyWait)
}

// These wrappers make a task wait while the disk is full. A rollback would only find the same full disk,
// and a run without checkpoints or a source that cannot replay would lose its tuples.
type (
	retryingStore struct {
		state.Store
		runner *runner
	}
	retryingJournal struct {
		state.Journal
		runner *runner
	}
)

func (s retryingStore) Write(records []kv.Record) error {
	return s.runner.awaitRoom(func() error { return s.Store.Write(records) })
}

func (j retryingJournal) Append(record kv.Record) error {
	err := j.Journal.Append(record)
	if err != nil && disk.Full(err) {
		return j.runner.awaitRoom(func() error { return j.Journal.Append(record) })
	}
	return err
}

const storeOutage, diskOutage = "the checkpoint store", "free disk space"

// awaitStore repeats a fetch of state until it works, or the attempt stops. A rollback would need the same store.
func (r *runner) awaitStore(fetch func() error) error {
	pulse := &r.Inbox.Pulse
	defer pulse.Enter(pulse.Enter(0)) // The watchdog must not blame the task for the wait.
	for failures := 1; ; failures++ {
		err := fetch()
		if err == nil || r.Context.Err() != nil {
			r.Outages.Set(storeOutage, nil)
			return err
		}
		r.Outages.Set(storeOutage, err)
		r.failureLog.Do(func() { r.Logger.Warn("cannot fetch state from the store; trying again", "error", err) })
		pause(r.Context, backOff(failures), nil)
	}
}

// awaitRoom repeats a write until the disk has room for it, or the attempt stops.
func (r *runner) awaitRoom(write func() error) error {
	pulse := &r.Inbox.Pulse
	defer pulse.Enter(pulse.Enter(0)) // The watchdog must not blame the task for the wait.
	defer r.Outages.Set(diskOutage, nil)
	_, err := disk.Retry(r.Context, r.Logger, func() (struct{}, error) {
		err := write()
		r.Outages.Set(diskOutage, disk.Explain(err))
		return struct{}{}, err
	})
	return err
}
