package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/spreadsheet"
)

// WriteJSON writes all of the report.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// WriteCSV writes a row for each story, and then for each tag.
func (r *Report) WriteCSV(w io.Writer) error {
	header := []string{
		"list", "id", "title", "terms", "began", "entered", "last", "stayed_seconds", "peak_rank", "peak_at",
		"posts", "authors", "estimated", "uncertain", "curve_from", "curve_step_seconds", "curve",
	}
	for i := range samplePosts {
		header = append(header, fmt.Sprint("sample_", i+1))
	}
	rows := [][]string{header}
	for _, list := range []*List{r.Stories, r.Tags} {
		if list == nil {
			continue
		}
		for _, e := range list.Entries {
			rows = append(rows, e.row(list.By))
		}
	}
	return spreadsheet.Write(w, rows)
}

func (e *Entry) row(by string) []string {
	text, when := spreadsheet.Text, func(t time.Time) string { return t.Format(time.RFC3339) }
	row := []string{
		by, text(cmp.Or(e.Story, e.Topic)), text(e.Title), text(strings.Join(e.Terms, ", ")),
		when(e.Began), when(e.Entered), when(e.Last), fmt.Sprint(e.Stayed), fmt.Sprint(e.PeakRank), when(e.PeakAt),
		fmt.Sprint(e.Posts), fmt.Sprint(e.Authors), fmt.Sprint(e.Estimated), fmt.Sprint(e.Uncertain),
		when(e.Curve.From), fmt.Sprint(e.Curve.Step), strings.Trim(fmt.Sprint(e.Curve.Posts), "[]"),
	}
	samples := make([]string, samplePosts)
	for i, post := range e.Samples[:min(len(e.Samples), samplePosts)] {
		samples[i] = text(post.Text)
	}
	return append(row, samples...)
}
