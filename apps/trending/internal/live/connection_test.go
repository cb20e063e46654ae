package live

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/semaphore"
)

// A pipeListener hands out connections in memory, which a virtual clock can wait for.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if c, open := <-l; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return new(net.UnixAddr) }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	l <- far
	return near, nil
}

func TestOnlyASilentServerTimesOut(t *testing.T) {
	for _, scheme := range []string{"http", "ws"} {
		synctest.Test(t, func(t *testing.T) {
			const long = 10 * defaultIdle
			var alive atomic.Bool
			listener, texts := make(pipeListener), make(chan string, 1)
			server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				ctx, send := r.Context(), func(text string) { chunks(text+"\n")(w, r) }
				if scheme == "ws" {
					socket, _ := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return alive.Load() }})
					ctx = socket.CloseRead(ctx)
					send = func(text string) { _ = socket.Write(ctx, websocket.MessageText, []byte(text)) }
				}
				for ctx.Err() == nil {
					select {
					case text := <-texts:
						send(text)
					case <-time.After(defaultIdle / 4):
						if alive.Load() && scheme == "http" {
							send("")
						}
					}
				}
			})}
			go func() { _ = server.Serve(listener) }()
			a := parsed(t, scheme+"://feed.example/")
			r := &reader{address: a, client: newClient(a, "")}
			r.client.http.Transport = &http.Transport{DialContext: listener.dial}
			texts <- "first"
			c, err := r.dial(t.Context(), a.url, http.Header{}, true)
			if err != nil {
				t.Fatal(err)
			}
			read := func() string {
				for {
					if m, err := c.next(); err != nil {
						return err.Error()
					} else if m.text != "" {
						return m.text
					}
				}
			}
			expect(t, scheme, read(), "first")
			time.Sleep(long + time.Second)
			texts <- "second"
			expect(t, scheme+", after the reader was held up", read(), "second")
			alive.Store(true)
			time.AfterFunc(long, func() { texts <- "third" })
			expect(t, scheme+", after signs of life alone", read(), "third")
			alive.Store(false)
			expect(t, scheme+", after nothing", read(), "the server was silent for 1m0s")
			c.close()
			_ = server.Close()
			time.Sleep(defaultIdle) // for the handler to notice
		})
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	for size, want := range map[int]int{1: queueItems, 1 << 20: 8} {
		synctest.Test(t, func(t *testing.T) {
			r := &reader{ctx: t.Context(), wake: func() {}, queue: make(chan item, queueItems), room: semaphore.NewWeighted(queueBytes)}
			m := message{text: strings.Repeat("x", size)}
			go func() {
				for r.ctx.Err() == nil {
					r.offer(m, func(*progress) bool { return true })
				}
			}()
			for line := range int64(3) {
				synctest.Wait()
				expect(t, "queued rows", len(r.queue), want)
				next, _ := r.take()
				expect(t, "the position that goes with a row", next.after.Rows, line+1)
			}
		})
	}
}
