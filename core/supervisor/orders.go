package supervisor

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

const (
	// firstOrdersWait is how long a new Supervisor waits for Nimbus before it acts
	// on the orders that it has stored, which may be for topologies long killed.
	firstOrdersWait = time.Second
	pruneEvery      = time.Hour
)

func (s *Supervisor) report() protocol.SupervisorReport {
	report := protocol.SupervisorReport{ID: s.id, Host: s.config.Host, Ports: s.config.Ports, Addr: s.Addr(), Platform: protocol.Platform}
	report.JavaProblem = *s.javaProblem.Load()
	report.Java = report.JavaProblem == ""
	for _, k := range s.keepers {
		report.Processes = append(report.Processes, k.snapshot().processes...)
	}
	if orders := s.latest(); orders != nil {
		for _, code := range orders.Prefetch {
			if s.code.has(code) {
				report.Cached = append(report.Cached, code.SHA256)
			}
		}
	}
	return report
}

func (s *Supervisor) apply(orders protocol.Orders) {
	s.mu.Lock()
	s.orders = &orders
	s.mu.Unlock()
	signal(s.housework)
}

func (s *Supervisor) latest() *protocol.Orders {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.orders
}

// notify says that a slot or the cache has changed.
func (s *Supervisor) notify() {
	signal(s.news)
	signal(s.housework)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// housekeep passes orders to the slots, and removes the code and logs that nobody needs. One
// goroutine does both, so code that a newer order needs is never removed.
func (s *Supervisor) housekeep(ctx context.Context) {
	start := sync.OnceFunc(func() {
		for _, k := range s.keepers {
			s.background.Go(func() { k.run(ctx) })
		}
	})
	firstOrdersDue, prune := time.After(firstOrdersWait), time.After(0)
	var told *protocol.Orders
	for {
		select {
		case <-ctx.Done():
			return
		case <-firstOrdersDue:
			start()
		case <-prune:
			s.pruneLogs()
			prune = time.After(pruneEvery)
		case <-s.housework:
		}
		if orders := s.latest(); orders != nil {
			if orders != told {
				s.pass(ctx, orders)
				start()
			}
			told = orders
			s.code.keepOnly(s.needed(orders))
		}
	}
}

func (s *Supervisor) pass(ctx context.Context, orders *protocol.Orders) {
	if err := s.store.remember(knownStore{orders.Store, orders.StoreToken}); err != nil {
		s.config.Log.Warn("cannot record the blob store's location", "cause", err)
	}
	byPort := map[int]protocol.Order{}
	for _, order := range orders.Workers {
		byPort[order.Port] = order
	}
	for _, k := range s.keepers {
		k.tell(byPort[k.port])
	}
	for _, code := range orders.Prefetch {
		s.background.Go(func() {
			if err := s.code.fetch(ctx, code); err != nil && ctx.Err() == nil {
				s.config.Log.Warn("cannot prefetch code", "cause", err)
			}
			s.notify()
		})
	}
}

func (s *Supervisor) needed(orders *protocol.Orders) map[string]bool {
	needed, all := map[string]bool{}, slices.Clone(orders.Workers)
	for _, k := range s.keepers {
		all = append(all, k.snapshot().order)
	}
	for _, order := range all {
		needed[order.Launch.Program.SHA256], needed[order.Launch.Archive.SHA256] = true, true
		for _, jar := range order.Launch.Jars {
			needed[jar.SHA256] = true
		}
	}
	for _, code := range orders.Prefetch {
		needed[code.SHA256] = true
	}
	return needed
}

func (s *Supervisor) pruneLogs() {
	inUse := map[string]bool{}
	for _, k := range s.keepers {
		inUse[s.logs.of(k.snapshot().order.Name, k.port).Path] = true
	}
	s.logs.prune(time.Now().Add(-s.config.LogAge), inUse)
}
