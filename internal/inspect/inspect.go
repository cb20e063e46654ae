// Package inspect reads the metrics, tuples, dead letters and profiles of running workers.
// A worker in this process and a worker in a cluster have the same interface.
//
// A cluster's worker answers on loopback, and its Supervisor passes requests on.
// So none of this traffic goes through Nimbus, and no other port has to be open.
package inspect

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/internal/deadletter"
)

// A Worker is a [Local], or a worker that [Remotes] has returned. The methods of package
// worker have the details.
type Worker interface {
	// Metrics returns the worker's metrics. Their recent part covers the last ten seconds.
	Metrics(ctx context.Context) (figures.Worker, error)
	// Tap waits for at most [MaxWait].
	Tap(ctx context.Context, component, stream string, limit int, wait time.Duration) ([]figures.Tuple, error)
	// DeadLetters covers the whole topology, so any of its workers can answer.
	DeadLetters(ctx context.Context, component string, limit int) ([]deadletter.Letter, error)
	// Profile returns a profile of one of the kinds in [Profiles]. Only a CPU profile uses length.
	Profile(ctx context.Context, kind string, length time.Duration) ([]byte, error)
}

// MaxWait limits the duration of a tap and of a profile.
const MaxWait = 30 * time.Second

// Profiles are the kinds of profile. The last is text, and the others are for "go tool pprof".
var Profiles = []string{"cpu", "heap", "allocs", "goroutine", "stacks"}

// workerTimeout is how long a frozen worker can delay the answers of the other workers.
const workerTimeout = 2 * time.Second

// Metrics asks all of a topology's workers at once. It returns the answers, in
// order, and the errors of the workers that gave none.
func Metrics(ctx context.Context, workers []Worker) ([]figures.Worker, error) {
	ctx, cancel := context.WithTimeout(ctx, workerTimeout)
	defer cancel()
	return each(workers, func(w Worker) (figures.Worker, error) { return w.Metrics(ctx) })
}

// Tap returns up to limit tuples from all workers together, oldest first. It ends
// early only if one worker alone has seen that many.
func Tap(ctx context.Context, workers []Worker, component, stream string, limit int, wait time.Duration) ([]figures.Tuple, error) {
	ctx, enough := context.WithTimeout(ctx, wait+workerTimeout)
	defer enough()
	parts, err := each(workers, func(w Worker) ([]figures.Tuple, error) {
		seen, err := w.Tap(ctx, component, stream, limit, wait)
		if len(seen) == limit {
			enough()
		}
		return seen, err
	})
	all := slices.Concat(parts...)
	slices.SortStableFunc(all, func(a, b figures.Tuple) int { return a.At.Compare(b.At) })
	if len(all) >= limit && limit > 0 {
		return all[:limit], nil
	}
	return all, err
}

func each[T any](workers []Worker, ask func(Worker) (T, error)) (answers []T, faults error) {
	all, errs := make([]T, len(workers)), make([]error, len(workers))
	var asking sync.WaitGroup
	for i, w := range workers {
		asking.Go(func() { all[i], errs[i] = ask(w) })
	}
	asking.Wait()
	said := map[string]bool{}
	for i, err := range errs {
		if err == nil {
			answers = append(answers, all[i])
		} else if !said[err.Error()] {
			said[err.Error()] = true
			faults = errors.Join(faults, err)
		}
	}
	return answers, faults
}
