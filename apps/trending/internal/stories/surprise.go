package stories

import (
	"math"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

const (
	// reliablePosts is how many other posts it takes to learn which words are common.
	reliablePosts = 200
	// smoothing is how many uses every term is credited with, so that a term that was never seen before has a
	// finite surprise.
	smoothing = 0.5
	// steadiness says how far a term's rate varies at random: by 1/√steadiness of itself.
	steadiness = 25
	// leastRise is how many times its usual uses a term needs to have any surprise.
	leastRise = 1.8
)

// usualShare is the share of all text that a common term of each shape may have. Short words are the common
// ones in every language. It is used when there is no background.
var usualShare = [...]float64{
	postlog.PairOfCharacters: 0.0002, postlog.ShortWord: 0.03, postlog.MiddleWord: 0.006, postlog.LongWord: 0.0015,
}

// A rate is how many of some posts use a term.
type rate struct{ uses, posts float64 }

func (r rate) plus(other rate) rate  { return rate{r.uses + other.uses, r.posts + other.posts} }
func (r rate) minus(other rate) rate { return rate{r.uses - other.uses, r.posts - other.posts} }

func (r rate) share() float64 { return r.uses / r.posts }

// smoothed returns the rate to expect. If the rate is based on too few posts, it fills in the missing posts
// with a guessed share, or with the share that the few posts clearly show.
func (r rate) smoothed(guess float64) rate {
	lacking := reliablePosts - r.posts
	if lacking <= 0 {
		return rate{r.uses + smoothing, r.posts}
	}
	guess = max(guess, (r.uses-math.Sqrt(r.uses))/max(1, r.posts))
	return rate{r.uses + smoothing + guess*lacking, reliablePosts}
}

// guessFor returns the share of posts that a common term of a shape may be in.
func guessFor(key postlog.Key, termsPerPost float64) float64 {
	return 1 - math.Exp(-usualShare[key.Shape()]*termsPerPost)
}

// surprise returns minus the logarithm of the chance that a term has its
// uses now, or more, if it has its usual rate. The distribution is the negative binomial.
// It allows for how few uses the usual rate was measured from, and for a rate
// that varies at random.
func surprise(now, usual rate) float64 {
	expected := now.posts * usual.share()
	if now.uses < leastRise*expected || expected == 0 {
		return 0
	}
	o, shape := now.uses, 1/(1/usual.uses+1.0/steadiness)
	p := expected / (expected + shape)
	exactly := logGamma(o+shape) - logGamma(shape) - logGamma(o+1) + o*math.Log(p) + shape*math.Log1p(-p)
	// The chances of more uses fall about as a geometric series does.
	ratio := p * max(1, (o+shape)/(o+1))
	return max(0, math.Log1p(-ratio)-exactly)
}

func logGamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}
