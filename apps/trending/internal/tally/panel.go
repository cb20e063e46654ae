package tally

import (
	"cmp"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
)

// panelSize is the most speakers that a panel compares. Up to that many speakers, their number is exact too.
const panelSize = distinct.Exact

// A speaker is an author, with the fingerprint of one of their posts.
type speaker struct {
	id    uint64
	print fingerprint.Print
}

// A panel is a sample of speakers, which estimates how many of them are independent voices. It holds the
// speakers with the lowest ids, and the lowest fingerprint of each. The ids are hashes, so the sample is
// random, and does not depend on the order of adding or merging. The zero value is empty.
//
// The rejected alternative counts the distinct values of each part of the fingerprints, and takes the smallest
// count. It finds dozens of voices in 600 copies that each have one word changed. It also counts many voices
// when one account's flood and one text that many accounts pasted occur together.
type panel struct {
	speakers []speaker // speakers may hold repeats and extra speakers until compact runs.
	full     bool
	highest  uint64 // highest is the highest id that can still enter, if the panel is full.
}

func (p *panel) add(s speaker) {
	if p.full && s.id > p.highest {
		return
	}
	p.speakers = append(p.speakers, s)
	if len(p.speakers) >= panelSize*3/2 {
		p.compact()
	}
}

func (p *panel) merge(other *panel) {
	for _, s := range other.speakers {
		p.add(s)
	}
}

func (p *panel) reset() { *p = panel{speakers: p.speakers[:0]} }

// compact keeps the lowest ids, each with its lowest fingerprint. fingerprint.None is the lowest of all.
func (p *panel) compact() {
	slices.SortFunc(p.speakers, func(a, b speaker) int {
		if a.id != b.id {
			return cmp.Compare(a.id, b.id)
		}
		return cmp.Compare(a.print, b.print)
	})
	p.speakers = slices.CompactFunc(p.speakers, func(a, b speaker) bool { return a.id == b.id })
	if len(p.speakers) >= panelSize {
		p.speakers, p.full, p.highest = p.speakers[:panelSize], true, p.speakers[panelSize-1].id
	}
}

// voices returns the voices among all speakers, given how many there are.
//
// A group of copies is one voice. The share of the panel's speakers that are in no group is applied to all
// speakers (the Good-Turing estimate).
func (p *panel) voices(speakers int64) int64 {
	if speakers < 2 || !slices.ContainsFunc(p.speakers, func(s speaker) bool { return s.print != fingerprint.None }) {
		return speakers
	}
	p.compact()
	grouped, groups := countCopies(p.speakers)
	share := float64(len(p.speakers)-grouped) / float64(len(p.speakers))
	return int64(groups) + int64(math.Round(share*float64(speakers)))
}

// countCopies returns how many of a panel's speakers have a copy, and in how many
// groups they are. A copy of a copy is in the same group.
func countCopies(speakers []speaker) (grouped, groups int) {
	rest := make([]fingerprint.Print, 0, 32) // rest holds the fingerprints that are in no group yet.
	for _, s := range speakers {
		if s.print != fingerprint.None {
			rest = append(rest, s.print)
		}
	}
	for len(rest) > 1 {
		// A group grows at the front of rest: the copies of each member are moved there.
		size := 1
		for member := 0; member < size; member++ {
			size += moveMatchesFirst(rest[size:], rest[member])
		}
		if size > 1 {
			grouped, groups = grouped+size, groups+1
		}
		rest = rest[size:]
	}
	return grouped, groups
}

// moveMatchesFirst moves the fingerprints that match the given one to the front, and counts them.
func moveMatchesFirst(prints []fingerprint.Print, one fingerprint.Print) (n int) {
	for i, other := range prints {
		if one.Matches(other) {
			prints[i], prints[n] = prints[n], other
			n++
		}
	}
	return n
}
