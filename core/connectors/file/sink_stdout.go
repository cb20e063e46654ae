package file

import (
	"bytes"
	"os"
	"unicode"

	"golang.org/x/term"

	"github.com/gust-stream/gust/core"
)

// openPrinter writes each row to standard output in one call, so that the rows of several tasks do not mix, and
// none is acked before it is written.
func openPrinter(t *core.Task, rows *rowWriter) (core.Bolt, error) {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	write := func(row []byte) error {
		if terminal {
			row = bytes.Map(replaceControl, row)
		}
		_, err := os.Stdout.Write(row)
		return core.Fatal(err)
	}
	hooks := core.Bolt{Execute: func(in *core.Tuple) error {
		row, err := rows.row(in)
		if err != nil {
			return err
		}
		return write(row)
	}}
	if index, _ := t.Index(); index > 0 || t.Reopened() || rows.header == nil {
		return hooks, nil
	}
	return hooks, write(rows.header)
}

// replaceControl replaces control characters, so that a row's text cannot control the terminal.
func replaceControl(r rune) rune {
	if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
		return unicode.ReplacementChar
	}
	return r
}
