package topics

import "sort"

// span is a range of bytes.
type span struct{ start, end int }

// edit records that a span of one text became a span of the next.
type edit struct{ from, to span }

// edits are in the order of the text.
type edits []edit

// undo returns the span of the earlier text that s was made from. The result excludes anything that was
// deleted at its ends. It is not exact if an end of s is inside a replacement.
func (e edits) undo(s span) (from span, exact bool) {
	if len(e) == 0 {
		return s, true
	}
	start, startExact := e.origin(s.start, sort.Search(len(e), func(i int) bool { return e[i].to.end > s.start }))
	n := sort.Search(len(e), func(i int) bool { return e[i].to.end > s.end || e[i].to.start >= s.end })
	end, endExact := e.origin(s.end, n)
	return span{start, end}, startExact && endExact
}

// origin maps an offset that comes after the first n edits.
func (e edits) origin(at, n int) (from int, exact bool) {
	switch {
	case n < len(e) && at > e[n].to.start:
		return e[n].from.start, false
	case n == 0:
		return at, true
	default:
		return e[n-1].from.end + at - e[n-1].to.end, true
	}
}

// rewriter copies a text with some spans replaced.
type rewriter struct {
	from  string
	done  int // done is how many bytes of the text from have been copied or replaced.
	to    []byte
	edits edits
}

func (w *rewriter) replace(s span, with string) {
	if w.from[s.start:s.end] == with {
		return
	}
	w.to = append(append(w.to, w.from[w.done:s.start]...), with...)
	w.done = s.end
	w.edits = append(w.edits, edit{s, span{len(w.to) - len(with), len(w.to)}})
}
