package guest

import (
	"io"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

const (
	// checkpointSpout is the spout that Storm adds to a topology with stateful bolts.
	checkpointSpout = "$checkpointspout"
	// maxWindow bounds how many emits a spout may be ahead of its proxy.
	maxWindow = 2048
	// windowTime is about how long those emits may wait for the proxy.
	windowTime = 50 * time.Millisecond
)

// A spout is the proxy of a Java spout. Its hooks only send orders. The Java spout calls nextTuple
// by itself while it has credit, so an idle spout costs no messages.
type spout struct {
	proxy
	served *link // served is the link that the fields below belong to.
	frame  frame // frame is the rest of a frame that is partly applied.
	emits  int   // emits is the number of emits in that frame.

	active, toldActive bool
	deactivations      int // deactivations counts those that the JVM has not answered yet.
	credit, window     int
	grantedAt          time.Time
	acks, failures     []uint64

	ending bool // ending says that the topology is draining.
	gaveUp bool // gaveUp says that the time for its trees to complete is over.
}

func openSpout(t *task.Task) (task.Hooks, error) {
	s := new(spout)
	if err := s.open(t, s.takeWaiting); err != nil {
		return task.Hooks{}, err
	}
	hooks := task.Hooks{
		Next: s.next, Active: s.setActive, Drain: s.drain, Close: s.closeSpout,
		Ack:  func(id uint64) { s.settle(&s.acks, id) },
		Fail: func(id uint64, _ *task.Failure) { s.settle(&s.failures, id) },
	}
	if t.Node.ID == checkpointSpout {
		hooks.Save = s.state.save
	}
	return hooks, nil
}

// ready reports whether the task is open in a JVM. If that JVM is new, ready resets the spout's fields.
func (s *spout) ready() bool {
	if !s.link.alive() {
		return false
	}
	if s.served != s.link {
		s.served = s.link
		s.frame, s.emits = frame{}, 0
		s.toldActive, s.deactivations = false, 0
		s.credit, s.window = 0, 1
		s.acks, s.failures = nil, nil
	}
	return true
}

// takeWaiting emits what has come, and stops as soon as the engine needs the goroutine.
func (s *spout) takeWaiting() error {
	if !s.reconnect(false) || !s.ready() {
		return nil
	}
	defer s.order(0)
	for range 1 + cap(s.link.frames) {
		if len(s.frame.rest) == 0 {
			s.credit -= s.emits
			s.emits = 0
			if s.frame.kind == frameDone && s.deactivations > 0 {
				s.deactivations--
			}
			var found bool
			s.frame, found = s.link.next()
			if !found {
				return nil
			}
			s.emits = s.begin(&s.frame)
		}
		if s.gaveUp {
			s.frame = frame{}
		}
		s.apply(&s.frame, true)
		s.state.commit()
		if s.Inbox.Attention.Load() {
			break
		}
	}
	s.notify()
	return nil
}

// next refills the credit. The window follows the spout's rate, so a slow topology has few tuples waiting in the JVM.
func (s *spout) next() error {
	// Until the spout has said that it is deactivated, some of its emits may be on their way.
	if s.ending && (s.gaveUp || !s.ready() || !s.toldActive && s.deactivations == 0) {
		return io.EOF
	}
	if !s.ending && s.ready() && s.credit <= s.window/2 {
		now := time.Now()
		if took := now.Sub(s.grantedAt); took < windowTime/4 {
			s.window = min(2*s.window, maxWindow)
		} else if took > windowTime {
			s.window = max(1, int(time.Duration(s.window)*windowTime/took))
		}
		s.grantedAt = now
		s.order(max(0, s.window-s.credit))
	}
	return task.ErrIdle
}

func (s *spout) setActive(active bool) error {
	s.active = active
	s.notify() // The order is sent later, since the engine activates a spout just before it drains it.
	return nil
}

// drain deactivates the spout, and lets its trees complete. Some never do, such as those in a
// window that waits for more tuples. They fail when the drain time is over.
func (s *spout) drain() {
	after := func(wait time.Duration, f func()) {
		time.AfterFunc(wait, func() { s.Post(func() error { f(); return nil }) })
	}
	end := func() {
		s.ending = true
		s.order(0)
	}
	limit := task.DrainTime(s.Plan)
	if s.Node.ID == checkpointSpout { // Stateful bolts ack only after this spout's next commit.
		after(min(2*s.Plan.Settings.CheckpointInterval+time.Second/2, limit), end)
	} else {
		end()
	}
	after(limit, func() {
		s.gaveUp = true
		s.Host.Tell(s.ID, task.ReplayMessage, tuple.Value{})
	})
}

// settle queues an ack or a failure for the Java spout. It ignores the trees of a lost JVM.
func (s *spout) settle(verdicts *[]uint64, id uint64) {
	if s.ready() && int64(id>>generationShift) == s.link.generation {
		*verdicts = append(*verdicts, id&(1<<generationShift-1))
		s.notify()
	}
}

// order sends the queued acks and failures, and more credit.
func (s *spout) order(credit int) {
	active := s.active && !s.ending
	if !s.ready() || credit == 0 && len(s.acks)+len(s.failures) == 0 && active == s.toldActive {
		return
	}
	out := appendBool(beginFrame(s.buffer, frameOrders), active)
	out = le.AppendUint32(le.AppendUint32(out, uint32(credit)), uint32(len(s.acks)))
	for _, ids := range [][]uint64{s.acks, s.failures} {
		for _, id := range ids {
			out = le.AppendUint64(out, id)
		}
	}
	if s.toldActive && !active {
		s.deactivations++
	}
	s.link.send(out)
	s.buffer = out
	s.acks, s.failures = s.acks[:0], s.failures[:0]
	s.toldActive = active
	s.credit += credit
}

// closeSpout sends the last acks and failures before it closes, so that the spout can commit its position.
func (s *spout) closeSpout() error {
	s.active = false
	s.order(0)
	return s.close()
}
