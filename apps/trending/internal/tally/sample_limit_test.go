package tally

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

func TestAFloodIsSampledEverMoreRarely(t *testing.T) {
	s := new(Sampler)
	for i := range 100 {
		if !s.Keep("quiet", 7, 0, 0) {
			t.Fatalf("mention %d of the minute was left out", i+1)
		}
	}
	var kept []int
	for n := 1; n <= 600; n++ {
		if s.Keep("flood", 7, 0, 0) {
			kept = append(kept, n)
		}
	}
	if !slices.Equal(kept, []int{2, 8, 32, 128, 512}) || !s.Keep("flood", 8, 0, 0) {
		t.Errorf("kept the mentions %v, or not the first of the next minute", kept)
	}
}

func TestASamplesTextIsCutBetweenCharacters(t *testing.T) {
	block := string(Sample{Text: "a" + strings.Repeat("长", 1000)}.Append(nil, "topic"))
	if want := "a" + strings.Repeat("长", 1199/3) + "…"; !strings.HasSuffix(block, want+"\x00\x00\x00\x00") {
		t.Errorf("the block has %d bytes, and ends with %q", len(block), block[len(block)-10:])
	}
}

func TestRepeatsAndOtherPostsDoNotCrowdEachOtherOut(t *testing.T) {
	s, kept := new(Sampler), map[string]int{}
	post := func(kind string, n int, author, text func(i int) string) {
		for i := range n {
			if s.Keep("topic", 7, marks.OfID(author(i)), marks.OfID(kind+text(i))) {
				kept[kind]++
			}
		}
	}
	many, one := strconv.Itoa, func(int) string { return "one" }
	post("copies", 300, many, one)
	post("by one author", 300, one, many)
	post("others", 90, many, many)
	// The first of the copies and three of the author's are not repeats, and the 128th and 512th repeats are kept.
	if want := map[string]int{"copies": 102, "by one author": 4, "others": 90}; !maps.Equal(kept, want) {
		t.Errorf("kept %v, want %v", kept, want)
	}
}
