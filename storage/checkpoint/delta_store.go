package checkpoint

import (
	"bufio"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// A deltaStore names and writes delta files of one kind in a blob store, for one writer in one attempt.
type deltaStore struct {
	blob.Store
	attempt uint32
	owner   int
	named   atomic.Uint64

	kind delta.Kind
	// ranges are recorded for each file that is written.
	ranges delta.Scope
	copies copies
}

func (s *deltaStore) newName(suffix string) string {
	return fileName(s.attempt, s.owner, s.named.Add(1), suffix)
}

func (s *deltaStore) runs(files []file) []run {
	runs := make([]run, len(files))
	for i, f := range files {
		runs[i] = run{store: s, file: f}
	}
	return runs
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

// write stores records as a new delta file. If that is the bottom of a chain,
// deletions have nothing left to hide and are dropped.
func (s *deltaStore) write(ctx context.Context, name string, records source, bottom bool) (file, error) {
	now := time.Now().Unix()
	live := func(add func(*kv.Record) error) error {
		return records(func(r *kv.Record) error {
			r.Deleted = !r.Live(now)
			if r.Deleted && bottom {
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
	local, buffered := s.copies.create(name), writeBuffers.Get().(*bufio.Writer)
	buffered.Reset(io.MultiWriter(out, local))
	info, err := delta.Write(buffered, s.kind, live)
	if err == nil {
		err = buffered.Flush()
	}
	writeBuffers.Put(buffered)
	out.CloseWithError(err)
	putErr := <-stored
	if err == nil {
		err = putErr
	}
	local.finish(err == nil)
	return file{Name: name, Info: info, Written: now, Ranges: s.ranges}, err
}

// fold merges local runs into one file and, if it succeeds, releases them.
func (s *deltaStore) fold(ctx context.Context, runs []run) (run, error) {
	f, err := s.write(ctx, s.newName(deltaSuffix), merged(ctx, runs), false)
	if err != nil {
		return run{}, err
	}
	release(ctx, runs)
	return run{store: s, file: f}, nil
}
