package stories

import (
	"cmp"
	"math"
	"slices"
)

const (
	// seedSurprise is the surprise that a term needs to start a cluster.
	seedSurprise = 8
	// termLink is the share of posts that a term must have in common with a cluster to join it. clusterLink is
	// the same for joining two clusters.
	termLink, clusterLink = 0.35, 0.15

	// A story needs usualThreshold of evidence if usualTerms terms were tested. With more terms, more of them
	// rise by chance, so the threshold grows with the logarithm of their number.
	usualThreshold, usualTerms, fewestTerms = 11.6, 1000, 100
	// nearThreshold is how far below the threshold a cluster may be and still join another by its words.
	nearThreshold = 3
)

// threshold returns the evidence that a story needs.
func (f *finder) threshold() float64 {
	return usualThreshold + math.Log(float64(max(fewestTerms, len(f.rates)))/usualTerms)
}

// group turns rising terms into the clusters that are worth listing, the
// strongest first. It joins them by the posts that they share, and then by their words.
func (f *finder) group(terms []*term) []*cluster {
	clusters := f.connect(terms)
	if f.markShared(clusters) {
		clusters = f.connect(terms)
	}
	clusters = merge(rank(clusters, f.threshold()-nearThreshold), func(c *cluster, stronger []*cluster) *cluster {
		return cmp.Or(spelledLike(c, stronger), f.similarByWords(c, stronger))
	})
	hasFewVoices := func(c *cluster) bool { return c.size()*float64(f.window.Step) < float64(f.MinVoices) }
	return slices.DeleteFunc(rank(clusters, f.threshold()), hasFewVoices)
}

// connect clusters the terms that share posts. It takes the terms in order of weight, and puts each into the
// cluster whose posts it shares. If there is none, the term starts a cluster or is dropped. Then connect joins
// the clusters in the same way.
func (f *finder) connect(terms []*term) (clusters []*cluster) {
	for _, t := range terms {
		t.cluster = nil
	}
	for _, t := range terms {
		if t.shared {
			continue
		}
		own := newCluster(t)
		switch home := f.linked(own, clusters, termLink); {
		case home != nil:
			home.absorb(own)
		case t.surprise >= seedSurprise:
			clusters = append(clusters, own)
		default:
			t.cluster = nil
		}
	}
	return merge(clusters, func(c *cluster, earlier []*cluster) *cluster { return f.linked(c, earlier, clusterLink) })
}

// merge moves each cluster into the earlier one that homeOf returns for it. It repeats that until nothing
// moves.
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
