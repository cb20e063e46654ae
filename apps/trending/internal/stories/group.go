package stories

import (
	"cmp"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

// group turns rising terms into the clusters that are worth listing, the
// strongest first. It joins them in three steps, by ever weaker signs.
func (f *finder) group(terms []*term) []*cluster {
	f.markShared(terms)
	clusters := merge(f.seed(terms), func(c *cluster, stronger []*cluster) *cluster { return f.linked(c, stronger, tMerge) })
	f.dump("linked", clusters)
	clusters = merge(rank(clusters, f.bar-tH), func(c *cluster, stronger []*cluster) *cluster {
		return cmp.Or(spelledLike(c, stronger), f.akin(c, stronger))
	})
	return rank(clusters, f.bar)
}

// seed puts each term, the most surprising first, into the cluster whose posts it
// shares. If there is none, it starts one or is dropped.
func (f *finder) seed(terms []*term) (clusters []*cluster) {
	for _, t := range terms {
		if t.shared {
			continue
		}
		own := newCluster(t)
		switch home := f.linked(own, clusters, tAttach); {
		case home != nil:
			home.absorb(own)
		case t.surprise >= tSeed:
			clusters = append(clusters, own)
		default:
			t.cluster = nil
		}
	}
	return clusters
}

// merge moves clusters into earlier ones, for as long as homeOf finds any a home.
func merge(clusters []*cluster, homeOf func(c *cluster, earlier []*cluster) *cluster) []*cluster {
	for before := 0; before != len(clusters); {
		before = len(clusters)
		var kept []*cluster
		for _, c := range clusters {
			if home := homeOf(c, kept); home != nil {
				home.absorb(c)
			} else {
				kept = append(kept, c)
			}
		}
		clusters = kept
	}
	return clusters
}

// rank keeps the clusters that have enough evidence, the strongest first.
func rank(clusters []*cluster, least float64) []*cluster {
	for _, c := range clusters {
		c.weigh()
	}
	clusters = slices.DeleteFunc(clusters, func(c *cluster) bool { return c.evidence < least })
	slices.SortStableFunc(clusters, func(a, b *cluster) int { return cmp.Compare(b.evidence, a.evidence) })
	return clusters
}

// linked returns the one of some others that shares most posts with a cluster,
// if that is more than a least link.
func (f *finder) linked(c *cluster, others []*cluster, least float64) (home *cluster) {
	touches := map[*cluster]float64{}
	var seen []*cluster
	for _, p := range c.voices() {
		seen = seen[:0]
		for _, t := range p.rising {
			if t.cluster != nil && t.cluster.speaksThrough(t) && !slices.Contains(seen, t.cluster) {
				seen = append(seen, t.cluster)
				touches[t.cluster]++
			}
		}
	}
	for _, other := range others {
		if touches[other] < 2 {
			continue
		}
		if link := f.link(c, other, touches[other]); link > least {
			home, least = other, link
		}
	}
	return home
}

// link returns the share of the smaller cluster's posts that are in the other
// too, beyond chance. So many of the first one's voices have a term of the other.
func (f *finder) link(c, other *cluster, touches float64) float64 {
	var own, theirs, both, theirTerms float64
	for _, p := range c.voices() {
		weight := c.strength(p) * c.standsFor(p)
		own, both = own+weight, both+weight*other.strength(p)
	}
	for _, p := range other.voices() {
		weight := other.standsFor(p)
		theirs, theirTerms = theirs+weight*other.strength(p), theirTerms+weight*float64(len(p.keys))
	}
	// In a feed that is all about one event, its terms share posts by chance alone.
	// They are one story still, so chance never explains more than half.
	all := sum(f.slices)
	chance := min(0.5, max(own, theirs)/all)
	oneEvent := theirs > all/2 && own > all/20
	// A few long posts have many terms, and so share some of them with anything.
	voices, luck := float64(len(c.voices())), min(0.9, theirTerms/(all*f.termsPerPost))
	beyondLuck := touches > luck*voices && divergence(touches, voices, luck) >= tSig
	if !oneEvent && !beyondLuck {
		return 0
	}
	// A term's everyday uses cannot be expected to be about the story.
	excess := max(0.3, 1-1/c.lead().lift())
	link := (min(1, both/min(own, theirs)) - chance) / (1 - chance) / excess
	// Different times show two events, unless the link is strong. A moment of a
	// broad event, such as a debate, is a story of its own even then.
	if (link < tFar || chance > tBroad) && f.apartInTime(c.voices(), other.voices()) > tVeto2 {
		return 0
	}
	return link
}

// spelledLike returns the one of some others that has a cluster's name or its
// lead term in another spelling.
func spelledLike(c *cluster, others []*cluster) *cluster {
	const mainShare = 1.0 / 3
	for _, other := range others {
		for _, a := range c.mainTerms(mainShare) {
			for _, b := range other.mainTerms(mainShare) {
				if (a.isName() && b.isName() || a == c.lead() && b == other.lead()) && spelledAlike(a, b) {
					return other
				}
			}
		}
	}
	return nil
}

// akin returns the one of some others whose vocabulary a cluster's posts use, at
// the same times. People who tell one event in different words seldom use both
// sets of words in one post.
func (f *finder) akin(c *cluster, others []*cluster) (home *cluster) {
	if f.background < solidPosts {
		return nil // nothing shows which of the words are common ones
	}
	least := tB + tC*float64(len(c.voices()))
	for _, other := range others {
		affinity := f.affinity(c, other.words())
		if affinity <= least || namesDiffer(c, other) {
			continue
		}
		if apart := f.apartInTime(c.voices(), other.voices()); apart < tVeto && affinity-apart > least {
			home, least = other, affinity-apart
		}
	}
	return home
}

// affinity sums, over a cluster's voices, the best sign in each that it uses a
// vocabulary: how many times more often than usual that has one of its terms, as
// a logarithm.
func (f *finder) affinity(c *cluster, theirs *vocabulary) (total float64) {
	for _, p := range c.voices() {
		var best float64
		for _, key := range p.keys {
			uses := theirs.uses[key]
			if theirs.posts[p] {
				uses--
			}
			if uses < 1 {
				continue
			}
			usual, frequent := f.rates[key]
			if !frequent || key.Shape() == postlog.ShortWord || f.terms[key] != nil && f.terms[key].shared {
				continue
			}
			sign := math.Log(uses/theirs.size()/usual) - tE
			if uses == 1 {
				sign -= tF
			}
			best = max(best, sign)
		}
		total += best
	}
	return total
}

// namesDiffer reports whether each of two clusters has names, and the other's
// posts use none of them. Two fires have much of their vocabulary in common.
func namesDiffer(a, b *cluster) bool { return a.hasNamesApartFrom(b) && b.hasNamesApartFrom(a) }

func (c *cluster) hasNamesApartFrom(other *cluster) bool {
	names := slices.DeleteFunc(c.mainTerms(tName), func(t *term) bool { return !t.isName() })
	theirs := other.words()
	return len(names) > 0 && !slices.ContainsFunc(names, func(t *term) bool { return theirs.uses[t.key] >= max(1, maxOverlap*theirs.size()) })
}
