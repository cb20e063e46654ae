//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A measurement's name ends in its unit. A higher value is better for rates, and a lower one for the others.
const (
	wordRate      = "rate in M words/s"
	postRate      = "rate in M posts/s"
	callRate      = "rate in calls/s"
	medianLatency = "median in µs"
	tailLatency   = "p99 in µs"
	linkLatency   = "the referee's own p99 in µs"
	memory        = "memory in MB"
	peakAnonymous = "peak anonymous memory in MB"
	peakResident  = "peak resident memory in MB"
	recovery      = "recovery in s"
	coldStart     = "start in s"
)

type key struct{ scenario, measurement, system string }

type results map[key][]float64

// A table compares one way to run Gust, its subject, with its peers.
type table struct {
	subject string
	peers   []string
	rows    []row
}

// needs reports whether some row has a measurement of this system in this scenario.
func (t table) needs(scenario, system string) bool {
	return slices.ContainsFunc(t.rows, func(r row) bool {
		return r.scenario == scenario && (system == t.subject || slices.Contains(r.peers, system))
	})
}

// only leaves out the rows for which the subject, or every peer, was not chosen to run.
func (t table) only(chosen func(scenario, system string) bool) table {
	t.rows = slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool {
		return !chosen(r.scenario, t.subject) || !slices.ContainsFunc(r.peers, func(peer string) bool { return chosen(r.scenario, peer) })
	})
	return t
}

// A row compares the subject with the best of some peers.
type row struct {
	work, scenario, measurement string
	peers                       []string
	// target is how many times better Gust should be, or 0 if there is no target.
	target float64
}

// A line is a row with its outcome.
type line struct {
	row
	// cells has the text of each system's cell.
	cells map[string]string
	// best is the peer that the ratio is against.
	best string
	// ratio is NaN unless every system was measured.
	ratio float64
}

func (l line) verdict() string {
	switch {
	case math.IsNaN(l.ratio):
		return "NOT MEASURED"
	case l.ratio < l.target:
		return "MISS"
	}
	return "ok"
}

func (all results) judge(t table) (lines []line) {
	for _, r := range t.rows {
		l := line{row: r, cells: map[string]string{}, ratio: math.Inf(1)}
		middle := func(system string) float64 {
			samples := all[key{r.scenario, r.measurement, system}]
			if len(samples) == 0 {
				return math.NaN()
			}
			l.cells[system] = summarize(samples)
			median := quantile(samples, 0.5)
			if median <= 0 || math.IsInf(median, 0) {
				return math.NaN() // The measurement is broken, and could give an infinite ratio.
			}
			return median
		}
		for _, peer := range r.peers {
			ratio := middle(peer) / middle(t.subject)
			if strings.HasPrefix(r.measurement, "rate") {
				ratio = 1 / ratio
			}
			if ratio < l.ratio {
				l.best = peer
			}
			l.ratio = min(l.ratio, ratio) // If either ratio is NaN, min returns NaN.
		}
		lines = append(lines, l)
	}
	return lines
}

// summarize gives the median, with the least and the greatest if there are several.
func summarize(samples []float64) string {
	if len(samples) == 1 {
		return round(samples[0])
	}
	return fmt.Sprintf("%s (%s–%s)", round(quantile(samples, 0.5)), round(slices.Min(samples)), round(slices.Max(samples)))
}

// print writes Markdown, and returns an error unless every line is ok.
func (t table) print(out io.Writer, lines []line) error {
	systems := append([]string{t.subject}, t.peers...)
	text, misses := "\n| Work\t| Unit\t| "+strings.Join(systems, "\t| ")+"\t| Times better\t| Target\t| \t|\n", 0
	text += strings.Repeat("|---\t", len(systems)+5) + "|\n"
	for _, l := range lines {
		_, unit, _ := strings.Cut(l.measurement, " in ")
		target := ""
		if l.target > 0 {
			target = round(l.target)
		}
		cells := []string{l.work, unit}
		for _, system := range systems {
			cells = append(cells, l.cells[system])
		}
		text += "| " + strings.Join(append(cells, round(l.ratio), target, l.verdict()), "\t| ") + "\t|\n"
		if l.verdict() != "ok" {
			misses++
		}
	}
	aligned := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	_, err := io.WriteString(aligned, text)
	err = errors.Join(err, aligned.Flush())
	if misses > 0 {
		return fmt.Errorf("%d of %d rows missed", misses, len(lines))
	}
	return err
}

// round gives three digits, with no exponent.
func round(v float64) string {
	v, _ = strconv.ParseFloat(fmt.Sprintf("%.3g", v), 64)
	return strconv.FormatFloat(v, 'f', -1, 64)
}

func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(q*float64(len(samples)))]
}
