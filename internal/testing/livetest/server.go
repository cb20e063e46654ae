// Package livetest has mocks of Bluesky's Jetstream and of Mastodon, on loopback.
//
// They follow the README and the server of bluesky-social/jetstream, and the API
// manual and the streaming server of Mastodon.
package livetest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// beat stands for the real servers' 15 or 30 seconds between keep-alives.
const beat = 20 * time.Millisecond

// A Server is what the mocks share: streams that a test can break.
type Server struct {
	// URL starts with http://.
	URL string

	mutex    sync.Mutex
	streams  map[*stream]bool
	down     bool
	requests []*http.Request
}

// A stream is one client's connection.
type stream struct {
	wake   chan struct{}
	cancel func()
	frozen bool
	// next returns what is due. It is called under the server's lock.
	next func() []string
}

func (s *Server) start(t testing.TB, handler http.HandlerFunc) {
	s.streams = map[*stream]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		s.requests = append(s.requests, r.Clone(context.Background()))
		down := s.down
		s.mutex.Unlock()
		if down {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		handler(w, r)
	}))
	s.URL = server.URL
	t.Cleanup(func() {
		s.Down()
		server.Close()
	})
}

// SocketURL is URL with ws://.
func (s *Server) SocketURL() string { return "ws" + strings.TrimPrefix(s.URL, "http") }

// Requests returns all requests so far.
func (s *Server) Requests() []*http.Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// Streams returns the number of connections that get events.
func (s *Server) Streams() (n int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for c := range s.streams {
		if !c.frozen {
			n++
		}
	}
	return n
}

// change runs f under the lock, and then wakes the streams.
func (s *Server) change(f func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f()
	for c := range s.streams {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// Down breaks all connections, and answers 502 until Up.
func (s *Server) Down() {
	s.change(func() {
		s.down = true
		for c := range s.streams {
			c.cancel()
		}
		clear(s.streams)
	})
}

// Up ends Down.
func (s *Server) Up() { s.change(func() { s.down = false }) }

// Freeze makes the present connections silent, without closing them.
func (s *Server) Freeze() {
	s.change(func() {
		for c := range s.streams {
			c.frozen = true
		}
	})
}

// serve sends a stream's texts until its end. The stream is subscribed before the
// client gets an answer. subscribe and its result run under the lock.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, subscribe func() (next func() []string)) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	c := &stream{wake: make(chan struct{}, 1), cancel: cancel}
	s.change(func() {
		c.next, s.streams[c] = subscribe(), true
		if s.down {
			cancel()
		}
	})
	defer s.change(func() { delete(s.streams, c) })
	send, keepAlive := sendText(w)
	if r.Header.Get("Upgrade") != "" {
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return !c.frozen
		}})
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		ctx = socket.CloseRead(ctx)
		send = func(text string) error { return socket.Write(ctx, websocket.MessageText, []byte(text)) }
		keepAlive = func() error { return nil }
	} else {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = send(":)\n") // A failure shows at the next write.
	}
	for err := error(nil); err == nil; {
		var texts []string
		s.mutex.Lock()
		frozen := c.frozen
		if !frozen {
			texts = c.next()
		}
		s.mutex.Unlock()
		for i := 0; i < len(texts) && err == nil && ctx.Err() == nil; i++ {
			err = send(texts[i])
		}
		select {
		case <-c.wake:
		case <-time.After(beat):
			if !frozen && err == nil {
				err = keepAlive()
			}
		case <-ctx.Done():
			panic(http.ErrAbortHandler) // This closes the connection without a proper end.
		}
	}
}

func sendText(w http.ResponseWriter) (send func(string) error, keepAlive func() error) {
	send = func(text string) error {
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	}
	return send, func() error { return send(":thump\n") }
}
