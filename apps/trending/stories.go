package trending

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/core"
)

type (
	// A StoriesRequest asks for stories. Its fields N, Window, At and Search are the
	// arguments of the DRPC function "stories".
	StoriesRequest = api.StoriesRequest
	// Stories is the stories of a window, in the form that DRPC and HTTP also return.
	Stories = api.Stories
)

// CheckStories returns the error that Stories would return for an invalid request.
func (a *App) CheckStories(request StoriesRequest) error { return a.service.CheckStories(request) }

// Stories asks a run of the topology what people are talking about.
func (a *App) Stories(ctx context.Context, run core.Querier, request StoriesRequest) (Stories, error) {
	return a.service.Stories(bolts.Reader{Context: ctx, Querier: run}, request)
}

// StoryTable formats stories for a terminal, one line each, with times in the zone of the input.
func (a *App) StoryTable(answer Stories) string {
	text := a.heading(answer.From, answer.To, plural(answer.Posts, "post"), answer.Notes)
	if len(answer.Stories) == 0 {
		return text + "No stories.\n"
	}
	rows := [][]string{{"#", "STORY", "POSTS", "AUTHORS", "COPIES", "SCORE", "SINCE", "TERMS"}}
	for i, s := range answer.Stories {
		const shownTerms = 3
		since, layout := s.Since.In(a.service.Times.Zone), "15:04"
		if answer.To.Sub(s.Since).Hours() >= 24 {
			layout = "2006-01-02 15:04"
		}
		rows = append(rows, []string{
			strconv.Itoa(i + 1), printable(s.Title), withCommas(s.Posts), formatCount(s.Authors, s.Estimated), fmt.Sprintf("%.0f%%", 100*s.Copies),
			fmt.Sprintf("%.1f", s.Score), since.Format(layout), printable(strings.Join(s.Terms[:min(len(s.Terms), shownTerms)], ", ")),
		})
	}
	return text + "\n" + align(rows, 1, len(rows[0])-1)
}
