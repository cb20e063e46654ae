package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// spillSize is how many bytes of changes a journal holds in memory.
const spillSize = 4 << 20

// A Journal gathers one task's changes between checkpoints. It belongs to one
// goroutine, and no two journals of a Log or an Owner may change the same key.
type Journal struct {
	spills *deltaStore
	older  []run
	// buffer holds changes that are newer than all of older. It is nil if there are none.
	buffer *buffer
}

// A Delta is the changes that were cut from a journal, for one [Log.Commit].
type Delta struct {
	runs []run // runs has the oldest run first.
}

// NewJournal returns an empty journal. Any goroutine may call it.
func (o *outbox) NewJournal() *Journal {
	return &Journal{spills: o.spills}
}

// Append copies a change into the journal. Keys may come in any order, and a
// key's last record wins. After an error the journal is as it was.
func (j *Journal) Append(r kv.Record) error {
	if err := r.Validate(); err != nil {
		return err
	}
	if j.buffer != nil && len(j.buffer.data) >= spillSize {
		if err := j.spillBuffer(); err != nil {
			return err
		}
	}
	if j.buffer == nil {
		j.buffer = buffers.Get().(*buffer)
	}
	j.buffer.data = delta.AppendRecord(j.buffer.data, &r)
	return nil
}

// spillBuffer moves the buffer, if there is one, to the local disk.
func (j *Journal) spillBuffer() error {
	if j.buffer == nil {
		return nil
	}
	spill, err := j.spills.fold(context.Background(), []run{{buffer: j.buffer}})
	if err != nil {
		return fmt.Errorf("writing state changes to the local disk: %w", err)
	}
	j.older, j.buffer = append(j.older, spill), nil
	return nil
}

// AppendSorted adds changes without copying them. Later, any goroutine may call open, perhaps more than
// once. Each next must then give the same valid records, with strictly ascending keys. A record's
// slices need to stay valid only until the next call.
func (j *Journal) AppendSorted(open func() (next func(*kv.Record) bool)) {
	j.endBuffer()
	j.older = append(j.older, run{sorted: open})
}

func (j *Journal) endBuffer() {
	if j.buffer != nil {
		j.older, j.buffer = append(j.older, run{buffer: j.buffer}), nil
	}
}

// Cut empties the journal in constant time and returns its changes, or nil if
// there are none.
func (j *Journal) Cut() *Delta {
	j.endBuffer()
	if j.older == nil {
		return nil
	}
	d := &Delta{runs: j.older}
	j.older = nil
	return d
}

// A sortedCursor reads the changes that were given to AppendSorted.
type sortedCursor func(*kv.Record) bool

func (next sortedCursor) Next(r *kv.Record) error {
	if !next(r) {
		return io.EOF
	}
	return nil
}

func (sortedCursor) Close() {}

// A buffer holds encoded records in the order of their arrival.
type buffer struct {
	data []byte
	// index locates the sorted records that the cursor has not yet returned.
	index []span
	// spans is the memory that index uses.
	spans []span
}

// A span locates a record, and its key, in a buffer.
type span struct {
	// head is the key's first eight bytes after those that all keys share. It decides most comparisons.
	head                    uint64
	start, keyStart, keyEnd uint32
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func (b *buffer) recycle() {
	if cap(b.data) <= 2*spillSize { // A buffer that a huge value has grown is not reused.
		b.data = b.data[:0]
		buffers.Put(b)
	}
}

func (b *buffer) key(s span) []byte { return b.data[s.keyStart:s.keyEnd] }

// sorted returns a cursor over each key's last record. Any earlier cursor of the buffer becomes invalid.
func (b *buffer) sorted() cursor {
	b.spans = b.spans[:0]
	var r kv.Record
	var shared []byte
	for rest := b.data; len(rest) > 0; {
		start := len(b.data) - len(rest)
		rest, _ = delta.CutRecord(rest, &r)
		keyEnd := len(b.data) - len(rest) - len(r.Value)
		b.spans = append(b.spans, span{0, uint32(start), uint32(keyEnd - len(r.Key)), uint32(keyEnd)})
		if start == 0 {
			shared = r.Key
		}
		for !bytes.HasPrefix(r.Key, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	for i, s := range b.spans {
		var head [8]byte
		copy(head[:], b.key(s)[len(shared):])
		b.spans[i].head = binary.BigEndian.Uint64(head[:])
	}
	slices.SortFunc(b.spans, func(x, y span) int {
		if x.head != y.head {
			return cmp.Compare(x.head, y.head)
		}
		if order := bytes.Compare(b.key(x), b.key(y)); order != 0 {
			return order
		}
		return cmp.Compare(y.start, x.start)
	})
	b.index = slices.CompactFunc(b.spans, func(x, y span) bool { return x.head == y.head && bytes.Equal(b.key(x), b.key(y)) })
	return b
}

func (*buffer) Close() {}

func (b *buffer) Next(r *kv.Record) error {
	if len(b.index) == 0 {
		return io.EOF
	}
	delta.CutRecord(b.data[b.index[0].start:], r)
	b.index = b.index[1:]
	return nil
}
