package marks

import (
	"fmt"
	"testing"
)

func ofText(text string) Mark {
	mark, _ := new(Texter).Of(text)
	return mark
}

func TestMarksDoNotChange(t *testing.T) {
	got := fmt.Sprintf("%x", []Mark{
		OfAuthor("a"), OfHandle("a"), OfID("a"), OfSegment("a"), OfPost("", "a", "b", 1), ofText("a"), ofText("one two three four five six"),
	})
	if got != "[e6c632b61e96 d2f6d0996f37 aa71cee2aadf a5981fe818d9 f99633708f1 279ea5e9e34a e3c6cc071505]" {
		t.Errorf("got %s", got)
	}
}

func TestWhichTextsAreCopies(t *testing.T) {
	const long = "Claim your free prize at our new shop today"
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{long, "CLAIM your free prize, at our new shop today!! 17 #deal @ann https://t.co/x", true},
		{long, "RT @ann: " + long, true},
		{long, long + " friends", false},
		{long, "Claim your prize free at our new shop today", false},
		{"点击领取今天的免费奖品数量有限", "點擊領取今天的免費奖品数量有限！#抽奖#", true},
		{"buy now #deal", "Buy  now!! #Deal", true},
		{"buy now #deal", "buy now #other", false},
		{"the score is 2-1", "the score is 3-1", false},
		{"look https://a.example", "look https://b.example", false},
		{"🔥🔥", "🎉🎉", false},
	} {
		if a, b := ofText(c.a), ofText(c.b); a == 0 || (a == b) != c.same {
			t.Errorf("%q and %q have the marks %x and %x", c.a, c.b, a, b)
		}
	}
	if mark := ofText(" ?! "); mark != 0 {
		t.Errorf("a text that says nothing has the mark %x", mark)
	}
}

func TestReferencesAreReadBack(t *testing.T) {
	for _, mark := range []Mark{1, OfID("a"), 1<<48 - 1} {
		if got, ok := ParseReference(mark.Reference()); !ok || got != mark {
			t.Errorf("%s gave %x", mark.Reference(), got)
		}
	}
	for _, name := range []string{"gust:", "gust:000000000000", "gust:00000000000g", "gust:0000000000001", "gust:+00000000001", "000000000001"} {
		if _, ok := ParseReference(name); ok {
			t.Errorf("%q was read as a reference", name)
		}
	}
}
