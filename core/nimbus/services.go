package nimbus

import (
	"context"
	"errors"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/wire"
	"github.com/gust-stream/gust/thrift/gen/cluster"
)

// serve answers one of Gust's own calls. It checks the caller's version, and converts
// the result or the error to its Thrift type.
func serve[Reply any](version string, call func() (any, error)) (reply Reply, _ error) {
	if version != protocol.Version {
		return reply, &cluster.Refusal{Kind: string(protocol.Incompatible), Msg: "Nimbus refuses: " + protocol.Mismatch("the caller", version)}
	}
	result, err := call()
	if err != nil || result == nil {
		return reply, refusal(err)
	}
	return wire.Twin[Reply](result)
}

func refusal(err error) error {
	if kind, ok := errors.AsType[protocol.Refusal](err); ok {
		return &cluster.Refusal{Kind: string(kind), Msg: err.Error()}
	}
	return err
}

type memberService struct{ *Nimbus }

func (s memberService) GustSupervise(ctx context.Context, version string, report *cluster.SupervisorReport, known string) (*cluster.OrdersReply, error) {
	orders, err := serve[*cluster.Orders](version, func() (any, error) {
		r, err := wire.Twin[protocol.SupervisorReport](report)
		if err != nil {
			return nil, invalid(err)
		}
		return heartbeat(ctx, s.Nimbus, s.supervisors, r.ID,
			func(m *master.Master, now time.Time) error { return m.HearSupervisor(now, r) },
			func(m *master.Master) *protocol.Orders { return m.Orders(r.ID, known) })
	})
	return &cluster.OrdersReply{Orders: orders}, err
}

func (s memberService) GustWork(ctx context.Context, version string, report *cluster.WorkerReport, known string) (*cluster.AssignmentReply, error) {
	assignment, err := serve[*cluster.Assignment](version, func() (any, error) {
		r, err := wire.Twin[protocol.WorkerReport](report)
		if err != nil {
			return nil, invalid(err)
		}
		return heartbeat(ctx, s.Nimbus, s.workers, r.Worker,
			func(m *master.Master, now time.Time) error { m.HearWorker(now, r); return nil },
			func(m *master.Master) *protocol.Assignment {
				a := m.Assignment(r.Worker, known)
				if a != nil && known != "" {
					a.Job = protocol.Job{} // The client has kept the job from its first assignment.
				}
				return a
			})
	})
	return &cluster.AssignmentReply{Assignment: assignment}, err
}

func (s memberService) GustOpen(_ context.Context, version string, code *cluster.Code) (string, error) {
	return serve[string](version, func() (any, error) {
		c, err := wire.Twin[protocol.Code](code)
		if err != nil {
			return nil, invalid(err)
		}
		handle, err := s.library.Open(c, time.Now())
		return handle, s.noteLoss(err)
	})
}

func (s memberService) GustRead(_ context.Context, handle string) (*cluster.Chunk, error) {
	data, err := s.library.Read(handle, time.Now())
	return &cluster.Chunk{Data: data}, refusal(s.noteLoss(err))
}

type operatorService struct{ *Nimbus }

func (s operatorService) GustSubmit(ctx context.Context, version string, submission *cluster.Submission) (*cluster.Receipt, error) {
	return serve[*cluster.Receipt](version, func() (any, error) {
		plain, err := wire.Twin[protocol.Submission](submission)
		if err != nil {
			return nil, invalid(err)
		}
		const pin = false // Every build is another large program, and the command uploads it again each time.
		return s.submit(ctx, plain, pin)
	})
}

func (s operatorService) GustRebalance(_ context.Context, version string, rebalance *cluster.Rebalance) (*cluster.Receipt, error) {
	return serve[*cluster.Receipt](version, func() (any, error) {
		plain, err := wire.Twin[protocol.Rebalance](rebalance)
		if err != nil {
			return nil, invalid(err)
		}
		return s.rebalance(plain)
	})
}

func (s operatorService) GustKill(_ context.Context, version, name string, waitNanos int64) (string, error) {
	return serve[string](version, func() (any, error) { return s.kill(name, time.Duration(waitNanos)) })
}

func (s operatorService) GustSetActive(_ context.Context, version, name string, active bool) error {
	_, err := serve[any](version, func() (any, error) { return nil, s.setActive(name, active) })
	return err
}

func (s operatorService) GustRemoveState(ctx context.Context, version, name string) error {
	_, err := serve[any](version, func() (any, error) { return nil, s.removeState(ctx, name) })
	return err
}

func (s operatorService) GustList(_ context.Context, version string) (*cluster.Cluster, error) {
	return serve[*cluster.Cluster](version, func() (any, error) { return s.list() })
}

func (s operatorService) GustDescribeTopology(_ context.Context, version, name string) (*cluster.Description, error) {
	return serve[*cluster.Description](version, func() (any, error) {
		report, err := s.describe(name)
		return report.Description, err
	})
}

func (s operatorService) GustJob(_ context.Context, version, name string) (*cluster.Job, error) {
	return serve[*cluster.Job](version, func() (any, error) {
		job, err := ask(s.Nimbus, func(m *master.Master, _ time.Time) (protocol.Job, error) { return m.Job(name) })
		job.Topology, job.Defaults, job.Overrides = redacted(job.Topology), redactedConfig(job.Defaults), redactedConfig(job.Overrides)
		return job, err
	})
}

func (s operatorService) GustDrain(_ context.Context, version, supervisor string, drained bool) ([]string, error) {
	return serve[[]string](version, func() (any, error) {
		if err := s.checkRoom(); err != nil {
			return nil, err
		}
		return ask(s.Nimbus, func(m *master.Master, now time.Time) ([]string, error) { return m.Drain(now, supervisor, drained) })
	})
}

func (s operatorService) GustExport(ctx context.Context, version, name string) (string, error) {
	return serve[string](version, func() (any, error) { return s.exportState(ctx, name) })
}

func (s operatorService) GustCheckpointMeta(ctx context.Context, version, name string) (string, error) {
	return serve[string](version, func() (any, error) { return s.checkpointMeta(ctx, name) })
}

func (s operatorService) GustImport(ctx context.Context, version, location string) (string, error) {
	return serve[string](version, func() (any, error) {
		name, err := s.importState(ctx, location)
		if err == nil {
			s.inbox.Remove(location)
		}
		return name, err
	})
}

func (s operatorService) GustLeader(_ context.Context, version string) (string, error) {
	return serve[string](version, func() (any, error) {
		if leader := s.leader(); leader != "" {
			return leader, nil
		}
		_, err := s.leading()
		return "", err
	})
}
