package autoscale

import (
	"fmt"
	"time"
)

const (
	// catchUp is the number of windows in which a backlog should be gone.
	catchUp = 5
	// guess is the factor by which a source's rate is assumed to be higher, when the source is held back
	// and reports no backlog.
	guess = 2
	// A task holds its sources back if its busy share is at least saturated. It also does so if its busy
	// share is at least strained, and the sources' blocked share is at least blocked.
	saturated, strained, blocked = 0.97, 0.8, 0.2
)

// A source is a spout, with the rate that the topology should be able to take from it.
type source struct {
	id      string
	emitted float64
	// factor is the target rate, as a multiple of emitted.
	factor float64
	// behind says that the spout does not keep up with its input. guessed says that it does not report how far.
	behind, guessed bool
	// idles says that it falls behind though no task is busy, so more tasks would not help.
	idles            bool
	arrival, backlog float64
}

func sources(window time.Duration, r Reading, all []*chain) (found []*source) {
	for _, c := range r.Components {
		if c.Spout {
			found = append(found, newSource(window.Seconds(), c, r, all))
		}
	}
	return found
}

func newSource(window float64, spout Component, r Reading, all []*chain) *source {
	s, reports, growth := &source{id: spout.ID, factor: 1}, false, 0.0
	for _, t := range spout.Tasks {
		s.emitted += t.Emitted
		s.backlog += t.Backlog
		growth += t.Growth
		reports = reports || t.HasBacklog
	}
	var peak float64 // peak is the highest load of the tasks that the spout feeds.
	for _, c := range all {
		if c.feeds[s.id] > 0 {
			peak = max(peak, c.peak)
		}
	}
	switch {
	case s.emitted == 0:
		s.arrival, s.behind = max(0, growth), growth > 0
	case reports:
		s.arrival = max(0, s.emitted+growth)
		s.factor = (s.arrival + s.backlog/(catchUp*window)) / s.emitted
		s.behind = (peak >= target || growth > 0) && s.backlog > s.arrival*window/10
		if peak < target {
			s.factor = min(s.factor, 1)
			s.idles = growth > 0 && s.backlog > s.emitted*window
			s.behind = s.behind || s.idles
		}
	case peak >= saturated || peak >= strained && mostBlocked(r, s.id) >= blocked:
		s.factor, s.behind, s.guessed = guess, true, true
	}
	return s
}

// mostBlocked returns the greatest share of the time that a task of a chain waited for room.
func mostBlocked(r Reading, head string) (most float64) {
	for _, c := range r.Components {
		for i := 0; c.Head == head && i < len(c.Tasks); i++ {
			most = max(most, c.Tasks[i].Blocked)
		}
	}
	return most
}

func (s *source) String() string {
	switch {
	case s.guessed:
		return fmt.Sprintf("%s is held back at %s tuples a second and reports no backlog, so twice that is assumed", s.id, formatRate(s.emitted))
	case s.behind:
		return fmt.Sprintf("%s gets %s tuples a second, emits %s, and has a backlog of %s", s.id, formatRate(s.arrival), formatRate(s.emitted), formatRate(s.backlog))
	}
	return fmt.Sprintf("%s emits %s tuples a second", s.id, formatRate(s.emitted))
}

// factor returns how many times its measured load a chain has when every source is at its factor.
func (c *chain) factor(from []*source) float64 {
	factor := 1.0
	for _, s := range from {
		factor += c.feeds[s.id] * (s.factor - 1)
	}
	return max(factor, 0)
}

// throttle lowers the factors of a chain's sources to what the chain can take with n tasks.
// Otherwise other chains would get tasks for tuples that never reach them.
func (c *chain) throttle(from []*source, n int) {
	load := c.total * c.factor(from) * c.share(n)
	for _, s := range from {
		if load > 1 && c.feeds[s.id] > 0 && s.factor > 1 {
			s.factor = max(1, s.factor/load)
		}
	}
}

func formatRate(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}
