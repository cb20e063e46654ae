package hub

import (
	"context"
	"io"
	"net/http"
	"time"
)

const (
	// Heartbeat is the time between pings, which let a client tell a quiet stream from a dead one.
	Heartbeat = 5 * time.Second
	// writeTimeout is how long a write to a client may block before the client is dropped.
	writeTimeout = 30 * time.Second
)

// A Viewer watches some of a hub's feeds. It belongs to one goroutine.
type Viewer[V Value[V]] struct {
	feeds []*running[V]
	// taken holds, for each feed, the last value that Take has returned.
	taken   []*V
	changed signal
	leave   func()
}

// Leave ends the viewer, and the feeds that nobody else watches. Call it once.
func (v *Viewer[V]) Leave() { v.leave() }

// Changed signals that Take may have something new.
func (v *Viewer[V]) Changed() <-chan struct{} { return v.changed }

// Take returns the newest value of each feed that has changed since the last Take.
func (v *Viewer[V]) Take() (values []V) {
	for i, r := range v.feeds {
		if newest := r.newest.Load(); newest != v.taken[i] {
			v.taken[i] = newest
			values = append(values, *newest)
		}
	}
	return values
}

// AwaitFirst waits for each feed's first value, so that a bad request can still be refused, and
// returns the values that are errors. It does not wait long for a slow feed, since the viewer must be told of it.
func (v *Viewer[V]) AwaitFirst(ctx context.Context) (failed []V) {
	for limit := time.After(Heartbeat); ; {
		waiting := false
		for _, r := range v.feeds {
			switch newest := r.newest.Load(); {
			case newest == nil:
				waiting = true
			case (*newest).Failed():
				failed = append(failed, *newest)
			}
		}
		if len(failed) > 0 || !waiting {
			return failed
		}
		select {
		case <-v.changed:
		case <-limit:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// Stream sends server-sent events until ctx ends, the client has gone, or write returns false.
// It calls write at the start, after each change and at each heartbeat. write may ignore
// the writer's errors, since a failed write fails the flush too.
func (v *Viewer[V]) Stream(ctx context.Context, w http.ResponseWriter, write func(io.Writer) (more bool)) {
	beat := time.NewTicker(Heartbeat)
	defer beat.Stop()
	control := http.NewResponseController(w)
	for beating := false; ; {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		if beating {
			_, _ = io.WriteString(w, "event: ping\ndata: {}\n\n")
		}
		more := write(w)
		if control.Flush() != nil || !more {
			return
		}
		select {
		case <-v.changed:
			beating = false
		case <-beat.C:
			beating = true
		case <-ctx.Done():
			return
		}
	}
}

// SetHeaders marks a response as a stream of server-sent events.
func SetHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // This keeps nginx from buffering the stream.
}
