package trending

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

func (r *run) decide(change string) {
	r.t.Helper()
	call[struct{}](r, "trending.moderate", `{"token": "secret", `+change+`}`)
}

func (r *run) latest() Stories {
	r.t.Helper()
	return call[Stories](r, "stories", `{}`)
}

func (r *run) refuses(function, args, part string) {
	r.t.Helper()
	_, err := r.server.Call(r.t.Context(), function, args)
	expectError(r.t, err, part)
}

func twoEvents() *town {
	return newTown(11, 5, 300).event(250, 300, 60, crash...).event(260, 300, 30, bridge...)
}

func TestOneStoryByID(t *testing.T) {
	w := newTown(10, 10, 200).event(250, 300, 80, crash...)
	r := serve(t, Config{}, w.posts, "")
	listed := about(t, r.stories(hourTo(300)).Stories, "glasgow")
	got := call[api.StoryAnswer](r, "story", fmt.Sprintf(`{"id": %q, "at": %q, "step": "10m"}`, listed.ID, hourTo(300).At))
	expect(t, "the story", asJSON(got.Story), asJSON(listed))
	expect(t, "the points", len(got.Points), 6)
	for i, point := range got.Points {
		posts, _ := plainCount(w.posts, Stories{From: at(240 + 10*i), To: at(250 + 10*i)}, listed)
		expect(t, point.Time.String(), point.Posts, posts)
	}
	expect(t, "the recent posts", len(got.Recent), 50)
	expect(t, "the newest is first", slices.IsSortedFunc(got.Recent, func(a, b api.Post) int { return b.Time.Compare(a.Time) }), true)

	over := call[api.StoryAnswer](r, "story", fmt.Sprintf(`{"id": %q}`, listed.ID))
	expect(t, "a story that is over is found at its own time", over.ID == listed.ID && over.To.Before(at(400)), true)
	r.refuses("story", `{"id": "2024050104-00000004"}`, api.NoSuchStory)
	r.refuses("story", `{"id": "glasgow"}`, "not a story's id")
}

func TestEditorsDecisions(t *testing.T) {
	dir, config := t.TempDir(), Config{Sources: sourceOf(t, twoEvents().posts), Token: "secret"}
	r := start(t, config, dir)
	r.awaitPosts(1590)
	before := r.latest()
	first, second := about(t, before.Stories, "glasgow"), about(t, before.Stories, "elkhorn")

	r.decide(fmt.Sprintf(`"stories": {"hide": [%q], "retitle": {%q: " Bridge\nclosed "}}`, first.ID, second.ID))
	expect(t, "hidden and retitled", titles(r.latest()), "Bridge closed")
	for _, window := range []string{"10m", "30m", "2h"} {
		expect(t, "at another time, in "+window, titles(r.stories(StoriesRequest{At: hourTo(290).At, Window: window})), "Bridge closed")
	}
	r.refuses("story", fmt.Sprintf(`{"id": %q}`, first.ID), api.NoSuchStory)

	if err := r.worker.Close(); err != nil {
		t.Fatal(err)
	}
	r = start(t, config, dir)
	expect(t, "after a restart", titles(r.latest()), "Bridge closed")
	decided := call[api.Moderation](r, "trending.moderation", `{"token": "secret"}`).Stories
	expect(t, "the list", slices.Contains(decided, api.StoryDecision{ID: first.ID, Found: first.Title, Hidden: true}) && len(decided) == 2, true)

	r.decide(fmt.Sprintf(`"stories": {"unhide": [%q], "join": [[%q, %[1]q]]}`, first.ID, second.ID))
	r.decide(fmt.Sprintf(`"stories": {"join": [[%q, %q]]}`, first.ID, second.ID)) // a circle changes nothing
	joined := r.latest().Stories
	expect(t, "joined", fmt.Sprint(len(joined), joined[0].ID, joined[0].Title, joined[0].Posts), fmt.Sprint(1, second.ID, "Bridge closed", first.Posts+second.Posts))

	r.decide(fmt.Sprintf(`"stories": {"unjoin": [%q], "retitle": {%q: ""}}`, first.ID, second.ID))
	expect(t, "all undone", asJSON(r.latest()), asJSON(before))
	expect(t, "the list", len(call[api.Moderation](r, "trending.moderation", `{"token": "secret"}`).Stories), 0)

	for change, part := range map[string]string{
		`{"hide": ["2024050104-00000004"]}`:                                     api.NoSuchStory,
		`{"join": [["` + first.ID + `"]]}`:                                      "two or more",
		`{"retitle": {"` + first.ID + `": "` + strings.Repeat("x", 201) + `"}}`: "at most 200",
	} {
		r.refuses("trending.moderate", `{"token": "secret", "stories": `+change+`}`, part)
	}
}

