package trending

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// widths does not follow the locale, in which a terminal's font has no say.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

// Table lays an answer out for a terminal, with times in the zone of the input.
func (a *App) Table(answer Answer) string {
	var text strings.Builder
	const layout = "2006-01-02 15:04"
	local := func(t time.Time) time.Time { return t.In(a.service.Times.Zone) }
	if a.sources.generated {
		text.WriteString("Generated feed, ")
	}
	fmt.Fprintf(&text, "%s to %s: %s, %s with a topic\n",
		local(answer.From).Format(layout), local(answer.To).Format(layout+" -07:00"), several(answer.Posts, "post"), grouped(answer.Tagged))
	for _, note := range answer.Notes {
		text.WriteString("Note: " + note.Text + ".\n")
	}
	if len(answer.Topics) == 0 {
		return text.String() + "No topics.\n"
	}
	rows := [][]string{{"#", "TOPIC", "POSTS", "AUTHORS"}}
	if answer.By == string(tally.ByRising) {
		rows[0] = append(rows[0], "COPIES", "OBSERVED", "EXPECTED", "SCORE")
	}
	for i, t := range answer.Topics {
		row := []string{strconv.Itoa(i + 1), printable(t.Label), grouped(t.Posts), grouped(t.Authors)}
		if t.Rise != nil {
			row = append(row, fmt.Sprintf("%.0f%%", 100*t.Copies), grouped(t.Observed), fmt.Sprintf("%.1f", t.Expected), fmt.Sprintf("%.1f", t.Score))
		}
		rows = append(rows, row)
	}
	return text.String() + "\n" + align(rows)
}

// align pads the topic's column on the right, and the numbers' on the left.
func align(rows [][]string) string {
	const topicColumn = 1
	width := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			width[i] = max(width[i], widths.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if i == topicColumn {
				row[i] = widths.FillRight(cell, width[i])
			} else {
				row[i] = widths.FillLeft(cell, width[i])
			}
		}
		text.WriteString(strings.Join(row, "  ") + "\n")
	}
	return text.String()
}

// printable keeps a label on its line, and keeps it from driving the terminal.
func printable(label string) string {
	const longest = 130 // cells: the longest Weibo topic fits
	return widths.Truncate(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, label), longest, "…")
}
