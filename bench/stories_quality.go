package main

import (
	"cmp"
	"flag"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/bench/internal/bngram"
	"github.com/gust-stream/gust/bench/internal/breakouts"
)

var _ = register(
	benchmark{name: "stories-quality", long: true, run: withRealPosts("breakouts", benchQuality, "cmd/gust")},
	benchmark{name: "stories-quality-rearranged", long: true, run: withRealPosts("rearranged breakouts", benchRearranged, "cmd/gust")},
	benchmark{name: "stories-quality-bngram", long: true, run: withRealPosts("BNgram", benchBNgram)},
)

var (
	rearrangeSeed = flag.Uint64("seed", 1, "rearrange the breakout feeds with this `number`")
	keepFeeds     = flag.String("keep", "", "keep the rearranged feeds and their truth in this `folder`")
)

// benchQuality scores stories, and tags alone, on a feed of planted events.
func benchQuality(r *report, w workDir, l language) error {
	path, err := l.breakoutsPath()
	if err != nil {
		return err
	}
	results, err := w.score(path, (*trendingProcess).storiesAt, (*trendingProcess).tagsAt)
	if err != nil {
		return err
	}
	ours := results[0]
	r.notUnder(fmt.Sprintf("breakouts in %s: precision of %d listings", l.name, ours.Listed), "%", ours.Precision(), l.precision)
	r.notUnder(fmt.Sprintf("  recall of %d events", ours.Events), "%", ours.Recall(), l.recall)
	r.notOver("  mean delay", "min", ours.Delay(), l.delay)
	r.remark("  tags alone (no planted post has one)", results[1].String())
	return nil
}

// benchRearranged shows whether the results depend on the feed's rate or order.
func benchRearranged(r *report, w workDir, l language) error {
	original, err := l.breakouts()
	if err != nil {
		return err
	}
	folder, err := filepath.Abs(cmp.Or(*keepFeeds, string(w)))
	if err != nil {
		return err
	}
	return scoreRearranged(r, "stories in "+l.name, original, func(f *breakouts.Feed, name string) (breakouts.Result, error) {
		path := filepath.Join(folder, l.code+"-"+name+".jsonl.gz")
		if err := f.Write(path); err != nil {
			return breakouts.Result{}, err
		}
		results, err := w.score(path, (*trendingProcess).storiesAt)
		if err != nil {
			return breakouts.Result{}, err
		}
		return results[0], nil
	})
}

// scoreRearranged prints a row for each rate, with the results of that rate's feeds added up.
func scoreRearranged(r *report, detector string, original *breakouts.Feed, score func(f *breakouts.Feed, name string) (breakouts.Result, error)) error {
	for _, perHour := range []int{80, 200, 600, 2000} {
		feeds, err := original.Rearrange(perHour, *rearrangeSeed)
		if err != nil {
			return err
		}
		var sum breakouts.Result
		for i, f := range feeds {
			result, err := score(f, fmt.Sprintf("%d-%d", perHour, i+1))
			if err != nil {
				return err
			}
			sum = sum.Plus(result)
		}
		r.remark(fmt.Sprintf("%s, rearranged at %d an hour", detector, perHour), sum.String())
	}
	return nil
}

// benchBNgram tunes the baseline on the feed itself. The rearranged feeds show
// how its better form does with those settings unchanged.
func benchBNgram(r *report, _ workDir, l language) error {
	original, err := l.breakouts()
	if err != nil {
		return err
	}
	var best bngram.Trial
	for i, variant := range []string{"as published", "with no repeats and a floor"} {
		if best, err = bngram.Search(original, i > 0); err != nil {
			return err
		}
		r.remark("BNgram in "+l.name+", "+variant, best.Result.String())
		r.remark("  its best settings", fmt.Sprintf("%+v", best.Settings))
	}
	return scoreRearranged(r, "  the same", original, func(f *breakouts.Feed, _ string) (breakouts.Result, error) {
		return bngram.Score(f, best.Settings)
	})
}

// score serves a feed with default settings, and scores each way to ask it.
func (w workDir) score(path string, detectors ...func(*trendingProcess, time.Time) ([]breakouts.Listing, error)) (results []breakouts.Result, err error) {
	f, err := breakouts.Read(path)
	if err != nil {
		return nil, err
	}
	s, err := w.serve(path)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	if err := s.awaitPosts(len(f.Posts), false); err != nil {
		return nil, err
	}
	scorer := breakouts.NewScorer(f)
	for _, detect := range detectors {
		result, err := scorer.Score(func(at time.Time) ([]breakouts.Listing, error) { return detect(s, at) })
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (s *trendingProcess) storiesAt(at time.Time) (list []breakouts.Listing, err error) {
	var answer storyList
	err = s.call("stories", map[string]any{"n": breakouts.Top, "window": "1h", "at": at}, &answer)
	for _, story := range answer.Stories {
		list = append(list, breakouts.Listing{Title: story.Title, Samples: story.Samples.texts()})
	}
	return list, err
}

// tagsAt lists the rising topics, each with its newest sample posts.
func (s *trendingProcess) tagsAt(at time.Time) (list []breakouts.Listing, err error) {
	var rising trending.Answer
	if err := s.call("trending", map[string]any{"n": breakouts.Top, "window": "1h", "at": at, "by": "rising"}, &rising); err != nil {
		return nil, err
	}
	for _, t := range rising.Topics {
		var topic struct{ Recent samplePosts }
		if err := s.call("topic", map[string]any{"topic": t.Topic, "window": "1h", "at": at, "details": true}, &topic); err != nil {
			return nil, err
		}
		list = append(list, breakouts.Listing{Title: t.Label, Samples: topic.Recent.texts()})
	}
	return list, nil
}
