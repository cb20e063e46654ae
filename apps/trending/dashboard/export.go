package dashboard

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/spreadsheet"
)

// export answers with a ranking as CSV.
func (d *dashboard) export(w http.ResponseWriter, r *http.Request) error {
	q := readQuery(r)
	answer, err := read[api.Answer](d, q, api.FuncTrending, q.ranking())
	if err != nil {
		return err
	}
	rows := [][]string{{"rank", "topic", "label", "posts", "authors", "observed", "expected", "score", "from", "to", "copies", "estimated"}}
	for i, topic := range answer.Topics {
		var observed, expected, score, copies string
		if rise := topic.Rise; rise != nil {
			observed, expected, score, copies = fmt.Sprint(rise.Observed), decimal(rise.Expected), decimal(rise.Score), decimal(rise.Copies)
		}
		rows = append(rows, []string{
			fmt.Sprint(i + 1), spreadsheet.Text(topic.Topic), spreadsheet.Text(topic.Label), fmt.Sprint(topic.Posts), fmt.Sprint(topic.Authors),
			observed, expected, score, answer.From.Format(time.RFC3339), answer.To.Format(time.RFC3339), copies, strconv.FormatBool(topic.Estimated),
		})
	}
	writeCSV(w, "trending", answer.To, rows)
	return nil
}

// exportStories answers with a window's stories as CSV.
func (d *dashboard) exportStories(w http.ResponseWriter, r *http.Request) error {
	q := readQuery(r)
	answer, err := read[api.Stories](d, q, api.FuncStories, q.stories())
	if err != nil {
		return err
	}
	rows := [][]string{{"rank", "id", "title", "terms", "tags", "posts", "authors", "copies", "score", "since", "sample", "from", "to", "estimated"}}
	for i, story := range answer.Stories {
		var tags []string
		for _, tag := range story.Tags {
			tags = append(tags, tag.Label)
		}
		var sample string
		if len(story.Samples) > 0 {
			sample = story.Samples[0].Text
		}
		rows = append(rows, []string{
			fmt.Sprint(i + 1), spreadsheet.Text(story.ID), spreadsheet.Text(story.Title),
			spreadsheet.Text(strings.Join(story.Terms, ", ")), spreadsheet.Text(strings.Join(tags, ", ")),
			fmt.Sprint(story.Posts), fmt.Sprint(story.Authors), decimal(story.Copies), decimal(story.Score),
			story.Since.Format(time.RFC3339), spreadsheet.Text(sample), answer.From.Format(time.RFC3339), answer.To.Format(time.RFC3339),
			strconv.FormatBool(story.Estimated),
		})
	}
	writeCSV(w, "stories", answer.To, rows)
	return nil
}

// writeCSV sends rows as a file that is named after its kind and its window's end.
func writeCSV(w http.ResponseWriter, kind string, end time.Time, rows [][]string) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-%s.csv"`, kind, end.Format("20060102T1504Z")))
	// The write fails only if the client has left.
	_ = spreadsheet.Write(w, rows)
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
