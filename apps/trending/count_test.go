package trending

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func randomPosts(r *rand.Rand, n int) (posts []post) {
	for range n {
		text := "hello"
		for range r.IntN(4) {
			text += fmt.Sprintf(" #%sag%d", []string{"t", "T"}[r.IntN(2)], r.IntN(1+r.IntN(60)))
		}
		posts = append(posts, post{Time: epoch.Add(time.Duration(r.IntN(3*3600)) * time.Second), Author: fmt.Sprint("u", r.IntN(90)), Text: text})
	}
	return posts
}

// plainAnswer counts [from, to) with maps and a full sort.
func plainAnswer(posts []post, from, to time.Time, n int) Answer {
	a := Answer{From: from, To: to, By: "posts"}
	labels, authors := map[string][]string{}, map[string]map[string]bool{}
	for _, p := range posts {
		if p.Time.Before(from) || !p.Time.Before(to) {
			continue
		}
		seen := map[string]bool{}
		for _, word := range strings.Fields(p.Text)[1:] {
			if key := strings.ToLower(word[1:]); !seen[key] {
				seen[key], labels[key] = true, append(labels[key], word[1:])
				if authors[key] == nil {
					authors[key] = map[string]bool{}
				}
				authors[key][p.Author] = true
			}
		}
		a.Posts, a.Tagged = a.Posts+1, a.Tagged+int64(min(1, len(seen)))
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		slices.Sort(labels[key])
		label := labels[key][(len(labels[key])-1)/2] // of two spellings, the commoner or the first
		a.Topics = append(a.Topics, api.Topic{Topic: key, Label: label, Posts: int64(len(labels[key])), Authors: int64(len(authors[key]))})
	}
	sort.SliceStable(a.Topics, func(i, j int) bool { return a.Topics[i].Posts > a.Topics[j].Posts })
	a.Topics = a.Topics[:min(n, len(a.Topics))]
	return a
}

func TestAnswerDependsOnNeitherOrderNorParallelism(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	posts := randomPosts(r, 6000)
	for _, parallelism := range []int{1, 2, 7} {
		r.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
		if parallelism == 2 {
			slices.SortFunc(posts, func(a, b post) int { return a.Time.Compare(b.Time) })
		}
		config := Config{Sources: append(sourceOf(t, posts[:999]), sourceOf(t, posts[999:])...), Parallelism: parallelism}
		whole := once(t, config)
		config.Retention = "100m"
		retained := once(t, config)
		for _, c := range []struct {
			run      *run
			request  Request
			from, to int
		}{
			{whole, Request{N: new(10_000)}, 0, 180},
			{whole, Request{N: new(10), Window: "1h"}, 120, 180},
			{whole, Request{N: new(3), Window: "5m", At: "2024-05-01T09:10:30+08:00"}, 65, 70},
			{whole, Request{N: new(30), At: "2024-05-01 02:00"}, 0, 120},
			{whole, Request{N: new(30), Window: "1d", At: "2024-04-01 00:00"}, -31 * 1440, -30 * 1440},
			{retained, Request{N: new(50)}, 80, 180},
			{retained, Request{N: new(50), Window: "1h", At: "2024-05-01 02:00"}, 80, 120},
		} {
			want := plainAnswer(posts, at(c.from), at(c.to), *c.request.N)
			expect(t, fmt.Sprint(parallelism, c.request), fmt.Sprint(c.run.rank(c.request)), fmt.Sprint(want))
		}
	}
}

