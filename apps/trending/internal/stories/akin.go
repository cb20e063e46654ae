package stories

import (
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

const (
	// A cluster is akin to another from this affinity, and so much more for each of its voices.
	leastAffinity, voiceAffinity = 2, 0.5
	// A term is a sign of a vocabulary if its lift there is above e to this power.
	// One that has a single use there needs more.
	signCost, singleCost = 2, 1
	// akinApart is how far apart in time two clusters are two events, whatever their words.
	akinApart = 7
	// mainName is the share of a cluster's top weight from which a name is one of its own.
	mainName = 0.2
)

// akin returns the one of some others whose vocabulary a cluster's posts use, at
// the same times. People who tell one event in different words seldom use both
// sets of words in one post.
func (f *finder) akin(c *cluster, others []*cluster) (home *cluster) {
	if f.thin() {
		return nil // nothing shows which of the words are common ones
	}
	least := leastAffinity + voiceAffinity*float64(len(c.voices()))
	for _, other := range others {
		affinity := f.affinity(c, other.words())
		if affinity <= least || namesDiffer(c, other) || c.isRivalOf(other) {
			continue
		}
		if apart := f.apartInTime(c.voices(), other.voices()); apart < akinApart && affinity-apart > least {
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
			sign := math.Log(uses/theirs.size()/usual) - signCost
			if uses == 1 {
				sign -= singleCost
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
	names, theirs := c.names(), other.words()
	return len(names) > 0 && !slices.ContainsFunc(names, func(name postlog.Key) bool { return theirs.uses[name] >= max(1, maxOverlap*theirs.size()) })
}

// spelledLike returns the one of some others that has a cluster's name or its
// lead term in another spelling.
func spelledLike(c *cluster, others []*cluster) *cluster {
	const mainShare = 1.0 / 3
	for _, other := range others {
		for _, a := range c.mainTerms(mainShare) {
			for _, b := range other.mainTerms(mainShare) {
				if (a.isName || b.isName || a == c.lead() && b == other.lead()) && spelledAlike(a, b) {
					return other
				}
			}
		}
	}
	return nil
}
