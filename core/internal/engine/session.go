package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// A session is one period in which all workers are connected. It holds their connections, and takes
// checkpoints over them. With one worker it has no connections. Worker 0 leads, and the others follow.
//
// A broken connection ends the session at both ends, and those workers then close their other connections.
// All workers connect again, with new tasks or with the tasks that they have: see recovery.go.
type session struct {
	*attempt
	// These shadow the attempt's fields. Ending the attempt ends the session, but not the reverse.
	ctx        context.Context
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup

	self   int
	number uint64  // number distinguishes its connections from those of other sessions.
	peers  []*peer // peers is indexed by worker. The entry for this worker is nil.

	claimed uint32 // claimed is the attempt's number in the checkpoint store, or 0. It is set before any query.

	controls chan control  // controls has the orders on a follower, and the reports on the leader.
	dials    chan *peer    // dials has the peers to which this worker must dial its own connection.
	scrubbed chan error    // scrubbed gives the leader the outcome of each follower's part in a scrub.
	ready    chan struct{} // ready is closed once the links use the session's connections.
	workers  countdown     // workers counts, on the leader, the workers with a task that has not ended.
}

func newSession(a *attempt) *session {
	s := &session{attempt: a, ready: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancelCause(a.ctx)
	if place := a.run.place; place.several() && len(a.part.nodes) > 0 {
		s.self, s.peers = place.Self, make([]*peer, len(place.Peers))
		for i, p := range place.Peers {
			if i != s.self {
				s.peers[i] = newPeer(s, i, p.Addr)
			}
		}
	}
	s.controls = make(chan control, len(s.peers)+int(controlCommitted))
	s.dials = make(chan *peer, len(s.peers))
	s.scrubbed = make(chan error, len(s.peers))
	s.workers.start(1 + len(s.followers()))
	return s
}

// establish runs the steps that lead to a working session. If one fails, it ends the session.
func (s *session) establish(steps ...func() error) (ok bool) {
	for _, step := range steps {
		if err := step(); err != nil {
			s.fail(err)
			s.goroutines.Wait()
			return false
		}
	}
	return true
}

// serve does this worker's part in the checkpoints, and returns once the session has ended.
func (s *session) serve() {
	if s.leads() {
		s.goroutines.Go(func() {
			if s.await(s.running.zero) {
				s.workers.Done()
			}
		})
		s.coordinate()
	} else {
		s.follow()
	}
	<-s.ctx.Done() // A session that is done goes on serving queries.
	s.goroutines.Wait()
}

// fail ends the session, and the attempt too unless its tasks can go on. Only the first cause is kept.
func (s *session) fail(cause error) {
	if s.ctx.Err() != nil {
		return
	}
	if !s.survives(cause) {
		s.stop(cause)
	}
	s.cancel(cause)
}

// await waits for event or for the session to end. It reports whether the session is still running.
func (s *session) await(event <-chan struct{}) bool { return await(s.ctx, event) }

// ended returns why the session has ended, or nil.
func (s *session) ended() error { return context.Cause(s.ctx) }

func (s *session) leads() bool { return s.self == 0 }

func (s *session) leader() *peer { return s.peers[0] }

// followers returns nothing on a follower.
func (s *session) followers() []*peer {
	if !s.leads() || len(s.peers) == 0 {
		return nil
	}
	return s.peers[1:]
}

func (s *session) peerOf(task int) *peer { return s.peers[s.run.place.workerOf[task]] }

// order sends a control message to every follower.
func (s *session) order(n control) {
	for _, p := range s.followers() {
		p.sendControl(n)
	}
}

// tellNeighbours sends a control message to every worker that has a connection for tuples with this one.
func (s *session) tellNeighbours(n control) {
	for _, p := range s.peers {
		if p != nil && p.data != nil {
			p.sendControl(n)
		}
	}
}

// next waits for a control message, unless the session ends.
func (s *session) next() (n control, err error) {
	select {
	case n = <-s.controls:
	case <-s.ctx.Done():
	}
	return n, s.ended()
}

// reports waits for a report from every follower, unless the session ends. They are sorted by worker.
func (s *session) reports() (all []control) {
	for missing := slices.Clone(s.followers()); len(missing) > 0; {
		if s.deadlines.waiting.Load() != nil {
			s.waitFor("worker " + missing[0].addr)
		}
		n, err := s.next()
		if err != nil {
			break
		}
		all = append(all, n)
		missing = slices.DeleteFunc(missing, func(p *peer) bool { return p == n.from })
	}
	slices.SortFunc(all, func(a, b control) int { return a.from.index - b.from.index })
	return all
}

// agreeOpen waits until every worker's tasks are open, and then lets tuples flow.
func (s *session) agreeOpen() error {
	open := control{Kind: controlOpen, Traits: s.traits()}
	if s.leads() {
		for _, report := range s.reports() {
			open.Traits.add(report.Traits)
		}
		open.Number = s.stores.nextCheckpoint()
		s.order(open)
	} else {
		s.leader().sendControl(open)
		open, _ = s.next()
	}
	if err := s.ended(); err != nil {
		return err
	}
	s.begin(open)
	return nil
}

// begin moves the tasks to this session, and starts them if they are new.
func (s *session) begin(open control) {
	s.barriers.first.Store(open.Number)
	s.remote.attach(s)
	s.session.Store(s)
	close(s.ready)
	if happened(s.began) {
		s.resumeTasks()
		return
	}
	s.recovery = s.planRecovery(open.Traits)
	close(s.began)
}

// receiveControl handles a control message. It runs on the goroutine of the message's connection.
func (s *session) receiveControl(n control) {
	switch {
	case n.Kind == controlBye:
		s.receiveBye(n)
	case n.Kind <= controlCommitted:
		select {
		case s.controls <- n:
		case <-s.ctx.Done():
		}
	case !s.await(s.built):
	case n.Kind == controlEnded:
		s.workers.Done()
	case n.Kind == controlWantCheckpoint:
		s.RequestCheckpoint()
	case n.Kind == controlDrain:
		s.run.Drain()
	case n.Kind == controlDone:
		s.finish()
	case n.Kind == controlScrub && !s.leads() && s.stores.checkpointed():
		s.goroutines.Go(s.scrubForLeader)
	case n.Kind == controlScrubbed:
		select {
		case s.scrubbed <- n.failure():
		case <-s.ctx.Done():
		}
	}
}

// report returns a report of the given kind. It carries err, unless err is nil.
func (s *session) report(kind controlKind, err error) control {
	n := control{Kind: kind}
	if err != nil {
		n.Err = fmt.Sprintf("worker %s: %v", s.run.place.addr(), err)
	}
	return n
}

func (n control) failure() error {
	if n.Err == "" {
		return nil
	}
	return errors.New(n.Err)
}
