package file

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gust-stream/gust/internal/fieldname"
)

// headLines is how many lines at the top of a file decide its layout.
const headLines = 100

var (
	objectsStart = regexp.MustCompile(`^(?:\s*(?://[^\r\n]*|\x60{3}[a-z]*)[\r\n])*\s*(\[\s*[{\]]|\{[ \t]*[\r\n]+(\s+"|"))`)
	objectLine   = regexp.MustCompile(`(?m)^[ \t]*\{\s*["}]`)
	separatorTip = regexp.MustCompile(`^"?sep=([,;|\t:^~])"?[,;]*[\r\n]`) // This is Excel's syntax.
)

// assignment is the JavaScript that some archives put before their JSON, such
// as "window.YTD.tweets.part0 =" or "var posts =".
const assignment = `(?:(?:var|let|const)\s+)?[\pL_$][\pL\d_$]*(?:\.[\pL\d_$]+|\[["']?[\w.-]+["']?\])*\s*=`

var (
	scriptStart  = regexp.MustCompile(`^\s*` + assignment + `\s*(\[\s*[{\]]|\{\s*["}])`)
	scriptFiller = regexp.MustCompile(`^(?:[\s\[\],;\x{FEFF}]|` + assignment + `)*$`)
	// undecided matches a head that may still turn out to match objectsStart or scriptStart.
	undecided = regexp.MustCompile(`^(?:` + assignment + `)?\s*[\[{]?$`)
)

// detect finds a file's layout, and the offset at which its rows begin, from its head. Until the head is
// complete it gives a result only if the case is clear.
func detect(config *Config, name, head string, complete bool) (l layout, start int, ok bool) {
	if strings.HasPrefix(head, bom) {
		start = len(bom)
	}
	head = head[start:]
	l.EOL = lineEnd(head, complete)
	if !complete {
		head = head[:strings.LastIndexByte(head, l.EOL)+1]
	}
	body := strings.TrimSpace(head)
	if !complete && undecided.MatchString(body) {
		return l, 0, false
	}
	format := config.Format
	mayBeJSON := format == Auto || format == JSON
	spans, known := spansLines(body, l.EOL)
	spans = spans && mayBeJSON && len(config.Lists) > 0
	switch {
	case format == Lines:
		l.Kind = plainLines
	case spans && !known && !complete:
		return l, 0, false
	case mayBeJSON && (objectsStart.MatchString(head) || scriptStart.MatchString(head)) || spans && known:
		l.Kind = jsonObjects
	case format == JSON || format == Auto && isJSONLines(name, body):
		l.Kind = jsonLines
	default:
		separators := separatorsOf(config, name, head)
		best := findHeader(config, l, separators, head)
		clear := best.agreeing >= 8 || best.agreeing > 0 && (best.hinted || len(config.Columns) == 0 && best.Width > 1)
		if !complete && !clear {
			return l, 0, false
		}
		best = best.orNumbered(config, separators, head)
		return best.withShortWidth(config), start + best.end, true
	}
	return l, start, true
}

// spansLines reports whether body begins with an object that has members on its first line and continues below,
// as {"posts": [ does. Only the second line distinguishes that from a line of JSON Lines that was cut short.
func spansLines(body string, eol byte) (spans, known bool) {
	first, rest, _ := strings.Cut(body, string(eol))
	first, rest = strings.TrimSpace(first), strings.TrimSpace(rest)
	if !strings.HasPrefix(first, "{") || !strings.ContainsAny(first[len(first)-1:], "[{,") || objectSize(first) > 0 {
		return false, true
	}
	if rest == "" {
		return true, false
	}
	if strings.HasSuffix(first, "[") {
		return rest[0] == '{' || rest[0] == ']', true
	}
	return rest[0] == '"', true
}

// lineEnd returns the byte that ends a line. It recognises lines that end in a bare CR, as from Excel on a Mac,
// whose cells may still contain LF. A single CR among LFs is ignored.
func lineEnd(head string, complete bool) byte {
	first, _, hasLF := strings.Cut(head, "\n")
	bare := strings.Count(head, "\r") - strings.Count(head, "\r\n")
	if strings.Contains(trimEOL(first), "\r") && (bare > 1 || complete && !hasLF) {
		return '\r'
	}
	return '\n'
}

func extension(name string) string {
	return filepath.Ext(trimCompressedSuffix(strings.ToLower(name)))
}

func isJSONLines(name, head string) bool {
	objects := objectLine.FindAllStringIndex(head, headLines)
	if len(objects) == 0 {
		return strings.HasPrefix(head, "{")
	}
	named := slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension(name))
	return named || objects[0][0] == 0 || 2*len(objects) > strings.Count(head, "\n")
}

// header is one candidate for a table's header.
type header struct {
	layout
	rows     []record // rows holds all records of the head.
	index    int      // index is the header's index in rows.
	end      int      // end is the offset after the header.
	hinted   bool     // hinted is true if the header has one of Config.Columns.
	agreeing int      // agreeing counts the rows below the header that have its width.
}

// separatorsOf returns the separators that a table may have, the likeliest first.
func separatorsOf(config *Config, name, head string) string {
	switch tip := separatorTip.FindStringSubmatch(head); {
	case tip != nil:
		return tip[1]
	case config.Format == TSV:
		return "\t"
	case extension(name) == ".tsv":
		return "\t,;|"
	}
	return ",\t;|"
}

