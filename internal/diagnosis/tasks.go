package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// symptoms are the kinds of finding that a bolt has merely because it waits for a service.
var symptoms = []figures.Kind{figures.Stuck, figures.Bottleneck, figures.Hot, figures.Holding}

// taskFindings are about single components.
func (e Evidence) taskFindings() []figures.Finding {
	outages, waiting := e.outages()
	others := slices.DeleteFunc(figures.Diagnose(e.Name, e.withLimits()), func(f figures.Finding) bool {
		return slices.Contains(symptoms, f.Kind) && waiting[f.Component]
	})
	findings := slices.Concat(outages, e.eachComponent(failingSpout), others)
	if len(findings) == 0 { // Otherwise time-outs are only an effect.
		return e.eachComponent(timingOut)
	}
	return findings
}

func hasComponent(findings []figures.Finding, component string) bool {
	return slices.ContainsFunc(findings, func(f figures.Finding) bool { return f.Component == component })
}

// eachComponent returns the first finding that a rule makes for each component.
func (e Evidence) eachComponent(rule func(figures.Worker, figures.Task) figures.Finding) (findings []figures.Finding) {
	for _, w := range e.Metrics {
		for _, t := range w.Tasks {
			if f := rule(w, t); f.Kind != "" && !hasComponent(findings, t.Component) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// withLimits returns the metrics with what a rebalance would accept, so that no advice goes beyond that.
func (e Evidence) withLimits() []figures.Worker {
	limits := map[string]int{}
	for _, c := range e.Components {
		limits[c.ID] = c.MaxParallelism
	}
	workers := slices.Clone(e.Metrics)
	for i := range workers {
		workers[i].MaxTasks = limits
		workers[i].CannotRebalance = e.Local || e.NimbusDown || e.Status == protocol.Killed || e.Status == protocol.Rebalancing
	}
	return workers
}

// outages returns a finding for each service and error, and the components that wait for any service.
func (e Evidence) outages() (findings []figures.Finding, waiting map[string]bool) {
	waiting = map[string]bool{}
	type cause struct{ service, text string }
	var causes []cause // These are in the order of the findings.
	others := map[cause][]string{}
	for _, w := range e.Metrics {
		for _, t := range w.Tasks {
			if t.Outage.At.IsZero() || w.At.Sub(t.Outage.At) < leastEvidence || waiting[t.Component] {
				continue
			}
			waiting[t.Component] = true
			c := cause{t.OutageOf, t.Outage.Text}
			if slices.Contains(causes, c) {
				others[c] = append(others[c], t.Component)
				continue
			}
			causes = append(causes, c)
			findings = append(findings, finding(Outage, t.Component, "%s has been waiting for %s %s.", t.Component, t.OutageOf, since(w, t.Outage.At)))
		}
	}
	for i, c := range causes {
		if len(others[c]) > 0 {
			findings[i].Text += fmt.Sprintf(" The same holds for %s.", strings.Join(others[c], ", "))
		}
		findings[i].Text += " The latest error: " + firstLine(c.text)
	}
	return findings, waiting
}

func failingSpout(w figures.Worker, t figures.Task) figures.Finding {
	if !t.Spout {
		return figures.Finding{}
	}
	// After an error, a spout that emits again has recovered. A silent one may only be restarting its child.
	memory := remembered
	if t.Recent.Emitted > 0 {
		memory = longWait
	}
	switch age := w.At.Sub(t.LoggedError.At); {
	case !t.LoggedError.At.IsZero() && age < memory:
		return finding(figures.Failing, t.Component, "The spout %s is failing. Its latest error was %v ago: %s", t.Component, seconds(age), firstLine(t.LoggedError.Text))
	case t.InCall >= longWait:
		return finding(figures.Stuck, t.Component, "Task %d of the spout %s has not returned from a call for %v. A goroutine profile of its worker shows where it is.",
			t.ID, t.Component, seconds(t.InCall))
	}
	return figures.Finding{}
}

// timingOut remembers a time-out until the replay could have timed out too.
func timingOut(w figures.Worker, t figures.Task) figures.Finding {
	replayMayFail := t.Pending > 0 && !t.LastTimeout.IsZero() && w.At.Sub(t.LastTimeout) < w.Timeout*3/2 && t.Recent.Acked == 0
	if t.Recent.TimedOut == 0 && !replayMayFail {
		return figures.Finding{}
	}
	return finding(TimingOut, t.Component, "Tuples from %s are not acked within the message time-out of %v: %d of task %d have timed out. A bolt is too slow, or does not ack them.",
		t.Component, w.Timeout, t.Total.TimedOut, t.ID)
}
