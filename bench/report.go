package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
)

// A report prints one row per figure and remembers the misses.
type report struct {
	out          io.Writer
	rows, misses int
}

const rowFormat = "%-52s %16s %16s %7s  %-12s %s\n"

func newReport(out io.Writer) *report {
	r := &report{out: out}
	r.printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	r.printf(rowFormat, "WORK", "GUST", "FLOOR", "RATIO", "TARGET", "")
	return r
}

// atMost wants ours/floor ≤ target.
func (r *report) atMost(work, unit string, ours, floor, target float64) {
	r.row(work, figure(ours, unit), figure(floor, unit), fmt.Sprintf("%.2f", ours/floor), fmt.Sprintf("≤ %g", target), ours/floor <= target)
}

// atLeast wants ours/floor ≥ target.
func (r *report) atLeast(work, unit string, ours, floor, target float64) {
	r.row(work, figure(ours, unit), figure(floor, unit), fmt.Sprintf("%.2f", ours/floor), fmt.Sprintf("≥ %g", target), ours/floor >= target)
}

// under wants a figure that has no floor to stay below a limit.
func (r *report) under(work, unit string, ours, limit float64) {
	r.row(work, figure(ours, unit), "", "", fmt.Sprintf("< %g", limit), ours < limit)
}

// notUnder wants a figure that has no floor to reach a target.
func (r *report) notUnder(work, unit string, ours, target float64) {
	r.row(work, figure(ours, unit), "", "", fmt.Sprintf("≥ %g", target), ours >= target)
}

// notOver wants a figure that has no floor to be at most a limit.
func (r *report) notOver(work, unit string, ours, limit float64) {
	r.row(work, figure(ours, unit), "", "", fmt.Sprintf("≤ %g", limit), ours <= limit)
}

// remark prints words in place of figures.
func (r *report) remark(work, text string) {
	r.rows++
	r.printf("%-52s %s\n", work, text)
}

// note prints a figure that has no target.
func (r *report) note(work, unit string, ours float64) {
	r.rows++
	r.printf(rowFormat, work, figure(ours, unit), "", "", "", "")
}

func (r *report) row(work, ours, floor, ratio, target string, met bool) {
	r.rows++
	verdict := "ok"
	if !met {
		verdict = "MISS"
		r.misses++
	}
	r.printf(rowFormat, work, ours, floor, ratio, target, verdict)
}

// broken counts a benchmark that could not be measured as a miss.
func (r *report) broken(name string, err error) {
	r.rows++
	r.misses++
	r.printf("%s: NOT MEASURED: %v\n", name, err)
}

func (r *report) verdict() error {
	switch {
	case r.rows == 0:
		return errors.New("no benchmark matches")
	case r.misses > 0:
		return fmt.Errorf("%d of %d rows missed", r.misses, r.rows)
	}
	return nil
}

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func figure(v float64, unit string) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f %s", v, unit)
	}
	return fmt.Sprintf("%.3g %s", v, unit)
}

// medians runs the measurements in turn, round after round, so that a noisy
// moment harms them alike, and returns the median of each.
func medians(rounds int, measurements ...func() (float64, error)) ([]float64, error) {
	samples := make([][]float64, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			runtime.GC()
			v, err := measure()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], v)
		}
	}
	result := make([]float64, len(samples))
	for i, s := range samples {
		result[i] = median(s)
	}
	return result, nil
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}
