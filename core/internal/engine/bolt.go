package engine

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

var errNoTimerHook = errors.New("the bolt has a timer, and no Timer hook (in a script, on_timer). " +
	"If an earlier version set the timer, keep a hook that does nothing, or give the bolt a new id and drop the old one")

// A bolt drives a bolt task: it feeds the task batches, aligns barriers, and ends
// the task when its input has ended.
//
// Once a link has delivered a barrier, its later batches are set aside. Their credit is not
// returned, which bounds how many can wait. When all links have delivered the barrier, the bolt is
// aligned: it flushes, waits for its held tuples to be settled, and takes its snapshot. That
// wait is a state and not a nested loop, so ticks, posted calls and queries go on.
type bolt struct {
	*runner
	meter    *task.Meter
	links    []inlink
	producer *runner // producer is the task that a chained bolt is chained to.

	barriers   int // barriers counts the links that a barrier has blocked.
	checkpoint uint64
	aligned    bool
	aside      []*tuple.Batch
	draining   int // draining counts the links on which only replays may follow.
	closed     int // closed counts the links on which nothing follows.
	stopped    bool
	finished   bool // finished says that the bolt has closed its results, also for later runs.
	unflushed  bool // unflushed says that the bolt has had input since the last Flush or Idle.

	firedEventTimer bool // firedEventTimer shows that the watermark closes the bolt's results.

	admitted   atomic.Int64 // admitted counts the tuples that have arrived, less those that expired.
	limitedFor int64        // If limitedFor is not 0, the window is limited until that many tuples are executed.

	tickAt      time.Duration
	settleBy    time.Duration
	lingerUntil time.Duration // lingerUntil is when a guest's extra time ends. It is 0 until that time starts.
	copyStateAt time.Duration
}

type inlink struct {
	release   func(weight int) // release gives credit back.
	sender    int
	source    *graph.Node // source is the sender's component.
	input     int         // input is the index of the input that all its tuples are for, or -1.
	blocked   bool
	draining  bool
	closed    bool
	finished  bool
	idle      bool
	watermark int64
}

func newBolt(r *runner) *bolt {
	r.InputWatermark = r.restored.Watermark
	r.inputLevels = firstLevels(r.Node)
	b := &bolt{runner: r, meter: task.NewMeter(), finished: r.restored.Finished, tickAt: never, settleBy: never}
	r.published.received = make([]int64, len(r.Node.In))
	return b
}

// connect returns a new link to b from a task of this worker.
func (b *bolt) connect(sender int) *task.Link {
	l := &task.Link{Deliver: b.enqueue, Meter: b.meter, Chained: b.Node.Chained, Task: b.ID}
	if l.Chained {
		l.Deliver = func(batch *tuple.Batch) {
			b.admit(batch)
			b.receive(batch)
		}
	}
	l.Index = b.addLink(sender, l.Release)
	return l
}

func (b *bolt) addLink(sender int, release func(weight int)) (index int) {
	source := b.Plan.NodeOf(sender)
	b.links = append(b.links, inlink{release: release, sender: sender, source: source, input: onlyInput(b.Node, source), watermark: task.NoWatermark})
	return len(b.links) - 1
}

func (b *bolt) setTime() {
	if b.Keeper != nil {
		b.Keeper.Now = time.Now()
	}
}

func (b *bolt) receive(batch *tuple.Batch) {
	in := &b.links[batch.Link]
	if in.blocked || b.alignsStaleBarrier() {
		b.aside = append(b.aside, batch)
		return
	}
	if len(batch.Rows) > 0 {
		b.execute(in, batch)
	}
	mark, checkpoint := batch.Mark, batch.Checkpoint
	moved := in.watermark != batch.Watermark || in.idle != batch.Idle || mark == tuple.Finished
	in.watermark, in.idle = batch.Watermark, batch.Idle
	in.finished = in.finished || mark == tuple.Finished
	in.release(batch.Weight)
	batch.Recycle()
	if moved {
		b.advanceWatermark()
	}
	switch mark {
	case tuple.Barrier:
		b.takeBarrier(in, checkpoint)
	case tuple.Draining:
		b.takeDraining(in)
	case tuple.Stopped, tuple.Finished:
		b.takeEnd(in, mark)
	}
	if mark != tuple.NoMark && b.Node.Chained {
		b.Inbox.Poke() // Its housekeeping may already have run in this turn.
	}
}

