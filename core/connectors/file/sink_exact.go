package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/gust-stream/gust/core"
)

const (
	sinkVersion = 1

	// A task requests an early checkpoint when it has sinkEarlyBytes to publish. It fails if it holds more than
	// sinkLimitBytes because checkpoints do not commit.
	sinkEarlyBytes = 4 << 20
	sinkLimitBytes = 256 << 20
)

// An exactSink writes each row once. For each of its files:
//
//   - Rows wait in memory, and every checkpoint contains the waiting rows, with the offset at which they
//     belong. Nothing reaches the file before that checkpoint commits.
//   - Publishing writes committed bytes at their own offset, so it can be done
//     again after a crash, or by a stale process, and change nothing.
//   - The offset moves only once the bytes are synced. So the file's size is
//     always between the last checkpoint's offset and the end of its rows.
//
// Renaming a staged file at each commit would keep rows out of checkpoints, but would leave one file per second
// for each task, and none that can be followed.
type exactSink struct {
	task  *core.Task
	path  string
	rows  *rowWriter
	files map[int]*sinkFile // files holds the task's own file, and those of tasks that a rescale has removed.
	own   *sinkFile
	marks []sinkMark
	// requested is true from a request for a checkpoint until the next commit.
	requested bool
}

// A sinkFile is saved as a line of JSON, followed by the waiting rows.
type sinkFile struct {
	Version int    `json:"version"`
	Layout  string `json:"layout"`
	Offset  int64  `json:"offset"`
	path    string
	waiting []byte
}

func (f *sinkFile) end() int64 { return f.Offset + int64(len(f.waiting)) }

// A sinkMark is where the task's own file ends as of a checkpoint.
type sinkMark struct {
	checkpoint uint64
	end        int64
}

func openExactSink(t *core.Task, path string, rows *rowWriter) (core.Bolt, error) {
	s := &exactSink{task: t, path: path, rows: rows, files: map[int]*sinkFile{}}
	return core.Bolt{Execute: s.execute, Save: s.save, Committed: s.committed}, s.restore()
}

// restoresFile gives each file's waiting rows only to the task that owns the file. It also accepts a name of
// any other form, so that restore can refuse it.
func restoresFile(name string, index, tasks int) bool {
	owner, err := strconv.Atoi(name)
	return err != nil || owner%tasks == index
}

func (s *exactSink) restore() error {
	index, tasks := s.task.Index()
	for name, data := range s.task.Restored() {
		f := new(sinkFile)
		head, waiting, _ := bytes.Cut(data, []byte("\n"))
		owner, err := strconv.Atoi(name)
		if err != nil || json.Unmarshal(head, f) != nil || f.Version != sinkVersion {
			return core.Fatal(errors.New("the stored state is not that of a file sink of this version of Gust"))
		}
		if f.Layout != s.rows.layout() {
			return core.Fatal(fmt.Errorf("the stored run writes %s, not %s", f.Layout, s.rows.layout()))
		}
		if owner%tasks == index {
			f.path = sinkPath(s.path, owner)
			f.waiting = bytes.Clone(waiting)
			if err := s.recover(f); err != nil {
				return err
			}
			s.files[owner] = f
		}
	}
	s.own = s.files[index]
	if s.own != nil {
		return nil
	}
	s.own = &sinkFile{Version: sinkVersion, Layout: s.rows.layout(), path: sinkPath(s.path, index), waiting: bytes.Clone(s.rows.header)}
	s.files[index] = s.own
	size, err := sizeOf(s.own.path)
	if err == nil && size > 0 {
		err = core.Fatal(fmt.Errorf("%s has rows that this run did not write: move it away, or resume the run that wrote it from its data folder", s.own.path))
	}
	return err
}

// recover publishes what the restored checkpoint holds for f.
func (s *exactSink) recover(f *sinkFile) error {
	if rewind, _ := strconv.ParseBool(fmt.Sprint(s.task.Config(core.AllowRewind))); rewind {
		// Rows past the checkpoint will be written again.
		if size, err := sizeOf(f.path); err == nil && size > f.end() {
			if err := os.Truncate(f.path, f.end()); err != nil {
				return err
			}
		}
	}
	return f.publish(f.end())
}

// publish writes the waiting rows up to end.
func (f *sinkFile) publish(end int64) error {
	size, err := sizeOf(f.path)
	switch {
	case err != nil:
		return err
	case size < f.Offset:
		return core.Fatal(fmt.Errorf("%s has %d bytes, but this run has written %d: put the file back, or start with a new data folder", f.path, size, f.Offset))
	case size > end:
		return core.Fatal(fmt.Errorf("%s has %d bytes, but this run has written only %d: something else has added to it", f.path, size, end))
	}
	n := int(end - f.Offset)
	if n == 0 && size > 0 {
		return nil
	}
	if err := writeDurably(f.path, f.Offset, f.waiting[:n]); err != nil {
		return err
	}
	f.Offset = end
	f.waiting = slices.Delete(f.waiting, 0, n)
	return nil
}

func (s *exactSink) execute(in *core.Tuple) error {
	row, err := s.rows.row(in)
	if err != nil {
		return err
	}
	if len(s.own.waiting) > sinkLimitBytes {
		return fmt.Errorf("%d MiB of rows for %s are waiting for a checkpoint to commit", sinkLimitBytes>>20, s.own.path)
	}
	s.own.waiting = append(s.own.waiting, row...)
	if len(s.own.waiting) >= sinkEarlyBytes && !s.requested {
		s.requested = true
		s.task.RequestCheckpoint()
	}
	return nil
}

func (s *exactSink) save(checkpoint uint64) (map[string][]byte, error) {
	s.marks = append(s.marks, sinkMark{checkpoint, s.own.end()})
	saved := map[string][]byte{}
	for index, f := range s.files {
		head, err := json.Marshal(f)
		if err != nil {
			return nil, err
		}
		saved[strconv.Itoa(index)] = slices.Concat(head, []byte("\n"), f.waiting)
	}
	return saved, nil
}

func (s *exactSink) committed(checkpoint uint64) error {
	n := 0
	for n < len(s.marks) && s.marks[n].checkpoint <= checkpoint {
		n++
	}
	if n == 0 {
		return nil
	}
	end := s.marks[n-1].end
	s.marks = s.marks[n:]
	s.requested = false
	return s.own.publish(end)
}
