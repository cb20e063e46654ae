package engine

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

const (
	// burstTime is how long Next is called again and again before the inbox and the clock are checked.
	burstTime = 200 * time.Microsecond
	maxBurst  = 4096
	// maxPoll is the longest pause for a spout that neither emits nor says ErrIdle.
	maxPoll       = 100 * time.Millisecond
	maxReplayWait = 10 * time.Second
)

// A spout drives a spout task: it calls Next, and settles and replays trees.
type spout struct {
	*runner
	started bool       // started says that the coordinator has allowed the spout to emit.
	active  bool       // active is the value that the Active hook last got.
	asleep  bool       // asleep says that Next is not called until a wake-up, or until pollAt.
	ending  tuple.Mark // ending is the mark to send last. It is set once Next will not be called again.
	stopped bool       // stopped says that a drain has begun.
	burst   int

	poll     time.Duration
	pollAt   time.Duration
	expireAt time.Duration
	replays  *btree.BTreeG[replay]

	probes  []probe
	probeAt time.Duration
}

type replay struct {
	at   time.Duration
	root uint64
}

func newSpout(r *runner) *spout {
	earlier := func(a, b replay) bool { return a.at < b.at || a.at == b.at && a.root < b.root }
	return &spout{
		runner: r, burst: 1, pollAt: never, expireAt: never,
		replays: btree.NewBTreeGOptions(earlier, btree.Options{NoLocks: true}),
	}
}

// step does one turn's work, and reports whether Next has more to give.
func (s *spout) step(acks []tuple.Anchor, mayEmit bool) (busy bool) {
	if s.Ended() {
		return false
	}
	replaying := false
	if s.Trees != nil {
		s.settle(acks)
		s.expire()
		replaying = mayEmit && s.replayDue()
	}
	if s.TakeWake() || s.pollAt <= s.executor.now {
		s.asleep, s.pollAt = false, never
	}
	busy = mayEmit && !replaying && s.ready()
	if busy {
		s.pump()
	}
	s.ackUntracked()
	if s.Inbox.Stopped() {
		return false
	}
	if s.ending != tuple.NoMark && s.pending() == 0 {
		s.Broadcast(s.ending, 0)
		s.end()
	}
	s.scheduleExpiry()
	return replaying || busy && s.ready()
}

func (s *spout) scheduleExpiry() {
	if s.pending() > 0 && s.expireAt == never {
		s.expireAt = s.executor.now + s.Node.Settings.Timeout/ledger.TicksPerTimeout
	}
}

func (s *spout) pending() int {
	if s.Trees == nil {
		return 0
	}
	return s.Trees.Len()
}

func (s *spout) ready() bool {
	return s.active && !s.asleep && s.ending == tuple.NoMark && s.pending() < s.Node.Settings.MaxPending
}

func (s *spout) due() time.Duration {
	if s.Ended() {
		return never
	}
	due := min(s.pollAt, s.expireAt)
	if first, found := s.replays.Min(); found {
		due = min(due, first.at)
	}
	return due
}

// pump calls Next for about burstTime. Counting calls is cheaper than reading
// the clock after each.
func (s *spout) pump() {
	began, next := s.executor.now, s.nextProbe()
	err := s.Guard(s.callNext)
	s.keepProbe(next)
	switch {
	case s.Emitted > 0 && s.SealedBy != "":
		s.attempt.stop(task.Fatal{Err: s.Failure(fmt.Errorf("the source has grown, but an earlier run reached its end and %q closed its results: use a new data folder", s.SealedBy))})
	case err == nil:
		if took := s.executor.clock() - began; took < burstTime/2 && !s.Inbox.Attention.Load() {
			s.burst = min(2*s.burst, maxBurst)
		} else if took > 2*burstTime {
			s.burst = max(1, int(time.Duration(s.burst)*burstTime/took))
		}
	case errors.Is(err, task.ErrIdle):
		s.asleep = true
	case errors.Is(err, errEmptyPoll):
		s.poll = min(max(2*s.poll, time.Millisecond), maxPoll)
		s.asleep = true
		s.pollAt = s.executor.clock() + s.poll
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is a broken read, not the end
		s.finish()
	default:
		s.attempt.stop(task.Fatal{Err: s.Failure(err)})
	}
}

