package file

import (
	"slices"
	"strconv"
	"strings"
)

// orNumbered asks Config.IsHeader about the header. If that row is data, it
// returns a layout whose columns are named 1, 2, 3 and so on.
func (h header) orNumbered(config *Config, separators, head string) header {
	if config.IsHeader == nil || len(h.rows) == 0 || config.IsHeader(slices.Clone(h.rows[h.index].cells)) {
		return h
	}
	width := mostCommon(h.rows[h.index:], func(r record) int { return len(r.cells) })
	if len(h.rows[h.index].cells) == 1 || !h.Exact && h.splitsProse() {
		asked := h.rows[h.index].start
		h, width = h.asOneColumn(separators, head), 1
		if top := h.rows[h.index]; top.start != asked && config.IsHeader(slices.Clone(top.cells)) {
			return h
		}
	}
	// A row with empty cells is never chosen as the header, but it is not a title either.
	isData := func(r record) bool { return len(r.cells) >= width && extent(r.cells) > 1 && !isComment(r.text) }
	if i := slices.IndexFunc(h.rows[:h.index], isData); i >= 0 {
		h.index = i
	}
	separator := h.Header[:1]
	names := make([]string, width)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	h.Header = separator + strings.Join(names, separator)
	h.Width = width
	h.Numbered = true
	h.end = h.rows[h.index].start
	return h
}

// splitsProse reports whether the table is more likely one column of text, in
// which some rows happen to hold the separator.
func (h header) splitsProse() bool {
	separator, top, rows := h.Header[:1], h.rows[h.index].text, h.rows[h.index:]
	if strings.Count(top, separator) == strings.Count(top, separator+" ") {
		rows = h.rows // The lines above are then no more like titles than this one.
	}
	return singleCells(rows) > h.agreeing
}

// asOneColumn reads the head with the separator that splits the fewest rows.
func (h header) asOneColumn(separators, head string) header {
	for i := range len(separators) {
		l := h.layout
		l.Header, l.Width = separators[i:i+1], 0
		if rows := l.firstRecords(head); singleCells(rows) > singleCells(h.rows) {
			h.Header, h.rows = l.Header, rows
		}
	}
	h.index = max(0, slices.IndexFunc(h.rows, func(r record) bool { return !isComment(r.text) }))
	top := h.rows[h.index]
	h.Header = h.Header[:1] + top.text
	h.Width = extent(top.cells)
	h.end = top.end
	return h
}

func singleCells(rows []record) (n int) {
	for _, r := range rows {
		if len(r.cells) == 1 {
			n++
		}
	}
	return n
}
