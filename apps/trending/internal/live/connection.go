package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/internal/retry"
)

// A watchdog cancels a request whose server is silent. Its timer runs only while the reader waits for the
// server, so a full queue is never mistaken for silence.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	idle   time.Duration
}

func newWatchdog(ctx context.Context, idle time.Duration) *watchdog {
	w := &watchdog{idle: idle}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(idle, func() { w.cancel(fmt.Errorf("the server was silent for %v", idle)) })
	return w
}

func (w *watchdog) restart() { w.timer.Reset(w.idle) }

func (w *watchdog) close() {
	w.timer.Stop()
	w.cancel(nil)
}

// timeoutOr returns the watchdog's error if the watchdog caused err, and otherwise err.
func (w *watchdog) timeoutOr(err error) error {
	if cause := context.Cause(w.ctx); err != nil && cause != nil {
		return cause
	}
	return err
}

// A connection yields a server's messages.
type connection struct {
	*watchdog
	reader *reader
	// next returns io.EOF if the server has ended the connection properly.
	next func() (message, error)
	end  func()

	response *http.Response // response is nil for a WebSocket.
	text     *textStream    // text is nil for a WebSocket.
}

func (c *connection) close() {
	c.watchdog.close()
	c.end()
}

// markAlive records that the server has sent something.
func (c *connection) markAlive() {
	if c.reader.heard.Load() != 0 {
		c.reader.heard.Store(time.Now().UnixNano())
	}
}

// watched is a reader that a connection's watchdog times.
type watched struct {
	*connection
	from io.Reader
}

func (w watched) Read(p []byte) (int, error) {
	w.restart()
	n, err := w.from.Read(p)
	w.timer.Stop()
	if n > 0 {
		w.markAlive()
	}
	return n, err
}

// dial opens an HTTP response or a WebSocket. If pings is set, a WebSocket that
// answers pings is alive, even if it sends no message.
func (r *reader) dial(ctx context.Context, u url.URL, header http.Header, pings bool) (*connection, error) {
	c := &connection{watchdog: newWatchdog(ctx, r.address.idle), reader: r}
	var err error
	if r.address.isSocket() {
		err = c.openSocket(u, header, pings)
	} else {
		err = c.openText(u, header)
	}
	c.timer.Stop()
	if err != nil {
		defer c.watchdog.close()
		return nil, c.timeoutOr(err)
	}
	return c, nil
}

func (c *connection) openText(u url.URL, header http.Header) (err error) {
	header.Set("Accept", "text/event-stream, application/x-ndjson, application/json, */*;q=0.5")
	header.Set("Cache-Control", "no-cache")
	if c.response, err = c.reader.client.get(c.ctx, u, header); err != nil {
		return err
	}
	c.end = func() { _ = c.response.Body.Close() }
	mediaType, _, _ := strings.Cut(strings.ToLower(c.response.Header.Get("Content-Type")), ";")
	c.text = newTextStream(watched{c, c.response.Body}, strings.TrimSpace(mediaType))
	c.next = func() (message, error) {
		m, err := c.text.next()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errBroken
		}
		return m, c.timeoutOr(err)
	}
	return nil
}

var errBroken = errors.New("the connection broke")

func (c *connection) openSocket(u url.URL, header http.Header, pings bool) error {
	// The library calls these within a read.
	alive := func(context.Context, []byte) {
		c.markAlive()
		if pings {
			c.restart()
		}
	}
	socket, response, err := websocket.Dial(c.ctx, u.String(), &websocket.DialOptions{
		HTTPClient: c.reader.client.http, HTTPHeader: header, OnPongReceived: alive,
		OnPingReceived: func(ctx context.Context, payload []byte) bool {
			alive(ctx, payload)
			return true
		},
	})
	if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return c.reader.client.refused(response)
	} else if err != nil {
		return unreachable(err)
	}
	// The library's limit would close the connection, and the next connection would get the same message.
	socket.SetReadLimit(-1)
	var pinger sync.WaitGroup
	if pings {
		pinger.Go(func() { c.keepPinging(socket) })
	}
	c.end = func() {
		_ = socket.CloseNow()
		pinger.Wait()
	}
	c.next = func() (message, error) {
		m, err := c.readSocket(socket)
		switch closed, _ := errors.AsType[websocket.CloseError](err); {
		case closed.Code == websocket.StatusNormalClosure, closed.Code == websocket.StatusNoStatusRcvd:
			err = io.EOF
		case closed.Code != 0:
			err = fmt.Errorf("the server closed the connection with code %d %q", closed.Code, closed.Reason)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			err = errBroken
		}
		return m, c.timeoutOr(err)
	}
	return nil
}

// keepPinging pings the server regularly. It ignores a late pong, since a slow reader also causes one. The
// watchdog decides when the server is silent.
func (c *connection) keepPinging(socket *websocket.Conn) {
	for retry.Sleep(c.ctx, c.idle/4) {
		ctx, cancel := context.WithTimeout(c.ctx, c.idle)
		_ = socket.Ping(ctx)
		cancel()
	}
}

func (c *connection) readSocket(socket *websocket.Conn) (message, error) {
	c.restart()
	_, frames, err := socket.Reader(c.ctx)
	if err != nil {
		return message{}, err
	}
	from := watched{c, frames}
	text, err := io.ReadAll(io.LimitReader(from, file.MaxRowSize+1))
	tooLong := len(text) > file.MaxRowSize
	if err == nil && tooLong {
		_, err = io.Copy(io.Discard, from)
	}
	return message{text: strings.TrimSpace(string(text)), tooLong: tooLong}, err
}
