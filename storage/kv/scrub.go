package kv

import (
	"context"
	"errors"

	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/kv/internal/lsm"
)

// Scrub removes from a store's files every record that was overwritten or deleted
// before the call. Reads and writes go on meanwhile, and a scan that is under way keeps
// its tables until it ends. Scrub needs free space for a copy of what is live. After an
// error the store works as before. Scrubs of one store must come one at a time.
//
// It does nothing to a store that has no files.
func Scrub(ctx context.Context, store Store) error {
	s, hasFiles := store.(*badgerStore)
	if !hasFiles {
		return nil
	}
	if err := s.tree.Enter(); err != nil {
		return err
	}
	defer s.tree.Leave()
	return disk.Explain(s.scrub(ctx))
}

func (s *badgerStore) scrub(ctx context.Context) error {
	old, err := s.seal()
	if err != nil {
		return err
	}
	defer s.resumeSweep()
	dirty, err := s.dirtySegments(ctx, old)
	if err != nil {
		return err
	}
	// The copies get segments of their own, so that they can be freed after a failure.
	copies := appender{created: map[uint32]bool{}}
	var value []byte
	merged, err := s.tree.MergeSealed(func(e lsm.Entry) (_ lsm.Entry, err error) {
		if e.Tag == inSegment && dirty[decodeLocation(e.Value).segment] {
			if value, err = s.segments.read(decodeLocation(e.Value), value); err == nil {
				e.Value, e.Tag, err = s.segments.place(&copies, value)
			}
		}
		return e, errors.Join(err, ctx.Err())
	})
	if err != nil {
		return errors.Join(err, s.segments.free(copies.created))
	}
	s.writing.Lock()
	err = s.tree.ReplaceSealed(merged)
	s.writing.Unlock()
	return errors.Join(err, s.segments.free(dirty))
}

// seal sets the tree's runs aside, and returns the sizes of the segments that they use.
// It pauses the sweeper, which would move and free values under the scrub.
func (s *badgerStore) seal() (sizes map[uint32]int64, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.tree.Seal(); err != nil {
		return nil, err
	}
	s.sweeper.paused = true
	s.segments.writer.last = nil
	sizes = map[uint32]int64{}
	for id, segment := range s.segments.files {
		sizes[id] = segment.size
	}
	return sizes, nil
}

// dirtySegments returns the segments to replace: all except the full ones that hold no garbage. Segments that
// are not full are replaced too, or each scrub would leave one more file open.
func (s *badgerStore) dirtySegments(ctx context.Context, sizes map[uint32]int64) (map[uint32]bool, error) {
	if len(sizes) == 0 {
		return nil, nil
	}
	live := map[uint32]int64{}
	err := s.tree.WalkSealed(func(_ []byte, e lsm.Entry) error {
		if e.Tag == inSegment {
			at := decodeLocation(e.Value)
			live[at.segment] += int64(at.size)
		}
		return ctx.Err()
	})
	dirty := map[uint32]bool{}
	for id, size := range sizes {
		if live[id] < max(size, segmentSize) {
			dirty[id] = true
		}
	}
	return dirty, err
}

// resumeSweep starts a new round, since the counts of the last one are out of date.
func (s *badgerStore) resumeSweep() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.sweeper = sweeper{}
	for _, segment := range s.segments.files {
		segment.counted, segment.sparse, segment.live = false, false, 0
	}
}
