package file

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"sort"
	"sync"
)

// stream is standard input or a pipe: text that can be read only once.
//
// It keeps what it has read until release says that a checkpoint covers it, so a task that is reopened after a
// rollback reads the same text again. Its id distinguishes positions in this stream from those of an earlier
// process, which mean nothing here.
type stream struct {
	id string

	mu        sync.Mutex
	wantsMore sync.Cond
	blocks    []block // blocks is in order, with no gaps.
	start     int64   // The text before the offset start has been released.
	end       int64
	wanted    int64 // wanted is how far the latest reader has read.
	err       error // err is the error that follows the last block.
	paused    bool  // paused stays true until the next reader is opened.
	wake      func()
}

type block struct {
	offset int64
	text   []byte
}

// readAhead is how far a stream runs ahead of its reader.
const readAhead = 1 << 20

func (s *Source) stream(m match) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.streams[m.path]
	if st == nil {
		st = &stream{id: rand.Text(), wake: func() {}}
		st.wantsMore.L = &st.mu
		s.streams[m.path] = st
		go func() { st.add(nil, s.pump(st, m)) }()
	}
	return st
}

// pump fills st until the input ends. It may block for ever: nothing can
// interrupt a read of standard input.
func (s *Source) pump(st *stream, m match) error {
	raw := s.config.Stdin
	if m.path != stdinPath {
		f, err := os.Open(m.path)
		if err != nil {
			return errors.Unwrap(err)
		}
		defer func() { _ = f.Close() }()
		raw = f
	}
	text, buf := decode(decompressStream(raw), s.encoding), make([]byte, 64<<10)
	for {
		n, err := text.Read(buf)
		st.add(bytes.Clone(buf[:n]), nil)
		if err != nil {
			return err
		}
	}
}

// add appends text or the final error, then waits until more is wanted.
func (st *stream) add(text []byte, err error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if len(text) > 0 {
		st.blocks = append(st.blocks, block{st.end, text})
		st.end += int64(len(text))
	}
	st.err = err
	st.wake()
	for err == nil && (st.paused || st.end-st.wanted > readAhead) {
		st.wantsMore.Wait()
	}
}

func (st *stream) pause() {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.paused = true
}

// release forgets the text before offset.
func (st *stream) release(offset int64) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.start = max(st.start, offset)
	n := st.find(offset)
	clear(st.blocks[:n])
	st.blocks = st.blocks[n:]
}

// find returns the index of the block that holds offset.
func (st *stream) find(offset int64) int {
	return sort.Search(len(st.blocks), func(i int) bool {
		return st.blocks[i].offset+int64(len(st.blocks[i].text)) > offset
	})
}

// from returns a reader that never blocks: it returns errWait, and wake is
// called when there is more.
func (st *stream) from(offset int64, wake func()) (io.Reader, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if offset < st.start {
		return nil, errors.New("cannot go back before the last checkpoint: it can be read only once")
	}
	st.wake = wake
	st.paused = false
	return &streamReader{st, offset}, nil
}

type streamReader struct {
	*stream
	offset int64
}

func (r *streamReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := 0
	for i := r.find(r.offset); i < len(r.blocks) && n < len(p); i++ {
		b := r.blocks[i]
		n += copy(p[n:], b.text[r.offset+int64(n)-b.offset:])
	}
	r.offset += int64(n)
	r.wanted = r.offset
	r.wantsMore.Signal()
	switch {
	case n > 0:
		return n, nil
	case r.err != nil:
		return 0, r.err
	}
	return 0, errWait
}

// release lets the streams forget what lies before committed positions.
func (s *Source) release(committed []position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range committed {
		if st := s.streams[p.Path]; st != nil && st.id == p.Stream {
			st.release(cmp.Or(p.Inside.LinksAt, p.At.Offset)) // A resume reads the linked lists again.
		}
	}
}
