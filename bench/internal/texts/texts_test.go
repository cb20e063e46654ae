package texts

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMixCutsBetweenUnits(t *testing.T) {
	got := NewMix([]string{
		"see #this at http://a.b/c right now", "See #this at http://d.e right now 12", "too short", "RT @u1: one two three four five",
		"#三十而已#真好看[泪]啊",
	})
	want := Mix{{{"see #this ", 2}, {"at http://a.b/c ", 1}, {"right now", 2}}, {{"#三十而已#真", 4}, {"好看", 1}, {"[泪]啊", 1}}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestZipfCountsItsWords(t *testing.T) {
	z, r, uses := NewZipf(6000), rand.New(rand.NewPCG(1, 2)), map[string]float64{}
	for range 20_000 {
		for word := range strings.FieldsSeq(z.Text(r)) {
			uses[strings.TrimPrefix(word, "#")]++
		}
	}
	if z.Distinct() != len(uses) || len(uses) < 5900 {
		t.Errorf("it counts %d words, and the texts have %d", z.Distinct(), len(uses))
	}
	if ratio := uses[string(appendWord(nil, 0))] / uses[string(appendWord(nil, 9))]; ratio < 9 || ratio > 11 {
		t.Errorf("the first word is %.1f times as common as the tenth", ratio)
	}
}

func TestCopyShareAgainstEveryPair(t *testing.T) {
	const count, step = 600, 3
	z, r := NewZipf(40), rand.New(rand.NewPCG(1, 2))
	var all []string
	var sets [][]string
	for range count {
		text := strings.ReplaceAll(z.Text(r), "#", "")
		all = append(all, text)
		sets = append(sets, slices.Compact(slices.Sorted(strings.FieldsSeq(text))))
	}
	copied := 0
	for i := 0; i < count; i += step {
		for j, other := range sets {
			shared := slices.DeleteFunc(slices.Clone(other), func(word string) bool { return !slices.Contains(sets[i], word) })
			if i != j && 10*len(shared) >= 7*max(len(other), len(sets[i])) {
				copied++
				break
			}
		}
	}
	got, want := CopyShare(slices.All(all), step), 100*float64(copied)/(count/step)
	if got != want || want < 10 || want > 90 {
		t.Errorf("got %g%%, want %g%%, which must be far from none and from all", got, want)
	}
}
