package bngram

import (
	"slices"
	"time"

	"github.com/gust-stream/gust/bench/internal/breakouts"
)

// A Trial is a choice of settings with its result.
type Trial struct {
	Settings Settings
	Result   breakouts.Result
}

// better prefers the higher harmonic mean of precision and recall, and then the shorter delay.
func (t Trial) better(other Trial) bool {
	mean := func(r breakouts.Result) float64 {
		return 2 * r.Precision() * r.Recall() / max(1, r.Precision()+r.Recall())
	}
	if a, b := mean(t.Result), mean(other.Result); a != b {
		return a > b
	}
	return t.Result.Delay() < other.Result.Delay()
}

var (
	firstSettings = Settings{Slot: 30 * time.Minute, History: 4, Shortest: 1, Longest: 3, StopWords: 300, Boost: 1.5, Grams: 50, Similarity: 0.5}

	// Each of the parameters returns the variants of the given settings that differ only in that parameter.
	parameters = []func(Settings) []Settings{
		vary(func(s *Settings, n int) { s.StopWords = n }, 0, 100, 300, 1000, 3000, 10_000),
		vary(func(s *Settings, least float64) { s.Similarity = least }, 0.02, 0.05, 0.1, 0.25, 0.5),
		vary(func(s *Settings, minutes time.Duration) { s.Slot = minutes * time.Minute }, 10, 20, 30, 45, 60),
		vary(func(s *Settings, n [2]int) { s.Shortest, s.Longest = n[0], n[1] }, [][2]int{{1, 1}, {1, 2}, {1, 3}, {2, 2}, {2, 3}, {3, 3}}...),
		vary(func(s *Settings, n int) { s.History = n }, 1, 2, 4, 8, 24),
		vary(func(s *Settings, boost float64) { s.Boost = boost }, 1, 1.5, 2, 3),
		vary(func(s *Settings, n int) { s.Grams = n }, 5, 10, 25, 50, 100),
	}

	floors = []float64{3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 25}
)

func vary[T any](set func(*Settings, T), values ...T) func(Settings) []Settings {
	return func(s Settings) (list []Settings) {
		for _, value := range values {
			set(&s, value)
			list = append(list, s)
		}
		return list
	}
}

// Search changes one parameter at a time until none improves the result. It tunes
// on the feed that it scores, which favours the baseline. If extended is set, the
// method also skips repeats and gets a floor, so that a quiet hour can list nothing.
func Search(f *breakouts.Feed, extended bool) (Trial, error) {
	x, scorer := newIndex(f.Posts, extended), breakouts.NewScorer(f)
	current, floors := firstSettings, floors
	current.SkipRepeats = extended
	if !extended {
		floors = []float64{0}
	}
	best, tried := Trial{Settings: current}, map[Settings]bool{}
	for improved := true; improved; {
		improved = false
		for _, neighbours := range parameters {
			for _, s := range neighbours(current) {
				if tried[s] {
					continue
				}
				tried[s] = true
				trial, err := x.try(scorer, s, floors)
				if err != nil {
					return best, err
				}
				if trial.better(best) {
					best, current, improved = trial, s, true
				}
			}
		}
	}
	return best, nil
}

// Score runs the method with some settings.
func Score(f *breakouts.Feed, s Settings) (breakouts.Result, error) {
	trial, err := newIndex(f.Posts, s.SkipRepeats).try(breakouts.NewScorer(f), s, []float64{s.Floor})
	return trial.Result, err
}

// try returns the trial of some settings with the best floor. The floors share the lists.
func (x *index) try(scorer *breakouts.Scorer, s Settings, floors []float64) (best Trial, err error) {
	lists := map[time.Time][]breakouts.Listing{}
	for i, floor := range floors {
		trial := Trial{Settings: s}
		trial.Settings.Floor = floor
		trial.Result, err = scorer.Score(func(at time.Time) ([]breakouts.Listing, error) {
			if i == 0 {
				lists[at] = x.list(s, at)
			}
			return slices.DeleteFunc(slices.Clone(lists[at]), func(l breakouts.Listing) bool { return l.Score < floor }), nil
		})
		if err != nil {
			return best, err
		}
		if i == 0 || trial.better(best) {
			best = trial
		}
	}
	return best, nil
}
