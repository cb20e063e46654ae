// Package simcluster simulates Supervisors and workers for a real Nimbus, over real
// connections, for tests and benchmarks. Its workers run no tasks.
package simcluster

import (
	"context"
	"log/slog"
	"sync"

	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
)

// A Machine is a Supervisor with its workers.
type Machine struct {
	// Nimbus is the address of Nimbus.
	Nimbus string
	ID     string
	Slots  int
	// NoJava is the reason why the machine cannot run Java components, or "".
	NoJava string
	// Assigned, if set, sees each assignment. An error makes the worker fail.
	Assigned func(protocol.Assignment) error
	// Beat, if set, is called for each heartbeat, with its sender's id.
	Beat func(id string)
}

var quiet = slog.New(slog.DiscardHandler)

// Run simulates the machine until ctx ends.
func (m Machine) Run(ctx context.Context) error {
	nimbus := client.New(security.Policy{}, m.Nimbus)
	defer nimbus.Close()
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	report := protocol.SupervisorReport{ID: m.ID, Host: m.ID + ".invalid", Platform: protocol.Platform, Java: m.NoJava == "", JavaProblem: m.NoJava}
	for i := range m.Slots {
		report.Ports = append(report.Ports, 6700+i)
	}
	running := map[string]context.CancelFunc{}
	apply := func(orders protocol.Orders) {
		old := running
		running, report.Processes, report.Cached = map[string]context.CancelFunc{}, nil, nil
		for _, order := range orders.Workers {
			running[order.Worker] = old[order.Worker]
			if old[order.Worker] == nil {
				ctx, stop := context.WithCancel(ctx)
				running[order.Worker] = stop
				workers.Go(func() { m.work(ctx, nimbus, order) })
			}
			delete(old, order.Worker)
			report.Processes = append(report.Processes, protocol.Process{Worker: order.Worker, PID: order.Port})
		}
		for _, stop := range old {
			stop()
		}
		for _, code := range orders.Prefetch {
			report.Cached = append(report.Cached, code.SHA256)
		}
	}
	return nimbus.Supervise(ctx, client.Member[protocol.SupervisorReport, protocol.Orders]{
		Report: func() protocol.SupervisorReport { m.beat(m.ID); return report }, Apply: apply, Log: quiet,
	})
}

func (m Machine) beat(id string) {
	if m.Beat != nil {
		m.Beat(id)
	}
}

// work reports that each of its tasks has emitted as many tuples as its id.
func (m Machine) work(ctx context.Context, nimbus *client.Client, order protocol.Order) {
	report := protocol.WorkerReport{Worker: order.Worker, PID: order.Port, Phase: protocol.Starting}
	apply := func(a protocol.Assignment) {
		report.Active = a.Active
		if a.Next != nil {
			report.Prepared = a.Next.Epoch
		}
		if p := a.Current; p != nil {
			report.Epoch, report.Phase, report.Tasks = p.Epoch, protocol.Running, nil
			for i, owner := range p.Owners {
				if int(owner) == p.Self {
					report.Tasks = append(report.Tasks, protocol.TaskCounts{Task: i + 1, Counts: protocol.Counts{Emitted: int64(i + 1)}})
				}
			}
		}
		if a.Drain {
			report.Phase = protocol.Drained
		}
		if m.Assigned == nil || a.Dismissed {
			return
		}
		if err := m.Assigned(a); err != nil {
			report.Phase, report.Error = protocol.Failed, err.Error()
		}
	}
	// A refusal would reach the Supervisor too, which returns it.
	_ = nimbus.Work(ctx, client.Member[protocol.WorkerReport, protocol.Assignment]{
		Report: func() protocol.WorkerReport { m.beat(order.Worker); return report }, Apply: apply, Log: quiet,
	})
}
