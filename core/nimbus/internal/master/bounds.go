package master

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/nimbus/internal/autoscale"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

// sizes are a topology's workers, and its components' tasks.
type sizes struct {
	workers int
	tasks   []spec.Tasks
}

// workersByHand reports whether v's number of workers was given with a command, and not only in the topology.
func (v *Version) workersByHand() bool { return v.Overrides["topology.workers"] != nil }

// fitBounds reads v's autoscaling policy, and clamps v's sizes to its bounds. sized is the topology
// that v.Layout was made from. If strict is set, workers outside the bounds are refused instead.
func (v *Version) fitBounds(sized *spec.Topology, strict bool) (err error) {
	v.asked = sizes{v.Workers, v.Layout.Components}
	if v.Autoscale, err = autoscale.ReadPolicy(*sized, v.Layout); err != nil {
		return fmt.Errorf("topology %q: %w", sized.Name, err)
	}
	if v.Autoscale == nil {
		return nil
	}
	if err := v.checkBounds(protocol.Rebalance{Workers: v.Workers}); strict && err != nil {
		return err
	}
	v.Workers = v.Autoscale.Workers.Clamp(v.Workers)
	for i := range sized.Components {
		c := &sized.Components[i]
		c.Parallelism = v.Autoscale.Tasks[c.ID].Clamp(c.Parallelism)
	}
	v.Layout, err = sized.Layout()
	return err
}

// checkBounds refuses manually requested sizes that are outside autoscaling's bounds.
func (v *Version) checkBounds(r protocol.Rebalance) error {
	if v.Autoscale == nil {
		return nil
	}
	if bounds := v.Autoscale.Workers; r.Workers > 0 && bounds.Clamp(r.Workers) != r.Workers {
		return fmt.Errorf("autoscaling keeps the workers within %v: give -c topology.autoscale.workers another range, or off", bounds)
	}
	for _, id := range slices.Sorted(maps.Keys(r.Parallelism)) {
		if bounds, n := v.Autoscale.Tasks[id], r.Parallelism[id]; bounds.Clamp(n) != n {
			return tasksOutside(id, bounds)
		}
	}
	return nil
}

func tasksOutside(id string, bounds autoscale.Range) error {
	return fmt.Errorf("autoscaling keeps the tasks of %q within %v: give topology.autoscale.tasks another range, or off, where it is set", id, bounds)
}

// checkPartitioned is checkBounds for the spouts that are scaled because they report partitions,
// which only the running topology can tell.
func (m *Master) checkPartitioned(d *deployment, to *Version) error {
	if to.Autoscale == nil {
		return nil
	}
	for _, c := range to.Layout.Components {
		bounds := to.Autoscale.IfPartitioned[c.ID]
		resized := slices.ContainsFunc(d.Version.Layout.Components, func(old spec.Tasks) bool {
			return old.ID == c.ID && old.Count != c.Count && m.hasPartitions(d, old)
		})
		if resized && bounds.Clamp(c.Count) != c.Count {
			return protocol.Invalid.Errorf("%v", tasksOutside(c.ID, bounds))
		}
	}
	return nil
}

func (m *Master) hasPartitions(d *deployment, c spec.Tasks) bool {
	return slices.ContainsFunc(d.Seats, func(s seat) bool {
		report := &m.workers[s.Worker].report
		return report.Epoch == d.Epoch && slices.ContainsFunc(report.Loads, func(l protocol.TaskLoad) bool {
			return c.First <= l.Task && l.Task < c.First+c.Count && l.Partitions > 0
		})
	})
}

// overruled returns a warning if autoscaling has replaced any of the requested sizes.
func (v *Version) overruled() []string {
	var changes []string
	if v.Workers != v.asked.workers {
		changes = append(changes, fmt.Sprintf("its workers to %d in place of %d", v.Workers, v.asked.workers))
	}
	for i, asked := range v.asked.tasks {
		if c := v.Layout.Components[i]; c.Head == c.ID && c.Count != asked.Count {
			changes = append(changes, fmt.Sprintf("the tasks of %q to %d in place of %d", c.ID, c.Count, asked.Count))
		}
	}
	if v.Autoscale == nil || changes == nil {
		return nil
	}
	return []string{"autoscaling sets " + strings.Join(changes, ", and ")}
}

// inheritSizes returns v with old's sizes, wherever both versions are autoscaled. New code gets the same
// load as the old code, so it should not start small again. There are two exceptions: a spout that was
// scaled for its partitions, since the new spout may have none, and a manually given number of workers.
func (v *Version) inheritSizes(old *Version) *Version {
	if v.Autoscale == nil || old.Autoscale == nil {
		return v
	}
	r := protocol.Rebalance{Parallelism: map[string]int{}}
	if v.Autoscale.Workers.Max > 0 && !v.workersByHand() {
		r.Workers = v.Autoscale.Workers.Clamp(old.Workers)
	}
	for _, c := range old.Layout.Components {
		_, resized := old.Resized[c.ID]
		if bounds, scaled := v.Autoscale.Tasks[c.ID]; scaled && resized {
			r.Parallelism[c.ID] = bounds.Clamp(c.Count)
		}
	}
	if next, _, err := v.Rebalanced(r); err == nil {
		next.asked = v.asked
		return next
	}
	return v // It would have too many tasks in all.
}
