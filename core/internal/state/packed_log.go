package state

import (
	"encoding/binary"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A log holds the records of a packed table, in chunks, in the order in which they were written.
// A record's bytes never change. So a decoded string may point into them, and another goroutine may read them.
type log struct {
	chunks []*chunk
	first  uint32 // first is the number of chunks[0]. The numbers wrap.
	bytes  int    // bytes is the size of all chunks.
	live   int    // live is the size of the records that have not been discarded.
}

type chunk struct {
	data []byte
	used int
	live int // live counts the records that have not been discarded.
}

// A string that points into a chunk keeps all of it alive, so chunks are small. A larger record gets its own.
const minChunk, maxChunk = 512, 64 << 10

// A ref is a record's chunk number in the high half, then the entry's flags, and the record's offset in the low 16 bits.
type ref uint64

const (
	refUnlogged ref = 1 << (16 + iota) // The journal does not have the record.
	refUnstored                        // The store does not have the record.
	refKnown                           // The journal or the store has some record of the entry.

	refFlags = refUnlogged | refUnstored | refKnown
)

// A record is the key's hash, the lengths of the key, the subkey and the stored value, and then those three.
// The slice may continue past the record's end.
type record []byte

const recordHeader = 4 + 2 + 2 + 4

var recordOrder = binary.LittleEndian

func (r record) keyEnd() int    { return recordHeader + int(recordOrder.Uint16(r[4:])) }
func (r record) subkeyEnd() int { return r.keyEnd() + int(recordOrder.Uint16(r[6:])) }
func (r record) size() int      { return r.subkeyEnd() + int(recordOrder.Uint32(r[8:])) }

func (r record) key() tuple.Key {
	return tuple.Key{Text: textOf(r[recordHeader:r.keyEnd()]), Hash: recordOrder.Uint32(r)}
}

func (r record) subkey() string { return textOf(r[r.keyEnd():r.subkeyEnd()]) }
func (r record) stored() []byte { return r[r.subkeyEnd():r.size()] }

func textOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (l *log) chunkOf(r ref) *chunk { return l.chunks[uint32(r>>32)-l.first] }
func (l *log) record(r ref) record  { return l.chunkOf(r).data[uint16(r):] }

// append adds a record. A new chunk grows with the log, up to a small part of the cache's budget.
func (l *log) append(key tuple.Key, subkey string, stored []byte, budget int) ref {
	size, last := recordHeader+len(key.Text)+len(subkey)+len(stored), len(l.chunks)-1
	if last < 0 || l.chunks[last].used+size > len(l.chunks[last].data) {
		room := max(min(l.live/4, budget/16, maxChunk), minChunk, size)
		l.chunks = append(l.chunks, &chunk{data: make([]byte, room)})
		l.bytes += room
		last++
	}
	c := l.chunks[last]
	b := recordOrder.AppendUint32(c.data[c.used:c.used], key.Hash)
	b = recordOrder.AppendUint16(recordOrder.AppendUint16(b, uint16(len(key.Text))), uint16(len(subkey)))
	b = recordOrder.AppendUint32(b, uint32(len(stored)))
	_ = append(append(append(b, key.Text...), subkey...), stored...)
	added := ref(l.first+uint32(last))<<32 | ref(c.used)
	c.used += size
	c.live++
	l.live += size
	return added
}

func (l *log) discard(r ref) {
	l.chunkOf(r).live--
	l.live -= l.record(r).size()
}

// mostlyGarbage reports whether moving the live records to new chunks would free much memory.
// Records that fill only half of each chunk must not count as garbage, or they would be moved for ever.
func (l *log) mostlyGarbage() bool { return l.bytes > 3*l.live+2*maxChunk }

// visitOldest calls visit for each record of the oldest chunk, and then drops that chunk. visit must
// discard every record that is still live, and may append.
func (l *log) visitOldest(visit func(ref, record)) {
	c := l.chunks[0]
	end := c.used
	c.used = len(c.data) // Nothing more is appended to it.
	for at := 0; at < end && c.live > 0; at += record(c.data[at:]).size() {
		visit(ref(l.first)<<32|ref(at), c.data[at:])
	}
	l.chunks[0], l.chunks = nil, l.chunks[1:]
	l.first++
	l.bytes -= len(c.data)
}
