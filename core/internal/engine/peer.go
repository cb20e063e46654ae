package engine

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A frame is one byte of kind, and then its content. The first three kinds are on the
// path of every batch and have layouts of their own. Each of the others is a struct in
// the tuple codec, so its field names are part of the protocol. transport.Version covers them all.
const (
	frameBatch byte = iota
	frameCredit
	frameAcks
	frameControl
	frameFailure
	frameMessage
	frameQuery
	frameCancel
	frameReply
)

// A peer is another worker, for one session.
type peer struct {
	session *session
	index   int
	addr    string
	data    *transport.Conn        // data is nil unless the peer is a neighbour.
	own     func() *transport.Conn // own returns this worker's own connection to the peer. The first call dials it.
	queries remoteQueries
}

func newPeer(s *session, index int, addr string) *peer {
	p := &peer{session: s, index: index, addr: addr, queries: newRemoteQueries()}
	p.own = sync.OnceValue(func() *transport.Conn {
		s.dials <- p
		return transport.NewConn()
	})
	return p
}

// tupleConn returns the connection for everything except queries.
func (p *peer) tupleConn() *transport.Conn {
	if p.data != nil {
		return p.data
	}
	return p.own()
}

// attach reads a connection until the session ends. It then sends the cause, and closes the connection.
func (p *peer) attach(conn *transport.Conn) {
	s := p.session
	s.goroutines.Go((&reader{peer: p, conn: conn}).run)
	s.goroutines.Go(func() {
		<-s.ctx.Done()
		// Otherwise the peer could see this worker leave before the leader has told it that all is done.
		if happened(s.done) {
			_ = sendStruct(conn, frameControl, control{Kind: controlDone})
		}
		_ = sendStruct(conn, frameControl, s.bye())
		conn.Close()
	})
}

func sendStruct(conn *transport.Conn, kind byte, message any) error {
	v, err := tuple.Of(message)
	if err != nil {
		return err
	}
	return conn.Send(func(b []byte) []byte { return tuple.Append(append(b, kind), v) })
}

// send sends a message, unless the session has ended: a task that has failed must
// not be reported as having reached a checkpoint.
func (p *peer) send(conn *transport.Conn, kind byte, message any) {
	if s := p.session; s.ctx.Err() == nil {
		if err := sendStruct(conn, kind, message); err != nil {
			s.fail(fmt.Errorf("a message for worker %s: %w", p.addr, err))
		}
	}
}

func (p *peer) sendControl(n control) { p.send(p.data, frameControl, n) }

func (p *peer) takeControl(n control) error {
	s := p.session
	if n.Upload != nil {
		for _, part := range n.Upload.Tasks {
			node := s.run.plan.NodeOf(part.Task)
			if node == nil || node.Transient != s.part.transient || s.run.place.workerOf[part.Task] != p.index {
				return fmt.Errorf("it sent a snapshot of task %d, which is not its own", part.Task)
			}
		}
	}
	n.from = p
	s.receiveControl(n)
	return nil
}

func (p *peer) ack(spout int, acks []tuple.Anchor) {
	// Acks are sent at every flush, so they never come near the size limit of a frame.
	_ = p.tupleConn().Send(func(out []byte) []byte {
		return tuple.AppendAnchors(wire.AppendUint16(append(out, frameAcks), uint16(spout)), acks)
	})
}

// A failure is a task.Failure on its way to a tree's spout. Its cause travels as text.
type failure struct {
	Spout, Task  int
	Root         uint64
	Tuple, Cause string
}

func (p *peer) fail(spout int, root uint64, f *task.Failure) {
	p.send(p.tupleConn(), frameFailure, failure{spout, f.Task, root, f.Tuple, f.Err.Error()})
}

func (p *peer) takeFailure(f failure) error {
	a := p.session.attempt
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

// A message is what Tell sends. It shares the tuples' connection, so that no later
// tuple overtakes it.
type message struct {
	Task  int
	Name  string
	Value []byte
}

func (p *peer) tell(id int, name string, v tuple.Value) {
	p.send(p.tupleConn(), frameMessage, message{id, name, tuple.Append(nil, v)})
}

func (p *peer) takeMessage(m message) error {
	r := p.session.runners[m.Task]
	v, _, err := tuple.Read(m.Value)
	if r == nil || err != nil {
		return errBadFrame
	}
	r.tell(m.Name, v)
	return nil
}