func TestRealFiles(t *testing.T) {
	tweets := once(t, Config{Sources: []string{testenv.Data(t, "tweets-gop-debate-2015.csv.gz")}})
	expect(t, "tweets", brief(tweets.rank(Request{N: new(4)})), "gopdebate:8942 gopdebates:5119 tcot:233 trump:221")

	unique := once(t, Config{Sources: tweets.sources.files, IDField: "tweet_id"})
	expect(t, "repeated tweets", unique.rank(Request{}).Repeats, 34)

	wiki := once(t, Config{Sources: []string{testenv.Data(t, "wikiticker-2015-09-12-sampled.json.gz")}, Syntax: "field", TextField: "page"})
	expect(t, "wikiticker", brief(wiki.rank(Request{N: new(1)})), "Wikipedia:Vandalismusmeldung:33")

	weibo := once(t, Config{Sources: []string{testenv.Data(t, "weibo-nothing-but-thirty-2020.csv.gz")}, TZ: "Asia/Shanghai"})
	expect(t, "weibo", brief(weibo.rank(Request{N: new(3)})), "三十而已:4270 二十不惑:151 三十而已大结局:111")
	for end, want := range map[string]string{"2020-08-03T23:00+08:00": "三十而已大结局:20", "2020-08-06 23:00": "林有有许幻山手机备注:20"} {
		expect(t, "rising at "+end, brief(weibo.rank(Request{N: new(1), By: "rising", At: end})), want)
		expect(t, "biggest at "+end, weibo.rank(Request{Window: "1h", At: end}).Topics[0].Topic, "三十而已")
	}
}

func TestFirstRowOfEachIDCounts(t *testing.T) {
	var posts []post
	for i := range 9000 {
		text := map[bool]string{true: "#first", false: "#again"}[i < 3000]
		posts = append(posts, post{ID: fmt.Sprint(strings.Repeat("x", i%3000/2999*70_000), i%3000), Time: at(0), Text: text})
	}
	r := once(t, Config{Sources: sourceOf(t, posts), IDField: "id", Parallelism: 4})
	expect(t, "ranking", brief(r.rank(Request{})), "first:3000")
	losses, _ := Losses(r.status())
	expect(t, "losses", strings.Join(losses, "\n"),
		"left out 6,000 rows whose id came before\nwarning: most rows repeat an id; check that --id-field names the post's own")
}

func TestBrokenAndFutureRowsAreSkipped(t *testing.T) {
	good := lines(crowd(0, 400, "u", "#a"))
	future := lines([]post{{Time: time.Now().Add(25 * time.Hour), Text: "#a"}})
	path := fileOf(t, good+future+strings.Repeat(good+"{broken\n", 6))
	r := once(t, Config{Sources: []string{path}, Retention: "1h", Parallelism: 3})
	expect(t, "ranking", brief(r.rank(Request{})), "a:2800")
	losses, err := Losses(r.status())
	if err != nil || len(losses) != 7 {
		t.Fatal(losses, err)
	}
	for i, want := range []string{"skipped 7 rows", ":401: the time", ":802: ", ":1203: ", ":1604: ", ":2005: ", "and 2 more"} {
		if !strings.Contains(losses[i], want) {
			t.Errorf("line %q lacks %q", losses[i], want)
		}
	}
	_, err = Losses(once(t, Config{Sources: []string{fileOf(t, future)}}).status())
	expectError(t, err, "no row could be counted")
}

func TestUndatedRowsDoNotMoveTheWindow(t *testing.T) {
	undated := fileOf(t, `{"text": "#b"}`)
	mixed := once(t, Config{Sources: append(sourceOf(t, crowd(0, 2, "u", "#a")), undated)}).rank(Request{Window: "1h"})
	expect(t, "among dated rows", fmt.Sprint(brief(mixed), " skipped ", mixed.Skipped), "a:2 skipped 1")
	expect(t, "alone", brief(once(t, Config{Sources: []string{undated}}).rank(Request{Window: "1h"})), "b:1")
}

func TestAuthorsIgnoreLetterCase(t *testing.T) {
	r := once(t, Config{Sources: sourceOf(t, slices.Concat(crowd(0, 2, "bob", "#a"), crowd(0, 2, "Bob", "#a")))})
	expect(t, "authors", r.rank(Request{}).Topics[0].Authors, 2)
}

