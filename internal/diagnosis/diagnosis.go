// Package diagnosis says whether a topology works. The commands, the console and the
// metrics for Prometheus all show the result of [Diagnose], so they agree.
//
// The absence of findings proves nothing: a topology that has stopped in a way that no
// rule foresaw has none either. So a topology is [Healthy] or [Idle] only if every task
// shows that it makes progress, or has nothing to do. Otherwise the verdict names the
// evidence that is missing.
package diagnosis

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// Evidence is all that is known of a topology at one moment.
type Evidence struct {
	protocol.Description
	// NimbusDown says that the description is an old one, so only the workers' addresses are of use.
	NimbusDown bool
	// Local says that the topology runs in one process, which cannot be rebalanced.
	Local bool
	// Metrics are from the workers that answered, and Unanswered is why the others did not.
	Metrics    []figures.Worker
	Unanswered error
}

// A State is a verdict in one word.
type State string

// The states. Only the first two mean "no fault found".
const (
	Healthy  State = "healthy"  // It makes progress.
	Idle     State = "idle"     // It has nothing to do.
	Faulty   State = "faulty"   // It has findings.
	Starting State = "starting" // Its tasks are not all open, or have only just opened.
	Changing State = "changing" // It is being rebalanced, replaced or killed.
	Inactive State = "inactive" // It is deactivated.
	Unknown  State = "unknown"  // It has no finding, and no proof that it works.
)

// States lists every state.
var States = []State{Healthy, Idle, Faulty, Starting, Changing, Inactive, Unknown}

// A Verdict is a state, with its reason in sentences.
type Verdict struct {
	State State  `json:"state"`
	Text  string `json:"text"`
}

// A Result is a verdict with its findings. It has findings if, and only if, it is [Faulty].
type Result struct {
	Verdict  Verdict
	Findings []figures.Finding
}

// The kinds of finding, in addition to those of package figures.
const (
	CannotRun         figures.Kind = "cannot-run"
	Unassigned        figures.Kind = "unassigned"
	CrashLoop         figures.Kind = "crash-loop"
	WorkerLost        figures.Kind = "worker-lost"
	Unreachable       figures.Kind = "unreachable"
	RolledBack        figures.Kind = "rolled-back"
	DiskFull          figures.Kind = "disk-full"
	CheckpointFailing figures.Kind = "checkpoint-failing"
	CheckpointOverdue figures.Kind = "checkpoint-overdue"
	Outage            figures.Kind = "outage"
	TimingOut         figures.Kind = "timing-out"
)

// Kinds lists every kind of finding.
var Kinds = []figures.Kind{
	CannotRun, Unassigned, CrashLoop, WorkerLost, Unreachable, RolledBack, DiskFull, CheckpointFailing, CheckpointOverdue, Outage, TimingOut,
	figures.Failing, figures.Rejecting, figures.Holding, figures.Stuck, figures.Hot, figures.Bottleneck, figures.Stalled, figures.Shared,
	figures.Waiting, figures.KeyTypes,
}

const (
	// leastEvidence keeps a start, or one failed try, from deciding the verdict.
	leastEvidence = 2 * time.Second
	// longWait is the time without progress from which a task or a checkpoint is in doubt.
	longWait = 10 * time.Second
	// remembered is how long a failure stays a finding. It outlasts the longest back-off, so
	// a fault that repeats is a finding all the time.
	remembered = 30 * time.Second
)

// Diagnose returns a topology's verdict and findings. Causes come before their effects.
func Diagnose(e Evidence) Result {
	findings := slices.Concat(e.workerFindings(), e.checkpointFindings(), e.taskFindings())
	if len(findings) > 0 {
		return Result{Verdict{Faulty, findings[0].Text}, findings}
	}
	return Result{Verdict: e.verdict()}
}

func finding(kind figures.Kind, component, format string, args ...any) figures.Finding {
	return figures.Finding{Kind: kind, Component: component, Text: fmt.Sprintf(format, args...)}
}

// since describes a time on a worker's clock, which need not agree with the reader's.
func since(w figures.Worker, began time.Time) string {
	return fmt.Sprintf("since %s (%v ago)", began.UTC().Format(time.RFC3339), seconds(w.At.Sub(began)))
}

func seconds(d time.Duration) time.Duration { return d.Round(time.Second) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return fmt.Sprintf("%.500s", cmp.Or(line, "no cause is known"))
}

func addr(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
