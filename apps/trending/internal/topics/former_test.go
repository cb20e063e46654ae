package topics

import (
	"slices"
	"testing"
)

// Data folders hold these digests, which come from version 1 of trending's state.
func TestDigestsAreStable(t *testing.T) {
	for list, want := range map[string]string{
		"tea = green tea, 茶\ncoffee":                           "fbc5f73c4ee6d9ac",
		"İzmir = İZMİR, #Smyrna\nizmir":                        "816a2b604a2e040c",
		"tea\u200btime = tea\ufe0f\nmeal = teatime":            "1e17e851fb3dbfd5",
		"\u200b\n\u2060 = blank":                               "dc289888399cba53",
		"#三十而已[超话]#\n# 三十而已\n\"#$TSLA calls #\"\n$TSLA calls2": "8025154fad57dc81",
		"a = İx\nb = ix\nᏣᎳᎩ\nＮＹＣ™":                            "5eb1416f9f59bab0",
	} {
		if got := mustParse(t, list).Digest(); got != want {
			t.Errorf("%+q: got %s, want %s", list, got, want)
		}
	}
}

func TestSpellingsThatFoldAlikeIgnoreTheOrderOfLines(t *testing.T) {
	for list, want := range map[string]string{
		"a = İx\nb = ix": "a",
		"b = ix\na = İx": "a",
		"a = ix\nİx":     "ix",
		"İx\na = ix":     "ix",
	} {
		e := New("", mustParse(t, list))
		if got := keys(e.Extract("ix")); e.Key("#ix") != want || !slices.Equal(got, []string{want}) {
			t.Errorf("%q: got %q for the tag and %q for the word, want %q", list, e.Key("#ix"), got, want)
		}
	}
}

func TestFormerKey(t *testing.T) {
	list := mustParse(t, "İzmir = Smyrna")
	for _, c := range []struct {
		syntax             Syntax
		typed, key, former string
	}{
		{"", "#GoLang", "golang", ""},
		{"", "#İnci", "inci", "i\u0307nci"},
		{"", "#Tea\ufe0f", "tea", "tea\ufe0f"},
		{Weibo, "#春天［超话］#", "春天", "春天[超话]"},
		{Weibo, "#春天 #", "春天", "春天 "},
		{Hashtag, "#Smyrna", "izmir", "i\u0307zmir"},
		{Field, "Smyrna", "izmir", "i\u0307zmir"},
		{Field, "İnci", "İnci", ""},
	} {
		e := New(c.syntax, list)
		if key, former := e.Key(c.typed), e.FormerKey(c.typed); key != c.key || former != c.former {
			t.Errorf("%q: got %+q and %+q, want %+q and %+q", c.typed, key, former, c.key, c.former)
		}
		if c.former != "" && e.Key(c.former) != c.key {
			t.Errorf("the former key %+q leads to %+q, want %+q", c.former, e.Key(c.former), c.key)
		}
	}
}
