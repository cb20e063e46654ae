package trending

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

func tweetsOf(posts []post) (tweets []tweet) {
	for i, p := range posts {
		p.ID = fmt.Sprint(p.Time.Unix(), i)
		tweets = append(tweets, tweet{post: p})
	}
	return tweets
}

func (r *run) topic(name string) api.TopicAnswer {
	r.t.Helper()
	return call[api.TopicAnswer](r, "topic", fmt.Sprintf(`{"topic": %q, "details": true}`, name))
}

func TestAuthorsAreNamedByHandle(t *testing.T) {
	r := start(t, Config{AcceptPosts: true, Token: "secret", BlockList: fileOf(t, "@handle_90\n")}, "")
	r.postLines(tweetLines(tweetsOf(crowd(0, 4, "9", "#a"))))
	expect(t, "with a block list", r.overview(), "3 posts, 3 tagged: a:3")

	r.change(api.Change{Mute: []string{"91", "@Handle_92"}})
	r.postLines(tweetLines(tweetsOf(crowd(1, 4, "9", "#b"))))
	expect(t, "muted", r.overview(), "4 posts, 4 tagged: a:3 b:1")
	expect(t, "samples", len(r.topic("a").Recent), 1)
	expect(t, "handles", fmt.Sprint(r.lists().Handles), "map[91:Handle_91 handle_92:Handle_92]")

	r.change(api.Change{Unmute: []string{"handle_91", "92"}})
	expect(t, "unmuted by the other name", r.listed(), "[] [] []")
	expect(t, "audit log", r.audit()[0], `2 {"unmute":["handle_91","92"]} map[92:Handle_92 handle_91:Handle_91]`)
	page := call[api.Audit](r, "trending.audit", `{"token": "secret", "n": 1}`)
	last := call[api.Audit](r, "trending.audit", `{"token": "secret", "n": 1, "before": 2}`)
	expect(t, "pages", fmt.Sprint(page.Actions[0].Number, page.More, last.Actions[0].Number, last.More), "2 true 1 false")
}

func TestANameDoesNotRemoveSomebodyElse(t *testing.T) {
	victim := marks.OfAuthor("ann").Reference()
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, "")
	r.postLines(`{"time": 1714521600, "author": "bob", "display_name": "Robert", "text": "#one"}
{"time": 1714521660, "author": "bob2", "display_name": "Bob", "text": "#two"}
{"time": 1714521660, "author": "ann", "text": "#three"}
{"time": 1714521660, "author": "` + victim + `", "text": "#four"}`)
	r.change(api.Change{Remove: api.Selection{Authors: []string{"bob", r.topic("four").Recent[0].Author}}})
	expect(t, "ranking", brief(r.rank(Request{})), "three:1 two:1")
}

func TestALongNameIsRemovedFromSamplesAndStories(t *testing.T) {
	name := strings.Repeat("x", 3000)
	r := serve(t, Config{}, append(crowd(0, 1, name, "#a"), crowd(0, 1, "u", "#a")...), "")
	r.moderate("remove", name+"0")
	expect(t, "samples and archived posts", fmt.Sprint(len(r.topic("a").Recent), r.stories(StoriesRequest{}).Posts), "1 1")
}

func TestAPostWithNoIDIsRemovedByItsReference(t *testing.T) {
	r := serve(t, Config{}, crowd(0, 3, "u", "#a"), "")
	one := r.topic("a").Recent[0]
	r.change(api.Change{Remove: api.Selection{Posts: []string{one.ID}}})
	expect(t, "one post", r.overview(), "2 posts, 2 tagged: a:2")
	expect(t, "its example", *r.lists().RemovedPosts[0].Example, one)
	r.change(api.Change{Remove: api.Selection{Texts: []string{one.Copy}}})
	expect(t, "its copies", r.overview(), "0 posts, 0 tagged: ")
	r.change(api.Change{Restore: api.Selection{Posts: []string{one.ID}, Texts: []string{"#A"}}})
	expect(t, "restored", r.overview(), "3 posts, 3 tagged: a:3")
}

