package trending

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// widths measures text without regard to the locale, because the locale does not tell which font a terminal
// has.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

// Table formats an answer for a terminal, with times in the zone of the input.
func (a *App) Table(answer Answer) string {
	text := a.heading(answer.From, answer.To, plural(answer.Posts, "post")+", "+withCommas(answer.Tagged)+" with a topic", answer.Notes)
	if len(answer.Topics) == 0 {
		return text + "No topics.\n"
	}
	rows := [][]string{{"#", "TOPIC", "POSTS", "AUTHORS"}}
	if answer.By == string(tally.ByRising) {
		rows[0] = append(rows[0], "COPIES", "OBSERVED", "EXPECTED", "SCORE")
	}
	for i, t := range answer.Topics {
		row := []string{strconv.Itoa(i + 1), printable(t.Label), withCommas(t.Posts), formatCount(t.Authors, t.Estimated)}
		if t.Rise != nil {
			row = append(row, fmt.Sprintf("%.0f%%", 100*t.Copies), formatCount(t.Observed, t.Estimated), fmt.Sprintf("%.1f", t.Expected), fmt.Sprintf("%.1f", t.Score))
		}
		rows = append(rows, row)
	}
	return text + "\n" + align(rows, 1)
}

// formatCount formats a count, with a tilde before an estimate.
func formatCount(n int64, estimated bool) string {
	if estimated {
		return "~" + withCommas(n)
	}
	return withCommas(n)
}

// heading returns a line with a window's times and contents, followed by a line for each note.
func (a *App) heading(from, to time.Time, holds string, notes []api.Note) string {
	var text strings.Builder
	const layout = "2006-01-02 15:04"
	if a.sources.generated {
		text.WriteString("Generated feed, ")
	}
	zone := a.service.Times.Zone
	fmt.Fprintf(&text, "%s to %s: %s\n", from.In(zone).Format(layout), to.In(zone).Format(layout+" -07:00"), holds)
	for _, note := range notes {
		text.WriteString("Note: " + note.Text + ".\n")
	}
	return text.String()
}

// align pads the columns of text on the right, and those of numbers on the left.
func align(rows [][]string, textColumns ...int) string {
	width := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			width[i] = max(width[i], widths.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if slices.Contains(textColumns, i) {
				row[i] = widths.FillRight(cell, width[i])
			} else {
				row[i] = widths.FillLeft(cell, width[i])
			}
		}
		text.WriteString(strings.TrimRight(strings.Join(row, "  "), " ") + "\n")
	}
	return text.String()
}

// printable replaces the characters that would break a label's line or control the terminal, and truncates the
// label.
func printable(label string) string {
	const longest = 130 // The limit is in terminal cells. The longest Weibo topic fits.
	return widths.Truncate(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, label), longest, "…")
}
