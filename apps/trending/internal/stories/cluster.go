package stories

import (
	"cmp"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

const (
	// clearStrength is the strength from which a post clearly belongs to a cluster.
	clearStrength = 0.2
	// A weaker term adds lesserShare of its surprise to the evidence, after lesserCost is subtracted. That
	// cost is the surprise that any term needs to be picked at all.
	lesserShare, lesserCost = 0.7, 2
)

// A cluster is a set of rising terms, with the values that are computed from them. Each term is in at
// most one cluster.
type cluster struct {
	terms    []*term // terms is sorted by weight, the highest first.
	top      float64 // top is the highest weight of the terms.
	evidence float64

	// voiceList and vocabulary are computed when they are first needed.
	voiceList  []*post
	vocabulary *vocabulary
}

func newCluster(t *term) *cluster {
	t.cluster = &cluster{terms: []*term{t}, top: t.weight}
	return t.cluster
}

func (c *cluster) lead() *term { return c.terms[0] }

// absorb moves another cluster's terms into this one.
func (c *cluster) absorb(other *cluster) {
	for _, t := range other.terms {
		t.cluster = c
	}
	c.terms = strongest(append(c.terms, other.terms...))
	c.top = max(c.top, other.top)
	c.voiceList, c.vocabulary = nil, nil
}

// strength says how much a post belongs to the cluster, from 0 to 1. The
// term with the highest weight is enough for 1.
func (c *cluster) strength(p *post) (sum float64) {
	for _, t := range p.rising {
		if t.cluster == c {
			sum += t.weight
		}
	}
	return min(1, sum/c.top)
}

// countsVoicesOf reports whether a term's voices count as the cluster's. They do
// not if the term has more everyday uses than new ones.
func (c *cluster) countsVoicesOf(t *term) bool { return t == c.lead() || t.lift() >= 2 }

// voices returns the sampled voices of the cluster's terms.
func (c *cluster) voices() []*post {
	if c.voiceList != nil {
		return c.voiceList
	}
	seen := map[*post]bool{}
	for _, t := range c.terms {
		if !c.countsVoicesOf(t) {
			continue
		}
		for _, p := range t.voices {
			if !seen[p] {
				seen[p] = true
				c.voiceList = append(c.voiceList, p)
			}
		}
	}
	return c.voiceList
}

// standsFor returns how many of the window's posts one of the cluster's voices stands for.
func (c *cluster) standsFor(p *post) float64 {
	var limit uint32
	for _, t := range p.rising {
		if t.cluster == c {
			limit = max(limit, t.limit)
		}
	}
	return 1 / chanceOf(limit)
}

// size returns about how many voices the cluster has in the window's sample.
func (c *cluster) size() (voices float64) {
	for _, p := range c.voices() {
		voices += c.standsFor(p)
	}
	return voices
}

// A vocabulary counts all terms, rising or not, of the voices that clearly belong to a cluster.
type vocabulary struct {
	posts map[*post]bool
	uses  map[postlog.Key]float64
}

func (c *cluster) words() *vocabulary {
	if c.vocabulary != nil {
		return c.vocabulary
	}
	c.vocabulary = &vocabulary{map[*post]bool{}, map[postlog.Key]float64{}}
	for _, p := range c.voices() {
		if c.strength(p) < clearStrength {
			continue
		}
		c.vocabulary.posts[p] = true
		for _, key := range p.keys {
			c.vocabulary.uses[key]++
		}
	}
	return c.vocabulary
}

func (v *vocabulary) size() float64 { return max(1, float64(len(v.posts))) }

// weigh sums the evidence that the cluster did not arise by chance. The most surprising term
// gives its surprise. Each other term gives a part of its own, for the voices that no
// stronger term has, since terms in one post are not independent evidence.
func (c *cluster) weigh() {
	terms := slices.Clone(c.terms)
	slices.SortStableFunc(terms, func(a, b *term) int { return cmp.Compare(b.surprise, a.surprise) })
	c.evidence = terms[0].surprise
	counted := map[*post]bool{}
	for i, t := range terms {
		before := len(counted)
		for _, p := range t.voices {
			counted[p] = true
		}
		if i > 0 {
			fresh := float64(len(counted)-before) / float64(len(t.voices))
			// Two rare words in one post are more evidence than one. Pairs of characters are not, since they
			// overlap.
			if t.key.Shape() >= postlog.MiddleWord && terms[0].key.Shape() != postlog.PairOfCharacters {
				fresh += (1 - fresh) / 2
			}
			c.evidence += lesserShare * max(0, t.surprise*fresh-lesserCost)
		}
	}
}

// apartInTime measures how differently two sets of posts are spread over the window.
// It is the log-likelihood ratio for the best cut of the window in two.
func (f *finder) apartInTime(a, b []*post) (best float64) {
	for _, cut := range f.starts[1:] {
		lateA, lateB, allA, allB := countFrom(a, cut), countFrom(b, cut), float64(len(a)), float64(len(b))
		share := (lateA + lateB) / (allA + allB)
		best = max(best, divergence(lateA, allA, share)+divergence(lateB, allB, share))
	}
	return best
}

func countFrom(posts []*post, minute int64) (n float64) {
	for _, p := range posts {
		if p.Unix >= 60*minute {
			n++
		}
	}
	return n
}

// divergence returns the log-likelihood ratio of a number of hits in some trials,
// against a given chance of a hit.
func divergence(hits, trials, chance float64) (ratio float64) {
	if hits > 0 {
		ratio += hits * math.Log(hits/trials/chance)
	}
	if misses := trials - hits; misses > 0 {
		ratio += misses * math.Log(misses/trials/(1-chance))
	}
	return ratio
}

// mainTerms returns the terms with at least a share of the top weight.
func (c *cluster) mainTerms(share float64) []*term {
	return slices.DeleteFunc(slices.Clone(c.terms), func(t *term) bool { return t.weight < share*c.top })
}

// names returns the keys of the cluster's main names.
func (c *cluster) names() (keys []postlog.Key) {
	for _, t := range c.mainTerms(mainName) {
		if t.isName {
			keys = append(keys, t.key)
		}
	}
	return keys
}
