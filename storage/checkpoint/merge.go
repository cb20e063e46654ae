package checkpoint

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// A run is a set of changes: a journal's buffer, or else a delta file.
type run struct {
	buffer *buffer
	store  blob.Store
	file   file
}

// A cursor yields records with strictly ascending keys, and then io.EOF.
// A record's slices last until the next call.
type cursor interface {
	next(*kv.Record) error
}

// A shelf is a blob store in which one attempt writes files.
type shelf struct {
	blob.Store
	attempt uint32
	named   atomic.Uint64
	// scratch says that its files are soon read once and deleted, so compressing them would not pay.
	scratch bool
}

func (s *shelf) newName(suffix string) string {
	return fmt.Sprintf("%s%010d-%012d%s", filePrefix, s.attempt, s.named.Add(1), suffix)
}

func (s *shelf) runs(files []file) []run {
	runs := make([]run, len(files))
	for i, f := range files {
		runs[i] = run{store: s, file: f}
	}
	return runs
}

// write merges runs into a new delta file. If they are the bottom of a chain,
// deletions have nothing left to hide and are dropped.
func (s *shelf) write(ctx context.Context, name string, runs []run, bottom bool) (file, error) {
	now := time.Now().Unix()
	records := func(add func(*kv.Record) error) error {
		return merge(ctx, runs, func(r *kv.Record) error {
			if r.Deleted = !r.Live(now); r.Deleted && bottom {
				return nil
			}
			return add(r)
		})
	}
	in, out := io.Pipe()
	stored := make(chan error)
	go func() {
		err := s.Put(ctx, name, in)
		in.CloseWithError(err)
		stored <- err
	}()
	encode := s2.Encode
	if s.scratch {
		encode = uncompressed
	}
	f, err := writeDelta(out, encode, records)
	out.CloseWithError(err)
	if putErr := <-stored; err == nil {
		err = putErr
	}
	f.Name, f.Written = name, now
	return f, err
}

// merge visits each key's last record in key order. Runs come oldest first.
func merge(ctx context.Context, runs []run, visit func(*kv.Record) error) error {
	var heads headHeap
	for age, r := range runs {
		h := &head{age: age}
		if r.buffer != nil {
			h.cursor = r.buffer.sorted()
		} else {
			in, err := r.store.Get(ctx, r.file.Name)
			if errors.Is(err, fs.ErrNotExist) {
				return damaged(r.store, r.file.Name, reasonMissing)
			} else if err != nil {
				return err
			}
			defer func() { _ = in.Close() }()
			h.cursor = newDeltaReader(r.store, r.file, in)
		}
		if err := h.next(&h.record); err == nil {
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
	age    int // higher is newer
}

// headHeap has the least key on top, and of equal keys the newest.
type headHeap []*head

func (h *headHeap) drain(ctx context.Context, visit func(*kv.Record) error) error {
	var last []byte
	for len(*h) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		top := (*h)[0]
		if !bytes.Equal(top.record.Key, last) {
			last = append(last[:0], top.record.Key...)
			if err := visit(&top.record); err != nil {
				return err
			}
		}
		if err := top.next(&top.record); err == nil {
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
