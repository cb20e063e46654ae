package trending

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// madeUpWords returns n words that depend only on a seed.
func madeUpWords(seed string, n int) string {
	r := rand.New(rand.NewPCG(distinct.Hash(seed), 0))
	var text strings.Builder
	for range n {
		fmt.Fprintf(&text, "w%d ", r.Uint32())
	}
	return text.String()
}

// eachSaying is crowd with a text for each author.
func eachSaying(minute, authors int, name string, text func(i int) string) []post {
	posts := crowd(minute, authors, name, "")
	for i := range posts {
		posts[i].Text = text(i)
	}
	return posts
}

// independent is crowd where each author writes ten words of their own before the tags.
func independent(minute, authors int, name, tags string) []post {
	return eachSaying(minute, authors, name, func(i int) string { return madeUpWords(fmt.Sprint(name, minute, i), 10) + tags })
}

const pasted = "The council has sold our only park and nobody was asked about it #new"

func TestWhichPostsAreVoices(t *testing.T) {
	saying := func(format string) []post {
		return eachSaying(lastMinute, 60, "n", func(i int) string {
			return strings.NewReplacer("NUMBER", fmt.Sprint(i), "WORD", madeUpWords(fmt.Sprint(i), 1)).Replace(format)
		})
	}
	flood := independent(lastMinute, 60, "n", "#new")
	for i := range flood {
		flood[i].Author = "one"
	}
	for name, c := range map[string]struct {
		posts []post
		want  int64
	}{
		"their own words":     {independent(lastMinute, 60, "n", "#new"), 60},
		"the tag alone":       {saying("#new"), 60},
		"a few words":         {saying("post number NUMBER about #new"), 60},
		"a short comment":     {saying("so true RT @ana: " + pasted), 60},
		"a comment":           {independent(lastMinute, 60, "n", "RT @ana: "+pasted), 60},
		"retweets":            {saying("RT @ana: " + pasted), 0},
		"a quotation alone":   {saying("//@ana: " + pasted), 1},
		"a template":          {saying("this is post number NUMBER about #new"), 1},
		"small changes":       {saying("@userNUMBER " + pasted + "!! NUMBER https://example.com/NUMBER"), 1},
		"words added":         {saying("WORD" + pasted + " WORD"), 1},
		"a word swapped":      {saying(strings.Replace(pasted, "only", "WORD", 1)), 1},
		"copies, no authors":  {withoutAuthors(saying(pasted + " WORD")), 1},
		"a flood":             {flood, 1},
		"a flood and a paste": {append(saying(pasted), flood...), 2},
	} {
		r := serve(t, Config{}, c.posts, "")
		topic := call[api.TopicAnswer](r, "topic", `{"topic": "new", "window": "1m"}`)
		expect(t, name, topic.Points[0].Observed, c.want)
		expect(t, name+": posts", topic.Posts, int64(len(c.posts)))
		_ = r.worker.Close()
	}
}

// withCampaign has 20 voices on #real, each reposted twice, and 600 copies on #new.
func withCampaign() []post {
	own := independent(lastMinute-1, 20, "own", "#real")
	reposts := eachSaying(lastMinute, 40, "fan", func(i int) string { return "RT @own: " + own[i/2].Text })
	campaign := eachSaying(lastMinute, 600, "bot", func(i int) string { return madeUpWords(fmt.Sprint(i), 1) + pasted })
	return afterHistory(usualHour(20, 1), own, reposts, campaign)
}

func TestACampaignDoesNotRise(t *testing.T) {
	random, posts := rand.New(rand.NewPCG(6, 6)), withCampaign()
	var first string
	for _, parallelism := range []int{1, 5} {
		random.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
		r := once(t, Config{Sources: sourceOf(t, posts), Parallelism: parallelism})
		table := r.Table(r.rank(Request{By: "rising"}))
		if first == "" {
			first = table
		}
		expect(t, "in another order", table, first)
	}
	expect(t, "table", first, `2024-05-01 20:00 to 2024-05-01 21:00 +00:00: 760 posts, 705 with a topic

#  TOPIC  POSTS  AUTHORS  COPIES  OBSERVED  EXPECTED  SCORE
1  real      60       60     67%        20       0.0    9.1
`)
}

