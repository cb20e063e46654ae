package stories

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
)

func (f *finder) group(terms []*term, posts []*post) []*Story {
	for _, t := range terms {
		t.readSpelling()
		t.weight = math.Pow(t.surprise, tPow)
		if t.key.Shape() == postlog.ShortWord && !t.isName() {
			t.weight *= tShort
		}
	}
	f.markShared(terms)
	var stories []*Story
	for _, t := range terms {
		if t.shared {
			if Debug {
				fmt.Println("shared", string(t.spelling))
			}
			continue
		}
		s := newStory(t)
		if home, link := f.closest(s, stories); link >= tAttach {
			home.absorb(s)
		} else if t.surprise >= tSeed {
			stories = append(stories, s)
		} else {
			t.story = nil
		}
	}
	stories = merge(stories, func(s *Story, stronger []*Story) *Story {
		if home, link := f.closest(s, stronger); link >= tMerge {
			if Debug {
				fmt.Println("link", string(s.terms[0].spelling), string(home.terms[0].spelling), link)
			}
			return home
		}
		for _, o := range stronger {
			for _, a := range s.terms {
				for _, b := range o.terms {
					if a.weight >= s.top/3 && b.weight >= o.top/3 && spelledAlike(a, b) && a.isName() == b.isName() && (a.isName() || s.terms[0] == a && o.terms[0] == b) {
						return o
					}
				}
			}
		}
		return nil
	})
	for _, s := range stories {
		f.weigh(s)
	}
	stories = slices.DeleteFunc(stories, func(s *Story) bool { return s.evidence < f.bar-tH })
	slices.SortStableFunc(stories, func(a, b *Story) int { return cmp.Compare(b.evidence, a.evidence) })
	stories = merge(stories, func(s *Story, stronger []*Story) (home *Story) {
		best := 1.0
		for _, o := range stronger {
			if namesDiffer(s, o) || f.apart(s, o) > tVeto {
				continue
			}
			a := (f.affinity(s, o) - tT*f.apart(s, o)) / (tB + tC*math.Pow(float64(len(s.voiceSet())), tD))
			if Debug {
				fmt.Printf("aff %s(%d) %s %.1f t %.1f\n", string(s.terms[0].spelling), len(s.voiceSet()), string(o.terms[0].spelling), f.affinity(s, o), f.apart(s, o))
			}
			if a > best {
				home, best = o, a
			}
		}
		return home
	})
	for _, s := range stories {
		f.weigh(s)
	}
	stories = slices.DeleteFunc(stories, func(s *Story) bool { return s.evidence < f.bar || s.terms[0].surprise < tLead })
	slices.SortStableFunc(stories, func(a, b *Story) int { return cmp.Compare(b.evidence, a.evidence) })
	for _, s := range stories {
		s.terms[0].leads = true
	}
	return stories
}

func merge(stories []*Story, homeOf func(s *Story, stronger []*Story) *Story) []*Story {
	for changed := true; changed; {
		changed = false
		for i := 1; i < len(stories); i++ {
			if home := homeOf(stories[i], stories[:i]); home != nil {
				home.absorb(stories[i])
				stories, i, changed = slices.Delete(stories, i, i+1), i-1, true
			}
		}
	}
	return stories
}

func newStory(t *term) *Story {
	t.story = &Story{terms: []*term{t}, top: t.weight}
	return t.story
}

func (s *Story) strength(p *post) (sum float64) {
	for _, t := range p.rising {
		if t.story == s {
			sum += t.weight
		}
	}
	return min(1, sum/s.top)
}

// specific reports whether most of a term's uses are above its usual level.
func (t *term) specific() bool { return sum(t.uses) >= 2*t.expected }

// excess returns the share of a term's uses that are above its usual level.
func (t *term) excess() float64 { return max(0.3, 1-t.expected/sum(t.uses)) }

func (f *finder) closest(s *Story, others []*Story) (home *Story, link float64) {
	posts := s.voiceSet()
	for _, other := range others {
		var both, own, theirs, n float64
		for _, p := range posts {
			a, b := s.strength(p), other.strength(p)
			own += a
			both += a * b
			if b > 0 {
				n++
			}
		}
		if n < 2 {
			continue
		}
		var mass float64
		for _, p := range other.voiceSet() {
			theirs += other.strength(p)
			mass += float64(len(p.text))
		}
		{
			c := min(0.5, mass/chanceOf(other.terms[0].limit)/(sum(f.slices)*f.termsPerPost))
			m := float64(len(posts))
			sig := n * math.Log(n/m/c)
			if n < m {
				sig += (m - n) * math.Log((1-n/m)/(1-c))
			}
			if n/m < c || sig < tSig && n < 0.9*m && c < 0.1 {
				continue
			}
		}
		theirs /= chanceOf(other.terms[0].limit)
		scale := chanceOf(s.terms[0].limit)
		own, both = own/scale, both/scale
		chance := min(0.5, max(own, theirs)/sum(f.slices))
		if l := (both/min(own, theirs) - chance) / (1 - chance) / s.terms[0].excess(); l > link {
			home, link = other, l
		}
	}
	return home, link
}

