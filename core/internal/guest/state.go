package guest

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/zeebo/xxh3"

	keyed "github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// The stored format, version 1. A task's entries are in one table, under one key in its first key group.
// An entry's subkey is the hash of its Java key, which may be long. Its value is that key and
// the Java value, each as a text of the protocol. The empty subkey holds the number of tasks.
const (
	tableName = "java.state.1"
	tableKey  = "java"
)

// A state is the stored copy of what a task has committed to its KeyValueStates.
//
// Storm's stateful bolts ack a tuple once their store has its effect. Here the store is the
// next checkpoint. So from a commit on, the task's acks are withheld until a checkpoint has it.
type state struct {
	task  *task.Task
	table *keyed.Table[[]byte] // table holds the state of a stateful bolt.
	small map[string][]byte    // small holds the state of the checkpoint spout, which has no keyed state.

	staged   []change
	unsaved  bool           // unsaved says that the table has changes that no snapshot has.
	withheld []tuple.Anchor // withheld has the acks that wait for the next snapshot.
	saved    []tuple.Anchor // saved has the acks that wait for the checkpoint savedIn to commit.
	savedIn  uint64         // savedIn is 0 if all saved changes are committed.
}

type change struct {
	subkey string
	entry  []byte // A nil entry is a deletion.
}

func (s *state) open(t *task.Task) (err error) {
	s.task = t
	if t.Keeper == nil {
		s.small = map[string][]byte{}
		if t.Node.ID == checkpointSpout {
			maps.Copy(s.small, t.Restored)
		}
		return nil
	}
	if s.table, err = keyed.OpenTable(t.Keeper, tableName, keyed.Options[[]byte]{}); err != nil || t.Index > 0 {
		return err
	}
	// Task 0 has the first key group under any parallelism.
	s.scope()
	tasks := strconv.Itoa(t.Node.Parallelism)
	if before, found := s.table.Get(""); found && string(before) != tasks {
		return task.Fatal{Err: fmt.Errorf("its KeyValueState was kept by %s tasks, and cannot be shared out among %s: "+
			"go back to %[1]s, or purge the topology's state", before, tasks)}
	}
	s.table.Set("", []byte(tasks))
	return nil
}

func (s *state) scope() {
	group, _ := tuple.Owned(s.task.Index, s.task.Node.Parallelism)
	k := s.task.Keeper
	k.Key, k.HasKey = tuple.Key{Text: tableKey, Hash: tuple.InGroup(tuple.Hash(tableKey), group)}, true
}

// sendTo gives every entry to a JVM that opens the task, and reports whether it could.
// Small frames spare the JVM a second copy of the whole state.
func (s *state) sendTo(l *link) bool {
	const full = 64 << 10
	out := beginFrame(nil, frameState)
	empty := len(out)
	add := func(_ string, entry []byte) bool {
		out = append(out, entry...)
		if len(out) >= full && l.send(out) {
			s.task.Inbox.Pulse.Beat()
			out = out[:empty]
		}
		return l.alive()
	}
	maps.All(s.small)(add)
	if s.table != nil {
		s.scope()
		s.table.Scan("\x00", "", add)
	}
	return len(out) == empty || l.send(out)
}

func (s *state) stage(key, value string, present bool) {
	c := change{subkey: fmt.Sprintf("%x", xxh3.HashString128(key).Bytes())}
	if present {
		c.entry = appendText(appendText(make([]byte, 0, 8+len(key)+len(value)), key), value)
	}
	s.staged = append(s.staged, c)
}

// commit stores the staged changes.
func (s *state) commit() {
	if len(s.staged) == 0 {
		return
	}
	if s.table != nil {
		s.scope()
	}
	for _, c := range s.staged {
		switch {
		case s.table == nil && c.entry == nil:
			delete(s.small, c.subkey)
		case s.table == nil:
			s.small[c.subkey] = c.entry
		case c.entry == nil:
			s.table.Delete(c.subkey)
		default:
			s.table.Set(c.subkey, c.entry)
		}
	}
	s.staged = nil
	if s.table != nil && s.task.Checkpointed {
		s.unsaved = true
		s.task.Host.RequestCheckpoint()
	}
}

// forgetUnsaved drops what a lost JVM left half done. The trees of those acks have failed.
func (s *state) forgetUnsaved() { s.staged, s.withheld = nil, nil }

// withhold takes acks if they must wait for a checkpoint, and reports whether it did.
func (s *state) withhold(acks []tuple.Anchor) bool {
	switch {
	case s.table == nil || !s.task.Checkpointed:
		return false
	case s.unsaved || len(s.staged) > 0:
		s.withheld = append(s.withheld, acks...)
	case s.savedIn != 0:
		s.saved = append(s.saved, acks...)
	default:
		return false
	}
	return true
}

func (s *state) save(checkpoint uint64) (map[string][]byte, error) {
	if s.unsaved && len(s.staged) == 0 {
		s.saved, s.withheld = append(s.saved, s.withheld...), nil
		s.unsaved, s.savedIn = false, checkpoint
	}
	return maps.Clone(s.small), nil
}

// release returns the acks that a committed checkpoint has made safe.
func (s *state) release(checkpoint uint64) (acks []tuple.Anchor) {
	if checkpoint >= s.savedIn {
		acks, s.saved, s.savedIn = s.saved, nil, 0
	}
	return acks
}
