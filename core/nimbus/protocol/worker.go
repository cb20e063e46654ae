package protocol

import (
	"time"

	"github.com/gust-stream/gust/core/spec"
)

// A WorkerReport is a worker process's heartbeat. It must go out however busy
// the tasks are.
type WorkerReport struct {
	Worker string // Worker is the id from the order.
	PID    int
	Epoch  int64 // Epoch is that of the placement that Phase is about, or 0.
	Phase  Phase
	Error  string // Error is the cause if Phase is Failed.
	Active bool   // Active is what its spouts were last told.
	// Prepared is the epoch of [Assignment.Next], once the worker is ready for it.
	Prepared int64

	Checkpoint int64
	Rollbacks  int
	Tasks      []TaskCounts
	// Errors are the latest few, oldest first. Nimbus ignores those it has seen.
	Errors []TaskError

	UptimeSecs int // The client fills in UptimeSecs.

	// Unreachable are the addresses of the peers of Epoch that it needs and has failed to connect to.
	Unreachable []string
	// Loads has each of its tasks, if [Assignment.Measure] is set.
	Loads []TaskLoad

	// Trial answers [Assignment.Trial]. A worker of an older release leaves it empty.
	Trial Trial
	// LastFailure is the cause of the last rollback, while Trial is pending.
	LastFailure string
}

// A Trial is how far a new version is with its first checkpoint.
type Trial string

// The states of a trial.
const (
	TrialPending Trial = "pending"
	// TrialPassed says that the checkpoint is uploaded. It is committed once [Assignment.Trial] is cleared.
	TrialPassed Trial = "passed"
)

// A TaskLoad is what autoscaling needs to know of a task. Times and counts are
// totals since the task opened.
type TaskLoad struct {
	Task int
	// Over is the total time. Busy is the time in its own code, and Blocked the time waiting for room downstream.
	Over, Busy, Blocked time.Duration
	Emitted             int64
	Received            map[string]int64 // Received is keyed by the sending component.
	// HotPercent is the part of its input that has one key, if that is most of it.
	HotPercent int
	// Backlog is how many tuples wait in a spout's source, or -1 if it does not say.
	Backlog int64
	// Partitions is how many of its source's partitions a spout reads, or 0 if it does not say.
	Partitions int
}

// A Phase is how far a worker is with a placement.
type Phase string

// The phases. Only Nimbus says Silent.
const (
	Starting Phase = "starting"
	Running  Phase = "running" // Every task of every worker has opened. A finite topology may have ended.
	Drained  Phase = "drained" // The worker was told to drain, and the last checkpoint is committed.
	Failed   Phase = "failed"
	Silent   Phase = "silent"
)

// TaskCounts are one task's totals.
type TaskCounts struct {
	Task   int
	Counts Counts
	// Latency is a bolt's mean time for a tuple, or a spout's mean time from emit to ack.
	Latency time.Duration
}

// Counts are exact totals since the last rollback.
type Counts struct {
	Emitted  int64 `json:"emitted"`
	Executed int64 `json:"executed"`
	Acked    int64 `json:"acked"`
	Failed   int64 `json:"failed"`
	Rejected int64 `json:"rejected"`
}

// A TaskError is something that went wrong in a worker.
type TaskError struct {
	Time      time.Time `json:"time"`
	Component string    `json:"component"` // Component is empty for an error of the worker as a whole.
	Task      int       `json:"task"`
	Text      string    `json:"text"`
	Host      string    `json:"host"` // Nimbus fills in Host and Port.
	Port      int       `json:"port"`
}

// An Assignment is all that a worker should do.
type Assignment struct {
	// Dismissed says that Nimbus has no such worker: it must close and exit. The
	// rest is then zero.
	Dismissed bool
	// Job is the same for the life of a worker id.
	Job Job
	// Current is what to run: a new epoch means close, and start again. It is nil
	// for a worker that has been started ahead of a change.
	Current *Placement
	// Next is what Current is likely to become, under another epoch. The worker
	// loads what it can for it, or nothing, and reports it as Prepared.
	Next   *Placement
	Active bool
	Drain  bool // Drain says to drain Current. It stays set until the epoch changes.

	Version string // Only the client uses Version.

	// Measure asks for [WorkerReport.Loads].
	Measure bool
	// Trial says that Job is a new version. The old version comes back unless the new one reaches a checkpoint.
	Trial bool
}

// A Job is a topology as a worker needs it.
type Job struct {
	ID string
	// Topology has the name, and the graph that the worker must have: see
	// [spec.Difference]. Unless its components are of class [spec.Program], the
	// worker builds it with its registry.
	Topology spec.Topology
	// Defaults go under the topology's configuration, and Overrides over it. The
	// latter include the checkpoint store, topology.name and storm.id.
	Defaults, Overrides spec.Config
}

// A Placement says which worker runs each task.
type Placement struct {
	Epoch       int64
	Self        int            // Self is this worker's index in Addrs.
	Addrs       []string       // Addrs has each worker's host:port.
	Owners      []uint16       // Owners has an index in Addrs for task 1, task 2 and so on.
	Parallelism map[string]int // Parallelism covers every component.
}

// Tasks returns the tasks of each of p.Addrs, ascending.
func (p *Placement) Tasks() [][]int {
	tasks := make([][]int, len(p.Addrs))
	for i, owner := range p.Owners {
		tasks[owner] = append(tasks[owner], i+1)
	}
	return tasks
}
