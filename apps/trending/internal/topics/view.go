package topics

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// view is a text as the syntaxes read it: in NFKC form, and without the
// invisible characters that change no word. Every rule reads the view, so texts
// that look alike give the same tags. Only labels, URLs and the final ellipsis come
// from the text as it was typed.
//
// Most texts need no change, and their view costs no copy.
type view struct {
	text   string
	signs  []int // signs holds the offsets of the syntax's sign in text.
	breaks []int // breaks holds the offsets where text had invisible characters that separate words.

	typed      string
	ascii      bool  // ascii says that typed is all ASCII.
	wide       bool  // wide says that typed has a full-width or small sign.
	reach      span  // reach is the span from the first sign of typed to the last.
	offset     int   // offset is where the view starts in typed.
	normalized edits // normalized holds the edits from typed[offset:] to its NFKC form.
	dropped    edits // dropped holds the edits from the NFKC form to text.
	urls       links // urls finds the URLs in typed.

	buffer []byte
	copies arena
	forms  memo
}

// open finds the signs of typed. Until focus is called, the view is the typed text.
func (v *view) open(typed string, sign byte) {
	v.reset(typed)
	v.findSigns(sign)
	v.reach = span{len(typed), 0}
	if len(v.signs) > 0 {
		v.reach = span{v.signs[0], v.signs[len(v.signs)-1]}
	}
	if !v.ascii {
		v.findWideSigns(sign)
	}
}

// focus narrows the view to the part of the text that the rules may read: from two characters
// before the first sign to the end of the phrase after the last.
func (v *view) focus(sign byte) {
	part := span{contextStart(v.typed[:v.reach.start]), v.reach.end + phraseLen(v.typed[v.reach.end:])}
	v.text = v.typed[:part.end]
	// Many tweets end in an ellipsis, which the rules read in either form.
	s := strings.TrimSuffix(v.typed[part.start:part.end], ellipsis)
	if !isASCII(s) && !isPlain(s) {
		v.rewrite(part)
		v.findSigns(sign)
	}
}

// openAll sets the view to the whole of typed, and does not look for signs.
func (v *view) openAll(typed string) {
	v.reset(typed)
	if !v.ascii && !isPlain(typed) {
		v.rewrite(span{0, len(typed)})
	}
}

func (v *view) reset(typed string) {
	v.text, v.typed, v.urls = typed, typed, links{text: typed}
	v.ascii, v.wide, v.offset = isASCII(typed), false, 0
	v.breaks, v.normalized, v.dropped = v.breaks[:0], v.normalized[:0], v.dropped[:0]
}

func (v *view) findSigns(sign byte) {
	v.signs = v.signs[:0]
	for at := 0; ; at++ {
		i := strings.IndexByte(v.text[at:], sign)
		if i < 0 {
			return
		}
		at += i
		v.signs = append(v.signs, at)
	}
}

// findWideSigns extends the reach to the sign's full-width and small forms.
func (v *view) findWideSigns(sign byte) {
	full, small := "＃", "﹟"
	if sign == '$' {
		full, small = "＄", "﹩"
	}
	for at := 0; ; at++ {
		i := strings.IndexByte(v.typed[at:], full[0]) // All four signs have the same first byte.
		if i < 0 || at+i+len(full) > len(v.typed) {
			return
		}
		at += i
		if last := v.typed[at+2]; last == full[2] && v.typed[at+1] == full[1] || last == small[2] && v.typed[at+1] == small[1] {
			v.reach, v.wide = span{min(v.reach.start, at), max(v.reach.end, at)}, true
		}
	}
}

// contextStart returns where the last two visible characters of s begin.
func contextStart(s string) int {
	for n := 0; n < 2 && s != ""; {
		r, size := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-size]
		if !is(r, combines|invisible) {
			n++
		}
	}
	return len(s)
}

// phraseLen returns the length of s up to and including the first character that
// ends an unclosed tag in every syntax.
func phraseLen(s string) int {
	for i, r := range s {
		switch r {
		case ' ', '\n', ',', '，', '。':
			return i + utf8.RuneLen(r)
		}
	}
	return len(s)
}

// isPlain reports whether s needs no change to be a view.
func isPlain(s string) bool {
	for i := 0; i < len(s); {
		switch {
		case s[i] < utf8.RuneSelf:
			i++
		case hasHanAt(s, i):
			i += hanBytes
		default:
			r, size := utf8.DecodeRuneInString(s[i:])
			if is(r, changes|combines|invisible) {
				return false
			}
			i += size
		}
	}
	return true
}

func (v *view) rewrite(part span) {
	v.text, v.offset = v.typed[part.start:part.end], part.start
	if v.normalize()&invisible != 0 {
		v.dropInvisible()
	}
}

// normalize applies NFKC to each character with those that combine with it. It
// returns the union of the traits of the text's characters.
func (v *view) normalize() (all traits) {
	s, w := v.text, rewriter{from: v.text, to: v.buffer[:0], edits: v.normalized}
	start, unstable := 0, false
	for i, r := range s {
		t := traitsOf(r)
		all |= t
		if t&combines == 0 {
			if unstable {
				w.replace(span{start, i}, v.normalForm(s[start:i]))
			}
			start, unstable = i, false
		}
		unstable = unstable || t&(changes|combines) != 0
	}
	if unstable {
		w.replace(span{start, len(s)}, v.normalForm(s[start:]))
	}
	v.normalized = v.apply(&w)
	return all
}

func (v *view) normalForm(segment string) string {
	if segment == "，" { // This is by far the commonest segment.
		return ","
	}
	return v.forms.get(segment, norm.NFKC.String)
}

func (v *view) dropInvisible() {
	s, w := v.text, rewriter{from: v.text, to: v.buffer[:0], edits: v.dropped}
	for run := range invisibleRuns(s) {
		kept := meaningfulPart(s, run)
		w.replace(run, kept)
		if kept == "" && separates(s, run) {
			v.breaks = append(v.breaks, len(w.to))
		}
	}
	v.dropped = v.apply(&w)
}

// apply makes the rewriter's result the view's text.
func (v *view) apply(w *rewriter) edits {
	if len(w.edits) > 0 {
		v.buffer = append(w.to, w.from[w.done:]...)
		v.text = v.copies.add(v.buffer)
	}
	return w.edits
}

// label returns a span of the view as it was typed. If the span cuts one typed
// character in two, as "#a1" cuts "#a½", it returns the view's spelling.
func (v *view) label(s span) string {
	if len(v.normalized)+len(v.dropped) == 0 {
		return v.text[s.start:s.end]
	}
	normal, _ := v.dropped.undo(s)
	typed, exact := v.normalized.undo(normal)
	if !exact {
		return v.text[s.start:s.end]
	}
	return v.typed[v.offset+typed.start : v.offset+typed.end]
}

// inURL reports whether the sign at i is inside a URL. Offsets must not decrease.
func (v *view) inURL(i int) bool {
	normal, _ := v.dropped.undo(span{i, i + 1})
	typed, _ := v.normalized.undo(normal)
	return v.urls.cover(v.offset + typed.start)
}

// breaksAt reports whether invisible characters separated words at i.
func (v *view) breaksAt(i int) bool {
	return len(v.breaks) > 0 && v.untilBreak(i) == "" && i < len(v.text)
}

// untilBreak returns the text from i to the next break, which may be at i.
func (v *view) untilBreak(i int) string {
	if len(v.breaks) == 0 {
		return v.text[i:]
	}
	next, _ := slices.BinarySearch(v.breaks, i)
	if next == len(v.breaks) {
		return v.text[i:]
	}
	return v.text[i:v.breaks[next]]
}
