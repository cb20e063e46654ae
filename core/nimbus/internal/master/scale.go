package master

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/autoscale"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

// scaling is autoscaling's state for one topology.
type scaling struct {
	Memory autoscale.Memory `json:"memory"`
	// Revision is the revision of the last step, until it is known to run.
	Revision int `json:"revision,omitempty"`
	// Said has the limits that the events have named since the last step.
	Said []string `json:"said,omitempty"`

	limits []string // limits are those of the last window.
	meter  meter
}

const noLoads = "its workers report no load; build its program with this version of Gust, and replace it"

// autoscale measures a topology that runs as it should, and resizes it at the end of a window.
func (m *Master) autoscale(now time.Time, t *topology) {
	v, s := t.Current.Version, &t.Scaling
	if v.Autoscale == nil {
		return
	}
	if t.Stage == steady && s.Revision != 0 {
		if t.Rejected == s.Revision {
			s.Memory = s.Memory.Rested()
		}
		s.Revision = 0
		m.changed[t.Name] = true
	}
	if t.Stage != steady || !t.Active || t.runningSince.IsZero() {
		s.meter, s.limits = meter{}, nil
		return
	}
	if run := m.runOf(t.Current); run != s.meter.run {
		// The first quarter of a window is left out, since caches are cold and queues are filling.
		s.meter = meter{run: run, due: now.Add(v.Autoscale.Window / 4)}
		s.Memory = s.Memory.Interrupted()
	}
	if now.Before(s.meter.due) {
		return
	}
	start, end := s.meter.start, m.sample(t.Current)
	if end == nil {
		m.noteLimits(now, t, []string{noLoads})
		s.meter.start, s.meter.due = nil, now.Add(v.Autoscale.Window)
		return
	}
	advanced, broken := progress(start, end)
	if !advanced && !broken {
		return
	}
	s.meter.start, s.meter.due = end, now.Add(v.Autoscale.Window)
	if start != nil && !broken {
		m.decide(now, t, autoscale.Reading{Components: measured(v, start, end), Workers: len(t.Current.Seats), Room: m.room(now, t)})
	}
}

func (m *Master) decide(now time.Time, t *topology, r autoscale.Reading) {
	v, s := t.Current.Version, &t.Scaling
	resting := s.Memory.Rest > 0
	var decision autoscale.Decision
	decision, s.Memory = autoscale.Decide(v.Autoscale, s.Memory, r)
	if resting {
		m.changed[t.Name] = true
	}
	if decision.Reason == "" {
		m.noteLimits(now, t, decision.Limits)
		return
	}
	if decision.Workers > 0 { // With too few slots, it may have fewer workers than its minimum.
		decision.Workers = v.Autoscale.Workers.Clamp(decision.Workers)
	}
	next, _, err := v.Rebalanced(protocol.Rebalance{Workers: decision.Workers, Parallelism: decision.Tasks})
	if err != nil {
		s.Memory = s.Memory.Rested()
		m.addEvent(t, now, "autoscaling cannot take a step: %v", err)
		return
	}
	s.Said, s.Revision = nil, t.Revisions+1
	m.propose(now, t, next, protocol.DefaultWait, "autoscaling", ": "+decision.Reason)
}

// noteLimits adds each limit to the events only once, so that limits do not push the steps out of the list.
func (m *Master) noteLimits(now time.Time, t *topology, limits []string) {
	s := &t.Scaling
	s.limits = limits
	for _, limit := range limits {
		if !slices.Contains(s.Said, limit) {
			s.Said = append(s.Said, limit)
			m.addEvent(t, now, "autoscaling: %s", limit)
		}
	}
}

// room returns the most workers that a topology could have now, up to its bound.
func (m *Master) room(now time.Time, t *topology) int {
	widest := *t.Current.Version
	if widest.Autoscale.Workers.Max <= len(t.Current.Seats) {
		return len(t.Current.Seats)
	}
	// The scheduler gives no worker without a task, and the step may add tasks.
	widest.Workers = widest.Autoscale.Workers.Max
	widest.Layout.Components = []spec.Tasks{{Count: min(widest.Workers, maxWorkers)}}
	return len(m.schedule(now, []request{{t: t, version: &widest, from: t.Current}})[0].Slots)
}

// maxWorkers is the most tasks that a topology can have.
const maxWorkers = 1<<16 - 1

// scalingNotes describe a topology's autoscaling.
func (t *topology) scalingNotes() []string {
	p, s := t.Current.Version.Autoscale, &t.Scaling
	if p == nil {
		return nil
	}
	notes := slices.Concat([]string{fmt.Sprintf("window: %v", p.Window)}, byRange(p.Tasks, ""), byRange(p.IfPartitioned, ", if it reports partitions"))
	if p.Workers.Max > 0 {
		notes = append(notes, fmt.Sprintf("%v workers", p.Workers))
	}
	switch {
	case !t.Active:
		notes = append(notes, "it waits while the topology is inactive")
	case s.Memory.Rest > 0:
		notes = append(notes, fmt.Sprintf("it takes no step for about %v, after a resizing by hand or a step that failed", time.Duration(s.Memory.Rest)*p.Window))
	}
	return append(notes, s.limits...)
}

// byRange returns a line for each range of tasks, with the components that have that range.
func byRange(bounds map[string]autoscale.Range, condition string) (lines []string) {
	ids := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(bounds)) {
		ids[bounds[id].String()] = append(ids[bounds[id].String()], id)
	}
	for _, text := range slices.Sorted(maps.Keys(ids)) {
		lines = append(lines, fmt.Sprintf("%s tasks%s: %s", text, condition, strings.Join(ids[text], ", ")))
	}
	return lines
}
