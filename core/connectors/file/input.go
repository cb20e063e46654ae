package file

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"
)

const blockSize = 128 << 10

var errWait = errors.New("no more input yet")

// input cuts the text of one open file or stream into rows.
//
// Rows are substrings of a block, so a byte of a block is written once and never again. The cursor is always
// between two rows, or in an oversized one that is being skipped. A last row with no line end stays ahead of
// the cursor after it was returned, because the file may still add to it. In a long JSON document the cursor
// may be anywhere: see document.
type input struct {
	name    string
	config  *Config
	lists   *catalog
	source  io.Reader
	reread  func(offset int64) (*text, error) // reread opens the same text again, at or before offset.
	content *content                          // content is nil for a stream, and for a part of a container.
	parts   *partReader                       // parts is set for a container, and does all the reading.
	table   tableKind
	isPipe  bool
	waits   bool // waits is true if the end of the file is not the end of the input.
	rotated bool // If rotated is true, a last row that grows after it was returned is a broken row, not an error.

	block       []byte
	text        string // text is the part of block whose UTF-8 was checked.
	at          int    // at is the cursor's offset in text.
	suspect     int    // Rows that start before suspect may have bytes that are not UTF-8.
	beyondASCII bool   // beyondASCII is true once a byte that is not ASCII has been read.
	nextMark    int64  // nextMark is the lowest offset at which a row's end is added to Marks.
	base, last  mark   // base and last are the starts of this block and of the previous one.
	err         error  // err is the error that follows text, once it is known.
	cursor

	doc   *document // doc is nil unless the cursor is in a document.
	ahead lookahead
}

// A cursor is the saved state of an input, other than its offset.
type cursor struct {
	Layout    layout   `json:"layout"`
	Line      int64    `json:"line"`             // Line counts the line ends before the cursor.
	Started   bool     `json:"started"`          // Started is true once a row has been returned.
	Skipping  bool     `json:"skip,omitempty"`   // Skipping is true inside an oversized row.
	Quoted    bool     `json:"quoted,omitempty"` // Quoted is true inside that row's quotes, if the layout is exact.
	Open      openLine `json:"open,omitzero"`
	Inside    place    `json:"inside,omitzero"`
	Cut       mark     `json:"cut,omitzero"` // Cut is the end of the text, if a document was reported as cut short there.
	Head      mark     `json:"head"`         // Head is a mark early in the text, which rules out other files quickly.
	Marks     markList `json:"marks,omitempty"`
	UTF8Score int      `json:"utf8,omitempty"` // See addUTF8Score. In an input, it covers the text before the block.
}

// openLine is a row that was returned although the file ended before it did.
type openLine struct {
	Text   mark `json:"text"` // Text has the row's length and checksum.
	Broken bool `json:"broken,omitempty"`
}

// newInput reads the rows of a file's text from a position. It returns
// errRewritten if the text does not begin with what was read up to there.
func (s *Source) newInput(name string, text *text, from *position, quick bool) (*input, error) {
	if text.isSummary {
		return s.newContainerInput(name, text, from)
	}
	in := &input{name: name, config: &s.config, lists: s.lists, source: text.source, reread: text.reread, content: text.content}
	near, err := text.seek(from, quick)
	if err != nil || !from.Started {
		return in, err
	}
	in.base = from.At
	in.last = near
	in.cursor = from.cursor
	in.UTF8Score = max(in.UTF8Score, text.utf8Score) // Version 1 saved no score.
	size := int(from.Open.Text.Offset)
	for len(in.block) < size && in.err == nil {
		if err := in.fill(); err != nil {
			return nil, err
		}
	}
	if len(in.block) < size || (mark{}).after(in.block[:size]) != from.Open.Text {
		return nil, errRewritten
	}
	return in, in.resumeDocument()
}

func (s *Source) openStream(m match, from position, wake func()) (*input, error) {
	st := s.stream(m)
	if from.Stream != st.id {
		from = position{}
	}
	in := &input{name: m.name, config: &s.config, lists: s.lists, isPipe: true, base: from.At, cursor: from.cursor}
	in.reread = func(offset int64) (*text, error) {
		return &text{source: &streamReader{st, offset}, canJump: true, at: mark{Offset: offset}}, nil
	}
	if m.path == stdinPath {
		in.name = "standard input"
	}
	var err error
	in.source, err = st.from(from.At.Offset, wake)
	if err = cmp.Or(err, in.resumeDocument()); err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return in, nil
}

