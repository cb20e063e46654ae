package delta

import (
	"bytes"
	"context"
	"io"

	"github.com/gust-stream/gust/storage/kv"
)

// A Span is the keys [From, To) that a cursor reads. An empty To means no upper bound.
type Span struct {
	from, to []byte
	// inRow is true if all of the span's keys are in one row. The filters can then tell whether there are any.
	inRow bool
	row   uint32
}

// NewSpan prepares a span for cursors of any file. The zero Span has all keys.
func NewSpan(from, to []byte) Span {
	s := Span{from: from, to: to}
	if row := commonRow(from, to); row != nil {
		s.inRow, s.row = true, filterHash(row)
	}
	return s
}

func (s Span) endsBy(key []byte) bool { return len(s.to) > 0 && bytes.Compare(key, s.to) >= 0 }

// A Cursor reads a file's records in order. It reads no block that the index shows to be
// outside its span or its scope.
type Cursor struct {
	ctx   context.Context
	file  *File
	scope Scope
	span  Span
	// next is a lower bound: no key below it is left to read. The file need not have this key.
	next []byte

	leaf *node
	// section is the part of the file that leaf covers.
	section extent
	*buffers
	// held is the part of the file that is in packed.
	held extent
	// ahead is how many blocks the next read takes.
	ahead int
	// last is the last key of the current block.
	last []byte
	// unread holds the current block's remaining records.
	unread []byte
	// inside is true if all of the current block's records are in the span.
	inside bool
}

// Cursor returns a cursor over the keys that are in both span and scope. The caller must close it.
func (f *File) Cursor(ctx context.Context, scope Scope, span Span) *Cursor {
	return &Cursor{ctx: ctx, file: f, scope: scope, span: span, next: bytes.Clone(span.from), ahead: 1}
}

// Close frees the cursor's buffers.
func (c *Cursor) Close() {
	if c.buffers != nil {
		c.recycle()
		c.buffers, c.unread = nil, nil
	}
}

// Next reads a record, whose slices are valid until the next call. After the last record it returns io.EOF.
func (c *Cursor) Next(r *kv.Record) error {
	for {
		if len(c.unread) == 0 {
			if err := c.nextBlock(); err != nil {
				return err
			}
		}
		var ok bool
		c.unread, ok = CutRecord(c.unread, r)
		switch {
		case !ok:
			return c.file.source.Damaged(reasonRecord)
		case c.inside:
		case bytes.Compare(r.Key, c.next) < 0:
			continue
		case c.span.endsBy(r.Key):
			return io.EOF
		}
		if c.scope.Contains(r.Key) {
			return nil
		}
	}
}

func (c *Cursor) nextBlock() (err error) {
	if c.last != nil {
		c.next = append(append(c.next[:0], c.last...), 0)
	}
	i, err := c.seek()
	if err != nil {
		return err
	}
	e := &c.leaf.entries[i]
	if c.buffers == nil {
		c.buffers = newBuffers()
	}
	if e.block.end > c.held.end {
		if err := c.readAhead(i); err != nil {
			return err
		}
	}
	var reason string
	c.records, reason = unpack(c.records, c.packed[e.block.start-c.held.start+blockHeader:e.block.end-c.held.start])
	if reason != "" {
		return c.file.source.Damaged(reason)
	}
	c.unread, c.last = c.records, e.last
	c.inside = bytes.Equal(c.next, e.first) && !c.span.endsBy(e.last)
	return nil
}

// readAhead reads the leaf's blocks, starting at first. Each read takes more than the last, so a
// short scan reads little and a long one makes few calls.
func (c *Cursor) readAhead(first int) (err error) {
	entries := c.leaf.entries[first:]
	n := 1
	for n < min(c.ahead, len(entries)) && !c.span.endsBy(entries[n].first) {
		n++
	}
	c.held = extent{entries[0].block.start, entries[n-1].block.end}
	c.ahead = min(4*c.ahead, sectionSize)
	c.packed, err = c.file.read(c.ctx, c.packed, c.held, c.section)
	return err
}

// seek finds the next block that may have a key to read, and returns its place in c.leaf.
// It raises c.next as far as the index allows before it reads any node.
func (c *Cursor) seek() (int, error) {
	n, section := c.leaf, c.section
	for {
		c.next = c.scope.skip(c.next)
		if c.span.endsBy(c.next) {
			return 0, io.EOF
		}
		if n == nil {
			n, section = c.file.root, c.file.top.whole()
		}
		i := n.search(c.next)
		switch {
		case i == len(n.entries) && n == c.file.root:
			return 0, io.EOF
		case i == len(n.entries):
			n = nil
		case n.level == 0 && c.span.inRow && !n.filter.MayContain(c.span.row):
			return 0, io.EOF
		case bytes.Compare(c.next, n.entries[i].first) < 0:
			c.next = append(c.next[:0], n.entries[i].first...)
		case n.level == 0:
			c.leaf, c.section = n, section
			return i, nil
		default:
			// A long scan reads each leaf only once, so its leaves must not evict others from the cache.
			child, err := c.file.child(c.ctx, n, i, c.leaf == nil && len(c.span.to) > 0)
			if err != nil {
				return 0, err
			}
			n, section = child, n.entries[i].whole()
		}
	}
}
