package words

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func scan(text string) []Term { return new(Scanner).Scan(text) }

// written returns a text's terms as they are written, with parts in brackets.
func written(text string) string {
	var parts []string
	for _, t := range scan(text) {
		part := text[t.Start:t.End]
		if t.Is(Part) {
			part = "(" + part + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"A 7.2 quake hit Lac-Mégantic. Trump's turn!":  "A 7.2 quake hit Lac Mégantic Trump s turn",
		"see https://t.co/x1?a=b, www.a.org and http…": "see and",
		"@bob_1 hi @ann@example.social &amp; bye":      "hi bye",
		"RT @bob: #SydneySiege #GOPDebate #flood":      "SydneySiege (Sydney) (Siege) GOPDebate (GOP) (Debate) flood",
		"武汉加油[泪]好 iPhone6发布":                           "武汉 汉加 加油 (武) (汉) (加) (油) 好 iPhone6 发布 (发) (布)",
		"转//@小明同学:真的":                                  "转 真的 (真) (的)",
		"東京でマグニチュード地震がありました":                           "東京 (東) (京) で マグニチュード 地震 (地) (震) がありました",
		"경주에서 지진이":                                     "경주 주에 에서 지진 진이",
		"แผ่นดินไหว":                                   "แผ่น นดิ ดิน นไห ไหว",
		"Землетрясение в Москве, भूकंप आया, زلزال في مصر": "Землетрясение в Москве भूकंप आया زلزال في مصر",
		"🎉 … !!": "",
	} {
		if got := written(text); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func hashes(text string) (list []uint64) {
	for _, t := range scan(text) {
		list = append(list, t.Hash)
	}
	return list
}

func TestSpellingsOfOneTerm(t *testing.T) {
	for _, same := range [][]string{
		{"Mégantic", "MEGANTIC", "#megantic", "Me\u0301gantic", "Ｍｅｇａｎｔｉｃ", "Megan\u200btic", "𝐌egantic"},
		{"武汉", "武漢", "#武汉#"},
		{"İstanbul", "istanbul"},
		{"σεισμός", "ΣΕΙΣΜΟΣ"},
		{"زلزال", "زِلْزَال"},
	} {
		for _, text := range same[1:] {
			if !slices.Equal(hashes(text), hashes(same[0])) || !strings.Contains(Fold(text), Fold(same[0])) {
				t.Errorf("%q differs from %q", text, same[0])
			}
		}
	}
	for _, pair := range [][2]string{{"武汉", "汉武"}, {"lũ", "lụt"}, {"bão", "bảo"}, {"7.2", "72"}} {
		if hashes(pair[0])[0] == hashes(pair[1])[0] {
			t.Errorf("%q is the same as %q", pair[0], pair[1])
		}
	}
}

func TestPhrases(t *testing.T) {
	for _, c := range []struct {
		phrase, text string
		want         bool
	}{
		{"black lives matter", "One question on Black  Lives-Matter?", true},
		{"black lives matter", "#BlackLivesMatter", true},
		{"black lives matter", "black lives, matter", false},
		{"flood", "floods and flooding", false},
		{"sydney", "#SydneySiege", true},
		{"#SydneySiege", "the #sydneysiege is over", true},
		{"葡萄牙", "支持葡萄牙队", true},
		{"葡萄牙", "葡萄 萄牙", false},
		{"税", "房产税来了", true},
	} {
		if got := PhraseOf(scan(c.phrase)).In(scan(c.text)); got != c.want {
			t.Errorf("%q in %q: got %t", c.phrase, c.text, got)
		}
	}
}

func TestWording(t *testing.T) {
	const news = "a helicopter has crashed into a pub"
	for _, c := range []struct {
		text, own string
		short     bool
	}{
		{"Did anyone feel that earthquake?", "did anyone feel that earthquake", true},
		{"Win a free phone https://a.example/1", "win a free phone", false},
		{news + " 17 #Glasgow @bob", news, false},
		{"So sad RT @bbc: " + news + " http://a.example", "so sad", true},
		{"“@bbc: " + news + "” so sad", "so sad", true},
		{"“@bbc: " + news + "”", news, false},
		{"太惨了//@新闻:一架直升机坠毁在格拉斯哥的酒吧", "太惨了", true},
		{"#一架直升机坠毁在格拉斯哥的酒吧#真是太惨了", "真是太惨了", true},
	} {
		var s Scanner
		s.Scan(c.text)
		own := slices.DeleteFunc(scan(c.own), func(t Term) bool { return t.Is(Part) })
		got := s.Wording()
		if !slices.EqualFunc(got.Terms, own, func(hash uint64, t Term) bool { return hash == t.Hash }) || got.Short != c.short {
			t.Errorf("%q: got %d terms and short %t, want %q and %t", c.text, len(got.Terms), got.Short, c.own, c.short)
		}
	}
}

func TestAnyBytesGiveTermsInsideTheText(t *testing.T) {
	pieces := strings.Split("#|＃|@|RT @|//|“|\"|[|]|&|amp;|http|://|www|.|7|'|-| |\n|a|B|é|\u0301|\u200b|汉|漢|が|カ|한|แ|ผ|่|\xff|\xe6|🎉", "|")
	random, scanner := rand.New(rand.NewPCG(1, 2)), Scanner{}
	for range 20_000 {
		var built strings.Builder
		for range random.IntN(12) {
			built.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := built.String()
		terms := scanner.Scan(text)
		scanner.Wording()
		if !slices.Equal(terms, scan(text)) {
			t.Fatalf("%q: the terms depend on the text before", text)
		}
		for _, term := range terms {
			if term.Start >= term.End || !utf8.ValidString(text[term.Start:term.End]) {
				t.Fatalf("%q has the term %+v", text, term)
			}
		}
	}
}
