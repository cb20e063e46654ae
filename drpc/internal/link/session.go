package link

import (
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// A session is one connection to one server.
type session struct {
	offer *Offer
	// server is the index of the server among the offer's servers.
	server       int
	subscription subscription
	// subscribed is closed once subscription is set. The first push may come before that.
	subscribed chan struct{}
	// The fields below are guarded by offer.mu.
	calls map[int64]*Call
	// lone is the id of the newest call if no other was open when it arrived, and otherwise 0.
	lone      int64
	loneSince time.Time
	// streak counts the latest calls that were alone and quick.
	streak int
	others []call.Topology
}

// shared replaces the other topologies that this server has named.
func (s *session) shared(others []call.Topology) {
	o := s.offer
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, other := range others {
		o.sharers[other]++
		if o.sharers[other] == 1 {
			o.Shared(other, true)
		}
	}
	for _, other := range s.others {
		o.sharers[other]--
		if o.sharers[other] == 0 {
			delete(o.sharers, other)
			o.Shared(other, false)
		}
	}
	s.others = others
}

// ObeysReadOnly implements [broker.Guard].
func (s *session) ObeysReadOnly() bool { return true }

func (s *session) Push(request call.Request) { s.accept(request, false) }

// While a link's reader runs a handler, other calls wait for up to two turnTicks. So it does that only after
// quickStreak calls in a row have each been alone, and have taken less than quickCall.
const (
	quickStreak = 64
	quickCall   = 100 * time.Microsecond
)

// accept gives a call to the owner. If mayRun is set, it may return the call's work for the caller to run.
func (s *session) accept(request call.Request, mayRun bool) (work func()) {
	now := time.Now()
	c := &Call{Args: request.Args, ReadOnly: request.ReadOnly, Deadline: now.Add(request.Timeout), server: s.server, id: request.ID, session: s}
	s.offer.mu.Lock()
	s.calls[c.id] = c
	if len(s.calls) == 1 {
		s.lone, s.loneSince = c.id, now
	} else {
		s.lone, s.streak = 0, 0
	}
	expectQuick := s.streak >= quickStreak
	s.offer.mu.Unlock()

	if mayRun && expectQuick && !c.ReadOnly {
		if work, started := s.offer.Owner.TryStart(c); started {
			return work
		}
	}
	if s.offer.Owner.Take(c) {
		s.offer.direct[s.server].reportRunning()
	}
	return nil
}

func (s *session) Cancel(id int64) {
	s.offer.mu.Lock()
	c := s.calls[id]
	s.offer.mu.Unlock()
	if c != nil {
		s.offer.Owner.Cancel(c)
	}
}

// release forgets a call. It reports whether the call was open, and whether it has been the only one.
func (s *session) release(id int64) (open, lone bool) {
	s.offer.mu.Lock()
	_, open = s.calls[id]
	delete(s.calls, id)
	lone = s.lone == id
	if lone && time.Since(s.loneSince) < quickCall {
		s.streak++
	} else {
		s.streak = 0
	}
	s.offer.mu.Unlock()
	<-s.subscribed
	return open, lone
}

// A Call is a request that a server has pushed, or that a client has sent directly.
type Call struct {
	Args string
	// ReadOnly means that the owner must fail the call rather than let it change state.
	ReadOnly bool
	Deadline time.Time
	// Tag is for the offer's owner to use.
	Tag int64

	server int
	// A pushed call has id and session, and a direct call has direct.
	id      int64
	session *session
	direct  *directCall
}

// Server returns the index of the call's server. It stays the same when the link is dialed again.
func (c *Call) Server() int { return c.server }

// Return gives back a pushed call that was not started. Use it only once the offer has been withdrawn.
func (c *Call) Return() {
	if open, _ := c.session.release(c.id); open {
		c.session.subscription.Return(c.id)
	}
}

// Finish answers the call, with an error unless err is nil. Only the first
// Finish counts. Any goroutine may call it.
func (c *Call) Finish(answer call.Answer, err *call.Error) {
	if c.direct != nil {
		c.direct.finish(answer, err)
		return
	}
	open, lone := c.session.release(c.id)
	remote, isRemote := c.session.subscription.(*remoteSubscription)
	if open && lone && isRemote {
		remote.replyNow(c.id, answer, err)
	} else if open {
		c.session.subscription.Reply(c.id, answer, err)
	}
}
