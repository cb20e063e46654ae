package terminal

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"
)

// A Table aligns text in columns, also if it has wide characters.
type Table struct{ rows [][]string }

// NewTable returns a table with these headings.
func NewTable(headings ...string) *Table { return &Table{[][]string{headings}} }

// Add adds a row. Each cell stays on its line, and is [Safe].
func (t *Table) Add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Safe(fmt.Sprint(cell)))
	}
	t.rows = append(t.rows, row)
}

// String returns the table without its empty columns. It returns "" if there are no rows.
func (t *Table) String() string {
	if len(t.rows) == 1 {
		return ""
	}
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows[1:] {
		for i, cell := range row {
			if cell != "" {
				widths[i] = max(widths[i], runewidth.StringWidth(cell), len(t.rows[0][i]))
			}
		}
	}
	var text strings.Builder
	for _, row := range t.rows {
		line := ""
		for i, cell := range row {
			if widths[i] > 0 {
				line += runewidth.FillRight(cell, widths[i]+2)
			}
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}