// findHeader tries each separator, and returns the best header. It prefers a header with an expected column,
// then the one with the most rows that agree with it, then the one with the most columns.
func findHeader(config *Config, l layout, separators, head string) header {
	hints := map[string]bool{}
	for _, column := range config.Columns {
		hints[fieldname.Fold(column)] = true
	}
	var best header
	for i := range len(separators) {
		l.Kind, l.Header = records, separators[i:i+1]
		h := headerWith(l, head, hints)
		if i == 0 || slices.Compare(h.score(), best.score()) > 0 {
			best = h
		}
	}
	return best
}

func (h header) score() []int {
	score := []int{0, h.agreeing, h.Width, h.agreeing}
	if h.Width < 2 { // A single column agrees with any separator that does not occur.
		score[1] = 0
	}
	if h.hinted {
		score[0] = 1
	}
	return score
}

// record is a row at the top of a table.
type record struct {
	text       string
	cells      []string
	start, end int
}

func (l *layout) firstRecords(head string) []record {
	var found []record
	for at := 0; at < len(head) && len(found) < headLines; {
		p := l.cut(head[at:], true)
		text := trimEOL(head[at : at+p.size])
		tip := !l.Exact && separatorTip.MatchString(head[at:at+p.size])
		at += p.size
		if !l.isFiller(text) && !tip {
			found = append(found, record{text, new(Table).split(text, l.Header[0]), at - p.size, at})
		}
	}
	return found
}

// headerWith picks the header for one separator. It is the first row that is as wide as most rows and is mostly
// filled, which excludes titles and notes. A row with an expected column is preferred.
func headerWith(l layout, head string, hints map[string]bool) header {
	rows := l.firstRecords(head)
	if len(rows) == 0 {
		return header{layout: l, end: len(head)}
	}
	reach := mostCommon(rows, func(r record) int { return extent(r.cells) })
	isHinted := func(r record) bool {
		return slices.ContainsFunc(r.cells, func(cell string) bool { return hints[fieldname.Fold(cell)] })
	}
	isFull := func(r record) bool {
		filled := len(slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" }))
		return extent(r.cells) >= reach && 2*filled >= reach && !isComment(r.text)
	}
	i := max(0, slices.IndexFunc(rows, isFull))
	if !isHinted(rows[i]) {
		// Notes may be as wide as the table, and rows wider than their header.
		if j := slices.IndexFunc(rows[i:], isHinted); j >= 0 && j < 10 && isFull(rows[i+j]) && holdsNames(rows[i+j:]) {
			i += j
		} else if i > 0 && isHinted(rows[i-1]) && 2*extent(rows[i-1].cells) > len(rows[i-1].cells) {
			i-- // Its last columns may have no names.
		} else if j := slices.IndexFunc(rows[:i], isHinted); j >= 0 && l.hasWideRows(rows[j:], rows[i]) {
			i = j // Most rows are too wide, as when their text has separators and no quotes.
		}
	}

	top, below := rows[i], rows[i+1:]
	h := header{layout: l, rows: rows, index: i, end: top.end, hinted: isHinted(top)}
	h.Header = l.Header + top.text
	h.Width = extent(top.cells)
	// A row with a value after the last column is no evidence that rows end in a separator.
	within := slices.DeleteFunc(slices.Clone(below), func(r record) bool { return extent(r.cells) > h.Width })
	if mostCommon(within, func(r record) int { return len(r.cells) }) == len(top.cells)+1 && reach <= h.Width {
		h.Header += l.Header // The rows end in a separator that the header lacks.
	}
	for _, r := range below {
		if len(r.cells) >= h.Width && extent(r.cells) <= h.Width {
			h.agreeing++
		}
	}
	return h
}

// isComment distinguishes "# exported by…" from a header whose first column is "#".
func isComment(line string) bool { return strings.HasPrefix(line, "# ") }

// hasWideRows reports whether rows begins with a header, although a later row is wider. It could also be a note
// above a table with no header. So the wide row's extra separators must be punctuation, or the row below the
// header must not be a note.
func (l layout) hasWideRows(rows []record, wide record) bool {
	top := rows[0]
	l.Width = len(top.cells)
	couldBeHeader := l.Width > 1 && extent(top.cells) == l.Width && !isComment(top.text) && holdsNames(rows)
	return couldBeHeader && (l.looksLikeRow(wide.text) || beginsWithDigit(rows[1].cells[0]))
}

func beginsWithDigit(cell string) bool { return cell != "" && cell[0] >= '0' && cell[0] <= '9' }

// holdsNames reports whether the first row could be names rather than values: none of its cells begins with a
// digit, or repeats in its column.
func holdsNames(rows []record) bool {
	for i, cell := range rows[0].cells {
		again := func(r record) bool { return i < len(r.cells) && r.cells[i] == cell }
		if beginsWithDigit(cell) || cell != "" && slices.ContainsFunc(rows[1:], again) {
			return false
		}
	}
	return true
}

// mostCommon returns the most common measure of the rows. In a tie, it returns the larger. Rows of one cell
// count only if there are no others: they may all be titles.
func mostCommon(rows []record, measure func(record) int) int {
	counts, best := map[int]int{}, 1
	for _, r := range rows {
		if n := measure(r); n > 1 {
			counts[n]++
			if counts[n] > counts[best] || counts[n] == counts[best] && n > best {
				best = n
			}
		}
	}
	return best
}
