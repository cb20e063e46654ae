package trending

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAStoryWithNoTag(t *testing.T) {
	w := newTown(1, 6, 300).event(310, 360, 40, crash...)
	for i := range 10 {
		w.post(320, 360, "RT @bbc: "+crash[0]).Author = fmt.Sprint("fan", i%5)
	}
	answer := storiesRun(t, w.posts).stories(hourTo(360))
	expect(t, "the stories", len(answer.Stories), 1)
	story := about(t, answer.Stories, "glasgow")
	posts, authors := plainCount(w.posts, answer, story)
	expect(t, "the plain count", fmt.Sprint(posts, authors), "50 45")
	expect(t, "posts, authors and copies", fmt.Sprint(story.Posts, story.Authors, story.Copies), "50 45 0.2")
	expect(t, "the title is someone's", slices.Contains(crash, story.Title), true)
	expect(t, "the tags", fmt.Sprint(story.Tags), "[{clutha Clutha 10}]")
	expect(t, "since", !story.Since.Before(at(310)) && story.Since.Before(at(320)), true)
	expect(t, "the samples", len(story.Samples), 5)
	for _, sample := range story.Samples {
		expect(t, sample.Text, slices.Contains(crash, strings.Split(sample.Text, ".")[0]), true)
	}
	var inSpark int64
	for _, n := range story.Spark {
		inSpark += n
	}
	expect(t, "the spark's posts", inSpark, 50)
}

func TestWhichEventsAreOneStory(t *testing.T) {
	for name, c := range map[string]struct {
		events [][]string
		want   []string // a pattern for each story
	}{
		"spellings":                  {[][]string{{"Hope all are safe #SydneySiege", "Watching #SydneySeige", "There are hostages in Sydney"}}, []string{"sydney"}},
		"lower-case spellings":       {[][]string{{"#sydneysiege", "#sydneyseige", "hostages in sydney"}}, []string{"sydney"}},
		"two scripts":                {[][]string{{"武汉封城了", "武漢封城是真的嗎", "武漢加油", "武汉的朋友还好吗"}}, []string{"武[汉漢]"}},
		"two languages":              {[][]string{{"Fuerte sismo en Guatemala", "Big earthquake hits Guatemala"}}, []string{"guatemala"}},
		"two events":                 {[][]string{crash, bridge}, []string{"glasgow", "elkhorn"}},
		"two floods":                 {[][]string{{"The flood has reached Calgary", "Stay out of Calgary, the flood is deep"}, {"The flood has reached Brisbane", "Our street in Brisbane is under flood water"}}, []string{"calgary", "brisbane"}},
		"two floods in Chinese":      {[][]string{{"郑州洪水淹了地铁", "洪水还在郑州上涨"}, {"桂林洪水冲走游船", "这次洪水桂林最严重"}}, []string{"郑州", "桂林"}},
		"two floods, in one wording": {[][]string{{"郑州洪水太严重了", "希望郑州平安，洪水快退", "洪水冲进郑州市区"}, {"桂林洪水太严重了", "希望桂林平安，洪水快退", "洪水冲进桂林市区"}}, []string{"郑州", "桂林"}},
		"Arabic":                     {[][]string{{"انفجار كبير في مرفأ بيروت", "سمعنا صوت انفجار في بيروت الآن", "اللهم احفظ بيروت بعد الانفجار"}}, []string{"بيروت"}},
		"a mixed feed":               {[][]string{crash, {"汶川地震了", "汶川的朋友还好吗", "刚才地震好吓人"}}, []string{"glasgow", "汶川"}},
		"Russian":                    {[][]string{{"Метеорит упал в Челябинске", "В Челябинске выбило окна", "Это был метеорит"}}, []string{"челябинске"}},
		"Japanese":                   {[][]string{{"熊本で地震がありました", "熊本の皆さんは大丈夫ですか", "また地震だ"}}, []string{"(?m)^熊本$"}},
		"Korean":                     {[][]string{{"경주에서 지진이 났어요", "경주 사람들 괜찮나요", "방금 지진 느꼈어요"}}, []string{"(?m)^경주$"}},
		"Thai":                       {[][]string{{"แผ่นดินไหวที่เชียงราย", "เมื่อกี้แผ่นดินไหว", "คนเชียงรายปลอดภัยไหม"}}, []string{"(?m)^แผ่นดินไหว$"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTown(2, 5, 300)
			for _, wordings := range c.events {
				w.event(250, 300, 36, wordings...)
			}
			answer := storiesRun(t, w.posts).stories(hourTo(300))
			expect(t, titles(answer), len(answer.Stories), len(c.want))
			for i, pattern := range c.want {
				story := about(t, answer.Stories, pattern)
				whole := slices.ContainsFunc(c.events[i], func(text string) bool { return strings.Contains(text, story.Title) })
				expect(t, fmt.Sprint(story.Title, story.Terms, " has most of its posts and a written title"), whole && story.Posts >= 24 && story.Posts <= 36, true)
			}
		})
	}
}

