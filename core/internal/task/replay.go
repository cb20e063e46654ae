package task

import (
	"strings"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// NoSpout stands last in Config.Spouts. Its trees are those of replayed dead letters.
// No ledger has them: each task puts their acks in its [ReplayNote]s, and the coordinator adds those up.
const NoSpout = 0

// A ReplayNote is what one task has done for one replayed dead letter since its last snapshot.
// The notes are part of the snapshot, so a checkpoint has a note exactly if it has the work.
type ReplayNote struct {
	Letter  uint64 // Letter is the dead letter's id in this replay, which is also the root of its tree.
	Started bool   // Started says that the task has taken the dead letter as its input.
	TooLate bool   // TooLate says that the task has not taken it, because its input had ended.
	Edges   uint64 // Edges is the XOR of the task's acks in the tree.
	// Cause is set if the dead letter was rejected again, or a tuple in its tree has failed.
	Cause    string
	Rejected bool
}

// NoteReplay returns the task's note on a replayed dead letter.
func (t *Task) NoteReplay(letter uint64) *ReplayNote {
	if t.replayNotes == nil {
		t.replayNotes = map[uint64]*ReplayNote{}
	}
	if t.replayNotes[letter] == nil {
		t.replayNotes[letter] = &ReplayNote{Letter: letter}
	}
	return t.replayNotes[letter]
}

// TakeReplayNotes returns the notes for a snapshot, and forgets them.
func (t *Task) TakeReplayNotes() (notes []ReplayNote) {
	t.noteReplayAcks()
	for _, note := range t.replayNotes {
		notes = append(notes, *note)
	}
	t.replayNotes = nil
	return notes
}

// isLateStream reports whether a stream is one on which windows, joins and dedupes emit their late tuples.
func isLateStream(name string) bool { return name == "late" || strings.HasPrefix(name, "late-") }

// TakeLateTuples returns how many late tuples the task has had since the last call. Dead letters
// are old, so a replay must say how many of them have missed their windows.
func (t *Task) TakeLateTuples() int {
	n := t.lateTuples
	t.lateTuples = 0
	return n
}

// noteReplayAcks moves the buffered acks of [NoSpout] to the notes.
func (t *Task) noteReplayAcks() {
	last := len(t.acks) - 1
	if last < 0 || t.Spouts[last] != NoSpout {
		return
	}
	for _, ack := range t.acks[last] {
		t.NoteReplay(ack.Root).Edges ^= ack.Edge
	}
	t.acks[last] = t.acks[last][:0]
}

// StartLetter notes that a bolt takes a dead letter as its input, and returns the anchors for that tuple.
// Exactly once needs no tree, since any failure rolls back.
func (t *Task) StartLetter(letter uint64) []tuple.Anchor {
	note := t.NoteReplay(letter)
	note.Started = true
	if t.Plan.Settings.ExactlyOnce {
		return nil
	}
	edge := t.newEdge()
	note.Edges ^= edge
	return []tuple.Anchor{{Root: letter, Edge: edge}}
}

// EmitLetter emits a spout's dead letter again, on the stream with this index.
func (t *Task) EmitLetter(letter uint64, stream int, row []tuple.Value) {
	s, root := &t.streams[stream], []tuple.Anchor{{Root: letter}}
	t.Emitted++
	if t.Tap != nil {
		t.Tap(t, s.Stream, row)
	}
	t.anchors = root
	s.route(row, 0)
	t.anchors = nil
	note := t.NoteReplay(letter)
	note.Started = true
	note.Edges ^= root[0].Edge
}