// next reads a row. It returns io.EOF at the end, and errWait if more may come.
func (in *input) next(row *Row) error {
	if in.parts != nil {
		return in.parts.next(row)
	}
	for {
		found, err := in.take(row)
		if found || err != nil {
			return err
		}
		switch {
		case errors.Is(in.err, io.EOF):
			return io.EOF
		case in.err != nil:
			return in.describe(in.err)
		}
		if err := in.fill(); err != nil {
			return err
		}
	}
}

// take cuts the next row from the text read so far, if there is one.
func (in *input) take(row *Row) (bool, error) {
	final := in.err != nil && errors.Is(in.err, io.EOF)
	if in.Layout.Kind == "" && !in.findLayout(final) {
		return false, nil
	}
	for in.at < len(in.text) || in.doc != nil {
		if in.doc != nil {
			if found, err := in.takeItem(row, final); found || err != nil || in.doc != nil {
				return found, err
			}
			continue
		}
		rest := in.text[in.at:]
		if in.Skipping {
			in.skipLine(rest)
			continue
		}
		p := in.Layout.cut(rest, final)
		if p.size == 0 && len(rest) <= MaxRowSize+len("\r") {
			break
		}
		text := strings.TrimPrefix(trimEOL(rest[:p.size]), bom)
		row.Source, row.Line, row.Text, row.Layout, row.Fault = in.name, in.Line+1, text, in.Layout.Header, p.fault
		if p.size == 0 || len(text) > MaxRowSize {
			if in.beginDocument(rest) {
				continue
			}
			return true, in.oversized(row)
		}
		if in.at < in.suspect && !utf8.ValidString(text) {
			row.Text, row.Fault = strings.ToValidUTF8(text, "\uFFFD"), faultBytes
		}
		if in.Layout.Short > 0 {
			row.Text = in.Layout.filled(row.Text)
		}
		if p.open || in.Open.Text.Offset > 0 {
			if fresh, err := in.takeOpen(row, rest[:p.size], p); fresh || p.open || err != nil {
				return fresh, err
			}
			continue
		}
		in.advance(p)
		if !in.Layout.isFiller(text) {
			in.noteRow()
			return true, nil
		}
	}
	return false, nil
}

// noteRow is called with the cursor at the end of a row that is returned.
func (in *input) noteRow() {
	in.Started = true
	if in.base.Offset+int64(in.at) >= in.nextMark {
		in.addMark()
	}
}

// offset returns where the cursor is in the whole text.
func (in *input) offset() int64 { return in.base.Offset + int64(in.at) }

func (in *input) close() {
	in.ahead.close()
	if in.parts != nil {
		in.parts.close()
	}
}

// progress returns how many of the file's bytes were read.
func (in *input) progress() int64 {
	if in.parts != nil {
		return in.parts.progress()
	}
	return in.content.offset
}

func (in *input) advance(p piece) {
	in.at += p.size
	in.Line += int64(p.lines)
}

func (in *input) findLayout(final bool) bool {
	if in.table != anyText {
		return in.findExactLayout(final)
	}
	if what := describeNonText(in.block, in.isPipe); what != "" {
		in.err = errors.New("this is " + what)
		return false
	}
	// A writer that does not append leaves zeros in place of what a rotation truncated.
	if zeros := len(in.text) - len(strings.TrimLeft(in.text, "\x00")); zeros > 0 {
		in.at = zeros
		in.newBlock()
	}
	if in.text == "" {
		return false
	}
	// A followed document may never get a line end, so it is read as soon as it is too long for a row.
	mayBeDocument := len(in.lists.rows) > 0 && len(in.text) > MaxRowSize+len("\r")
	complete := final || mayBeDocument || in.hasFullHead()
	l, start, ok := detect(in.config, in.name, in.head(), complete)
	if ok {
		in.setLayout(l, start)
	}
	return ok
}

// hasFullHead reports whether enough text has been read to detect the layout.
func (in *input) hasFullHead() bool {
	return len(in.text) > 2*MaxRowSize || strings.Count(in.text, "\n") >= headLines
}

