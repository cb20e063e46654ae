package delta

import (
	"bytes"

	"github.com/dgraph-io/badger/v4/y"
)

// summaryBits for each row give about one false positive in a thousand lookups.
const summaryBits = 16

// A Summary tells which keys a file cannot have, with no read of its index. It takes two bytes for each row.
type Summary struct {
	first, last []byte
	hashes      []uint32
	rows        y.Filter
}

// Add takes the file's keys in ascending order.
func (s *Summary) Add(key []byte) {
	if s.first == nil {
		s.first = bytes.Clone(key)
	}
	if row := rowOf(key); row != nil && !bytes.HasPrefix(s.last, row) {
		s.hashes = append(s.hashes, filterHash(row))
	}
	s.last = append(s.last[:0], key...)
}

// Finish follows the last Add.
func (s *Summary) Finish() { s.rows, s.hashes = y.NewFilter(s.hashes, summaryBits), nil }

// MayHave reports whether the file may have a key.
func (s *Summary) MayHave(key []byte) bool {
	if bytes.Compare(key, s.first) < 0 || bytes.Compare(key, s.last) > 0 {
		return false
	}
	row := rowOf(key)
	return row == nil || s.rows.MayContain(filterHash(row))
}

// MayOverlap reports whether the file may have a key of a span.
func (s *Summary) MayOverlap(span Span) bool {
	return !span.endsBy(s.first) && bytes.Compare(span.from, s.last) <= 0 && (!span.inRow || s.rows.MayContain(span.row))
}

// Table returns the start of a key up to its group. That is empty for a key of another form.
func Table(key []byte) []byte {
	_, groupAt := split(key)
	return key[:groupAt]
}

// Table returns what [Table] gives for all keys of the span. It returns false unless the span lies in one row.
func (s Span) Table() (table []byte, known bool) { return Table(s.from), s.inRow }
