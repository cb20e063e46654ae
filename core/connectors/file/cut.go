package file

import "strings"

// layout says how one file is split into rows. It is detected once, from the first lines, and saved with the
// position.
type layout struct {
	Kind   kind   `json:"kind,omitempty"`
	EOL    byte   `json:"eol,omitempty"`
	Header string `json:"header,omitempty"` // Header has the form of Row.Layout.
	Width  int    `json:"width,omitempty"`  // Width is the number of columns.
	Short  int    `json:"short,omitempty"`  // Short is the number of cells after which a row may end.

	Numbered bool `json:"numbered,omitempty"` // Numbered means that the table has no header, so Header holds numbers.
	Exact    bool `json:"exact,omitempty"`    // See tableKind.
}

type kind string

const (
	plainLines  kind = "lines"
	jsonLines   kind = "json-lines"
	jsonObjects kind = "json-objects" // The objects are in an array, or span several lines.
	records     kind = "table"
)

// A piece describes the first row of a text.
type piece struct {
	size  int    // size includes the line end. It is 0 if more text is needed to find the row.
	lines int    // lines counts the line ends in the row.
	open  bool   // open is true if the text ended before the row did.
	fault string // fault becomes Row.Fault.
}

const (
	faultStray = "a quote opens a cell and nothing closes it"
	faultCut   = "the file ends in the middle of this row"
	faultSize  = "the row is longer than the limit of 1 MiB"
	faultBytes = "the row has bytes that are not UTF-8, such as a character that is cut short"
	faultGrown = "the row had no line end when it was counted, and has grown since"
)

const bom = "\uFEFF"

// cut finds the first row of text. final is true if no more text follows. The row that it finds does not depend
// on how much text was available.
func (l *layout) cut(text string, final bool) piece {
	if l.Kind == jsonObjects {
		return l.cutObject(text, final)
	}
	line := piece{size: strings.IndexByte(text, l.EOL) + 1, lines: 1}
	if line.size == 0 {
		if !final {
			return piece{}
		}
		line = piece{size: len(text), open: true}
	}
	if l.Kind == records && strings.IndexByte(text[:line.size], '"') >= 0 {
		line = l.cutRecord(text, line, final)
	}
	if line.open && line.fault == "" && !l.isWhole(text) {
		line.fault = faultCut
	}
	return line
}

// isWhole reports whether a row with no line end could be complete.
func (l *layout) isWhole(row string) bool {
	switch l.Kind {
	case jsonLines:
		return objectSize(row) > 0
	case records:
		return l.isWideEnough(len(new(Table).split(row, l.Header[0])))
	}
	return true
}

// cutRecord extends a table's line over the line ends in its quoted cells.
//
// A stray quote must cost one row, and not every row up to the next quote. So a record spans lines only if all
// its quotes are in order, it has the header's width, and its lines are not each a row by themselves.
func (l *layout) cutRecord(text string, line piece, final bool) piece {
	if l.Exact {
		return cutExact(text, final)
	}
	if len(text) > MaxRowSize && line.size <= MaxRowSize {
		text, final = text[:MaxRowSize+1], false
	}
	end, spans := l.recordEnd(text, line.size, final)
	if !spans {
		return line
	}
	span := text
	if end > 0 {
		span = text[:end]
	}
	record := piece{size: len(span), lines: strings.Count(span, string(l.EOL)), open: span[len(span)-1] != l.EOL}
	switch {
	case end == misquoted || len(span) > MaxRowSize || l.startsWithRows(span):
	case end > 0:
		if l.fits(span) || record.open {
			return record
		}
	case !final:
		return piece{}
	case l.Header[0] != '\t' && l.Width > 0 && !l.holdsRow(text[line.size:]):
		record.open, record.fault = true, faultCut
		return record
	}
	if l.Header[0] != '\t' { // Most TSV is written without quoting.
		line.fault = faultStray
	}
	return line
}

// recordEnd may return these in place of an offset.
const (
	unfinished = 0
	misquoted  = -1
)