func (in *input) setLayout(l layout, start int) {
	in.Layout = l
	in.advance(piece{size: start, lines: strings.Count(in.text[:start], string(l.EOL))})
}

// head returns the first headLines lines, even if more have been read.
func (in *input) head() string {
	size, lines := 0, 0
	for line := range strings.Lines(in.text) {
		size = size + len(line)
		lines = lines + 1
		if lines == headLines {
			break
		}
	}
	return in.text[:size]
}

func (in *input) oversized(row *Row) error {
	if in.Layout.Kind == jsonObjects { // No line end shows where the next object starts.
		return fmt.Errorf("%s:%d: %s", in.name, row.Line, faultSize)
	}
	row.Text = ""
	row.Fault = faultSize
	in.Started = true
	in.Skipping = true
	in.Open = openLine{}
	return nil
}

func (in *input) skipLine(rest string) {
	if in.Layout.Exact {
		in.skipExact(rest)
	} else if n := strings.IndexByte(rest, in.Layout.EOL); n >= 0 {
		in.advance(piece{size: n + 1, lines: 1})
		in.Skipping = false
	} else {
		in.at = len(in.text)
	}
}

// takeOpen handles a row that lacks its line end, or lacked it when it was
// returned before. It reports whether the row is to be returned now.
func (in *input) takeOpen(row *Row, raw string, p piece) (bool, error) {
	before := in.Open
	size := int(before.Text.Offset)
	same := size > 0 && size <= len(raw) && trimEOL(raw[size:]) == ""
	grown := size > 0 && !same && !before.Broken
	if grown && in.rotated {
		row.Fault = faultGrown
	} else if grown {
		return false, fmt.Errorf("%s:%d: this line had no line end when it was counted, and has grown since: "+
			"start again with empty state, and follow a file that is still being written", in.name, row.Line)
	}
	filler := in.Layout.isFiller(row.Text)
	in.Started = in.Started || !filler
	in.Open = openLine{}
	if !p.open {
		in.advance(p)
	} else if !filler {
		if len(in.text) < len(in.block) || errors.Is(in.err, errCutChar) {
			row.Fault = faultCut
		}
		in.Open = openLine{mark{}.after([]byte(raw)), row.Fault != "" && !grown}
	}
	return !same && !filler, nil
}

// fill reads more text, or sets in.err. It returns errWait if there is none yet.
func (in *input) fill() error {
	if cap(in.block)-len(in.block) <= cap(in.block)/16 {
		in.newBlock()
	}
	n, err := in.source.Read(in.block[len(in.block):cap(in.block)])
	in.block = in.block[:len(in.block)+n]
	if errors.Is(err, errWait) || in.waits && errors.Is(err, io.EOF) {
		return errWait
	}
	in.err = err
	if !in.checkText() {
		in.err = ErrEncoding
	}
	return nil
}

// newBlock moves the text after the cursor to the start of a fresh block.
func (in *input) newBlock() {
	in.markHead()
	if in.at > 0 {
		in.last = in.base
		in.base = in.base.after(in.block[:in.at])
		in.UTF8Score = in.utf8ScoreUpTo(in.at)
	}
	size := blockSize
	if in.block == nil && in.content != nil { // Thousands of small files must not take a whole block each.
		size = int(min(blockSize, max(0, in.content.size-in.content.offset)+headSize))
	}
	rest := in.block[in.at:]
	in.block = append(make([]byte, 0, max(size, 2*len(rest))), rest...)
	in.setText(len(in.text) - in.at)
	in.suspect -= min(in.suspect, in.at)
	in.at = 0
}

func (in *input) setText(size int) { in.text = unsafe.String(unsafe.SliceData(in.block), size) }

// hasRest reports whether text was read that is in no row yet.
func (in *input) hasRest() bool {
	return len(in.block)-in.at > int(in.Open.Text.Offset) || in.doc != nil && in.doc.expects != theTail
}

// describe adds the file's name to an error that occurred at the end of the text.
func (in *input) describe(err error) error {
	if !errors.Is(err, ErrEncoding) {
		return fmt.Errorf("%s: %w", in.name, err)
	}
	line := in.Line + 1 + int64(strings.Count(in.text[in.at:], "\n"))
	return fmt.Errorf("%s:%d: %w: the bytes are not %s", in.name, line, err, cmp.Or(in.config.Encoding, "UTF-8"))
}
