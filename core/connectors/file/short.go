package file

import (
	"slices"
	"strings"
)

// withShortWidth records how many cells a short row has: see [Config.ShortAfter].
func (l layout) withShortWidth(config *Config) layout {
	if l.Header != "" && len(config.ShortAfter) > 0 {
		names := new(Table).split(l.Header[1:], l.Header[0])
		l.Short = 1 + slices.IndexFunc(names, func(name string) bool { return slices.Contains(config.ShortAfter, name) })
	}
	return l
}

// isWideEnough reports whether a row with that number of cells is complete.
func (l *layout) isWideEnough(cells int) bool { return cells >= l.Width || cells == l.Short }

// filled gives a short row its empty cells, so that [Table] does not have to handle short rows.
func (l *layout) filled(row string) string {
	if len(new(Table).split(row, l.Header[0])) != l.Short {
		return row
	}
	return row + strings.Repeat(l.Header[:1], l.Width-l.Short)
}
