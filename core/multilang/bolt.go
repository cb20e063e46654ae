package multilang

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/multilang/internal/protocol"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// busyBacklog is the number of unread tuples from which a child stays busy while its output is left to gather.
const busyBacklog = 128

// A bolt holds each of its tuples until its child settles it.
type bolt struct {
	*child
	outputs  outputs
	protocol *protocol.Bolt[*core.Held] // protocol is replaced for each new process.
	tick     core.Value
	anchors  []*core.Held
	unswept  time.Duration // unswept is the time since the last search for forgotten tuples.
	warned   bool
}

func openBolt(t *core.Task, command Command) (core.Bolt, error) {
	c, err := newChild(t, command, role{})
	if err != nil {
		return core.Bolt{}, err
	}
	b := &bolt{child: c, outputs: openOutputs(t, c.layout)}
	b.begin()
	if b.tick, err = core.ValueOf(graph.PlainNumbers(c.layout.Config)[core.TickInterval]); err == nil {
		err = c.open(b)
	}
	if err != nil {
		return core.Bolt{}, err
	}
	return core.Bolt{Execute: b.execute, Tick: b.onTick, Close: c.close}, nil
}

// begin starts a new conversation. Its ids start at a random number, because scripts expect Storm's unique ids.
func (b *bolt) begin() {
	b.protocol = protocol.NewBolt[*core.Held](rand.Int64N(1<<62), b.maxPending, time.Now)
	b.warned = false
}

// execute sends a tuple to the child. It waits while the child is behind or restarting, which slows the spout.
func (b *bolt) execute(t *core.Tuple) error {
	held := b.task.Hold()
	for waiting := !b.ready || b.protocol.Full(); waiting; waiting = !b.ready || !b.protocol.HalfEmpty() {
		if b.current == nil && b.rollsBack {
			return nil // A rollback is coming, and the held tuple lets no barrier pass.
		}
		b.flush()
		if b.await() != nil {
			return nil // The task is stopping, so the tuple is neither acked nor failed.
		}
	}
	b.protocol.Send(held, wire.Input{Source: t.Source(), Stream: t.Stream(), Task: t.SourceTask(), Values: t.Values()})
	b.flush()
	return nil
}

func (b *bolt) onTick(time.Time) error {
	if b.ready {
		b.protocol.Tick(b.tick)
		b.flush()
	}
	return nil
}

func (b *bolt) hear(m *wire.Message) error {
	switch m.Command {
	case wire.Emit:
		return b.emit(m)
	case wire.Ack:
		b.progressed()
		b.settle(m, nil)
	case wire.Fail:
		b.settle(m, b.verdict(failureOf(m, b.protocol.Emitted(wire.ParseID(m.ID)))))
	case wire.Sync:
		b.protocol.Sync()
	}
	return nil
}

func (b *bolt) emit(m *wire.Message) (err error) {
	if b.anchors, err = b.protocol.Anchors(b.anchors[:0], m.Anchors); err != nil {
		return err
	}
	tasks, err := b.outputs.emit(m, core.Delivery{Anchors: b.anchors, Unanchored: len(b.anchors) == 0})
	if m.NeedTasks {
		b.protocol.Out = wire.AppendTasks(b.protocol.Out, tasks)
	}
	return err
}

// settle acks or fails a tuple. It ignores a second ack or fail, which pystorm sends when a script
// fails a tuple itself.
func (b *bolt) settle(m *wire.Message, cause error) {
	if !b.protocol.Settle(wire.ParseID(m.ID), cause) && !b.warned {
		b.warned = true
		b.task.Logger().Warn("ignored a child's ack or fail", "error", fmt.Errorf("%s of %.40q, which is settled or was never sent", m.Command, fmt.Sprint(m.ID)))
	}
}

// verdict turns a failure into a rejection if nothing would replay the tuple, so that a DRPC caller gets the cause.
func (b *bolt) verdict(cause error) error {
	if b.layout.Transient {
		return core.Reject(cause)
	}
	return cause
}

func (b *bolt) pulse() string {
	if !b.ready {
		return ""
	}
	b.protocol.Pulse()
	b.unswept += b.period
	if b.unswept >= b.messageTimeout {
		b.unswept = 0
		b.protocol.Expire(b.verdict(protocol.ErrForgotten))
	}
	return "sync for a heartbeat"
}

func (b *bolt) lost(cause error) {
	b.protocol.Abandon(b.verdict(cause))
	b.begin()
}

func (b *bolt) flush() {
	b.send(&b.protocol.Out)
	if b.ready {
		b.current.busy.Store(b.protocol.Unread() >= busyBacklog)
	}
}
