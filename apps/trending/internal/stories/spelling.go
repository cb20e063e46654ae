package stories

import (
	"slices"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

// spelledAlike reports whether two words are forms of the same word: "flood" and
// "flooding", "Sardinia" and "Sardegna", "#SydneySiege" and "#SydneySeige".
func spelledAlike(t, other *term) bool {
	const shortest, sameStart = 5, 3 // in letters
	a, b := t.spelling, other.spelling
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case len(a) < shortest || t.key.Shape() == postlog.PairOfCharacters || !slices.Equal(a[:sameStart], b[:sameStart]):
		return false
	case slices.ContainsFunc(b, unicode.IsDigit): // Numbers must match exactly: MH370 is not MH371.
		return false
	}
	return slices.Equal(a, b[:len(a)]) || levenshtein.ComputeDistance(string(a), string(b)) <= allowedEdits(len(a))
}

func allowedEdits(letters int) int {
	switch {
	case letters >= 8:
		return 3
	case letters >= 6:
		return 1
	}
	return 0
}
