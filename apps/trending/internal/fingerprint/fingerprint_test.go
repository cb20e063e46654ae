package fingerprint

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/words"
)

func printOf(text string) Print {
	var scanner words.Scanner
	scanner.Scan(text)
	return Of(scanner.Wording())
}

func TestShortTextsHaveNoFingerprint(t *testing.T) {
	for _, text := range []string{
		"", "🎉🎉", "#tag", "post number 17 about #tag", "look #tag https://example.com/a",
		"#票价从$票价涨到天上去了##票价#太贵了", "＃今天的天气真是好极了＃太开心了",
		"#今天的天气真是好极了##周末去哪里玩#太开心了", "说得对//@小明:#天气#今天的天气真是好极了，我们一起去公园散步吧",
	} {
		if p := printOf(text); p != None {
			t.Errorf("%q has the print %x", text, p)
		}
	}
}

func TestCopies(t *testing.T) {
	const (
		english = "The council has sold our only park and nobody was asked about it"
		chinese = "市政府卖掉了我们唯一的公园，事先没有问过任何居民的意见"
		longTag = "#市政府卖掉公园引发居民不满##城市规划应该听谁的#"
	)
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{english, "@bob THE council has sold our only park, and nobody was asked about it!! 17 https://example.com/a", true},
		{english + " #park", "#a #b #c #d #e #f #g #h #i " + english, true},
		{english, "Wow: " + english + " folks", true},
		{english, "The council has sold our last park and nobody was asked about it", true},
		{"Order 11 of 12 left dock 13 at 14 today", "Order 21 of 22 left dock 23 at 24 today", true},
		{"#a #b #c #d #e #f", "#a #b #c #d #e #f", true},
		{chinese, "转：" + chinese + "[怒]太过分", true},
		{chinese, "市政府賣掉了我們唯一的公園，事先沒有問過任何居民的意見", true},

		{english, "Nobody asked the council about our park and it was sold", false},
		{"#a #b #c #d #e #f", "#a #g #h #i #j #k", false},
		{"I walked there with my dog every day RT @ana: " + english, "They will never get my vote again RT @ana: " + english, false},
		{longTag + "我小时候天天在那里玩", longTag + "这件事必须给个说法才行", false},
	} {
		a, b := printOf(c.a), printOf(c.b)
		if a == None || b == None || a.Matches(b) != c.want {
			t.Errorf("%q and %q have the prints %016x and %016x; want a match: %t", c.a, c.b, a, b, c.want)
		}
	}
}

// Fingerprints are stored, so a change in how they are computed would hide copies of older posts.
func TestFingerprintsDoNotChange(t *testing.T) {
	got := fmt.Sprintf("%016x %016x", printOf("one two three four five six #tag"), printOf("今天的天气真是好极了，我们去公园散步吧"))
	if want := "0760dfdfb24790c2 09307a738abb555e"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMatchesFollowTheShareOfCommonTerms(t *testing.T) {
	const trials = 2000
	r := rand.New(rand.NewPCG(1, 0))
	for _, c := range []struct{ length, replaced, least, most int }{
		{20, 1, trials, trials}, {20, 3, trials * 98 / 100, trials}, {20, 14, 0, trials * 2 / 100}, {20, 20, 0, 0},
		{7, 1, trials * 99 / 100, trials}, {7, 7, 0, 0}, {1, 0, trials, trials}, {1, 1, 0, 0}, {500, 50, trials * 99 / 100, trials},
	} {
		matches := 0
		for range trials {
			terms := make([]uint64, c.length)
			for i := range terms {
				terms[i] = r.Uint64()
			}
			other := slices.Clone(terms)
			for i := range c.replaced {
				other[i] = r.Uint64()
			}
			if ofTerms(terms).Matches(ofTerms(other)) {
				matches++
			}
		}
		if matches < c.least || matches > c.most {
			t.Errorf("%+v: %d matches", c, matches)
		}
	}
}
