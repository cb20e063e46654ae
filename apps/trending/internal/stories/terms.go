package stories

import (
	"cmp"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

const (
	// rarest is the least share of a window's posts that a term needs.
	rarest = 1.0 / 25_000
	// maxTerms is how many of the most surprising terms are looked at in their posts.
	maxTerms = 600
	// samplePosts is about how many posts of each are looked at.
	samplePosts = 100
)

// A term is one that may be rising.
type term struct {
	key      postlog.Key
	uses     []uint32 // in each slice of the window
	before   rate     // in the baseline
	daily    float64  // the least share of posts that it has at this time of day
	surprise float64
	observed float64 // its voices where it is most surprising
	expected float64 // its posts in the whole window

	limit            uint32  // its posts with lots up to this one are in the sample
	voices           []*post // of those, the independent ones
	shared           bool    // two stories use it
	cluster          *cluster
	spelling         []rune
	capitals, weight float64
}

// lift returns how many times its usual posts the term has in the window.
func (t *term) lift() float64 { return sum(t.uses) / t.expected }

func sum(counts []uint32) (total float64) {
	for _, n := range counts {
		total += float64(n)
	}
	return total
}

// risingTerms returns the terms whose counts of posts are surprising.
func (f *finder) risingTerms() ([]*term, error) {
	least := uint32(max(2, rarest*float64(f.Posts/f.window.Step)))
	keys, err := f.source.Frequent(postlog.FrequentQuery{Scope: f.window, Least: least})
	if err != nil {
		return nil, err
	}
	now, err := f.source.Counts(inOrder(f.window, f.starts, keys))
	if err != nil {
		return nil, err
	}
	var frequent []postlog.Key
	var terms []*term
	for i, key := range keys {
		if sum(now.Row(i)) >= float64(least) {
			frequent, terms = append(frequent, key), append(terms, &term{key: key, uses: now.Row(i)})
		}
	}
	before, err := f.source.Counts(byTimeOfDay(f.before, f.Window, frequent))
	if err != nil {
		return nil, err
	}
	f.bar = tList + math.Log(float64(max(100, len(terms)))/1000)*tSlope
	f.postsRead = now.All + before.All
	f.slices, f.background = now.Posts, sum(before.Posts)
	f.termsPerPost = float64(now.Terms) / max(1, sum(now.Posts))
	f.rates = map[postlog.Key]float64{}
	var voices [maxSlices]float64
	for i, t := range terms {
		row := before.Row(i)
		t.before = rate{sum(row), f.background}
		// Only what is clearly above chance counts as a daily habit.
		same := float64(row[sameTimes])
		t.daily = max(0, same-math.Sqrt(same)-1) / max(1, float64(before.Posts[sameTimes]))
		for slice, n := range t.uses {
			voices[slice] = float64(n)
		}
		f.judge(t, voices[:len(t.uses)])
		f.rates[t.key] = t.expected / sum(f.slices)
	}
	terms = strongest(terms)
	return terms[:min(len(terms), maxTerms)], nil
}

// strongest keeps the terms that are surprising enough, the most surprising first.
func strongest(terms []*term) []*term {
	terms = slices.DeleteFunc(terms, func(t *term) bool { return t.surprise < tCand })
	slices.SortFunc(terms, func(a, b *term) int { return cmp.Or(cmp.Compare(b.surprise, a.surprise), cmp.Compare(a.key, b.key)) })
	return terms
}

// judge finds the run of slices in which a term's voices are most surprising.
// Each run is compared with the baseline and the rest of the window together.
func (f *finder) judge(t *term, voices []float64) {
	guess, all := guessFor(t.key, f.termsPerPost), t.before.plus(rate{sum(t.uses), sum(f.slices)})
	usualOf := func(r rate) rate {
		r = r.smoothed(guess)
		return rate{max(r.uses, t.daily*r.posts), r.posts}
	}
	usual := usualOf(t.before)
	t.surprise, t.observed, t.expected = 0, 0, sum(f.slices)*usual.uses/usual.posts
	if sum(t.uses) < tMinV {
		return
	}
	for last := range voices {
		penalty := 0.0
		if last < len(voices)-1 {
			penalty = tOld
		}
		var run rate
		var observed float64
		for first := last; first >= 0; first-- {
			run = run.plus(rate{float64(t.uses[first]), float64(f.slices[first])})
			observed += voices[first]
			if observed < tMinO || voices[first] == 0 {
				continue
			}
			if s := surprise(rate{observed, run.posts}, usualOf(all.minus(run))) - penalty - tLong*math.Log(float64(last-first+1)/4); s > t.surprise {
				t.surprise, t.observed = s, observed
			}
		}
	}
}

// sample fetches posts for each term.
func (f *finder) sample(terms []*term) ([]postlog.Post, error) {
	if len(terms) == 0 {
		return nil, nil
	}
	q := postlog.SampleQuery{Scope: f.window}
	for _, t := range terms {
		t.limit = uint32(min(1, samplePosts/sum(t.uses)) * math.MaxUint32)
		q.Keys, q.Limits = append(q.Keys, t.key), append(q.Limits, t.limit)
	}
	return f.source.Sample(q)
}
