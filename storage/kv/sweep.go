package kv

import (
	"bytes"
	"errors"
	"time"

	"github.com/gust-stream/gust/storage/kv/internal/lsm"
)

// sweepBatch is the minimum credit, in keys, at which a sweep step runs.
const sweepBatch = 1 << 15

// A sweeper goes through all keys in rounds, one step at a time, and frees disk space.
//
//   - It deletes expired records. The tree drops such a record only when a compaction happens to rewrite it,
//     which never happens if keys only ascend. Writing a tombstone causes a compaction there.
//   - It adds up the bytes in use in each segment, and moves values out of the
//     sparse ones. No new location points into a sealed segment, so one in
//     which a whole round finds nothing is garbage.
//
// Each write that can make such garbage earns credit to check several keys. So the sweep is faster than the
// garbage grows, and costs nothing where there is none.
type sweeper struct {
	// cursor is the next key to check.
	cursor []byte
	// credit is how many keys the sweeper may check.
	credit int
	// paused is true during a scrub, which frees all that a sweep would.
	paused bool
}

func (w *sweeper) earn(records []Record, anySegment bool) {
	for i := range records {
		if r := &records[i]; r.Expires != 0 || len(r.Value) >= largeValue || r.Deleted && anySegment {
			w.credit += 4 + len(r.Value)/256
		}
	}
}

// sweep spends the sweeper's credit. The caller holds s.writing, so no key
// changes between being checked and being rewritten.
func (s *badgerStore) sweep() error {
	w := &s.sweeper
	if w.credit < sweepBatch {
		return nil
	}
	var next []byte
	var failure error
	now := time.Now().Unix()
	err := s.tree.Walk(w.cursor, nil, func(key []byte, e lsm.Entry) bool {
		w.credit--
		if w.credit < 0 {
			next = bytes.Clone(key)
			return false
		}
		failure = s.sweepEntry(key, e, now)
		return failure == nil
	})
	w.credit = 0
	if err := errors.Join(failure, err); err != nil {
		return err // The step is repeated later. Counting its bytes twice only delays the freeing.
	}
	w.cursor = next
	if next != nil {
		return nil
	}
	return s.segments.endRound()
}

func (s *badgerStore) sweepEntry(key []byte, e lsm.Entry, now int64) error {
	switch {
	case e.Deleted:
		return nil
	case !e.Live(now):
		return s.tree.Put(key, lsm.Entry{Deleted: true})
	case e.Tag != inSegment:
		return nil
	}
	at := decodeLocation(e.Value)
	if segment := s.segments.files[at.segment]; !segment.sparse {
		segment.live += int64(at.size)
		return nil
	}
	s.sweeper.credit -= int(at.size) / 1024
	value, err := s.segments.read(at, nil)
	if err != nil {
		return err
	}
	return s.put(Record{Key: key, Value: value, Expires: e.Expires}, s.tree.Put)
}
