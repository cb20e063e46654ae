package file

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/gust-stream/gust/core"
)

// sinkSyncDelay is how long rows are collected, so that they share one sync.
const sinkSyncDelay = 10 * time.Millisecond

// An ackingSink writes at least once: it holds each tuple until its row is synced.
type ackingSink struct {
	task    *core.Task
	path    string
	rows    *rowWriter
	waiting []byte
	held    []*core.Held
}

func openAckingSink(t *core.Task, path string, rows *rowWriter) (core.Bolt, error) {
	index, _ := t.Index()
	s := &ackingSink{task: t, path: sinkPath(path, index), rows: rows}
	return core.Bolt{Execute: s.execute, Flush: s.flush, Stateless: true}, s.append(nil)
}

func (s *ackingSink) execute(in *core.Tuple) error {
	row, err := s.rows.row(in)
	if err != nil {
		return err
	}
	if len(s.held) == 0 {
		time.AfterFunc(sinkSyncDelay, func() { s.task.Post(s.flush) })
	}
	s.waiting = append(s.waiting, row...)
	s.held = append(s.held, s.task.Hold())
	return nil
}

func (s *ackingSink) flush() error {
	if len(s.held) == 0 {
		return nil
	}
	err := s.append(s.waiting)
	for _, h := range s.held {
		if err != nil {
			h.Fail(err)
		} else {
			h.Ack()
		}
	}
	s.waiting = s.waiting[:0]
	s.held = nil
	return nil
}

// append appends rows to the file. It opens the file again each time, so the file may be rotated.
func (s *ackingSink) append(rows []byte) error {
	size, err := sizeOf(s.path)
	if err != nil {
		return err
	}
	before := s.rows.header
	if size > 0 {
		if before, err = s.continuation(size); err != nil {
			return err
		}
	}
	return writeDurably(s.path, size, append(bytes.Clone(before), rows...))
}

// continuation checks the header of a file that has rows. It returns a line end if a crash has left the last
// row without one.
func (s *ackingSink) continuation(size int64) ([]byte, error) {
	f, err := os.Open(s.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	header, last := make([]byte, len(s.rows.header)), []byte{0}
	if _, err := f.ReadAt(header, 0); err != nil || !bytes.Equal(header, s.rows.header) {
		return nil, core.Fatal(fmt.Errorf("%s does not begin with the header %q", s.path, s.rows.header))
	}
	if _, err := f.ReadAt(last, size-1); err != nil || last[0] == '\n' {
		return nil, err
	}
	return []byte("\n"), nil
}
