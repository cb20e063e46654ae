package trending

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// A mix is the number of authors who post each text in an hour.
type mix map[string]int

// hours repeats a mix in the hours [from, to).
func hours(from, to int, m mix) (posts []post) {
	for hour := from; hour < to; hour++ {
		for text, authors := range m {
			posts = append(posts, crowd(60*hour+59, authors, text, text)...)
		}
	}
	return posts
}

// afterADay is a day of one mix, and then an hour of another.
func afterADay(usual, last mix) []post { return append(hours(0, 24, usual), hours(24, 25, last)...) }

func withoutAuthors(posts []post) []post {
	for i := range posts {
		posts[i].Author = ""
	}
	return posts
}

// A surge is a feed, and what is rising in its last hour.
type surge struct {
	posts []post
	want  string
}

func surges() map[string]surge {
	brand, quake := mix{"#acme": 5}, mix{"#quake": 100, "what": 200}
	thin := hours(1, 3, mix{"hello": 1})
	nights := slices.Concat(hours(0, 18, mix{"#acme": 2}), hours(24, 42, mix{"#acme": 2}))
	evenings := slices.Concat(hours(18, 24, mix{"#acme": 40}), hours(42, 44, mix{"#acme": 40}))
	return map[string]surge{
		"one brand, a hundredfold":   {afterADay(brand, mix{"#acme": 500}), "acme:500"},
		"one brand, tenfold":         {afterADay(brand, mix{"#acme": 50}), "acme:50"},
		"one brand, with no authors": {withoutAuthors(afterADay(brand, mix{"#acme": 500})), "acme:500 no_authors"},
		"one brand, the third hour":  {append(hours(0, 24, brand), hours(24, 27, mix{"#acme": 500})...), "acme:500"},
		"one brand, after a gap":     {append(hours(0, 24, brand), hours(120, 121, mix{"#acme": 500})...), "acme:500"},
		"a brand in 90%, alone":      {afterADay(mix{"#acme": 9, "hello": 1}, mix{"#acme": 90, "hello": 1}), "acme:90"},
		"a brand in 90%, throughout": {afterADay(mix{"#acme": 9, "#sale": 1}, mix{"#acme": 900, "#sale": 100}), "acme:900"},
		"one of two brands":          {afterADay(mix{"#acme": 5, "#bolt": 5}, mix{"#acme": 500, "#bolt": 5}), "acme:500"},
		"two brands in every post":   {afterADay(mix{"#acme #bolt": 5}, mix{"#acme #bolt": 500}), "acme:500 bolt:500"},

		"one early post":    {slices.Concat(thin, hours(9, 10, mix{"#quake": 1}), hours(10, 11, quake)), "quake:100"},
		"three early posts": {slices.Concat(thin, hours(9, 10, mix{"#quake": 3}), hours(10, 11, quake)), "quake:100"},
		"only early posts":  {slices.Concat(hours(8, 10, mix{"#quake": 1}), hours(10, 11, quake)), "quake:100"},
		"thin, long ago":    {slices.Concat(thin, hours(3, 4, mix{"#quake": 1}), hours(150, 151, quake)), "quake:100"},
		"thin, small topic": {slices.Concat(thin, hours(10, 11, mix{"#quake": 20, "what": 280})), "quake:20"},

		"one brand, steady":          {afterADay(brand, brand), "nothing_rising"},
		"one brand, a busy hour":     {afterADay(brand, mix{"#acme": 20}), "nothing_rising"},
		"one brand, every evening":   {append(nights, evenings...), "nothing_rising"},
		"one brand, resuming":        {append(hours(0, 24, brand), hours(120, 121, brand)...), "nothing_rising"},
		"thin and steady":            {hours(0, 3, mix{"#acme": 3, "hello": 2}), "nothing_rising"},
		"a run lifts two brands":     {afterADay(mix{"#acme": 5, "#bolt": 5}, mix{"#acme": 500, "#bolt": 500}), "nothing_rising"},
		"a run lifts all alike":      {afterHistory(usualHour(20, 30)), "nothing_rising"},
		"a steady feed's first hour": {append(crowd(-1, 10, "u", "#acme"), hours(0, 1, mix{"#acme": 600})...), "little_history"},
	}
}

func TestSurges(t *testing.T) {
	for name, c := range surges() {
		expect(t, name, brief(once(t, Config{Sources: sourceOf(t, c.posts)}).rank(Request{By: "rising"})), c.want)
	}
}

// The numbers come from the manual's formula, computed without the code. The surge's posts
// draw on so few words that two of them are treated as copies.
func TestSurgeNumbers(t *testing.T) {
	for file, c := range map[string]struct {
		at   string
		want api.Rise
	}{
		"one-brand-surge.csv": {"", api.Rise{Observed: 498, Expected: 20.014, Score: 17.837, Copies: 0.004}},
		"one-early-post.csv":  {"2024-01-01 11:00", api.Rise{Observed: 100, Expected: 2.053, Score: 14.344}},
	} {
		answer := once(t, Config{Sources: []string{"testdata/" + file}}).rank(Request{By: "rising", At: c.at})
		if len(answer.Topics) != 1 {
			t.Fatalf("%s lists %q", file, brief(answer))
		}
		expect(t, file, *answer.Topics[0].Rise, c.want)
	}
}

func TestACurveExpectsWhatTheRankingExpects(t *testing.T) {
	for _, name := range []string{"one brand, the third hour", "a brand in 90%, throughout", "three early posts", "thin, long ago"} {
		r := serve(t, Config{}, surges()[name].posts, "")
		listed := r.rank(Request{By: "rising"}).Topics[0]
		for _, window := range []string{"1h", "5h", "all"} {
			args := fmt.Sprintf(`{"topic": %q, "window": %q, "step": "1h", "details": true}`, listed.Topic, window)
			points := call[api.TopicAnswer](r, "topic", args).Points
			expect(t, name+", "+window, *points[len(points)-1].Expected, listed.Expected)
		}
	}
}