func TestOnlyVoicesLiftAStory(t *testing.T) {
	const pasted = "Zorbex slimming drops changed my whole life in just one week"
	for name, c := range map[string]struct {
		write   func(w *town, i int) *post
		stories int
	}{
		"retweets": {func(w *town, _ int) *post { return w.post(270, 300, "RT @ad: Zorbex works") }, 0},
		"pasted text": {func(w *town, i int) *post {
			return w.post(270, 300, fmt.Sprint(pasted, " ", i, " @friend", i, " ", w.filler(i%3, false)))
		}, 0},
		"pasted, Chinese": {func(w *town, i int) *post {
			return w.post(270, 300, "左贝克斯瘦身滴剂一个星期改变了我的人生"+w.filler(i%3, true))
		}, 0},
		"Weibo's own comment": {func(w *town, _ int) *post { return w.post(270, 300, "转发微博//@ad:左贝克斯瘦身滴剂") }, 0},
		"three words changed": {func(w *town, _ int) *post {
			text := strings.Fields(pasted + " so try them now")
			for range 3 {
				text[w.random.IntN(len(text))] = w.filler(1, false)
			}
			return w.post(270, 300, strings.Join(text, " "))
		}, 0},
		"one account": {func(w *town, _ int) *post {
			p := w.post(270, 300, "Zorbex "+w.filler(9, false))
			p.Author = "bot"
			return p
		}, 0},
		"quotes with comments": {func(w *town, _ int) *post { return w.post(270, 300, w.filler(7, false)+" RT @ad: "+pasted) }, 1},
		"a few words":          {func(w *town, _ int) *post { return w.post(270, 300, "Earthquake!") }, 1},
	} {
		// The larger flood is seen only through a sample.
		for _, posts := range []int{60, 1500} {
			t.Run(fmt.Sprint(name, " ", posts), func(t *testing.T) {
				w := newTown(3, 5, 300)
				for i := range posts {
					c.write(w, i)
				}
				answer := storiesRun(t, w.posts).stories(hourTo(300))
				expect(t, titles(answer), len(answer.Stories), c.stories)
			})
		}
	}
}

func TestAFewTextsThatManyShareAreAStory(t *testing.T) {
	w := newTown(3, 5, 300)
	for i := range 60 {
		w.post(270, 300, crash[i%3]+" tonight")
	}
	story := about(t, storiesRun(t, w.posts).stories(hourTo(300)).Stories, "glasgow")
	expect(t, "posts and copies", fmt.Sprint(story.Posts, story.Copies), "60 0.95")
}

func TestDailyAndHourlyPatternsAreNotStories(t *testing.T) {
	const hours = 55
	w := newTown(4, hours, 60)
	for hour := range hours {
		w.event(60*hour, 60*hour+1, 8, "Hourly forecast")
	}
	for day := range 3 {
		w.event(24*60*day+6*60, 24*60*day+7*60, 20, "Good morning")
	}
	r := storiesRun(t, w.posts)
	expect(t, "the first morning", titles(r.stories(hourTo(7*60))), "Good morning")
	expect(t, "the third morning", titles(r.stories(hourTo(hours*60))), "")
	for _, window := range []string{"1h", "15m"} {
		request := hourTo(40*60 + 2)
		request.Window = window
		expect(t, "just after the hour, in "+window, titles(r.stories(request)), "")
	}
}

