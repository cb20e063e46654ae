package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/feed"
)

var _ = register(benchmark{name: "trending-rising", long: true, run: benchRising})

// The trial: after a week of history, each ranking gives its top five for the
// last hour, every two minutes for a day.
const (
	trialWeek   = 7 * 24 * 60
	trialDay    = 24 * 60
	trialWindow = 60
	trialStep   = 2
	trialList   = 5
)

var (
	trialStart = time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)
	// The ranking's constants were not tuned on these.
	trialSeeds = []uint64{48101, 48102, 48103}
)

func trialTime(minute int) time.Time { return trialStart.Add(time.Duration(minute) * time.Minute) }

// A ranking lists topics for the window that ends at a minute of the trial.
type ranking func(end int) ([]string, error)

func benchRising(r *report) error {
	names := []string{"ours", "raw counts", "Mastodon, day against day", "Mastodon, hour against hour", "Mastodon, hour against week"}
	scores := make([]rankingScore, len(names))
	for _, seed := range trialSeeds {
		if err := trial(seed, scores); err != nil {
			return err
		}
	}
	ours, rivals := scores[0], scores[1:]
	best := func(result func(rankingScore) float64) float64 {
		return result(slices.MaxFunc(rivals, func(a, b rankingScore) int { return cmp.Compare(result(a), result(b)) }))
	}
	r.atLeast("rising: precision, against the best rival", "%", ours.precision(), best(rankingScore.precision), 1)
	r.atLeast("rising: recall, against the best rival", "%", ours.recall(), best(rankingScore.recall), 1)
	r.atMost("rising: mean delay, against the best rival", "min", ours.delay(), -best(func(v rankingScore) float64 { return -v.delay() }), 1)
	for i, v := range rivals {
		r.note("  "+names[i+1]+": precision", "%", v.precision())
		r.note("  "+names[i+1]+": recall", "%", v.recall())
		r.note("  "+names[i+1]+": mean delay", "min", v.delay())
	}
	for _, share := range slices.Sorted(maps.Keys(ours.planted)) {
		r.note(fmt.Sprintf("  ours: recall of bursts at %g%% of posts", 100*share), "%", 100*ours.found[share]/ours.planted[share])
	}
	return nil
}

func trial(seed uint64, scores []rankingScore) error {
	f, ctx := feed.New(feed.Config{Seed: seed, Start: trialStart, Rate: 1}), context.Background()
	pipeOut, pipe := io.Pipe()
	defer func() { _ = pipeOut.Close() }()
	uses := make(accounts, trialWeek+trialDay)
	go func() { _ = pipe.CloseWithError(uses.record(f, pipe)) }()
	app, err := trending.New(ctx, trending.Config{Sources: []string{"-"}, Stdin: pipeOut, Syntax: "hashtag", Once: true})
	if err != nil {
		return err
	}
	run, err := worker.Start(ctx, app.Topology(), worker.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = run.Close() }()
	if err := run.Wait(); err != nil {
		return err
	}
	ask := func(by string) ranking {
		return func(end int) (list []string, err error) {
			answer, err := app.Rank(ctx, run, trending.Request{N: new(trialList), By: by, Window: "1h", At: trialTime(end).Format(time.RFC3339)})
			for _, t := range answer.Topics {
				list = append(list, t.Topic)
			}
			return list, err
		}
	}
	rankings := []ranking{ask("rising"), ask("posts"), uses.mastodon(trialDay, 1), uses.mastodon(trialWindow, 1), uses.mastodon(trialWindow, 7*24)}
	for i, rank := range rankings {
		if err := scores[i].judge(f, rank); err != nil {
			return err
		}
	}
	return nil
}

// accounts holds who used which topic, by minute.
type accounts [][]use

type use struct{ topic, author string }

var trialTag = regexp.MustCompile(`#([\pL\pN_]+)`)