// takeDraining counts a link's mark only once, though each session repeats it. takeEnd does the same.
func (b *bolt) takeDraining(in *inlink) {
	if in.draining {
		return
	}
	in.draining = true
	b.draining++
	if b.draining == len(b.links) {
		b.flush()
		b.Broadcast(tuple.Draining, 0)
	}
}

func (b *bolt) takeEnd(in *inlink, mark tuple.Mark) {
	if in.closed {
		return
	}
	in.closed = true
	b.stopped = b.stopped || mark == tuple.Stopped
	b.closed++
	if b.closed == len(b.links) {
		b.flush()
	}
}

func (b *bolt) execute(in *inlink, batch *tuple.Batch) {
	x := b.executor
	began := x.now
	if b.Node.Chained {
		began = x.clock()
	}
	before := x.inbox.Stopwatch.Switch(began, &b.Busy)
	busy := b.Busy
	b.In.Sender = in.sender
	b.unflushed = true
	expired := b.executeRows(batch)
	x.inbox.Stopwatch.Switch(x.clock(), before)
	if expired {
		b.meter.Reset()
	} else {
		b.meter.Observe(batch.Weight, x.now-began, len(b.links))
	}
	b.observe(in, batch, time.Duration(b.Busy-busy))
}

// executeRows executes a batch, and reports whether any rows had expired. The watchdog makes Execute
// return at each of its ticks, so a batch that turns slow halfway is also checked for expiry.
func (b *bolt) executeRows(batch *tuple.Batch) (expired bool) {
	pulse, now := &b.Inbox.Pulse, b.attempt.coarseNow()
	defer pulse.Enter(pulse.Enter(b.ID))
	for at := (task.Cursor{}); !at.Done(batch) && !b.Inbox.Stopped(); {
		if b.skipExpired(batch, &at, now) {
			expired = true
			continue
		}
		b.Execute(batch, &at)
		pulse.Beat()
		b.betweenTuples()
		if later := b.attempt.coarseNow(); later != now {
			now = later
			b.report(batch)
		}
	}
	return expired
}

// betweenTuples trims the cache, serves queries and waits for credit. A chained bolt's producer may be
// in the middle of a tuple, so only the first task of a chain may serve queries.
func (b *bolt) betweenTuples() {
	if b.Keeper != nil && b.Keeper.NeedsTrim() {
		if err := b.Guard(func() error { b.Keeper.Trim(); return nil }); err != nil {
			b.attempt.broken(b.Failure(err))
		}
	}
	if !b.Node.Chained {
		b.executor.attend()
	}
}

func (b *bolt) flush() {
	if b.Hooks.Flush != nil && !b.Ended() && !b.Inbox.Stopped() {
		b.Do(b.Hooks.Flush)
	}
}

// idle is called when the goroutine's input has run dry.
func (b *bolt) idle() {
	if b.Node.Chained {
		b.producer.Flush() // The producer hands over the tuples that it has buffered.
	}
	if !b.unflushed || b.Ended() || b.Inbox.Stopped() {
		return
	}
	b.unflushed = false
	if b.Hooks.Idle != nil {
		b.Do(b.Hooks.Idle)
	}
	if b.draining == len(b.links) {
		b.flush() // No later tuple will come to push a replayed tuple out.
	}
}

// housekeeping runs due ticks and timers. It also ends the task or passes a barrier, once settled allows that.
func (b *bolt) housekeeping() {
	if b.Inbox.Stopped() {
		return
	}
	if b.alignsStaleBarrier() {
		b.unblock()
	}
	if b.copyStateAt <= b.executor.now || b.aligned {
		b.copyState()
	}
	if !b.Ended() {
		b.tick()
		if b.Keeper != nil {
			b.fire(b.ClockTimers, b.Keeper.Now.UnixNano(), false)
			b.fire(b.EventTimers, b.InputWatermark, true)
			b.betweenTuples()
		}
	}
	if b.closed == len(b.links) && !b.Ended() && b.settled(true) && !b.lingers() {
		b.finish()
	}
	if b.aligned && b.settled(b.ExactlyOnce()) {
		b.passBarrier()
	}
}

