package figures

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Finding is something that slows a topology or makes it fail.
type Finding struct {
	Kind      Kind   `json:"kind"`
	Component string `json:"component"`
	Text      string `json:"text"`
	// Tasks, if not 0, is a parallelism of the component that would help.
	Tasks int `json:"tasks,omitempty"`
}

// A Kind is a kind of finding.
type Kind string

// These are the kinds of finding that [Diagnose] makes.
const (
	Failing    Kind = "failing"
	Rejecting  Kind = "rejecting"
	Holding    Kind = "holding"
	Stuck      Kind = "stuck"
	Hot        Kind = "hot-key"
	Bottleneck Kind = "bottleneck"
	Stalled    Kind = "stalled-partition"
	Shared     Kind = "shared-function"
	Waiting    Kind = "waiting-for-input"
	KeyTypes   Kind = "key-types"
)

const (
	// leastEvidence is the shortest period that a rule judges, so that a start or one slow batch is no fault.
	leastEvidence = 2 * time.Second
	// recentRollback is how long a rollback stays a finding. It is longer than the longest back-off.
	recentRollback = 30 * time.Second
	// leastRejected is the fewest rejected tuples for a finding, so that a few bad tuples are no fault.
	leastRejected = 10
)

// Diagnose returns what is wrong with a topology. It needs the metrics of all the workers, after
// [Worker.Compare]. Failures come first. A healthy topology has no finding, but a topology with no finding
// need not be healthy: "gust describe" also asks for evidence of progress.
func Diagnose(topology string, workers []Worker) (findings []Finding) {
	var timeout time.Duration
	var tasks []Task
	advice := adviser{topology: topology}
	for _, w := range workers {
		tasks = append(tasks, w.Tasks...)
		timeout = w.Timeout
		advice.maxTasks = w.MaxTasks
		advice.cannotRebalance = w.CannotRebalance
		if f := w.Failure; f.Component != "" && w.At.Sub(f.At) < recentRollback {
			findings = append(findings, Finding{Kind: Failing, Component: f.Component, Text: fmt.Sprintf(
				"A failure in %s rolled the topology back %v ago: %s", f.Component, w.At.Sub(f.At).Round(time.Second), firstLine(f.Text))})
		}
	}
	slices.SortFunc(tasks, func(a, b Task) int { return a.ID - b.ID })
	all := components(tasks)
	advice.all = all
	waits := waitsOf(all)
	for _, rule := range []func(component) Finding{
		component.failing,
		func(c component) Finding { return c.shared(topology) },
		component.rejecting,
		func(c component) Finding { return c.holding(timeout) },
		advice.slow,
		component.mismatchedKeys,
		waits.finding,
		component.stalled,
	} {
		for _, c := range all {
			if f := rule(c); f.Kind != "" {
				f.Component = c.name()
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// A component is the tasks of one spout or bolt, sorted by id.
type component []Task

func components(tasks []Task) (all []component) {
	for _, t := range tasks {
		if len(all) == 0 || all[len(all)-1].name() != t.Component {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], t)
	}
	return all
}

func (c component) name() string { return c[0].Component }

func (c component) recent() (sum Totals) {
	for _, t := range c {
		sum = sum.Plus(t.Recent)
	}
	return sum
}

// most returns the index of the first task with the greatest value.
func most[T cmp.Ordered](c component, value func(Task) T) (at int) {
	for i, t := range c {
		if value(t) > value(c[at]) {
			at = i
		}
	}
	return at
}

func (c component) failing() Finding {
	sum := c.recent()
	if c[0].Spout || sum.Failed == 0 {
		return Finding{}
	}
	last := c[most(c, func(t Task) int64 { return t.Failure.At.Unix() })].Failure
	return Finding{Kind: Failing, Text: fmt.Sprintf("Tuples fail in %s: %d in the last %v. The latest error: %s",
		c.name(), sum.Failed, sum.Over.Round(time.Second), firstLine(last.Text))}
}

func (c component) shared(topology string) Finding {
	var function string
	var others []string
	for _, t := range c {
		for _, m := range t.Metrics {
			if m.Name != DRPCShared || m.Value == 0 {
				continue
			}
			other := strconv.Quote(m.Labels["other"])
			if m.Labels["other"] == topology {
				other = "another topology of that name"
			}
			function = m.Labels["function"]
			others = append(others, other)
		}
	}
	if len(others) == 0 {
		return Finding{}
	}
	slices.Sort(others)
	return Finding{Kind: Shared, Text: fmt.Sprintf("The DRPC function %q is served by %q and also by %s. Each answers some of its calls, from its own state. Rename the function in one topology, or stop one.",
		function, topology, strings.Join(slices.Compact(others), " and "))}
}

// rejecting finds a bolt that rejects half of its input. On a slow stream, the last ten seconds have too
// few tuples to tell, so the totals must show it too.
func (c component) rejecting() Finding {
	var total Totals
	for _, t := range c {
		total = total.Plus(t.Total)
	}
	rejectsHalf := func(t Totals, least int64) bool { return t.Rejected >= least && 2*t.Rejected >= t.Executed }
	sum := c.recent()
	isRejecting := rejectsHalf(sum, leastRejected) || rejectsHalf(sum, 1) && rejectsHalf(total, leastRejected)
	if c[0].Spout || !isRejecting {
		return Finding{}
	}
	return Finding{Kind: Rejecting, Text: fmt.Sprintf("%s rejects most of its input: %d of %d tuples in the last %v. Its dead letters say why.",
		c.name(), sum.Rejected, max(sum.Executed, sum.Rejected), sum.Over.Round(time.Second))}
}

func (c component) holding(timeout time.Duration) Finding {
	oldest := c[most(c, func(t Task) time.Duration { return t.HeldFor })].HeldFor
	if oldest <= timeout {
		return Finding{}
	}
	held := 0
	for _, t := range c {
		held += t.Held
	}
	return Finding{Kind: Holding, Text: fmt.Sprintf("Tuples are held in %s until they time out: it has %d, the oldest for %v, and the time-out is %v. It must ack or fail each tuple that it holds.",
		c.name(), held, oldest.Round(time.Second), timeout)}
}

func (c component) stalled() Finding {
	c = slices.DeleteFunc(slices.Clone(c), func(t Task) bool { return t.Partition.Name == "" })
	if len(c) == 0 {
		return Finding{}
	}
	front := c[most(c, func(t Task) int64 { return t.Partition.Front.UnixMilli() })]
	slowest := c[most(c, func(t Task) int64 { return -t.Partition.Newest.UnixMilli() })]
	p, moved := slowest.Partition, front.Partition.FrontMoved
	if slowest.Recent.Over < leastEvidence || moved <= 0 || p.Moved > moved/10 || front.Partition.Front.Sub(p.Newest) < moved {
		return Finding{}
	}
	lag := "It has sent nothing yet"
	if !p.Newest.IsZero() {
		lag = fmt.Sprintf("Its newest tuple is of %s, %v behind the others", p.Newest.UTC().Format(time.RFC3339), brief(front.Partition.Front.Sub(p.Newest)))
	}
	outlook := "It is skipped once it has been silent for the idle time"
	if p.Awaited {
		outlook = "A join waits for it, so it is not skipped as idle"
	}
	return Finding{Kind: Stalled, Text: fmt.Sprintf("The partition %q holds back the watermark in %s, so no window closes. %s. %s.",
		p.Name, slowest.Component, lag, outlook)}
}

// brief rounds a duration to about three digits.
func brief(d time.Duration) time.Duration {
	if d > time.Minute {
		return d.Round(time.Second)
	}
	return d.Round(time.Duration(math.Pow10(len(fmt.Sprint(int64(d))) - 3)))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.300s", line)
}
