//go:build linux

package main

import "time"

// Flags can change these, for a short trial.
var (
	// On two workers that share two cores, Storm's rate still rises after 30 s.
	warmUp = 45 * time.Second
	steady = time.Minute
)

// samplesPerRun is the most samples that a steady state gives.
const samplesPerRun = 12

// warmUpTime is shorter for Gust's own jobs, which have no code to compile while they run.
func (e entry) warmUpTime() time.Duration {
	if e.system == gust {
		return warmUp / 4
	}
	return warmUp
}

// A progress function waits until a job has done more work, and returns how much more, and when.
type progress func() (work float64, at time.Time, err error)

// sampleRates follows a job that never runs out of input, and returns its work per second in adjacent periods.
// They begin with the first progress after warm, and together last at least length. Each period begins and ends
// with progress, so no work is split between two.
func sampleRates(next progress, warm time.Time, length time.Duration) (rates []float64, err error) {
	var first time.Time
	for first.Before(warm) {
		if _, first, err = next(); err != nil {
			return nil, err
		}
	}
	for began, sum := first, 0.0; began.Sub(first) < length; {
		work, at, err := next()
		if err != nil {
			return nil, err
		}
		sum += work
		if at.Sub(began) >= length/samplesPerRun {
			rates = append(rates, sum/at.Sub(began).Seconds())
			began, sum = at, 0
		}
	}
	return rates, nil
}
