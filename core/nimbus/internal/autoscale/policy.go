package autoscale

import (
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
)

const (
	tasksKey     = "topology.autoscale.tasks"
	workersKey   = "topology.autoscale.workers"
	perWorkerKey = "topology.autoscale.tasks.per.worker"
	windowKey    = "topology.autoscale.window.secs"
	capKey       = "topology.max.task.parallelism"

	// maxTasks is the most that the engine allows a component.
	maxTasks = 4096
	maxInt   = 1<<31 - 1
)

// A Range is a minimum and a maximum number of tasks or workers. The zero value means no scaling.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

func (r Range) String() string { return fmt.Sprintf("%d-%d", r.Min, r.Max) }

// Clamp returns the number in r that is nearest to n. The zero Range returns n.
func (r Range) Clamp(n int) int {
	if r == (Range{}) {
		return n
	}
	return min(max(n, r.Min), r.Max)
}

// A Policy is a topology's autoscaling settings, worked out for each component.
type Policy struct {
	// Window is how long one measurement takes.
	Window time.Duration `json:"window"`
	// Tasks has the components that are scaled.
	Tasks map[string]Range `json:"tasks,omitempty"`
	// IfPartitioned has the spouts that are scaled only if they report partitions.
	// Without partitions, each task of a spout might emit the whole source.
	IfPartitioned map[string]Range `json:"if_partitioned,omitempty"`
	Workers       Range            `json:"workers"`
	// PerWorker is how many fully busy tasks one worker can run.
	PerWorker int `json:"per_worker"`
}

// ReadPolicy returns the policy of a topology whose Config has all its layers and has
// passed [config.Check]. It returns nil if autoscaling is off.
func ReadPolicy(t spec.Topology, layout spec.Layout) (*Policy, error) {
	defaults := config.Values(t.Config).Over(config.Defaults())
	r := defaults.Reader()
	p := &Policy{
		Window: r.Seconds(windowKey, 0), PerWorker: r.Int(perWorkerKey, 1, 1, maxInt),
		Tasks: map[string]Range{}, IfPartitioned: map[string]Range{},
	}
	p.Workers.Min, p.Workers.Max = r.Range(workersKey)
	_, most := r.Range(tasksKey)
	if most > maxTasks {
		return nil, fmt.Errorf("setting %s: a component can have at most %d tasks", tasksKey, maxTasks)
	}
	for _, placed := range layout.Components {
		if err := p.add(t.Component(placed.ID), placed.Head, defaults); err != nil {
			return nil, fmt.Errorf("component %q: %w", placed.ID, err)
		}
	}
	if most == 0 && len(p.Tasks) == 0 && p.Workers.Max == 0 {
		return nil, nil //nolint:nilnil // Off is no error.
	}
	return p, nil
}

func (p *Policy) add(c *spec.Component, head string, defaults config.Values) error {
	for _, key := range []string{workersKey, perWorkerKey, windowKey} {
		if c.Config[key] != nil {
			return fmt.Errorf("%s is a setting of the whole topology", key)
		}
	}
	r, own := config.Values(c.Config).Over(defaults).Reader(), c.Config[tasksKey] != nil
	least, most := r.Range(tasksKey)
	limit := r.Int(capKey, maxTasks, 1, maxInt)
	bounds := Range{min(least, limit), min(most, limit)}
	switch {
	case most == 0, java.Stateful(c):
	case most > maxTasks:
		return fmt.Errorf("setting %s: a component can have at most %d tasks", tasksKey, maxTasks)
	case own && head != c.ID:
		return fmt.Errorf("it has the none grouping, so it runs within the tasks of %q: set %s there", head, tasksKey)
	case own && !c.Spout && onlyGroupedBy(c, spec.Global, spec.All):
		return fmt.Errorf("its global or all grouping does not share its input among tasks, so %s cannot help it", tasksKey)
	case own:
		p.Tasks[c.ID] = bounds
	case c.Spout && c.Transient:
	case c.Spout:
		p.IfPartitioned[c.ID] = bounds
	case head == c.ID && !onlyGroupedBy(c, spec.Global, spec.All, spec.Direct, spec.Custom):
		p.Tasks[c.ID] = bounds
	}
	return nil
}

func onlyGroupedBy(c *spec.Component, kinds ...spec.Kind) bool {
	return !slices.ContainsFunc(c.Inputs, func(in spec.Input) bool { return !slices.Contains(kinds, in.Grouping.Kind) })
}
