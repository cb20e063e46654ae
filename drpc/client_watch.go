package drpc

import (
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/front"
	"github.com/gust-stream/gust/drpc/internal/watch"
	"github.com/gust-stream/gust/internal/hub"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

const (
	// maxSilence is how long a server may send nothing, not even a ping, before it counts as lost.
	maxSilence = 3 * hub.Heartbeat
	// The wait before a reconnection starts at firstReconnect, and doubles up to lastReconnect.
	firstReconnect, lastReconnect = 50 * time.Millisecond, 2 * time.Second
)

var errSilent = errors.New("the server has stopped responding")

// Watch yields a function's answer, and then each answer that differs from the one before.
// A loop that is slow skips to the newest. It uses the HTTP port of one of the servers.
//
// An error is an [*Error], and the watch goes on after it: through a failing function, a
// rollback, an upgrade, and the loss of the server. The sequence ends when ctx does, with no
// error. It also ends after an error whose update has Last set: one that keeps the watch from
// starting, [ErrNotWatchable], or [ErrDenied] once the client's identity has expired.
func (c *Client) Watch(ctx context.Context, function, args string) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		w := &watcher{client: c, function: function, args: args, newest: make(chan watch.Notice, 1)}
		var reader sync.WaitGroup
		reader.Go(func() { w.run(ctx) })
		defer reader.Wait()
		defer cancel()
		for {
			select {
			case notice := <-w.newest:
				if ctx.Err() != nil || expired(ctx) || !yieldNotice(notice, yield) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

// A watcher keeps one watch connected. It reads as fast as the server writes, so that
// old answers never pile up in the network's buffers.
type watcher struct {
	client         *Client
	function, args string
	// newest holds the notice that the caller's loop has not yet taken.
	newest chan watch.Notice

	// resumes is true once a server has accepted the watch.
	resumes bool
	// answered is true once an answer has been delivered.
	answered bool
	// missed holds the flags to set on the next answer.
	missed watch.Update
	// lastFailure is the last notice's error, or nil if that notice was an answer.
	lastFailure *Error
	ended       bool
}

func (w *watcher) run(ctx context.Context) {
	for wait := firstReconnect; !w.ended; wait = min(2*wait, lastReconnect) {
		var stream *eventStream
		refusal := w.client.failOver(ctx, func(server *endpoint) (err error) {
			stream, err = w.connect(ctx, server)
			return err
		})
		if refusal != nil {
			w.deliver(watch.Notice{Failure: refusal, Final: !w.resumes || !refusal.Retryable()})
		} else if w.follow(stream) {
			wait = firstReconnect
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// follow delivers a stream's notices until it ends, and reports whether it had an answer.
func (w *watcher) follow(stream *eventStream) (answered bool) {
	defer stream.close()
	w.resumes = true
	// explained is true if the server has said why it closes the stream.
	explained := false
	err := watch.Read(stream, func(notice watch.Notice) {
		answered = answered || notice.Failure == nil
		explained = notice.Failure != nil && (notice.Failure.Kind == call.Shutdown || notice.Failure.Kind == call.Overloaded)
		w.deliver(notice)
	})
	if !explained {
		w.deliver(watch.Notice{Failure: call.Errorf(call.Interrupted, "the connection to the DRPC server was lost: %v", err)})
	}
	w.missed.Restarted = w.answered
	return answered
}

// deliver replaces any notice that the loop has not taken, but keeps its flags for the next answer.
func (w *watcher) deliver(notice watch.Notice) {
	repeated := notice.Failure != nil && w.lastFailure != nil && *notice.Failure == *w.lastFailure
	if w.ended || repeated && !notice.Final {
		return
	}
	select {
	case skipped := <-w.newest:
		w.keepFlags(skipped.Update)
	default:
	}
	if notice.Failure == nil {
		w.keepFlags(notice.Update)
		notice.Restarted, notice.RolledBack = w.missed.Restarted, w.missed.RolledBack
		w.missed = watch.Update{}
		w.answered = true
	}
	w.lastFailure, w.ended = notice.Failure, notice.Final
	w.newest <- notice // There is room, since no other goroutine sends.
}

func (w *watcher) keepFlags(u watch.Update) {
	w.missed.Restarted = w.missed.Restarted || u.Restarted
	w.missed.RolledBack = w.missed.RolledBack || u.RolledBack
}

// connect opens a stream on one server. A watch changes nothing, so it may move to
// the next server even if this one has seen the request.
func (w *watcher) connect(ctx context.Context, server *endpoint) (*eventStream, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stream := &eventStream{cancel: cancel, silence: time.AfterFunc(maxSilence, func() { cancel(errSilent) })}
	response, err := w.request(ctx, server)
	if err != nil {
		stream.close()
		if failure := classify(err); failure.NotRun {
			return nil, failure
		}
		return nil, call.Refusef(call.Unreachable, "%v", err)
	}
	stream.body = response.Body
	if response.StatusCode != http.StatusOK {
		defer stream.close()
		return nil, front.Refusal(response)
	}
	return stream, nil
}

func (w *watcher) request(ctx context.Context, server *endpoint) (*http.Response, error) {
	info, err := gust.NewDirectoryClient(server).GustDescribe(ctx)
	if err != nil {
		return nil, err
	}
	if info.HTTPPort == 0 {
		return nil, call.Refusef(call.Unreachable, "%s serves no watches: its drpc.http.port is off, or it is of an older release", server.addr)
	}
	host, _, err := net.SplitHostPort(server.addr)
	if err != nil {
		return nil, err
	}
	target := "http://" + net.JoinHostPort(host, strconv.Itoa(int(info.HTTPPort))) + watch.Route + url.PathEscape(w.function)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader(w.args))
	if err != nil {
		return nil, err
	}
	// Over loopback the server refuses any other host name, as a defence against browsers. The server's address
	// may use such a name.
	request.Host, request.Close = "localhost", true
	if w.resumes {
		request.Header.Set(watch.ResumeHeader, "1")
	}
	return web.NewClient(w.client.policy).RoundTrip(request)
}

// An eventStream is a response's body that fails once the server is silent.
type eventStream struct {
	body    io.ReadCloser // body is nil until the server has responded.
	cancel  context.CancelCauseFunc
	silence *time.Timer
}

func (s *eventStream) Read(p []byte) (int, error) {
	s.silence.Reset(maxSilence)
	return s.body.Read(p)
}

func (s *eventStream) close() {
	s.silence.Stop()
	s.cancel(nil)
	if s.body != nil {
		_ = s.body.Close() // Nothing was written.
	}
}
