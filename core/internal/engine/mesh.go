package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/transport"
)

// meetTimeout is how long a try at meeting waits for one worker.
const meetTimeout = 5 * time.Second

// A mesh is one attempt's connections to the other workers; with one worker it
// is empty. Worker 0 leads, and the others follow.
//
// The followers first dial the leader alone. Once it has them all it names a
// session, under which every pair connects. From then on a broken connection
// ends the attempt at both ends, which breaks the rest. Meeting pair by pair
// instead, three workers could knock each other's new attempts down for ever.
type mesh struct {
	attempt  *attempt
	self     int
	peers    []*peer    // by worker; nil for this one
	notes    chan note  // orders for a follower; reports for the leader
	scrubbed chan error // for the leader, the outcome of each follower's part in a scrub
	links    map[linkID]*task.Link
	inlets   map[linkID]inlet
}

// A note coordinates the workers. The leader sends one as an order, and waits
// for each follower's report of the same kind where one is due.
type note struct {
	Kind   noteKind
	Number uint64
	Name   string
	Data   []byte
	Parts  []snapshot
	Err    string
	from   *peer `gust:"-"`
}

type noteKind uint8

const (
	noteSession   noteKind = iota // connect to the others under Number
	noteClaimed                   // the attempt is Number
	noteLoad                      // load the files in Data, in place of any earlier
	noteRestored                  // those were checkpoint Number, with the meta in Data
	noteOpen                      // reported first: all tasks are open; Number is 1 if a spout saves no position
	noteStart                     // the spouts may emit
	noteBarrier                   // take checkpoint Number, and upload as Name; reports Parts, and a receipt or Err
	noteCommitted                 // tell the tasks of checkpoint Number; reported when they know

	// These come at any time, and get no report.
	noteEnded          // this follower's tasks have ended
	noteWantCheckpoint // a follower's task asks for one
	noteDrain
	noteDone     // precedes the hang-up of a worker that has nothing left to do
	noteBye      // this attempt has stopped, because of Err; Number is its narrowTo
	noteScrub    // scrub the working copy, and then send noteScrubbed
	noteScrubbed // that has ended, or failed with Err
)

// Each pair has two connections, so that no query waits behind tuples.
const (
	dataLane = iota
	queryLane
	lanes
)

func newMesh(a *attempt) *mesh {
	m := &mesh{attempt: a, links: map[linkID]*task.Link{}, inlets: map[linkID]inlet{}}
	if place := a.run.place; place.several() && len(a.part.nodes) > 0 {
		m.self, m.peers = place.Self, make([]*peer, len(place.Peers))
		for i, p := range place.Peers {
			if i != m.self {
				m.peers[i] = newPeer(m, i, p.Addr)
			}
		}
	}
	m.notes = make(chan note, len(m.peers)+int(noteCommitted))
	m.scrubbed = make(chan error, len(m.peers))
	return m
}

func (m *mesh) leads() bool { return m.self == 0 }

// followers returns nothing on a follower.
func (m *mesh) followers() []*peer {
	if !m.leads() || len(m.peers) == 0 {
		return nil
	}
	return m.peers[1:]
}

func (m *mesh) peerOf(task int) *peer { return m.peers[m.attempt.run.place.workerOf[task]] }