// record reads the feed into a, and writes it as JSON Lines.
func (a accounts) record(f *feed.Feed, w io.Writer) error {
	encoder, end := json.NewEncoder(w), trialTime(len(a))
	for reader := f.Read(feed.Position{}); reader.Peek().Before(end); {
		post := reader.Next()
		minute := post.Time.Sub(trialStart) / time.Minute
		for _, tag := range trialTag.FindAllStringSubmatch(post.Text, -1) {
			a[minute] = append(a[minute], use{strings.ToLower(tag[1]), post.Author})
		}
		if err := encoder.Encode(post); err != nil {
			return err
		}
	}
	return nil
}

// distinct counts each topic's accounts in the minutes [from, to).
func (a accounts) distinct(from, to int) map[string]float64 {
	seen, counts := map[use]bool{}, map[string]float64{}
	for _, uses := range a[max(0, from):max(0, to)] {
		for _, u := range uses {
			if !seen[u] {
				seen[u] = true
				counts[u.topic]++
			}
		}
	}
	return counts
}

// mastodon scores (observed − expected)² / expected over distinct accounts, from
// five accounts on, with an expectation of at least one. Mastodon compares the
// calendar day so far with the day before. The variants with a shorter period
// give its formula a sliding window like ours, and the mean of earlier periods.
func (a accounts) mastodon(period, earlier int) ranking {
	// usual caches each topic's mean over the earlier periods. Its key is the end of those periods.
	usual := map[int]map[string]float64{}
	return func(end int) ([]string, error) {
		from := end - period
		if period == trialDay {
			from = (end - 1) / period * period
		}
		before := from
		if earlier > 1 {
			before = from / period * period
		}
		if usual[before] == nil {
			usual[before] = map[string]float64{}
			for i := range earlier {
				for topic, n := range a.distinct(before-(i+1)*period, before-i*period) {
					usual[before][topic] += n / float64(earlier)
				}
			}
		}
		scores := map[string]float64{}
		for topic, observed := range a.distinct(from, end) {
			if expected := max(1, usual[before][topic]); observed >= 5 && observed > expected {
				scores[topic] = (observed - expected) * (observed - expected) / expected
			}
		}
		list := slices.SortedFunc(maps.Keys(scores), func(x, y string) int {
			return cmp.Or(cmp.Compare(scores[y], scores[x]), strings.Compare(x, y))
		})
		return list[:min(len(list), trialList)], nil
	}
}

// A rankingScore adds up how a ranking did.
type rankingScore struct {
	// A listing is right if a burst of its topic overlaps the last hour.
	listed, right float64
	// planted and found count bursts by size. A burst is found if it is listed while it lasts.
	planted, found map[float64]float64
	// waited is the sum of the minutes until each burst was listed, or until it ended if it never was.
	waited float64
}

func (v *rankingScore) judge(f *feed.Feed, rank ranking) error {
	if v.planted == nil {
		v.planted, v.found = map[float64]float64{}, map[float64]float64{}
	}
	lists := map[int][]string{}
	for end := trialWeek + trialStep; end <= trialWeek+trialDay; end += trialStep {
		list, err := rank(end)
		if err != nil {
			return err
		}
		lists[end] = list
		bursts := f.Bursts(trialTime(end-trialWindow), trialTime(end))
		for _, topic := range list {
			v.listed++
			if slices.ContainsFunc(bursts, func(b feed.Burst) bool { return b.Topic == topic }) {
				v.right++
			}
		}
	}
	first, last := trialTime(trialWeek), trialTime(trialWeek+trialDay)
	for _, b := range f.Bursts(first, last) {
		if b.Start.Before(first) || b.End.After(last) {
			continue
		}
		start, end := int(b.Start.Sub(trialStart)/time.Minute), int(b.End.Sub(trialStart)/time.Minute)
		at := start + 1
		for at < end && !slices.Contains(lists[at], b.Topic) {
			at++
		}
		v.planted[b.Share]++
		v.waited += float64(at - start)
		if at < end {
			v.found[b.Share]++
		}
	}
	return nil
}

func total(bySize map[float64]float64) (sum float64) {
	for _, n := range bySize {
		sum += n
	}
	return sum
}

func (v rankingScore) precision() float64 { return 100 * v.right / v.listed }
func (v rankingScore) recall() float64    { return 100 * total(v.found) / total(v.planted) }
func (v rankingScore) delay() float64     { return v.waited / total(v.planted) }