func (s *Story) voiceSet() []*post {
	if s.voices != nil {
		return s.voices
	}
	seen := map[*post]bool{}
	for i, t := range s.terms {
		if i > 0 && !t.specific() {
			continue
		}
		for _, p := range t.voices {
			if !seen[p] {
				seen[p] = true
				s.voices = append(s.voices, p)
			}
		}
	}
	return s.voices
}

func (s *Story) absorb(other *Story) {
	for _, t := range other.terms {
		t.story = s
	}
	s.terms, s.top, s.voices, s.vocabulary = strongest(append(s.terms, other.terms...)), max(s.top, other.top), nil, nil
}

func (s *Story) vocab() map[postlog.Key]float64 {
	if s.vocabulary == nil {
		s.pure = 0
		s.vocabulary = map[postlog.Key]float64{}
		for _, p := range s.voiceSet() {
			if s.strength(p) < tPure {
				continue
			}
			s.pure++
			for _, k := range p.keys {
				s.vocabulary[k]++
			}
		}
	}
	return s.vocabulary
}

func (f *finder) affinity(s, other *Story) (total float64) {
	theirs := other.vocab()
	n := other.pure
	for _, p := range s.voiceSet() {
		var best, second float64
		own := 0.0
		if slices.Contains(other.voiceSet(), p) && other.strength(p) >= tPure {
			own = 1
		}
		for _, use := range p.text {
			k := postlog.KeyOf(use)
			r, ok := f.rates[k]
			if !ok || k.Shape() == postlog.ShortWord && !use.Is(32) || theirs[k]-own <= 0 || f.sharedKeys(p, k) {
				continue
			}
			// chance that a post shares this term with the other story by luck
			v := math.Log((theirs[k]-own)/n/r) - tE
			if theirs[k]-own < 2 {
				v -= tF
			}
			if v > best {
				best, second = v, best
			} else if v > second && !use.Is(8) {
				second = v
			}
		}
		total += best + tG*second
	}
	return total
}
func (f *finder) sharedKeys(p *post, k postlog.Key) bool {
	return slices.ContainsFunc(p.rising, func(t *term) bool { return t.key == k && t.shared })
}

func namesDiffer(s, o *Story) bool {
	n := 0
	for _, x := range [2][2]*Story{{s, o}, {o, s}} {
		named := false
		for _, t := range x[0].terms {
			if t.isName() && t.weight >= x[0].top*tName {
				named = true
				if x[1].vocab()[t.key] >= max(1, tShare*float64(len(x[1].voiceSet()))) {
					return false
				}
			}
		}
		if named {
			n++
		}
	}
	return n >= int(tBoth)
}

func (f *finder) cohesion(s *Story) (total float64) {
	lead := s.terms[0]
	theirs, n := s.vocab(), float64(len(s.voiceSet()))
	for _, p := range s.voiceSet() {
		var best float64
		for i, use := range p.text {
			k := postlog.KeyOf(use)
			r, ok := f.rates[k]
			if !ok || k == lead.key || theirs[k] < 2 || i > 0 && postlog.KeyOf(p.text[i-1]) == lead.key && use.Is(8) || i+1 < len(p.text) && postlog.KeyOf(p.text[i+1]) == lead.key && p.text[i+1].Is(8) || use.Is(2) {
				continue
			}
			best = max(best, math.Log((theirs[k]-1)/n/r)-tCe)
		}
		total += best
	}
	return total
}

func (f *finder) apart(s, o *Story) float64 { return f.apartP(s.voiceSet(), o.voiceSet()) }
func (f *finder) apartP(a, b []*post) (best float64) {
	for _, m := range f.starts[1:] {
		cnt := func(ps []*post) (n float64) {
			for _, p := range ps {
				if p.Unix >= 60*m {
					n++
				}
			}
			return
		}
		x, y, n, k := cnt(a), cnt(b), float64(len(a)), float64(len(b))
		l := func(x, n float64) float64 {
			v := 0.0
			if x > 0 {
				v += x * math.Log(x/n)
			}
			if x < n {
				v += (n - x) * math.Log(1-x/n)
			}
			return v
		}
		best = max(best, l(x, n)+l(y, k)-l(x+y, n+k))
	}
	return best
}

func (f *finder) weigh(s *Story) {
	s.evidence = s.terms[0].surprise + tCo*min(tCap, f.cohesion(s))
	if s.terms[0].isName() {
		s.evidence += tNb
	}
	counted := map[*post]float64{}
	for i, t := range s.terms {
		var fresh float64
		for _, p := range t.voices {
			w := 1.0
			if counted[p] > 0 {
				w = tA
			}
			fresh += w
			counted[p]++
		}
		if i > 0 {
			s.evidence += tLam * max(0, t.surprise*fresh/float64(len(t.voices))-tS0)
		}
	}
}
