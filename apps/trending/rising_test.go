package trending

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/coretest"
)

// usualHour has 100 authors: 40 on a perennial topic, and the same 5 regulars.
func usualHour(hour, times int) []post {
	minute := 60*hour + 59
	return slices.Concat(crowd(minute, 40*times, "p", "#perennial"), crowd(minute, 5*times, "r", "#regulars"), crowd(minute, 55*times, "q", "hello"))
}

func afterHistory(last ...[]post) (posts []post) {
	for hour := range 20 {
		posts = append(posts, usualHour(hour, 1)...)
	}
	return append(posts, slices.Concat(last...)...)
}

const lastMinute = 60*20 + 59

func TestRising(t *testing.T) {
	usual, fresh := usualHour(20, 1), crowd(lastMinute, 8, "n", "#new")
	reposts, anonymous := slices.Clone(fresh), afterHistory(usual, fresh)
	for i := range reposts {
		reposts[i].Repost = true
	}
	for i := range anonymous {
		anonymous[i].Author = ""
	}
	stuffed := independent(lastMinute, 9, "s", "#a #b #c #d #e #f #g #h #i #j #k")
	for name, c := range map[string]struct {
		config Config
		posts  []post
		want   string
	}{
		"regulars do not rise":     {Config{}, afterHistory(usual), "nothing_rising"},
		"a busy evening":           {Config{}, afterHistory(usualHour(20, 4)), "nothing_rising"},
		"one account":              {Config{}, afterHistory(usual, slices.Repeat(crowd(lastMinute, 1, "s", "#spam"), 1000)), "nothing_rising"},
		"new before perennial":     {Config{}, afterHistory(usual, fresh, crowd(lastMinute, 100, "more", "#perennial")), "new:8 perennial:140"},
		"too few authors":          {Config{MinAuthors: 9}, afterHistory(usual, fresh), "nothing_rising"},
		"stuffed posts":            {Config{}, afterHistory(usual, stuffed), "nothing_rising"},
		"stuffed within the limit": {Config{MaxTopics: 11}, afterHistory(usual, stuffed), "a:9 b:9"},
		"reposts counted":          {Config{}, afterHistory(usual, reposts), "nothing_rising"},
		"reposts skipped":          {Config{Reposts: "skip"}, afterHistory(usual, reposts), "nothing_rising"},
		"no authors":               {Config{}, anonymous, "new:8 no_authors"},
		"no history":               {Config{}, fresh, "little_history"},
		"gone quiet":               {Config{}, afterHistory(usual, fresh, usualHour(21, 1)), "nothing_rising"},
	} {
		c.config.Sources = sourceOf(t, c.posts)
		expect(t, name, brief(once(t, c.config).rank(Request{N: new(2), By: "rising"})), c.want)
	}
}

// The formula of the manual, worked by hand: 200 voices now and 2,000 before,
// of which 100 were on the topic. A post more than a week old plays no part.
func TestRisingNumbers(t *testing.T) {
	posts := afterHistory(crowd(lastMinute, 50, "r", "#regulars"), crowd(lastMinute, 150, "q", "hello"), crowd(-7*1440, 300, "r", "#regulars"))
	r := once(t, Config{Sources: sourceOf(t, posts)})
	expect(t, "counts", *r.rank(Request{By: "rising"}).Topics[0].Rise, api.Rise{Observed: 50, Expected: 10, Score: 5.197})
}

func TestByAuthors(t *testing.T) {
	posts := slices.Concat(slices.Repeat(crowd(0, 1, "s", "#spam"), 50), crowd(0, 3, "u", "#real"))
	expect(t, "with authors", brief(once(t, Config{Sources: sourceOf(t, posts)}).rank(Request{N: new(1), By: "authors"})), "real:3")
	r := once(t, Config{Sources: sourceOf(t, posts), AuthorField: "none"})
	expect(t, "without", brief(r.rank(Request{By: "authors"})), "spam:50 real:3 no_authors")
}

// A simulation is the application on a simulated clock.
type simulation struct {
	*testing.T
	*coretest.Harness
	app *App
}

func simulate(t *testing.T, config Config, posts []post, test func(simulation)) {
	config.Sources = sourceOf(t, posts)
	p := planOf(t, config)
	p.Made = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	text, _ := json.Marshal(p)
	config.Plan = string(text)
	app, err := New(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	coretest.Run(t, app.Topology(), func(t *testing.T, h *coretest.Harness) {
		s := simulation{t, h, app}
		s.feed(posts)
		test(s)
	})
}

func planOf(t *testing.T, config Config) (p plan) {
	if err := json.Unmarshal([]byte(submit(t, config).Plan), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func (s simulation) feed(posts []post) {
	for line := range strings.Lines(lines(posts)) {
		s.Feed("files", file.Row{Text: line})
	}
}

// after lets time pass and then ranks.
func (s simulation) after(d time.Duration, request Request) string {
	s.Advance(d)
	answer, err := s.app.Rank(s.Context(), s.Querier(), request)
	if err != nil {
		s.Fatal(err)
	}
	return brief(answer)
}

// The simulated clock starts in 2000, so the posts must be older.
const longAgo = -30 * 365 * 1440

func TestSilenceEmptiesALiveWindowOnly(t *testing.T) {
	for follow, later := range map[bool]string{true: "", false: "a:3"} {
		simulate(t, Config{Follow: follow}, crowd(longAgo, 3, "u", "#a"), func(s simulation) {
			expect(t, "after 4 minutes", s.after(4*time.Minute, Request{Window: "5m"}), "a:3")
			expect(t, "after 5 minutes", s.after(time.Minute, Request{Window: "5m"}), later)
			expect(t, "all", s.after(0, Request{}), "a:3")
			s.feed(crowd(longAgo-9, 1, "u", "#straggler"))
			expect(t, "after an older post", s.after(0, Request{Window: "5m"}), later)
		})
	}
}

func TestReplayShowsOnlyWhatHasBeenPlayed(t *testing.T) {
	posts := slices.Concat(crowd(longAgo+20, 1, "u", "#c"), crowd(longAgo+10, 2, "u", "#b"), crowd(longAgo, 3, "u", "#a"))
	simulate(t, Config{Replay: 60}, posts, func(s simulation) {
		expect(t, "at the start", s.after(0, Request{}), "a:3")
		expect(t, "asking ahead", s.after(0, Request{At: "2000-01-01 00:00"}), "a:3")
		expect(t, "after 11 s", s.after(11*time.Second, Request{Window: "5m"}), "b:2")
		expect(t, "at the end", s.after(time.Minute, Request{Window: "5m"}), "c:1")
	})
}
