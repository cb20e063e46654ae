package tally

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/distinct"
)

var removedAuthors = map[string]bool{"a": true, "b": true}

// randomAuthor returns an author's hash, or zero, and whether that one is removed.
func randomAuthor(r *rand.Rand) (hash uint64, removed bool) {
	name := pick(r, "", "a", "b", "c")
	if name == "" {
		return 0, false
	}
	return distinct.Hash(name), removedAuthors[name]
}

func TestFilterKeepsTheOtherMentions(t *testing.T) {
	r, removal := rand.New(rand.NewPCG(1, 0)), NewRemoval([]string{"a", "b"})
	for range 500 {
		var block, want []byte
		for range r.IntN(6) {
			m, removed := randomMention(r, 0), false
			m.Author, removed = randomAuthor(r)
			block = m.Append(block)
			if !removed {
				want = m.Append(want)
			}
		}
		before := bytes.Clone(block)
		if got := removal.Filter(block); !bytes.Equal(got, want) || !bytes.Equal(block, before) {
			t.Fatalf("%q gave %q, want %q", before, got, want)
		}
	}
}

func TestCountBoundsTheTaggedPostsOfOlderState(t *testing.T) {
	r, removal := rand.New(rand.NewPCG(2, 0)), NewRemoval([]string{"a", "b"})
	for round := range 1000 {
		allMarked := round%2 == 0
		var block []byte
		var tagged int64
		var want Removed
		for range r.IntN(8) {
			author, removed := randomAuthor(r)
			topics := r.Int64N(2)
			block = AppendPoster(block, author, randomOrigin(r), topics > 0 && (allMarked || r.IntN(2) == 0))
			tagged += topics
			if removed {
				want.Posts, want.Tagged = want.Posts+1, want.Tagged+topics
			}
		}
		got := removal.Count(block, tagged)
		if got.Posts != want.Posts || want.Tagged < got.Tagged || want.Tagged > got.Tagged+got.Unsure || allMarked && got != want {
			t.Fatalf("round %d: got %+v, want %+v", round, got, want)
		}
	}
}

func TestALongNameIsFoundInSamples(t *testing.T) {
	name := strings.Repeat("x", 2*sampleBytes)
	log := Log(func(_ Span, visit func(int64, []byte)) error {
		visit(0, Sample{Author: "other"}.Append(Sample{Author: name}.Append(nil, "a"), "a"))
		return nil
	})
	got, err := log.Recent("a", Span{0, 1}, 5, NewRemoval([]string{name}).HasSampleAuthor)
	if err != nil || len(got) != 1 || got[0].Author != "other" {
		t.Errorf("got %.40v, %v", got, err)
	}
}
