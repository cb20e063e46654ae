package engine

import (
	"errors"
	"fmt"
	"io"

	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/internal/tuple"
)

var errBadFrame = errors.New("it sent a frame that fits no task of this worker")

// A reader handles the frames of one connection. It only ever queues them, so a
// slow task delays nothing but its own links.
type reader struct {
	*peer
	conn    *transport.Conn
	decoder tuple.Decoder
	acks    []tuple.Anchor
}

func (r *reader) run() {
	for {
		frame, err := r.conn.Receive()
		if errors.Is(err, io.EOF) {
			err = errors.New("it closed the connection")
		}
		if err != nil {
			// The worker may still have its tasks, if only its goodbye was lost. The next handshake will show.
			r.session.fail(&peerError{text: fmt.Sprintf("lost worker %s: %v", r.addr, err), lost: noWorker})
			return
		}
		if err := r.receive(frame); err != nil {
			r.session.fail(fmt.Errorf("worker %s: %w", r.addr, err))
		}
	}
}

func (r *reader) receive(frame []byte) error {
	if len(frame) == 0 {
		return errBadFrame
	}
	s, kind, content := r.session, frame[0], frame[1:]
	if kind == frameControl {
		return decode(content, r.takeControl)
	}
	// A worker sends tuples only after the leader has let all begin. It may send queries and messages
	// earlier, while the tasks open.
	needed := s.built
	if kind < frameControl {
		needed = s.ready
	}
	if !happened(needed) && !s.await(needed) || s.ctx.Err() != nil {
		return nil
	}
	switch kind {
	case frameBatch:
		return r.takeBatch(content)
	case frameCredit:
		return r.takeCredit(content)
	case frameAcks:
		return r.takeAcks(content)
	case frameFailure:
		return decode(content, r.takeFailure)
	case frameMessage:
		return decode(content, r.takeMessage)
	case frameQuery:
		return decode(content, r.takeQuery)
	case frameCancel:
		return decode(content, r.takeCancel)
	case frameReply:
		return decode(content, r.takeReply)
	}
	return errBadFrame
}

func decode[T any](content []byte, take func(T) error) error {
	var message T
	v, _, err := tuple.Read(content)
	if err = errors.Join(err, v.Decode(&message)); err != nil {
		return err
	}
	return take(message)
}

func (r *reader) takeBatch(content []byte) error {
	if len(content) < 4 {
		return errBadFrame
	}
	in := r.session.remote.inlets[linkID(wire.Uint32(content))]
	if in == nil || in.worker != r.index || r.conn != r.data {
		return errBadFrame
	}
	b, err := r.decoder.Batch(content[4:], in.widths)
	if err != nil {
		return err
	}
	spouts := len(r.session.spoutTasks)
	for _, anchor := range b.Anchors {
		if ledger.Spout(anchor.Root) >= spouts {
			return errBadFrame
		}
	}
	return in.take(b, len(content))
}

func (r *reader) takeCredit(content []byte) error {
	if len(content) != 20 {
		return errBadFrame
	}
	out := r.session.remote.outlets[linkID(wire.Uint32(content))]
	if out == nil || out.worker != r.index {
		return errBadFrame
	}
	return out.takeCredit(wire.Uint64(content[4:]), wire.Uint64(content[12:]))
}

func (r *reader) takeAcks(content []byte) error {
	if len(content) < 2 {
		return errBadFrame
	}
	s := r.session.spouts[int(wire.Uint16(content))]
	if s == nil {
		return errBadFrame
	}
	r.acks = tuple.ReadAnchors(r.acks[:0], content[2:])
	s.Inbox.Ack(r.acks)
	return nil
}
