package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/diagnosis"
)

const shownEvents = 30

// A clusterView is the page's first view. Any daemon may be down without the others.
type clusterView struct {
	Local       bool            `json:"local"`
	UptimeSecs  int             `json:"uptime_secs"`
	Nimbuses    []string        `json:"nimbuses,omitempty"`
	Supervisors []machine       `json:"supervisors,omitempty"`
	Topologies  []topologyBrief `json:"topologies,omitempty"`
	Functions   []string        `json:"functions,omitempty"`
	Events      []clusterEvent  `json:"events,omitempty"`
	NimbusDown  string          `json:"nimbus_down,omitempty"`
	DRPCDown    string          `json:"drpc_down,omitempty"`
}

type topologyBrief struct {
	protocol.Summary
	Dashboard bool              `json:"dashboard"`
	Rate      float64           `json:"rate"`    // Rate is what the spouts emit.
	Partial   bool              `json:"partial"` // Partial is set if some tasks are missing from Rate.
	Verdict   diagnosis.Verdict `json:"verdict"`
	Findings  []figures.Finding `json:"findings,omitempty"`
	Unseen    string            `json:"unseen,omitempty"`
	Seen      bool              `json:"seen"`
}

type clusterEvent struct {
	protocol.Event
	Topology string `json:"topology"`
}

func (s *server) overview(ctx context.Context) clusterView {
	var functions, dashboards []string
	var drpcErr error
	var asking sync.WaitGroup
	asking.Go(func() {
		functions, drpcErr = ask(ctx, s.drpc.Functions)
		if drpcErr == nil {
			dashboards, _ = ask(ctx, s.drpc.Dashboards) // The same servers have just answered.
		}
	})
	cluster, err := s.list(ctx)
	asking.Wait()
	v := clusterView{UptimeSecs: cluster.UptimeSecs, Nimbuses: cluster.Nimbuses, Functions: functions, NimbusDown: textOf(err), DRPCDown: textOf(drpcErr)}
	_, v.Local = s.cluster.(*Local)

	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	v.Supervisors = slices.SortedFunc(maps.Values(s.cache.machines), func(a, b machine) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID))
	})
	for _, t := range cluster.Topologies {
		brief := topologyBrief{Summary: t, Dashboard: slices.Contains(dashboards, t.Name)}
		brief.Verdict = diagnosis.Verdict{State: diagnosis.Unknown, Text: "The console has not asked its workers yet."}
		if seen := s.cache.snapshots[t.Name]; seen != nil && seen.ID == t.ID {
			brief.Rate, brief.Unseen, brief.Seen = seen.whole().EmitRate, textOf(seen.unseen), true
			brief.Partial = seen.whole().Tasks < t.Tasks
			result := seen.diagnoseWith(t, err != nil)
			brief.Verdict, brief.Findings = result.Verdict, result.Findings
			for _, e := range seen.events() {
				v.Events = append(v.Events, clusterEvent{e, t.Name})
			}
		}
		v.Topologies = append(v.Topologies, brief)
	}
	slices.SortStableFunc(v.Events, func(a, b clusterEvent) int { return b.Time.Compare(a.Time) })
	v.Events = v.Events[:min(len(v.Events), shownEvents)]
	return v
}

func ask(ctx context.Context, list func(context.Context) ([]string, error)) ([]string, error) {
	if list == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	return list(ctx)
}
