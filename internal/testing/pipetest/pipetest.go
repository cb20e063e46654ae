// Package pipetest has a listener whose connections are pipes in memory. A test can
// hold more of them than it may open files, and can run them on a virtual clock.
package pipetest

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// A Listener accepts the connections of its Dial.
type Listener struct {
	arrivals chan net.Conn
	closed   chan struct{}
	close    sync.Once
}

// Listen returns a new listener.
func Listen() *Listener { return &Listener{arrivals: make(chan net.Conn), closed: make(chan struct{})} }

// Dial returns a connection once it has been accepted.
func (l *Listener) Dial() net.Conn {
	near, far := net.Pipe()
	l.arrivals <- far
	return near
}

// Accept implements [net.Listener].
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close implements [net.Listener].
func (l *Listener) Close() error {
	l.close.Do(func() { close(l.closed) })
	return nil
}

// Addr implements [net.Listener].
func (l *Listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

// IsOpen reports whether the other end of a silent connection is still there. It does not wait.
func IsOpen(conn net.Conn) bool {
	_ = conn.SetReadDeadline(time.Unix(1, 0))
	defer func() { _ = conn.SetReadDeadline(time.Time{}) }()
	_, err := conn.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}
