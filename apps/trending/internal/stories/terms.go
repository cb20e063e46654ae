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
	// A term also needs one use for each postsPerUse posts, up to tooFew uses. Fewer would never be surprising
	// enough.
	postsPerUse, tooFew = 4000, 6
	// minUses is the least number of uses, and of voices, that a rising term needs.
	minUses = 3
	// minLift is how many times its usual posts a rising term needs in the whole window. The posts of an
	// hourly bot are concentrated within a window, but do not raise its total.
	minLift = 1.4
	// minSurprise is the least surprise of a rising term.
	minSurprise = 5
	// farBelowThreshold is how far below a story's threshold a term's surprise must be for it not to be
	// sampled.
	farBelowThreshold = 8

	// A run of slices loses some surprise if it has ended, and more if it is long. Otherwise a chance rise in
	// such a run would stay listed for a long time.
	overCost   = 4
	lengthCost = 0.4 // lengthCost is lost each time a run's length grows by a factor of e from plainRun.
	plainRun   = 4

	// About samplePosts posts are looked at for each of the most surprising terms.
	// Campaigns can bring many terms, so the ones after those get a smaller sample.
	sampledTerms, samplePosts = 500, 100
	maxTerms, smallSample     = 2500, 25
)

// A term is a word, a character or a pair of characters that may be rising.
type term struct {
	key    postlog.Key
	uses   []uint32 // uses counts the term's posts in each slice of the window.
	before rate     // before is the term's rate in the baseline.
	// seasonalShare is the least share of posts that have the term at this time of day, or of the hour.
	seasonalShare float64
	expected      float64 // expected is how many posts would usually have the term in the whole window.
	surprise      float64

	// The remaining fields come from the sample.
	limit    uint32 // limit is the sample key up to which the term's posts are in the sample.
	sample   []*post
	voices   []*post // voices holds the independent posts of the sample, in order of time.
	spelling []rune  // spelling is the commonest spelling, in lower case.
	isName   bool
	weight   float64 // weight says how strongly the term ties a post to its cluster.

	shared bool // shared says that the posts of several events use the term.
	// rivals is set if the term marks one of several events that were separated. It holds the terms that mark
	// those events.
	rivals  []*term
	cluster *cluster
}

// lift returns how many times its usual posts the term has in the window.
func (t *term) lift() float64 { return sum(t.uses) / t.expected }

func sum(counts []uint32) (total float64) {
	for _, n := range counts {
		total += float64(n)
	}
	return total
}

// frequentTerms returns the terms that enough of the window's posts use.
func (f *finder) frequentTerms() (terms []*term, err error) {
	posts := float64(f.posts / f.window.Step)
	least := uint32(max(2, min(tooFew, posts/postsPerUse), rarest*posts))
	keys, err := f.source.Frequent(postlog.FrequentQuery{Scope: f.window, Least: least})
	if err != nil {
		return nil, err
	}
	now, err := f.source.Counts(inOrder(f.window, f.starts, keys))
	if err != nil {
		return nil, err
	}
	f.slices, f.postsRead = now.Posts, now.All
	f.termsPerPost = float64(now.Terms) / max(1, sum(now.Posts))
	for i, key := range keys {
		if sum(now.Row(i)) >= float64(least) {
			terms = append(terms, &term{key: key, uses: now.Row(i)})
		}
	}
	return terms, nil
}

// risingTerms returns the terms whose counts of posts are surprising.
func (f *finder) risingTerms() ([]*term, error) {
	terms, err := f.frequentTerms()
	if err != nil {
		return nil, err
	}
	keys := make([]postlog.Key, len(terms))
	for i, t := range terms {
		keys[i] = t.key
	}
	before, err := f.source.Counts(bySeason(f.before, f.Window, keys))
	if err != nil {
		return nil, err
	}
	f.background = sum(before.Posts)
	f.postsRead += before.All
	f.rates = make(map[postlog.Key]float64, len(terms))
	uses := make([]float64, len(f.starts))
	for i, t := range terms {
		t.before, t.seasonalShare = usualOf(before.Row(i), before.Posts), seasonalShareOf(before.Row(i), before.Posts)
		f.rates[t.key] = f.usual(t, t.before).share()
		t.expected = sum(f.slices) * f.rates[t.key]
		if sum(t.uses) < minUses || t.lift() < minLift && !f.thinBaseline() {
			continue
		}
		for slice, n := range t.uses {
			uses[slice] = float64(n)
		}
		t.surprise = f.judge(t, uses)
	}
	terms = slices.DeleteFunc(strongest(terms), func(t *term) bool { return t.surprise < f.threshold()-farBelowThreshold })
	return terms[:min(len(terms), maxTerms)], nil
}

// strongest keeps the terms that are surprising enough. It sorts them by weight,
// or by surprise before they have a weight.
func strongest(terms []*term) []*term {
	terms = slices.DeleteFunc(terms, func(t *term) bool { return t.surprise < minSurprise })
	slices.SortFunc(terms, func(a, b *term) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(b.surprise, a.surprise), cmp.Compare(a.key, b.key))
	})
	return terms
}

// usual returns the rate that a term is expected to have, given its rate elsewhere.
func (f *finder) usual(t *term, elsewhere rate) rate {
	r := elsewhere.smoothed(guessFor(t.key, f.termsPerPost))
	return rate{max(r.uses, t.seasonalShare*r.posts), r.posts}
}

// judge returns a term's surprise in the run of slices where that is greatest,
// given its voices in each slice. A run is compared with the baseline and the
// rest of the window together.
func (f *finder) judge(t *term, voices []float64) (best float64) {
	all := t.before.plus(rate{sum(t.uses), sum(f.slices)})
	for last := range voices {
		var run rate
		var observed float64
		for first := last; first >= 0; first-- {
			run = run.plus(rate{float64(t.uses[first]), float64(f.slices[first])})
			observed += voices[first]
			if observed < minUses-1 || voices[first] == 0 { // A long post counts as less than one voice.
				continue
			}
			s := surprise(rate{observed, run.posts}, f.usual(t, all.minus(run)))
			if s == 0 {
				continue
			}
			if last < len(voices)-1 {
				s -= overCost
			}
			best = max(best, s-lengthCost*math.Log(float64(last-first+1)/plainRun))
		}
	}
	return best
}

// sample fetches posts for each term.
func (f *finder) sample(terms []*term) ([]postlog.Post, error) {
	if len(terms) == 0 {
		return nil, nil
	}
	q, size := postlog.SampleQuery{Scope: f.window}, float64(samplePosts)
	for i, t := range terms {
		if i == sampledTerms {
			size = smallSample
		}
		t.limit = uint32(min(1, size/sum(t.uses)) * math.MaxUint32)
		q.Keys = append(q.Keys, t.key)
		q.Limits = append(q.Limits, t.limit)
	}
	return f.source.Sample(q)
}
