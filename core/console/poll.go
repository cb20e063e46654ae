package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/inspect"
)

// A snapshot is a topology at one moment. It never changes once poll has returned it.
type snapshot struct {
	protocol.Description
	graph   spec.Topology
	workers []figures.Worker
	unseen  error
	// stale says that Nimbus did not answer, so the description is an earlier one.
	stale bool
	local bool // local is set if the topology runs in this process.
	// noticed has the rollbacks and restarts, for which Nimbus keeps no events.
	noticed   []protocol.Event
	rollbacks int
}

// A cache holds the results of the last polls. Workers keep running without Nimbus,
// and the cache lets the page keep showing them.
type cache struct {
	mu        sync.Mutex
	cluster   protocol.Cluster
	down      error // down is the error of the last call to list, or nil.
	machines  map[string]machine
	snapshots map[string]*snapshot
}

// A machine is a Supervisor that is alive, or was alive within the last hour.
type machine struct {
	protocol.SupervisorInfo
	Down bool `json:"down"`
	seen time.Time
}

// list asks Nimbus for the cluster. If that fails, it returns the cached answer with the error.
func (s *server) list(ctx context.Context) (protocol.Cluster, error) {
	timed, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	cluster, err := s.cluster.List(timed)
	m := &s.cache
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() == nil {
		m.down = err
	}
	if err != nil {
		return m.cluster, err
	}
	machines, snapshots := map[string]machine{}, map[string]*snapshot{}
	for id, old := range m.machines {
		old.Down = true
		if time.Since(old.seen) < historyLength {
			machines[id] = old
		}
	}
	for _, info := range cluster.Supervisors {
		machines[info.ID] = machine{info, false, time.Now()}
	}
	for _, t := range cluster.Topologies {
		snapshots[t.Name] = m.snapshots[t.Name]
	}
	m.cluster, m.machines, m.snapshots = cluster, machines, snapshots
	return cluster, nil
}

func (m *cache) last(name string) (_ *snapshot, nimbusDown bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snapshots[name], m.down != nil
}

// describe returns a snapshot that has no metrics yet.
func (s *server) describe(ctx context.Context, name string) (*snapshot, error) {
	old, down := s.cache.last(name)
	if down && old != nil {
		return &snapshot{Description: old.Description, graph: old.graph, stale: true}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	d, err := s.cluster.Describe(ctx, name)
	switch {
	case err != nil && (old == nil || errors.Is(err, protocol.NotAlive)):
		return nil, err
	case err != nil:
		return &snapshot{Description: old.Description, graph: old.graph, stale: true}, nil
	case old != nil && old.ID == d.ID && old.Revision == d.Revision:
		return &snapshot{Description: d, graph: old.graph}, nil
	}
	graph, err := s.cluster.Topology(ctx, name)
	return &snapshot{Description: d, graph: graph}, err
}

func (s *server) poll(ctx context.Context, name string) (*snapshot, error) {
	seen, err := s.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	seen.workers, seen.unseen = inspect.Metrics(ctx, s.cluster.Workers(seen.Description))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	_, seen.local = s.cluster.(*Local)
	m := &s.cache
	m.mu.Lock()
	defer m.mu.Unlock()
	old, listed := m.snapshots[name]
	seen.notice(old)
	if listed {
		m.snapshots[name] = seen
	}
	return seen, nil
}

// diagnoseWith judges the workers' metrics by a summary from Nimbus, which may be newer than they are.
func (s *snapshot) diagnoseWith(summary protocol.Summary, nimbusDown bool) diagnosis.Result {
	e := diagnosis.Evidence{Description: s.Description, NimbusDown: s.stale || nimbusDown, Local: s.local, Metrics: s.workers, Unanswered: s.unseen}
	e.Summary = summary
	return diagnosis.Diagnose(e)
}

func (s *server) pollAll(ctx context.Context, topologies []protocol.Summary) {
	var group errgroup.Group
	group.SetLimit(16)
	for _, t := range topologies {
		group.Go(func() error {
			if seen, err := s.poll(ctx, t.Name); err == nil {
				s.history.record(time.Now(), seen)
			}
			return nil
		})
	}
	_ = group.Wait()
}

// notice turns what has changed since an earlier snapshot into events.
func (s *snapshot) notice(old *snapshot) {
	if old == nil || old.ID != s.ID {
		old = &snapshot{}
	}
	s.noticed, s.rollbacks = slices.Clone(old.noticed), old.rollbacks
	note := func(at time.Time, format string, args ...any) {
		e := protocol.Event{Time: at, Text: fmt.Sprintf(format, args...)}
		if !slices.ContainsFunc(s.noticed, func(other protocol.Event) bool { return other.Time.Equal(at) && other.Text == e.Text }) {
			s.noticed = append(s.noticed[max(0, len(s.noticed)+1-keptEvents):], e)
		}
	}
	// Every worker has the rollback, but only the one whose task failed knows the cause.
	var cause figures.Failure
	count := 0
	for _, w := range s.workers {
		f := w.Failure
		count = max(count, w.Rollbacks)
		if f.At.After(cause.At.Add(time.Second)) || f.Component != "" && f.At.After(cause.At.Add(-time.Second)) {
			cause = f
		}
	}
	if len(s.workers) > 0 && count != old.rollbacks {
		s.rollbacks = count
		if count > 0 && !cause.At.IsZero() {
			note(cause.At, "rolled back: %.500s", cause.Text)
		}
	}
	for _, w := range s.Workers {
		at := slices.IndexFunc(old.Workers, func(was protocol.WorkerInfo) bool { return was.ID == w.ID })
		if at >= 0 && w.Crashes > old.Workers[at].Crashes {
			note(time.Now(), "the worker at %s ended, and is restarted: %.500s", addrOf(w), w.Error)
		}
	}
}

// events returns Nimbus's events and the noticed ones, newest first.
func (s *snapshot) events() []protocol.Event {
	all := slices.Concat(s.Events, s.noticed)
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b protocol.Event) int { return b.Time.Compare(a.Time) })
	return all
}

func addrOf(w protocol.WorkerInfo) string {
	if w.Port == 0 {
		return w.Host
	}
	return net.JoinHostPort(w.Host, strconv.Itoa(w.Port))
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
