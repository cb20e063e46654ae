package member

import (
	"context"
	"log/slog"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/worker"
)

// prepare preloads this worker's state for the next placement, while the current placement
// still runs. It must not overlap a start, because a start deletes other preloaded state.
func (m *Member) prepare(ctx context.Context, topology *core.Topology, a protocol.Assignment) {
	if a.Next == nil {
		m.dropPreloaded()
		return
	}
	if a.Next.Epoch == m.prepared || a.Drain {
		return
	}
	m.dropPreloaded()
	var err error
	began := time.Now()
	if m.preloaded, err = worker.Preload(ctx, topology, m.options(a, a.Next)); err != nil {
		slog.Info("no state is loaded ahead", "cause", err)
	} else {
		slog.Info("the state for the next placement is loaded ahead", "took", time.Since(began).Round(time.Millisecond))
	}
	m.update(func() { m.prepared = a.Next.Epoch })
}

func (m *Member) dropPreloaded() {
	if err := m.preloaded.Close(); err != nil {
		slog.Warn("dropping the state that was loaded ahead", "cause", err)
	}
	m.preloaded = nil
}
