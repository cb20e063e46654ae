package task

import (
	"fmt"
	"slices"

	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Root is what a spout task keeps of a tuple in order to replay it. Its
// values are in one array for all roots, which saves a pointer and a cache miss.
type Root struct {
	ID       uint64 // ID is the spout's message id, or 0 for none.
	Failures int32
	Stream   uint16
	Task     uint16 // Task is the target of a direct emit.
}

// roots are what a spout task keeps of its tuple trees.
type roots struct {
	Trees     *ledger.Ledger[Root] // Trees is nil, except in a spout with acking.
	kept      []tuple.Value        // kept holds the roots' values. Each slot of Trees has room for widest values.
	widest    int
	root      [1]tuple.Anchor
	untracked []uint64 // untracked lists the ids that started no tree and must be acked.
}

// RootValues returns the values of a tree's root, valid until the next emit.
func (t *Task) RootValues(root uint64) []tuple.Value {
	return t.kept[ledger.Slot(root)*t.widest:][:len(t.streams[t.Trees.Entry(root).Stream].Fields)]
}

// startTree emits a row as the root of a new tree.
func (s *Stream) startTree(row []tuple.Value, id uint64, target int) {
	s.emitRoot(s.openTree(row, Root{ID: id, Stream: uint16(s.index), Task: uint16(target)}, 0), row, target)
}

// startTreeIn makes the last row of b the root of a new tree.
func (s *Stream) startTreeIn(b *tuple.Batch, row []tuple.Value) {
	edge := s.task.newEdge()
	b.Anchors = append(b.Anchors, tuple.Anchor{Root: s.openTree(row, Root{ID: s.task.NextID, Stream: uint16(s.index)}, edge), Edge: edge})
}

func (s *Stream) openTree(row []tuple.Value, entry Root, edge uint64) (root uint64) {
	t := s.task
	root = t.Trees.Open(entry, edge)
	at := ledger.Slot(root) * t.widest
	if at == len(t.kept) {
		t.kept = append(t.kept, make([]tuple.Value, t.widest)...)
	}
	kept := t.kept[at:][:len(row)]
	for i, v := range row { //nolint:staticcheck // rows are short: a call to memmove costs more
		kept[i] = v
	}
	return root
}

func (s *Stream) emitRoot(root uint64, row []tuple.Value, target int) {
	t := s.task
	t.root[0] = tuple.Anchor{Root: root}
	t.anchors = t.root[:]
	s.route(row, target)
	t.anchors = nil
	if t.root[0].Edge == 0 {
		t.ack(t.root[:]) // The tuple reached no task. Its ack comes back like any other.
	} else {
		t.Trees.Ack(root, t.root[0].Edge)
	}
}

// Forget clears the values of released trees, so that their memory can be freed. Doing so at
// each release would add a tenth to the cost of a tracked tuple.
func (t *Task) Forget() {
	for slot := range t.Trees.Unused {
		clear(t.kept[slot*t.widest:][:t.widest])
	}
}

// NoteID makes sure that an id which starts no tree is still acked.
func (t *Task) NoteID(id uint64, unanchored bool) {
	if (t.Trees == nil || unanchored) && id != 0 && t.Hooks.Ack != nil && !t.Plan.Settings.ExactlyOnce {
		t.untracked = append(t.untracked, id)
	}
}

// TakeUntracked returns the ids that NoteID has gathered since the last call.
func (t *Task) TakeUntracked() (ids []uint64) {
	ids, t.untracked = t.untracked, nil
	return ids
}

// Adopt makes a row the root of a tree that has failed, for Replay to emit.
func (s *Stream) Adopt(row []tuple.Value, target int) (root uint64, err error) {
	if err := s.check(Delivery{Task: target}); err != nil {
		return 0, fmt.Errorf("emit on stream %q: %w", s.Name, err)
	}
	root = s.openTree(row, Root{Stream: uint16(s.index), Task: uint16(target)}, 0)
	s.task.Trees.Fail(root)
	return root, nil
}

// Replay emits the root of a failed tree again.
func (t *Task) Replay(failed uint64) {
	root := t.Trees.Reopen(failed)
	r := t.Trees.Entry(root)
	t.Emitted++
	s := &t.streams[r.Stream]
	if t.Tap != nil {
		t.Tap(t, s.Stream, t.RootValues(root))
	}
	s.emitRoot(root, t.RootValues(root), int(r.Task))
}

// ack buffers acks by spout task. The acks of one tree tend to be consecutive, and
// XOR combines consecutive acks into one.
func (t *Task) ack(anchors []tuple.Anchor) {
	for len(anchors) > 0 {
		spout := ledger.Spout(anchors[0].Root)
		acks := slices.Grow(t.acks[spout], len(anchors))
		for ; len(anchors) > 0 && ledger.Spout(anchors[0].Root) == spout; anchors = anchors[1:] {
			if a, n := anchors[0], len(acks); n > 0 && acks[n-1].Root == a.Root {
				acks[n-1].Edge ^= a.Edge
			} else {
				acks = append(acks, a)
			}
		}
		t.acks[spout] = acks
	}
}

func (t *Task) flushAcks() {
	if t.unstoredLetters && !t.Host.StoreLetters(t) {
		return // A dead letter must be stored before its ack, and the run stopped first.
	}
	t.unstoredLetters = false
	t.noteReplayAcks()
	for spout, acks := range t.acks {
		if len(acks) > 0 {
			t.Host.Ack(spout, acks)
			t.acks[spout] = acks[:0]
		}
	}
}
