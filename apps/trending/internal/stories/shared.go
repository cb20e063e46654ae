package stories

import (
	"slices"
)

const (
	// sideVoices is how many voices an event needs to be told from another of its kind.
	sideVoices = 4
	// sideSurprise is how surprising the term that marks such an event must be.
	sideSurprise = 11
	// maxOverlap is the share of posts that may name both of two events.
	maxOverlap = 0.05
	// minCover is the share of a shared term's posts that must name one of the events.
	minCover = 0.55
	// maxSides bounds the events of one term. With more, they are the details of one.
	maxSides = 4
)

// markShared marks the terms that several events use, such as "flood" during two
// floods. A shared term is in no cluster, so it cannot join them.
//
// The posts of such a term divide among other terms, its sides, which are never
// used together.
func (f *finder) markShared(terms []*term) {
	for _, t := range terms {
		if len(t.voices) < 2*sideVoices {
			continue
		}
		beside := besideOf(t)
		var sides []*term
		covered := 0
		for _, other := range terms {
			partOfIt := max(sideVoices, len(t.voices)/10) <= beside[other] && 10*beside[other] < 9*len(t.voices)
			if !partOfIt || other.shared || other.surprise < sideSurprise {
				continue
			}
			if !slices.ContainsFunc(sides, func(side *term) bool { return f.oneEvent(t, side, other) }) {
				sides, covered = append(sides, other), covered+beside[other]
			}
		}
		t.shared = 1 < len(sides) && len(sides) <= maxSides && float64(covered) >= minCover*float64(len(t.voices))
	}
}

// besideOf counts the rising terms of a term's voices.
func besideOf(t *term) map[*term]int {
	beside := map[*term]int{}
	for _, p := range t.voices {
		for _, other := range p.rising {
			beside[other]++
		}
	}
	return beside
}

// oneEvent reports whether two terms that are each used with a third may belong to one event.
func (f *finder) oneEvent(third, a, b *term) bool {
	both := 0.0
	for _, p := range a.voices {
		if slices.Contains(p.rising, b) {
			both++
		}
	}
	if both > maxOverlap*float64(min(len(a.voices), len(b.voices))) || spelledAlike(a, b) {
		return true
	}
	// If the third term is the name, "sismo" and "earthquake" in Guatemala are one
	// event, unless they come at different times.
	const margin = 0.1
	isTheName := third.isName() || third.capitals > min(a.capitals, b.capitals)+margin
	return isTheName && f.apartInTime(a.voices, b.voices) < tApart
}
