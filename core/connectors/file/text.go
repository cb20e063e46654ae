package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/gust-stream/gust/core/connectors/file/internal/container"
)

var errRewritten = errors.New("the file no longer holds what was read from it")

// content reads a file's bytes. If guarded, it notices when the file is truncated while it is read, even if it
// has since grown past the same offset.
type content struct {
	source  *Source
	file    *os.File
	offset  int64
	size    int64 // size is the file's size when it was last seen.
	bounded bool  // If bounded is true, Read stops at size.
	guarded bool
	first   []byte // first holds the first bytes of the file, if guarded.
	last    []byte // last holds the bytes just before offset, if guarded.
}

const guardSize = headSize

func (c *content) Read(p []byte) (int, error) {
	if c.bounded {
		p = p[:min(int64(len(p)), max(0, c.size-c.offset))]
	}
	c.source.access()
	n, err := c.file.ReadAt(p, c.offset)
	if c.guarded {
		// Check after the read, so that a truncation in between is seen too.
		if !c.isIntact() {
			return 0, errRewritten
		}
		if c.offset == int64(len(c.first)) {
			c.first = append(c.first, p[:min(n, guardSize-len(c.first))]...)
		}
		fresh := p[max(0, n-guardSize):n]
		kept := copy(c.last, c.last[max(0, len(c.last)+len(fresh)-guardSize):])
		c.last = append(c.last[:kept], fresh...)
	}
	c.offset += int64(n)
	switch {
	case n > 0:
		return n, nil
	case err == nil:
		return 0, io.EOF
	}
	return 0, err
}

func (c *content) isIntact() bool {
	return c.has(c.last, c.offset-int64(len(c.last))) && c.has(c.first, 0)
}

func (c *content) has(want []byte, offset int64) bool {
	var got [guardSize]byte
	c.source.access()
	n, _ := c.file.ReadAt(got[:len(want)], offset) // After an error the bytes differ, and the file is opened again.
	return bytes.Equal(got[:n], want)
}

// A text is a file's contents, decompressed and in UTF-8. It keeps a checksum of what has been read, by which
// the file is recognised.
type text struct {
	source     io.Reader
	content    *content  // content is nil for a stream, and for a part of a container.
	closer     io.Closer // closer is set only for a part.
	isSummary  bool      // isSummary is true if the file is a container. See summarise.
	compressed bool
	canJump    bool  // canJump is true if the text can be opened at any offset without reading up to it.
	at         mark  // at is how far the text was read.
	utf8Score  int   // See addUTF8Score.
	end        error // end is the error that ended the text.
}

// unsupported is the error for a kind of file that cannot be read.
type unsupported string

func (u unsupported) Error() string { return string(u) }

// textOf starts reading f from its beginning.
func (s *Source) textOf(f *os.File, size int64, guarded bool) (*text, error) {
	var magic [magicSize]byte
	s.access()
	n, _ := f.ReadAt(magic[:], 0) // A short file has no magic. Other errors appear when the file is read.
	if what, ok := refusedMagics[string(magic[:])]; ok {
		return nil, unsupported(what)
	}
	t := &text{content: &content{source: s, file: f, size: size}}
	if container.Is(magic[:n]) {
		t.source, t.isSummary = summarise(f, size), true
		return t, nil
	}
	t.source, t.compressed = decompress(magic[:n], t.content)
	t.source = decode(t.source, s.encoding)
	t.content.guarded = guarded && !t.compressed
	return t, nil
}

// openText opens a file that has no track. The caller closes it.
func (s *Source) openText(m match) (*text, error) {
	f, err := os.Open(m.path)
	if err != nil {
		return nil, err
	}
	t, err := s.textOf(f, m.info.Size(), false)
	if err != nil {
		closeFile(f)
	}
	return t, err
}

// reread returns a second reader of the same file's text, at or before an offset.
func (t *text) reread(offset int64) (*text, error) {
	c := t.content
	again, err := c.source.textOf(c.file, c.size, false)
	if err == nil && again.isPlain() {
		again.canJump = true
		again.content.offset = offset
		again.at.Offset = offset
	}
	return again, err
}

