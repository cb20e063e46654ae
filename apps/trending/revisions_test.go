package trending

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// A tweet is a post as Twitter writes it, whose author has an id and a handle.
type tweet struct {
	post
	version int // above zero for an edit
	lang    string
}

func handleOf(author string) string { return "Handle_" + author }

func (w tweet) line() string {
	row := map[string]any{
		"id_str": w.ID, "created_at": w.Time, "text": w.Text, "lang": w.lang,
		"user": map[string]string{"id_str": w.Author, "screen_name": handleOf(w.Author)},
	}
	if w.version > 0 {
		row["id_str"], row["edit_history"] = fmt.Sprint(1_000_000+w.version), map[string]string{"initial_tweet_id": w.ID}
	}
	line, _ := json.Marshal(row)
	return string(line) + "\n"
}

func tweetLines(tweets []tweet) string {
	var text strings.Builder
	for _, w := range tweets {
		text.WriteString(w.line())
	}
	return text.String()
}

func deletionLine(id string) string {
	return fmt.Sprintf(`{"delete": {"status": {"id_str": %q}}}`+"\n", id)
}

func (r *run) change(c api.Change) api.Outcome {
	r.t.Helper()
	c.Token = "secret"
	args, _ := json.Marshal(c)
	return call[api.Outcome](r, "trending.moderate", string(args))
}

// A network makes up tweets, edits and deletions, and knows in a plain way which posts remain.
type network struct {
	random  *rand.Rand
	town    *town
	rows    int
	tweets  map[string]tweet // the latest version of each
	sent    []string         // every row
	deleted map[string]bool
	// These hold authors, ids and texts alike.
	removed, erased map[string]bool
}

func newNetwork(seed uint64) *network {
	return &network{
		random: rand.New(rand.NewPCG(seed, 15)), town: newTown(seed, 0, 0),
		tweets: map[string]tweet{}, deleted: map[string]bool{}, removed: map[string]bool{}, erased: map[string]bool{},
	}
}

// The texts that several accounts post. A long one has a number, which its copies may change.
var slogans = []string{"buy #tag1 #tag7", "win #tag2", "follow us today for the very best prices in town, offer"}

func sloganOf(text string) string {
	if i := slices.IndexFunc(slogans, func(slogan string) bool { return strings.HasPrefix(text, slogan) }); i >= 0 {
		return slogans[i]
	}
	return text
}

func (n *network) tweet(id string) tweet {
	w := tweet{post: fewAuthorsPosts(n.random, 1)[0], lang: []string{"en", "EN", "ja"}[n.random.IntN(3)]}
	tags := strings.TrimPrefix(w.Text, "hello")
	w.ID, w.Author, w.Text = id, fmt.Sprint(7000+n.random.IntN(40)), n.town.filler(8, false)+tags
	switch n.random.IntN(12) {
	case 0:
		w.Text = slogans[n.random.IntN(2)]
	case 1:
		w.Text = fmt.Sprint(slogans[2], " ", n.random.IntN(99), tags)
	case 2:
		w.Time, w.Text = at(150+n.random.IntN(30)), crash[n.random.IntN(2)]+". "+w.Text
	}
	return w
}

func (n *network) anyID() string { return fmt.Sprint(1 + n.random.IntN(n.rows+20)) }

// next returns some rows in no order. An edit or a deletion may come before its post, and a row may come again.
func (n *network) next(count int) (rows []string) {
	for range count {
		switch kind := n.random.IntN(10); {
		case kind == 0:
			id := n.anyID()
			n.deleted[id], rows = true, append(rows, deletionLine(id))
		case kind == 1:
			w := n.tweet(n.anyID())
			w.version = 1 + len(n.sent) + len(rows)
			n.tweets[w.ID], rows = w, append(rows, w.line())
		case kind == 2 && len(n.sent) > 0:
			rows = append(rows, n.sent[n.random.IntN(len(n.sent))])
		default:
			n.rows++
			w := n.tweet(fmt.Sprint(n.rows))
			n.tweets[w.ID], rows = cmp.Or(n.tweets[w.ID], w), append(rows, w.line())
		}
	}
	n.random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	n.sent = append(n.sent, rows...)
	return rows
}

