package file

import (
	"encoding/json"
	"slices"
	"strings"
)

// walker finds the items of one JSON document whose text arrives in pieces.
//
// It parses only the objects and arrays that lead to a list. Of an item, and of
// any other value, it just finds the end. It never needs more than one item of
// text at once, and what it finds does not depend on where the pieces end.
//
// Right after an item, its whole state is the brackets and keys that are open,
// which are also the start of the item's row: see opening and reenter.
type walker struct {
	eol     byte
	lineEnd byte        // lineEnd is eol if the document must be one line, and otherwise 0.
	targets []*listPath // See linksAt.
	rowKeys []string    // See Config.RowKeys.

	offset int64 // offset is the start of the text that is not used yet.
	line   int64 // line counts the line ends that were passed.
	text   string
	final  bool // final is true if no more text follows.

	frames  []frame
	expects expectation
	member  route // member is the route of the value that is expected in an object.
	value   valueScanner
	pending event // pending is the event to report at the end of the skipped text.
	found   event

	hasItems bool
	linksAt  int64       // linksAt is the offset of the first outermost key that leads to a target.
	largest  arraySample // largest is kept only until an item is found.
	wrapping struct{ opening, closing string }
}

// frame is an object or an array that the walker is in.
type frame struct {
	route
	isArray bool
	key     string // key is the current member's key, as it is written.
	start   int64
	tried   bool   // tried is true once the first object was considered as a sample.
	covered bool   // covered is true if the frame has a sample, or is part of an array that has one.
	sample  string // sample is the first object, as a row.
}

// expectation is what the walker reads next.
type expectation int

const (
	aMember expectation = iota // The next token is a key, an element or a closing bracket.
	aColon
	aValue
	skippedValue
	skippedLine
	theTail // The tail is what follows the document on its line.
)

// An event is an item that the walker has found, or the end of a document.
type event struct {
	kind  eventKind
	text  string
	line  int64
	list  *listPath
	fault string
}

type eventKind int

const (
	nothingYet eventKind = iota
	anItem
	theEnd // The event has a fault if the document is broken.
	aCut   // The text ended before the document did.
)

const (
	maxDepth   = 100 // maxDepth limits the objects and arrays around an item.
	maxKeySize = 64 << 10

	faultBroken  = "the JSON document is broken here, so the rest of it is skipped"
	faultLineEnd = "the line ends in the middle of a JSON document"
	faultDocCut  = "the file ends in the middle of a JSON document"
	faultDeep    = "the JSON document has a list more than 100 levels deep, so the rest of it is skipped"
	faultLongKey = "the JSON document has a key longer than 64 KiB, so the rest of it is skipped"
)

// newWalker returns a walker that is just inside a document's first brace.
func newWalker(l *layout, lists []*listPath) *walker {
	w := &walker{eol: l.EOL, frames: []frame{{route: route{deeper: lists}}}}
	if l.Kind == jsonLines {
		w.lineEnd = l.EOL
	}
	return w
}

// reenter moves a new walker to the position after a value that had this opening.
func (w *walker) reenter(opening string, offset int64) {
	w.hasItems = true
	w.walk(strings.TrimPrefix(opening, "{"), false)
	if w.expects == aValue {
		w.expects = aMember
	}
	w.offset = offset
}

// walk reads text up to the next event. The next call must be given the text after the used bytes, with
// whatever has arrived since.
func (w *walker) walk(text string, final bool) (used int, found event) {
	w.text = text
	w.final = final
	w.found = event{}
	for w.found.kind == nothingYet && w.step() {
	}
	if w.found.kind == nothingYet && final {
		w.found = event{kind: aCut, line: w.line + 1, fault: faultDocCut}
		if w.pending.kind != nothingYet {
			w.found.line = w.pending.line
		}
		if w.pending.kind == theEnd {
			w.found.fault = w.pending.fault
		}
	}
	return len(text) - len(w.text), w.found
}

func (w *walker) use(size int) {
	w.line += int64(strings.Count(w.text[:size], string(w.eol)))
	w.offset += int64(size)
	w.text = w.text[size:]
	w.value.size = 0
}

