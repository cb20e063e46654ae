package trending

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

func TestAPostDatedAheadMovesNothing(t *testing.T) {
	now := time.Now()
	ahead := post{Time: now.Add(9 * time.Hour), Author: "x", Text: "#future"}
	for name, real := range map[string]post{"live": {Time: now, Text: "#real"}, "old": {Time: at(0), Text: "#real"}} {
		r := start(t, Config{AcceptPosts: true, Token: "secret", Retention: "2h"}, "")
		r.post([]post{ahead})
		expect(t, name+", alone", brief(r.rank(Request{Window: "1h"})), "posts_ahead")
		r.post([]post{real})
		answer, status := r.rank(Request{Window: "1h"}), r.status()
		expect(t, name, fmt.Sprint(brief(answer), " ", status.Ahead, " ", status.Newest.Equal(real.Time.Truncate(time.Minute))), "real:1 posts_ahead 1 true")
		if end := time.Now().Truncate(time.Minute).Add(time.Minute); answer.To.After(end) || status.Now.After(end) {
			t.Errorf("%s: the window ends at %v, after %v", name, answer.To, end)
		}
		expect(t, name+", at its time", brief(r.rank(Request{Window: "1h", At: now.Add(9*time.Hour + time.Minute).Format(time.RFC3339)})), "future:1")
		lines, _ := Losses(status)
		expect(t, name+", reported", strings.HasPrefix(lines[0], "warning: 1 post dated ahead"), true)
	}
}

func TestTheBusiestWindowHasTheLengthThatIsAsked(t *testing.T) {
	r := serve(t, Config{}, slices.Concat(crowd(10, 5, "u", "a"), crowd(13, 5, "u", "a"), crowd(50, 1, "u", "a"), crowd(58, 4, "u", "a"), crowd(70, 9, "u", "a")), "")
	for length, end := range map[string]int{"": 60, "1m": 71, "5m": 14, "15m": 71} {
		expect(t, length, call[api.Timeline](r, "trending.timeline", fmt.Sprintf(`{"busiest": %q}`, length)).Busiest, at(end))
	}
}
