// Package flood finds the largest group of some posts that are copies of one text,
// or are by one account. A result depends on the posts, and not on their order.
package flood

import (
	"cmp"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// Examined is about how many of the latest posts a caller should give to Find.
const Examined = 10_000

const (
	// A group of at least fewPosts is a flood if it is a quarter of all posts. For a group of at least
	// manyPosts, a tenth is enough, or any share if the text is too long for people to type it independently.
	fewPosts, manyPosts = 5, 50

	// A group of copies grows from one of the commonest texts, or from the one
	// among some others that has most near copies.
	commonSeeds, otherSeeds = 4, 256
	// witnesses is how many of a seed's near copies are compared with the other texts.
	witnesses = 16
)

// A Post is what is known of one post that is not a bare repost.
type Post struct {
	Minute       int64
	Author, Text marks.Mark // Author and Text are zero if they are unknown.
	Print        fingerprint.Print
}

// A Share is how many of a flood's posts have one author, or one text.
type Share struct {
	Mark  marks.Mark
	Posts int
}

// A Flood is a group of posts. The zero value means no flood.
type Flood struct {
	Posts, Of      int
	First, Last    int64   // First and Last are the minutes of the first and the last post.
	Authors, Texts []Share // Authors and Texts are sorted, with the most posts first.
	OneAccount     bool    // OneAccount says that the posts are not copies, but have one author.
}

// Latest returns the posts of the newest whole minutes that together have at least Examined posts.
func Latest(posts []Post) []Post {
	if len(posts) <= Examined {
		return posts
	}
	slices.SortFunc(posts, func(a, b Post) int { return cmp.Compare(b.Minute, a.Minute) })
	oldest := posts[Examined-1].Minute
	return slices.DeleteFunc(posts, func(p Post) bool { return p.Minute < oldest })
}

// Find returns the flood among some posts, if there is one.
func Find(posts []Post) Flood {
	copies, long := largestCopies(posts)
	f := describe(posts, func(p Post) bool { return copies[p.Text] })
	if authors := shares(posts, authorOf); len(authors) > 0 && authors[0].Posts > f.Posts {
		own := describe(posts, func(p Post) bool { return p.Author == authors[0].Mark })
		own.OneAccount = true
		if own.isLarge(false) {
			return own
		}
	}
	if f.isLarge(long) {
		return f
	}
	return Flood{}
}

func (f Flood) isLarge(long bool) bool {
	return f.Posts >= fewPosts && 4*f.Posts >= f.Of || f.Posts >= manyPosts && (long || 10*f.Posts >= f.Of)
}

func describe(posts []Post, isMember func(Post) bool) Flood {
	f := Flood{Of: len(posts)}
	var members []Post
	for _, p := range posts {
		if !isMember(p) {
			continue
		}
		if members == nil {
			f.First, f.Last = p.Minute, p.Minute
		}
		members = append(members, p)
		f.First, f.Last = min(f.First, p.Minute), max(f.Last, p.Minute)
	}
	f.Posts, f.Authors, f.Texts = len(members), shares(members, authorOf), shares(members, textOf)
	return f
}

func authorOf(p Post) marks.Mark { return p.Author }

func textOf(p Post) marks.Mark { return p.Text }

func shares(posts []Post, markOf func(Post) marks.Mark) []Share {
	counts := map[marks.Mark]int{}
	for _, p := range posts {
		counts[markOf(p)]++
	}
	delete(counts, 0)
	list := make([]Share, 0, len(counts))
	for mark, n := range counts {
		list = append(list, Share{mark, n})
	}
	slices.SortFunc(list, func(a, b Share) int { return cmp.Or(b.Posts-a.Posts, cmp.Compare(a.Mark, b.Mark)) })
	return list
}

// A text is all posts with one mark.
type text struct {
	Share
	print fingerprint.Print
}

func (t text) resembles(other text) bool {
	return t.Mark == other.Mark || t.print != fingerprint.None && other.print != fingerprint.None && t.print.Matches(other.print)
}

// largestCopies returns the texts of the largest group of copies, and whether they are long.
func largestCopies(posts []Post) (largest map[marks.Mark]bool, long bool) {
	prints := map[marks.Mark]fingerprint.Print{}
	for _, p := range posts {
		prints[p.Text] = max(prints[p.Text], p.Print)
	}
	var texts []text
	for _, share := range shares(posts, textOf) {
		texts = append(texts, text{share, prints[share.Mark]})
	}
	most := 0
	for _, seed := range seeds(texts) {
		group, size := map[marks.Mark]bool{}, 0
		for _, t := range copiesOf(seed, texts) {
			group[t.Mark], size = true, size+t.Posts
		}
		if size > most {
			largest, long, most = group, seed.print != fingerprint.None, size
		}
	}
	return largest, long
}

func seeds(texts []text) []text {
	if len(texts) <= commonSeeds {
		return texts
	}
	others := texts[commonSeeds:min(len(texts), commonSeeds+otherSeeds)]
	best, most := others[0], 0
	for _, t := range others {
		if n := countResembling(others, t); n > most {
			best, most = t, n
		}
	}
	return append(texts[:commonSeeds:commonSeeds], best)
}

func countResembling(texts []text, one text) (n int) {
	for _, t := range texts {
		if t.resembles(one) {
			n++
		}
	}
	return n
}

// copiesOf returns the texts that resemble a seed, or that resemble two of the seed's near copies. One
// witness is not enough, since any pair may match by chance.
func copiesOf(seed text, texts []text) []text {
	near := slices.DeleteFunc(slices.Clone(texts), func(t text) bool { return !t.resembles(seed) })
	near = near[:min(len(near), witnesses)]
	return slices.DeleteFunc(slices.Clone(texts), func(t text) bool { return !t.resembles(seed) && countResembling(near, t) < 2 })
}
