package file

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
)

// probe is a candidate that has been opened so that a scan can recognise it.
type probe struct {
	*candidate
	source     *Source
	file       *os.File
	head       []byte // head holds up to headSize bytes of the text.
	compressed bool
	texts      []*text
	err        error
}

func (s *Source) probe(c *candidate) (*probe, error) {
	f, err := s.open(c.path, c.fileID)
	if err != nil {
		return nil, err
	}
	p := &probe{candidate: c, source: s, file: f}
	text := p.text()
	p.head, p.compressed = text.read(make([]byte, headSize)), text.compressed
	if c.hasCompressedName() && !p.compressed && len(p.head) < magicSize {
		p.head = nil // Compression has only just begun, so these bytes are not text.
	}
	return p, nil
}

// text starts reading from the beginning again. Its errors are returned by close.
func (p *probe) text() *text {
	t, err := p.source.textOf(p.file, p.Size, false)
	if err != nil {
		p.err = err
		return &text{source: strings.NewReader(""), end: io.EOF}
	}
	p.texts = append(p.texts, t)
	return t
}

// close returns an error if the file could not be read. What was learned from it must then be discarded.
func (p *probe) close() error {
	closeFile(p.file)
	for _, t := range p.texts {
		if err := t.failure(); err != nil {
			return err
		}
	}
	return p.err
}

func (p *probe) headMark() mark { return mark{}.after(p.head) }

// isCut reports whether the file is compressed, and its compressed data is incomplete.
func (p *probe) isCut() bool {
	if !p.compressed {
		return false
	}
	text := p.text()
	text.advance(math.MaxInt64)
	return errors.Is(text.end, errCutCompressed)
}

// agreesWith checks whether p is the start of the text that was read at a
// position. It returns the end of p's text and how much of it could be checked,
// which is 0 if p is another text.
func (p *probe) agreesWith(read *position) (end mark, checked int64) {
	marks, _ := read.Marks.marks()
	marks = append(marks, read.Head, read.Near, read.known())
	marks = slices.DeleteFunc(marks, func(m mark) bool { return m.Offset == 0 })
	slices.SortFunc(marks, func(a, b mark) int { return int(a.Offset - b.Offset) })
	if len(marks) == 0 || marks[0].Offset <= int64(len(p.head)) && (mark{}).after(p.head[:marks[0].Offset]) != marks[0] {
		return mark{}, 0
	}
	text := p.text()
	for _, m := range marks {
		if !text.advance(m.Offset) {
			return text.at, checked
		}
		if text.at != m {
			break
		}
		checked = m.Offset
	}
	return mark{}, 0
}
