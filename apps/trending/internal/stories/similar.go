package stories

import (
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

const (
	// A cluster is similar to another if its affinity exceeds leastAffinity plus voiceAffinity for each of its
	// voices.
	leastAffinity, voiceAffinity = 2, 0.5
	// A term is evidence of a vocabulary if the logarithm of its lift there is above termCost. A term with a
	// single use there must exceed that by singleCost.
	termCost, singleCost = 2, 1
	// similarApart is the [finder.apartInTime] from which two clusters are separate events, whatever their
	// words.
	similarApart = 7
	// mainName is the share of a cluster's top weight that a name needs to be one of the cluster's main names.
	mainName = 0.2
)

// similarByWords returns the cluster among others whose vocabulary c's posts use at the same times, or nil.
// Shared posts would not link the two, because people who describe one event in different words seldom use
// both sets of words in one post.
func (f *finder) similarByWords(c *cluster, others []*cluster) (home *cluster) {
	if f.thinBaseline() {
		return nil // Nothing shows which of the words are common.
	}
	least := leastAffinity + voiceAffinity*float64(len(c.voices()))
	for _, other := range others {
		affinity := f.affinity(c, other.words())
		if affinity <= least || namesDiffer(c, other) || c.isRivalOf(other) {
			continue
		}
		if apart := f.apartInTime(c.voices(), other.voices()); apart < similarApart && affinity-apart > least {
			home, least = other, affinity-apart
		}
	}
	return home
}

// affinity measures how much a cluster's voices use a vocabulary. Each voice adds the score of its best term:
// the logarithm of how many times more often than usual the vocabulary has that term.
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
			sign := math.Log(uses/theirs.size()/usual) - termCost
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

// spelledLike returns the cluster among others that has c's name or lead term in another spelling, or nil.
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
