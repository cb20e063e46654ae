package stories

import (
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	// sidePosts is how many posts an event needs to be distinguished from a similar event. With fewer than
	// sureSidePosts, the two must also happen at different times.
	sidePosts, sureSidePosts = 4, 7
	// sideSurprise is how surprising the term that marks such an event must be.
	sideSurprise = 11
	// leastSide is the share of a cluster that such an event needs.
	leastSide = 0.08
	// maxOverlap is the share of one event's posts that may name the other too.
	maxOverlap = 0.05
	// namedCover is the share of a cluster's posts that must name one of its events.
	namedCover = 0.55
	// unnamedCover is the same share, for when nothing shows which terms are names.
	unnamedCover = 0.8
	// nearlyAll is the share of a cluster's posts from which a term counts as being in the whole cluster.
	nearlyAll = 0.85
	// maxCandidates is how many of a cluster's terms are tried as markers of events.
	maxCandidates = 40
	// Two events must be sidesApart in time if one is small, and sureApart if they share a name. See
	// [finder.apartInTime].
	sidesApart, sureApart = 4, 6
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

// isRivalOf reports whether two clusters hold events that were separated.
func (c *cluster) isRivalOf(other *cluster) bool {
	return slices.ContainsFunc(c.terms, func(t *term) bool {
		return slices.ContainsFunc(t.rivals, func(rival *term) bool { return rival.cluster == other })
	})
}

// isBorrowed reports whether many of a weaker term's posts belong to another cluster, and have no stronger
// term of the term's own cluster.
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

// sidesOf returns a cluster's sides, which are one term for each of its events, or nil if the cluster is one event.
// Such terms are never used together. But neither are the details of one event, or
// its languages. So the terms must also look like the names of events.
func (f *finder) sidesOf(c *cluster) []*term {
	candidates := slices.DeleteFunc(slices.Clone(c.terms), func(t *term) bool {
		return t.surprise < sideSurprise || len(t.sample) < sidePosts || t.isFunctionWord() || t.isCharacter()
	})
	candidates = candidates[:min(len(candidates), maxCandidates)]
	if slices.ContainsFunc(candidates, func(t *term) bool { return t.isName }) {
		return f.namedSides(c, candidates)
	}
	return unnamedSides(candidates)
}

func (f *finder) namedSides(c *cluster, candidates []*term) []*term {
	posts := postsOf(candidates)
	var sides []*term
	var cover float64
	for _, t := range candidates {
		if share := shareOf(t, posts); t.isName && leastSide <= share && share < nearlyAll && !slices.ContainsFunc(sides, t.goesWith) {
			sides = append(sides, t)
			cover += share
		}
	}
	if len(sides) < 2 || cover < namedCover {
		return nil
	}
	apart := f.apartInTime(sides[0].sample, sides[1].sample)
	// Haiyan and Yolanda are one typhoon, since both are in the Philippines at one time.
	for _, t := range c.mainTerms(mainName) {
		if t.isName && joins(t, sides) && (apart < sureApart || hasSecondPhrase(t, candidates)) {
			return nil
		}
	}
	if apart < sidesApart && min(len(sides[0].sample), len(sides[1].sample)) < sureSidePosts {
		return nil
	}
	return sides
}

// unnamedSides finds sides without the help of capitals, so it accepts only the clearest case: two
// terms that divide the posts of the strongest one between them.
func unnamedSides(candidates []*term) []*term {
	if len(candidates) < 3 || hasSecondPhrase(candidates[0], candidates[1:]) {
		return nil
	}
	common := candidates[0]
	halves := slices.DeleteFunc(slices.Clone(candidates[1:]), func(t *term) bool {
		return len(t.sample) < sureSidePosts || shareOf(common, t.sample) < unnamedCover
	})
	for i, a := range halves {
		for _, b := range halves[i+1:] {
			if shareOf(a, common.sample)+shareOf(b, common.sample) < unnamedCover || a.goesWith(b) {
				continue
			}
			// An event is described in several wordings. One wording beside such a term is a
			// part of the same event. Two wordings are events only if there is no third.
			manyA, manyB := a.hasWordings(candidates), b.hasWordings(candidates)
			alone := shareOf(common, postsOf(candidates)) >= nearlyAll
			if (manyA && manyB || !manyA && !manyB && alone) && (!common.isSubjectOf(a) || !common.isSubjectOf(b)) {
				return []*term{a, b}
			}
		}
	}
	return nil
}

// postsOf returns the sampled posts of the terms with a high weight, and of the names among them.
func postsOf(terms []*term) (posts []*post) {
	const mainShare = 0.2
	seen := map[*post]bool{}
	for _, t := range terms {
		for _, p := range t.sample {
			if !seen[p] && (t.isName || t.weight >= mainShare*terms[0].weight) {
				seen[p] = true
				posts = append(posts, p)
			}
		}
	}
	return posts
}

// shareOf returns the share of some posts that have a term.
func shareOf(t *term, posts []*post) float64 {
	var with float64
	for _, p := range posts {
		if p.has(t.key) {
			with++
		}
	}
	return with / float64(len(posts))
}

// goesWith reports whether two terms are used together, or are forms of one word.
func (t *term) goesWith(other *term) bool { return t.isUsedWith(other) || spelledAlike(t, other) }

// hasWordings reports whether some other strong term is in only a part of the term's posts.
func (t *term) hasWordings(others []*term) bool {
	const least, most = 0.2, 0.7
	return slices.ContainsFunc(others, func(other *term) bool {
		share := shareOf(other, t.sample)
		return least <= share && share <= most
	})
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

// hasSecondPhrase reports whether nearly all of a term's posts have one of some
// others, outside the phrase that the term is in. Two events seldom share that much.
func hasSecondPhrase(t *term, others []*term) bool {
	phrase := keysOf(t.phraseAround()[0].terms())
	return slices.ContainsFunc(others, func(other *term) bool {
		return shareOf(other, t.sample) >= nearlyAll && !slices.Contains(phrase, other.key)
	})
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
