// Package figures defines the metrics of a running topology, as plain data, and makes
// findings from them. Counts are exact: no tuple is sampled for them.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package figures

import (
	"encoding/json"
	"slices"
	"time"
)

// A Worker is the metrics of one worker process at one moment.
type Worker struct {
	At time.Time `json:"at"`
	// Tasks is sorted by id. Some or all tasks are missing during a rollback.
	Tasks []Task `json:"tasks"`
	// Timeout is the topology's message time-out.
	Timeout    time.Duration `json:"timeout"`
	Checkpoint Checkpoint    `json:"checkpoint"`
	Rollbacks  int           `json:"rollbacks"`
	// Failure is the cause of the last rollback, if there has been one.
	Failure Failure `json:"failure,omitzero"`
	// ReportsHealth is false for a worker of an earlier release. Such a worker reports no outage, no spout's
	// error and no failed checkpoint.
	ReportsHealth bool `json:"reports_health,omitempty"`
	// Restarting says that the tasks are rolling back, or wait for another worker.
	Restarting bool `json:"restarting,omitempty"`
	// Disconnect is the last loss of another worker that caused no rollback.
	Disconnect Failure `json:"disconnect,omitzero"`
	// Unreachable has the addresses of the workers that this worker needs and cannot connect to.
	Unreachable []string `json:"unreachable,omitempty"`
	// DiskFull is an error's text if the disk of the worker's folder is full.
	DiskFull string `json:"disk_full,omitempty"`

	// A worker does not know the next two fields. The caller of [Diagnose] may set them to limit its advice.

	// MaxTasks has the most tasks that a rebalance would accept, by component. A limit of 0 is unknown.
	MaxTasks map[string]int `json:"-"`
	// CannotRebalance says that any rebalance would be refused now.
	CannotRebalance bool `json:"-"`
}

// A Checkpoint describes the last committed checkpoint. Only the worker that coordinates knows more than its id.
type Checkpoint struct {
	ID    uint64        `json:"id"`
	At    time.Time     `json:"at,omitzero"`
	Took  time.Duration `json:"took,omitzero"`
	Bytes int64         `json:"bytes,omitzero"` // Bytes is the size of all state, as stored.

	// Due is when the next checkpoint should begin. It is zero if there will be none.
	Due time.Time `json:"due,omitzero"`
	// WaitingFor says what the checkpoint in progress waits for.
	WaitingFor string `json:"waiting_for,omitempty"`
	// FailingSince is when checkpoints began to fail, or the store could first not be read. It is zero while
	// both work. Error is the latest failure.
	FailingSince time.Time `json:"failing_since,omitzero"`
	Error        string    `json:"error,omitempty"`
}

// A Failure is an error, with its time and its component.
type Failure struct {
	At        time.Time `json:"at"`
	Component string    `json:"component"` // Component is empty unless a task of this worker failed.
	Text      string    `json:"text"`
}

// A Task is one spout or bolt task.
type Task struct {
	ID        int    `json:"id"`
	Component string `json:"component"`
	Spout     bool   `json:"spout"`
	// Head is the component in whose goroutine the task runs. That is its own component, unless it is chained.
	Head   string  `json:"head"`
	Inputs []Input `json:"inputs,omitempty"`

	// Total counts from when the task opened. A rollback opens the task again. Recent covers
	// the last ten seconds, once [Worker.Compare] has set it.
	Total  Totals `json:"total"`
	Recent Totals `json:"recent"`

	Queued  int     `json:"queued"`  // Queued counts the tuples that wait for the task.
	Fill    float64 `json:"fill"`    // Fill is how full the task's fullest queue is, from 0 to 1.
	Pending int     `json:"pending"` // Pending counts a spout's tuples that are not yet acked.
	Held    int     `json:"held"`    // Held counts the tuples that a bolt has yet to ack or fail.
	// HeldFor is the age of the oldest held tuple, accurate to a second.
	HeldFor time.Duration `json:"held_for"`
	// StateBytes is the size of the task's keyed state in memory.
	StateBytes int64     `json:"state_bytes"`
	Watermark  time.Time `json:"watermark,omitzero"`
	// Partition is the slowest of the partitions from which the task sets its watermark.
	Partition Partition `json:"partition,omitzero"`
	// HotKey is the key that makes up most of the task's input, if there is such a key.
	HotKey HotKey `json:"hot_key,omitzero"`
	// Failure is the last failure that caused no rollback.
	Failure Failure  `json:"failure,omitzero"`
	Metrics []Metric `json:"metrics,omitempty"`

	// Stateless says that a bolt has no keyed state and no timers, and saves nothing.
	Stateless bool `json:"stateless,omitempty"`
	// InCall is how long the task's own code has been running without a return to the engine.
	InCall time.Duration `json:"in_call,omitempty"`
	// LoggedError is the last record that a spout has logged as an error.
	LoggedError Failure `json:"logged_error,omitzero"`
	// LastTimeout is when a spout's tree last timed out.
	LastTimeout time.Time `json:"last_timeout,omitzero"`
	// OutageOf names a service that the task waits for. Outage has the time of the first failure, and the
	// text of the latest.
	OutageOf string  `json:"outage_of,omitempty"`
	Outage   Failure `json:"outage,omitzero"`
}

// An Input is a stream that a bolt subscribes to.
type Input struct {
	Source  string `json:"source"`
	Stream  string `json:"stream"`
	Global  bool   `json:"global,omitempty"`  // Global says that every tuple goes to the bolt's first task.
	All     bool   `json:"all,omitempty"`     // All says that every tuple goes to each task.
	Partial bool   `json:"partial,omitempty"` // Partial says that each key goes to two tasks.

	// The next fields are set only for a bolt that waits for some input, as a join does.
	Awaited   bool          `json:"awaited,omitempty"` // Awaited says that the bolt waits for this input, which has not ended.
	Watermark time.Time     `json:"watermark,omitzero"`
	Moved     time.Duration `json:"moved,omitempty"` // Moved is how far the watermark has recently advanced.
}

