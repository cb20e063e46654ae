// Package inspect looks into running workers: their figures, tuples, dead letters
// and profiles. A worker in this process and one in a cluster look alike.
//
// A cluster's worker answers on loopback, and its Supervisor passes requests on.
// So Nimbus carries none of this, and no further port need be open.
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

// A Worker is a [Local], or one that [Remotes] has returned. The methods of package
// worker say more.
type Worker interface {
	// Figures have been compared with those of ten seconds before.
	Figures(ctx context.Context) (figures.Worker, error)
	// Tap waits for at most [MaxWait].
	Tap(ctx context.Context, component, stream string, limit int, wait time.Duration) ([]figures.Tuple, error)
	// DeadLetters are the whole topology's, so any of its workers will do.
	DeadLetters(ctx context.Context, component string, limit int) ([]deadletter.Letter, error)
	// Profile returns one of [Profiles]. That of the CPU takes the time given.
	Profile(ctx context.Context, kind string, length time.Duration) ([]byte, error)
}

// MaxWait bounds a tap and a profile.
const MaxWait = 30 * time.Second

// Profiles are the kinds of profile. The last is text, and the others are for "go tool pprof".
var Profiles = []string{"cpu", "heap", "allocs", "goroutine", "stacks"}

// patience is how long a worker that is frozen holds up the others' figures.
const patience = 2 * time.Second

// Figures asks all of a topology's workers at once. It returns what has come, in
// order, with the errors of the rest.
func Figures(ctx context.Context, workers []Worker) ([]figures.Worker, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return each(workers, func(w Worker) (figures.Worker, error) { return w.Figures(ctx) })
}

// Tap returns up to limit tuples from all workers together, oldest first. It ends
// early only if one of them has seen so many.
func Tap(ctx context.Context, workers []Worker, component, stream string, limit int, wait time.Duration) ([]figures.Tuple, error) {
	ctx, enough := context.WithTimeout(ctx, wait+patience)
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
			said[err.Error()], faults = true, errors.Join(faults, err)
		}
	}
	return answers, faults
}
