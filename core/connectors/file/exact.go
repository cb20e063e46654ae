package file

import "strings"

// tableKind says what is known about a text before it is read. A sheet and a Parquet file are written as exact
// CSV, so no guess about their quotes is needed.
type tableKind int

const (
	anyText      tableKind = iota
	sheetTable             // Titles may come before the header.
	parquetTable           // The first row is the header.
)

func (in *input) findExactLayout(final bool) bool {
	complete := final || in.hasFullHead()
	if complete {
		in.setLayout(detectExact(in.config, in.table, in.head()))
	}
	return complete
}

// detectExact is detect for exact CSV, from a complete head.
func detectExact(config *Config, kind tableKind, head string) (l layout, start int) {
	const separator = ","
	l = layout{Kind: records, EOL: '\n', Exact: true}
	if kind == sheetTable {
		h := findHeader(config, l, separator, head).orNumbered(config, separator, head)
		return h.layout, h.end
	}
	start = cutExact(head, true).size
	names := trimEOL(head[:start])
	l.Header = separator + names
	l.Width = extent(new(Table).split(names, separator[0]))
	return l, start
}

// cutExact finds the first record of exact CSV.
func cutExact(text string, final bool) piece {
	size, _ := exactEnd(text, false)
	if size == 0 && final {
		return piece{size: len(text), open: true, fault: faultCut}
	}
	return piece{size: size, lines: strings.Count(text[:size], "\n")}
}

// exactEnd returns the offset after the first line end outside quotes. If there
// is none, it returns 0 and whether the text ends inside quotes.
func exactEnd(text string, quoted bool) (end int, endsQuoted bool) {
	for line := range strings.Lines(text) {
		end += len(line)
		quoted = quoted != (strings.Count(line, `"`)%2 == 1)
		if !quoted && strings.HasSuffix(line, "\n") {
			return end, false
		}
	}
	return 0, quoted
}

// skipExact skips the part of an oversized record that has been read so far.
func (in *input) skipExact(rest string) {
	var size int
	size, in.Quoted = exactEnd(rest, in.Quoted)
	in.Skipping = size == 0
	if in.Skipping {
		size = len(rest)
	}
	in.advance(piece{size: size, lines: strings.Count(rest[:size], "\n")})
}
