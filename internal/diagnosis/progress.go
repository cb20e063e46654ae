package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// verdict judges a topology that has no finding. Each step asks for one piece of evidence.
func (e Evidence) verdict() Verdict {
	switch {
	case e.NimbusDown:
		return Verdict{Unknown, "No Nimbus answers. The topology may run on, but a lost machine would not be replaced."}
	case e.Status == protocol.Killed:
		return Verdict{Changing, "It is being killed."}
	case e.Status == protocol.Rebalancing:
		return Verdict{Changing, "It is being rebalanced or replaced."}
	case !e.Running:
		return Verdict{Starting, e.startingText()}
	case e.Unanswered != nil:
		return Verdict{Unknown, "There are no metrics from " + strings.ReplaceAll(e.Unanswered.Error(), "\n", "; ")}
	}
	open := map[int]bool{}
	for _, w := range e.Metrics {
		for _, t := range w.Tasks {
			open[t.ID] = !w.Restarting
		}
	}
	for id := 1; id <= max(e.Tasks, 1); id++ {
		if !open[id] {
			return Verdict{Starting, fmt.Sprintf("Task %d is not running yet.", id)}
		}
	}
	if e.Status == protocol.Inactive {
		return Verdict{Inactive, "It is deactivated, so its spouts emit nothing."}
	}
	return e.progress()
}

func (e Evidence) startingText() string {
	text := "Its workers are starting."
	for _, w := range e.Workers {
		if w.Phase != protocol.Running {
			text = fmt.Sprintf("The worker at %s has not opened its tasks yet.", addr(w.Host, w.Port))
			break
		}
	}
	if e.Scheduling != "" {
		text += " Nimbus says: " + firstLine(e.Scheduling)
	}
	return text
}

// progress judges a topology whose tasks are all open.
func (e Evidence) progress() Verdict {
	working := false
	for _, w := range e.Metrics {
		if late := lateness(w); late > longWait {
			return Verdict{Unknown, lateCheckpointText(w)}
		}
		for _, t := range w.Tasks {
			if t.Total.Over < leastEvidence {
				return Verdict{Starting, "Its tasks have only just opened."}
			}
			if work := unfinishedWork(t); work != "" {
				return Verdict{Unknown, fmt.Sprintf("Task %d of %s has made no progress in the last %v, and %s.", t.ID, t.Component, seconds(t.Recent.Over), work)}
			}
			working = working || t.Recent.Emitted+t.Recent.Executed+t.Recent.Acked > 0
		}
	}
	if missing := e.missingFromOldWorkers(); missing != "" {
		return Verdict{Unknown, missing + " Its workers run an earlier release, which reports no cause. To see more, build it with this release and run \"gust submit --replace\"."}
	}
	if working {
		return Verdict{Healthy, "It is making progress."}
	}
	return Verdict{Idle, "It has nothing to do."}
}

// missingFromOldWorkers describes the evidence that workers of an earlier release have not given, or returns "".
// They report no failure of a spout or of a checkpoint, so only recent success proves that these work.
func (e Evidence) missingFromOldWorkers() string {
	if !slices.ContainsFunc(e.Metrics, func(w figures.Worker) bool { return !w.ReportsHealth }) {
		return ""
	}
	var spouts []string
	emitted := map[string]int64{}
	checkpointed, committed := false, false
	for _, w := range e.Metrics {
		checkpointed = checkpointed || w.Checkpoint.ID != 0
		committed = committed || w.At.Sub(w.Checkpoint.At) <= longWait
		for _, t := range w.Tasks {
			if t.Spout {
				spouts = append(spouts, t.Component)
				emitted[t.Component] += t.Recent.Emitted
			}
		}
	}
	if checkpointed && !committed {
		return fmt.Sprintf("It has committed no checkpoint in the last %v.", longWait)
	}
	for _, spout := range spouts {
		if emitted[spout] == 0 {
			return fmt.Sprintf("The spout %s has emitted nothing recently, so it is idle or failing.", spout)
		}
	}
	return ""
}

// unfinishedWork describes work that waits for a task which has recently finished none of it.
// It returns "" if the task makes progress, or has no work.
func unfinishedWork(t figures.Task) string {
	done := t.Recent.Executed
	if t.Spout {
		done = t.Recent.Emitted
	}
	switch {
	case t.Pending > 0 && t.Recent.Acked == 0: // Replays count as emitted, so only an ack is progress.
		return fmt.Sprintf("%d of its tuples are pending", t.Pending)
	case done > 0:
		return ""
	case t.InCall >= leastEvidence:
		return fmt.Sprintf("it has been in one call for %v", seconds(t.InCall))
	case t.Recent.Blocked > t.Recent.Over/2:
		return "it waits for room downstream"
	case t.Queued > 0:
		return fmt.Sprintf("%d tuples wait for it", t.Queued)
	case t.HeldFor >= longWait:
		return fmt.Sprintf("it holds %d tuples", t.Held)
	case t.Spout && backlog(t) > 0:
		return fmt.Sprintf("%.0f tuples wait in its source", backlog(t))
	}
	return ""
}

func backlog(t figures.Task) (tuples float64) {
	for _, m := range t.Metrics {
		if m.Name == figures.KafkaLag || m.Name == figures.Backlog {
			tuples += m.Value
		}
	}
	return tuples
}
