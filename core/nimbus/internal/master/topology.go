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

// A topology's exported fields are its record.
type topology struct {
	Format    int       `json:"format"`
	Number    int       `json:"number"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Submitted time.Time `json:"submitted"`
	Active    bool      `json:"active"`
	Revisions int       `json:"revisions"`

	Stage    stage         `json:"stage"`
	Deadline time.Time     `json:"deadline"` // of any stage but steady
	Wait     time.Duration `json:"wait"`     // for the drain that is to come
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

	errors       map[string][]protocol.TaskError // by component, oldest first
	runningSince time.Time                       // or zero
	renewed      time.Time                       // when its workers were last replaced for their binaries
}

// A deployment is a version with a placement.
type deployment struct {
	Version *Version         `json:"version"`
	Epoch   int64            `json:"epoch"`
	Seats   []seat           `json:"seats"`
	Owners  map[string][]int `json:"owners"`
	Reason  string           `json:"reason,omitempty"` // why it is short of workers
	Ran     bool             `json:"ran"`              // its tasks have all been open
	// Stranded says that its workers cannot connect, and that Nimbus has said it moves them no more.
	Stranded bool `json:"stranded,omitempty"`

	placement  *protocol.Placement // made when first needed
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

// strikes are what a topology's failing workers have cost it lately.
type strikes struct {
	Moves  int              `json:"moves"`
	Avoid  []scheduler.Slot `json:"avoid,omitempty"`
	Barred []scheduler.Slot `json:"barred,omitempty"`
}

func (t *topology) killed() bool { return t.Stage == killing || t.Stage == stopping }

// revising reports whether a user's change is under way, as against none, or one
// that only spreads the topology out.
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

func (m *Master) note(t *topology, now time.Time, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	t.Events = append(t.Events[max(0, len(t.Events)+1-keptEvents):], protocol.Event{Time: now, Text: text})
	m.out.Events = append(m.out.Events, Event{t.Name, text})
	m.save(t)
}
