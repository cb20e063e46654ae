package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/transport"
)

// connectTimeout is how long one try at connecting waits for a worker.
const connectTimeout = 5 * time.Second

// Two workers are neighbours if their tasks share a link, or if one of them is the leader. Neighbours
// share a connection for tuples, the data channel. A worker also dials a connection of its own to another
// worker when it first has a query for it. If the two are not neighbours, acks and messages use that too.
// So no query waits behind tuples, and workers that exchange nothing are not connected.
const (
	dataChannel = iota
	ownChannel
	channels
)

// connect connects this worker to its neighbours.
//
// The followers first dial only the leader. Once all have connected, the leader picks a session number,
// and the other neighbours connect under that number. If each pair connected by itself, three workers
// could keep ending each other's new sessions for ever.
func (s *session) connect() error {
	if len(s.peers) == 0 {
		return nil
	}
	if err := s.handshake(); err != nil {
		return err
	}
	neighbours := s.run.place.neighbours(s.part.nodes)
	others := slices.DeleteFunc(slices.Clone(s.peers), func(p *peer) bool { return p == nil || p.data != nil || !neighbours[p.index] })
	s.goroutines.Go(s.acceptOwn)
	s.goroutines.Go(s.dialOwn)
	return s.connectAll(others)
}

func (s *session) handshake() error {
	if !s.leads() {
		if err := s.connectAll(s.peers[:1]); err != nil {
			return err
		}
		s.leader().sendControl(control{Kind: controlSession, Hello: s.hello()})
		n, err := s.next()
		s.number = n.Number
		return err
	}
	if err := s.connectAll(s.followers()); err != nil {
		return err
	}
	hellos := []*hello{s.hello()}
	for _, report := range s.reports() {
		hellos = append(hellos, report.Hello)
	}
	if err := s.ended(); err != nil {
		return err
	}
	if err := s.checkSurvivors(hellos); err != nil {
		return err
	}
	s.number = rand.Uint64()
	s.order(control{Kind: controlSession, Number: s.number})
	return nil
}

// connectAll tries all peers at once, so that every unreachable peer is found.
// In each pair, the worker with the higher index dials the other.
func (s *session) connectAll(peers []*peer) error {
	ctx, cancel := context.WithTimeout(s.ctx, connectTimeout)
	defer cancel()
	go func() {
		pause(ctx, connectTimeout, s.run.draining)
		cancel()
	}()
	var connecting sync.WaitGroup
	errs := make([]error, len(peers))
	for i, p := range peers {
		connecting.Go(func() {
			slot, endpoint := s.slot(max(s.self, p.index), dataChannel), s.run.place.endpoint
			var err error
			if p.index < s.self {
				p.data, err = endpoint.Dial(ctx, p.addr, slot, s.number)
			} else {
				p.data, err = endpoint.Accept(ctx, slot, s.number)
			}
			errs[i] = p.connected(p.data, err)
		})
	}
	connecting.Wait()
	if at := slices.IndexFunc(errs, task.IsFatal); at >= 0 {
		return errs[at]
	}
	if at := slices.IndexFunc(errs, isPeerError); at >= 0 {
		return errs[at]
	}
	return nil
}

func (s *session) slot(from, channel int) transport.Slot {
	if s.part.transient {
		channel += channels
	}
	return transport.Slot{From: uint32(from), Channel: uint32(channel)}
}

// connected handles the outcome of a try at connecting, and starts to read the connection.
func (p *peer) connected(conn *transport.Conn, err error) error {
	s := p.session
	switch {
	case err == nil:
		s.run.reach.connected(p.addr)
		p.attach(conn)
		return nil
	case errors.Is(err, transport.ErrGraph) || errors.Is(err, transport.ErrVersion):
		return task.Fatal{Err: fmt.Errorf("cannot work with worker %s: %w", p.addr, err)}
	case s.ctx.Err() == nil && !happened(s.run.draining):
		s.run.reach.failed(p.addr)
	}
	return &peerError{text: fmt.Sprintf("worker %s: %v", p.addr, err), lost: noWorker}
}

// dialOwn dials this worker's own connections on demand. Their frames are queued until the dial succeeds.
func (s *session) dialOwn() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case p := <-s.dials:
			s.goroutines.Go(func() {
				ctx, cancel := context.WithTimeout(s.ctx, connectTimeout)
				defer cancel()
				conn := p.own()
				if err := p.connected(conn, s.run.place.endpoint.Connect(ctx, conn, p.addr, s.slot(s.self, ownChannel), s.number)); err != nil {
					s.fail(err)
				}
			})
		}
	}
}

// acceptOwn accepts the other workers' own connections.
func (s *session) acceptOwn() {
	for {
		conn, from, err := s.run.place.endpoint.AcceptAny(s.ctx, s.slot(0, ownChannel).Channel, s.number)
		switch {
		case err != nil:
			return
		case int(from) < len(s.peers) && s.peers[from] != nil:
			s.peers[from].attach(conn)
		default:
			conn.Close()
		}
	}
}
