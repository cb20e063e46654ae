//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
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
	return slices.ContainsFunc(t.rows, func(r row) bool { return r.needs(t.subject, scenario, system) })
}

// only leaves out the rows for which the subject, or every peer, was not chosen to run.
func (t table) only(chosen func(scenario, system string) bool) table {
	t.rows = slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool {
		peerChosen := func(peer string) bool {
			return slices.ContainsFunc(r.scenariosOf(peer), func(scenario string) bool { return chosen(scenario, peer) })
		}
		return !chosen(r.scenario, t.subject) || !slices.ContainsFunc(r.peers, peerChosen)
	})
	return t
}

// A row compares the subject with the best of some peers.
type row struct {
	work, scenario, measurement string
	peers                       []string
	// against names a peer's scenarios, if they differ from the subject's. The peer's best one counts.
	against map[string][]string
	// keepsRate says that the row counts only if each peer has kept minKeptRate of its rate in the row's scenario.
	keepsRate bool
	// target is how many times better Gust should be, or 0 if there is no target.
	target float64
}

const minKeptRate = 0.9

func (r row) scenariosOf(peer string) []string {
	if other := r.against[peer]; other != nil {
		return other
	}
	return []string{r.scenario}
}

func (r row) needs(subject, scenario, system string) bool {
	if system == subject {
		return scenario == r.scenario
	}
	return slices.Contains(r.peers, system) && (slices.Contains(r.scenariosOf(system), scenario) || r.keepsRate && scenario == r.scenario)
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
	// rateLost says that a peer has not kept its rate.
	rateLost bool
}

func (l line) verdict() string {
	switch {
	case math.IsNaN(l.ratio):
		return "NOT MEASURED"
	case l.rateLost:
		return "RATE NOT KEPT"
	case l.ratio < l.target:
		return "MISS"
	}
	return "ok"
}

func (all results) judge(t table) (lines []line) {
	for _, r := range t.rows {
		own := key{r.scenario, r.measurement, t.subject}
		l := line{row: r, cells: map[string]string{t.subject: all.cell(own)}, ratio: math.Inf(1)}
		for _, peer := range r.peers {
			best, ratio := all.bestOf(r, peer, own)
			l.cells[peer] = all.cell(best)
			if r.keepsRate {
				kept := all.middle(key{best.scenario, wordRate, peer}) / all.middle(key{r.scenario, wordRate, peer})
				if math.IsNaN(kept) {
					ratio = math.NaN()
				} else {
					l.cells[peer] += fmt.Sprintf(", at %.0f%% of its rate", math.Floor(100*kept))
				}
				l.rateLost = l.rateLost || kept < minKeptRate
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

// bestOf returns a peer's best result for a row, and how many times better the subject's own result is.
func (all results) bestOf(r row, peer string, own key) (best key, least float64) {
	least = math.Inf(1)
	for i, scenario := range r.scenariosOf(peer) {
		k := key{scenario, r.measurement, peer}
		ratio := all.middle(k) / all.middle(own)
		if strings.HasPrefix(r.measurement, "rate") {
			ratio = 1 / ratio
		}
		if i == 0 || ratio < least {
			best = k
		}
		least = min(least, ratio)
	}
	return best, least
}

// middle returns a result's median. It is NaN if there is none, or if it is broken and could give an infinite ratio.
func (all results) middle(k key) float64 {
	if len(all[k]) == 0 {
		return math.NaN()
	}
	middle := median(all[k])
	if middle <= 0 || math.IsInf(middle, 0) {
		return math.NaN()
	}
	return middle
}

// cell shows the resident size beside anonymous memory.
func (all results) cell(k key) string {
	if len(all[k]) == 0 {
		return ""
	}
	text := summarize(all[k])
	if resident := all[key{k.scenario, peakResident, k.system}]; k.measurement == peakAnonymous && len(resident) > 0 {
		text += ", resident " + round(median(resident))
	}
	return text
}

// String gives a line on its own, for the log.
func (l line) String() string {
	text := l.work + ", " + l.measurement + ":"
	for _, system := range slices.Sorted(maps.Keys(l.cells)) {
		text += " " + system + " " + l.cells[system] + ";"
	}
	return fmt.Sprintf("%s %s times better: %s", text, round(l.ratio), l.verdict())
}

// summarize gives the median, with the least and the greatest if there are several.
func summarize(samples []float64) string {
	if len(samples) == 1 {
		return round(samples[0])
	}
	return fmt.Sprintf("%s (%s–%s)", round(median(samples)), round(slices.Min(samples)), round(slices.Max(samples)))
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

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(q*float64(len(samples)))]
}
