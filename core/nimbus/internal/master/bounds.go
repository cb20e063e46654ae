package master

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gust-stream/gust/core/nimbus/internal/autoscale"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

// fitBounds reads v's autoscaling policy, and brings its sizes within that. sized is
// the topology that v.Layout was made from.
func (v *Version) fitBounds(sized *spec.Topology) (err error) {
	if v.Autoscale, err = autoscale.ReadPolicy(*sized, v.Layout); err != nil {
		return fmt.Errorf("topology %q: %w", sized.Name, err)
	}
	if v.Autoscale == nil {
		return nil
	}
	v.Workers = v.Autoscale.Workers.Clamp(v.Workers)
	for i := range sized.Components {
		c := &sized.Components[i]
		c.Parallelism = v.Autoscale.Tasks[c.ID].Clamp(c.Parallelism)
	}
	v.Layout, err = sized.Layout()
	return err
}

// checkBounds refuses sizes that are asked for by hand, and that autoscaling's bounds would undo.
func (v *Version) checkBounds(r protocol.Rebalance) error {
	if v.Autoscale == nil {
		return nil
	}
	if bounds := v.Autoscale.Workers; r.Workers > 0 && bounds.Clamp(r.Workers) != r.Workers {
		return fmt.Errorf("autoscaling keeps the workers within %v: give -c topology.autoscale.workers another range, or off", bounds)
	}
	for _, id := range slices.Sorted(maps.Keys(r.Parallelism)) {
		if bounds, n := v.Autoscale.Tasks[id], r.Parallelism[id]; bounds.Clamp(n) != n {
			return fmt.Errorf("autoscaling keeps the tasks of %q within %v: give topology.autoscale.tasks another range, or off, where it is set", id, bounds)
		}
	}
	return nil
}

// inheritSizes returns v with those of old's sizes that autoscaling has in its care in both.
// New code meets the same load as the old, so it should not start small again. A spout that was
// scaled for its partitions does, since the new one may have none.
func (v *Version) inheritSizes(old *Version) *Version {
	if v.Autoscale == nil || old.Autoscale == nil {
		return v
	}
	r := protocol.Rebalance{Parallelism: map[string]int{}}
	if v.Autoscale.Workers.Max > 0 {
		r.Workers = v.Autoscale.Workers.Clamp(old.Workers)
	}
	for _, c := range old.Layout.Components {
		_, resized := old.Resized[c.ID]
		if bounds, scaled := v.Autoscale.Tasks[c.ID]; scaled && resized {
			r.Parallelism[c.ID] = bounds.Clamp(c.Count)
		}
	}
	if next, _, err := v.Rebalanced(r); err == nil {
		return next
	}
	return v // It would have too many tasks in all.
}