func (t *text) close() {
	if t.closer != nil {
		_ = t.closer.Close() // It was only read.
	}
}

// isPlain reports whether offsets in the text are offsets in the file.
func (t *text) isPlain() bool { return t.source == io.Reader(t.content) }

// read fills p, unless the text ends first. Damaged data also ends the text, and is reported when the rows are read.
func (t *text) read(p []byte) []byte {
	n := 0
	for n < len(p) && t.end == nil {
		var m int
		m, t.end = t.source.Read(p[n:])
		n += m
	}
	t.at = t.at.after(p[:n])
	t.utf8Score = addUTF8Score(t.utf8Score, p[:n])
	return p[:n]
}

// failure returns the system's error if one ended the text. The text then proves nothing.
func (t *text) failure() error {
	if isSystemError(t.end) {
		return t.end
	}
	return nil
}

func isSystemError(err error) bool { return errors.As(err, new(*fs.PathError)) }

type scratch [64 << 10]byte

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// advance reads up to an offset, and reports whether the text is that long.
func (t *text) advance(offset int64) bool {
	buffer := scratches.Get().(*scratch)
	defer scratches.Put(buffer)
	for t.at.Offset < offset && t.end == nil {
		t.read(buffer[:min(int64(len(buffer)), offset-t.at.Offset)])
	}
	return t.at.Offset == offset
}

// expect reads up to a mark. It returns errRewritten if the text differs.
func (t *text) expect(m mark) error {
	if t.advance(m.Offset) && t.at == m {
		return nil
	}
	if err := t.failure(); err != nil {
		return err
	}
	return errRewritten
}

// checkedWhole is how much of a plain file is read again to resume it. For a larger file, only the head and the
// text just before the position are read.
const checkedWhole = 256 << 20

// seek reads up to a position, checking the text on the way, and returns a new
// value for its Near. If quick, it checks any plain file as it would a large one.
func (t *text) seek(to *position, quick bool) (near mark, err error) {
	if !to.Started && to.SkipReason == "" {
		if t.content == nil {
			return near, nil
		}
		// The rows begin at the start, so the head is read with a second reader.
		side, err := t.content.source.textOf(t.content.file, t.content.size, t.content.guarded)
		if err != nil {
			return near, err
		}
		err = side.expect(to.Head)
		t.content.first = side.content.first // This also detects a truncation before the first read.
		return near, err
	}
	if err := t.expect(to.Head); err != nil {
		return near, err
	}
	if t.isPlain() && to.Near.Offset > t.at.Offset && (quick || to.Near.Offset > checkedWhole) {
		t.content.offset = to.Near.Offset
		t.content.last = nil
		t.at = to.Near
	}
	t.advance(to.At.Offset - headSize)
	near = t.at
	return near, t.expect(to.At)
}

// holds returns errRewritten unless the text begins with the known text of p.
func (t *text) holds(p *position, quick bool) error {
	if p.Started {
		if _, err := t.seek(p, quick); err != nil {
			return err
		}
	}
	return t.expect(p.known())
}

// isPrefixOf reads t to its end, and reports whether other begins with it. Each piece of t is read first, so
// this also works for a copy that is still being made.
func (t *text) isPrefixOf(other *text) bool {
	ours, theirs := scratches.Get().(*scratch), scratches.Get().(*scratch)
	defer scratches.Put(ours)
	defer scratches.Put(theirs)
	for t.end == nil {
		piece := t.read(ours[:])
		if !bytes.Equal(piece, other.read(theirs[:len(piece)])) {
			return false
		}
	}
	return true
}

// describe adds a file's name to an error from opening the file.
func describe(name string, err error) error {
	var what unsupported
	var system *fs.PathError
	switch {
	case errors.As(err, &what):
		return fmt.Errorf("%s is %w", name, what)
	case errors.As(err, &system):
		err = system.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
