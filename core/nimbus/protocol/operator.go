package protocol

import (
	"time"

	"github.com/gust-stream/gust/core/spec"
)

// A Submission asks for a topology to run.
type Submission struct {
	Topology  spec.Topology
	Overrides spec.Config // Overrides come from the command line, and override the topology's own settings.
	// Program and Archive are the locations of uploads, or empty. Without a
	// program, the workers are the Supervisors' own gust.
	Program, Archive string
	Args             []string
	Dir              string
	Inactive         bool
	// Replace lets it take the place of a running topology with the same name.
	Replace bool
	// Jars are the locations of uploads that follow Archive on the class path of Java components.
	Jars []string
}

// A Receipt says that a submission or a rebalance is accepted and stored.
type Receipt struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Revision int      `json:"revision"`
	Warnings []string `json:"warnings"`
}

// DefaultWait lets a drain take as long as the topology's message time-out.
const DefaultWait time.Duration = -1

// A Rebalance changes a topology's size. A zero field leaves that size as it is.
type Rebalance struct {
	Name        string
	Wait        time.Duration // Wait is the longest that the drain may take, or DefaultWait.
	Workers     int
	Parallelism map[string]int
	Overrides   spec.Config
}

// Status is a topology's status, in Storm's words.
type Status string

// The statuses. A topology is also Rebalancing while it is being replaced.
const (
	Active      Status = "ACTIVE"
	Inactive    Status = "INACTIVE"
	Rebalancing Status = "REBALANCING"
	Killed      Status = "KILLED"
)

// A Cluster lists the Supervisors and the topologies that Nimbus knows.
type Cluster struct {
	UptimeSecs  int              `json:"uptime_secs"`
	Supervisors []SupervisorInfo `json:"supervisors"` // Supervisors has only the live ones.
	Topologies  []Summary        `json:"topologies"`
	Nimbuses    []string         `json:"nimbuses"` // Nimbuses has their addresses, the leader's first.
}

// SupervisorInfo describes a machine.
type SupervisorInfo struct {
	ID         string `json:"id"`
	Host       string `json:"host"`
	Addr       string `json:"addr"`
	Platform   string `json:"platform"`
	UptimeSecs int    `json:"uptime_secs"`
	Slots      int    `json:"slots"`
	Used       int    `json:"used"`
	Problem    string `json:"problem,omitempty"` // Problem is why it gets no workers.
	Drained    bool   `json:"drained"`
	// Java says that it can run Java components, and otherwise JavaProblem says why not.
	Java        bool   `json:"java"`
	JavaProblem string `json:"java_problem,omitempty"`
}

// A Summary describes a topology in one line.
type Summary struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Status     Status `json:"status"`
	UptimeSecs int    `json:"uptime_secs"`
	Workers    int    `json:"num_workers"`
	Tasks      int    `json:"num_tasks"`
	// Running says that no change is under way, and every worker runs as told.
	Running bool `json:"running"`
	// Failure is why it cannot run, such as a worker's error or lost code.
	Failure string `json:"failure,omitempty"`
	// Scheduling is why it has fewer workers than it asks for, or which of them cannot reach each other.
	Scheduling string `json:"scheduling,omitempty"`
}

// A Description is all that Nimbus knows of a topology.
type Description struct {
	Summary
	// Revision is the revision that runs. Each submission and rebalance makes a new revision.
	Revision int `json:"revision"`
	// Rejected is the last revision that could not start, and Rejection is why.
	Rejected   int             `json:"rejected,omitempty"`
	Rejection  string          `json:"rejection,omitempty"`
	Epoch      int64           `json:"epoch"`
	Checkpoint int64           `json:"checkpoint"`
	Rollbacks  int             `json:"rollbacks"`
	Launch     Launch          `json:"launch"`
	Components []ComponentInfo `json:"components"`
	Workers    []WorkerInfo    `json:"workers"`
	Errors     []TaskError     `json:"errors"` // Errors has the last ten of each component, newest first.
	Events     []Event         `json:"events"` // Events has the latest events, oldest first.
	Warnings   []string        `json:"warnings"`
	// Autoscaling says in sentences what autoscaling does now, and what holds it back. It is empty if that is off.
	Autoscaling []string `json:"autoscaling,omitempty"`
	// Restarts counts the workers that have ended unexpectedly, or were lost with their machines.
	// It and Rollbacks are totals since the submission.
	Restarts int `json:"restarts"`
	// Exits are the latest of those restarts, oldest first. Only the last has a text.
	Exits []TaskError `json:"exits,omitempty"`
	// At is the time of the description, on the clock that timed the exits.
	At time.Time `json:"at,omitzero"`
}

// ComponentInfo describes a spout or a bolt.
type ComponentInfo struct {
	ID          string `json:"id"`
	Spout       bool   `json:"spout"`
	FirstTask   int    `json:"first_task"`
	Parallelism int    `json:"parallelism"`
	Counts      Counts `json:"counts"`
	// MaxParallelism is the most tasks that a rebalance would give it, or 0 if that is not known.
	MaxParallelism int `json:"max_parallelism,omitempty"`
}

// WorkerInfo describes a worker.
type WorkerInfo struct {
	ID             string `json:"id"`
	Supervisor     string `json:"supervisor"`
	SupervisorAddr string `json:"supervisor_addr"`
	Host           string `json:"host"`
	Port           int    `json:"port"`
	PID            int    `json:"pid"`
	Phase          Phase  `json:"phase"`
	UptimeSecs     int    `json:"uptime_secs"`
	Crashes        int    `json:"crashes"`
	Error          string `json:"error,omitempty"`
	Tasks          []int  `json:"tasks"`
}

// An Event is something that Nimbus did to a topology, with its cause.
type Event struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}
