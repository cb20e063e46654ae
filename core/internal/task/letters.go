package task

import (
	"fmt"
	"runtime/debug"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A DeadLetter is a tuple that a bolt has rejected, or whose spout has run out of retries.
type DeadLetter struct {
	// Component and Task are where it failed. For a spout's tuple, that is usually a bolt.
	Component string
	Task      int
	Input     *graph.Edge // Input is nil for a spout's tuple.
	Source    *graph.Node
	Stream    *graph.Stream
	Values    []tuple.Value
	Cause     string
}

// DeadLetter gives a dead letter to the host, and emits it on the task's stream for them, anchored as given.
func (t *Task) DeadLetter(letter *DeadLetter, anchors []tuple.Anchor) {
	t.Rejected++
	t.unstoredLetters = !t.Plan.Settings.ExactlyOnce
	t.Host.KeepDeadLetter(t, letter)
	byName := named(letter.Stream.Fields, letter.Values)
	values, err := tuple.Of(byName)
	if err != nil {
		values = tuple.String(fmt.Sprint(byName)) // As a map it would be one level too deep.
	}
	row := []tuple.Value{
		tuple.String(letter.Component), tuple.Int(int64(letter.Task)), tuple.String(letter.Source.ID),
		tuple.String(letter.Stream.Name), values, tuple.String(letter.Cause),
	}
	s := &t.streams[len(t.streams)-1]
	if t.Tap != nil {
		t.Tap(t, s.Stream, row)
	}
	// No hook is running, so nothing else would catch a custom grouping's panic.
	defer func(current []tuple.Anchor) {
		t.anchors = current
		if p := recover(); p != nil {
			t.Host.Fail(t, t.Failure(Fatal{&Panic{p, debug.Stack()}}), nil)
		}
	}(t.anchors)
	t.anchors = anchors
	s.route(row, 0)
}

// rejectedAgain leaves a replayed dead letter where it is. It has been stored, counted and emitted once already.
func (t *Task) rejectedAgain(in *Input, cause error) {
	note := t.NoteReplay(in.Letter)
	note.Rejected, note.Cause = true, cause.Error()
}
