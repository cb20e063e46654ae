package stories

import (
	"cmp"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	// Two posts are copies if this share of each one's distinct terms is in the other.
	copyShare = 0.7
	// maxComparisons bounds the posts that one is compared with through one term.
	maxComparisons = 64
)

// A post is one of a sample.
type post struct {
	postlog.Post
	lot                             uint32
	text                            []words.Term
	rising                          []*term  // the rising terms that it has, each once
	wording                         []uint64 // its own distinct terms, in order of their hashes
	short, headline, masked, silent bool
	keys                            []postlog.Key
	first                           *post // the earliest of its copies, or itself
}

// readPosts cuts posts into terms, puts them in order of time, and finds the copies.
func readPosts(stored []postlog.Post) []*post {
	slices.SortFunc(stored, postlog.Compare)
	var scanner words.Scanner
	posts := make([]*post, len(stored))
	for i := range stored {
		p := &post{Post: stored[i], lot: stored[i].Lot(), text: slices.Clone(scanner.Scan(stored[i].Text))}
		wording := scanner.Wording()
		p.wording, p.short, p.first = slices.Compact(slices.Sorted(slices.Values(wording.Terms))), wording.Short, p
		p.headline = isHeadline(p.text)
		posts[i] = p
	}
	findCopies(posts)
	return posts
}

// findCopies links each post to an earlier one that it copies. Two copies must
// share one of their rarest terms, so only such posts are compared.
func findCopies(posts []*post) {
	uses := map[uint64]int{}
	for _, p := range posts {
		for _, hash := range p.wording {
			uses[hash]++
		}
	}
	type counted struct {
		hash uint64
		uses int
	}
	var rarest []counted
	users := map[uint64][]*post{}
	for _, p := range posts {
		if p.short || len(p.wording) == 0 {
			continue
		}
		rarest = rarest[:0]
		for _, hash := range p.wording {
			rarest = append(rarest, counted{hash, uses[hash]})
		}
		slices.SortFunc(rarest, func(a, b counted) int { return cmp.Or(a.uses-b.uses, cmp.Compare(a.hash, b.hash)) })
		for _, t := range rarest[:len(rarest)-neededOf(len(rarest))+1] {
			if t.uses > 1 {
				p.compareWith(users[t.hash])
				users[t.hash] = append(users[t.hash], p)
			}
		}
	}
}

func neededOf(terms int) int { return int(math.Ceil(copyShare*float64(terms) - 1e-9)) }

func (p *post) compareWith(earlier []*post) {
	for i := len(earlier) - 1; p.first == p && i >= max(0, len(earlier)-maxComparisons); i-- {
		if alike(p.wording, earlier[i].wording) {
			p.first = earlier[i].first
		}
	}
}

// alike reports whether two wordings share enough of their terms to be copies.
func alike(a, b []uint64) bool {
	needed := neededOf(max(len(a), len(b)))
	for needed > 0 && needed <= min(len(a), len(b)) {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, needed = a[1:], b[1:], needed-1
		}
	}
	return needed == 0
}

// A voice is a post that is the first with its wording and the first by its author.
type voice struct {
	*post
	// weight is how many voices of the window it stands for.
	weight float64
}

// voicesOf returns the voices of a sample, which has the posts with lots up to a limit.
// A voice that is repeated in the sample stands only for itself, since the
// posts outside the sample that it stands for are mostly its own copies.
func (f *finder) voicesOf(sample []*post, limit uint32) (voices []voice) {
	wordings, authors := map[*post]int{}, map[string]int{}
	for _, p := range sample {
		wordings[p.first]++
		authors[p.Author]++
	}
	for _, p := range sample {
		ofWording, ofAuthor := wordings[p.first], authors[p.Author]
		if p.Author == "" {
			ofAuthor = 1
		}
		if ofWording == 0 || ofAuthor == 0 || p.silent {
			continue
		}
		wordings[p.first], authors[p.Author] = 0, 0
		weight := 1.0
		if ofWording == 1 && ofAuthor == 1 {
			weight = 1 / chanceOf(limit)
		}
		voices = append(voices, voice{p, weight})
	}
	return voices
}

// chanceOf returns the share of all posts whose lots are up to a limit.
func chanceOf(limit uint32) float64 { return float64(limit) / math.MaxUint32 }

// countVoices judges each term again, by its voices and not by its posts.
func (f *finder) countVoices(terms []*term, posts []*post) []*term {
	samples := map[*term][]*post{}
	f.terms = map[postlog.Key]*term{}
	for _, t := range terms {
		f.terms[t.key] = t
	}
	for _, p := range posts {
		p.keys = keysOf(p.text)
		for _, key := range p.keys {
			t := f.terms[key]
			if t == nil {
				continue
			}
			if p.rising = append(p.rising, t); p.lot <= t.limit {
				samples[t] = append(samples[t], p)
			}
		}
	}
	for _, t := range terms {
		f.judgeVoices(t, samples[t])
	}
	terms = strongest(terms)
	for _, t := range terms {
		t.readSpelling()
	}
	for _, p := range posts {
		p.rising = slices.DeleteFunc(p.rising, func(t *term) bool { return t.surprise < tCand })
	}
	return terms
}

func (f *finder) judgeVoices(t *term, sample []*post) {
	sliceOf := func(p *post) int {
		after, _ := slices.BinarySearch(f.starts, tally.MinuteOf(p.Unix)+1)
		return after - 1
	}
	sampled, voices := make([]float64, len(f.starts)), make([]float64, len(f.starts))
	for _, p := range sample {
		sampled[sliceOf(p)] += 1 / chanceOf(t.limit)
	}
	for _, v := range f.voicesOf(sample, t.limit) {
		voices[sliceOf(v.post)] += v.weight * min(tCapw, math.Pow(tLen*f.termsPerPost/float64(len(v.keys)), tLp))
		t.voices = append(t.voices, v.post)
	}
	for i, n := range t.uses {
		voices[i] *= float64(n) / max(1, sampled[i])
	}
	if f.judge(t, voices); len(t.voices) < max(int(tMinV), f.MinVoices) {
		t.surprise = 0
	}
}
