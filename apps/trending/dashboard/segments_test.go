package dashboard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
)

var byRegion = trending.Config{SegmentFields: []string{"region"}}

// northAndSouth has the stories of newsDay in the north. The south has tags whose order differs from the north's.
func northAndSouth() string {
	return inRegion("north", newsDay()+crowd(310, 9, "n", "#Second")) +
		inRegion("南方", crowd(310, 3, "s", "#First")+crowd(310, 2, "s", "#Second")+crowd(359, 2, "t", "#Second"))
}

func TestEveryRouteTakesASegment(t *testing.T) {
	t.Parallel()
	r := start(t, byRegion, northAndSouth())
	const south = "segment=region:%E5%8D%97%E6%96%B9"
	get := func(path string) string { return r.ok("GET", "api/"+path, "") }
	volume := func(timeline string) (posts int64) {
		for _, point := range decode[api.Timeline](t, timeline).Points {
			posts += point.Posts
		}
		return posts
	}
	equal(t, "segments", fmt.Sprint(decode[api.Segments](t, get("segments")).Fields), "[{region [north 南方] false}]")
	equal(t, "ranking", summary(t, get("trending?"+south)), "second:4 first:3")
	equal(t, "movement within the segment", summary(t, r.events("window=1h&"+south)("ranking")), "second:4↑ first:3↓")
	equal(t, "export", rowsOf(t, get("trending.csv?"+south))[1][3], "4")
	equal(t, "topic", decode[api.TopicAnswer](t, get("topics/second?"+south)).Posts, 4)
	equal(t, "streamed topic", decode[api.TopicAnswer](t, r.events("topic=second&"+south)("topic")).Posts, 4)
	equal(t, "timeline", volume(get("timeline?"+south)), 7)
	equal(t, "streamed timeline", volume(r.events(south)("timeline")), 7)
	equal(t, "history", len(r.history("by=posts&step=1h&"+south).Entries), 2)

	equal(t, "stories", r.subjects(get("stories?search=ferry&segment=region:north")), "ferry:40")
	equal(t, "no stories", r.subjects(get("stories?search=ferry&"+south)), "")
	equal(t, "no streamed stories", r.subjects(r.events("by=stories&search=ferry&"+south)("stories")), "")
	equal(t, "no exported stories", len(rowsOf(t, get("stories.csv?search=ferry&"+south))), 1)
	status, _ := r.send("GET", "api/stories/"+r.storyID("ferry", "")+"?at=2024-05-01T06:00Z&"+south, "", "")
	equal(t, "a story of another segment", status, http.StatusNotFound)

	for route := range strings.FieldsSeq("trending trending.csv stories stories.csv stories/a topics/a timeline history history.csv events") {
		status, body := r.send("GET", "api/"+route+"?segment=colour:red", "", "")
		if status != http.StatusBadRequest || decode[web.Error](t, body).Parameter != "segment" {
			t.Errorf("%s with an unknown field: %d %s", route, status, body)
		}
	}
}
