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

// ErrDeposed says that a store has passed to another Nimbus, for good.
var ErrDeposed = errors.New("its session with ZooKeeper has ended")

// An Election gives the store in ZooKeeper to one Nimbus at a time: the one with
// the oldest ticket, a node that lasts as long as its session.
type Election struct {
	Servers []string // host:port; a name is resolved at each connection
	Root    string   // the node that holds everything
	// Timeout is the silence after which ZooKeeper should end a session. It may grant
	// a longer or a shorter one, which then applies.
	Timeout time.Duration
	// Auth, if set, is USER:PASSWORD. Only its holders can then read or write.
	Auth string
	// TLS, if set, is called for each connection. The server's name is added to a copy of its result.
	TLS func() (*tls.Config, error)
	// Name is what the others see of this candidate.
	Name string
	Log  *slog.Logger

	standing atomic.Pointer[[]string]
	conn     atomic.Pointer[zk.Conn]                                  // is the connection of the latest session
	faults   sync.Map                                                 // by server, the text of why it could not be used
	lookup   func(ctx context.Context, host string) ([]string, error) // nil for the system's resolver
}

// Candidates returns the names of those who stood when last seen, the leader first.
// It returns nil while there is no connection to ZooKeeper, because the names may then be out of date.
func (e *Election) Candidates() []string {
	if names := e.standing.Load(); names != nil && e.conn.Load().State() == zk.StateHasSession {
		return *names
	}
	return nil
}

// Win stands for election, and returns the store once all older candidates have
// gone. After an error it no longer stands. Closing the store resigns.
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
			e.standing.Store(nil)
		}
	}()
	if err := s.within(ctx, s.stand); err != nil {
		return nil, err
	}
	for {
		var first bool
		if err := s.within(ctx, func() (err error) { first, err = s.look(); return err }); err != nil {
			return nil, err
		}
		if first {
			break
		}
		select {
		case <-s.changed:
		case <-time.After(s.timeout()): // so that a lost server is noticed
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

// A session is one candidacy.
type session struct {
	link
	conn    *zk.Conn
	root    string
	acl     []zk.ACL
	ticket  string
	changed <-chan zk.Event // of the tickets

	confirmed atomic.Pointer[time.Time] // when the ticket last certainly existed
	deposed   atomic.Bool
	closed    chan struct{}
}

// within bounds calls that take no context, by ending the session.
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

func (s *session) stand() (err error) {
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
	if !strings.HasPrefix(node, s.root) { // others may share it
		acl = zk.WorldACL(zk.PermAll)
	}
	if _, err := s.conn.Create(node, nil, 0, acl); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return nil
}

// look reads the tickets, and reports whether this session's is the oldest.
func (s *session) look() (first bool, err error) {
	asked := time.Now()
	if _, err := s.conn.Sync(s.root); err != nil { // or a server that is cut off would answer from memory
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
	s.election.standing.Store(&names)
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
			_, _ = s.look() // Held tells of failures
		case <-s.closed:
			return
		}
	}
}

// Held goes by a lease. A session outlasts its last request by the whole time-out that
// was granted, so for half of that no other Nimbus can lead, however long this one was frozen.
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
	s.election.standing.Store(nil)
	return nil
}
