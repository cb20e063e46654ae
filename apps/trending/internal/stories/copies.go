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
	// maxComparisons limits how many earlier posts a post is compared with, for each term that they share.
	maxComparisons = 64
)

// A post is a sampled post, with the values that are computed from it.
type post struct {
	postlog.Post
	sampleKey uint32
	text      []words.Term
	keys      []postlog.Key // keys holds the keys of the post's distinct terms, sorted.
	rising    []*term       // rising holds the post's terms that are rising.

	wording []uint64 // wording holds the hashes of the distinct terms that the author wrote, sorted.
	short   bool
	first   *post // first is the earliest of the post's copies, or the post itself.

	masked   bool // masked says that the post has a hidden topic.
	excluded bool // excluded says that a moderator's decision keeps the post from counting as a voice.
}

// readPosts cuts posts into terms, puts them in order of time, and finds the copies.
func readPosts(stored []postlog.Post) []*post {
	slices.SortFunc(stored, postlog.Compare)
	var scanner words.Scanner
	posts := make([]*post, len(stored))
	for i := range stored {
		p := &post{Post: stored[i], sampleKey: stored[i].SampleKey(), text: slices.Clone(scanner.Scan(stored[i].Text))}
		wording := scanner.Wording()
		p.wording, p.short = slices.Compact(slices.Sorted(slices.Values(wording.Terms))), wording.Short
		p.first = p
		posts[i] = p
	}
	findCopies(posts)
	findVariants(posts)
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
		for _, t := range rarest[:len(rarest)-neededOf(len(rarest), copyShare)+1] {
			if t.uses > 1 {
				p.compareWith(users[t.hash])
				users[t.hash] = append(users[t.hash], p)
			}
		}
	}
}

func neededOf(terms int, share float64) int { return int(math.Ceil(share*float64(terms) - 1e-9)) }

func (p *post) compareWith(earlier []*post) {
	for i := len(earlier) - 1; p.first == p && i >= max(0, len(earlier)-maxComparisons); i-- {
		if alike(p.wording, earlier[i].wording, copyShare) {
			p.first = earlier[i].first
		}
	}
}

// alike reports whether two wordings have a share of each one's terms in common.
func alike(a, b []uint64, share float64) bool {
	needed := neededOf(max(len(a), len(b)), share)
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

const (
	// A text with this many copies is a campaign, and the terms that half of the copies have are its template.
	campaignCopies = 8
	// A post is a variant if this share of the template's terms, and of its own, are the same.
	variantShare = 0.6
)

// findVariants adds to each campaign the copies that were changed too much to
// match another copy. They still match the template.
func findVariants(posts []*post) {
	groups := map[*post][]*post{}
	for _, p := range posts {
		groups[p.first] = append(groups[p.first], p)
	}
	type campaign struct {
		first    *post
		template []uint64
	}
	var campaigns []campaign
	join := func(wording []uint64, members ...*post) bool {
		i := slices.IndexFunc(campaigns, func(c campaign) bool { return alike(wording, c.template, variantShare) })
		for j := 0; i >= 0 && j < len(members); j++ {
			members[j].first = campaigns[i].first
		}
		return i >= 0
	}
	for _, p := range posts {
		if len(groups[p]) < campaignCopies {
			continue
		}
		template := templateOf(groups[p])
		joined := join(template, groups[p]...)
		if !joined && len(campaigns) < maxComparisons {
			campaigns = append(campaigns, campaign{p, template})
		}
	}
	for _, p := range posts {
		if !p.short && len(groups[p.first]) < campaignCopies {
			join(p.wording, p)
		}
	}
}

func templateOf(copies []*post) (template []uint64) {
	uses := map[uint64]int{}
	for _, p := range copies {
		for _, hash := range p.wording {
			uses[hash]++
			if uses[hash] == (len(copies)+1)/2 {
				template = append(template, hash)
			}
		}
	}
	slices.Sort(template)
	return template
}
