package flood

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// unrelated returns posts of which no two share an author or a text.
func unrelated(r *rand.Rand, n int) []Post {
	posts := make([]Post, n)
	for i := range posts {
		posts[i] = Post{Minute: r.Int64N(60), Author: marks.Mark(r.Uint64()), Text: marks.Mark(r.Uint64()), Print: fingerprint.Print(r.Uint64())}
	}
	return posts
}

func TestWhenAGroupIsAFlood(t *testing.T) {
	short := func(p *Post) { p.Text, p.Print = 1, fingerprint.None }
	long := func(p *Post) { p.Text, p.Print = 1, 7 }
	reworded := func(p *Post) { p.Print = 0xabcdef12345<<20 | p.Print%(1<<20) }
	oneAccount := func(p *Post) { p.Author = 1 }
	for i, c := range []struct {
		join        func(*Post)
		size, of    int
		isFlood     bool
		texts, many int
	}{
		{short, 4, 4, false, 0, 0}, {short, 5, 20, true, 1, 5}, {short, 5, 21, false, 0, 0},
		{short, 50, 500, true, 1, 50}, {short, 50, 501, false, 0, 0}, {long, 50, 2000, true, 1, 50}, {long, 49, 2000, false, 0, 0},
		{reworded, 100, 2000, true, 100, 100}, {oneAccount, 60, 500, true, 60, 1}, {oneAccount, 60, 2000, false, 0, 0},
	} {
		r := rand.New(rand.NewPCG(uint64(i), 0))
		posts := unrelated(r, c.of)
		for i := range c.size {
			c.join(&posts[i])
		}
		f := Find(posts)
		if (f.Posts == c.size) != c.isFlood || len(f.Texts) != c.texts || len(f.Authors) != c.many || f.OneAccount != (c.many == 1) {
			t.Errorf("case %d: %d posts, %d texts and %d authors", i, f.Posts, len(f.Texts), len(f.Authors))
		}
		r.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
		if !reflect.DeepEqual(f, Find(posts)) {
			t.Errorf("case %d depends on the order", i)
		}
	}
}

func TestLatestKeepsWholeMinutes(t *testing.T) {
	var posts []Post
	for i := range 4 * Examined {
		posts = append(posts, Post{Minute: int64(i % 6)})
	}
	if got := len(Latest(posts)); got != 2*(4*Examined/6) {
		t.Errorf("%d posts", got)
	}
}
