package tally

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// The filters remove the author 1 and the post 2, and one keeps only the segment 3.
var filters = []*marks.Filter{{Removed: marks.NewSet(1, 2)}, {Removed: marks.NewSet(1, 2), Segment: 3}}

// randomPost returns a post's author and marks, and whether a filter keeps it. An older post has no marks.
func randomPost(r *rand.Rand, f *marks.Filter, older bool) (author uint64, list marks.List, kept bool) {
	author = pick[uint64](r, 0, 1, 7, 8)
	if older {
		return author, "", author != 1 && f.Segment == 0
	}
	own, segment := pick[marks.Mark](r, 2, 5, 6), pick[marks.Mark](r, 3, 4)
	return author, marks.List(marks.Append(marks.Append(nil, own), segment)), author != 1 && own != 2 && (f.Segment == 0 || segment == 3)
}

func TestSplitDividesTheMentions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		f, parts := pick(r, filters...), map[bool][]byte{}
		var block []byte
		for range r.IntN(6) {
			m, kept := randomMention(r, 0), false
			m.Author, m.Marks, kept = randomPost(r, f, r.IntN(4) == 0)
			block, parts[kept] = m.Append(block), m.Append(parts[kept])
		}
		before := bytes.Clone(block)
		if kept, others := Split(block, f); !bytes.Equal(kept, parts[true]) || !bytes.Equal(others, parts[false]) || !bytes.Equal(block, before) {
			t.Fatalf("%q gave %q and %q, want %v", before, kept, others, parts)
		}
	}
}

func TestCountBoundsTheTaggedPostsOfOlderState(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for round := range 1000 {
		f, exact := pick(r, filters...), round%2 == 0
		var block []byte
		var tagged int64
		var want LeftOut
		for range r.IntN(8) {
			older, topics := !exact && r.IntN(2) == 0, r.Int64N(2)
			author, list, kept := randomPost(r, f, older)
			block = AppendPoster(block, author, randomOrigin(r), list, topics > 0 && !older)
			tagged += topics
			if !kept {
				want = want.Plus(LeftOut{Posts: 1, Tagged: topics, Authored: int64(min(1, author)), Marked: int64(min(1, len(list)))})
			}
		}
		got := CountLeftOut(slices.Values([][]byte{block}), tagged, f)
		inBounds := got.Tagged <= want.Tagged && want.Tagged <= got.Tagged+got.Unsure
		if got.Posts != want.Posts || got.Authored != want.Authored || got.Marked != want.Marked || !inBounds || exact && got != want {
			t.Fatalf("round %d: got %+v, want %+v", round, got, want)
		}
	}
}

func TestSamplesOfOlderStateAreRead(t *testing.T) {
	newer := Sample{Unix: 59, Repost: true, Author: "b", Name: "B", Text: "yo", ID: "7", Tags: "t", Rules: "weibo", Marks: "123456"}
	var got []Sample
	block := newer.Append([]byte("\x06\x01t\x01a\x01A\x02hi"), "t")
	var records []byte
	EachSample(0, block, func(_ string, s *Sample, record []byte) {
		got, records = append(got, s.Clone()), append(records, record...)
	})
	if len(got) != 2 || got[0] != (Sample{Unix: 3, Author: "a", Name: "A", Text: "hi"}) || got[1] != newer || !bytes.Equal(records, block) {
		t.Errorf("got %+v", got)
	}
}
