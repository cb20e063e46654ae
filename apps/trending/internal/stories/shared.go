package stories

import (
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	// sidePosts is how many posts an event needs to be told from another of its kind.
	// With fewer than sureSidePosts, the two must also come at different times.
	sidePosts, sureSidePosts = 4, 7
	// sideSurprise is how surprising the term that marks such an event must be.
	sideSurprise = 11
	// leastSide is the share of a cluster that such an event needs.
	leastSide = 0.08
	// maxOverlap is the share of one event's posts that may name the other too.
	maxOverlap = 0.05
	// namedCover is the share of a cluster's posts that must name one of its events.
	namedCover = 0.55
	// unnamedCover is the same, where nothing shows which terms are names.
	unnamedCover = 0.8
	// nearlyAll is the share of a cluster's posts from which a term is in all of it.
	nearlyAll = 0.85
	// sidesApart is how far apart in time two events must be if they share a name.
	sidesApart = 4
)

// markShared marks the terms that several events use, such as "flood" during two
// floods, and reports whether there were any. A shared term is put in no cluster.
func (f *finder) markShared(clusters []*cluster) (found bool) {
	for _, c := range clusters {
		sides := f.sidesOf(c)
		for _, side := range sides {
			side.rivals = sides
		}
		for _, t := range c.terms {
			t.shared = joins(t, sides) || t.isBorrowed()
			found = found || t.shared
		}
	}
	return found
}

// isRivalOf reports whether two clusters hold events that were parted.
func (c *cluster) isRivalOf(other *cluster) bool {
	return slices.ContainsFunc(c.terms, func(t *term) bool {
		return slices.ContainsFunc(t.rivals, func(rival *term) bool { return rival.cluster == other })
	})
}

// isBorrowed reports whether many of a lesser term's posts belong to another
// cluster, and have nothing else of the term's own.
func (t *term) isBorrowed() bool {
	if t == t.cluster.lead() {
		return false
	}
	var borrowed float64
	for _, p := range t.voices {
		ofOwn := func(other *term) bool { return other != t && other.cluster == t.cluster && other.weight >= t.weight }
		leadsOther := func(other *term) bool {
			return other.cluster != t.cluster && other.cluster != nil && other.cluster.lead() == other && other.surprise >= sideSurprise
		}
		if !slices.ContainsFunc(p.rising, ofOwn) && slices.ContainsFunc(p.rising, leadsOther) {
			borrowed++
		}
	}
	return borrowed >= max(sidePosts, (1-nearlyAll)*float64(len(t.voices)))
}

// sidesOf returns a term for each event of a cluster, or nil if it is one event.
// Such terms are never used together. But neither are the details of one event, or
// its languages. So the terms must also look like the names of events.
func (f *finder) sidesOf(c *cluster) []*term {
	candidates := slices.DeleteFunc(slices.Clone(c.terms), func(t *term) bool {
		return t.surprise < sideSurprise || len(t.sample) < sidePosts || c.share(t) < leastSide || c.share(t) >= nearlyAll
	})
	names := slices.DeleteFunc(slices.Clone(candidates), func(t *term) bool { return !t.isName })
	if len(names) > 0 || c.lead().isName {
		return f.namedSides(c, names)
	}
	// With no capitals to go by, take only the clearest case: two halves with one phrase in common.
	sides, cover := c.disjoint(candidates)
	switch {
	case len(sides) != 2 || cover < unnamedCover || len(sides[1].sample) < sureSidePosts:
	case c.share(c.lead()) < nearlyAll || c.hasTwoCommonPhrases():
	case c.lead().isSubjectOf(sides[0]) && c.lead().isSubjectOf(sides[1]):
	default:
		return sides
	}
	return nil
}

func (f *finder) namedSides(c *cluster, names []*term) []*term {
	sides, cover := c.disjoint(names)
	if len(sides) < 2 || cover < namedCover {
		return nil
	}
	// Haiyan and Yolanda are one typhoon, since both are in the Philippines at one time.
	oneName := slices.ContainsFunc(c.mainTerms(mainName), func(t *term) bool { return t.isName && joins(t, sides) })
	few := min(len(sides[0].sample), len(sides[1].sample)) < sureSidePosts
	if (oneName || few) && f.apartInTime(sides[0].sample, sides[1].sample) < sidesApart {
		return nil
	}
	return sides
}

// share returns the share of the cluster's voices that have a term.
func (c *cluster) share(t *term) float64 {
	var with, all float64
	for _, p := range c.voices() {
		if all += c.standsFor(p); p.has(t.key) {
			with += c.standsFor(p)
		}
	}
	return with / all
}

// disjoint picks terms that are never used together, strongest first, and sums their shares.
func (c *cluster) disjoint(candidates []*term) (sides []*term, cover float64) {
	for _, t := range candidates {
		if !slices.ContainsFunc(sides, func(side *term) bool { return t.isUsedWith(side) || spelledAlike(t, side) }) {
			sides, cover = append(sides, t), cover+c.share(t)
		}
	}
	return sides, cover
}

func (t *term) isUsedWith(other *term) bool {
	var both float64
	for _, p := range t.voices {
		if p.has(other.key) {
			both++
		}
	}
	return both > maxOverlap*float64(min(len(t.voices), len(other.voices)))
}

// joins reports whether a term is used with more than one of some sides.
func joins(t *term, sides []*term) bool {
	first := slices.IndexFunc(sides, t.isUsedWith)
	return first >= 0 && !slices.Contains(sides, t) && slices.ContainsFunc(sides[first+1:], t.isUsedWith)
}

// hasTwoCommonPhrases reports whether nearly all posts have a word besides the
// phrase of the strongest one.
func (c *cluster) hasTwoCommonPhrases() bool {
	common := slices.DeleteFunc(slices.Clone(c.terms), func(t *term) bool {
		return t.key.Shape() == postlog.ShortWord || c.share(t) < nearlyAll
	})
	if len(common) == 0 {
		return false
	}
	phrase := keysOf(common[0].phraseAround()[0].terms())
	return slices.ContainsFunc(common, func(t *term) bool { return !slices.Contains(phrase, t.key) })
}

// isSubjectOf reports whether a term nearly always comes before another, in a
// script where the subject and the place come first. So 武汉封城 and 武汉加油 are one
// event, and 郑州洪水 and 桂林洪水 are two.
func (t *term) isSubjectOf(other *term) bool {
	var before float64
	for _, p := range other.voices {
		if at := t.useIn(p); at >= 0 && p.text[at].Is(words.Pair) && p.text[at].Start <= p.text[other.useIn(p)].Start {
			before++
		}
	}
	return before >= nearlyAll*float64(len(other.voices))
}
