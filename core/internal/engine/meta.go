package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/upgrade"
	"github.com/gust-stream/gust/internal/deadletter"
)

// metaVersion covers meta, and the layout of the keys and values of state.
// Version 1 is read too: it has no attachments, and its timers are moved when they are opened.
const metaVersion = 2

// meta is what a checkpoint holds beside keyed state. A nil meta is a fresh start.
type meta struct {
	Version    int                   `json:"version"`
	Topology   string                `json:"topology"`
	Pins       map[string]string     `json:"pins,omitempty"`
	Components map[string][]taskMeta `json:"components"`
	// Shapes has the shape of each keyed bolt. An older release wrote no shapes.
	Shapes map[string]*upgrade.Shape `json:"shapes,omitempty"`
	// LetterFiles maps blob names to the attachments of dead letters, until they are published.
	// Version 1 has their content in Letters instead.
	LetterFiles map[string]string `json:"letterFiles,omitempty"`
	Letters     map[string][]byte `json:"letters,omitempty"`
	// Replayed says which dead letters this checkpoint has replayed. It is kept until it is published.
	Replayed *deadletter.Record `json:"replayed,omitempty"`
	// Scrub says that a task has asked for a scrub, which is not yet complete.
	Scrub bool `json:"scrub,omitempty"`

	match upgrade.Match // match pairs the checkpoint with the plan that resumes from it.
}

type taskMeta struct {
	Positions map[string][]byte `json:"positions,omitempty"`
	Pending   []byte            `json:"pending,omitempty"`
	// These attachments replace the two above if they are large.
	PositionsFile string   `json:"positionsFile,omitempty"`
	PendingFile   string   `json:"pendingFile,omitempty"`
	Names         []string `json:"names,omitempty"` // Names lists the names in PositionsFile, unless there are too many.

	Watermark int64 `json:"watermark"`
	Finished  bool  `json:"finished,omitempty"`
	Keyed     bool  `json:"keyed,omitempty"`
}

// saved reports whether dropping the task's component would lose anything.
func (t taskMeta) saved() bool {
	return t.Keyed || len(t.Positions) > 0 || len(t.Pending) > 0 || t.PositionsFile != "" || t.PendingFile != ""
}

func clonePositions(positions map[string][]byte) map[string][]byte {
	cloned := make(map[string][]byte, len(positions))
	for name, position := range positions {
		cloned[name] = slices.Clone(position)
	}
	return cloned
}

func decodeMeta(encoded []byte) (*meta, error) {
	m := new(meta)
	if err := json.Unmarshal(encoded, m); err != nil {
		return nil, err
	}
	if m.Version < 1 || m.Version > metaVersion {
		return nil, fmt.Errorf("its format has version %d, and this build reads up to %d", m.Version, metaVersion)
	}
	return m, nil
}

// matchPlan decides what each of a plan's components resumes from, or refuses the plan.
func (m *meta) matchPlan(ctx context.Context, plan *graph.Plan) error {
	if m.Topology != plan.Name {
		return fmt.Errorf("it holds the topology %q, not %q", m.Topology, plan.Name)
	}
	var faults upgrade.Refusal
	stored := m.stored()
	m.match, faults = upgrade.MatchPlan(plan, stored)
	// A bolt that may be dropped starts empty if it would refuse its state. That must be known before it opens.
	for _, n := range plan.Nodes {
		origin, _ := m.origin(n)
		if len(faults) == 0 && origin != "" && slices.Contains(plan.Upgrades.Drops, n.ID) && m.refusesByShape(ctx, plan, n) {
			unfit := stored.Components[origin]
			unfit.Unfit = true
			stored.Components[origin] = unfit
			m.match, faults = upgrade.MatchPlan(plan, stored)
		}
	}
	return faults.Err()
}

func (m *meta) stored() upgrade.Stored {
	stored := upgrade.Stored{Components: map[string]upgrade.Component{}, Pins: m.Pins}
	for id, tasks := range m.Components {
		stored.Components[id] = upgrade.Component{Keyed: m.keyed(id), Saved: slices.ContainsFunc(tasks, taskMeta.saved), Shape: m.Shapes[id]}
	}
	return stored
}

func (m *meta) keyed(id string) bool {
	return slices.ContainsFunc(m.Components[id], func(t taskMeta) bool { return t.Keyed })
}

// pins returns the values of a plan's pinned settings.
func (m *meta) pins(plan *graph.Plan) (map[string]string, error) {
	if m != nil {
		return m.match.Pins, nil
	}
	match, faults := upgrade.MatchPlan(plan, upgrade.Stored{})
	return match.Pins, faults.Err()
}

// origin returns the id under which a component is stored, or "", and its shape, or nil.
func (m *meta) origin(n *graph.Node) (string, *upgrade.Shape) {
	if m == nil {
		return "", nil
	}
	id := m.match.Origins[n.ID]
	return id, m.Shapes[id]
}

func (m *meta) tasks(n *graph.Node) []taskMeta {
	if id, _ := m.origin(n); id != "" {
		return m.Components[id]
	}
	return nil
}

// task returns one task's watermark and whether it has finished, at whatever parallelism the meta was saved.
//
// A keyed task takes the greatest saved watermark, since some key's windows have closed up to
// that time. Any other task takes the least, since it may get its input from the slowest source.
func (m *meta) task(n *graph.Node, index int) taskMeta {
	share := taskMeta{Watermark: task.NoWatermark, Finished: m.finished(n, index)}
	for i, t := range m.tasks(n) {
		if i == 0 || (t.Watermark > share.Watermark) == n.Keyed {
			share.Watermark = t.Watermark
		}
	}
	return share
}

// finished reports whether a task has closed its results. If the parallelism has changed, it judges by
// the old tasks. Chained tasks end one by one, with their producers, so all must have finished.
// Other tasks end together, but only some may have had results to close, so one is enough.
func (m *meta) finished(n *graph.Node, index int) bool {
	switch tasks := m.tasks(n); {
	case len(tasks) == n.Parallelism:
		return tasks[index].Finished
	case n.Chained && slices.ContainsFunc(tasks, func(t taskMeta) bool { return !t.Finished }):
		return false
	}
	return m.anyFinished(n)
}

func (m *meta) anyFinished(n *graph.Node) bool {
	return slices.ContainsFunc(m.tasks(n), func(t taskMeta) bool { return t.Finished })
}

// sealedBy returns a finished bolt that a spout task's tuples would reach, or "".
func (m *meta) sealedBy(spout *graph.Node, index int) string {
	seen := map[*graph.Node]bool{}
	for todo := []*graph.Node{spout}; spout.Spout && len(todo) > 0; todo = todo[1:] {
		for _, e := range todo[0].Out {
			if m.anyFinished(e.To) && (!e.To.Chained || m.finished(e.To, index%e.To.Parallelism)) {
				return e.To.ID
			}
			if !seen[e.To] {
				seen[e.To] = true
				todo = append(todo, e.To)
			}
		}
	}
	return ""
}