func TestResuming(t *testing.T) {
	posts, dir := randomPosts(rand.New(rand.NewPCG(2, 2)), 3000), t.TempDir()
	config := Config{Sources: sourceOf(t, nil), Once: true}
	for _, step := range []struct{ posts, parallelism int }{{1000, 3}, {1000, 1}, {3000, 5}} {
		if err := os.WriteFile(config.Sources[0], []byte(lines(posts[:step.posts])), 0o600); err != nil {
			t.Fatal(err)
		}
		config.Parallelism = step.parallelism
		r := start(t, config, dir)
		expect(t, fmt.Sprint(step), fmt.Sprint(r.rank(Request{Window: "3h", At: "2024-05-01 03:00"})), fmt.Sprint(plainAnswer(posts[:step.posts], at(0), at(180), 10)))
		_ = r.worker.Close()
	}
	for flag, change := range map[string]func(*Config){
		"--syntax": func(c *Config) { c.Syntax = "cashtag" }, "--tz": func(c *Config) { c.TZ = "+08:00" },
		"--reposts": func(c *Config) { c.Reposts = "skip" }, "--retention": func(c *Config) { c.Retention = "1h" },
		"--author-field": func(c *Config) { c.AuthorField = "none" }, "--max-topics": func(c *Config) { c.MaxTopics = 2 },
		"--platform": func(c *Config) { c.Platform = "weibo" }, "--no-header": func(c *Config) { c.NoHeader = true },
		"generated": func(c *Config) { c.Sources = nil },
	} {
		changed := config
		change(&changed)
		_, err := tryStart(t, changed, dir)
		expectError(t, err, flag)
	}
	config.Once = false
	expect(t, "posts when serving", call[Answer](start(t, config, dir), "trending", "").Posts, 3000)
}

func TestEachPostChoosesItsSyntax(t *testing.T) {
	r := once(t, Config{Sources: sourceOf(t, slices.Concat(crowd(0, 3, "u", "#你好 世界#"), crowd(0, 2, "u", "#plain")))})
	expect(t, "ranking", brief(r.rank(Request{})), "你好 世界:3 plain:2")
	expect(t, "the usual syntax", r.status().Syntax, "weibo")
}

func TestTableAlignsWideTextAndReplacesControls(t *testing.T) {
	posts := slices.Concat(crowd(0, 1, "u", "三十而已"), crowd(0, 2, "u", "a\x1b[2J\nb"))
	for range 1200 {
		posts = append(posts, posts[0])
	}
	r := once(t, Config{Sources: sourceOf(t, posts), Syntax: "field", TZ: "Asia/Shanghai"})
	expect(t, "table", r.Table(r.rank(Request{})), `2024-05-01 08:00 to 2024-05-01 08:01 +08:00: 1,203 posts, 1,203 with a topic

#  TOPIC     POSTS  AUTHORS
1  三十而已  1,201        1
2  a�[2J�b       2        2
`)
}

func TestBadFlagsAreNamed(t *testing.T) {
	for flag, config := range map[string]Config{
		"--syntax": {Syntax: "klingon"}, "--retention": {Retention: "90s"}, "--reposts": {Reposts: "maybe"},
		"--parallelism": {Parallelism: 1000}, "--replay": {Replay: 60}, "--follow": {Follow: true},
		"--accept-posts": {AcceptPosts: true, Once: true}, "--block-list": {BlockList: "absent"}, "--keywords": {Keywords: "absent"},
		"--once": {Cluster: true, Once: true}, "standard input": {Cluster: true, Sources: []string{"-"}},
		os.DevNull: {Cluster: true, Sources: []string{os.DevNull}}, "version 2": {Plan: `{"Version": 2}`},
		"kafka address": {Sources: []string{"kafka://127.0.0.1:9092"}},
	} {
		_, err := New(t.Context(), config)
		expectError(t, err, flag)
	}
}