func TestADecisionStaysWithItsEvent(t *testing.T) {
	w := newTown(13, 8, 300).event(240, 330, 60, "Flooding in Brisbane", "More flooding hits Brisbane today", "The flooding is getting worse").
		event(335, 420, 60, "Flooding in Calgary", "More flooding hits Calgary today", "The flooding is getting worse")
	r := serve(t, Config{}, w.posts, "")
	first := about(t, r.stories(hourTo(300)).Stories, "brisbane")
	r.decide(fmt.Sprintf(`"stories": {"hide": [%q], "at": %q}`, first.ID, hourTo(300).At))
	expect(t, "the hidden flood", titles(r.stories(hourTo(320))), "")
	expect(t, "the next one has its own id", about(t, r.stories(hourTo(410)).Stories, "calgary").ID != first.ID, true)
}

func TestHidingATagThatIsNotInTheText(t *testing.T) {
	var rows strings.Builder
	for _, p := range twoEvents().posts {
		tags := []map[string]string{}
		if strings.Contains(p.Text, "Elkhorn") || strings.Contains(p.Text, "tornado") {
			tags = append(tags, map[string]string{"name": "spoiler"})
		}
		rows.WriteString(asJSON(map[string]any{"created_at": p.Time, "content": p.Text, "account": map[string]string{"acct": p.Author}, "tags": tags}) + "\n")
	}
	config := Config{Sources: []string{fileOf(t, rows.String())}, Stories: new(true), Platform: "mastodon"}
	expect(t, "the stories", len(once(t, config).stories(StoriesRequest{}).Stories), 2)
	config.BlockList = fileOf(t, "#spoiler")
	left := once(t, config).stories(StoriesRequest{})
	expect(t, titles(left), len(left.Stories), 1)
	about(t, left.Stories, "glasgow")
}

func TestModerationAppliesToStories(t *testing.T) {
	w := twoEvents()
	var spammers []string
	for range 20 {
		spammers = append(spammers, w.post(280, 300, "Zorbex is great. "+w.filler(9, false)).Author)
		w.post(0, 300, "#town "+w.filler(9, false))
	}
	clean := serve(t, Config{}, slices.DeleteFunc(slices.Clone(w.posts), func(p post) bool { return slices.Contains(spammers, p.Author) }), "")
	r := serve(t, Config{}, w.posts, "")
	before := r.latest()
	about(t, before.Stories, "zorbex")

	r.decide(`"remove": {"authors": ` + asJSON(spammers) + `}`)
	expect(t, "after a removal", asJSON(r.latest()), asJSON(clean.latest()))
	r.decide(`"restore": {"authors": ` + asJSON(spammers) + `}, "mute": ` + asJSON(spammers))
	expect(t, "muted authors lift nothing", strings.Contains(asJSON(r.latest()), "Zorbex"), false)
	r.decide(`"hide": ["#ZORBEX", "clutha"], "unmute": ` + asJSON(spammers))
	shown := strings.ToLower(asJSON(r.latest()))
	expect(t, "hidden topics are nowhere", strings.Contains(shown, "zorbex") || strings.Contains(shown, "clutha"), false)
	expect(t, "the other stories stay", len(r.latest().Stories), 2)
	r.decide(`"unhide": ["zorbex", "clutha"]`)
	expect(t, "all undone", asJSON(r.latest()), asJSON(before))

	blocked := once(t, Config{Sources: sourceOf(t, w.posts), Stories: new(true), BlockList: fileOf(t, "elkhorn\ntornado\n@"+strings.Join(spammers, "\n@"))})
	left := blocked.stories(StoriesRequest{}).Stories
	expect(t, "under a block list", len(left) == 1 && left[0].ID == about(t, before.Stories, "glasgow").ID, true)
}