func (b *bolt) tick() {
	if now := b.executor.now; b.tickAt <= now {
		period := b.Node.Settings.Tick
		b.tickAt += (now-b.tickAt)/period*period + period
		if b.Hooks.Tick != nil {
			b.Do(b.Hooks.Tick)
		}
	}
}

// fire runs the timers that are due, and those that a bolt sets as it catches up with them.
func (b *bolt) fire(timers *state.Timers, now int64, eventTime bool) {
	for b.fireDue(timers, now, eventTime) && b.Hooks.CatchUp != nil {
		b.catchUp()
	}
}

func (b *bolt) catchUp() {
	if b.Hooks.CatchUp != nil && !b.Inbox.Stopped() {
		b.Do(b.Hooks.CatchUp)
	}
}

func (b *bolt) fireDue(timers *state.Timers, now int64, eventTime bool) (fired bool) {
	if b.Hooks.Timer == nil {
		now = task.EndOfTime // Without the hook, a new version must fail at its start, while the old one can come back.
	}
	for ; !b.Inbox.Stopped(); fired = true {
		timer, due := timers.Pop(now)
		if !due {
			break
		}
		b.firedEventTimer = b.firedEventTimer || eventTime
		b.Do(func() error {
			if b.Hooks.Timer == nil {
				return task.Fatal{Err: errNoTimerHook}
			}
			return b.Hooks.Timer(timer, eventTime)
		})
		b.betweenTuples()
	}
	return fired
}

func (b *bolt) due() time.Duration {
	if b.Ended() {
		return never
	}
	due := min(b.tickAt, b.settleBy)
	if b.Keeper == nil {
		return due
	}
	if b.Keeper.NeedsCopy() {
		due = min(due, b.copyStateAt)
	}
	if at, found := b.ClockTimers.Next(); found {
		// The wall clock can be changed, so a distant timer is checked every minute.
		due = min(due, b.executor.now+min(time.Until(time.Unix(0, at)), time.Minute))
	}
	return due
}

// settled reports whether the bolt may go on. It may if it holds no tuple, if wait is false,
// or if it has waited a whole time-out under at least once.
func (b *bolt) settled(wait bool) bool {
	switch {
	case b.Inbox.Stopped():
		return false
	case b.Held() == 0 || b.Ended():
		b.settleBy = never
		return true
	case !wait:
		return true
	case b.settleBy == never:
		b.settleBy = b.executor.now + b.Node.Settings.Timeout
	case b.settleBy <= b.executor.now:
		b.attempt.Fail(b.Task, b.Failure(fmt.Errorf("still holds %d tuples %v after it was told to flush", b.Held(), b.Node.Settings.Timeout)), nil)
		return !b.ExactlyOnce()
	}
	return false
}

func (b *bolt) finish() {
	mark := tuple.Stopped
	if !b.stopped {
		mark = tuple.Finished
		b.closeResults()
	}
	b.copyState()
	b.Broadcast(mark, 0)
	b.end()
}

func (b *bolt) closeResults() {
	if b.finished {
		return
	}
	b.executor.finishing.Store(true)
	defer b.executor.finishing.Store(false)
	last := b.InputWatermark
	b.InputWatermark = task.EndOfTime
	if b.Keeper != nil {
		_, pending := b.EventTimers.Next()
		b.finished = pending || b.firedEventTimer
		b.fire(b.EventTimers, task.EndOfTime, true)
	}
	if b.Hooks.Finish != nil && !b.Inbox.Stopped() {
		b.finished = true
		if err := b.Guard(b.Hooks.Finish); err != nil {
			b.attempt.stop(b.Failure(task.FatalUnless(b.ExactlyOnce(), err)))
		}
		b.flush()
	}
	b.InputWatermark = last
}
