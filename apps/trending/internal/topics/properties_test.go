package topics

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var tagSyntaxes = []Syntax{"", Hashtag, Weibo, Douyin, Xiaohongshu, Cashtag}

// pieces are what random texts are made of. They make no URL.
var pieces = strings.Split("#|#|#|#|#|#|＃|﹟|$|＄| | | |\u3000|\u00a0|\n|a|C|Ｃ|Tea|1|２|30|²|①|½|™|_|＿|&|＆|;|+|-|.|,|，|。|｡|！|…|~|～|"+
	"春天|好|⼈|㊗|ｶ|ﾞ|カ|ｰ|ㄱ|ㅏ|가|İ|ı|ß|ǅ|ﬁ|¨|\u0301|\u0307|\u0338|=|[话题]|［超話］|[地点]|[赞R]|]|\ue627|👨|❤|🏴|\U000e0067|"+
	"\ufe0f|\u20e3|\u200b|\u200c|\u200d|\ufeff|\u00ad|\u3164|\u200e|می|ﻣ|ر|क|्|ന്", "|")

func randomText(random *rand.Rand, from []string) string {
	var text strings.Builder
	for range 1 + random.IntN(14) {
		text.WriteString(from[random.IntN(len(from))])
	}
	return text.String()
}

// checkTopics checks what must hold for the topics of any text.
func checkTopics(t *testing.T, e *Extractor, text string) {
	t.Helper()
	seen := map[string]bool{}
	for _, topic := range slices.Clone(e.Extract(text)) {
		broken := utf8.ValidString(text) && !utf8.ValidString(topic.Key+topic.Label)
		ragged := is(firstRune(topic.Label), space|invisible) || is(lastRune(topic.Label), space)
		if topic.Key == "" || broken || ragged || seen[topic.Key] {
			t.Fatalf("syntax %q in %+q: bad topic %+q", e.syntax, text, topic)
		}
		if e.Key(topic.Key) != topic.Key || e.Key(topic.Label) != topic.Key {
			t.Fatalf("syntax %q in %+q: topic %+q has the keys %+q and %+q", e.syntax, text, topic, e.Key(topic.Key), e.Key(topic.Label))
		}
		seen[topic.Key] = true
	}
}

func checkCutAlike(t *testing.T, e *Extractor, text string) {
	t.Helper()
	got, want := keys(e.Extract(text)), keys(e.Extract(norm.NFKC.String(text)))
	if !slices.Equal(got, want) {
		t.Fatalf("syntax %q in %+q: got %+q, but %+q in its NFKC form", e.syntax, text, got, want)
	}
}

func TestRandomTextsAreCutAlikeUnderNFKC(t *testing.T) {
	for _, syntax := range tagSyntaxes {
		e, random := New(syntax, nil), rand.New(rand.NewPCG(1, 2))
		for range 15_000 {
			text := randomText(random, pieces)
			checkTopics(t, e, text)
			if !strings.HasSuffix(text, ellipsis) {
				checkCutAlike(t, e, text)
			}
		}
	}
}

func TestEveryCharacterThatFolds(t *testing.T) {
	e := New("", nil)
	for r := range rune(0x1FC00) {
		c := string(r)
		normal := norm.NFKC.String(c)
		if normal == c && unicode.SimpleFold(r) == r {
			continue
		}
		keepsItsSpace := is(r, inHashtag) && strings.Contains(normal, " ")
		for _, text := range []string{"#a" + c + "b " + c + "#c", "看" + c + "#春" + c + "#"} {
			checkTopics(t, e, text)
			if !keepsItsSpace {
				checkCutAlike(t, e, text)
			}
		}
	}
}

// The fast paths read only a part of a text, or skip the pairer.
func TestFastPathsAgreeWithTheWholeView(t *testing.T) {
	weibo := slices.Concat(pieces, slices.Repeat([]string{"#春天#", "#A股#", "#维C#", "x.org/"}, 20))
	for _, syntax := range []Syntax{"", Hashtag, Weibo, Douyin, Xiaohongshu} {
		fast, plain, random := New(syntax, nil), New(syntax, nil), rand.New(rand.NewPCG(3, 4))
		for range 10_000 {
			text := randomText(random, weibo)
			plain.view.openAll(text)
			plain.view.findSigns('#')
			plain.tags, plain.topics, plain.indexes = plain.tags[:0], nil, nil
			for _, tag := range plain.applyRules(syntax) {
				plain.add(plain.topicAt(tag))
			}
			if got := fast.Extract(text); !slices.Equal(got, plain.topics) {
				t.Fatalf("syntax %q in %+q: got %+q, want %+q", syntax, text, got, plain.topics)
			}
		}
	}
}

// In quadratic time, any of these texts would outlast the test's timeout.
func TestLongTexts(t *testing.T) {
	for _, unit := range []string{"#", "#a ", "#好，", "&#1", "\u200b#好", "[话题]", "[赞R]", "\u0301", "ی\u200c", "C#", " $a"} {
		text := "#first #" + strings.Repeat(unit, 20_000) + "[话题]#"
		for _, syntax := range []Syntax{"", Hashtag, Douyin, Xiaohongshu} {
			if got := keys(New(syntax, nil).Extract(text)); len(got) == 0 || got[0] != "first" {
				t.Errorf("syntax %q, many of %q: got %.20q", syntax, unit, got)
			}
		}
	}
}

func FuzzExtract(f *testing.F) {
	for _, seed := range []string{"#Go #ｇｏ x.org/#a", "#春天##Ǆ# &#39;", "$BRK.B $a…", "http://a/\xff＃İ", "#می\u200cر\u200b[话题]#"} {
		f.Add(seed)
	}
	list := mustParse(f, "go = #golang, 春天")
	f.Fuzz(func(t *testing.T, text string) {
		for _, syntax := range tagSyntaxes {
			e := New(syntax, nil)
			checkTopics(t, e, text)
			listed := keys(New(syntax, list).Extract(text))
			for _, key := range keys(e.Extract(text)) {
				if _, renamed := list.byTag[key]; !renamed && !slices.Contains(listed, key) {
					t.Errorf("%s: keywords hide the tag %q", syntax, key)
				}
			}
		}
	})
}
