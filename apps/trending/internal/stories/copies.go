package stories

import (
	"cmp"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	// Two posts are copies if this share of each one's distinct terms is in the other.
	copyShare = 0.7
	// maxComparisons bounds the posts that one is compared with through one term.
	maxComparisons = 64
)

// A post is one of a sample.
type post struct {
	postlog.Post
	lot    uint32
	text   []words.Term
	keys   []postlog.Key // of its distinct terms, in order
	rising []*term       // those of them that are rising

	wording []uint64 // the hashes of its own distinct terms, in order
	short   bool
	first   *post // the earliest of its copies, or itself

	masked bool // it has a hidden topic
	silent bool // it is no voice, by a moderator's decision
}

// readPosts cuts posts into terms, puts them in order of time, and finds the copies.
func readPosts(stored []postlog.Post) []*post {
	slices.SortFunc(stored, postlog.Compare)
	var scanner words.Scanner
	posts := make([]*post, len(stored))
	for i := range stored {
		p := &post{Post: stored[i], lot: stored[i].Lot(), text: slices.Clone(scanner.Scan(stored[i].Text))}
		wording := scanner.Wording()
		p.wording, p.short, p.first = slices.Compact(slices.Sorted(slices.Values(wording.Terms))), wording.Short, p
		posts[i] = p
	}
	findCopies(posts)
	return posts
}

// findCopies links each post to an earlier one that it copies. Two copies must
// share one of their rarest terms, so only such posts are compared.
func findCopies(posts []*post) {
	uses := map[uint64]int{}
	for _, p := range posts {
		for _, hash := range p.wording {
			uses[hash]++
		}
	}
	type counted struct {
		hash uint64
		uses int
	}
	var rarest []counted
	users := map[uint64][]*post{}
	for _, p := range posts {
		if p.short || len(p.wording) == 0 {
			continue
		}
		rarest = rarest[:0]
		for _, hash := range p.wording {
			rarest = append(rarest, counted{hash, uses[hash]})
		}
		slices.SortFunc(rarest, func(a, b counted) int { return cmp.Or(a.uses-b.uses, cmp.Compare(a.hash, b.hash)) })
		for _, t := range rarest[:len(rarest)-neededOf(len(rarest))+1] {
			if t.uses > 1 {
				p.compareWith(users[t.hash])
				users[t.hash] = append(users[t.hash], p)
			}
		}
	}
}

func neededOf(terms int) int { return int(math.Ceil(copyShare*float64(terms) - 1e-9)) }

func (p *post) compareWith(earlier []*post) {
	for i := len(earlier) - 1; p.first == p && i >= max(0, len(earlier)-maxComparisons); i-- {
		if alike(p.wording, earlier[i].wording) {
			p.first = earlier[i].first
		}
	}
}

// alike reports whether two wordings share enough of their terms to be copies.
func alike(a, b []uint64) bool {
	needed := neededOf(max(len(a), len(b)))
	for needed > 0 && needed <= min(len(a), len(b)) {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, needed = a[1:], b[1:], needed-1
		}
	}
	return needed == 0
}
