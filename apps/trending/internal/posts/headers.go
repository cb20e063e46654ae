package posts

import (
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
)

// isHeader decides whether the first row of a table holds names or a post.
func (in *Input) isHeader(cells []string) bool {
	if in.options.NoHeader {
		return false
	}
	l, times := in.schema.layoutOf(headerOf(cells), nil), dates.Reader{Zone: time.UTC}
	column, err := strconv.Atoi(in.options.TextField)
	byNumber := err == nil && column <= len(cells)
	if !byNumber && l.of[roleText] != nil {
		return true
	}
	hasValues := false
	for i, cell := range cells {
		number, err := strconv.Atoi(cell)
		if err != nil && looksLikeTime(field{value: cell}, &times) {
			return false
		}
		// A cell such as "#likes" is a column's name.
		isText := hasTag.MatchString(cell) && (byNumber || strings.ContainsAny(cell, " ，"))
		// Pandas can name the columns by their numbers.
		hasValues = hasValues || isText || err == nil && number != i && number != i+1
	}
	return !hasValues || in.schema.hasUsualName(l.header)
}

func (s *schema) hasUsualName(h *header) bool { return h.find(s.usual.allNames()...) != nil }

// isNumbered reports whether a table's columns have only numbers, as it has no header.
func (h *header) isNumbered() bool {
	for i, name := range h.names {
		if name != strconv.Itoa(i+1) {
			return false
		}
	}
	return h.isTable
}