// step reads one token. It returns false if it needs more text.
func (w *walker) step() bool {
	switch w.expects {
	case skippedValue:
		return w.skipValue()
	case skippedLine:
		return w.skipLine()
	}
	w.skipSpace()
	if w.expects == theTail && (w.text != "" || w.final || w.lineEnd == 0) {
		w.found = event{kind: theEnd}
		return true
	}
	if w.text == "" || w.text == "/" {
		return false
	}
	switch c, top := w.text[0], w.top(); {
	case c == w.lineEnd && c != 0:
		w.abort(faultLineEnd)
	case w.expects == aMember && w.lineEnd == 0 && strings.HasPrefix(w.text, "//"):
		w.expects = skippedLine
	case w.expects == aMember && (c == ']' && top.isArray || c == '}' && !top.isArray):
		w.leave()
	case w.expects == aColon && c == ':':
		w.use(1)
		w.expects = aValue
	case w.expects == aColon || c == ',' || c == ':' || c == ']' || c == '}':
		w.abort(faultBroken)
	case w.expects == aValue:
		return w.readValue(w.member)
	case top.isArray:
		return w.readValue(top.route)
	case c == '"':
		return w.readKey()
	default:
		w.abort(faultBroken)
	}
	return true
}

// skipSpace skips the commas between members too, so their number does not matter.
func (w *walker) skipSpace() {
	n := 0
	for ; n < len(w.text) && w.text[n] != w.lineEnd; n++ {
		c := w.text[n]
		isSeparator := c == ',' && (w.expects == aMember || w.expects == theTail)
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' && !isSeparator {
			break
		}
	}
	if n > 0 {
		w.use(n)
	}
}

func (w *walker) top() *frame { return &w.frames[len(w.frames)-1] }

// measure scans the value that begins the text, and does not consume it. It returns false if more text is
// needed to tell whether the value ends within limit bytes.
func (w *walker) measure(limit int) (result outcome, known bool) {
	if w.value.size == 0 {
		w.value = valueScanner{opening: w.text[0]}
	}
	result = w.value.scan(w.text[:min(len(w.text), limit+1)], w.lineEnd)
	return result, result != textEnded || w.value.size > limit
}

func (w *walker) readKey() bool {
	result, known := w.measure(maxKeySize)
	written := w.text[:w.value.size]
	switch {
	case !known:
		return false
	case result == lineEnded:
		w.abort(faultLineEnd)
	case len(written) > maxKeySize:
		w.abort(faultLongKey)
	case !strings.HasSuffix(written, `"`):
		w.abort(faultBroken)
	default:
		w.noteKey(written)
		w.use(len(written))
		w.expects = aColon
	}
	return true
}

func (w *walker) noteKey(written string) {
	key := unquote(written)
	top := w.top()
	top.key = written
	w.member = top.follow(key)
	w.wrapping.opening = ""
	if len(w.frames) == 1 && w.linksAt == 0 && slices.ContainsFunc(w.targets, func(l *listPath) bool { return l.keys[0] == key }) {
		w.linksAt = w.offset
	}
}

