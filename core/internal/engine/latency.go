package engine

import (
	"slices"
	"time"

	"github.com/gust-stream/gust/core/figures"
)

// A probe is a tree whose latency, from emit to ack, is measured.
type probe struct {
	root   uint64
	opened time.Duration
}

const maxProbes, probeEvery = 32, time.Millisecond

// nextProbe returns the tree that an emit would open now, if one is due to be timed.
// s is nil for an executor of bolts.
func (s *spout) nextProbe() probe {
	if s == nil || s.Trees == nil || s.probeAt > s.executor.now || len(s.probes) >= maxProbes {
		return probe{}
	}
	return probe{s.Trees.NextRoot(), s.executor.now}
}

// keepProbe starts to time the tree from nextProbe, if that tree has been opened since.
func (s *spout) keepProbe(p probe) {
	if p.root != 0 && s.Trees.IsOpen(p.root) {
		s.probes = append(s.probes, p)
		s.probeAt = p.opened + probeEvery
	}
}

// endProbes records the latency of the trees that the latest acks have completed. The probes
// of failed trees have already been removed.
func (s *spout) endProbes() {
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool {
		if s.Trees.IsOpen(p.root) {
			return false
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.published.latency[figures.BucketOf(s.executor.now-p.opened)]++
		return true
	})
}
