package trending

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// A town writes made-up posts: everyday talk, and events in many wordings.
type town struct {
	random  *rand.Rand
	common  *rand.Zipf
	authors int
	posts   []post
}

// newTown returns a town with some hours of everyday talk, half of it in Chinese characters.
func newTown(seed uint64, hours, postsAnHour int) *town {
	w := &town{random: rand.New(rand.NewPCG(seed, 7))}
	w.common = rand.NewZipf(w.random, 1.1, 2, 3000)
	for i := range hours * postsAnHour {
		w.post(0, 60*hours, w.filler(4+w.random.IntN(8), i%2 == 0))
	}
	return w
}

// filler returns some everyday words.
func (w *town) filler(n int, chinese bool) string {
	parts := make([]string, n)
	for i := range parts {
		rank := int(w.common.Uint64())
		parts[i] = fmt.Sprint("ka", string(rune('a'+rank%26)), rank)
		if chinese {
			parts[i] = string([]rune{0x3400 + rune(rank), 0x4400 + rune(rank%997)})
		}
	}
	if chinese {
		return strings.Join(parts, "")
	}
	return strings.Join(parts, " ")
}

// post adds a post by a new author, at some time in a span of minutes.
func (w *town) post(from, to int, text string) *post {
	w.authors++
	when := at(from).Add(time.Duration(w.random.IntN(60*(to-from))) * time.Second)
	w.posts = append(w.posts, post{Time: when, Author: fmt.Sprint("u", w.authors), Text: text})
	return &w.posts[len(w.posts)-1]
}

// event adds posts that take turns at some wordings, each with everyday words of its own.
func (w *town) event(from, to, posts int, wordings ...string) *town {
	for i := range posts {
		wording := wordings[i%len(wordings)]
		w.post(from, to, wording+". "+w.filler(9, wording[len(wording)-1] >= 0x80))
	}
	return w
}

var (
	crash = []string{
		"Helicopter crashes into Glasgow pub", "A police helicopter is down in Glasgow", "Thinking of everyone at the #Clutha in Glasgow",
		"I saw the helicopter hit the Clutha",
	}
	bridge = []string{"Tornado tears down Elkhorn bridge", "No way across at Elkhorn", "That tornado took the bridge"}
)

func (r *run) stories(request StoriesRequest) Stories {
	r.t.Helper()
	answer, err := r.Stories(r.t.Context(), r.worker, request)
	if err != nil {
		r.t.Fatal(err)
	}
	return answer
}

func storiesRun(t *testing.T, posts []post) *run {
	t.Helper()
	return once(t, Config{Sources: sourceOf(t, posts), Stories: new(true)})
}

func hourTo(minute int) StoriesRequest { return StoriesRequest{At: at(minute).Format(time.RFC3339)} }

func titles(answer Stories) string {
	var parts []string
	for _, s := range answer.Stories {
		parts = append(parts, s.Title)
	}
	for _, note := range answer.Notes {
		parts = append(parts, note.Code)
	}
	return strings.Join(parts, " | ")
}

// about returns the one story whose title or terms match a pattern.
func about(t *testing.T, list []api.Story, pattern string) api.Story {
	t.Helper()
	matches := regexp.MustCompile("(?i)" + pattern)
	found := slices.DeleteFunc(slices.Clone(list), func(s api.Story) bool {
		return !matches.MatchString(s.Title + "\n" + strings.Join(s.Terms, "\n"))
	})
	if len(found) != 1 {
		t.Fatalf("%d stories match %s, among: %s", len(found), pattern, titles(Stories{Stories: list}))
	}
	return found[0]
}

// plainCount counts a story's posts and authors by the manual's rule.
func plainCount(posts []post, answer Stories, story api.Story) (count, authors int64) {
	var terms []string
	for _, term := range story.Terms {
		term = regexp.QuoteMeta(strings.TrimPrefix(term, "#"))
		if term[0] < 0x80 {
			term = `\b` + term + `\b`
		}
		terms = append(terms, term)
	}
	anyTerm, seen := regexp.MustCompile("(?i)"+strings.Join(terms, "|")), map[string]bool{}
	for _, p := range posts {
		if !p.Time.Before(answer.From) && p.Time.Before(answer.To) && anyTerm.MatchString(p.Text) {
			count, seen[p.Author] = count+1, true
		}
	}
	return count, int64(len(seen))
}
