package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
)

// A report prints one row for each result, and counts the missed targets.
//
// A benchmark that has measured nothing tends to give 0, NaN or an infinity. None of those meets a target,
// except for 0 in notOver.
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

// isMeasured reports whether a value is positive and finite.
func isMeasured(value float64) bool { return value > 0 && !math.IsInf(value, 0) }

// atMost requires ours/floor ≤ target.
func (r *report) atMost(work, unit string, ours, floor, target float64) {
	r.ratioRow(work, unit, ours, floor, fmt.Sprintf("≤ %g", target), ours/floor <= target)
}

// atLeast requires ours/floor ≥ target.
func (r *report) atLeast(work, unit string, ours, floor, target float64) {
	r.ratioRow(work, unit, ours, floor, fmt.Sprintf("≥ %g", target), ours/floor >= target)
}

func (r *report) ratioRow(work, unit string, ours, floor float64, target string, met bool) {
	met = met && isMeasured(ours) && isMeasured(floor)
	r.row(work, withUnit(ours, unit), withUnit(floor, unit), fmt.Sprintf("%.2f", ours/floor), target, met)
}

// under requires 0 < ours < limit, for a result that has no floor.
func (r *report) under(work, unit string, ours, limit float64) {
	r.row(work, withUnit(ours, unit), "", "", fmt.Sprintf("< %g", limit), isMeasured(ours) && ours < limit)
}

// notUnder requires ours ≥ target, for a result that has no floor.
func (r *report) notUnder(work, unit string, ours, target float64) {
	r.row(work, withUnit(ours, unit), "", "", fmt.Sprintf("≥ %g", target), isMeasured(ours) && ours >= target)
}

// notOver requires ours ≤ limit, for a result that may be 0 or negative. The caller must check in some other way
// that it has measured something.
func (r *report) notOver(work, unit string, ours, limit float64) {
	r.row(work, withUnit(ours, unit), "", "", fmt.Sprintf("≤ %g", limit), !math.IsInf(ours, 0) && ours <= limit)
}

// notRun prints why a benchmark was skipped. That is not a row, so a run that skips everything fails.
func (r *report) notRun(work, reason string) { r.printf("%-52s NOT RUN: %s\n", work, reason) }

// remark prints a text in place of numbers.
func (r *report) remark(work, text string) {
	r.rows++
	r.printf("%-52s %s\n", work, text)
}

// note prints a result that has no target.
func (r *report) note(work, unit string, ours float64) {
	r.rows++
	r.printf(rowFormat, work, withUnit(ours, unit), "", "", "", "")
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
		return errors.New("nothing was measured: no benchmark matches, or each one that does was skipped")
	case r.misses > 0:
		return fmt.Errorf("%d of %d rows missed", r.misses, r.rows)
	}
	return nil
}

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func withUnit(v float64, unit string) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f %s", v, unit)
	}
	return fmt.Sprintf("%.3g %s", v, unit)
}

// medians runs the measurements in turn, round after round, so that a noisy
// moment affects them alike, and returns the median of each.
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
