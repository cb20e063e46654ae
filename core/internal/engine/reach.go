package engine

import (
	"slices"
	"sync"
)

// reach records which workers this one has failed to connect to. It lasts as long as the
// run, so a fault stays reported while one try follows another.
type reach struct {
	report func(addrs []string) // may be nil

	mu     sync.Mutex
	failed []string // sorted
}

// note records the outcome of a try to connect to a worker, and reports any change.
func (r *reach) note(addr string, connected bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at, listed := slices.BinarySearch(r.failed, addr)
	switch {
	case connected && listed:
		r.failed = slices.Delete(r.failed, at, at+1)
	case !connected && !listed:
		r.failed = slices.Insert(r.failed, at, addr)
	default:
		return
	}
	if r.report != nil {
		r.report(slices.Clone(r.failed))
	}
}
