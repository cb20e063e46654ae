package tally

import "math"

const (
	// dailyVariation is how many times its usual size a crowd may reach only because of the time of day.
	// Growth beyond that is a surge.
	dailyVariation = 4
	// reliableCrowd is how many voices a baseline needs to show the topics' shares.
	reliableCrowd = 30
)

// Growth compares the crowd of a window with that of its baseline.
type Growth struct {
	// Crowd counts the voices in the window, and UsualCrowd sums the voices of the baseline.
	Crowd, UsualCrowd int64
	// Pieces is how many windows' worth of the baseline have posts. Empty pieces
	// are left out, so a feed that resumes after a gap does not seem to surge.
	Pieces float64
}

// NewGrowth returns the growth of a window's crowd. Its baseline has usualCrowd
// voices, in activePieces pieces that are not empty and are up to step long.
func NewGrowth(crowd, usualCrowd, activePieces int64, baseline Span, step int64) Growth {
	pieces := min(float64(activePieces), float64(baseline.Len())/float64(step))
	return Growth{Crowd: crowd, UsualCrowd: usualCrowd, Pieces: pieces}
}

// Scale returns the factor from a topic's voices in the baseline to those that
// are expected in the window. UsualCrowd must not be zero.
//
// A topic is expected to keep its share of the crowd. A surge is the exception
// in two cases. If the topic is most of the crowd, the surge is the topic's own.
// If the baseline has few voices, it does not show the topic's share. Both reduce the
// part of the surge that the topic is expected to follow.
//
// Scale never grows with observed, which ranking relies on.
func (g Growth) Scale(observed int64) float64 {
	scale := float64(g.Crowd) / float64(g.UsualCrowd)
	surge := scale * g.Pieces / dailyVariation
	if surge <= 1 {
		return scale
	}
	others := max(0, 1-float64(observed)/float64(g.Crowd))
	trust := min(1, 2*others) * min(1, float64(g.UsualCrowd)/reliableCrowd)
	return scale / math.Pow(surge, 1-trust)
}
