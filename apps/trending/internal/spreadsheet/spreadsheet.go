// Package spreadsheet writes CSV that a spreadsheet shows as it was meant.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"strings"
)

// Write writes rows after a byte order mark, without which Excel garbles everything except ASCII.
func Write(w io.Writer, rows [][]string) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// Text keeps a spreadsheet from running a cell as a formula.
func Text(cell string) string {
	if strings.IndexAny(strings.TrimSpace(cell), "=+-@＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
}
