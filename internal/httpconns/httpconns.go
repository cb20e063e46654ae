// Package httpconns bounds the connections of an HTTP server.
package httpconns

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// Max is the limit on connections of every HTTP port. It is above the limit on a dashboard's viewers.
const Max = 1 << 14

// Limit returns a hook for [http.Server.ConnState]. At the limit, a new connection replaces
// the one that has been idle longest, so that silent peers cannot block other callers.
// If no connection is idle, the new connection is closed.
func Limit(most int) func(net.Conn, http.ConnState) {
	l := &limiter{most: most, open: map[net.Conn]*list.Element{}}
	return l.change
}

type limiter struct {
	most int

	mu sync.Mutex
	// open maps each connection to its element in idle, or to nil while it is served.
	open map[net.Conn]*list.Element
	// idle lists the idle connections, with the one that has been idle longest first.
	idle list.List
}

func (l *limiter) change(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.forget(conn) && (state != http.StateNew || !l.makeRoom()) {
		hangUp(conn)
		return
	}
	switch state {
	case http.StateNew, http.StateIdle:
		l.open[conn] = l.idle.PushBack(conn)
	case http.StateActive:
		l.open[conn] = nil
	}
}

// forget reports whether conn was counted.
func (l *limiter) forget(conn net.Conn) bool {
	place, counted := l.open[conn]
	if place != nil {
		l.idle.Remove(place)
	}
	delete(l.open, conn)
	return counted
}

func (l *limiter) makeRoom() bool {
	if len(l.open) >= l.most && l.idle.Len() > 0 {
		oldest := l.idle.Front().Value.(net.Conn)
		l.forget(oldest)
		hangUp(oldest)
	}
	return len(l.open) < l.most
}

// hangUp closes a connection without TLS's closing alert, since sending that can block.
func hangUp(conn net.Conn) {
	if secured, ok := conn.(interface{ NetConn() net.Conn }); ok {
		conn = secured.NetConn()
	}
	_ = conn.Close()
}
