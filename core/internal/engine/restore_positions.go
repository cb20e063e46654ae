package engine

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
)

// restored is what this worker's tasks start from, apart from keyed state.
type restored struct {
	id        uint64
	*meta                               // meta is nil at a fresh start.
	positions map[int]map[string][]byte // positions and pending are keyed by task id.
	pending   map[int][]byte
	absent    map[string][]taskMeta // absent has the positions of the components that the plan lacks, by component.
}

// readSaved reads what this worker's tasks need of a checkpoint's attachments.
func (s *session) readSaved(id uint64, m *meta) (restored, error) {
	absent, err := s.readAbsent(m)
	if err != nil {
		return restored{}, err
	}
	r := restored{absent: absent, id: id, meta: m, positions: map[int]map[string][]byte{}, pending: map[int][]byte{}}
	for _, n := range s.part.nodes {
		local := s.run.place.localTasks(n)
		if len(local) == 0 {
			continue
		}
		restores := func(task int, name string) bool {
			return n.Restores == nil || n.Restores(name, task-n.FirstTask, n.Parallelism)
		}
		union, err := s.readPositions(m.tasks(n), func(name string) bool {
			return slices.ContainsFunc(local, func(task int) bool { return restores(task, name) })
		})
		if err != nil {
			return r, err
		}
		for _, task := range local {
			r.positions[task] = union
			if n.Restores != nil {
				r.positions[task] = maps.Clone(union)
				maps.DeleteFunc(r.positions[task], func(name string, _ []byte) bool { return !restores(task, name) })
			}
			if r.pending[task], err = s.readPending(m.tasks(n), task-n.FirstTask, n.Parallelism); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// readPositions returns the wanted names among all that a component's tasks saved.
func (s *session) readPositions(tasks []taskMeta, wanted func(name string) bool) (map[string][]byte, error) {
	union := map[string][]byte{}
	for _, t := range tasks {
		for name, position := range t.Positions {
			if wanted(name) {
				union[name] = position
			}
		}
		if t.PositionsFile == "" || len(t.Names) > 0 && !slices.ContainsFunc(t.Names, wanted) {
			continue
		}
		err := s.readAttachment(t.PositionsFile, func(in io.Reader) error { return decodePositions(bufio.NewReader(in), wanted, union) })
		if err != nil {
			return nil, err
		}
	}
	return union, nil
}

func decodePositions(in *bufio.Reader, wanted func(name string) bool, into map[string][]byte) error {
	for {
		if _, err := in.Peek(1); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		name, err := readSized(in)
		if err != nil {
			return err
		}
		position, err := readSized(in)
		if err != nil {
			return err
		}
		if wanted(string(name)) {
			into[string(name)] = position
		}
	}
}

func readSized(in *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	// Above this size, the buffer grows with the bytes that arrive, because the claimed length may be false.
	const trusted = 256 << 20
	content := make([]byte, min(size, trusted))
	if _, err := io.ReadFull(in, content); err != nil || size <= trusted {
		return content, err
	}
	whole := bytes.NewBuffer(content)
	_, err = io.CopyN(whole, in, int64(min(size-trusted, 1<<62)))
	return whole.Bytes(), err
}

// readPending returns one task's share of a spout's pending tuples, at whatever parallelism they were saved.
func (s *session) readPending(tasks []taskMeta, index, parallelism int) ([]byte, error) {
	var pending bytes.Buffer
	for i, t := range tasks {
		if i%parallelism != index {
			continue
		}
		pending.Write(t.Pending)
		if t.PendingFile == "" {
			continue
		}
		err := s.readAttachment(t.PendingFile, func(in io.Reader) error {
			_, err := pending.ReadFrom(in)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return pending.Bytes(), nil
}

func (s *session) readAttachment(id string, read func(io.Reader) error) error {
	in, err := s.stores.owner.OpenAttachment(s.ctx, id)
	if err != nil {
		return err
	}
	return errors.Join(read(in), in.Close())
}
