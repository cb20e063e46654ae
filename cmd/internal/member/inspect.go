package member

import (
	"net"
	"os"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/inspect"
	"github.com/gust-stream/gust/internal/slotdir"
)

// serveInspection answers the Supervisor's requests for metrics, taps and profiles, until the process ends.
func (m *Member) serveInspection() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		listener, err = m.policy.ListenHTTP(listener)
	}
	if err != nil {
		return err
	}
	local := inspect.Watch(m.ctx, func() *worker.Worker {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.worker
	})
	go func() {
		_ = web.NewServer(web.Admit(m.policy, security.Cluster, inspect.Handler(m.order.Worker, local))).Serve(listener)
	}()
	return writeWhenPossible(func() error {
		return os.WriteFile(m.dir.Path(slotdir.Inspect), []byte(listener.Addr().String()), 0o600)
	})
}