var errEmptyPoll = errors.New("nothing emitted")

func (s *spout) callNext() error {
	t, next, room, attention := s.Task, s.Hooks.Next, s.Node.Settings.MaxPending, &s.Inbox.Attention
	first := t.Emitted
	defer func() {
		if t.Emitted != first {
			s.poll = 0
		}
	}()
	for range s.burst {
		before := t.Emitted
		if err := next(); err != nil || t.Misused() {
			return err
		}
		if t.Emitted == before {
			return errEmptyPoll
		}
		if attention.Load() || t.Trees != nil && t.Trees.Len() >= room {
			break
		}
	}
	return nil
}

func (s *spout) finish() {
	s.ending = tuple.Finished
	if s.stopped {
		s.ending = tuple.Stopped
	}
	s.Broadcast(tuple.Draining, 0)
}

func (s *spout) start() {
	s.started = true
	s.activate()
}

// activate applies the run's active setting. Transient spouts ignore it, so that a deactivated
// topology still answers calls. A spout whose drain needs Next ignores it too.
func (s *spout) activate() {
	active := s.started && (!s.attempt.run.inactive.Load() || s.Node.Transient || s.stopped && s.Hooks.Drain != nil)
	if active == s.active || s.Ended() {
		return
	}
	s.active, s.asleep = active, false
	if s.Hooks.Active == nil {
		return
	}
	if err := s.Guard(func() error { return s.Hooks.Active(active) }); err != nil {
		s.attempt.stop(task.Fatal{Err: s.Failure(err)})
	}
}

// drain stops the source. The watchdog gives what is in flight one time-out to complete.
func (s *spout) drain() {
	if s.stopped || s.Ended() {
		return
	}
	s.stopped, s.asleep = true, false
	s.activate()
	switch {
	case s.ending != tuple.NoMark:
	case s.Hooks.Drain != nil:
		s.callback(s.Hooks.Drain)
	default:
		s.finish()
	}
}

// callback runs hooks that return no error. They may have made work for Next.
func (s *spout) callback(f func()) {
	if s.Inbox.Stopped() {
		return
	}
	s.asleep = false
	if err := s.Guard(func() error { f(); return nil }); err != nil {
		s.attempt.stop(task.Fatal{Err: s.Failure(err)})
	}
}

func (s *spout) settle(acks []tuple.Anchor) {
	if len(acks) == 0 {
		return
	}
	asleep := s.asleep
	s.callback(func() {
		t, trees, told := s.Task, s.Trees, s.Hooks.Ack != nil
		for _, a := range acks {
			if !trees.Ack(a.Root, a.Edge) {
				continue
			}
			t.Acked++
			if told {
				s.release(a.Root)
			} else {
				trees.Release(a.Root)
			}
		}
	})
	s.asleep = asleep && s.Hooks.Ack == nil
	s.endProbes()
}

func (s *spout) release(root uint64) {
	id := s.Trees.Entry(root).ID
	s.Trees.Release(root)
	if id != 0 && s.Hooks.Ack != nil {
		s.Hooks.Ack(id)
		s.Inbox.Pulse.Beat()
	}
}

// ackUntracked acks ids that started no tree, as Storm does without ackers.
func (s *spout) ackUntracked() {
	if ids := s.TakeUntracked(); len(ids) > 0 {
		s.callback(func() {
			for _, id := range ids {
				s.Hooks.Ack(id)
				s.Inbox.Pulse.Beat()
			}
		})
	}
}

