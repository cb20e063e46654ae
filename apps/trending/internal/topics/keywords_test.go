package topics

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func mustParse(t testing.TB, list string) *Keywords {
	t.Helper()
	k, err := ParseKeywords("list.txt", []byte(list))
	if err != nil {
		t.Fatalf("%q: %v", list, err)
	}
	return k
}

func TestKeywordsInPosts(t *testing.T) {
	e := New(Hashtag, mustParse(t, `
New  York = NYC, #BigApple, 纽约
York
AI
AT&T
C++
café
mother's day
$TSLA
서울`))
	for text, want := range map[string][]string{
		"NEW\n  york, nyc, #bigapple":      {"new york", "york"},
		"#NYC #other":                      {"new york", "other"},
		"a bigapple":                       nil,
		"我在纽约学ＡＩ课":                         {"new york", "ai"},
		"said the aide in Yorkshire":       nil,
		"cafés, naïai":                     nil,
		"CAFE\u0301!":                      {"café"},
		"AT&amp;T likes c++.":              {"at&t", "c++"},
		"Mother’s Day":                     {"mother's day"},
		"https://ai.example.org/york ok":   nil,
		"nyc https://example.org/a and AI": {"new york", "ai"},
		"buy $tsla":                        {"tsla"},
		"서울에서":                             {"서울"},
		"cut at ai…":                       nil,
		"cut after ai …":                   {"ai"},
		"❤\ufe0fai":                        {"ai"},
	} {
		if got := keys(e.Extract(text)); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if got, want := e.Extract("#nyc"), []Topic{{"new york", "New York"}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := e.Key("#BigApple"); got != "new york" {
		t.Errorf("got key %q, want the listed topic's", got)
	}
}

func TestKeywordFilesAsTyped(t *testing.T) {
	want := mustParse(t, "tea = green tea, 茶\ncoffee\n").Digest()
	for _, list := range []string{
		"\ufeffTea=Green  Tea;茶\r\n\r\n  COFFEE  ",
		"coffee,,\rtea\t=\tgreen tea\t茶\r,,",
		"# Drinks\n// mine\nKeywords:\n- tea ＝ green tea，茶、\n- coffee",
		"1. tea = “green tea” | \"茶\"\n2) coffee\ncoffee",
		"tea = green tea\ncoffee\ntea = 茶",
	} {
		if mustParse(t, list).Digest() != want {
			t.Errorf("%q reads differently from the clean list", list)
		}
	}
	if mustParse(t, "tea = green tea\n茶\ncoffee").Digest() == want {
		t.Error("a different list has the same digest")
	}
	e := New(Hashtag, mustParse(t, `"Dune: Part Two" = "dune, again"`))
	if got := keys(e.Extract("Dune, again!")); !slices.Equal(got, []string{"dune: part two"}) {
		t.Errorf("quoted phrases: got %q", got)
	}
}

func TestUnclearKeywordFilesAreRefused(t *testing.T) {
	for list, want := range map[string]string{
		"ok\ntea, coffee":                   `line 2: "tea" and "coffee" may be two topics or one`,
		"tea: chai, cha":                    `":" is unclear`,
		"chai => tea":                       `"=>" is unclear`,
		"\x1b[32mtea":                       "control character",
		"= chai":                            "topic before",
		"#tea #coffee":                      "not one tag",
		"tea = #":                           "no tag",
		`"tea`:                              "not closed",
		`"tea" chai`:                        "comma is missing",
		"tea = cha\nchai = #cha":            `both "tea" and "chai"`,
		"\xb2\xe8":                          "UTF-8",
		"# nothing\n":                       "no keywords",
		strings.Repeat("a", 101):            "longer than 100",
		strings.Repeat("a\n", maxListBytes): "at most 4 MiB",
	} {
		if _, err := ParseKeywords("list.txt", []byte(list)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", list, err, want)
		}
	}
}

func TestReadList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.txt")
	if _, err := ReadList(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want the missing file's name", err)
	}
	if err := os.WriteFile(path, []byte("\xff\xfet\x00e\x00a\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := ReadList(path); err != nil || mustParse(t, string(data)).Digest() != mustParse(t, "tea").Digest() {
		t.Errorf("UTF-16 with a byte order mark: got %q, %v", data, err)
	}
}

func TestBlockListsAsTyped(t *testing.T) {
	e := New("", nil)
	for list, want := range map[string]string{
		"# mine\n#Bad\n\n@u0\n@\n":      `["bad"] ["u0"]`,
		"\ufeff- bad;;\r\n;;\r2. ＠u0\t": `["bad"] ["u0"]`,
		"\"a, b\"\n#你好，世界#\n\"a #1\"":   `["a, b" "你好,世界" "a #1"] []`,
		"#坏[超话]#\n\u200b\nİ\ufe0f":      `["坏" "i"] []`,
		"ok\nbad, worse":                "line 2",
		"#bad #worse":                   "one entry or several",
		"@u0 @u1":                       "one entry or several",
		"bad # why":                     "one entry or several",
		"bad\tspam":                     "one entry or several",
		"topics: bad":                   "one entry or several",
		"\xc4\xe3":                      "not UTF-8",
	} {
		keys, authors, err := e.ParseBlockList("list.txt", []byte(list))
		if got := fmt.Sprintf("%q %q", keys, authors); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s, %v; want %s", list, got, err, want)
		}
	}
}

func FuzzParseKeywords(f *testing.F) {
	f.Add("tea = “a, b”; #c#\n- 茶")
	f.Fuzz(func(t *testing.T, list string) {
		k, err := ParseKeywords("list.txt", []byte(list))
		if err != nil {
			return
		}
		for spelling, topic := range k.formerBySpelling {
			if spelling == "" || topic.Key == "" {
				t.Errorf("spelling %q stands for %q", spelling, topic)
			}
		}
	})
}
