package file

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// The linked lists of a document may follow its items, so a second reader of
// the same text collects them first. It only moves forward, which keeps the
// time linear in a compressed file of many documents.

// maxLinkedSize is the most memory that the linked items of one document take.
const maxLinkedSize = 256 << 20

var errLinkedSize = errors.New("the lists that this JSON document's rows link to are larger than 256 MiB, or hold an item longer than 1 MiB: split the document")

// linkedItems holds the items of one document's linked lists.
type linkedItems struct {
	byID map[linkedID]string
	size int
}

type linkedID struct {
	list *listPath
	id   string
}

// lookahead is the second reader.
type lookahead struct {
	text   *text
	block  []byte // block is the unused text. It ends at the current offset of text.
	ended  bool
	walker *walker // walker is nil between documents.
	items  *linkedItems
}

// findLinked collects the linked items of the input's document, unless that is done.
// It returns errWait until the document's end has arrived.
func (in *input) findLinked() error {
	if in.doc.linked != nil {
		return nil
	}
	err := in.lookAhead()
	switch {
	case in.content != nil && in.content.guarded && !in.content.isIntact():
		return errRewritten
	case errors.Is(err, errWait):
		return err
	case err != nil:
		return in.describe(err)
	}
	in.doc.linked = in.ahead.items
	in.ahead.walker = nil
	in.ahead.items = nil
	return nil
}

func (in *input) lookAhead() error {
	if in.ahead.walker == nil {
		if err := in.seekLookahead(); err != nil {
			return err
		}
	}
	a := &in.ahead
	for {
		used, found := a.walker.walk(unsafe.String(unsafe.SliceData(a.block), len(a.block)), a.ended)
		a.block = a.block[used:]
		var err error
		switch found.kind {
		case anItem:
			err = a.items.add(found)
		case nothingYet:
			if a.walker.expects == theTail {
				return nil
			}
			err = a.fill(in.waits)
		default:
			return nil // The first reader reports a fault when it gets there.
		}
		if err != nil {
			return err
		}
	}
}

// seekLookahead moves the second reader to the first linked list that the input
// has passed, or else to the cursor.
func (in *input) seekLookahead() (err error) {
	a, offset, opening := &in.ahead, in.offset(), in.doc.opening()
	if in.doc.linksAt > 0 {
		offset, opening = in.doc.linksAt, "{"
	}
	start := int64(-1)
	if a.text != nil {
		start = a.text.at.Offset - int64(len(a.block))
	}
	if start < 0 || start > offset || a.text.canJump {
		a.close()
		if a.text, err = in.reread(offset); err != nil {
			return err
		}
		start = a.text.at.Offset
	}
	a.block = a.block[min(int64(len(a.block)), offset-start):]
	a.ended = false
	if offset > a.text.at.Offset && !a.text.advance(offset) {
		return cmp.Or(a.text.failure(), errRewritten)
	}
	a.walker = newWalker(&in.Layout, in.lists.targets)
	a.items = &linkedItems{byID: map[linkedID]string{}}
	a.walker.reenter(opening, offset)
	return nil
}

// fill reads more text. As in an input, a byte of a block is written only once.
func (a *lookahead) fill(waits bool) error {
	if cap(a.block)-len(a.block) < headSize {
		a.block = append(make([]byte, 0, max(blockSize, 2*len(a.block))), a.block...)
	}
	n, err := a.text.source.Read(a.block[len(a.block):cap(a.block)])
	a.block = a.block[:len(a.block)+n]
	a.text.at.Offset += int64(n) // Nothing checks this reader's checksum.
	switch {
	case n > 0:
		return nil // An error comes again with the next read.
	case !errors.Is(err, io.EOF):
		return err
	case waits:
		return errWait
	}
	a.ended = true
	return nil
}

func (a *lookahead) close() {
	if a.text != nil {
		a.text.close()
	}
	*a = lookahead{}
}

// add keeps the first item that has each id.
func (l *linkedItems) add(item event) error {
	const entrySize = 100
	if item.fault != "" {
		return errLinkedSize
	}
	text := strings.Clone(item.text)
	key := linkedID{item.list, gjson.Get(text, "id").String()}
	if key.id == "" || l.byID[key] != "" {
		return nil
	}
	l.byID[key] = text
	l.size += len(text) + entrySize
	if l.size > maxLinkedSize {
		return errLinkedSize
	}
	return nil
}

// namedBy returns the linked items that an item names, as further members of
// its row's outermost object. It returns false if they are longer than a row.
func (l *linkedItems) namedBy(item event) (members string, fits bool) {
	var out linkWriter
	seen := map[linkedID]bool{}
	for _, link := range item.list.links {
		for _, id := range appendIDs(nil, gjson.Get(item.text, link.field)) {
			key := linkedID{link.target, id}
			if text := l.byID[key]; text != "" && !seen[key] {
				seen[key] = true
				out.add(link.target, text)
			}
			if len(out.text) > MaxRowSize {
				return "", false
			}
		}
	}
	out.closeTo(0)
	return string(out.text), true
}

// appendIDs appends one id, or the ids in arrays. An item's arrays may be nested without limit, so it enters
// only as many levels as a gjson path with several # produces.
func appendIDs(ids []string, value gjson.Result) []string {
	const maxNesting = 4
	values := []gjson.Result{value}
	for range maxNesting {
		var inner []gjson.Result
		for _, v := range values {
			if v.IsArray() {
				inner = append(inner, v.Array()...)
			} else {
				ids = append(ids, v.String())
			}
		}
		values = inner
	}
	return ids
}

// linkWriter writes items below the keys of their lists, which must come in the
// order of their paths.
type linkWriter struct {
	text []byte
	open *listPath
}

func (w *linkWriter) add(l *listPath, item string) {
	if l == w.open {
		w.text = append(append(w.text, ','), item...)
		return
	}
	shared := 0
	for w.open != nil && shared < min(len(l.keys), len(w.open.keys))-1 && l.keys[shared] == w.open.keys[shared] {
		shared++
	}
	w.closeTo(shared)
	separator := byte(',')
	for _, key := range l.keys[shared:] {
		w.text = append(gjson.AppendJSONString(append(w.text, separator), key), ':')
		separator = '{'
	}
	w.text = append(append(w.text, '['), item...)
	w.open = l
}

// closeTo closes the open list, and the objects around it except the outermost kept objects.
func (w *linkWriter) closeTo(kept int) {
	if w.open != nil {
		w.text = append(w.text, "]"+strings.Repeat("}", len(w.open.keys)-1-kept)...)
	}
}