// recordEnd walks the quoted cells of the record whose first line is
// text[:lineEnd]. If one of them runs past that line, spans is true and end
// is the offset after the record.
func (l *layout) recordEnd(text string, lineEnd int, final bool) (end int, spans bool) {
	sep := l.Header[0]
	for at, quoted := 0, 0; ; {
		n := strings.IndexByte(text[at:lineEnd], '"')
		if n < 0 {
			return lineEnd, spans
		}
		opening := at + n
		at = opening + 1
		if before := trimRight(text[:opening]); before != "" && before != bom && before[len(before)-1] != sep {
			continue
		}
		quoted++
		if spans && l.Width > 0 && quoted > l.Width+1 {
			return misquoted, true
		}
		closing, _ := closingQuote(text, at)
		if closing < 0 {
			return unfinished, true
		}
		if closing >= lineEnd {
			spans = true
			if n := strings.IndexByte(text[closing:], l.EOL); n >= 0 {
				lineEnd = closing + n + 1
			} else if final {
				lineEnd = len(text)
			} else {
				return unfinished, true
			}
		}
		if rest := trimLeft(text[closing+1 : lineEnd]); rest == "" || rest[0] == sep || rest[0] == '\r' || rest[0] == '\n' {
			at = closing + 1
		} else if spans {
			return misquoted, true
		} else if n := strings.IndexByte(text[at:lineEnd], sep); n >= 0 {
			at += n // Read the cell as plain text, as Table does.
		} else {
			return lineEnd, false
		}
	}
}

// fits reports whether a record has the header's width, if that is known yet.
func (l *layout) fits(record string) bool {
	table := Table{cells: make([]string, 0, l.Width+1)}
	cells := table.split(trimEOL(record), l.Header[0])
	return l.Width == 0 || l.isWideEnough(len(cells)) && extent(cells) <= l.Width
}

// startsWithRows reports whether text starts with many lines that look like whole rows. They then cannot be the
// lines of one cell.
func (l *layout) startsWithRows(text string) bool {
	if l.Width < 2 {
		return false
	}
	for lines := 0; lines < 3 || lines*(l.Width-1) < 8; lines++ {
		line, rest, ended := strings.Cut(text, string(l.EOL))
		if !ended || !l.looksLikeRow(line) {
			return false
		}
		text = rest
	}
	return true
}

func (l *layout) holdsRow(text string) bool {
	for line := range strings.SplitSeq(text, string(l.EOL)) {
		if line != "" && l.looksLikeRow(line) {
			return true
		}
	}
	return false
}

// looksLikeRow reports whether a line has the header's number of separators. A separator before a space does
// not count, because it is probably punctuation.
func (l *layout) looksLikeRow(line string) bool {
	sep := l.Header[:1]
	return strings.Count(line, sep)-strings.Count(line, sep+" ") == l.Width-1
}

// betweenObjects is what may appear between the objects of a JSON document.
const betweenObjects = " \t\r\n[],"

// cutObject finds one JSON object, or else all the text before the next object.
func (l *layout) cutObject(text string, final bool) piece {
	size := len(text) - len(strings.TrimLeft(text, betweenObjects))
	if size == 0 && text[0] == '{' {
		size = objectSize(text)
	} else if size == 0 {
		size = max(0, strings.IndexAny(text, "{\n"))
	}
	if size == 0 && final {
		return piece{size: len(text), open: true, fault: faultCut}
	}
	return piece{size: size, lines: strings.Count(text[:size], string(l.EOL))}
}

// objectSize returns the length of the object that begins text, or 0.
func objectSize(text string) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case c == '\n': // No string contains a newline, so a missing quote breaks only one object.
			inString = false
		case inString:
		case c == '{':
			depth++
		case c == '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// isFiller reports whether a piece's text is not a row. Filler is a blank line, a table's row of empty cells, a
// repeated header (as where files were joined), or the JavaScript around JSON.
func (l *layout) isFiller(text string) bool {
	if l.Kind == records && l.Width > 1 && text == l.Header[1:] && !l.Numbered {
		return true
	}
	if l.Kind != plainLines && !l.Exact && isMarkup(text, l.Kind) {
		return true
	}
	for i := range len(text) {
		switch c := text[i]; {
		case c == ' ' || c == '\t':
		case l.Kind == records && (c == l.Header[0] || c == '"'):
		case l.Kind == jsonObjects && strings.IndexByte(betweenObjects, c) >= 0:
		default:
			return l.Kind == jsonObjects && c != '{' && scriptFiller.MatchString(text)
		}
	}
	return true
}

// isMarkup recognises the fence of a pasted code block, and a comment among JSON.
func isMarkup(line string, k kind) bool {
	if line == "" || line[0] == '{' {
		return false
	}
	language, fenced := strings.CutPrefix(line, "```")
	return fenced && strings.Trim(language, "abcdefghijklmnopqrstuvwxyz") == "" || k != records && strings.HasPrefix(line, "//")
}

func trimEOL(s string) string {
	for s != "" && (s[len(s)-1] == '\n' || s[len(s)-1] == '\r') {
		s = s[:len(s)-1]
	}
	return s
}
