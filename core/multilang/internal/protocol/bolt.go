// Package protocol is the parent's side of multilang as plain state: calls go in,
// and bytes for the child come out. It has no goroutine, process or clock.
package protocol

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// holderStride is the most tuples between heartbeats for a child that acks late.
const holderStride = 8

// ErrForgotten fails a tuple that its child has read and never settled.
var ErrForgotten = errors.New("the child has neither acked nor failed it within the message time-out")

// A Held is a tuple that waits to be settled.
type Held interface {
	Ack()
	Fail(error)
}

// A Bolt is the conversation with one child of a bolt.
//
// A child reads in order. So when it names a tuple or answers a heartbeat, it has read
// everything before that point. The window counts only the unread tuples. Tuples that the
// child has read and holds for a batch take no room. Otherwise it would never get the
// tick that it waits for.
//
// Tuples have rising positive ids. Ticks and heartbeats have negative ids, which
// are never tracked, so they are always accepted as anchors.
type Bolt[H Held] struct {
	// Out is what to write to the child. The caller empties it.
	Out []byte

	window window
	base   int64 // base is the id before the first tuple's id.
	held   map[int64]entry[H]

	beats    []place // beats are the heartbeats that are not answered yet.
	lastBeat place
	signals  int64 // signals counts the ticks and heartbeats that were sent.
	tickDue  int   // tickDue is how many heartbeats must be answered before the last tick is known to be read.
	holder   bool  // holder says that the child has answered a heartbeat before settling the previous tuple.

	// The engine treats a bolt that holds no tuple as finished, but a child may emit after
	// its ack. So the last ack is delayed until the child has read more input.
	lastAck []H

	expired, expiring int64 // Ids up to expired have been failed. Ids up to expiring are failed next time.
}

type entry[H Held] struct {
	tuple   H
	after   place
	emitted bool // emitted says that a tuple is anchored to this one.
}

// NewBolt begins a conversation whose ids follow base, with at most limit tuples unread.
func NewBolt[H Held](base int64, limit int, now func() time.Time) *Bolt[H] {
	return &Bolt[H]{window: window{now: now, size: 1, limit: int64(limit)}, base: base, held: map[int64]entry[H]{}, expired: base, expiring: base}
}

// Full reports whether the next tuple must wait for [Bolt.HalfEmpty]. If so, Full also
// sends a heartbeat, to learn how far the child has read.
func (b *Bolt[H]) Full() bool {
	full := b.window.full()
	if full && b.lastBeat != b.window.sent {
		b.heartbeat()
	}
	return full
}

// HalfEmpty reports whether half of the window is free. Waiting for that lets tuples be written in bulk.
func (b *Bolt[H]) HalfEmpty() bool { return b.window.halfEmpty() }

// Unread counts the tuples that the child has not been seen to read.
func (b *Bolt[H]) Unread() int { return int(b.window.sent.tuples - b.window.read.tuples) }

// Send gives the child a tuple, and assigns the tuple's id.
func (b *Bolt[H]) Send(tuple H, in wire.Input) {
	b.releaseAck()
	before := len(b.Out)
	in.ID = b.base + b.window.sent.tuples + 1
	b.Out = wire.AppendInput(b.Out, in)
	b.held[in.ID] = entry[H]{tuple: tuple, after: b.window.add(len(b.Out) - before)}
	if b.holder && b.window.sent.tuples-b.lastBeat.tuples >= holderStride {
		b.heartbeat()
	}
}

// Tick sends a tick, unless the last is still unread.
func (b *Bolt[H]) Tick(seconds core.Value) {
	if b.tickDue == 0 {
		b.signal(wire.Input{Source: "__system", Stream: "__tick", Values: core.Values{seconds}})
		b.heartbeat()
		b.tickDue = len(b.beats)
	}
}

// Pulse sends a heartbeat if none is unanswered, so that the child always owes an answer.
func (b *Bolt[H]) Pulse() {
	b.window.review()
	if len(b.beats) == 0 {
		b.heartbeat()
	}
}

func (b *Bolt[H]) heartbeat() {
	b.signal(wire.Input{Stream: "__heartbeat"})
	b.beats = append(b.beats, b.window.sent)
	b.lastBeat = b.window.sent
}

func (b *Bolt[H]) signal(in wire.Input) {
	b.signals++
	in.ID, in.Task = -b.base-b.signals, -1
	b.Out = wire.AppendInput(b.Out, in)
}

// Sync handles the answer to a heartbeat. An extra sync, which pystorm sends after
// an error, only opens the window early.
func (b *Bolt[H]) Sync() {
	b.releaseAck()
	if len(b.beats) == 0 {
		return
	}
	beat := b.beats[0]
	b.beats = b.beats[1:]
	b.tickDue = max(0, b.tickDue-1)
	b.window.reach(beat)
	if _, holds := b.held[b.base+beat.tuples]; holds {
		b.holder = true
	}
}

// Anchors appends the tuples that an emit names.
func (b *Bolt[H]) Anchors(anchors []H, ids []int64) ([]H, error) {
	for _, id := range ids {
		if e, found := b.held[id]; found {
			b.window.reach(e.after)
			anchors = append(anchors, e.tuple)
			if !e.emitted {
				e.emitted = true
				b.held[id] = e
			}
		} else if !b.untracked(id) {
			return nil, fmt.Errorf("anchored an emit on a tuple that it had already acked or failed, or was never sent (%d)", id)
		}
	}
	return anchors, nil
}

// Emitted reports whether an emit has named this open tuple.
func (b *Bolt[H]) Emitted(id int64) bool { return b.held[id].emitted }

// Settle acks a tuple, or fails it with a cause. It reports whether the id was open.
func (b *Bolt[H]) Settle(id int64, cause error) bool {
	e, found := b.held[id]
	if !found {
		return b.untracked(id)
	}
	delete(b.held, id)
	b.window.reach(e.after)
	switch {
	case cause != nil:
		e.tuple.Fail(cause)
	case len(b.held) > 0:
		e.tuple.Ack()
	default:
		b.lastAck = append(b.lastAck, e.tuple)
		b.Pulse()
	}
	return true
}

func (b *Bolt[H]) untracked(id int64) bool { return id < 0 || b.base < id && id <= b.expired }

func (b *Bolt[H]) releaseAck() {
	for _, tuple := range b.lastAck {
		tuple.Ack()
	}
	b.lastAck = slices.Delete(b.lastAck, 0, len(b.lastAck))
}

// Expire fails the tuples that the child had read by the last call and still
// holds, so that a child that never acks does not fill the worker's memory.
func (b *Bolt[H]) Expire(cause error) {
	b.expired, b.expiring = b.expiring, b.base+b.window.read.tuples
	for id, e := range b.held {
		if id <= b.expired {
			delete(b.held, id)
			e.tuple.Fail(cause)
		}
	}
}

// Abandon fails all that a lost child held, oldest first.
func (b *Bolt[H]) Abandon(cause error) {
	b.releaseAck()
	for _, id := range slices.Sorted(maps.Keys(b.held)) {
		b.held[id].tuple.Fail(cause)
	}
	clear(b.held)
}