func TestAQuietHourListsNothing(t *testing.T) {
	r := storiesRun(t, newTown(5, 10, 300).posts)
	for end := 240; end <= 600; end += 60 {
		expect(t, fmt.Sprint("minute ", end), titles(r.stories(hourTo(end))), "")
	}
}

func TestAFeedThatLacksSomethingSaysSo(t *testing.T) {
	anonymous := newTown(6, 5, 300).event(250, 300, 40, crash...).posts
	for i := range anonymous {
		anonymous[i].Author = ""
	}
	for note, posts := range map[string][]post{
		"no_background":  newTown(6, 0, 0).event(240, 300, 80, crash...).posts,
		"little_history": newTown(6, 5, 20).event(250, 300, 40, crash...).posts,
		"no_authors":     anonymous,
	} {
		answer := storiesRun(t, posts).stories(hourTo(300))
		expect(t, titles(answer), about(t, answer.Stories, "glasgow").ID, answer.Stories[0].ID)
		expect(t, "the notes", fmt.Sprint(len(answer.Notes), answer.Notes[0].Code), "1"+note)
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestStoriesDependOnEarlierPostsAlone(t *testing.T) {
	w := newTown(7, 7, 300).event(270, 360, 250, crash...).event(300, 390, 50, bridge...)
	want := storiesRun(t, w.posts).stories(hourTo(333))
	expect(t, titles(want), len(want.Stories), 2)
	earlier := slices.DeleteFunc(slices.Clone(w.posts), func(p post) bool { return !p.Time.Before(at(333)) })
	for i, posts := range [][]post{earlier, w.posts, w.posts} {
		w.random.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
		r := once(t, Config{Sources: sourceOf(t, posts), Stories: new(true), Parallelism: 1 + 3*i*i})
		r.stories(hourTo(300 + 20*i)) // what a run was asked before must not matter either
		expect(t, fmt.Sprint("run ", i), asJSON(r.stories(hourTo(333))), asJSON(want))
	}
}

func TestAnIDLastsAsLongAsItsStory(t *testing.T) {
	// The first words go out of use, and a second event takes one of the later ones.
	w := newTown(8, 8, 300).event(240, 270, 15, "Loud bang near the Clutha").event(255, 400, 90, crash...).
		event(340, 400, 40, "Rescue helicopter lands on Snowdon", "Climbers on Snowdon wait for a helicopter")
	r, ids := storiesRun(t, w.posts), map[string]bool{}
	for end := 262; end < 430; end += 7 {
		story := about(t, r.stories(hourTo(end)).Stories, "clutha|glasgow")
		ids[story.ID+story.Since.Format(time.TimeOnly)] = true
	}
	expect(t, fmt.Sprint(ids), len(ids), 1)
	later := r.stories(hourTo(400)).Stories
	expect(t, "the second event has its own", about(t, later, "snowdon").ID != about(t, later, "glasgow").ID, true)
}

func TestSearchAndLimits(t *testing.T) {
	r := storiesRun(t, newTown(9, 5, 300).event(250, 300, 60, crash...).event(250, 300, 24, "武漢封城", "武漢加油").posts)
	for search, want := range map[string]int{"": 2, "GLASGOW": 1, "#clutha": 1, "武汉": 1, "helicopter glasgow": 1, "glasgow zebra": 0} {
		expect(t, "search "+search, len(r.stories(StoriesRequest{Search: search}).Stories), want)
	}
	expect(t, "n", len(r.stories(StoriesRequest{N: new(1)}).Stories), 1)
	expect(t, "before the feed", titles(r.stories(hourTo(-500))), "")
	expectError(t, r.CheckStories(StoriesRequest{N: new(101)}), "n: 101 is not from 1 to 100")
	expectError(t, r.CheckStories(StoriesRequest{Window: "soon"}), "window:")
	expectError(t, once(t, Config{Sources: sourceOf(t, crowd(0, 1, "a", "hi"))}).CheckStories(StoriesRequest{}), "stories are off")
}
