package broker

import (
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// ReportDirect records where the provider takes direct calls, and counts those calls as if they had passed here.
func (s *Subscription) ReportDirect(report call.DirectReport) {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	f := s.subscription.function
	for kind, count := range report.Ended {
		f.ended[outcomeOf(call.Kind(kind))] += max(0, count)
		f.endedDirect += max(0, count)
	}
	s.subscription.direct = report
	s.broker.dispatcher.dispatch(f, time.Now())
}

// Targets lists the tasks that a client may call in place of this server. It returns nil unless direct calls
// would be shared out as the server's are: among all providers, and within one topology.
func (b *Broker) Targets(function string) []call.Target {
	b.mu.Lock()
	defer b.unlock()
	f := b.dispatcher.functions[function]
	if f == nil || b.dispatcher.closed || f.sharedBy != nil || time.Since(f.lastPoll) < unknownAfter {
		return nil
	}
	var targets []call.Target
	for _, s := range f.subscriptions {
		switch {
		case s.window == 0: // It has withdrawn.
		case s.direct.Target.Port == 0:
			return nil
		default:
			targets = append(targets, s.direct.Target)
		}
	}
	return targets
}
