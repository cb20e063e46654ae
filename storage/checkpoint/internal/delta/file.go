package delta

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/gust-stream/gust/storage/kv"
)

// A Source is where a File gets its bytes.
//
// The local copy has each block at its own offset, and holes where nothing was fetched.
// Nothing records which blocks are there: a block is there if its checksum matches. So the
// copy needs no sync and no repair, and is safe to use after a crash or a power cut.
type Source struct {
	// Local reads the copy, and Keep writes to it. Either may be nil.
	Local io.ReaderAt
	Keep  func(data []byte, offset int64) error
	// Fetch fills p from the store.
	Fetch func(ctx context.Context, p []byte, offset int64) error
	// Damaged makes the error for a file that is not as described.
	Damaged func(reason string) error
}

// A File reads single records and ranges of an indexed file. It is safe for concurrent use.
type File struct {
	info   Info
	source Source
	cache  *Cache
	// top is the entry that points to the root.
	top  entry
	root *node
}

// Open reads a file's root.
func Open(ctx context.Context, info Info, source Source, cache *Cache) (*File, error) {
	f := &File{info: info, source: source, cache: cache, top: entry{start: headerSize, block: extent{info.Root, info.Size}}}
	if info.Root < headerSize || f.top.block.size() <= blockHeader {
		return nil, source.Damaged(reasonIndex)
	}
	fetch := f.top.block
	if info.Size <= sectionSize {
		fetch = f.top.whole()
	}
	var err error
	f.root, err = f.readNode(ctx, &f.top, fetch)
	return f, err
}

// read returns whole blocks, in buffer's memory. If the local copy lacks any, it fetches
// the extent around them, and keeps that.
func (f *File) read(ctx context.Context, buffer []byte, want, around extent) ([]byte, error) {
	if around.size() > 2*maxRecord {
		return nil, f.source.Damaged(reasonSize)
	}
	buffer, found := f.readLocal(buffer, want)
	if found {
		return buffer, nil
	}
	data, err := f.fetch(ctx, nil, around)
	if err != nil {
		return nil, err
	}
	if f.source.Keep != nil {
		_ = f.source.Keep(data, around.start) // If the disk is full, the next read fetches the data again.
	}
	copy(buffer, data[want.start-around.start:])
	return buffer, nil
}

func (f *File) readLocal(buffer []byte, want extent) (_ []byte, found bool) {
	buffer = resize(buffer, want.size())
	if f.source.Local == nil {
		return buffer, false
	}
	n, _ := f.source.Local.ReadAt(buffer, want.start)
	return buffer, n == len(buffer) && f.info.intact(buffer, want.start)
}

func (f *File) fetch(ctx context.Context, buffer []byte, want extent) ([]byte, error) {
	buffer = resize(buffer, want.size())
	switch err := f.source.Fetch(ctx, buffer, want.start); {
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is a connection that was cut
		return nil, f.source.Damaged(ReasonShort)
	case err != nil:
		return nil, err
	case !f.info.intact(buffer, want.start):
		return nil, f.source.Damaged(ReasonChecksum)
	}
	return buffer, nil
}

func (f *File) readNode(ctx context.Context, e *entry, fetch extent) (*node, error) {
	b := newBuffers()
	defer b.recycle()
	var err error
	if b.packed, err = f.read(ctx, b.packed, e.block, fetch); err != nil {
		return nil, err
	}
	content, reason := unpack(nil, b.packed[blockHeader:])
	if reason != "" {
		return nil, f.source.Damaged(reason)
	}
	n := decodeNode(content, extent{e.start, e.block.start})
	if n == nil {
		return nil, f.source.Damaged(reasonIndex)
	}
	return n, nil
}

// child returns the node that a parent's entry points to, and caches it if asked to.
func (f *File) child(ctx context.Context, parent *node, i int, cache bool) (*node, error) {
	if n := parent.children[i].Load(); n != nil {
		if cache && !n.used.Load() {
			n.used.Store(true)
		}
		return n, nil
	}
	e := &parent.entries[i]
	fetch := e.block
	if parent.level == 1 {
		fetch = e.whole()
	}
	n, err := f.readNode(ctx, e, fetch)
	switch {
	case err != nil:
		return nil, err
	case n.level != parent.level-1 || len(n.entries) == 0 || !bytes.Equal(n.entries[len(n.entries)-1].last, e.last):
		return nil, f.source.Damaged(reasonIndex)
	case cache || n.level > 0:
		f.cache.add(&parent.children[i], n)
	}
	return n, nil
}

// A Key is a key with its hash, which serves for a lookup in any file.
type Key struct {
	bytes []byte
	hash  uint32
}

// NewKey hashes a key.
func NewKey(key []byte) Key { return Key{key, filterHash(key)} }

// Get returns a key's record, which may be a deletion. Its value is the caller's to keep.
func (f *File) Get(ctx context.Context, key Key) (r kv.Record, found bool, err error) {
	n, above := f.root, &f.top
	for {
		if n.level == 0 && !n.filter.MayContain(key.hash) {
			return r, false, nil
		}
		i := n.search(key.bytes)
		if i == len(n.entries) || bytes.Compare(key.bytes, n.entries[i].first) < 0 {
			return r, false, nil
		}
		e := &n.entries[i]
		if n.level == 0 {
			return f.find(ctx, key.bytes, e.block, above.whole())
		}
		if n, err = f.child(ctx, n, i, true); err != nil {
			return r, false, err
		}
		above = e
	}
}

// find looks for a key in one block of a section.
func (f *File) find(ctx context.Context, key []byte, block, section extent) (_ kv.Record, found bool, err error) {
	b := newBuffers()
	defer b.recycle()
	if b.packed, err = f.read(ctx, b.packed, block, section); err != nil {
		return kv.Record{}, false, err
	}
	var reason string
	b.records, reason = unpack(b.records, b.packed[blockHeader:])
	if reason != "" {
		return kv.Record{}, false, f.source.Damaged(reason)
	}
	var r kv.Record
	for rest := b.records; len(rest) > 0; {
		var ok bool
		if rest, ok = CutRecord(rest, &r); !ok {
			return kv.Record{}, false, f.source.Damaged(reasonRecord)
		}
		if bytes.Equal(r.Key, key) {
			r.Key, r.Value = key, bytes.Clone(r.Value)
			return r, true, nil
		}
	}
	return kv.Record{}, false, nil
}

// buffers hold blocks as they are stored, and one block's records.
type buffers struct{ packed, records []byte }

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func newBuffers() *buffers { return spareBuffers.Get().(*buffers) }

func (b *buffers) recycle() {
	if cap(b.packed)+cap(b.records) <= 8*sectionSize { // Buffers that a large value has grown are not reused.
		spareBuffers.Put(b)
	}
}
