package trending

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// moderate removes or restores authors, as action says.
func (r *run) moderate(action string, authors ...string) {
	r.t.Helper()
	names, _ := json.Marshal(authors)
	call[struct{}](r, "trending.moderate", fmt.Sprintf(`{"token": "secret", %q: {"authors": %s}}`, action, names))
}

func (r *run) lists() api.Moderation {
	r.t.Helper()
	return call[api.Moderation](r, "trending.moderation", `{"token": "secret"}`)
}

// listed is the hidden topics, the muted authors and the removed ones.
func (r *run) listed() string {
	r.t.Helper()
	lists := r.lists()
	return fmt.Sprint(lists.Hidden, lists.Muted, lists.Removed)
}

// overview is the ranking of all history, with its totals.
func (r *run) overview() string {
	r.t.Helper()
	a := r.rank(Request{})
	return fmt.Sprintf("%d posts, %d tagged: %s", a.Posts, a.Tagged, brief(a))
}

// answers asks every function that shows posts.
func (r *run) answers() string {
	r.t.Helper()
	status := r.status()
	all := []string{fmt.Sprintln(status.Posts, status.Newest, status.Now)}
	for _, c := range [][2]string{
		{"trending", `{"n": 100, "window": "1h", "details": true}`},
		{"trending", `{"n": 5, "window": "5m", "by": "authors"}`},
		{"trending", `{"n": 100, "window": "30m", "by": "rising"}`},
		{"trending", `{"by": "rising", "at": "2024-05-01 02:00"}`},
		{"topic", `{"topic": "tag0", "step": "20m", "details": true}`},
		{"topic", `{"topic": "tag9", "window": "1h", "details": true}`},
		{"trending.timeline", `{"step": "10m"}`},
	} {
		all = append(all, string(call[json.RawMessage](r, c[0], c[1])))
	}
	return strings.Join(all, "\n")
}

func TestRemovingACampaign(t *testing.T) {
	r := start(t, Config{Sources: []string{"testdata/campaign.jsonl"}, Token: "secret"}, "")
	r.awaitPosts(4)
	r.moderate("remove", "bot0", "@Bot1", " bot2")
	expect(t, "removed", r.overview(), "1 posts, 1 tagged: garden:1")
	expect(t, "list", fmt.Sprint(r.lists().Removed), "[bot0 bot1 bot2]")
	r.moderate("remove", "ana")
	expect(t, "everyone removed", r.overview(), "0 posts, 0 tagged: ")
	r.moderate("restore", "ana", "bot0", "bot1", "bot2")
	expect(t, "restored", r.overview(), "4 posts, 4 tagged: garden:4 scam:3")
}

// fewAuthorsPosts has posts from so few authors that removing one changes
// labels, and often the first or the last minute.
func fewAuthorsPosts(random *rand.Rand, n int) []post {
	posts := randomPosts(random, n)
	for i := range posts {
		posts[i].Author = fmt.Sprint("u", random.IntN(12))
	}
	return posts
}

// Each step is compared with a plain count. Some are also compared, in every
// answer, with a run that was given only the posts that remain. A restart closes
// the run without draining, as a crash would.
func TestRemovalEqualsNeverHavingPosted(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	config, dir := Config{AcceptPosts: true, Token: "secret", Parallelism: 3, stillClock: true}, t.TempDir()
	r, posts, removed := start(t, config, dir), fewAuthorsPosts(random, 60), map[string]bool{}
	r.post(posts)
	for step := range 28 {
		a, b := fmt.Sprint("u", random.IntN(12)), fmt.Sprint("u", random.IntN(12))
		switch random.IntN(7) {
		case 0, 1:
			more := fewAuthorsPosts(random, 60)
			r.post(more)
			posts = append(posts, more...)
		case 2, 3:
			r.moderate("remove", a, b)
			removed[a], removed[b] = true, true
		case 4, 5:
			r.moderate("restore", a, b)
			delete(removed, a)
			delete(removed, b)
		default:
			_ = r.worker.Close()
			config.Parallelism = 1 + random.IntN(5)
			r = start(t, config, dir)
		}
		remaining := slices.DeleteFunc(slices.Clone(posts), func(p post) bool { return removed[p.Author] })
		byTime := func(a, b post) int { return a.Time.Compare(b.Time) }
		from := slices.MinFunc(remaining, byTime).Time.Truncate(time.Minute)
		to := slices.MaxFunc(remaining, byTime).Time.Truncate(time.Minute).Add(time.Minute)

		what := fmt.Sprint("step ", step)
		expect(t, what, fmt.Sprint(r.rank(Request{N: new(100)})), fmt.Sprint(plainAnswer(remaining, from, to, 100)))
		expect(t, what, fmt.Sprint(r.lists().Removed), fmt.Sprint(slices.Sorted(maps.Keys(removed))))
		got := r.answers() // at every step, so that the next one runs with filled caches
		if step%4 == 3 {
			twin := start(t, config, "")
			twin.post(remaining)
			expect(t, what, got, twin.answers())
			_ = twin.worker.Close()
		}
	}
}

