package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const ticketsNode = "/nimbuses"

// ErrDeposed says that a store has passed to another Nimbus permanently.
var ErrDeposed = errors.New("its session with ZooKeeper has ended")

// An Election gives the store in ZooKeeper to one Nimbus at a time: the one with
// the oldest ticket. A ticket is an ephemeral node, which lasts as long as its session.
type Election struct {
	// Servers are given as host:port. A name is resolved at each connection.
	Servers []string
	// Root is the node that holds all of Gust's nodes.
	Root string
	// Timeout is the silence after which ZooKeeper should end a session. It may grant
	// a longer or a shorter one, which then applies.
	Timeout time.Duration
	// Auth, if set, is USER:PASSWORD. Only its holders can then read or write.
	Auth string
	// TLS, if set, is called for each connection. The server's name is added to a copy of its result.
	TLS func() (*tls.Config, error)
	// Name is how the other candidates see this one.
	Name string
	Log  *slog.Logger

	candidates atomic.Pointer[[]string]
	// conn is the connection of the latest session.
	conn atomic.Pointer[zk.Conn]
	// faults holds, for each server, the text of why it could not be used.
	faults sync.Map
	// lookup resolves a host name. If it is nil, the system's resolver does.
	lookup func(ctx context.Context, host string) ([]string, error)
}

// Candidates returns the names of the candidates as they were last read, with the leader first.
// It returns nil while there is no connection to ZooKeeper, because the names may then be out of date.
func (e *Election) Candidates() []string {
	if names := e.candidates.Load(); names != nil && e.conn.Load().State() == zk.StateHasSession {
		return *names
	}
	return nil
}

// Win enters the election, and returns the store once all older candidates have
// gone. After an error it has left the election. Closing the store resigns the leadership.
func (e *Election) Win(ctx context.Context) (_ Store, err error) {
	s := &session{link: link{election: e}, root: e.Root, acl: zk.WorldACL(zk.PermAll), closed: make(chan struct{})}
	s.conn, _, err = zk.Connect(e.Servers, e.Timeout, zk.WithHostProvider(new(serverList)), zk.WithDialer(s.dial),
		zk.WithLogInfo(false), zk.WithLogger(slog.NewLogLogger(e.Log.Handler(), slog.LevelDebug)))
	if err != nil {
		return nil, s.explain(err)
	}
	e.conn.Store(s.conn)
	defer func() {
		if err != nil {
			s.conn.Close()
			e.candidates.Store(nil)
		}
	}()
	if err := s.within(ctx, s.createTicket); err != nil {
		return nil, err
	}
	for {
		var first bool
		if err := s.within(ctx, func() (err error) { first, err = s.readTickets(); return err }); err != nil {
			return nil, err
		}
		if first {
			break
		}
		select {
		case <-s.changed:
		case <-time.After(s.timeout()): // Poll too, so that a lost server is noticed.
		case <-ctx.Done():
		}
	}
	store, err := openZooStore(ctx, s)
	if err != nil {
		return nil, err
	}
	go s.renew()
	return store, nil
}

// A session is one candidate's ZooKeeper session.
type session struct {
	link
	conn   *zk.Conn
	root   string
	acl    []zk.ACL
	ticket string
	// changed fires when the list of tickets changes.
	changed <-chan zk.Event

	// confirmed is the last time at which the ticket is known to have existed.
	confirmed atomic.Pointer[time.Time]
	deposed   atomic.Bool
	closed    chan struct{}
}

// within limits the time of calls that take no context. If they take too long, it ends the session.
func (s *session) within(ctx context.Context, calls func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*s.timeout())
	defer cancel()
	defer context.AfterFunc(ctx, func() { s.deposed.Store(true); s.conn.Close() })()
	return s.explain(calls())
}

func (s *session) explain(err error) error {
	if err == nil {
		return nil
	}
	var faults strings.Builder
	for _, server := range zk.FormatServers(s.election.Servers) {
		if fault, found := s.election.faults.Load(server); found {
			fmt.Fprintf(&faults, "; %s: %s", server, fault)
		}
	}
	return fmt.Errorf("ZooKeeper at %s: %w%s", strings.Join(s.election.Servers, ","), err, &faults)
}

func (s *session) createTicket() (err error) {
	if auth := s.election.Auth; auth != "" {
		if err := s.conn.AddAuth("digest", []byte(auth)); err != nil {
			return err
		}
		s.acl = zk.AuthACL(zk.PermAll)
	}
	for _, node := range []string{indexNode, chunksNode, ticketsNode} {
		if err := s.ensure(s.root + node); err != nil {
			return err
		}
	}
	s.ticket, err = s.conn.Create(s.root+ticketsNode+"/"+url.QueryEscape(s.election.Name)+"@", nil, zk.FlagEphemeralSequential, s.acl)
	return err
}

func (s *session) ensure(node string) error {
	if found, _, err := s.conn.Exists(node); found || err != nil {
		return err
	}
	if err := s.ensure(path.Dir(node)); err != nil {
		return err
	}
	acl := s.acl
	if !strings.HasPrefix(node, s.root) { // Other programs may share a node above the root.
		acl = zk.WorldACL(zk.PermAll)
	}
	if _, err := s.conn.Create(node, nil, 0, acl); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return nil
}

// readTickets reads the tickets, and reports whether this session's ticket is the oldest.
func (s *session) readTickets() (first bool, err error) {
	asked := time.Now()
	if _, err := s.conn.Sync(s.root); err != nil { // Without Sync, a server that is cut off would answer from memory.
		return false, err
	}
	var tickets []string
	if s.changed != nil && !fired(s.changed) {
		tickets, _, err = s.conn.Children(s.root + ticketsNode)
	} else {
		tickets, _, s.changed, err = s.conn.ChildrenW(s.root + ticketsNode)
	}
	if err != nil {
		return false, err
	}
	number := func(ticket string) string { return ticket[strings.LastIndex(ticket, "@")+1:] }
	slices.SortFunc(tickets, func(a, b string) int { return strings.Compare(number(a), number(b)) })
	names := make([]string, len(tickets))
	for i, ticket := range tickets {
		names[i], _ = url.QueryUnescape(strings.TrimSuffix(ticket, "@"+number(ticket)))
	}
	s.election.candidates.Store(&names)
	place := slices.Index(tickets, path.Base(s.ticket))
	if place < 0 {
		s.deposed.Store(true)
		return false, ErrDeposed
	}
	s.confirmed.Store(&asked)
	return place == 0, nil
}

func fired(events <-chan zk.Event) bool {
	select {
	case <-events:
		return true
	default:
		return false
	}
}

func (s *session) renew() {
	for !s.deposed.Load() {
		select {
		case <-time.After(s.timeout() / 10):
			_, _ = s.readTickets() // Held reports a failure.
		case <-s.closed:
			return
		}
	}
}

// Held uses a lease. A session outlasts its last request by the whole time-out that
// was granted, so for half of that time no other Nimbus can lead, even if this one was frozen.
func (s *session) Held() error {
	switch {
	case s.deposed.Load():
		return ErrDeposed
	case time.Since(*s.confirmed.Load()) > s.timeout()/2:
		return s.explain(errors.New("it does not answer"))
	}
	return nil
}

func (s *session) Close() error {
	s.deposed.Store(true)
	close(s.closed)
	s.conn.Close()
	s.election.candidates.Store(nil)
	return nil
}
