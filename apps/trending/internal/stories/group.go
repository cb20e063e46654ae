package stories

import (
	"cmp"
	"math"
	"slices"
)

const (
	// seedSurprise is what a term needs to start a cluster.
	seedSurprise = 8
	// termLink is the share of posts by which a term joins a cluster, and clusterLink
	// that by which two clusters join.
	termLink, clusterLink = 0.35, 0.15

	// A story needs this evidence if usualTerms terms were tested. The more terms
	// there are, the more accidents they have, so the bar rises with their logarithm.
	usualBar, usualTerms, fewestTerms = 11.6, 1000, 100
	// nearBar is how far below the bar a cluster may still join another by its words.
	nearBar = 3
)

// bar returns the evidence that a story needs.
func (f *finder) bar() float64 {
	return usualBar + math.Log(float64(max(fewestTerms, len(f.rates)))/usualTerms)
}

// group turns rising terms into the clusters that are worth listing, the
// strongest first. It joins them by the posts that they share, and then by their words.
func (f *finder) group(terms []*term) []*cluster {
	clusters := f.connect(terms)
	if f.markShared(clusters) {
		clusters = f.connect(terms)
	}
	clusters = merge(rank(clusters, f.bar()-nearBar), func(c *cluster, stronger []*cluster) *cluster {
		return cmp.Or(spelledLike(c, stronger), f.akin(c, stronger))
	})
	hasFewVoices := func(c *cluster) bool { return c.size()*float64(f.window.Step) < float64(f.MinVoices) }
	return slices.DeleteFunc(rank(clusters, f.bar()), hasFewVoices)
}

// connect clusters the terms that share posts. It puts each term, the
// weightiest first, into the cluster whose posts it shares. If there is none, the
// term starts one or is dropped. Then it joins the clusters in the same way.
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
