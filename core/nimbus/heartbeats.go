package nimbus

import (
	"context"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// waiters are the heartbeats that wait for news, by member. A member's latest heartbeat replaces any earlier one.
type waiters map[string]chan struct{}

func (w waiters) wake(members []string) {
	for _, id := range members {
		if woken := w[id]; woken != nil {
			close(woken)
			delete(w, id)
		}
	}
}

// heartbeat passes on a report, and returns the member's news as soon as there is
// any, or nil when its next heartbeat is due.
func heartbeat[T any](ctx context.Context, n *Nimbus, held waiters, id string,
	hear func(*master.Master, time.Time) error, news func(*master.Master) *T,
) (*T, error) {
	woken := make(chan struct{})
	reply, err := ask(n, func(m *master.Master, now time.Time) (*T, error) {
		if err := hear(m, now); err != nil {
			return nil, err
		}
		reply := news(m)
		if reply == nil {
			held[id] = woken
		}
		return reply, nil
	})
	if reply != nil || err != nil {
		return reply, err
	}
	select {
	case <-woken:
	case <-ctx.Done():
	case <-time.After(min(protocol.Beat, n.config.MachineTimeout/5, n.config.WorkerTimeout/5)):
	}
	return ask(n, func(m *master.Master, _ time.Time) (*T, error) {
		if held[id] == woken {
			delete(held, id)
		}
		return news(m), nil
	})
}
