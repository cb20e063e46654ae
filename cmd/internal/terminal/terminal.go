// Package terminal prints tables and untrusted text, without letting that text control the terminal.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Safe spells out control characters, other than line breaks and tabs, as Go escapes.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
