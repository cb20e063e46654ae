package master

import (
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/wire"
)

// maxParallelism returns the most tasks that a rebalance of only that component would accept, by component.
// It follows the checks of [Version.Rebalanced], which cost too much to try for every description.
func (v *Version) maxParallelism() map[string]int {
	topology := v.Topology
	topology.Config = v.Config()
	chained := map[string]int{} // The number of components in each chain, by its head.
	for _, c := range v.Layout.Components {
		chained[c.Head]++
	}
	fixed := map[string]bool{} // The heads of chains with a Java bolt that keeps state by task.
	lastFixedID := 0           // Java state holds this task id, so no component before it may grow.
	for i := range topology.Components {
		c := &topology.Components[i]
		if !java.Stateful(c) {
			continue
		}
		fixed[v.tasksOf(c.ID).Head] = true
		for _, id := range java.IDsInState(&topology, c) {
			lastFixedID = max(lastFixedID, v.tasksOf(id).First)
		}
	}
	for _, c := range v.Layout.Components {
		fixed[c.Head] = fixed[c.Head] || c.First < lastFixedID
	}
	limits, spare := map[string]int{}, graph.MaxTasks-v.Layout.Count()
	for _, c := range v.Layout.Components {
		limits[c.ID] = c.Count
		if c.Head != c.ID || fixed[c.ID] {
			continue
		}
		limit := min(tuple.Groups, c.Count+spare/chained[c.ID])
		if v.Autoscale != nil {
			limit = v.Autoscale.Tasks[c.ID].Clamp(limit)
		}
		limits[c.ID] = wire.Tasks(topology.Component(c.ID), topology.Config, map[string]int{c.ID: limit})
	}
	return limits
}