// selection names an author by id or by handle, some posts and a slogan, and returns what they are called in the sets.
func (n *network) selection() (s api.Selection, names []string) {
	author, slogan := fmt.Sprint(7000+n.random.IntN(6)), slogans[n.random.IntN(len(slogans))]
	s.Authors = []string{[]string{author, "@" + handleOf(author)}[n.random.IntN(2)]}
	s.Posts = []string{fmt.Sprint(1 + n.random.IntN(9)), fmt.Sprint(1 + n.random.IntN(9))}
	if n.random.IntN(2) == 0 {
		s.Texts, names = []string{strings.ToUpper(slogan) + "!!"}, []string{slogan}
	}
	return s, slices.Concat(names, s.Posts, []string{author})
}

func (n *network) remaining(lang string) (tweets []tweet) {
	for _, id := range slices.Sorted(maps.Keys(n.tweets)) {
		w := n.tweets[id]
		isGone := func(name string) bool { return n.removed[name] || n.erased[name] }
		if !n.deleted[id] && !slices.ContainsFunc([]string{id, w.Author, sloganOf(w.Text)}, isGone) && (lang == "" || strings.EqualFold(w.lang, lang)) {
			w.version = 0
			tweets = append(tweets, w)
		}
	}
	return tweets
}

// checkPlainly compares rankings and stories with plain counts, and returns the number of stories.
func (n *network) checkPlainly(r *run, what string) (stories int) {
	r.t.Helper()
	for lang, segment := range map[string]string{"": "", "en": "lang:En", "ja": "lang:ja"} {
		var posts, tagsOnly []post
		for _, w := range n.remaining(lang) {
			posts = append(posts, w.post)
			w.Text = "hello " + strings.Join(slices.DeleteFunc(strings.Fields(w.Text), func(word string) bool { return word[0] != '#' }), " ")
			tagsOnly = append(tagsOnly, w.post)
		}
		for _, window := range []string{"all", "1h", "5m"} {
			got := r.rank(Request{N: new(100), Window: window, Segment: segment})
			want := plainAnswer(tagsOnly, got.From, got.To, 100)
			expect(r.t, what+", "+segment+" "+window, fmt.Sprint(got.Posts, got.Tagged, got.Topics), fmt.Sprint(want.Posts, want.Tagged, want.Topics))
			if window == "all" {
				expect(r.t, what+", all posts "+segment, got.Posts, int64(len(posts)))
			}
		}
		list := r.stories(StoriesRequest{Segment: segment})
		for _, story := range list.Stories {
			expect(r.t, what+", "+story.Title, fmt.Sprint(story.Posts, story.Authors), fmt.Sprint(plainCount(posts, list, story)))
		}
		stories += len(list.Stories)
	}
	return stories
}

// allAnswers adds stories and a segment to answers. Repeats are of the input, and not of the posts.
func (r *run) allAnswers() string {
	r.t.Helper()
	all := r.answers()
	for _, c := range [][2]string{
		{"stories", `{}`}, {"stories", `{"segment": "lang:en"}`}, {"trending", `{"by": "rising", "segment": "lang:en", "details": true}`},
		{"topic", `{"topic": "tag1", "segment": "lang:ja", "details": true}`},
	} {
		all += "\n" + string(call[json.RawMessage](r, c[0], c[1]))
	}
	all += "\n" + asJSON(r.history(`{"by": "posts", "n": 3, "span": "2h", "step": "30m"}`))
	return strings.ReplaceAll(all, fmt.Sprintf(`"repeats":%d,`, r.status().Repeats), "")
}

