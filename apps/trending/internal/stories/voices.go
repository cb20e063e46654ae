package stories

import (
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A long post has many terms by chance, so it is weaker evidence for each. Above longPost times the usual
// number of terms, its worth falls by the power longPostPower.
const longPost, longPostPower = 1.5, 0.4

// worthOfCopies returns what one voice is worth if several people post it. Copies
// add a little, and a term still needs several voices. With no background, how
// often a text was posted is almost the only evidence.
func (f *finder) worthOfCopies(posts float64) float64 {
	const most = 2.5
	if f.thinBaseline() {
		return math.Sqrt(posts)
	}
	return min(most, 1+math.Log(posts)/2)
}

// A voice is a post that is the first with its wording and the first by its author.
type voice struct {
	*post
	// weight is how many voices of the window it stands for.
	weight float64
	copies []*post // copies holds the post's copies by other authors.
}

// voicesOf returns the voices of a sample, which has the posts with sample keys up to a limit.
// A voice that is repeated in the sample stands only for itself, since the
// posts outside the sample that it stands for are mostly its own copies.
func voicesOf(sample []*post, limit uint32) (voices []voice) {
	wordings, authors := map[*post]int{}, map[string]int{}
	for _, p := range sample {
		wordings[p.first]++
		authors[p.Author]++
	}
	heard, indexes := map[string]bool{}, map[*post]int{}
	for _, p := range sample {
		if p.excluded || heard[p.Author] {
			continue
		}
		heard[p.Author] = p.Author != ""
		if index, found := indexes[p.first]; found {
			voices[index].copies = append(voices[index].copies, p)
			continue
		}
		v := voice{post: p, weight: 1}
		if wordings[p.first] == 1 && (p.Author == "" || authors[p.Author] == 1) {
			v.weight = 1 / chanceOf(limit)
		}
		indexes[p.first] = len(voices)
		voices = append(voices, v)
	}
	return voices
}

// chanceOf returns the share of all posts whose sample keys are up to a limit.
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
			p.rising = append(p.rising, t)
			if p.sampleKey <= t.limit {
				samples[t] = append(samples[t], p)
			}
		}
	}
	for _, t := range terms {
		f.judgeVoices(t, samples[t])
	}
	terms = strongest(terms)
	for _, t := range terms {
		f.readForm(t)
	}
	terms = strongest(terms)
	for _, p := range posts {
		p.rising = slices.DeleteFunc(p.rising, func(t *term) bool { return t.surprise < minSurprise })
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
	for _, v := range voicesOf(sample, t.limit) {
		worth := min(1, math.Pow(longPost*f.termsPerPost/float64(len(v.keys)), longPostPower))
		posts := float64(1 + len(v.copies))
		worth *= v.weight * f.worthOfCopies(posts)
		for _, p := range append(v.copies, v.post) {
			voices[sliceOf(p)] += worth / posts
		}
		t.voices = append(t.voices, v.post)
	}
	t.sample = sample
	for i, n := range t.uses {
		voices[i] *= float64(n) / max(1, sampled[i])
	}
	t.surprise = 0
	if len(t.voices) >= minUses {
		t.surprise = f.judge(t, voices)
	}
}
