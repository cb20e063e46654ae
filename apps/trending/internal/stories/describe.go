package stories

import (
	"cmp"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	shownSamples = 5
	// Two posts differ much if less than this share of their terms is the same.
	variedShare = 0.4
)

// describe gives a story its terms, its title and its samples.
func (f *finder) describe(s *Story, posts []*post) {
	s.limit = math.MaxUint32
	for i := range s.parts {
		f.choosePhrases(s, &s.parts[i])
	}
	values := f.values(s.cluster)
	representative := mostRepresentative(s, values)
	title, source := chooseTitle(representative, values)
	s.Title, s.titledBy = cmp.Or(s.Title, title, s.Terms[0]), source
	// Posts that differ much come first, as long as they are among the representative ones.
	varied := distinctPosts(representative[:min(len(representative), titlePosts, max(shownSamples, len(representative)/2))], shownSamples, variedShare)
	s.Samples = asStored(distinctPosts(append(varied, representative...), shownSamples, copyShare))

	var sample []*post
	for _, p := range posts {
		if p.sampleKey <= s.limit && s.matches(p) {
			sample = append(sample, p)
		}
	}
	for _, v := range voicesOf(sample, s.limit) {
		s.voiceShare += v.weight * chanceOf(s.limit) / float64(len(sample))
		s.Voices = append(s.Voices, v.Post)
	}
}

func (s *Story) matches(p *post) bool {
	return slices.ContainsFunc(s.patterns, func(pattern postlog.Pattern) bool { return p.has(pattern.Key) && pattern.Phrase.In(p.text) })
}

// values scores how characteristic each term of a story's posts is, from 0 to 1. The score grows with the
// number of posts that have the term, and with how far that number is above usual.
func (f *finder) values(c *cluster) map[postlog.Key]float64 {
	values, best := map[postlog.Key]float64{}, 0.0
	for key, uses := range c.words().uses {
		usual, known := f.rates[key]
		if t := f.terms[key]; t != nil && t.cluster != c && !t.shared {
			usual *= t.lift() // The term is rising with another story.
		}
		if share := (uses - 1) / c.words().size(); known && share > 1.5*usual {
			values[key] = share * math.Log(share/usual)
			best = max(best, values[key])
		}
	}
	for key := range values {
		values[key] /= best
		if key.Shape() == postlog.PairOfCharacters {
			values[key] *= 0.7 // A pair counts less, because the pairs of one word overlap.
		}
	}
	return values
}

// mostRepresentative sorts the voices that have a story's terms. The first ones have many of the story's
// terms, and little else.
func mostRepresentative(s *Story, values map[postlog.Key]float64) []*post {
	posts := slices.DeleteFunc(slices.Clone(s.voices()), func(p *post) bool { return !s.matches(p) })
	scores := map[*post]float64{}
	for _, p := range posts {
		var value float64
		for _, key := range p.keys {
			value += values[key]
		}
		scores[p] = (s.strength(p) + value) / math.Sqrt(1+float64(len(p.keys))/40)
	}
	slices.SortFunc(posts, func(a, b *post) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), postlog.Compare(a.Post, b.Post))
	})
	return posts
}

// distinctPosts returns the first n posts that may be shown, of which no two are
// by one author or have a share of their terms in common.
func distinctPosts(posts []*post, n int, share float64) (chosen []*post) {
	for _, p := range posts {
		repeats := func(other *post) bool {
			return p.first == other.first || p.Author != "" && p.Author == other.Author || alike(p.wording, other.wording, share)
		}
		if len(chosen) < n && !p.masked && !p.excluded && !slices.ContainsFunc(chosen, repeats) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

func asStored(posts []*post) (stored []postlog.Post) {
	for _, p := range posts {
		stored = append(stored, p.Post)
	}
	return stored
}

func (p *post) has(key postlog.Key) bool {
	_, found := slices.BinarySearch(p.keys, key)
	return found
}

func keysOf(text []words.Term) []postlog.Key {
	keys := make([]postlog.Key, len(text))
	for i, use := range text {
		keys[i] = postlog.KeyOf(use)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
