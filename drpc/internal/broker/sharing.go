package broker

import (
	"slices"
	"strings"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// maxNamed bounds the topologies that one notice names.
const maxNamed = 16

// Introduce says which topology the subscription belongs to. notify is then called with the other topologies
// that serve the function, whenever they change. It runs under the broker's lock, as the methods of a [Provider]
// do. A subscription that is never introduced is not counted, since it may belong to any topology.
func (s *Subscription) Introduce(topology call.Topology, notify func(others []call.Topology)) {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	if s.subscription.notify == nil {
		s.subscription.topology, s.subscription.notify = topology, notify
		s.broker.reviewSharing(s.subscription.function)
	}
}

// reviewSharing tells the subscriptions and the log of a change in who serves a function.
// A subscription that has withdrawn gets no more calls, so it shares with nobody.
func (b *Broker) reviewSharing(f *function) {
	var serving []call.Topology
	for _, s := range f.subscriptions {
		if s.serves() {
			serving = append(serving, s.topology)
		}
	}
	slices.SortFunc(serving, func(a, b call.Topology) int { return strings.Compare(a.ID, b.ID) })
	serving = slices.CompactFunc(serving, func(a, b call.Topology) bool { return a.ID == b.ID })
	serving = serving[:min(len(serving), maxNamed)]
	if len(serving) < 2 {
		serving = nil
	}

	for _, s := range f.subscriptions {
		var others []call.Topology
		if s.serves() {
			others = slices.DeleteFunc(slices.Clone(serving), func(t call.Topology) bool { return t.ID == s.topology.ID })
		}
		if !slices.Equal(others, s.others) {
			s.others = others
			s.notify(others)
		}
	}
	if !slices.Equal(serving, f.sharedBy) {
		f.sharedBy = serving
		b.logSharing(f)
	}
}

func (s *subscription) serves() bool { return s.notify != nil && s.window > 0 }

func (b *Broker) logSharing(f *function) {
	if f.sharedBy == nil {
		b.config.Log.Info("the DRPC function is no longer shared", "function", f.name)
		return
	}
	var ids []string
	for _, t := range f.sharedBy {
		ids = append(ids, t.ID)
	}
	b.config.Log.Warn("several topologies serve one DRPC function, so each answers some of its calls", "function", f.name, "topologies", strings.Join(ids, ", "))
}
