package protocol

import (
	"slices"

	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// A Spout is the conversation with the children of one spout task, one after
// another. A child has one command at a time, and ends each with a sync.
//
// A child replays its own failed tuples. The next child must not be told of a lost child's tuples, since
// it may use the same ids for other tuples. Such tuples are orphans, and the parent replays them.
type Spout struct {
	// Out is what to write to the child. The caller empties it.
	Out []byte

	up      bool // up says that the child has answered the handshake.
	active  bool
	ended   bool      // ended says that the child is not polled any more.
	open    command   // open is the command that the child is working on.
	queue   []command // queue is empty unless a command is open.
	polling bool      // polling says that a "next" is open or queued.
	emitted bool      // emitted says that the child has emitted since the last command.

	child   int // child counts the lost children, and so identifies the current one.
	lastID  uint64
	pending map[uint64]tracked
	orphans []wire.Message // orphans are those that have failed and wait for a replay.
}

type command struct {
	name string
	emit *wire.Message // emit is the tuple that an ack or a fail is about.
}

type tracked struct {
	emit  *wire.Message
	child int
}

// NewSpout returns a spout that is inactive and has no child yet.
func NewSpout() *Spout { return &Spout{pending: map[uint64]tracked{}} }

// Greeted records that a new child has answered the handshake.
func (s *Spout) Greeted() {
	s.up = true
	if s.active {
		s.ask(command{name: "activate"})
	}
}

// Lost records that the child has gone.
func (s *Spout) Lost() {
	for _, c := range append(s.queue, s.open) {
		if c.name == wire.Fail {
			s.orphans = append(s.orphans, *c.emit)
		}
	}
	s.up, s.polling = false, false
	s.open, s.queue = command{}, nil
	s.child++
}

// SetActive starts or stops the polling, and tells the child.
func (s *Spout) SetActive(active bool) {
	if s.active == active {
		return
	}
	s.active = active
	switch {
	case !s.up:
	case active:
		s.ask(command{name: "activate"})
	default:
		s.queue = slices.DeleteFunc(s.queue, func(c command) bool { return c.name == "next" })
		s.polling = s.open.name == "next"
		s.ask(command{name: "deactivate"})
	}
}

// Poll asks for tuples, unless that is under way.
func (s *Spout) Poll() {
	if s.up && s.active && !s.polling && !s.ended {
		s.polling = true
		s.ask(command{name: "next"})
	}
}

// End stops the polling for good.
func (s *Spout) End() { s.ended = true }

// Done reports whether the spout has ended, and all that it emitted is settled.
func (s *Spout) Done() bool {
	return s.ended && s.open.name == "" && len(s.pending) == 0 && len(s.orphans) == 0
}

// Waiting returns the command that the child has yet to end, if any.
func (s *Spout) Waiting() string { return s.open.name }

func (s *Spout) ask(c command) {
	if s.open.name != "" {
		s.queue = append(s.queue, c)
		return
	}
	var id any = ""
	if c.emit != nil {
		id = c.emit.ID
	}
	s.open = c
	s.emitted = false
	s.Out = wire.AppendCommand(s.Out, c.name, id)
}

// Sync ends the open command. It reports whether that was a "next", and whether the child emitted during it.
func (s *Spout) Sync() (polled, emitted bool) {
	polled, emitted = s.open.name == "next", s.emitted
	s.open = command{}
	s.polling = s.polling && !polled
	if len(s.queue) > 0 {
		next := s.queue[0]
		s.queue = s.queue[1:]
		s.ask(next)
	}
	return polled, emitted
}

// Track records an emit. It returns the id to pass to Settle, or 0 if the emit has no message id.
func (s *Spout) Track(emit wire.Message) uint64 {
	s.emitted = true
	if emit.ID == nil {
		return 0
	}
	return s.track(emit, s.child)
}

func (s *Spout) track(emit wire.Message, child int) uint64 {
	s.lastID++
	s.pending[s.lastID] = tracked{&emit, child}
	return s.lastID
}

// Settle tells the child a tuple's verdict, which is [wire.Ack] or [wire.Fail].
func (s *Spout) Settle(id uint64, verdict string) {
	t, found := s.pending[id]
	delete(s.pending, id)
	switch {
	case !found:
	case t.child == s.child:
		s.ask(command{verdict, t.emit})
	case verdict == wire.Fail:
		s.orphans = append(s.orphans, *t.emit)
	}
}

// Forget drops a tuple that could not be sent.
func (s *Spout) Forget(id uint64) { delete(s.pending, id) }

// Replay passes each orphan that has failed to emit, with a new id.
func (s *Spout) Replay(emit func(m wire.Message, id uint64)) {
	orphans := s.orphans
	s.orphans = nil
	for _, m := range orphans {
		emit(m, s.track(m, -1))
	}
}
