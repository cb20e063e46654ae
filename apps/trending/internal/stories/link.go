package stories

import "slices"

const (
	// leastSignificance is the log-likelihood ratio by which shared posts must exceed chance.
	leastSignificance = 4
	// A cluster with this share of the window's posts is a broad event.
	broad = 0.15
	// linksApart is the [finder.apartInTime] above which two clusters with a weak link are separate events.
	linksApart = 6
)

// linked returns the cluster among others that has the strongest link with c, or nil if no link is above
// least.
func (f *finder) linked(c *cluster, others []*cluster, least float64) (home *cluster) {
	touches := map[*cluster]float64{}
	var seen []*cluster
	for _, p := range c.voices() {
		seen = seen[:0]
		for _, t := range p.rising {
			if t.cluster != nil && t.cluster.countsVoicesOf(t) && !slices.Contains(seen, t.cluster) {
				seen = append(seen, t.cluster)
				touches[t.cluster]++
			}
		}
	}
	for _, other := range others {
		if touches[other] < 2 || c.isRivalOf(other) {
			continue
		}
		if link := f.link(c, other, touches[other]); link > least {
			home, least = other, link
		}
	}
	return home
}

// link returns the share of the smaller cluster's posts that are in the other
// too, beyond chance. touches is how many of the first one's voices have a term of the other.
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
	// They are still one story, so chance never explains more than half.
	all := sum(f.slices)
	chance := min(0.5, max(own, theirs)/all)
	oneEvent := theirs > all/2 && own > all/20
	// A few long posts have many terms, and so share some of them with anything.
	voices, expectedShare := float64(len(c.voices())), min(0.9, theirTerms/(all*f.termsPerPost))
	beyondChance := touches > expectedShare*voices && divergence(touches, voices, expectedShare) >= leastSignificance
	if !oneEvent && !beyondChance {
		return 0
	}
	// A term's everyday uses cannot be expected to be about the story.
	excess := max(0.3, 1-1/c.lead().lift())
	link := (min(1, both/min(own, theirs)) - chance) / (1 - chance) / excess
	// Different times show two events, unless the link is strong. A moment of a
	// broad event, such as a debate, is a story of its own even then.
	if (link < termLink || chance > broad) && f.apartInTime(c.voices(), other.voices()) > linksApart {
		return 0
	}
	return link
}