func TestRemovedPostsDoNotMoveTime(t *testing.T) {
	r := start(t, Config{AcceptPosts: true, Token: "secret", Retention: "1h"}, "")
	r.post(slices.Concat(crowd(0, 2, "u", "#real"), crowd(20, 1, "bot", "#spam")))
	r.moderate("remove", "bot0")
	expect(t, "the window's end", r.rank(Request{Window: "5m"}).To, at(1))

	r.post(crowd(100, 1, "bot", "#later"))
	expect(t, "after a later post", r.overview(), "2 posts, 2 tagged: real:2")

	r.post(crowd(90, 1, "u", "#next"))
	expect(t, "posts after a removed one has expired", r.status().Posts, 3)
	r.moderate("remove", "u0")
	expect(t, "with only expired posts left", r.overview(), "0 posts, 0 tagged: ")

	r.post(crowd(155, 1, "bot", "#last"))
	r.moderate("restore", "bot0", "u0")
	expect(t, "restored", r.overview(), "2 posts, 2 tagged: last:1 later:1")
}

func TestRestoreDoesNotUndoMute(t *testing.T) {
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, "")
	r.post(crowd(0, 1, "u", "#before"))
	call[struct{}](r, "trending.moderate", `{"token": "secret", "mute": ["u0"], "remove": {"authors": ["u0"]}}`)
	r.post(crowd(0, 1, "u", "#after"))
	r.moderate("restore", "u0")
	expect(t, "ranking", brief(r.rank(Request{})), "before:1")
}

func TestRemovalHoldsInARunThatOnlyAnswers(t *testing.T) {
	config, dir := Config{Sources: []string{"testdata/campaign.jsonl"}, Token: "secret"}, t.TempDir()
	r := start(t, config, dir)
	r.moderate("remove", "bot0", "bot1", "bot2")
	_ = r.worker.Close()
	config.Once = true
	for range 2 {
		r = start(t, config, dir)
		expect(t, "ranking", r.overview(), "1 posts, 1 tagged: garden:1")
		_ = r.worker.Close()
	}
}

// The release 3b9b770 wrote testdata/released/store, under --accept-posts. It
// was sent posts.jsonl, and then hid "spoiler" and muted "troll".
func TestRemovalFromReleasedState(t *testing.T) {
	config, dir := Config{AcceptPosts: true, Token: "secret"}, t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/released")); err != nil {
		t.Fatal(err)
	}
	r := start(t, config, dir)
	expect(t, "as stored", r.overview(), "5 posts, 4 tagged: garden:3 scam:2")

	// Every post of the first minute has a topic, so this is exact.
	r.moderate("remove", "bot0")
	expect(t, "without bot0", r.overview(), "4 posts, 3 tagged: garden:2 scam:1")

	// One post of the second minute has none, and the state does not say whose.
	r.moderate("remove", "bot1")
	r.post(crowd(1, 2, "bot", "#scam"))
	for range 2 {
		expect(t, "without bot1", r.overview(), "3 posts, 3 tagged: garden:2 tagged_inexact")
		notes := call[api.Timeline](r, "trending.timeline", "").Notes
		expect(t, "the timeline's note", strings.Contains(fmt.Sprint(notes), "too high by up to 1:"), true)
		expect(t, "the first minute", brief(r.rank(Request{At: "2024-05-01 00:01"})), "garden:1")
		expect(t, "samples", len(call[api.TopicAnswer](r, "topic", `{"topic": "garden", "details": true}`).Recent), 2)
		expect(t, "lists", r.listed(), "[spoiler] [troll] [bot0 bot1]")
		_ = r.worker.Close()
		r = start(t, config, dir)
	}
	r.moderate("restore", "bot0", "bot1")
	expect(t, "restored", r.overview(), "7 posts, 6 tagged: scam:4 garden:3")
}
