package engine

import (
	"fmt"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// writePending saves the tuples that are not yet acked. Under at least once a checkpoint holds them, so
// a spout saves the same position under both guarantees: just after what it has
// emitted. Each tuple is stored as a list: stream, direct task, then its values.
func (s *spout) writePending(to *spool) {
	if s.Trees == nil || s.Node.Guest != nil {
		return
	}
	var items []tuple.Value
	var encoded []byte
	for root := range s.Trees.All {
		r := s.Trees.Entry(root)
		items = append(items[:0], tuple.String(s.Node.Streams[r.Stream].Name), tuple.Int(int64(r.Task)))
		encoded = tuple.Append(encoded[:0], tuple.List(append(items, s.RootValues(root)...)))
		to.write(encoded)
	}
}

func (s *spout) replayRestored() {
	pending := s.restored.Pending
	s.restored.Pending = nil
	if s.Node.Guest != nil {
		return // The tuples are from an earlier spout with this id. A guest replays from its own source.
	}
	err := s.Guard(func() error {
		for rest := pending; len(rest) > 0; {
			var v tuple.Value
			var err error
			if v, rest, err = tuple.Read(rest); err == nil {
				err = s.emitRestored(v)
			}
			if err != nil {
				return fmt.Errorf("replaying the checkpoint's pending tuples: %w", err)
			}
		}
		return nil
	})
	if err != nil {
		s.attempt.stop(task.Fatal{Err: s.Failure(err)})
	}
}

func (s *spout) emitRestored(v tuple.Value) error {
	var items []tuple.Value
	var to task.Delivery
	if v.Decode(&items) != nil || len(items) < 2 || items[1].Decode(&to.Task) != nil {
		return fmt.Errorf("%.60q is not a tuple", v)
	}
	stream, row := s.Stream(items[0].String()), items[2:]
	if stream == nil || len(stream.Fields) != len(row) {
		return fmt.Errorf("the spout no longer has a stream %q of %d fields", items[0], len(row))
	}
	if s.Trees == nil { // The guarantee has changed since the checkpoint.
		_, err := stream.Send(row, to)
		return err
	}
	// As replays, the tuples wait for credit without keeping barriers or a drain waiting.
	root, err := stream.Adopt(row, to.Task)
	if err == nil {
		s.replays.Set(replay{root: root})
	}
	return err
}
