package file

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A document is the state of reading a JSON object that is too long for a row. Its items become rows.
//
// A position is only ever at the document's start or right after an item, where the walker's state is one
// string. What follows is walked again after a resume.
type document struct {
	*walker
	firstLine int64
	held      *bookmark // held is the position to save, once the input's cursor has moved past it.
	waiting   event     // waiting is an item whose linked items are not known yet.
	linked    *linkedItems
}

// place is a position inside a document.
type place struct {
	Opening string `json:"opening"`           // See walker.opening.
	LinksAt int64  `json:"linksAt,omitempty"` // See walker.linksAt.
}

// beginDocument reports whether the oversized row that begins text is a document. If it is, the input continues
// inside it.
func (in *input) beginDocument(text string) bool {
	isJSON := in.Layout.Kind == jsonLines || in.Layout.Kind == jsonObjects
	object := strings.TrimLeft(strings.TrimPrefix(text, bom), " \t")
	if !isJSON || len(in.lists.rows) == 0 || !strings.HasPrefix(object, "{") {
		return false
	}
	if in.Layout.Kind == jsonLines && objectSize(object[:min(len(object), MaxRowSize)]) > 0 {
		return false // What follows the object makes the line long.
	}
	in.doc = &document{walker: newWalker(&in.Layout, in.lists.rows), firstLine: in.Line + 1}
	in.doc.rowKeys = in.config.RowKeys
	in.hold()
	in.Open = openLine{}
	in.at += len(text) - len(object) + len("{")
	in.doc.offset = in.offset()
	in.doc.line = in.Line
	in.doc.targets = in.lists.targets
	return true
}

// resumeDocument continues inside a document, if the cursor is in one.
func (in *input) resumeDocument() error {
	if in.Inside.Opening == "" {
		return nil
	}
	w := newWalker(&in.Layout, in.lists.rows)
	w.reenter(in.Inside.Opening, in.offset())
	isInList := w.expects == aMember && len(w.frames) > 0 && (w.top().end != nil || w.member.end != nil)
	if !isInList || w.opening() != in.Inside.Opening {
		return fmt.Errorf("reading stopped on line %d in the list at %s, which is no longer chosen: choose it again, or start again with empty state", in.Line+1, in.Inside.Opening)
	}
	w.line, w.linksAt, w.targets = in.Line, in.Inside.LinksAt, in.lists.targets
	in.doc = &document{walker: w}
	return nil
}

// hold keeps the position where it is, until the next row.
func (in *input) hold() {
	if in.doc.held == nil {
		held := in.bookmark()
		in.doc.held = &held
	}
}

// takeItem returns the document's next row, if the text read so far has one.
func (in *input) takeItem(row *Row, final bool) (bool, error) {
	d := in.doc
	found, isSuspect := d.waiting, in.at < in.suspect
	if found.kind == nothingYet {
		var used int
		used, found = d.walk(in.text[in.at:], final)
		if found.kind != anItem || len(found.list.links) > 0 && d.linked == nil {
			in.hold()
		}
		in.at = in.at + used
		in.Line = d.line
	}
	*row = Row{Source: in.name, Line: found.line, Fault: found.fault}
	switch found.kind {
	case nothingYet:
		return false, nil
	case aCut:
		return in.takeCut(), nil
	case theEnd:
		return in.endDocument(row), nil
	}
	if found.fault == "" {
		d.waiting = found
		if err := in.wrap(row, found); err != nil {
			return false, err
		}
	}
	if (isSuspect || d.linked != nil) && !utf8.ValidString(row.Text) {
		row.Text, row.Fault = strings.ToValidUTF8(row.Text, "\uFFFD"), faultBytes
	}
	d.held = nil
	d.waiting = event{}
	in.Inside = place{d.opening(), d.linksAt}
	in.noteRow()
	return true, nil
}

// wrap builds a row's text from an item and from the items that it links to.
func (in *input) wrap(row *Row, item event) error {
	d, members := in.doc, ""
	if len(item.list.links) > 0 {
		if err := in.findLinked(); err != nil {
			return err
		}
		var fits bool
		members, fits = d.linked.namedBy(item)
		if !fits {
			row.Fault = faultSize
			return nil
		}
	}
	opening := d.opening()
	row.Text = opening + item.text + d.closing() + members + "}"
	return nil
}

// takeCut handles a text that ends inside the document, and reports whether that has not been reported before.
// The position stays before the cut, because the file may still grow.
func (in *input) takeCut() bool {
	end := in.base.after(in.block)
	isNew := end != in.Cut
	in.Cut, in.Started = end, true
	in.doc.held.Cut, in.doc.held.Started = end, true
	return isNew
}

// endDocument reports whether the end of the document is a row.
func (in *input) endDocument(row *Row) bool {
	d := in.doc
	if row.Fault == "" && !d.hasItems {
		row.Text, row.Line, row.Fault = strings.ToValidUTF8(d.largest.row, "\uFFFD"), d.firstLine, faultSize
	}
	wasReported := in.Cut.Offset == in.offset() // It was cut here, and has only got its line end since.
	in.doc = nil
	in.Inside = place{}
	in.Cut = mark{}
	if row.Fault == "" || wasReported {
		return false
	}
	in.noteRow()
	return true
}
