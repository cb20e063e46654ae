package state

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gust-stream/gust/storage/kv"
)

// A sortedRun is records of a packed table on their way to a checkpoint or to the store. It keeps their chunks alive.
type sortedRun struct {
	prefix []byte
	log    log
	refs   []ref
	rows   []runRow
	id     []byte
	warmth byte // warmth keeps the compiler from dropping warm's loads.
}

// A runRow is the part of a run's refs that belongs to one key.
type runRow struct {
	head       uint64 // head is the first bytes of the key's ids, which decide most comparisons.
	start, end int
}

// endRow says that the refs which were appended since its last call belong to a row.
func (s *sortedRun) endRow(r *cell[row]) {
	start := 0
	if len(s.rows) > 0 {
		start = s.rows[len(s.rows)-1].end
	}
	if len(s.refs) > start {
		s.id = appendID(s.id[:0], keyOfRow(r), "")
		s.rows = append(s.rows, runRow{headOf(textOf(s.id)), start, len(s.refs)})
	}
}

// open returns a function that gives the records in the order of their stored keys.
func (s *sortedRun) open() (next func(*kv.Record) bool) {
	var key, other []byte
	slices.SortFunc(s.rows, func(a, b runRow) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		key = appendID(key[:0], s.log.record(s.refs[a.start]).key(), "")
		other = appendID(other[:0], s.log.record(s.refs[b.start]).key(), "")
		return bytes.Compare(key, other)
	})
	rows, taken := s.rows, 0
	batch, at := make([]record, 0, 64), 0
	return func(r *kv.Record) bool {
		if at == len(batch) {
			for batch, at = batch[:0], 0; len(rows) > 0 && len(batch) < cap(batch); {
				batch = append(batch, s.log.record(s.refs[rows[0].start+taken]))
				taken++
				if rows[0].start+taken == rows[0].end {
					rows, taken = rows[1:], 0
				}
			}
			s.warm(batch)
		}
		if at == len(batch) {
			return false
		}
		entry := batch[at]
		at++
		key = appendStoredKey(key[:0], s.prefix, entry.key(), entry.subkey())
		*r = kv.Record{Key: key, Value: entry.stored()}
		return true
	}
}

// warm reads records in a tight loop. They lie all over the log, and the processor then waits for many at once.
func (s *sortedRun) warm(batch []record) {
	const cacheLine = 64
	var sum byte
	for _, entry := range batch {
		sum += entry[0]
	}
	for _, entry := range batch {
		for at := min(entry.size(), 8*cacheLine) - 1; at > 0; at -= cacheLine {
			sum += entry[at]
		}
	}
	s.warmth += sum
}
