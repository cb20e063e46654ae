package task

import (
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// outputs are a task's streams and links to other tasks, and its buffered acks.
type outputs struct {
	streams         []Stream
	links           []*Link
	overdrawn       []*Link
	ahead           bool                   // See SetAhead.
	acks            [][]tuple.Anchor       // acks has one buffer for each spout task.
	unstoredLetters bool                   // This is set if a dead letter must be stored before the acks are sent.
	replayNotes     map[uint64]*ReplayNote // replayNotes is keyed by dead letter.
	lateTuples      int                    // lateTuples counts the late tuples since the last snapshot.
	random          uint64
	scratch         []byte
}

// SetAhead says whether the task has passed a barrier that a task chained to it has not.
// Until the chained task has passed the barrier too, the task must not wait for credit.
func (t *Task) SetAhead(ahead bool) { t.ahead = ahead }

// seal sends a link's open batch. It never waits for credit. If the link is then overdrawn,
// the goroutine waits for credit before the next tuple.
func (t *Task) seal(l *Link) {
	b := l.batch()
	b.Weight = max(b.Weight, tuple.RowWeight) // A batch with only a watermark takes credit too.
	b.Link, b.Watermark, b.Idle = l.Index, t.Watermark, t.Idle
	l.open = nil
	l.watermark, l.idle = t.Watermark, t.Idle
	l.inFlight.Add(int64(b.Weight))
	if tap := t.watcher.Load(); tap != nil && t.Node.Guest == nil {
		t.show(*tap, l, b)
	}
	l.Deliver(b)
	t.Inbox.Pulse.Beat()
	if l.overdrawnBy(0) && !slices.Contains(t.overdrawn, l) {
		t.overdrawn = append(t.overdrawn, l)
		t.Inbox.Attention.Store(true)
	}
}

// sendFull seals a batch in the middle of a call, and waits if that one call
// has gone far past the window.
func (t *Task) sendFull(l *Link) {
	t.seal(l)
	slack := int64(boltOverdraft)
	if t.Node.Spout {
		slack = l.Meter.window.Load() // A spout's slack follows the window, because its tuples' time-outs are already running.
	}
	t.await(l, slack, func() bool { return true })
}

// AwaitCredit waits until no link is overdrawn. It calls meanwhile before each
// sleep, and returns false early if meanwhile does.
func (t *Task) AwaitCredit(meanwhile func() bool) bool {
	if t.ahead {
		return true
	}
	for _, l := range t.overdrawn {
		if !t.await(l, 0, meanwhile) {
			return false
		}
	}
	t.overdrawn = t.overdrawn[:0]
	return true
}

func (t *Task) await(l *Link, slack int64, meanwhile func() bool) bool {
	if t.ahead || !l.overdrawnBy(slack) {
		return true
	}
	watch, pulse := &t.Inbox.Stopwatch, &t.Inbox.Pulse
	account := watch.Switch(watch.Now(), &t.Blocked)
	place := pulse.Enter(-l.Task)
	l.waiting.Store(true)
	goOn := true
	for goOn && l.overdrawnBy(slack) && !t.Inbox.Stopped() {
		goOn = meanwhile()
		if goOn {
			t.Inbox.Sleep()
		}
	}
	l.waiting.Store(false)
	pulse.Enter(place)
	watch.Switch(watch.Now(), account)
	t.Inbox.Poke() // The wait may have consumed a wake-up that was meant for other mail.
	return goOn
}

// Flush sends all that the task has buffered.
func (t *Task) Flush() {
	for _, l := range t.links {
		if l.open != nil || l.watermark != t.Watermark || l.idle != t.Idle {
			t.seal(l)
		}
	}
	t.flushAcks()
}

// Broadcast sends a mark after all that the task has emitted.
func (t *Task) Broadcast(mark tuple.Mark, checkpoint uint64) {
	for _, l := range t.links {
		b := l.batch()
		b.Mark, b.Checkpoint = mark, checkpoint
		t.seal(l)
	}
}