func (s *spout) expire() {
	if s.expireAt > s.executor.now {
		return
	}
	s.expireAt = never
	s.scheduleExpiry()
	if !s.attempt.connected() {
		return // No tree can complete without a session, and all are replayed afterwards.
	}
	s.Forget()
	if !s.Plan.Settings.TreesExpire {
		return
	}
	expired := s.Trees.Tick()
	if len(expired) > 0 {
		s.failureLog.Do(func() {
			attrs := []any{"count", len(expired), "after", s.Node.Settings.Timeout}
			if s.Node.Guest == nil { // A guest keeps its tuples' values itself.
				stream := &s.Node.Streams[s.Trees.Entry(expired[0]).Stream]
				attrs = append(attrs, "first", tuple.Show(stream.Fields, s.RootValues(expired[0])))
			}
			s.Logger.Warn("tuples timed out and will be replayed", attrs...)
		})
	}
	s.failed(expired, s.Failure(task.ErrTimeout))
}

// fail reports a failed tree, from any goroutine.
func (s *spout) fail(root uint64, cause *task.Failure) {
	s.Inbox.Call(func() {
		if s.Trees.Fail(root) {
			s.failed([]uint64{root}, cause)
		}
	})
}

var errWorkerLost = errors.New("a worker or its JVM was lost while the tuple was in flight")

// replayOpenTrees fails every open tree, since any of them may have had a tuple or an ack on a connection that broke.
func (s *spout) replayOpenTrees() {
	if s.Trees == nil {
		return
	}
	var lost []uint64
	for root := range s.Trees.All {
		if s.Trees.Fail(root) {
			lost = append(lost, root)
		}
	}
	s.failed(lost, s.Failure(errWorkerLost))
}

// failed schedules the replay of settled trees, or gives up on them.
func (s *spout) failed(roots []uint64, cause *task.Failure) {
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool { return !s.Trees.IsOpen(p.root) })
	if len(roots) > 0 && errors.Is(cause, task.ErrTimeout) {
		s.mu.Lock()
		s.published.timedOut += int64(len(roots))
		s.published.lastTimeout = time.Now()
		s.mu.Unlock()
	}
	var dead []uint64
	workerLost := errors.Is(cause, errWorkerLost) // That is not the tuple's fault, so it uses up no retry.
	for _, root := range roots {
		s.Failed++
		r := s.Trees.Entry(root)
		if !workerLost {
			r.Failures++
		}
		id := r.ID
		switch limit := s.Node.Settings.MaxRetries; {
		case s.Node.Replays && id != 0:
			s.Trees.Release(root)
		case workerLost:
			s.replays.Set(replay{s.executor.now, root})
		case limit >= 0 && int(r.Failures) > limit:
			s.DeadLetter(&task.DeadLetter{
				Component: cause.Component, Task: cause.Task, Source: s.Node, Stream: &s.Node.Streams[r.Stream],
				Values: s.RootValues(root), Cause: fmt.Sprintf("failed %d times: %v", r.Failures, cause.Err),
			}, nil)
			dead = append(dead, root)
		default:
			s.replays.Set(replay{s.executor.now + replayWait(int(r.Failures)), root})
		}
		if s.Hooks.Fail != nil {
			s.callback(func() { s.Hooks.Fail(id, cause) })
		}
	}
	if len(dead) > 0 && s.attempt.StoreLetters(s.Task) {
		for _, root := range dead {
			s.callback(func() { s.release(root) })
		}
	}
}

// replayWait returns the wait before a replay: none for the first, 4 ms for the second, and then doubling.
func replayWait(failures int) time.Duration {
	if failures == 1 {
		return 0
	}
	return min(time.Millisecond<<min(failures, 20), maxReplayWait)
}

// replayDue emits the replays that are due. It returns true if it stopped early
// because the goroutine has something else to attend to, such as waiting for credit.
func (s *spout) replayDue() (interrupted bool) {
	for !interrupted {
		first, found := s.replays.Min()
		if !found || first.at > s.executor.now {
			return false
		}
		s.replays.Delete(first)
		s.callback(func() { s.Replay(first.root) }) // A custom grouping may panic.
		interrupted = s.Inbox.Attention.Load()
	}
	return true
}
