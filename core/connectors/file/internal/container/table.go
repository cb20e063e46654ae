package container

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// readAhead is how much text a tableReader prepares at once.
const readAhead = 32 << 10

// A rowSource gives the rows of a table.
type rowSource interface {
	// writeRow writes the cells of the next row, or returns io.EOF.
	writeRow(w *csvWriter) error
	io.Closer
}

// csvWriter builds CSV text. encoding/csv is not used, because it writes a row of
// one empty cell as a blank line, which readers skip.
type csvWriter struct {
	text     []byte
	rowStart int
	cells    int // cells is the number of cells in the current row.
}

func (w *csvWriter) cell(value []byte) {
	if w.cells > 0 {
		w.text = append(w.text, ',')
	}
	w.cells++
	if !needsQuotes(value) {
		w.text = append(w.text, value...)
		return
	}
	w.text = append(w.text, '"')
	w.text = append(w.text, bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...)
	w.text = append(w.text, '"')
}

func needsQuotes(value []byte) bool {
	for _, b := range value {
		if b == ',' || b == '"' || b == '\n' || b == '\r' {
			return true
		}
	}
	return false
}

func (w *csvWriter) endRow() {
	if len(w.text) == w.rowStart {
		w.text = append(w.text, `""`...)
	}
	w.text = append(w.text, '\n')
	w.rowStart = len(w.text)
	w.cells = 0
}

// tableReader reads a rowSource as CSV. It gives only whole rows before an error.
type tableReader struct {
	rows    rowSource
	damaged func(cause error) error
	w       csvWriter
	unread  []byte
	err     error
}

func (t *tableReader) Read(p []byte) (int, error) {
	if len(t.unread) == 0 && t.err == nil {
		t.w = csvWriter{text: t.w.text[:0]}
		t.err = t.fill()
		t.unread = t.w.text[:t.w.rowStart]
	}
	if len(t.unread) == 0 {
		return 0, t.err
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

func (t *tableReader) fill() (err error) {
	defer catchPanic(&err, t.damaged)
	for len(t.w.text) < readAhead {
		if err := t.rows.writeRow(&t.w); err != nil {
			return err
		}
		t.w.endRow()
	}
	return nil
}

func (t *tableReader) Close() (err error) {
	defer catchPanic(&err, t.damaged)
	t.unread = nil
	t.err = errors.New("the table is closed")
	return t.rows.Close()
}

// catchPanic turns a library's panic over damaged data into an error. It must be deferred.
func catchPanic(err *error, damaged func(cause error) error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}
