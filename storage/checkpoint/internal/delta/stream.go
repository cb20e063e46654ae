package delta

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/storage/kv"
)

// A Stream reads a file of either version from start to end.
type Stream struct {
	info    Info
	damaged func(reason string) error
	in      *bufio.Reader
	hash    *xxh3.Hasher
	offset  int64
	packed  []byte
	block   []byte
	unread  []byte // unread is the part of block that has not been read.
	lastKey []byte
}

// NewStream returns a reader of the file that in gives. damaged makes its error for a file that is not as described.
func NewStream(info Info, in io.Reader, damaged func(reason string) error) *Stream {
	return &Stream{info: info, damaged: damaged, in: bufio.NewReaderSize(in, 32<<10), hash: xxh3.New()}
}

// Next reads a record, whose slices are valid until the next call. It returns io.EOF only once
// the whole file has matched its description.
func (s *Stream) Next(r *kv.Record) error {
	for len(s.unread) == 0 {
		if err := s.nextBlock(); err != nil {
			return err
		}
	}
	var ok bool
	s.unread, ok = CutRecord(s.unread, r)
	if !ok || len(r.Key) > kv.MaxKey || len(r.Value) > kv.MaxValue || bytes.Compare(r.Key, s.lastKey) <= 0 {
		return s.damaged(reasonRecord)
	}
	s.lastKey = append(s.lastKey[:0], r.Key...)
	return nil
}

func (s *Stream) nextBlock() error {
	if s.offset == 0 {
		if err := s.readHeader(); err != nil {
			return err
		}
	}
	if s.offset == s.info.Size {
		return s.finish()
	}
	start := s.offset
	if err := s.read(blockHeader); err != nil {
		return err
	}
	size, sum := binary.LittleEndian.Uint32(s.packed), binary.LittleEndian.Uint32(s.packed[4:])
	if err := s.read(int64(size &^ indexFlag)); err != nil {
		return err
	}
	if s.info.checksum(s.packed, start) != sum {
		return s.damaged(ReasonChecksum)
	}
	if size&indexFlag != 0 {
		return nil
	}
	var reason string
	s.block, reason = unpack(s.block, s.packed)
	if reason != "" {
		return s.damaged(reason)
	}
	s.unread = s.block
	return nil
}

func (s *Stream) readHeader() error {
	if err := s.read(headerSize); err != nil {
		return err
	}
	want := Header
	if s.info.Indexed() {
		want = indexedHeader
	}
	if string(s.packed) != want {
		return s.damaged("it does not start as a delta file does")
	}
	return nil
}

// read fills s.packed with the next n bytes. Only a clean end of the blob is
// damage: io.ReadFull would make it look like a connection that was cut.
func (s *Stream) read(n int64) error {
	if n > s.info.Size-s.offset || n > 2*maxRecord {
		return s.damaged(reasonSize)
	}
	// The buffer grows only as bytes arrive, since no checksum covers a length.
	for s.packed = s.packed[:0]; len(s.packed) < int(n); {
		have := len(s.packed)
		if have == cap(s.packed) {
			s.packed = slices.Grow(s.packed, min(int(n)-have, max(have, 2*streamBlock)))
		}
		got, err := s.in.Read(s.packed[have:min(cap(s.packed), int(n))])
		s.packed = s.packed[:have+got]
		switch {
		case err == nil || len(s.packed) == int(n):
		case err == io.EOF:
			return s.damaged(ReasonShort)
		default:
			return err
		}
	}
	s.offset += n
	_, _ = s.hash.Write(s.packed)
	return nil
}

func (s *Stream) finish() error {
	switch _, err := s.in.ReadByte(); {
	case err == nil:
		return s.damaged("it is longer than it was written")
	case err != io.EOF:
		return err
	case s.hash.Sum64() != s.info.Sum:
		return s.damaged(ReasonChecksum)
	}
	return io.EOF
}
