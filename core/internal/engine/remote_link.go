package engine

import (
	"encoding/binary"
	"fmt"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A link between workers is a task.Link at the sender and an inlet at the
// receiver. Batches go one way; credit, with the receiver's present window, and
// acks go the other.

var wire = binary.LittleEndian

// A linkID is the sender's task id above the receiver's.
type linkID uint32

func linkBetween(sender, receiver int) linkID { return linkID(sender<<16 | receiver) }

type inlet struct {
	bolt   *bolt
	index  int   // among its links
	widths []int // of its inputs
}

// linkTo returns a new link from r to a task of another worker.
func (m *mesh) linkTo(r *runner, receiver int) *task.Link {
	id, conn := linkBetween(r.ID, receiver), m.peerOf(receiver).lanes[dataLane]
	l := &task.Link{Meter: task.NewMeter(), Task: receiver, Remote: true}
	l.Deliver = func(b *tuple.Batch) {
		err := conn.Send(func(out []byte) []byte {
			return tuple.AppendBatch(wire.AppendUint32(append(out, frameBatch), uint32(id)), b)
		})
		if b.Recycle(); err != nil {
			m.attempt.stop(task.Fatal{Err: r.Failure(fmt.Errorf("cannot send a tuple: %w", err))})
		}
	}
	m.links[id] = l
	return l
}

// wireFrom gives this worker's bolts their links from a task of another.
func (m *mesh) wireFrom(n *graph.Node, sender int) {
	for _, e := range n.Out {
		if e.To.Chained {
			continue
		}
		var widths []int
		for _, in := range e.To.In {
			widths = append(widths, len(in.Source().Fields))
		}
		for _, receiver := range m.attempt.run.place.localTasks(e.To) {
			id, b := linkBetween(sender, receiver), m.attempt.bolts[receiver]
			if _, found := m.inlets[id]; !found {
				m.inlets[id] = inlet{b, b.addLink(sender, m.peerOf(sender).creditor(id, b.meter)), widths}
			}
		}
	}
}

// creditor returns what gives a link's credit back, a quarter of a window at a
// time. A sender waits only with a whole window out, so it never waits for less.
func (p *peer) creditor(id linkID, meter *task.Meter) func(weight int) {
	owed, told := 0, meter.Window()
	return func(weight int) {
		window := meter.Window()
		if owed += weight; owed < min(told, window)/4 && window > told/2 {
			return
		}
		_ = p.lanes[dataLane].Send(func(out []byte) []byte {
			out = wire.AppendUint32(append(out, frameCredit), uint32(id))
			return wire.AppendUint64(wire.AppendUint64(out, uint64(owed)), uint64(window))
		})
		owed, told = 0, window
	}
}

func (p *peer) takeBatch(content []byte) error {
	if len(content) < 4 {
		return errBadFrame
	}
	in, found := p.mesh.inlets[linkID(wire.Uint32(content))]
	if !found {
		return errBadFrame
	}
	b, err := p.decoder.Batch(content[4:], in.widths)
	if err != nil {
		return err
	}
	spouts := len(p.mesh.attempt.spoutTasks)
	for _, anchor := range b.Anchors {
		if ledger.Spout(anchor.Root) >= spouts {
			return errBadFrame
		}
	}
	b.Link = in.index
	in.bolt.enqueue(b)
	return nil
}

// maxCredit is far above any batch's weight. A sum that overflowed would stall the sender for good.
const maxCredit = 1 << 40

func (p *peer) takeCredit(content []byte) error {
	if len(content) != 20 {
		return errBadFrame
	}
	l := p.mesh.links[linkID(wire.Uint32(content))]
	credit, window := wire.Uint64(content[4:]), wire.Uint64(content[12:])
	if l == nil || max(credit, window) > maxCredit {
		return errBadFrame
	}
	l.Meter.Follow(int(window))
	l.Release(int(credit))
	return nil
}

func (p *peer) ack(spout int, acks []tuple.Anchor) {
	// Acks leave at every flush, far below the size of a frame.
	_ = p.lanes[dataLane].Send(func(out []byte) []byte {
		return tuple.AppendAnchors(wire.AppendUint16(append(out, frameAcks), uint16(spout)), acks)
	})
}

func (p *peer) takeAcks(content []byte) error {
	if len(content) < 2 {
		return errBadFrame
	}
	s := p.mesh.attempt.spouts[int(wire.Uint16(content))]
	if s == nil {
		return errBadFrame
	}
	p.acks = tuple.ReadAnchors(p.acks[:0], content[2:])
	s.Inbox.Ack(p.acks)
	return nil
}
