package nimbus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/storage/blob"
)

func (s operatorService) GustDeadLetters(ctx context.Context, version, name, component string, limit int32) (string, error) {
	return s.withDeadLetters(ctx, version, name, func(store deadletter.Store) (any, error) { return store.List(ctx, component, int(limit)) })
}

func (s operatorService) GustReplayDeadLetters(ctx context.Context, version, name, component string) (string, error) {
	return s.withDeadLetters(ctx, version, name, func(store deadletter.Store) (any, error) { return store.RequestReplay(ctx, component) })
}

// withDeadLetters returns the result of call as JSON. It needs no worker, so it also serves a topology that cannot run.
func (n *Nimbus) withDeadLetters(ctx context.Context, version, name string, call func(deadletter.Store) (any, error)) (string, error) {
	return serve[string](version, func() (any, error) {
		location, err := n.storeLocation(ctx, name)
		if err != nil {
			return nil, err
		}
		store, err := blob.Open(location)
		if err != nil {
			return nil, unusableStore(name, err)
		}
		result, err := call(deadletter.Store{Blobs: leadersStore{store, n}})
		if err != nil {
			return nil, unusableStore(name, err)
		}
		encoded, err := json.Marshal(result)
		return string(encoded), err
	})
}

func unusableStore(name string, err error) error {
	return protocol.Busy.Errorf("Nimbus cannot use the store of topology %q: %v", name, err)
}

// storeLocation returns where a topology keeps its checkpoints, or where a killed one has left them.
// Opening a store creates its folder, which a mistyped name or another machine's path should not do.
func (n *Nimbus) storeLocation(ctx context.Context, name string) (string, error) {
	if err := spec.CheckName(name); err != nil {
		return "", invalid(err)
	}
	usual := n.blobs.stateOf(name)
	job, err := ask(n, func(m *master.Master, _ time.Time) (protocol.Job, error) { return m.Job(name) })
	if errors.Is(err, protocol.NotAlive) {
		if files, _ := n.blobs.store.List(ctx, "state/"+name+"/"); len(files) > 0 {
			return usual, nil
		}
	}
	if err != nil {
		return "", err
	}
	location := fmt.Sprint(spec.Merge(job.Topology.Config, job.Overrides)[core.CheckpointStore])
	if location == usual || isURL(location) {
		return location, nil
	}
	if _, err := os.Stat(location); err != nil {
		return "", unusableStore(name, err)
	}
	return location, nil
}
