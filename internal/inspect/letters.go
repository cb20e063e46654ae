package inspect

import (
	"context"
	"errors"

	"github.com/gust-stream/gust/internal/deadletter"
)

// DeadLetters lists the dead letters of one component, or of all if component is "". It asks the source,
// which needs no worker. If that fails, it asks the workers, because Nimbus may be down, or from an earlier
// release, or unable to reach a topology's own store.
func DeadLetters(ctx context.Context, source deadletter.Source, workers func() []Worker, component string, limit int) (deadletter.Listing, error) {
	listing, err := source.List(ctx, component, limit)
	if err == nil {
		return listing, nil
	}
	var workerErr error
	for _, w := range workers() {
		var letters []deadletter.Letter
		letters, workerErr = w.DeadLetters(ctx, component, limit)
		if workerErr == nil {
			return deadletter.Listing{Letters: letters}, nil
		}
	}
	return listing, errors.Join(err, workerErr)
}
