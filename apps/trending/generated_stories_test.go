package trending

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/internal/feed"
)

func TestTheFirstRunShowsThePlantedStories(t *testing.T) {
	// The bubble's clock always starts at the same time, so the feed is the same in each run.
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		r := once(t, Config{Stories: new(true)})
		truth := feed.New(feed.Config{Seed: 1, Start: now.Add(-generatedHistory), Stories: true})
		campaigns := 0
		for _, to := range []time.Time{now, now.Add(-45 * time.Minute), now.Add(-90 * time.Minute)} {
			answer, err := r.Stories(t.Context(), r.worker, StoriesRequest{At: to.Format(time.RFC3339)})
			if err != nil {
				t.Fatal(err)
			}
			untagged, chinese := 0, 0
			for _, planted := range truth.Stories(answer.From, answer.To) {
				listed := storiesAbout(answer, planted.Name)
				switch {
				case planted.Campaign:
					campaigns++
					expect(t, "stories about the campaign for "+planted.Name, len(listed), 0)
				case len(listed) > 1:
					t.Errorf("%q is listed %d times", planted.Headline, len(listed))
				case len(listed) == 1 && planted.Tag == "" && strings.Contains(listed[0].Title, planted.Name):
					untagged++
					if planted.Chinese {
						chinese++
					}
				}
			}
			if untagged < 4 || chinese == 0 {
				t.Errorf("%d untagged stories, %d of them Chinese:\n%s", untagged, chinese, r.StoryTable(answer))
			}
		}
		if campaigns == 0 {
			t.Error("these hours have no campaign")
		}
	})
}

// storiesAbout returns the stories that have a name in one of their samples.
func storiesAbout(answer Stories, name string) (found []api.Story) {
	for _, s := range answer.Stories {
		if slices.ContainsFunc(s.Samples, func(p api.Post) bool { return strings.Contains(p.Text, name) }) {
			found = append(found, s)
		}
	}
	return found
}
