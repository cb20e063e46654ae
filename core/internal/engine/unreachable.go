package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/figures"
)

// forgetFailure is how long a failure to connect stays reported if no other follows. A
// worker that is still needed is tried again much sooner.
const forgetFailure = 3 * connectTimeout

// reach records which workers this one has failed to connect to. It lasts as long as the
// run, so a fault stays reported while one try follows another.
type reach struct {
	ctx    context.Context      // Nothing is reported after ctx has ended.
	report func(addrs []string) // report may be nil.

	mu         sync.Mutex
	failedAt   map[string]time.Time
	disconnect figures.Failure // disconnect is the last loss of a worker that the tasks outlived.
}

func (r *reach) failed(addr string) {
	r.change(func() { r.failedAt[addr] = time.Now() })
	time.AfterFunc(forgetFailure, func() {
		r.change(func() {
			maps.DeleteFunc(r.failedAt, func(_ string, at time.Time) bool { return time.Since(at) >= forgetFailure })
		})
	})
}

func (r *reach) connected(addr string) { r.change(func() { delete(r.failedAt, addr) }) }

func (r *reach) disconnected(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.disconnect = figures.Failure{At: time.Now(), Text: clip(cause.Error(), maxFailureText)}
}

func (r *reach) read() (unreachable []string, disconnect figures.Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.failedAt)), r.disconnect
}

// change runs f, which only adds or only deletes, and reports the addresses if they have changed.
func (r *reach) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.failedAt)
	f()
	if len(r.failedAt) != before && r.report != nil && r.ctx.Err() == nil {
		r.report(slices.Sorted(maps.Keys(r.failedAt)))
	}
}
