package site

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/console"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/inspect"
	"github.com/gust-stream/gust/internal/monitor"
)

// nimbusTimeout leaves a scrape enough time to ask the workers.
const nimbusTimeout = 2 * time.Second

// metrics returns the metrics and health routes of the console's port.
func metrics(cluster console.Cluster, policy security.Policy) monitor.Daemon {
	e := &exporter{cluster: cluster}
	return monitor.Daemon{Name: "console", Security: policy, Collect: e.collect, Ready: func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, nimbusTimeout)
		defer cancel()
		_, err := cluster.List(ctx)
		return err
	}}
}

// An exporter remembers where the workers were. Topologies keep running while Nimbus is
// down, and their metrics must not stop then.
type exporter struct {
	cluster console.Cluster

	mu sync.Mutex
	// last has the descriptions by name. The map is replaced, and never changed.
	last map[string]protocol.Description
}

func (e *exporter) collect(ctx context.Context, s *monitor.Scrape) {
	var asking sync.WaitGroup
	for _, evidence := range e.describeAll(ctx) {
		asking.Go(func() {
			_, evidence.Local = e.cluster.(*console.Local)
			evidence.Metrics, evidence.Unanswered = inspect.Metrics(ctx, e.cluster.Workers(evidence.Description))
			s.Topology(evidence)
		})
	}
	asking.Wait()
}

// describeAll returns evidence that has no metrics yet.
func (e *exporter) describeAll(ctx context.Context) (evidence []diagnosis.Evidence) {
	ctx, cancel := context.WithTimeout(ctx, nimbusTimeout)
	defer cancel()
	e.mu.Lock()
	last := e.last
	e.mu.Unlock()
	list, err := e.cluster.List(ctx)
	if err != nil {
		for _, d := range last {
			evidence = append(evidence, diagnosis.Evidence{Description: d, NimbusDown: true})
		}
		return evidence
	}
	all := map[string]protocol.Description{}
	for _, t := range list.Topologies {
		if d, err := e.cluster.Describe(ctx, t.Name); err == nil {
			all[t.Name] = d
			evidence = append(evidence, diagnosis.Evidence{Description: d})
		} else if d, known := last[t.Name]; known && !errors.Is(err, protocol.NotAlive) {
			all[t.Name] = d
			evidence = append(evidence, diagnosis.Evidence{Description: d, NimbusDown: true})
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.last = all
	return evidence
}