func (m *mesh) meet() error {
	session, err := m.gather()
	if err != nil {
		return err
	}
	for _, p := range m.peers {
		for lane := range lanes {
			if p != nil && p.lanes[lane] == nil {
				if err := m.connect(p, lane, session); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (m *mesh) gather() (session uint64, err error) {
	if !m.leads() {
		if err := m.connect(m.peers[0], dataLane, 0); err != nil {
			return 0, err
		}
		n, _ := m.next()
		return n.Number, m.attempt.ctx.Err()
	}
	for _, p := range m.followers() {
		if err := m.connect(p, dataLane, 0); err != nil {
			return 0, err
		}
	}
	session = rand.Uint64()
	m.order(note{Kind: noteSession, Number: session})
	return session, nil
}

// connect has the higher worker of a pair dial the lower.
func (m *mesh) connect(p *peer, lane int, session uint64) (err error) {
	a := m.attempt
	ctx, cancel := context.WithTimeout(a.ctx, meetTimeout)
	defer cancel()
	go func() {
		pause(ctx, meetTimeout, a.run.draining)
		cancel()
	}()
	slot := transport.Slot{From: uint32(max(m.self, p.index)), Channel: uint32(lane)}
	if a.part.transient {
		slot.Channel += lanes
	}
	var conn *transport.Conn
	if p.index < m.self {
		conn, err = a.run.place.endpoint.Dial(ctx, p.addr, slot, session)
	} else {
		conn, err = a.run.place.endpoint.Accept(ctx, slot, session)
	}
	if a.ctx.Err() == nil {
		a.run.reach.note(p.addr, err == nil)
	}
	switch {
	case errors.Is(err, transport.ErrGraph) || errors.Is(err, transport.ErrVersion):
		return task.Fatal{Err: fmt.Errorf("cannot work with worker %s: %w", p.addr, err)}
	case err != nil:
		return peerError(fmt.Sprintf("worker %s: %v", p.addr, err))
	}
	p.attach(lane, conn)
	return nil
}

// order sends a note to every follower.
func (m *mesh) order(n note) {
	for _, p := range m.followers() {
		p.note(n)
	}
}

// next waits for a note, unless the attempt stops.
func (m *mesh) next() (n note, ok bool) {
	select {
	case n = <-m.notes:
	case <-m.attempt.ctx.Done():
	}
	return n, m.attempt.ctx.Err() == nil
}

// reports waits for a note from every follower, unless the attempt stops.
func (m *mesh) reports() (all []note) {
	for missing := slices.Clone(m.followers()); len(missing) > 0; {
		if m.attempt.waiting.Load() != nil {
			m.attempt.waitFor("worker " + missing[0].addr)
		}
		n, ok := m.next()
		if !ok {
			break
		}
		all = append(all, n)
		missing = slices.DeleteFunc(missing, func(p *peer) bool { return p == n.from })
	}
	return all
}

// agreeOpen waits until every worker's tasks are open, and reports whether they are.
// It also tells every worker if one of them cannot rewind.
func (m *mesh) agreeOpen() bool {
	cannotRewind := &m.attempt.cannotRewind
	hear := func(n note) {
		if n.Number != 0 {
			cannotRewind.Store(true)
		}
	}
	open := func() note {
		if cannotRewind.Load() {
			return note{Kind: noteOpen, Number: 1}
		}
		return note{Kind: noteOpen}
	}
	if m.leads() {
		for _, report := range m.reports() {
			hear(report)
		}
		m.order(open())
	} else {
		m.peers[0].note(open())
		order, _ := m.next()
		hear(order)
	}
	return m.attempt.ctx.Err() == nil
}

func (m *mesh) tellAll(n note) {
	for _, p := range m.peers {
		if p != nil {
			p.note(n)
		}
	}
}

// sayDone puts noteDone ahead of the hang-up on every connection. Otherwise a
// worker could see one peer leave before it has heard from the leader.
func (m *mesh) sayDone() {
	for _, p := range m.peers {
		for lane := 0; p != nil && lane < lanes; lane++ {
			p.send(lane, frameNote, note{Kind: noteDone})
		}
	}
}

// hear takes a note on the goroutine of its connection.
func (m *mesh) hear(n note) {
	a := m.attempt
	switch {
	case n.Kind == noteBye:
		if n.Number != 0 {
			a.narrow(int64(min(n.Number, maxCredit)))
		}
		a.stop(peerError(n.Err))
	case n.Kind <= noteCommitted:
		select {
		case m.notes <- n:
		case <-a.ctx.Done():
		}
	case !a.await(a.built):
	case n.Kind == noteEnded:
		a.running.Done()
	case n.Kind == noteWantCheckpoint:
		a.RequestCheckpoint()
	case n.Kind == noteDrain:
		a.run.Drain()
	case n.Kind == noteDone:
		a.finish()
	case n.Kind == noteScrub:
		a.goroutines.Go(a.scrubForLeader)
	case n.Kind == noteScrubbed && n.Err != "":
		m.scrubbed <- errors.New(n.Err)
	case n.Kind == noteScrubbed:
		m.scrubbed <- nil
	}
}
