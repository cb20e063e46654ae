package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A link between workers is an outlet at the sender and an inlet at the receiver. Batches
// go one way; credit, with the receiver's present window, goes the other.
//
// Both ends last as long as their tasks, and each session gives them a connection. Credit
// starts afresh with it, since nobody knows which of the last session's frames arrived.
//
// An outlet sends no batch while task.MaxInFlight is unpaid, even if its task must not wait.
// So an inlet can refuse one that comes all the same, and no peer can fill a worker's memory.

var wire = binary.LittleEndian

var errNoCredit = errors.New("it sent more tuples than it has credit for")

// A linkID is the sender's task id above the receiver's.
type linkID uint32

func linkBetween(sender, receiver int) linkID { return linkID(sender<<16 | receiver) }

// remoteLinks are this worker's ends of the links to and from other workers.
type remoteLinks struct {
	outlets map[linkID]*outlet
	inlets  map[linkID]*inlet
}

func (l *remoteLinks) attach(s *session) {
	for _, in := range l.inlets {
		in.attach(s.peers[in.worker].data)
	}
	for _, out := range l.outlets {
		out.attach(s.peers[out.worker].data)
	}
}

// detach has the outlets hold their batches for the next session. Their senders soon wait for credit.
func (l *remoteLinks) detach() {
	for _, out := range l.outlets {
		out.mu.Lock()
		out.conn = nil
		out.mu.Unlock()
	}
}

type outlet struct {
	id     linkID
	worker int // the receiver's
	sender *runner
	link   *task.Link

	mu     sync.Mutex
	conn   *transport.Conn // nil between sessions
	unpaid int             // the weight that was sent on it, less the credit that has come back
	held   []*tuple.Batch
	// What has been sent stays valid, so it is sent again in each session.
	used      bool
	watermark int64
	idle      bool
	marks     []tuple.Mark // except barriers
}

// linkTo returns a new link from r to a task of another worker.
func (a *attempt) linkTo(r *runner, receiver int) *task.Link {
	out := &outlet{id: linkBetween(r.ID, receiver), worker: a.run.place.workerOf[receiver], sender: r}
	out.link = &task.Link{Meter: task.NewMeter(), Task: receiver, Remote: true, Deliver: out.deliver}
	a.remote.outlets[out.id] = out
	return out.link
}

func (o *outlet) deliver(b *tuple.Batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.held) == 0 && o.maySend() {
		o.send(b)
	} else {
		o.held = append(o.held, b)
	}
}

func (o *outlet) maySend() bool { return o.conn != nil && o.unpaid < task.MaxInFlight }

func (o *outlet) sendHeld() {
	for len(o.held) > 0 && o.maySend() {
		o.send(o.held[0])
		o.held[0], o.held = nil, o.held[1:]
	}
}

func (o *outlet) send(b *tuple.Batch) {
	o.used, o.watermark, o.idle = true, b.Watermark, b.Idle
	if b.Mark > tuple.Barrier {
		o.marks = append(o.marks, b.Mark)
	}
	o.transmit(b)
}

func (o *outlet) transmit(b *tuple.Batch) {
	o.unpaid += b.Weight
	err := o.conn.Send(func(out []byte) []byte {
		return tuple.AppendBatch(wire.AppendUint32(append(out, frameBatch), uint32(o.id)), b)
	})
	b.Recycle()
	if err != nil {
		o.sender.attempt.stop(task.Fatal{Err: o.sender.Failure(fmt.Errorf("cannot send a tuple: %w", err))})
	}
}

func (o *outlet) attach(conn *transport.Conn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	lost := o.unpaid
	o.conn, o.unpaid = conn, 0
	if o.used {
		for _, mark := range append([]tuple.Mark{tuple.NoMark}, o.marks...) {
			b := tuple.NewBatch()
			b.Weight, b.Watermark, b.Idle, b.Mark = tuple.RowWeight, o.watermark, o.idle, mark
			o.transmit(b)
		}
		o.link.Meter.Follow(tuple.RowWeight)
		o.link.Release(lost - o.unpaid)
	}
	o.sendHeld()
}

// maxCredit is far above any window.
const maxCredit = 1 << 40

func (o *outlet) takeCredit(credit, window uint64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if credit > uint64(o.unpaid) || window > maxCredit {
		return errBadFrame
	}
	o.unpaid -= int(credit)
	o.sendHeld()
	o.link.Meter.Follow(int(window))
	o.link.Release(int(credit))
	return nil
}

type inlet struct {
	id     linkID
	worker int // the sender's
	bolt   *bolt
	index  int   // among its links
	widths []int // of its inputs

	mu     sync.Mutex
	conn   *transport.Conn
	queued int  // the weight that came on it, and that the bolt is not done with
	stale  int  // the same for earlier sessions; those batches come first, and earn no credit
	owed   int  // credit that is not yet sent
	told   int  // the window that the sender has
	closed bool // the sender has said that no tuple follows; between sessions it can be read without mu
}

// linkFrom gives this worker's bolts their links from a task of another.
func (a *attempt) linkFrom(n *graph.Node, sender int) {
	for _, e := range n.Out {
		if e.To.Chained {
			continue
		}
		var widths []int
		for _, in := range e.To.In {
			widths = append(widths, len(in.Source().Fields))
		}
		for _, receiver := range a.run.place.localTasks(e.To) {
			if id := linkBetween(sender, receiver); a.remote.inlets[id] == nil {
				in := &inlet{id: id, worker: a.run.place.workerOf[sender], bolt: a.bolts[receiver], widths: widths}
				in.index = in.bolt.addLink(sender, in.release)
				a.remote.inlets[id] = in
			}
		}
	}
}

func (in *inlet) attach(conn *transport.Conn) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.conn, in.stale, in.queued, in.owed, in.told = conn, in.stale+in.queued, 0, 0, tuple.RowWeight
}

// take queues a batch if the sender had credit for the size of its frame.
func (in *inlet) take(b *tuple.Batch, bytes int) error {
	// The sender states the weight, so it must fit the batch. No value or anchor takes more than this beside its text.
	const overhead = 32
	if b.Weight < max(1, len(b.Rows))*tuple.RowWeight || bytes > 2*b.Weight+overhead*(len(b.Values)+len(b.Anchors)) {
		return errNoCredit
	}
	in.mu.Lock()
	unpaid := in.queued + in.owed
	in.queued += b.Weight
	in.closed = in.closed || b.Mark == tuple.Stopped || b.Mark == tuple.Finished
	in.mu.Unlock()
	if unpaid >= task.MaxInFlight {
		return errNoCredit
	}
	b.Link = in.index
	in.bolt.enqueue(b)
	return nil
}

// release gives credit back, a quarter of a window at a time. A sender waits only
// with a whole window out, so it never waits for less.
func (in *inlet) release(weight int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stale > 0 {
		in.stale -= weight
		return
	}
	in.queued, in.owed = in.queued-weight, in.owed+weight
	window := in.bolt.meter.Window()
	if in.owed < min(in.told, window)/4 && window > in.told/2 {
		return
	}
	_ = in.conn.Send(func(out []byte) []byte {
		out = wire.AppendUint32(append(out, frameCredit), uint32(in.id))
		return wire.AppendUint64(wire.AppendUint64(out, uint64(in.owed)), uint64(window))
	})
	in.owed, in.told = 0, window
}