func TestAFloodIsShownAndRemovedInOneAction(t *testing.T) {
	const slogan = "Claim your free prize at our wonderful new shop before it is too late"
	w := newTown(3, 0, 0)
	for range 150 {
		w.post(0, 1, w.filler(9, false)+" #sale")
	}
	for i := range 300 {
		w.post(0, 1, fmt.Sprint(slogan, []string{"", "!!", " friends", " " + w.filler(1, false)}[i%4], " #sale")).Author = fmt.Sprint("bot", i%30)
	}
	for _, stories := range []bool{true, false} {
		r := serve(t, Config{Stories: &stories, Parallelism: 1}, w.posts, "")
		f := r.topic("sale").Flood
		if f == nil || !strings.HasPrefix(f.Text, slogan) || f.Posts != 300 || f.Of != 450 || f.Accounts != 30 {
			t.Fatalf("flood: %+v", f)
		}
		for _, a := range f.Authors {
			expect(t, "a flooder", fmt.Sprint(strings.HasPrefix(a.Author, "bot"), a.Name == a.Author, a.Posts), "true true 10")
		}
		for _, s := range []api.Selection{f.Campaign, {Authors: f.Everyone}} {
			r.change(api.Change{Remove: s})
			after := r.topic("sale")
			expect(t, "afterwards", fmt.Sprint(after.Posts, after.Authors, len(after.Recent), after.Flood), "150 150 50 <nil>")
			r.change(api.Change{Restore: s})
			expect(t, "restored", r.topic("sale").Posts, 450)
		}
	}
}

func TestOneAccountFloodsAStory(t *testing.T) {
	w := newTown(1, 3, 100).event(150, 180, 20, crash...)
	for range 30 {
		w.post(170, 180, "Glasgow helicopter "+w.filler(9, false)).Author = "loud"
	}
	r := serve(t, Config{}, w.posts, "")
	id := about(t, r.stories(StoriesRequest{}).Stories, "glasgow").ID
	f := call[api.StoryAnswer](r, "story", fmt.Sprintf(`{"id": %q}`, id)).Flood
	if f == nil || fmt.Sprint(f.Authors) != "[{loud loud 30}]" {
		t.Fatalf("flood: %+v", f)
	}
	r.change(api.Change{Remove: f.Campaign})
	expect(t, "removed", fmt.Sprint(r.lists().Removed), "[loud]")
}

func TestATagAloneIsNoFlood(t *testing.T) {
	expect(t, "flood", serve(t, Config{}, crowd(0, 60, "u", "#Goal"), "").topic("goal").Flood, nil)
}

func TestAHiddenTopicLeavesOtherTopicsSamples(t *testing.T) {
	r := serve(t, Config{}, slices.Concat(crowd(0, 1, "u", "#film"), crowd(1, 6, "v", "he dies #film #Spoiler")), "")
	r.change(api.Change{Hide: []string{"spoiler"}})
	film := r.topic("film")
	expect(t, "topic", fmt.Sprintf("%d %d %v %q", film.Posts, len(film.Recent), film.Repeated, film.Flood.Text), `7 1 <nil> ""`)
	expect(t, "ranking", r.rank(Request{Details: true}).Topics[0].Typical.Text, "#film")
}

func TestTheNewestAuthorsOfALongHistoryHaveHandles(t *testing.T) {
	var posts []post
	for minute := range 3000 { // their samples are more than one lookup reads
		posts = append(posts, crowd(minute, 1, fmt.Sprint(minute), strings.Repeat("long ", 200)+"#a")...)
	}
	r := start(t, Config{Sources: []string{fileOf(t, tweetLines(tweetsOf(posts)))}, Stories: new(false), Token: "secret"}, "")
	r.awaitPosts(3000)
	r.change(api.Change{Mute: []string{"29990", "15000", "5000"}})
	expect(t, "handles", fmt.Sprint(r.lists().Handles), "map[15000:Handle_15000 29990:Handle_29990]")
}

func TestAnIDThatAMuteRevealsHoldsForARemovalToo(t *testing.T) {
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, "")
	r.change(api.Change{Remove: api.Selection{Authors: []string{"bot"}}})
	r.postLines(`{"id_str": "1", "created_at": 1714521600, "user": {"id_str": "9", "screen_name": "former"}, "text": "#a"}
{"id_str": "2", "created_at": 1714521600, "user": {"id_str": "9", "screen_name": "bot"}, "text": "#a"}
{"id_str": "3", "created_at": 1714521600, "user": {"id_str": "8", "screen_name": "ann"}, "text": "#a"}`)
	r.change(api.Change{Mute: []string{"bot"}})
	expect(t, "totals and counts", r.overview(), "1 posts, 1 tagged: a:1")
}