func TestCopiesAreTheSameAfterARemovalAndARestart(t *testing.T) {
	config, dir, posts := Config{AcceptPosts: true, Token: "secret"}, t.TempDir(), withCampaign()
	var removed []string
	for i := range 300 {
		removed = append(removed, fmt.Sprint("bot", i), fmt.Sprint("own", i%5), fmt.Sprint("fan", i%7))
	}
	ask := func(r *run) string {
		curve := call[json.RawMessage](r, "topic", `{"topic": "new", "window": "1h"}`)
		return r.Table(r.rank(Request{By: "rising"})) + string(curve)
	}
	twin := start(t, config, "")
	twin.post(slices.DeleteFunc(slices.Clone(posts), func(p post) bool { return slices.Contains(removed, p.Author) }))
	r := start(t, config, dir)
	r.post(posts)
	r.moderate("remove", removed...)
	expect(t, "after the removal", ask(r), ask(twin))
	_ = r.worker.Close()
	expect(t, "after a restart", ask(start(t, config, dir)), ask(twin))
}

// The crowd leaves out copies as a topic does, so they change no expectation.
func TestCopiesDoNotChangeWhatIsExpected(t *testing.T) {
	feed := func(lastVoices, usualCopies, lastCopies int) (posts []post) {
		for hour := range 13 {
			voices, copies := 10, usualCopies
			if hour == 12 {
				voices, copies = lastVoices, lastCopies
			}
			posts = slices.Concat(posts, independent(60*hour+59, voices, "own", "#acme"), crowd(60*hour+59, 4, "q", "hello"),
				crowd(60*hour, copies, "fan", "RT @own: news #acme"), crowd(60*hour, 1+copies, "bot", madeUpWords("spam", 10)+" #spam"))
		}
		return posts
	}
	rise := func(posts []post) (rises []api.Rise) {
		for _, topic := range once(t, Config{Sources: sourceOf(t, posts)}).rank(Request{By: "rising"}).Topics {
			topic.Copies = 0
			rises = append(rises, *topic.Rise)
		}
		return rises
	}
	surge := rise(feed(300, 0, 0))
	expect(t, "topics in a surge", len(surge), 1)
	for _, copies := range [][2]int{{100, 100}, {0, 200}, {100, 0}} {
		expect(t, fmt.Sprint("steady ", copies), len(rise(feed(10, copies[0], copies[1]))), 0)
		expect(t, fmt.Sprint("surge ", copies), fmt.Sprint(rise(feed(300, copies[0], copies[1]))), fmt.Sprint(surge))
	}
}

func TestAFieldIsNeverACopy(t *testing.T) {
	posts := afterHistory(usualHour(20, 1), crowd(lastMinute, 8, "n", pasted))
	topics := once(t, Config{Sources: sourceOf(t, posts), Syntax: "field"}).rank(Request{By: "rising"}).Topics
	if len(topics) != 1 || topics[0].Observed != 8 {
		t.Errorf("got %v", topics)
	}
}

func TestNoRising(t *testing.T) {
	config := Config{Sources: sourceOf(t, withCampaign()), NoRising: true}
	r := once(t, config)
	expect(t, "by posts", brief(r.rank(Request{Window: "1h", N: new(2)})), "new:600 real:60")
	expectError(t, r.Check(Request{By: "rising"}), "without the counts that rising needs")
	config.Durable = true
	expect(t, "with durable state", brief(once(t, config).rank(Request{By: "rising"})), "real:60")
}

func TestReleasedMentionsStayVoices(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/released")); err != nil {
		t.Fatal(err)
	}
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, dir)
	r.post(crowd(0, 30, "new", pasted+" #scam"))
	point := call[api.TopicAnswer](r, "topic", `{"topic": "scam", "step": "1h"}`).Points[0]
	expect(t, "posts, authors and voices", fmt.Sprint(point.Posts, point.Authors, point.Observed), "32 32 3")
}

func TestRetweetsDoNotLiftATagInTheDebate(t *testing.T) {
	r := once(t, Config{Sources: []string{testenv.Data(t, "tweets-gop-debate-2015.csv.gz")}})
	request := Request{Window: "15m", At: "2015-08-07 02:55", Search: "kkkorgop"}
	expect(t, "by posts", brief(r.rank(request)), "kkkorgop:48")
	request.By = "rising"
	expect(t, "rising", brief(r.rank(request)), "nothing_rising")
}
