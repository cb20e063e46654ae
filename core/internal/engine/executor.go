package engine

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/upgrade"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// flushEvery bounds how long a busy goroutine keeps a partly filled batch. It is not a
// linger time: a goroutine that has no more input flushes at once.
const flushEvery = time.Millisecond

// A runner is a task, with the engine's data that spouts and bolts have in common.
type runner struct {
	*task.Task
	attempt  *attempt
	executor *executor
	restored taskMeta
	upgrade  *upgrade.Bolt // upgrade is nil without keyed state.
	shape    []byte        // shape is the upgrade's shape as JSON. It is nil until it is needed.
	// These limit the logs. Each has its own, so that many of one kind hide none of the other.
	failureLog, rejectionLog rate.Sometimes

	toReplay []letterInput // toReplay has the dead letters that wait to be executed again.

	inputLevels []level // inputLevels has a level for each input, if the bolt awaits any input.

	// These gather the task's part of the next checkpoint.
	journal    *checkpoint.Journal
	letters    spool // letters holds dead letters, as JSON Lines.
	wantsScrub bool
	positions  savedPositions
	passed     uint64 // passed is the checkpoint of the last barrier that the task has sent.

	snapshot      atomic.Pointer[snapshot] // snapshot is the task's latest snapshot.
	owesCommitted atomic.Bool              // owesCommitted says that the checkpoint in flight waits for its Committed hook.

	mu        sync.Mutex
	published publishedMetrics
}

// An executor is one goroutine. It runs a spout or a bolt task, and the bolt
// tasks that are chained to it.
type executor struct {
	inbox   *task.Inbox
	spout   *spout  // spout is nil if the chain starts with bolts[0].
	bolts   []*bolt // bolts are sorted so that each comes after its producer.
	runners []*runner

	now     time.Duration // now is the last reading of the stopwatch.
	flushed time.Duration
	alarm   *time.Timer
	alarmAt time.Duration

	returned  chan struct{} // returned is closed when the goroutine ends.
	finishing atomic.Bool   // finishing says that one of the bolts is closing its results.

	// The watchdog owns these.
	place    int           // place is the last reading of the inbox's pulse.
	stuckFor time.Duration // stuckFor is how long the current call of a component has lasted.
}

// never is a time that the stopwatch never reaches.
const never = time.Duration(1<<63 - 1)

func (x *executor) clock() time.Duration {
	x.now = x.inbox.Stopwatch.Now()
	return x.now
}

func (x *executor) open() error {
	for _, r := range x.runners {
		err := r.Open()
		if err == nil {
			err = r.finishUpgrade()
		}
		if placed, found := errors.AsType[*task.Failure](err); found && r.Node.Guest != nil {
			return placed // Another task has ended the JVM that they share.
		} else if err != nil {
			return r.Failure(err)
		}
	}
	return nil
}

func (x *executor) close() {
	if x.alarm != nil {
		x.alarm.Stop()
	}
	for _, r := range x.runners {
		r.Mute(true)
		if r.Hooks.Close == nil {
			continue
		}
		if err := r.Guard(r.Hooks.Close); err != nil {
			r.attempt.closeFailed(r.Failure(err))
		}
	}
}

func (x *executor) run() {
	for _, b := range x.bolts {
		if period := b.Node.Settings.Tick; period > 0 {
			b.tickAt = x.clock() + period
		}
	}
	if x.spout != nil {
		x.spout.replayRestored()
	}
	var mail task.Mail
	for !x.inbox.Stopped() {
		x.attend()
		x.inbox.Take(&mail, !x.chainWaits())
		x.inbox.Stopwatch.Switch(x.clock(), &x.runners[0].Busy)
		busy := x.work(&mail)
		if !busy {
			for _, b := range x.bolts {
				b.idle()
			}
		}
		if !busy || x.now-x.flushed > flushEvery {
			x.flush()
		}
		if !busy {
			x.sleep()
		}
	}
}

// work does one turn's work, and reports whether more waits.
func (x *executor) work(mail *task.Mail) (busy bool) {
	for _, b := range x.bolts {
		b.setTime()
	}
	for _, call := range mail.Calls {
		if x.inbox.Stopped() {
			return false
		}
		next := x.spout.nextProbe() // A shell spout emits from posted calls.
		call()
		x.spout.keepProbe(next)
	}
	if x.inbox.Stopped() {
		return false
	}
	waited := x.chainWaits()
	if x.spout != nil {
		busy = x.spout.step(mail.Acks, !waited)
	} else if mail.Batch != nil && x.bolts[0].Hooks.Batches != nil {
		busy = x.bolts[0].receiveAll(mail.Batch)
	} else if mail.Batch != nil {
		x.bolts[0].receive(mail.Batch)
		busy = mail.More
	}
	for _, b := range x.bolts {
		b.housekeeping()
	}
	x.replayLetters()
	return busy
}

// chainWaits reports whether a chained bolt waits at a barrier for its held tuples. A chained link has
// no credit that could stop the producer, so the whole goroutine takes no input meanwhile.
func (x *executor) chainWaits() bool {
	for _, b := range x.bolts {
		if b.Node.Chained && b.aligned {
			return true
		}
	}
	return false
}

// attend runs between tuples: it serves queries, and waits for credit on overdrawn links.
func (x *executor) attend() {
	if !x.inbox.Attention.Load() {
		return
	}
	x.serveQueries()
	for !x.awaitCredit() {
		x.spout.settle(x.inbox.TakeAcks())
		x.spout.expire()
		x.flush()
	}
}

// awaitCredit returns false early when a spout's trees are due to be checked for time-outs.
func (x *executor) awaitCredit() bool {
	meanwhile := func() bool {
		x.serveQueries()
		if x.spout == nil || x.spout.expireAt == never {
			return true
		}
		if x.spout.expireAt <= x.clock() {
			return false
		}
		x.setAlarm(x.spout.expireAt)
		return true
	}
	for _, r := range x.runners {
		if !r.AwaitCredit(meanwhile) {
			return false
		}
	}
	return true
}

func (x *executor) serveQueries() {
	x.inbox.Attention.Store(false)
	if x.inbox.Stopped() {
		x.inbox.Attention.Store(true)
		return
	}
	for _, query := range x.inbox.TakeQueries() {
		query()
	}
}

func (x *executor) flush() {
	x.flushed = x.now
	for _, r := range x.runners {
		r.Flush()
		r.publish()
	}
}

// sleep waits for mail or the next deadline. With neither, it costs nothing.
func (x *executor) sleep() {
	due := never
	if x.spout != nil {
		due = x.spout.due()
	}
	for _, b := range x.bolts {
		due = min(due, b.due())
	}
	x.setAlarm(due)
	x.inbox.Stopwatch.Switch(x.clock(), nil)
	x.inbox.Sleep()
}

func (x *executor) setAlarm(due time.Duration) {
	// A pending alarm is only moved earlier. Ringing early costs one idle turn, but a reset would cost at every sleep.
	if due != never && (due < x.alarmAt || x.alarmAt <= x.now) {
		x.alarmAt = due
		if x.alarm == nil {
			x.alarm = time.AfterFunc(due-x.clock(), x.inbox.Poke)
		} else {
			x.alarm.Reset(due - x.clock())
		}
	}
}

// ExactlyOnce reports whether a failure of this task rolls back.
func (r *runner) ExactlyOnce() bool { return r.Plan.Settings.ExactlyOnce && !r.Node.Transient }

func (r *runner) end() {
	r.End()
	r.publish()
	r.attempt.running.Done()
}
