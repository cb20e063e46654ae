package member

import (
	"context"
	"log/slog"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// beginTrial returns the value of worker.Options.Trial for an assignment. It is nil unless the version is on trial.
func (m *Member) beginTrial(a protocol.Assignment) (trial func(context.Context) error) {
	if a.Trial {
		m.update(func() { m.trial = protocol.TrialPending })
		return m.passTrial
	}
	return nil
}

// passTrial tells Nimbus that the first checkpoint is ready, and waits until Nimbus has let the old version go.
func (m *Member) passTrial(ctx context.Context) error {
	slog.Info("the first checkpoint of this version is ready; it is committed once Nimbus agrees")
	m.update(func() { m.trial = protocol.TrialPassed })
	select {
	case <-m.kept:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
