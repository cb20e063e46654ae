package multilang

import (
	"fmt"
	"io"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang/internal/protocol"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// maxPause is the longest wait between polls of a child that has nothing to emit.
const maxPause = 100 * time.Millisecond

// A spout runs a child as a spout. Its hooks only send commands, and attend emits the child's tuples.
type spout struct {
	*child
	outputs  outputs
	protocol *protocol.Spout
	draining bool

	pause  time.Duration
	pollAt time.Time
}

func openSpout(t *core.Task, command Command) (core.Spout, error) {
	c, err := newChild(t, command, role{spout: true})
	if err != nil {
		return core.Spout{}, err
	}
	s := &spout{child: c, outputs: openOutputs(t, c.layout), protocol: protocol.NewSpout()}
	if err := c.open(s); err != nil {
		return core.Spout{}, err
	}
	return core.Spout{
		Next: s.next, Active: s.setActive, Drain: s.drain, Close: c.close,
		Ack:  func(id uint64) { s.settle(id, wire.Ack) },
		Fail: func(id uint64, _ *core.Failure) { s.settle(id, wire.Fail) },
	}, nil
}

func (s *spout) next() error {
	if s.protocol.Done() {
		return io.EOF
	}
	if s.pause == 0 || !time.Now().Before(s.pollAt) {
		s.protocol.Poll()
		s.flush()
	}
	return core.ErrIdle
}

func (s *spout) setActive(active bool) error {
	s.protocol.SetActive(active && !s.draining)
	s.flush()
	return nil
}

// drain stops the polling. The spout runs until the child has every ack and fail, so that it can commit its position.
func (s *spout) drain() {
	s.draining = true
	s.protocol.SetActive(false)
	s.protocol.End()
	s.flush()
}

func (s *spout) settle(id uint64, verdict string) {
	s.protocol.Settle(id, verdict)
	s.flush()
}

func (s *spout) hear(m *wire.Message) error {
	switch m.Command {
	case wire.Hello:
		s.protocol.Greeted()
	case wire.Emit:
		tasks, err := s.emit(m, s.protocol.Track(*m))
		if m.NeedTasks {
			s.protocol.Out = wire.AppendTasks(s.protocol.Out, tasks)
		}
		return err
	case wire.Sync:
		if polled, emitted := s.protocol.Sync(); emitted {
			s.pause = 0
		} else if polled {
			s.pause = min(max(2*s.pause, time.Millisecond), maxPause)
			s.pollAt = time.Now().Add(s.pause)
			time.AfterFunc(s.pause, s.task.Wake)
		}
	case wire.End:
		s.protocol.End()
	default:
		return fmt.Errorf("sent %.40q, which is not a command of a spout", m.Command)
	}
	return nil
}

func (s *spout) emit(m *wire.Message, id uint64) ([]int, error) {
	tasks, err := s.outputs.emit(m, core.Delivery{ID: id, Unanchored: id == 0})
	switch {
	case err != nil:
		s.protocol.Forget(id)
	case len(tasks) == 0:
		s.protocol.Settle(id, wire.Ack) // The engine may never have seen the tuple.
	}
	return tasks, err
}

// pulse also replays the orphans, so the pulses set the pace of those replays. The orphans were
// valid when first emitted, so errors are not expected.
func (s *spout) pulse() string {
	s.protocol.Replay(func(m wire.Message, id uint64) { _, _ = s.emit(&m, id) })
	if command := s.protocol.Waiting(); command != "" {
		return fmt.Sprintf("sync for %q", command)
	}
	return ""
}

func (s *spout) lost(error) { s.protocol.Lost() }

func (s *spout) flush() { s.send(&s.protocol.Out) }
