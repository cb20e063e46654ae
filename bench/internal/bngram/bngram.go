// Package bngram is a baseline for stories: the BNgram method of Aiello and
// others, "Sensing trending topics in Twitter" (2013).
//
// An n-gram's score compares its posts in the newest time slot with their mean
// in the slots before:
//
//	boost × (posts + 1) / (log(mean + 1) + 1)
//
// The best n-grams are clustered by group average. The similarity of two n-grams is the share of the rarer
// one's posts that have both. A cluster has the rank of its best n-gram.
//
// Two parts stand in for tools that need a model or a list. A name is a word
// with a capital letter inside a clause, so Chinese gets no boost. The stop
// words are the commonest terms of the feed's warm-up. In Chinese, n terms are
// n+1 characters.
package bngram

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/gust-stream/gust/bench/internal/breakouts"
	"github.com/gust-stream/gust/bench/internal/terms"
)

const longestGram = 3

// Settings are the method's parameters.
type Settings struct {
	// Slot is the length of a time slot. The newest slot ends at the time of the answer.
	Slot time.Duration
	// History is the number of earlier slots.
	History int
	// Shortest and Longest bound the number of terms in an n-gram.
	Shortest, Longest int
	// StopWords is how many of the commonest terms are stop words. An n-gram of only stop words is skipped.
	StopWords int
	// Boost multiplies the score of an n-gram that has a name.
	Boost float64
	// Grams is how many n-grams are clustered.
	Grams int
	// Similarity is the lowest similarity at which two clusters are merged.
	Similarity float64

	// The published method has neither of these.
	SkipRepeats bool    // Only the first post of each wording counts.
	Floor       float64 // Lower scores are not listed.
}

// An index holds the n-grams of a feed's posts.
type index struct {
	posts []breakouts.Post
	// uses holds each post's distinct n-grams.
	uses  [][]use
	grams []gram
}

type use struct {
	gram int
	name bool
}

type gram struct {
	text   string
	length int
	// rarest is the rank of the n-gram's rarest term in the warm-up.
	rarest int
	// posts holds the indexes of the posts that have the n-gram, in ascending order.
	posts []int
}

func newIndex(posts []breakouts.Post, skipRepeats bool) *index {
	x, ids, seen := &index{}, map[string]int{}, map[string]bool{}
	ranks := rankTerms(posts)
	for _, p := range posts {
		wording := breakouts.Wording(p.Text)
		if !skipRepeats || !seen[wording] {
			x.add(p, ids, ranks)
		}
		seen[wording] = true
	}
	return x
}

// rankTerms numbers the terms of the warm-up from the commonest, which is 1.
func rankTerms(posts []breakouts.Post) map[string]int {
	counts, end := map[string]int{}, posts[0].Time.Truncate(time.Hour).Add(breakouts.WarmUp)
	for _, p := range posts[:firstFrom(posts, end)] {
		for _, t := range terms.Append(nil, p.Text) {
			counts[t.Text]++
		}
	}
	commonestFirst := func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }
	ranks := map[string]int{}
	for i, term := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		ranks[term] = i + 1
	}
	return ranks
}

func firstFrom(posts []breakouts.Post, at time.Time) int {
	return sort.Search(len(posts), func(i int) bool { return !posts[i].Time.Before(at) })
}

func (x *index) add(p breakouts.Post, ids, ranks map[string]int) {
	list, place := terms.Append(nil, p.Text), len(x.posts)
	var uses []use
	for start := range list {
		g, name := gram{}, false
		for _, t := range list[start:min(len(list), start+longestGram)] {
			if g.length > 0 && t.Opens {
				break
			}
			g = gram{text: g.text + " " + t.Text, length: g.length + 1, rarest: max(g.rarest, cmp.Or(ranks[t.Text], math.MaxInt))}
			name = name || t.Capital && !t.Opens
			id, known := ids[g.text]
			if !known {
				id = len(x.grams)
				ids[g.text] = id
				x.grams = append(x.grams, g)
			}
			if !slices.ContainsFunc(uses, func(u use) bool { return u.gram == id }) {
				uses = append(uses, use{id, name})
				x.grams[id].posts = append(x.grams[id].posts, place)
			}
		}
	}
	x.posts, x.uses = append(x.posts, p), append(x.uses, uses)
}

// A burst is an n-gram in the newest slot.
type burst struct {
	gram  int
	score float64
	posts []int
}

// bursts returns the best n-grams of the slot that ends at a time, best first.
func (x *index) bursts(s Settings, at time.Time) []burst {
	start := at.Add(-s.Slot)
	first, end := firstFrom(x.posts, start), firstFrom(x.posts, at)
	// A young feed has fewer earlier slots than the settings ask for.
	past := min(time.Duration(s.History)*s.Slot, start.Sub(x.posts[0].Time))
	oldest, slots := firstFrom(x.posts, start.Add(-past)), max(1, float64(past)/float64(s.Slot))

	var list []burst
	for id, names := range x.candidates(s, first, end) {
		posts := x.grams[id].posts
		from := sort.SearchInts(posts, first)
		b := burst{gram: id, posts: posts[from:sort.SearchInts(posts, end)]}
		mean := float64(from-sort.SearchInts(posts, oldest)) / slots
		b.score = float64(len(b.posts)+1) / (math.Log(mean+1) + 1)
		if 2*names > len(b.posts) {
			b.score *= s.Boost
		}
		if len(b.posts) > 1 {
			list = append(list, b)
		}
	}
	slices.SortFunc(list, func(a, b burst) int { return cmp.Or(cmp.Compare(b.score, a.score), a.gram-b.gram) })
	return list[:min(len(list), s.Grams)]
}

// candidates returns the n-grams of some posts, each with the number of posts that write it as a name.
func (x *index) candidates(s Settings, first, end int) map[int]int {
	found := map[int]int{}
	for _, uses := range x.uses[first:end] {
		for _, u := range uses {
			g := &x.grams[u.gram]
			if len(g.posts) == 1 || g.length < s.Shortest || g.length > s.Longest || g.rarest <= s.StopWords {
				continue
			}
			names := found[u.gram]
			if u.name {
				names++
			}
			found[u.gram] = names
		}
	}
	return found
}

// list returns the best clusters, whatever the floor. The samples of each are the
// posts that have the most of its n-grams, by score.
func (x *index) list(s Settings, at time.Time) (list []breakouts.Listing) {
	clusters := cluster(x.bursts(s, at), s.Similarity)
	for _, c := range clusters[:min(len(clusters), breakouts.Top)] {
		weights := map[int]float64{}
		for _, b := range c {
			for _, place := range b.posts {
				weights[place] += b.score
			}
		}
		heaviestFirst := func(a, b int) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), b-a) }
		listing := breakouts.Listing{Title: strings.TrimSpace(x.grams[c[0].gram].text), Score: c[0].score}
		for _, place := range slices.SortedFunc(maps.Keys(weights), heaviestFirst) {
			listing.Samples = append(listing.Samples, x.posts[place].Text)
		}
		list = append(list, listing)
	}
	return list
}
