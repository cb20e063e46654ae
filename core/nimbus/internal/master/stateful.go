package master

import (
	"fmt"
	"slices"

	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
)

const statefulRemedy = "change the workers instead, or kill and purge the topology and submit it again"

// checkStateful refuses a change after which a Java bolt would not find its state. Gust cannot read
// the bolt's keys, so it cannot know which task should get each key.
func (v *Version) checkStateful(old *Version) error {
	before := old.Topology
	before.Config = old.Config()
	for i := range before.Components {
		c := &before.Components[i]
		if next := v.Topology.Component(c.ID); next == nil || !java.Stateful(next) || !java.Stateful(c) {
			continue
		}
		if was, is := old.tasksOf(c.ID), v.tasksOf(c.ID); was.Count != is.Count {
			return fmt.Errorf("the Java bolt %q keeps its state by task, so its %d tasks cannot become %d: %s", c.ID, was.Count, is.Count, statefulRemedy)
		}
		for _, id := range java.IDsInState(&before, c) {
			if was, is := old.tasksOf(id), v.tasksOf(id); is.First != was.First || is.Count < was.Count {
				return fmt.Errorf("the state of the Java bolt %q holds the task ids of %q, which this would change: %s", c.ID, id, statefulRemedy)
			}
		}
	}
	return nil
}

// tasksOf returns a component's tasks, or the zero value if there is no such component.
func (v *Version) tasksOf(id string) spec.Tasks {
	if at := slices.IndexFunc(v.Layout.Components, func(c spec.Tasks) bool { return c.ID == id }); at >= 0 {
		return v.Layout.Components[at]
	}
	return spec.Tasks{}
}