func TestHidingATagThatAllPostsHave(t *testing.T) {
	posts := twoEvents().posts
	for i := range posts {
		posts[i].Text += " #TownTalk"
	}
	answer := once(t, Config{Sources: sourceOf(t, posts), Stories: new(true), BlockList: fileOf(t, "#towntalk")}).stories(StoriesRequest{})
	expect(t, titles(answer), len(answer.Stories), 2)
	expect(t, "the tag is shown", strings.Contains(asJSON(answer), "Town"), false)
}

func (r *run) send(posts []post) {
	r.t.Helper()
	call[api.Receipt](r, "trending.post", asJSON(api.Posts{Token: "secret", Lines: lines(posts)}))
}

func TestStoriesOffAndOnAgain(t *testing.T) {
	dir, posts := t.TempDir(), twoEvents().posts
	slices.SortFunc(posts, func(a, b post) int { return a.Time.Compare(b.Time) })
	var r *run
	for i, part := range [][]post{posts[:1200], posts[1200:1250], posts[1250:]} {
		if r != nil {
			expect(t, "closing", r.worker.Close(), nil)
		}
		r = start(t, Config{AcceptPosts: true, Durable: true, Token: "secret", Stories: new(i != 1), Parallelism: 3 - i}, dir)
		r.send(part)
		expect(t, "the status", r.status().Stories, i != 1)
	}
	answer := r.stories(hourTo(300))
	expect(t, "the stories and notes", fmt.Sprint(len(answer.Stories), len(answer.Notes), answer.Notes[0].Code), "2 1missing_text")
	expect(t, "the posts", answer.Posts, r.rank(Request{Window: "1h", At: hourTo(300).At}).Posts)
}

func TestRetentionAppliesToStories(t *testing.T) {
	posts := twoEvents().event(100, 130, 30, "Quake at Ridgecrest").posts
	r := serve(t, Config{Retention: "2h"}, posts, "")
	kept := serve(t, Config{}, slices.DeleteFunc(posts, func(p post) bool { return p.Time.Before(at(180)) }), "")
	expect(t, "an expired story", titles(r.stories(hourTo(130))), "")
	expect(t, "the latest", asJSON(r.latest()), asJSON(kept.latest()))
}

// A feed of this size is answered from memory, and refreshed in the background.
func TestALargeLiveFeed(t *testing.T) {
	w := newTown(12, 4, 13_000).event(200, 240, 200, crash...)
	r := start(t, Config{Sources: sourceOf(t, w.posts), AcceptPosts: true, Durable: true, Token: "secret"}, t.TempDir())
	r.await("the first story", func() bool { return r.status().Posts == int64(len(w.posts)) && len(r.latest().Stories) == 1 })
	old := len(w.posts)
	r.send(w.event(238, 240, 30, bridge...).posts[old:])
	r.await("the second story", func() bool { return len(r.latest().Stories) == 2 })
	r.decide(fmt.Sprintf(`"stories": {"hide": [%q]}`, about(t, r.latest().Stories, "glasgow").ID))
	expect(t, "a decision shows at once", strings.Contains(titles(r.latest()), "Glasgow"), false)
}
