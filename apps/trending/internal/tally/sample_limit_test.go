package tally

import (
	"slices"
	"strings"
	"testing"
)

func TestAFloodIsSampledEverMoreRarely(t *testing.T) {
	s := new(Sampler)
	for i := range 100 {
		if !s.Keep("quiet", 7) {
			t.Fatalf("mention %d of the minute was left out", i+1)
		}
	}
	var kept []int
	for n := 1; n <= 600; n++ {
		if s.Keep("flood", 7) {
			kept = append(kept, n)
		}
	}
	if !slices.Equal(kept, []int{2, 8, 32, 128, 512}) || !s.Keep("flood", 8) {
		t.Errorf("kept the mentions %v, or not the first of the next minute", kept)
	}
}

func TestASamplesTextIsCutBetweenCharacters(t *testing.T) {
	block := string(Sample{Text: "a" + strings.Repeat("长", 1000)}.Append(nil, "topic"))
	if want := "a" + strings.Repeat("长", 1199/3) + "…"; !strings.HasSuffix(block, want) {
		t.Errorf("the block has %d bytes, and ends with %q", len(block), block[len(block)-10:])
	}
}
