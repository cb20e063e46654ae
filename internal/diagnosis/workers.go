package diagnosis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

const (
	// A crash loop is loopExits exits in a row, with at most loopGap between each and the next.
	loopExits = 3
	loopGap   = 2 * time.Minute
	// sameEvent is the time within which the exits of different workers count as one, as when a machine fails.
	sameEvent = 2 * time.Second
)

// workerFindings are about processes, their disks and the connections between them.
func (e Evidence) workerFindings() (findings []figures.Finding) {
	if !e.NimbusDown && e.Status != protocol.Killed {
		findings = e.nimbusFindings()
	}
	var unreachable []string
	for _, w := range e.Metrics {
		unreachable = append(unreachable, w.Unreachable...)
	}
	if len(unreachable) > 0 && e.Status != protocol.Killed && !e.isFirstMeeting() {
		slices.Sort(unreachable)
		findings = append(findings, finding(Unreachable, "", "Some workers cannot connect to the worker at %s.", strings.Join(slices.Compact(unreachable), " or at ")))
	}
	if len(findings) == 0 { // Otherwise the recovery is only an effect.
		findings = e.recovery()
	}
	for _, w := range e.Metrics {
		if w.DiskFull != "" {
			return append(findings, finding(DiskFull, "", "%s has no room for its state: %s", e.nameOf(w), firstLine(w.DiskFull)))
		}
	}
	return findings
}

// nameOf finds a worker's address by its tasks, since its metrics do not have it.
func (e Evidence) nameOf(w figures.Worker) string {
	for _, info := range e.Workers {
		if !e.Local && len(w.Tasks) > 0 && slices.Contains(info.Tasks, w.Tasks[0].ID) {
			return "The worker at " + addr(info.Host, info.Port)
		}
	}
	return "A worker"
}

// isFirstMeeting reports whether the workers have lost no connection. Those that start first then
// only wait for the others to listen.
func (e Evidence) isFirstMeeting() bool {
	return !slices.ContainsFunc(e.Metrics, func(w figures.Worker) bool { return !w.Failure.At.IsZero() || !w.Disconnect.At.IsZero() })
}

func (e Evidence) nimbusFindings() (findings []figures.Finding) {
	if len(e.Workers) == 0 && e.Failure == "" {
		return []figures.Finding{finding(Unassigned, "", "It has no worker: %s", firstLine(e.Scheduling))}
	}
	looping, longestGap := crashLoop(e.Exits)
	if len(e.Exits) > 0 {
		last := e.Exits[len(e.Exits)-1]
		switch age := e.At.Sub(last.Time); {
		case looping && age < max(remembered, longestGap*3/2):
			findings = append(findings, finding(CrashLoop, "", "Its workers keep ending: there have been %d restarts. The last exit was %v ago, at %s: %s",
				e.Restarts, seconds(age), addr(last.Host, last.Port), exitText(last.Text)))
		case age < remembered:
			findings = append(findings, finding(WorkerLost, "", "The worker at %s was lost %v ago: %s", addr(last.Host, last.Port), seconds(age), exitText(last.Text)))
		}
	}
	if e.Failure != "" {
		findings = append(findings, finding(CannotRun, "", "It cannot run: %s", exitText(e.Failure)))
	}
	for _, w := range e.Workers {
		if w.Phase == protocol.Silent {
			return append(findings, finding(WorkerLost, "", "The worker at %s sends no heartbeat. It is frozen, cut off or dead.", addr(w.Host, w.Port)))
		}
	}
	return findings
}

// crashLoop reports whether the latest exits are a loop, and the longest time between two of them.
func crashLoop(exits []protocol.TaskError) (looping bool, longestGap time.Duration) {
	events := 1
	for i := len(exits) - 1; i > 0 && events < loopExits; i-- {
		gap := exits[i].Time.Sub(exits[i-1].Time)
		if gap > loopGap {
			break
		}
		sameWorker := func(later protocol.TaskError) bool {
			return later.Host == exits[i-1].Host && later.Port == exits[i-1].Port
		}
		if gap >= sameEvent || slices.ContainsFunc(exits[i:], sameWorker) {
			events++
			longestGap = max(longestGap, gap)
		}
	}
	return events >= loopExits, longestGap
}

var goCrash = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)

// exitText puts a Supervisor's account of an exit on one line. If the account quotes the worker's
// output, the line has the last of it.
func exitText(cause string) string {
	how, output, printed := strings.Cut(cause, ", after printing:\n")
	if !printed {
		return firstLine(cause)
	}
	output = strings.TrimSpace(output)
	if crash := goCrash.FindString(output); crash != "" { // The lines after it are only a stack.
		return fmt.Sprintf("%s. It printed: %s", firstLine(how), firstLine(crash))
	}
	return fmt.Sprintf("%s. Its last log line: %s", firstLine(how), firstLine(output[strings.LastIndex(output, "\n")+1:]))
}

// recovery reports a recent rollback that no task caused, or a recent break between workers.
func (e Evidence) recovery() []figures.Finding {
	isRecent := func(w figures.Worker, f figures.Failure) bool { return !f.At.IsZero() && w.At.Sub(f.At) < remembered }
	if slices.ContainsFunc(e.Metrics, func(w figures.Worker) bool { return isRecent(w, w.Failure) && w.Failure.Component != "" }) {
		return nil // Package figures names that task.
	}
	for _, w := range e.Metrics {
		switch {
		case isRecent(w, w.Failure):
			return []figures.Finding{finding(RolledBack, "", "The topology rolled back %v ago: %s", seconds(w.At.Sub(w.Failure.At)), firstLine(w.Failure.Text))}
		case isRecent(w, w.Disconnect):
			return []figures.Finding{finding(WorkerLost, "", "The connection to a worker broke %v ago, so all open tuples are replayed: %s",
				seconds(w.At.Sub(w.Disconnect.At)), firstLine(w.Disconnect.Text))}
		}
	}
	return nil
}