// Each step is compared with a plain count. Some are also compared, in every answer, with a run
// that was given only the posts that remain. A restart closes the run without draining, as a crash would.
func TestAMixEqualsThePostsThatRemain(t *testing.T) {
	n := newNetwork(1)
	config, dir := Config{AcceptPosts: true, Token: "secret", Parallelism: 3, SegmentFields: []string{"lang"}, partBytes: 1, dayBytes: 1500, stillClock: true}, t.TempDir()
	r, stories := start(t, config, dir), 0
	r.postLines(strings.Join(n.next(400), ""))
	for step, action := range strings.Fields("post remove post restart restore post erase remove restart post remove restore erase post restart restore") {
		selection, names := n.selection()
		switch action {
		case "post":
			r.postLines(strings.Join(n.next(120), ""))
		case "remove":
			r.change(api.Change{Remove: selection})
		case "restore":
			r.change(api.Change{Restore: selection})
		case "erase":
			r.change(api.Change{Erase: selection})
		default:
			_ = r.worker.Close()
			config.Parallelism = 1 + n.random.IntN(5)
			r = start(t, config, dir)
		}
		for _, name := range names {
			n.removed[name] = action == "remove" || n.removed[name] && action != "restore"
			n.erased[name] = action == "erase" || n.erased[name]
		}
		what := fmt.Sprint("step ", step, ": ", action)
		stories += n.checkPlainly(r, what)
		got := r.allAnswers() // at every step, so that the next one runs with filled caches
		if step%4 == 1 {
			unsplit := config
			unsplit.partBytes, unsplit.dayBytes = 0, 1
			twin := start(t, unsplit, "")
			twin.postLines(tweetLines(n.remaining("")))
			expect(t, what, got, twin.allAnswers())
			_ = twin.worker.Close()
		}
	}
	if stories < 16 {
		t.Errorf("only %d stories were compared", stories)
	}
}

func TestEditsAndDeletionsMayComeInAnyOrder(t *testing.T) {
	n := newNetwork(2)
	rows := slices.Compact(slices.Sorted(slices.Values(n.next(900))))
	for _, parallelism := range []int{1, 4} {
		n.random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		r := once(t, Config{Sources: []string{fileOf(t, strings.Join(rows, ""))}, Parallelism: parallelism, Stories: new(true), SegmentFields: []string{"lang"}})
		n.checkPlainly(r, fmt.Sprint("parallelism ", parallelism))
		var want Status
		for id, w := range n.tweets {
			if n.deleted[id] {
				want.Deleted++
			} else if w.version > 0 {
				want.Edited++
			}
		}
		status := r.status()
		expect(t, "edited, deleted and skipped", fmt.Sprint(status.Edited, status.Deleted, status.Skipped), fmt.Sprint(want.Edited, want.Deleted, 0))
	}
}

func TestDeletingTheNewestPostMovesTheWindowsBack(t *testing.T) {
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, "")
	r.postLines(tweetLines([]tweet{{post: post{ID: "1", Time: at(0), Author: "5", Text: "#a"}}, {post: post{ID: "2", Time: at(90), Author: "5", Text: "#b"}}}))
	expect(t, "receipt", r.postLines(deletionLine("2")+deletionLine("2")), api.Receipt{Accepted: 1, Repeats: 1})
	latest := r.rank(Request{Window: "5m"})
	expect(t, "the latest window", fmt.Sprint(brief(latest), latest.To.Sub(epoch)), fmt.Sprint("a:1", time.Minute))
}

// A window of over a week takes its whole days from sums in memory.
func TestLongWindowsFollowDeletionsRestartsAndRetention(t *testing.T) {
	const day = 24 * 60
	config, dir := Config{AcceptPosts: true, Token: "secret", Retention: "20d", Stories: new(false)}, t.TempDir()
	r := start(t, config, dir)
	var tweets []tweet
	for round := range 6 {
		var more []tweet
		for minute := round * 5 * day; minute < (round+1)*5*day; minute += 700 {
			more = append(more, tweetsOf(crowd(minute, 2, "9", "#a"))...)
		}
		tweets = append(tweets, more...)
		deleted := len(tweets) / 2
		r.postLines(tweetLines(more) + deletionLine(tweets[deleted].ID))
		tweets = slices.Delete(tweets, deleted, deleted+1)
		if round == 2 {
			_ = r.worker.Close()
			r = start(t, config, dir)
		}
		for _, window := range []string{"all", "9d"} {
			got := r.rank(Request{Window: window})
			outside := func(w tweet) bool { return w.Time.Before(got.From) }
			expect(t, fmt.Sprint("round ", round, ", ", window), got.Posts, int64(len(slices.DeleteFunc(slices.Clone(tweets), outside))))
		}
	}
}
