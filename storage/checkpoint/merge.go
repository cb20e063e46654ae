package checkpoint

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// A run is a set of changes: a journal's buffer, sorted changes in a task's memory, or else a delta file.
type run struct {
	buffer *buffer
	sorted func() func(*kv.Record) bool
	store  blob.Store
	file   file
	// opened, if set, reads the file through its local copy.
	opened *delta.File
}

func (r run) inMemory() bool { return r.buffer != nil || r.sorted != nil }

// A cursor yields records with strictly ascending keys, and then io.EOF.
// A record's slices are valid until the next call.
type cursor interface {
	Next(*kv.Record) error
	Close()
}

func (r run) open(ctx context.Context) (cursor, error) {
	switch {
	case r.buffer != nil:
		return r.buffer.sorted(), nil
	case r.sorted != nil:
		return sortedCursor(r.sorted()), nil
	case r.opened != nil:
		return r.opened.Cursor(ctx, r.file.filter(), delta.Span{}), nil
	}
	in, err := get(ctx, r.store, r.file.Name)
	if err != nil {
		return nil, err
	}
	return newDownload(r.store, r.file, in), nil
}

// get opens a file that a checkpoint needs.
func get(ctx context.Context, store blob.Store, name string) (io.ReadCloser, error) {
	in, err := store.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(store, name, reasonMissing)
	}
	return in, err
}

// A download is a cursor that reads a whole file, and yields its valid records.
type download struct {
	stream *delta.Stream
	scope  delta.Scope
	in     io.Closer
}

func newDownload(store blob.Store, f file, in io.ReadCloser) *download {
	return &download{delta.NewStream(f.Info, in, func(reason string) error { return damaged(store, f.Name, reason) }), f.filter(), in}
}

func (d *download) Next(r *kv.Record) error {
	for {
		if err := d.stream.Next(r); err != nil || d.scope.Contains(r.Key) {
			return err
		}
	}
}

func (d *download) Close() { _ = d.in.Close() }

// A source visits records in key order.
type source func(visit func(*kv.Record) error) error

// merged returns a source of each key's last record. Runs come oldest first.
func merged(ctx context.Context, runs []run) source {
	return func(visit func(*kv.Record) error) error {
		var cursors []cursor
		defer func() { closeAll(cursors) }()
		for _, r := range runs {
			c, err := r.open(ctx)
			if err != nil {
				return err
			}
			cursors = append(cursors, c)
		}
		return merge(ctx, cursors, visit)
	}
}

func closeAll(cursors []cursor) {
	for _, c := range cursors {
		c.Close()
	}
}

// merge visits each key's last record in key order. Cursors come oldest first.
func merge(ctx context.Context, cursors []cursor, visit func(*kv.Record) error) error {
	all, heads := make([]head, len(cursors)), make(headHeap, 0, len(cursors))
	for age, c := range cursors {
		h := &all[age]
		h.cursor, h.age = c, age
		if err := h.Next(&h.record); err == nil {
			heads = append(heads, h)
		} else if err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return err
		}
	}
	heap.Init(&heads)
	return heads.drain(ctx, visit)
}

type head struct {
	cursor
	record kv.Record
	age    int // age is higher for a cursor with newer records.
}

// A headHeap has the lowest key on top. Among equal keys, the newest comes first.
type headHeap []*head

func (h *headHeap) drain(ctx context.Context, visit func(*kv.Record) error) error {
	var last []byte
	for n := 0; len(*h) > 0; n++ {
		if n%64 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		top := (*h)[0]
		if !bytes.Equal(top.record.Key, last) {
			last = append(last[:0], top.record.Key...)
			if err := visit(&top.record); err != nil {
				return err
			}
		}
		if err := top.Next(&top.record); err == nil {
			heap.Fix(h, 0)
		} else if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			heap.Pop(h)
		} else {
			return err
		}
	}
	return nil
}

func (h *headHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	order := bytes.Compare(a.record.Key, b.record.Key)
	return order < 0 || order == 0 && a.age > b.age
}

func (h *headHeap) Len() int      { return len(*h) }
func (h *headHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *headHeap) Push(x any)    { *h = append(*h, x.(*head)) }

func (h *headHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
