package dashboard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/spreadsheet"
	"github.com/gust-stream/gust/core/web"
)

const (
	// exportTimeout is how long an export waits for a history to be complete.
	exportTimeout = 30 * time.Second
	exportPause   = 100 * time.Millisecond
)

func (d *dashboard) history(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	return read[json.RawMessage](d, q, api.FuncHistory, q.history(q.text("span")))
}

// exportHistory answers with a history as CSV.
func (d *dashboard) exportHistory(w http.ResponseWriter, r *http.Request) error {
	answer, err := d.completeHistory(readQuery(r))
	if err != nil {
		return err
	}
	rows := [][]string{{"story", "topic", "title", "entered", "last", "stayed_seconds", "peak_rank", "peak_at", "posts", "authors", "estimated", "sample"}}
	for _, entry := range answer.Entries {
		var sample string
		if entry.Sample != nil {
			sample = entry.Sample.Text
		}
		rows = append(rows, []string{
			spreadsheet.Text(entry.Story), spreadsheet.Text(entry.Topic), spreadsheet.Text(entry.Title),
			entry.Entered.Format(time.RFC3339), entry.Last.Format(time.RFC3339),
			fmt.Sprint(entry.Stayed), fmt.Sprint(entry.PeakRank), entry.PeakAt.Format(time.RFC3339),
			fmt.Sprint(entry.Posts), fmt.Sprint(entry.Authors), strconv.FormatBool(entry.Estimated), spreadsheet.Text(sample),
		})
	}
	writeCSV(w, "history", answer.To, rows)
	return nil
}

// completeHistory polls until no list is pending, since a CSV file cannot say that it is incomplete.
func (d *dashboard) completeHistory(q *query) (api.History, error) {
	request := q.history(q.text("span"))
	giveUp := time.After(exportTimeout)
	for {
		answer, err := read[api.History](d, q, api.FuncHistory, request)
		if err != nil || answer.Pending == 0 {
			return answer, err
		}
		select {
		case <-time.After(exportPause):
		case <-giveUp:
			return answer, web.Errorf(http.StatusServiceUnavailable, "%d of %d lists are still being computed: try again", answer.Pending, answer.Lists)
		case <-q.request.Context().Done():
			return answer, q.request.Context().Err()
		}
	}
}