// Totals are what a task has done over some time.
type Totals struct {
	Over     time.Duration `json:"over"`
	Emitted  int64         `json:"emitted"` // Emitted includes replays.
	Executed int64         `json:"executed"`
	Acked    int64         `json:"acked"`     // Acked counts a spout's tuple trees.
	Failed   int64         `json:"failed"`    // Failed counts a spout's trees, or a bolt's tuples.
	TimedOut int64         `json:"timed_out"` // TimedOut counts the spout's failures that were time-outs.
	Rejected int64         `json:"rejected"`
	Received []int64       `json:"received,omitempty"` // Received counts the tuples of each input.

	// Busy is the time in the task's own code. Blocked is the time spent waiting for room downstream.
	Busy    time.Duration `json:"busy"`
	Blocked time.Duration `json:"blocked"`
	// Latency is a bolt's time for each tuple. Every tuple of a batch gets the batch's mean time.
	// For a spout, it is the time from emit to ack, for at most a thousand trees a second.
	Latency Histogram `json:"latency,omitempty"`
}

// Load returns the share of the time in which the task was busy.
func (t Totals) Load() float64 { return min(1, t.PerSecond(int64(t.Busy))/float64(time.Second)) }

// PerSecond turns one of t's counts into a rate.
func (t Totals) PerSecond(count int64) float64 {
	if t.Over <= 0 {
		return 0
	}
	return float64(count) / t.Over.Seconds()
}

// Plus returns the totals of two tasks of one component, over the longer time.
func (t Totals) Plus(u Totals) Totals {
	sum := t.add(u, 1)
	sum.Over = max(t.Over, u.Over)
	return sum
}

// Since returns what has been added to a task's earlier totals.
func (t Totals) Since(earlier Totals) Totals { return t.add(earlier, -1) }

func (t Totals) add(u Totals, sign int64) Totals {
	received := make([]int64, max(len(t.Received), len(u.Received)))
	copy(received, t.Received)
	for i, n := range u.Received {
		received[i] += sign * n
	}
	d := time.Duration(sign)
	return Totals{
		t.Over + d*u.Over, t.Emitted + sign*u.Emitted, t.Executed + sign*u.Executed, t.Acked + sign*u.Acked, t.Failed + sign*u.Failed,
		t.TimedOut + sign*u.TimedOut, t.Rejected + sign*u.Rejected, received, t.Busy + d*u.Busy, t.Blocked + d*u.Blocked, t.Latency.add(u.Latency, sign),
	}
}

// A Partition is a source of event time, such as a file or a Kafka partition.
type Partition struct {
	Name   string    `json:"name"`
	Newest time.Time `json:"newest,omitzero"` // Newest is the latest event time of the partition's tuples.
	// Front is the newest time of any of the task's partitions.
	Front time.Time `json:"front,omitzero"`
	// Moved and FrontMoved are how far Newest and Front have recently advanced.
	Moved      time.Duration `json:"moved"`
	FrontMoved time.Duration `json:"front_moved"`
	// Awaited says that a bolt downstream waits for the partition, so it is never skipped as idle.
	Awaited bool `json:"awaited,omitempty"`
}

// A HotKey is a frequent key, with its share of a task's input. One tuple of each batch is sampled for it.
type HotKey struct {
	Key   string  `json:"key"`
	Share float64 `json:"share"`
}

// A Metric is a counter or a gauge that a component has defined itself.
type Metric struct {
	Name    string            `json:"name"`
	Labels  map[string]string `json:"labels,omitempty"`
	Counter bool              `json:"counter,omitempty"` // Counter is false for a gauge.
	Value   float64           `json:"value"`
}

// KafkaLag names the gauge of the committed records that a Kafka spout has yet to
// emit. Its labels are topic and partition.
const KafkaLag = "kafka_lag"

// Backlog names the gauge in which any spout may give the number of tuples that wait
// in its source. Autoscaling reads it.
const Backlog = "backlog"

// DRPCShared names the gauge of the other topologies that serve a spout's DRPC
// function too. The label "function" names the function, and "other" names the other topology.
const DRPCShared = "drpc_shared"

// Compare sets the recent values in w, from the same worker's earlier metrics. If a task has
// opened since then, all its totals are recent.
func (w *Worker) Compare(earlier Worker) {
	for i := range w.Tasks {
		t := &w.Tasks[i]
		at, found := slices.BinarySearchFunc(earlier.Tasks, t.ID, func(t Task, id int) int { return t.ID - id })
		t.Recent = t.Total
		if !found || t.Total.Over < w.At.Sub(earlier.At) {
			continue
		}
		old := earlier.Tasks[at]
		for j, in := range old.Inputs[:min(len(old.Inputs), len(t.Inputs))] {
			if !in.Watermark.IsZero() {
				t.Inputs[j].Moved = t.Inputs[j].Watermark.Sub(in.Watermark)
			}
		}
		t.Recent = t.Total.Since(old.Total)
		if !old.Partition.Front.IsZero() {
			t.Partition.FrontMoved = t.Partition.Front.Sub(old.Partition.Front)
			t.Partition.Moved = t.Partition.Newest.Sub(old.Partition.Newest)
		}
	}
}

// A Tuple is a tuple that a tap has captured.
type Tuple struct {
	At     time.Time `json:"at"`
	Task   int       `json:"task"`
	Stream string    `json:"stream"`
	Fields []string  `json:"fields"`
	// Values are in the order of Fields. A value of over a KiB becomes truncated text.
	Values []json.RawMessage `json:"values"`
}
