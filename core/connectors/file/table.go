package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Table splits the rows of CSV and TSV files into cells. It follows each
// row's own header, so the files may differ in separator and column order.
// The zero value is ready to use, by one goroutine.
type Table struct {
	layout  string
	columns []string
	width   int // width counts the header's cells, including unnamed ones at its end.
	cells   []string
	arena   strings.Builder // arena holds the cells in which doubled quotes were unescaped.
}

// Split returns a cell for each of the header's columns, without quotes and
// without spaces outside them. The slice is reused by the next call; its
// strings stay valid. An error says why the row is broken.
func (t *Table) Split(row *Row) ([]string, error) {
	if row.Layout != t.layout {
		t.layout = row.Layout
		t.columns = nil
		if row.Layout != "" {
			header := t.split(row.Layout[1:], row.Layout[0])
			t.width = len(header)
			t.columns = slices.Clone(header[:extent(header)])
		}
	}
	if row.Fault != "" {
		return nil, errors.New(row.Fault)
	}
	if row.Layout == "" {
		return nil, errors.New("the row is not from a table")
	}
	cells := t.split(row.Text, row.Layout[0])
	if len(cells) < len(t.columns) || len(cells) > t.width {
		return nil, fmt.Errorf("the header has %d cells and this row %d", len(t.columns), len(cells))
	}
	return cells[:len(t.columns)], nil
}

// Columns returns the header of the row last given to Split.
func (t *Table) Columns() []string { return t.columns }

// Index returns the index of a column in [Table.Columns], or -1. Letter case matters only between columns that
// differ in nothing else.
func (t *Table) Index(name string) int {
	if i := slices.Index(t.columns, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.columns, func(column string) bool { return strings.EqualFold(column, name) })
}

// split cuts a record at its separators. Quotes that do not enclose a whole
// cell are ordinary characters, as in files written without any quoting.
func (t *Table) split(record string, sep byte) []string {
	cells := t.cells[:0]
	for {
		record = trimLeft(record)
		cell, end := "", -1
		if record != "" && record[0] == '"' {
			cell, end = t.quoted(record, sep)
		}
		if end < 0 {
			end = strings.IndexByte(record, sep)
			if end < 0 {
				end = len(record)
			}
			cell = trimRight(record[:end])
		}
		cells = append(cells, cell)
		if end == len(record) {
			t.cells = cells
			return cells
		}
		record = record[end+1:]
	}
}

// quoted reads the quoted cell that begins s. It returns the offset of the
// separator after it, or -1 if the cell is not well quoted.
func (t *Table) quoted(s string, sep byte) (string, int) {
	closing, doubled := closingQuote(s, 1)
	if closing < 0 {
		return "", -1
	}
	rest := trimLeft(s[closing+1:])
	if rest != "" && rest[0] != sep {
		return "", -1
	}
	cell := s[1:closing]
	if doubled {
		cell = t.undouble(cell)
	}
	return cell, len(s) - len(rest)
}

func (t *Table) undouble(cell string) string {
	if t.arena.Cap()-t.arena.Len() < len(cell) {
		t.arena.Reset()
		t.arena.Grow(max(len(cell), 16<<10))
	}
	start := t.arena.Len()
	for {
		i := strings.IndexByte(cell, '"')
		if i < 0 {
			t.arena.WriteString(cell)
			return t.arena.String()[start:]
		}
		t.arena.WriteString(cell[:i+1])
		cell = cell[i+2:]
	}
}

// closingQuote finds the first quote from s[i] on that is not doubled.
func closingQuote(s string, i int) (at int, doubled bool) {
	for {
		n := strings.IndexByte(s[i:], '"')
		if n < 0 {
			return -1, doubled
		}
		i += n
		if i+1 == len(s) || s[i+1] != '"' {
			return i, doubled
		}
		i = i + 2
		doubled = true
	}
}

// extent counts the cells up to the last one that is not empty.
func extent(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

func trimLeft(s string) string {
	for s != "" && s[0] == ' ' {
		s = s[1:]
	}
	return s
}

func trimRight(s string) string {
	for s != "" && s[len(s)-1] == ' ' {
		s = s[:len(s)-1]
	}
	return s
}
