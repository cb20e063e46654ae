package engine

import (
	"slices"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
)

// A level is how far some of a bolt's links have come in event time.
type level struct {
	// watermark is the least of the active links. If none is active it is the
	// greatest, so the order in which they went idle does not matter.
	watermark int64
	active    bool // active says that some link is neither idle nor finished.
	open      bool // open says that some link has not finished.
}

// levelOf returns the level of the links from one component, or of all links if source is nil.
func (b *bolt) levelOf(source *graph.Node) (l level) {
	least, greatest := int64(task.EndOfTime), int64(task.NoWatermark)
	for i := range b.links {
		in := &b.links[i]
		if source != nil && in.source != source {
			continue
		}
		greatest = max(greatest, in.watermark)
		l.open = l.open || !in.finished
		if !in.idle && !in.finished {
			least = min(least, in.watermark)
			l.active = true
		}
	}
	l.watermark = greatest
	if l.active {
		l.watermark = least
	}
	return l
}

// advanceWatermark fires the timers that the input's watermark has reached, and passes it on.
//
// An awaited input counts as active until it has finished. Its idle tasks are still
// skipped among themselves, since a task with no partition never has a watermark.
func (b *bolt) advanceWatermark() {
	all := b.levelOf(nil)
	if b.inputLevels != nil {
		for i, e := range b.Node.In {
			input := b.levelOf(e.From)
			b.inputLevels[i] = input
			if e.Awaited && input.open {
				all.watermark, all.active = min(all.watermark, input.watermark), true
			}
		}
	}
	idle := all.open && !all.active // A bolt whose inputs have all finished is not idle: its last tuples follow.
	if all.watermark > b.InputWatermark || idle {
		b.catchUp() // The tuples before this watermark may still be emitted, or set timers that it makes due.
		b.InputWatermark = max(b.InputWatermark, all.watermark)
	}
	if b.Keeper != nil {
		b.fire(b.EventTimers, b.InputWatermark, true)
	}
	b.FollowInput(idle)
}

// firstLevels returns the level of each input before any batch, or nil if n awaits none.
func firstLevels(n *graph.Node) []level {
	if !slices.ContainsFunc(n.In, func(e *graph.Edge) bool { return e.Awaited }) {
		return nil
	}
	return slices.Repeat([]level{{watermark: task.NoWatermark, active: true, open: true}}, len(n.In))
}
