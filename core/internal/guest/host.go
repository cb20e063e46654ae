package guest

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/internal/java"
)

const (
	firstRestartWait = 20 * time.Millisecond
	lastRestartWait  = 5 * time.Second
	// steadyAfter is how long a JVM must run before the wait between restarts is reset.
	steadyAfter = 10 * time.Second
	// closeGrace is how long tasks get to close once their attempt has stopped.
	closeGrace = 1500 * time.Millisecond
)

// A host keeps one JVM running for the Java tasks of one attempt on this worker.
type host struct {
	settings
	logger  *slog.Logger
	runtime func() (java.Runtime, error)
	begin   sync.Once

	unused     chan struct{} // unused is closed when the last task has closed, or closeGrace has passed.
	markUnused func()
	ended      chan struct{} // ended is closed when no JVM is left.

	mu      sync.Mutex
	users   int // users counts the tasks that have not closed yet, whether or not they have opened.
	proxies map[int]*proxy
	current *jvm          // current is the latest JVM that has started.
	changed chan struct{} // changed is closed when current or failure is set.
	failure error         // failure is why the first JVM was lost.
}

type hostKey struct{}

// join returns the host of a proxy's attempt. The proxy must call leave.
func join(p *proxy) *host {
	shared, _ := p.Worker.Shared.LoadOrStore(hostKey{}, new(host))
	h := shared.(*host)
	h.begin.Do(func() { h.open(p.Task) })
	h.mu.Lock()
	defer h.mu.Unlock()
	h.proxies[p.ID] = p
	return h
}

func (h *host) open(t *task.Task) {
	h.logger = t.Worker.Logger
	h.runtime = sync.OnceValues(java.Find)
	h.proxies = map[int]*proxy{}
	h.unused = make(chan struct{})
	h.ended = make(chan struct{})
	h.changed = make(chan struct{})
	h.markUnused = sync.OnceFunc(func() { close(h.unused) })
	for _, id := range t.Worker.Tasks {
		if t.Plan.NodeOf(id).Guest != nil {
			h.users++
		}
	}
	h.settings, h.failure = readSettings(t)
	if h.failure != nil {
		close(h.ended)
		return
	}
	context.AfterFunc(t.Context, func() { time.AfterFunc(closeGrace, h.markUnused) })
	go h.keep()
}

// leave records that a task has closed. The last task waits here for the JVM to end.
func (h *host) leave() {
	h.mu.Lock()
	h.users--
	last := h.users == 0
	h.mu.Unlock()
	if last {
		h.markUnused()
		<-h.ended
	}
}

// keep runs one JVM after another.
func (h *host) keep() {
	defer close(h.ended)
	wait := firstRestartWait
	for generation := int64(1); ; generation++ {
		began := time.Now()
		err := h.run(generation)
		if errors.Is(err, errStopped) {
			return
		}
		h.lost(err)
		if time.Since(began) >= steadyAfter {
			wait = firstRestartWait
		}
		select {
		case <-time.After(wait):
			wait = min(2*wait, lastRestartWait)
		case <-h.unused:
			return
		}
	}
}

// run returns when a JVM has ended, with the cause.
func (h *host) run(generation int64) error {
	j, err := h.start(generation)
	if err != nil {
		return j.discard(err)
	}
	for _, p := range h.announce(func() { h.current = j }) {
		p.notify()
	}
	select {
	case <-j.ctx.Done():
		return j.discard(context.Cause(j.ctx))
	case <-h.unused:
		j.stop()
		return j.discard(errStopped)
	}
}

// announce applies a change and wakes the proxies that wait for one. It returns the proxies, sorted by task id.
func (h *host) announce(change func()) []*proxy {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	close(h.changed)
	h.changed = make(chan struct{})
	return slices.SortedFunc(maps.Values(h.proxies), func(a, b *proxy) int { return a.ID - b.ID })
}

// lost reports the end of a JVM, and fails all open trees. The JVM's context has already ended, so every
// tuple that a proxy gave to it is in a tree that was opened before this call.
func (h *host) lost(cause error) {
	attrs, logger, failure := []any{"error", cause}, h.logger, cause
	var blamed *proxy
	if c, crashed := errors.AsType[*crash](cause); crashed {
		attrs = append(attrs, "stack", c.stack)
		blamed = h.proxy(c.task)
		if blamed != nil && c.executing.source != "" {
			attrs = append(attrs, "tuple", c.executing.show(blamed.Plan))
		}
	}
	if blamed != nil {
		logger, failure = blamed.Logger, blamed.Failure(cause)
	}
	logger.Error(java.StoppedMessage, attrs...)
	proxies := h.announce(func() {
		if h.failure == nil {
			h.failure = failure
		}
	})
	for _, p := range proxies {
		p.OpenMetric("jvm_losses", true, nil).Add(1)
		if p.executing.Swap(false) || p == blamed {
			p.Host.Fail(p.Task, p.Failure(cause), nil) // This records the failure for the diagnosis.
		}
	}
	if len(proxies) > 0 {
		proxies[0].ReplayAll()
	}
}

// running returns the JVM, or nil while there is none. The channel is closed when that may have changed.
func (h *host) running() (j *jvm, changed <-chan struct{}, failure error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current != nil && h.current.ctx.Err() == nil {
		j = h.current
	}
	return j, h.changed, h.failure
}

func (h *host) proxy(task int) *proxy {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.proxies[task]
}

func (h *host) loggerOf(task int) *slog.Logger {
	if p := h.proxy(task); p != nil {
		return p.Logger
	}
	return h.logger
}
