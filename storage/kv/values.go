package kv

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

const (
	// largeValue is the minimum size of a value that is kept in a segment.
	largeValue = 1 << 10
	// inSegment is the tag of an entry that holds a location.
	inSegment = 1
	// segmentSize is the size at which a segment is sealed.
	segmentSize = 16 << 20
)

// errMoved means that a location's segment was freed after it was looked up.
var errMoved = errors.New("the value has moved")

// segments keeps large values in append-only files. The tree holds only their locations.
//
// In the tree's tables, such values would be rewritten by every compaction.
//
// The writer appends, and frees what the sweeper finds to be garbage. While a scrub
// appends and frees too, the sweeper is paused.
type segments struct {
	dir    string
	writer appender

	// mu guards files. Readers hold it while they read.
	mu    sync.RWMutex
	files map[uint32]*segment
	ids   uint32
}

// An appender fills one segment after another.
type appender struct {
	// last is the segment that is being appended to, or nil.
	last *segment
	// created, if not nil, collects the ids of the segments that the appender has created.
	created map[uint32]bool
}

type segment struct {
	id   uint32
	file *os.File
	size int64

	// Only the sweeper uses these.
	// counted is true if the segment was sealed before this round began, so that live will be complete.
	counted bool
	// live counts the bytes that were found in use in this round.
	live int64
	// sparse is true if the segment was mostly garbage in the last round. This round empties it.
	sparse bool
}

type location struct{ segment, offset, size uint32 }

func (l location) encode() []byte {
	b := binary.LittleEndian.AppendUint32(make([]byte, 0, 12), l.segment)
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(b, l.offset), l.size)
}

func decodeLocation(b []byte) location {
	return location{binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:])}
}

// place returns what the tree should hold for value, and the entry's tag.
func (s *segments) place(to *appender, value []byte) ([]byte, byte, error) {
	if len(value) < largeValue {
		return value, 0, nil
	}
	if to.last == nil {
		if err := s.create(to); err != nil {
			return nil, 0, err
		}
	}
	last := to.last
	if _, err := last.file.WriteAt(value, last.size); err != nil {
		_ = last.file.Truncate(last.size) // A scrub would not know of bytes past the size.
		return nil, 0, err
	}
	at := location{last.id, uint32(last.size), uint32(len(value))}
	last.size += int64(len(value))
	if last.size >= segmentSize {
		to.last = nil
	}
	return at.encode(), inSegment, nil
}

// create starts a segment.
func (s *segments) create(to *appender) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids++
	file, err := os.Create(filepath.Join(s.dir, strconv.FormatUint(uint64(s.ids), 10)))
	if err != nil {
		return err
	}
	to.last = &segment{id: s.ids, file: file}
	s.files[s.ids] = to.last
	if to.created != nil {
		to.created[s.ids] = true
	}
	return nil
}

// free removes segments that no key's newest entry points into.
func (s *segments) free(ids map[uint32]bool) (err error) {
	for id := range ids {
		s.mu.Lock()
		file := s.files[id].file
		delete(s.files, id)
		s.mu.Unlock()
		err = errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return err
}

// read returns the value at a location, in buf's memory if it fits.
func (s *segments) read(at location, buf []byte) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	segment := s.files[at.segment]
	if segment == nil {
		return nil, errMoved
	}
	buf = slices.Grow(buf[:0], int(at.size))[:at.size]
	_, err := segment.file.ReadAt(buf, int64(at.offset))
	return buf, err
}

// endRound frees the segments in which the sweeper found no live value, and marks the sparse segments for the
// next round to empty.
func (s *segments) endRound() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, segment := range s.files {
		if segment.counted && segment.live == 0 {
			delete(s.files, id)
			err = errors.Join(err, segment.file.Close(), os.Remove(segment.file.Name()))
		}
		segment.sparse = segment.counted && segment.live < segment.size/2
		segment.counted, segment.live = segment != s.writer.last, 0
	}
	return err
}

func (s *segments) clear() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, segment := range s.files {
		err = errors.Join(err, segment.file.Close())
	}
	s.files, s.writer.last = map[uint32]*segment{}, nil
	return errors.Join(err, os.RemoveAll(s.dir))
}
