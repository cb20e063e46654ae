package master

import (
	"fmt"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/scheduler"
)

// A stage is how far a topology is with a change.
//
//	steady → preparing → draining → trying → steady
//	any → killing → stopping → gone
type stage string

const (
	steady stage = "steady"
	// Current runs on, while Next's code is fetched and its new workers start.
	preparing stage = "preparing"
	// Current commits its last checkpoint, after which Next takes its place.
	draining stage = "draining"
	// Current is a new revision, and gives way to Fallback if it cannot start.
	trying stage = "trying"
	// Current drains for the last time.
	killing stage = "killing"
	// Its orders are withdrawn, and its name is free once the processes have gone.
	stopping stage = "stopping"
)

// A topology is Nimbus's state for one topology. Its exported fields are its stored record.
type topology struct {
	Format    int       `json:"format"`
	Number    int       `json:"number"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Submitted time.Time `json:"submitted"`
	Active    bool      `json:"active"`
	Revisions int       `json:"revisions"`

	Stage    stage         `json:"stage"`
	Deadline time.Time     `json:"deadline"` // Deadline applies to every stage except steady.
	Wait     time.Duration `json:"wait"`     // Wait limits the coming drain.
	Current  *deployment   `json:"current"`
	Next     *deployment   `json:"next,omitempty"`
	Fallback *Version      `json:"fallback,omitempty"`

	Rejected  int              `json:"rejected,omitempty"`
	Rejection string           `json:"rejection,omitempty"`
	Strikes   strikes          `json:"strikes"`
	Splits    splits           `json:"splits,omitzero"`
	Scaling   scaling          `json:"scaling,omitzero"`
	Tally     tally            `json:"tally,omitzero"`
	Events    []protocol.Event `json:"events"`

	errors       map[string][]protocol.TaskError // errors is keyed by component, oldest first.
	runningSince time.Time                       // runningSince is zero while the topology is not running.
	renewed      time.Time                       // renewed is when its workers were last replaced for their binaries.
}

// A deployment is a version with a placement.
type deployment struct {
	Version *Version         `json:"version"`
	Epoch   int64            `json:"epoch"`
	Seats   []seat           `json:"seats"`
	Owners  map[string][]int `json:"owners"`
	Reason  string           `json:"reason,omitempty"` // Reason is why it has too few workers.
	Ran     bool             `json:"ran"`              // Ran says that all its tasks have been open.
	// Stranded says that its workers cannot connect, and that Nimbus has reported that it will not move them again.
	Stranded bool `json:"stranded,omitempty"`

	placement  *protocol.Placement // placement is made when it is first needed.
	complaints complaints
}

// A seat is one worker process's place. It passes from one deployment to the
// next for as long as the process can stay.
type seat struct {
	Worker string         `json:"worker"`
	Slot   scheduler.Slot `json:"slot"`
	Host   string         `json:"host"`
}

func (s seat) String() string { return fmt.Sprintf("the worker at %s", s.addr()) }

// strikes record a topology's recent worker failures: the moves that they caused, and the slots to stay away from.
type strikes struct {
	Moves  int              `json:"moves"`
	Avoid  []scheduler.Slot `json:"avoid,omitempty"`
	Barred []scheduler.Slot `json:"barred,omitempty"`
}

func (t *topology) killed() bool { return t.Stage == killing || t.Stage == stopping }

// revising reports whether a new revision is under way. A change that
// only spreads the topology over more slots is not a revision.
func (t *topology) revising() bool {
	return t.Stage == trying || t.Next != nil && t.Next.Version.Revision != t.Current.Version.Revision
}

// onTrial reports whether new code runs, which has yet to show that it works.
func (t *topology) onTrial() bool {
	return t.Stage == trying && t.Current.Version.Job != t.Fallback.Job
}

func (t *topology) status() protocol.Status {
	switch {
	case t.killed():
		return protocol.Killed
	case t.Stage != steady:
		return protocol.Rebalancing
	case t.Active:
		return protocol.Active
	}
	return protocol.Inactive
}

func (m *Master) enter(t *topology, next stage, deadline time.Time) {
	t.Stage, t.Deadline = next, deadline
	m.save(t)
}

const keptEvents = 50

func (m *Master) addEvent(t *topology, now time.Time, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	t.Events = append(t.Events[max(0, len(t.Events)+1-keptEvents):], protocol.Event{Time: now, Text: text})
	m.out.Events = append(m.out.Events, Event{t.Name, text})
	m.save(t)
}
