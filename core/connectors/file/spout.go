package file

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gust-stream/gust/core"
)

// positionsKey is the name under which the spout saves its positions.
const positionsKey = "files"

// Spout returns a spout that emits each [Row] on its default stream. The rows of each file stay in order. The
// first task does all the reading, and any other tasks stay idle. That is because recognising a rotated file
// needs knowledge of all the other files.
func (s *Source) Spout() core.SpoutSpec {
	return core.SpoutSpec{
		Streams: []core.Stream{core.StreamOf[Row](core.DefaultStream)},
		Open: func(task *core.Task) (core.Spout, error) {
			if index, _ := task.Index(); index > 0 {
				return core.Spout{Next: func() error { return io.EOF }}, nil
			}
			r, err := s.resume(task.Restored()[positionsKey], task.Wake, task.Logger())
			if err != nil {
				return core.Spout{}, core.Fatal(err)
			}
			sp := &spout{reader: r, task: task, out: core.Output[Row](task, core.DefaultStream)}
			hooks := core.Spout{
				Next:  sp.emit,
				Drain: func() { sp.draining = true },
				Save:  sp.save,
				Close: func() error { r.close(); return nil },
			}
			// Only pipes need to know about commits. Without the hook, a run that stores nothing can skip its
			// last checkpoint.
			if s.config.Follow || s.RequireFiles() != nil {
				hooks.Committed = sp.committed
			}
			return hooks, nil
		},
	}
}

type spout struct {
	*reader
	task     *core.Task
	out      *core.Out[Row]
	draining bool
	emitted  int
	inOutage bool
	pending  []savedStreams // pending has the oldest checkpoint first.
}

// savedStreams is how far the streams were read at a checkpoint.
type savedStreams struct {
	checkpoint uint64
	positions  []position
}

func (s *spout) emit() (err error) {
	var row Row
	if s.draining {
		err = s.drain(&row)
	} else {
		err = s.next(&row)
	}
	if s.missing != nil || s.inOutage {
		s.task.SetOutage("its input", s.missing)
		s.inOutage = s.missing != nil
	}
	switch {
	case err != nil && errors.Is(err, errWait):
		return core.ErrIdle
	case err != nil:
		return err
	case s.task.Sealed():
		return fmt.Errorf("%s has new rows from line %d on, but an earlier run reached the end of its input and closed its results: start again with empty state", row.Source, row.Line)
	}
	s.out.Emit(row)
	// Without checkpoints there is no rollback, so a stream does not need to keep its text.
	s.emitted++
	if s.emitted%256 == 0 && !s.task.Checkpointed() {
		s.source.release(s.streamPositions())
	}
	return nil
}

func (s *spout) streamPositions() (positions []position) {
	for _, t := range s.streams {
		t.record()
		positions = append(positions, t.position)
	}
	return positions
}

func (s *spout) save(checkpoint uint64) (map[string][]byte, error) {
	if streams := s.streamPositions(); streams != nil {
		s.pending = append(s.pending, savedStreams{checkpoint, streams})
	}
	data, err := s.encodePositions()
	return map[string][]byte{positionsKey: data}, err
}

func (s *spout) committed(checkpoint uint64) error {
	for len(s.pending) > 0 && s.pending[0].checkpoint <= checkpoint {
		s.source.release(s.pending[0].positions)
		s.pending = slices.Delete(s.pending, 0, 1)
	}
	return nil
}