// unquote returns the text of a JSON string. Bad escapes stay as they are written.
func unquote(written string) string {
	if strings.Contains(written, `\`) {
		var text string
		if json.Unmarshal([]byte(written), &text) == nil {
			return text
		}
	}
	return written[1 : len(written)-1]
}

func (w *walker) readValue(r route) bool {
	c, top := w.text[0], w.top()
	isEnclosed := c == '{' || c == '['
	switch {
	case c == '"' && len(w.frames) == 1 && !w.hasItems && slices.Contains(w.rowKeys, unquote(top.key)):
		w.abort(faultSize)
	case c != '[' && r.end != nil && (top.isArray || c == '{' && len(r.deeper) == 0):
		return w.readItem(r.end)
	case c == '{' && top.isArray && !top.tried && w.wantsSample():
		return w.readSample()
	case isEnclosed && r.isOnPath() && len(w.frames) == maxDepth:
		w.abort(faultDeep)
	case isEnclosed && (r.isOnPath() || w.wantsSample() && len(w.frames) < maxDepth):
		w.frames = append(w.frames, frame{route: r, isArray: c == '[', start: w.offset, covered: top.covered})
		w.expects = aMember
		w.wrapping.opening = ""
		w.use(1)
	default:
		w.expects = skippedValue
		w.value = valueScanner{opening: c}
	}
	return true
}

func (w *walker) readItem(l *listPath) bool {
	result, known := w.measure(MaxRowSize)
	item := event{kind: anItem, text: w.text[:w.value.size], line: w.line + 1, list: l}
	switch {
	case !known:
		return false
	case result == lineEnded:
		w.abort(faultLineEnd)
	case len(item.text) > MaxRowSize:
		item.text = ""
		item.fault = faultSize
		w.pending = item
		w.expects = skippedValue
		w.value = valueScanner{opening: w.text[0]}
		w.hasItems = true
	default:
		w.use(len(item.text))
		w.expects = aMember
		if item.text != "null" {
			w.found = item
			w.hasItems = true
		}
	}
	return true
}

// wantsSample reports whether the walker must look for arrays off the paths. An
// array inside one that has a sample cannot be the largest.
func (w *walker) wantsSample() bool { return !w.hasItems && !w.top().covered }

// readSample keeps an array's first object, if that is short enough for a row.
func (w *walker) readSample() bool {
	result, known := w.measure(MaxRowSize)
	if !known && !w.final {
		return false
	}
	top := w.top()
	if result == valueEnded && w.value.size <= MaxRowSize {
		top.sample = w.opening() + w.text[:w.value.size] + w.closing() + "}"
		top.covered = true
	}
	top.tried = true
	w.value.size = 0
	return true
}

func (w *walker) leave() {
	w.use(1)
	if top := w.top(); top.sample != "" && w.offset-top.start > w.largest.size {
		w.largest = arraySample{top.sample, w.offset - top.start}
	}
	w.frames = w.frames[:len(w.frames)-1]
	w.wrapping.opening = ""
	if len(w.frames) == 0 {
		w.expects = theTail
	}
}

// arraySample is the first object of an array, as a row, and the array's size in bytes.
type arraySample struct {
	row  string
	size int64
}

// abort skips the rest of the document. The fault is reported after that, so that no row is returned while the
// walker is in the middle of a value.
func (w *walker) abort(fault string) {
	w.pending = event{kind: theEnd, line: w.line + 1, fault: fault}
	if w.lineEnd != 0 {
		w.expects = skippedLine
		return
	}
	w.expects, w.value = skippedValue, valueScanner{opening: '{'}
	for _, f := range w.frames {
		if !f.isArray {
			w.value.depth++
		}
	}
}

func (w *walker) skipValue() bool {
	result := w.value.scan(w.text, w.lineEnd)
	w.use(w.value.size)
	switch result {
	case lineEnded:
		w.abort(faultLineEnd)
	case valueEnded:
		w.endSkip()
	}
	return result != textEnded
}

func (w *walker) skipLine() bool {
	n := strings.IndexByte(w.text, w.eol)
	if n < 0 {
		w.use(len(w.text))
		return false
	}
	w.use(n)
	w.endSkip()
	return true
}

func (w *walker) endSkip() { w.found, w.pending, w.expects = w.pending, event{}, aMember }

// opening returns the brackets and keys that lead to the current value.
func (w *walker) opening() string {
	if w.wrapping.opening != "" {
		return w.wrapping.opening
	}
	var opening, closing []byte
	for _, f := range w.frames {
		if f.isArray {
			opening = append(opening, '[')
			closing = append(closing, ']')
		} else {
			opening = append(opening, "{"+f.key+":"...)
			closing = append(closing, '}')
		}
	}
	slices.Reverse(closing)
	w.wrapping.opening = strings.ToValidUTF8(string(opening), "\uFFFD")
	w.wrapping.closing = string(closing[:len(closing)-1])
	return w.wrapping.opening
}

// closing returns the brackets that match the last opening, without the outermost brace.
func (w *walker) closing() string { return w.wrapping.closing }
