package stories

import (
	"slices"
)

const (
	// sideVoices is how many voices an event needs to be told from another of its kind.
	sideVoices = 4
	// maxOverlap is the share of posts that may name both of two events.
	maxOverlap = 0.05
	// minCover is the share of a shared term's posts that must name one of the events.
	minCover = 0.55
)

// markShared marks the terms that several events use, such as "flood" during two
// floods. The posts of such a term divide among other terms that are never used
// together, and that look at least as much like names as it does.
func (f *finder) markShared(terms []*term) {
	for _, t := range terms {
		if len(t.voices) < 2*sideVoices {
			continue
		}
		beside := besideOf(t)
		var sides []*term
		covered := 0
		for _, other := range terms {
			if other == t || beside[other] < max(sideVoices, len(t.voices)/10) || !other.marksEventBeside(t, beside[other]) {
				continue
			}
			if !slices.ContainsFunc(sides, func(side *term) bool {
				return other.goesWith(side) || (t.isName() || min(side.capitals, other.capitals) < t.capitals-0.1) && f.apartP(side.voices, other.voices) < tApart
			}) {
				sides, covered = append(sides, other), covered+beside[other]
			}
		}
		t.shared = len(sides) > 1 && float64(covered) >= minCover*float64(len(t.voices)) && len(sides) <= 4
	}
}

// besideOf counts the other terms of a term's voices.
func besideOf(t *term) map[*term]int {
	beside := map[*term]int{}
	for _, p := range t.voices {
		for _, other := range p.rising {
			beside[other]++
		}
	}
	return beside
}

func (t *term) marksEventBeside(shared *term, together int) bool {
	return !t.shared && t.surprise >= 11 && float64(together) < 0.9*float64(len(shared.voices))
}

// goesWith reports whether two terms may belong to one event.
func (t *term) goesWith(other *term) bool {
	both := 0
	for _, p := range t.voices {
		if slices.Contains(p.rising, other) {
			both++
		}
	}
	return float64(both) > maxOverlap*float64(min(len(t.voices), len(other.voices))) || spelledAlike(t, other)
}
