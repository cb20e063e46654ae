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
// go to the receiver. Credit, with the receiver's current window, goes back.
//
// Both ends last as long as their tasks, and each session gives them a connection. A new session frees
// all the credit that was in use, since nobody knows which of the last session's frames arrived.
//
// An outlet sends no batch while task.MaxInFlight is unpaid, even if its task must not wait.
// So an inlet can refuse a batch beyond that limit, and no peer can fill a worker's memory.

var wire = binary.LittleEndian

var errNoCredit = errors.New("it sent more tuples than it has credit for")

// A linkID has the sender's task id in its high 16 bits, and the receiver's in its low 16 bits.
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

// detach makes the outlets hold their batches for the next session. Their senders soon wait for credit.
func (l *remoteLinks) detach() {
	for _, out := range l.outlets {
		out.mu.Lock()
		out.conn = nil
		out.mu.Unlock()
	}
}

type outlet struct {
	id     linkID
	worker int // worker is the receiver's worker.
	sender *runner
	link   *task.Link

	mu     sync.Mutex
	conn   *transport.Conn // conn is nil between sessions.
	unpaid int             // unpaid is the weight that was sent on conn, less the credit that has come back.
	held   []*tuple.Batch
	// The last watermark and the marks stay valid, so they are sent again in each session.
	used      bool
	watermark int64
	idle      bool
	marks     []tuple.Mark // marks does not include barriers.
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
	worker int // worker is the sender's worker.
	bolt   *bolt
	index  int   // index is the position among the bolt's links.
	widths []int // widths has the number of fields of each of the bolt's inputs.

	mu     sync.Mutex
	conn   *transport.Conn
	queued int  // queued is the weight that arrived on conn, and that the bolt has not processed yet.
	stale  int  // stale is the same for earlier sessions. Those batches come first, and earn no credit.
	owed   int  // owed is the credit that has not been sent yet.
	told   int  // told is the window that was last sent to the sender.
	closed bool // closed says that no tuple follows. Between sessions it can be read without mu.
}

// linkFrom gives this worker's bolts their links from a task of another worker.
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
	in.conn = conn
	in.stale += in.queued
	in.queued, in.owed = 0, 0
	in.told = tuple.RowWeight
}

// take queues a batch if the sender had credit for the size of its frame.
func (in *inlet) take(b *tuple.Batch, bytes int) error {
	// The sender states the weight, so check it against the batch. Apart from its text, no value or anchor
	// takes more than overhead bytes.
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
// when a whole window is in flight, so it never waits for a smaller amount.
func (in *inlet) release(weight int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stale > 0 {
		in.stale -= weight
		return
	}
	in.queued -= weight
	in.owed += weight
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
