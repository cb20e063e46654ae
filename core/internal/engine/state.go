package engine

import (
	"time"

	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/kv"
)

// A bolt waits so many times as long as it took to settle its state before it does so
// again, which bounds the cost. maxSettleWait bounds the memory that is kept alive meanwhile.
const (
	settleWaitFactor = 16
	maxSettleWait    = 100 * time.Millisecond
)

func (a *attempt) addState(r *runner, budget int) (err error) {
	c := state.Config{
		Component: r.Node.ID, Index: r.Index, Tasks: r.Node.Parallelism, Store: patientStore{a.store, r}, Budget: budget,
		Careful: &a.run.careful[r.ID], Beat: r.Inbox.Pulse.Beat, Misuse: r.Misuse,
		Broken: func(err error) {
			r.Misuse(err)
			a.broken(r.Failure(err))
		},
	}
	if a.changes != nil {
		a.journals[r.ID] = a.changes.NewJournal()
		c.Journal, c.Attempt = patientJournal{a.journals[r.ID], r}, a.changes.Attempt()
	}
	r.Keeper = state.NewKeeper(c)
	if r.ClockTimers, err = state.OpenTimers(r.Keeper, "__clock"); err == nil {
		r.EventTimers, err = state.OpenTimers(r.Keeper, "__event")
	}
	return err
}

// settleState has the bolt's state copy and measure what was written to it.
func (b *bolt) settleState() {
	if b.Keeper == nil || !b.Keeper.Unsettled() {
		return
	}
	began := b.executor.clock()
	if err := b.Guard(func() error { b.Keeper.Settle(); return nil }); err != nil {
		b.attempt.broken(b.Failure(err))
	}
	took := b.executor.clock() - began
	b.settleStateAt = b.executor.now + min(settleWaitFactor*took, maxSettleWait)
}

// A task waits while the disk is full. A rollback would only meet the same disk, and
// a run without checkpoints or a source that cannot replay would lose its tuples.
type (
	patientStore struct {
		kv.Store
		runner *runner
	}
	patientJournal struct {
		journal state.Journal
		runner  *runner
	}
)

func (s patientStore) Write(records []kv.Record) error {
	return s.runner.awaitRoom(func() error { return s.Store.Write(records) })
}

func (j patientJournal) Append(record kv.Record) error {
	err := j.journal.Append(record)
	if err != nil && disk.Full(err) {
		return j.runner.awaitRoom(func() error { return j.journal.Append(record) })
	}
	return err
}

// awaitRoom repeats a write until the disk has room for it, or the attempt stops.
func (r *runner) awaitRoom(write func() error) error {
	pulse := &r.Inbox.Pulse
	defer pulse.Enter(pulse.Enter(0)) // the task is not to blame for the wait
	_, err := disk.Retry(r.Context, r.Logger, func() (struct{}, error) { return struct{}{}, write() })
	return err
}
