package stories

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// The stories of whole feeds are tested through the topology, in package trending.

func TestSurpriseIsCloseToTheExactTail(t *testing.T) {
	for _, c := range []struct{ now, usual rate }{
		{rate{3, 50}, rate{0.5, 5000}}, {rate{12, 600}, rate{20.5, 9000}}, {rate{400, 600}, rate{3000.5, 20000}},
	} {
		shape := 1 / (1/c.usual.uses + 1.0/steadiness)
		mean := c.now.posts * c.usual.share()
		p := mean / (mean + shape)
		chance, tail := math.Pow(1-p, shape), 0.0
		for uses := 0.0; uses < 5000; uses++ {
			if uses >= c.now.uses {
				tail += chance
			}
			chance *= p * (uses + shape) / (uses + 1)
		}
		if got, want := surprise(c.now, c.usual), -math.Log(tail); math.Abs(got-want) > 0.1 {
			t.Errorf("%v: got %.2f, want %.2f", c, got, want)
		}
	}
	if got := surprise(rate{17, 100}, rate{1000, 10000}); got != 0 {
		t.Errorf("a small rise has the surprise %.2f", got)
	}
}

func TestCopiesEqualAComparisonOfAllPairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var stored []postlog.Post
	var texts [][]string
	for i := range 400 {
		text := make([]string, 6+random.IntN(8))
		changes := len(text)
		if i > 0 && random.IntN(2) == 0 {
			text, changes = slices.Clone(texts[random.IntN(i)]), random.IntN(5)
		}
		for _, at := range random.Perm(len(text))[:changes] {
			text[at] = fmt.Sprint("w", random.IntN(300))
		}
		texts, stored = append(texts, text), append(stored, postlog.Post{Unix: int64(i), Text: strings.Join(text, " ")})
	}
	copies := 0
	posts := readPosts(stored)
	for _, p := range posts {
		p.first = p
	}
	findCopies(posts) // without the variants
	for i, p := range posts {
		own := slices.Compact(slices.Sorted(slices.Values(texts[i])))
		want := slices.ContainsFunc(texts[:i], func(earlier []string) bool {
			theirs := slices.Compact(slices.Sorted(slices.Values(earlier)))
			common := slices.DeleteFunc(slices.Clone(own), func(word string) bool { return !slices.Contains(theirs, word) })
			return 10*len(common) >= 7*max(len(own), len(theirs))
		})
		if got := p.first != p; got != want {
			t.Errorf("post %d is a copy: got %t", i, got)
		}
		if want {
			copies++
		}
	}
	if copies < 100 || copies > 200 {
		t.Errorf("%d of the posts are copies", copies)
	}
}

// A store is a Source of one postlog.Store, over logs in memory.
type store struct{ *postlog.Store }

func (s store) Frequent(q postlog.FrequentQuery) ([]postlog.Key, error) {
	reply, err := s.Store.Frequent(q, 1)
	return postlog.MergeFrequent([]postlog.Frequent{reply}, q.Least), err
}

func TestASampledFeedHasExactCountsAndOneID(t *testing.T) {
	const minutes, perMinute, storyPerMinute, storyFrom = 110, 10_400, 40, 85
	random, blocks := rand.New(rand.NewPCG(2, 2)), map[[2]int64][]byte{}
	q := Query{MinVoices: 3}
	for minute := range int64(minutes) {
		for i := range perMinute {
			p := postlog.Post{Unix: 60 * minute, Author: string(rune(0x100 + random.IntN(400))), Text: string(rune(0x3400 + random.IntN(2000)))}
			if minute >= storyFrom && i < storyPerMinute {
				p.Text = "Quake at Ridgecrest, " + p.Text
			}
			index := [2]int64{int64(p.Shard()), minute}
			blocks[index] = p.Append(blocks[index])
		}
		q.Totals = append(q.Totals, Total{Minute: minute, Posts: (minute + 1) * perMinute})
	}
	logs := map[int]tally.Log{}
	for shard := range tally.Shards {
		logs[shard] = func(span tally.Span, visit func(int64, []byte)) error {
			for minute := span.From; minute < span.To; minute++ {
				visit(minute, blocks[[2]int64{int64(shard), minute}])
			}
			return nil
		}
	}
	source, ids := store{postlog.NewStore(logs)}, map[ID]bool{}
	for _, end := range []int64{storyFrom + 2, minutes} {
		q.Window = tally.Span{From: end - 60, To: end}
		if f := newFinder(source, &q); f.window.Step == 1 || f.before.Step == 1 {
			t.Fatalf("the steps are %d and %d", f.window.Step, f.before.Step)
		}
		result, err := NewFinder().Find(source, &q)
		if err != nil || len(result.Stories) != 1 {
			t.Fatalf("got %d stories, and %v", len(result.Stories), err)
		}
		s := result.Stories[0]
		got, want := fmt.Sprint(result.Posts, s.Posts, s.Since, s.Title), fmt.Sprint(60*perMinute, (end-storyFrom)*storyPerMinute, storyFrom, "Quake at Ridgecrest")
		ids[s.ID] = true
		if got != want || len(ids) > 1 {
			t.Errorf("got %s with the ids %v, want %s", got, ids, want)
		}
	}
}

func TestIDsAreReadBack(t *testing.T) {
	id := ID{Hour: -120, Key: 0x5f}
	if got, err := ParseID(id.String()); got != id || err != nil || id.String() != "1969123122-0000005f" {
		t.Errorf("%s gave %v and %v", id, got, err)
	}
}

// A growing store gains posts after its first round of terms.
type growing struct {
	store
	grow func()
}

func (g growing) Frequent(q postlog.FrequentQuery) ([]postlog.Key, error) {
	defer g.grow()
	return g.store.Frequent(q)
}

func TestAnAnswerDoesNotClaimPostsThatCameDuringIt(t *testing.T) {
	post := postlog.Post{Text: "hello"}
	block := post.Append(nil)
	log := func(span tally.Span, visit func(int64, []byte)) error {
		if span.Holds(0) {
			visit(0, block)
		}
		return nil
	}
	s := store{postlog.NewStore(map[int]tally.Log{0: log})}
	grow := func() {
		block = post.Append(block)
		s.Appended(0, 0)
	}
	result, err := NewFinder().Find(growing{s, grow}, &Query{Window: tally.Span{From: -59, To: 1}, Totals: []Total{{Posts: 2}}})
	if result.Posts != 1 || err != nil {
		t.Errorf("got %d posts, and %v", result.Posts, err)
	}
}
