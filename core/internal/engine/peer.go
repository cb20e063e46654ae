package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A frame is one byte of kind, and then its content. The first three kinds are
// on the path of every batch and have layouts of their own; each of the others
// is a struct in the tuple codec. transport.Version covers them all.
const (
	frameBatch byte = iota
	frameCredit
	frameAcks
	frameNote
	frameFailure
	frameMessage
	frameQuery
	frameCancel
	frameReply
)

var errBadFrame = errors.New("it sent a frame that fits no task of this worker")

// A peer is another worker, for one attempt. Its readers only ever queue, so a
// slow task holds up nothing but its own links.
type peer struct {
	mesh    *mesh
	index   int
	addr    string
	lanes   [lanes]*transport.Conn
	decoder tuple.Decoder // the data lane's reader owns these two
	acks    []tuple.Anchor
	queries remoteQueries
}

func newPeer(m *mesh, index int, addr string) *peer {
	return &peer{mesh: m, index: index, addr: addr, queries: newRemoteQueries()}
}

func (p *peer) attach(lane int, conn *transport.Conn) {
	a := p.mesh.attempt
	p.lanes[lane] = conn
	a.goroutines.Go(func() { p.read(conn) })
	a.goroutines.Go(func() {
		<-a.ctx.Done()
		cause := context.Cause(a.ctx)
		if !isPeers(cause) {
			cause = fmt.Errorf("worker %s: %w", a.run.place.addr(), cause)
		}
		_ = sendStruct(conn, frameNote, note{Kind: noteBye, Number: uint64(a.narrowTo.Load()), Err: cause.Error()})
		conn.Close()
	})
}

func (p *peer) read(conn *transport.Conn) {
	a := p.mesh.attempt
	for {
		frame, err := conn.Receive()
		if errors.Is(err, io.EOF) {
			err = errors.New("it hung up")
		}
		if err != nil {
			a.stop(peerError(fmt.Sprintf("lost worker %s: %v", p.addr, err)))
			return
		}
		if err := p.receive(frame); err != nil {
			a.stop(fmt.Errorf("worker %s: %w", p.addr, err))
		}
	}
}

func (p *peer) receive(frame []byte) error {
	if len(frame) == 0 {
		return errBadFrame
	}
	kind, content := frame[0], frame[1:]
	if kind == frameNote {
		return decode(content, p.takeNote)
	}
	if a := p.mesh.attempt; !a.await(a.built) {
		return nil
	}
	switch kind {
	case frameBatch:
		return p.takeBatch(content)
	case frameCredit:
		return p.takeCredit(content)
	case frameAcks:
		return p.takeAcks(content)
	case frameFailure:
		return decode(content, p.takeFailure)
	case frameMessage:
		return decode(content, p.takeMessage)
	case frameQuery:
		return decode(content, p.takeQuery)
	case frameCancel:
		return decode(content, p.takeCancel)
	case frameReply:
		return decode(content, p.takeReply)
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

func sendStruct(conn *transport.Conn, kind byte, message any) error {
	v, err := tuple.Of(message)
	if err != nil {
		return err
	}
	return conn.Send(func(b []byte) []byte { return tuple.Append(append(b, kind), v) })
}

// send is silent once the attempt has stopped: a task that has failed must
// not be reported as having reached a checkpoint.
func (p *peer) send(lane int, kind byte, message any) {
	if a := p.mesh.attempt; a.ctx.Err() == nil {
		if err := sendStruct(p.lanes[lane], kind, message); err != nil {
			a.stop(fmt.Errorf("a message for worker %s: %w", p.addr, err))
		}
	}
}

func (p *peer) note(n note) { p.send(dataLane, frameNote, n) }

func (p *peer) takeNote(n note) error {
	a := p.mesh.attempt
	for _, part := range n.Parts {
		node := a.run.plan.NodeOf(part.Task)
		if node == nil || node.Transient != a.part.transient || a.run.place.workerOf[part.Task] != p.index {
			return fmt.Errorf("it sent a snapshot of task %d, which is not its own", part.Task)
		}
	}
	n.from = p
	p.mesh.hear(n)
	return nil
}

// A failure is a task.Failure on its way to a tree's spout. Its cause travels as text.
type failure struct {
	Spout, Task  int
	Root         uint64
	Tuple, Cause string
}

func (p *peer) fail(spout int, root uint64, f *task.Failure) {
	p.send(dataLane, frameFailure, failure{spout, f.Task, root, f.Tuple, f.Err.Error()})
}

func (p *peer) takeFailure(f failure) error {
	a := p.mesh.attempt
	s, n := a.spouts[f.Spout], a.run.plan.NodeOf(f.Task)
	if s == nil || s.Trees == nil || n == nil {
		return errBadFrame
	}
	cause := task.ErrTimeout
	if f.Cause != cause.Error() {
		cause = errors.New(f.Cause)
	}
	s.fail(f.Root, &task.Failure{Component: n.ID, Task: f.Task, Tuple: f.Tuple, Err: cause})
	return nil
}

// A message is what Tell sends. It shares the tuples' lane, so that no later
// tuple overtakes it.
type message struct {
	Task  int
	Name  string
	Value []byte
}

func (p *peer) tell(id int, name string, v tuple.Value) {
	p.send(dataLane, frameMessage, message{id, name, tuple.Append(nil, v)})
}

func (p *peer) takeMessage(m message) error {
	r := p.mesh.attempt.runners[m.Task]
	v, _, err := tuple.Read(m.Value)
	if r == nil || err != nil {
		return errBadFrame
	}
	r.tell(m.Name, v)
	return nil
}
