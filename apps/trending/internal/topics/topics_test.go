package topics

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

func keys(topics []Topic) []string {
	var out []string
	for _, t := range topics {
		out = append(out, t.Key)
	}
	return out
}

func TestExtract(t *testing.T) {
	long := strings.Repeat("长", maxWeiboRunes)
	for syntax, cases := range map[Syntax]map[string][]string{
		Hashtag: {
			"#Go and #GO and #ｇｏ":                {"go"},
			"#Straße #STRASSE":                   {"strasse"},
			"#cafe\u0301 #CAFÉ #cafe":            {"café", "cafe"},
			"#a_b #ab #a-b":                      {"a_b", "ab", "a"},
			"x#no #1 #_ #a#b ##yes":              {"yes"},
			"it&#39;s &#x27; &amp;#yes":          {"yes"},
			"#\ufe0f\u20e3key ❤\ufe0f#love":      {"love"},
			"https://example.org/#no #yes":       {"yes"},
			"http://localhost:80/a?b=#no,#no":    nil,
			"see Example.org/docs/#no":           nil,
			"http://example.org,#yes":            {"yes"},
			"http://t.co/Ab1,#yes":               {"yes"},
			"https://example.org/a。#中文":          {"中文"},
			"#tea/#coffee v1.2/#three":           {"tea", "coffee", "three"},
			"#whole #cu…":                        {"whole"},
			"#spaced …":                          {"spaced"},
			"#twice……":                           {"twice"},
			"#dots...":                           {"dots"},
			"#middle… more":                      {"middle"},
			"#same #same…":                       {"same"},
			"#" + strings.Repeat("a", 281) + " ": nil,
		},
		Weibo: {
			"看#春天##夏天#了#春天#":                   {"春天", "夏天"},
			"#Hello, 世界！#":                     {"hello, 世界!"},
			"#一\n二#三#":                         {"三"},
			"#" + long + "#":                   {long},
			"#" + long + "长#短#":                {"短"},
			"##一# #":                           {"一"},
			"C# #二#":                           {"二"},
			"＃全角＃":                             {"全角"},
			"#完整#…":                            {"完整"},
			"#完整##被截…":                         {"完整"},
			"it&#39;s #一#":                     {"一"},
			"https://example.org/#/a 看#一#":     {"一"},
			"http://t.cn/A6#NBA#":              {"nba"},
			"https://example.org/a#紧挨#然后#ok#。": {"紧挨", "ok"},
		},
		Cashtag: {
			"$AAPL, $aapl\n$BRK.B.": {"aapl", "brk.b"},
			"$5 US$X $TOOLONG $A1":  nil,
			"$F.Then $GM，$NO":       {"f", "gm"},
			"$MSFT $GOO…":           {"msft"},
		},
		Field: {
			" Ｍain Page#top…": {" Ｍain Page#top…"},
			" ":               nil,
		},
	} {
		e := New(syntax, nil)
		for text, want := range cases {
			if got := keys(e.Extract(text)); !slices.Equal(got, want) {
				t.Errorf("%s in %q: got %q, want %q", syntax, text, got, want)
			}
		}
	}
}

func TestLabelIsTheFirstSpellingAndOutlivesTheCall(t *testing.T) {
	e := New(Hashtag, nil)
	got := slices.Clone(e.Extract("#GoLang #golang"))
	for i := range 2000 {
		e.Extract(fmt.Sprintf("#Other%d", i))
	}
	if want := []Topic{{"golang", "GoLang"}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestManyTagsCountOnce(t *testing.T) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, "#t%d/", i%50_000)
	}
	if got := len(New(Hashtag, nil).Extract(text.String())); got != 50_000 {
		t.Errorf("got %d topics, want 50000", got)
	}
}

func TestKey(t *testing.T) {
	for _, c := range []struct {
		syntax      Syntax
		typed, want string
	}{
		{Hashtag, " #GoLang ", "golang"},
		{Weibo, "#春天 Ａ#", "春天 a"},
		{Cashtag, "$BRK.B", "brk.b"},
		{"", "\ufeff＃\ue627春天［超話］ ＃\u200b", "春天"},
		{"", "手工皂[话题]#", "手工皂"},
		{"", "C#", "c#"},
		{"", "$AAPL", "aapl"},
		{"", "#\u200b#", ""},
		{Field, "a[话题]\u200b", "a[话题]\u200b"},
		{Field, "#en.Wikipedia", "#en.Wikipedia"},
	} {
		if got := New(c.syntax, nil).Key(c.typed); got != c.want {
			t.Errorf("%s key of %q: got %q, want %q", c.syntax, c.typed, got, c.want)
		}
	}
}

func TestParseSyntax(t *testing.T) {
	for name, want := range map[string]Syntax{"Weibo": Weibo, "douyin": Douyin, "xiaohongshu": Xiaohongshu} {
		if got, err := ParseSyntax(name); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := ParseSyntax("tags"); err == nil || !strings.Contains(err.Error(), "cashtag") {
		t.Errorf("got %v, want the list of syntaxes", err)
	}
}

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		want  Syntax
		texts []string
	}{
		{Hashtag, nil},
		{Weibo, []string{"看#春天#", "没有", "没有", "#夏天#好", "#go"}},
		{Hashtag, []string{"#春天#", "#go"}},
		{Hashtag, []string{"#春天 #夏天", "#東京、#大阪"}},
		{Hashtag, []string{"#a# 中文"}},
		{Weibo, []string{"#春天[超话]#好"}},
	} {
		if got := Detect(c.texts); got != c.want {
			t.Errorf("%q: got %s, want %s", c.texts, got, c.want)
		}
	}
}

func TestCommonPostsDoNotAllocate(t *testing.T) {
	list := mustParse(t, "night market = 夜市")
	for _, c := range []struct {
		e    *Extractor
		text string
	}{
		{New(Hashtag, nil), "RT @u1: #Night at the #café, https://example.org/#x (#tea) …"},
		{New(Weibo, nil), "今晚#夜市##Ｃｉｔｙ漫步#，走吧"},
		{New(Cashtag, nil), "long $AAPL"},
		{New("", nil), "RT @u1: #Night at the pier.#Tea and #Kobe Bryant# https://example.org/#x"},
		{New("", nil), "排名#1 的剧，#三十而已[超话]#\u200b好看 #Ｇｏ"},
		{New(Xiaohongshu, nil), "试一试 #MySoap \ufeff#手工皂[话题]#\ufeff"},
		{New(Hashtag, list), "The Night Market opens #tonight"},
	} {
		if n := testing.AllocsPerRun(1000, func() { c.e.Extract(c.text) }); n > 0 {
			t.Errorf("%q: %v allocations", c.text, n)
		}
	}
}

func openData(t *testing.T, name string) *os.File {
	f, err := os.Open(testenv.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestTwitterConformance(t *testing.T) {
	for _, syntax := range []Syntax{Hashtag, Cashtag} {
		cases := 0
		for lines := bufio.NewScanner(openData(t, "twitter-text-"+string(syntax)+"s.jsonl")); lines.Scan(); cases++ {
			var c struct {
				Description, Text string
				Expected          []string
			}
			if err := json.Unmarshal(lines.Bytes(), &c); err != nil {
				t.Fatal(err)
			}
			for _, rules := range map[Syntax][]Syntax{Hashtag: {Hashtag, ""}, Cashtag: {Cashtag}}[syntax] {
				var got []string
				e := New(rules, nil)
				for _, tag := range e.findTags(c.Text, rules) {
					got = append(got, e.view.label(tag))
				}
				if !slices.Equal(got, c.Expected) {
					t.Errorf("%s, syntax %q: got %q, want %q", c.Description, rules, got, c.Expected)
				}
			}
		}
		if cases == 0 {
			t.Errorf("no %s cases", syntax)
		}
	}
}

func TestRealPosts(t *testing.T) {
	for _, c := range []struct {
		file, column string
		want         map[string]int
	}{
		{"tweets-gop-debate-2015.csv.gz", "text", map[string]int{"gopdebate": 8942, "gopdebates": 5119, "tcot": 233, "trump": 221}},
		{"weibo-nothing-but-thirty-2020.csv.gz", "微博正文", map[string]int{"三十而已": 4270, "二十不惑": 151, "三十而已大结局": 111, "江疏影": 82, "童瑶": 71}},
	} {
		unzipped, err := gzip.NewReader(openData(t, c.file))
		if err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(unzipped).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		var texts []string
		for _, row := range rows[1:] {
			texts = append(texts, row[slices.Index(rows[0], c.column)])
		}
		for _, syntax := range []Syntax{Detect(texts[:100]), ""} {
			e, got := New(syntax, nil), map[string]int{}
			for _, text := range texts {
				for _, topic := range e.Extract(text) {
					got[topic.Key]++
				}
			}
			for key, want := range c.want {
				if got[key] != want {
					t.Errorf("%s, syntax %q: %s is in %d posts, want %d", c.file, syntax, key, got[key], want)
				}
			}
		}
	}
}

func TestListedTags(t *testing.T) {
	list := mustParse(t, "New York = NYC\nferry")
	for _, c := range []struct {
		syntax, rules Syntax
		text, listed  string
		want          []Topic
	}{
		{"", Hashtag, "#GoLang #GOLANG #unlisted", "golang\nextra", []Topic{{"golang", "GoLang"}, {"extra", "extra"}}},
		{"", "", "#İnci", "#i\u0307nci\r\n\n #Tea \ntea\n", []Topic{{"inci", "İnci"}, {"tea", "Tea"}}},
		{"", Xiaohongshu, "#City Walk[话题]#", "city walk\n#周末[话题]#", []Topic{{"city walk", "City Walk"}, {"周末", "周末"}}},
		{"", "", "by ferry #NYC", "nyc\n2024", []Topic{{"new york", "New York"}, {"2024", "2024"}, {"ferry", "ferry"}}},
		{"", Douyin, "去#露营#帐篷", " \n#\n\u200b", []Topic{{"露营", "露营"}, {"帐篷", "帐篷"}}},
		{"", "", "", strings.Repeat("a", maxTagRunes+1) + "\nb", []Topic{{"b", "b"}}},
		{Weibo, Douyin, "去#露营#帐篷", "other", []Topic{{"露营", "露营"}}},
	} {
		if got := New(c.syntax, list).ExtractPost(c.text, c.rules, c.listed); !slices.Equal(got, c.want) {
			t.Errorf("%q listing %q: got %q, want %q", c.text, c.listed, got, c.want)
		}
	}
}

func TestManyListedTagsTakeTheirLabels(t *testing.T) {
	var text, listed strings.Builder
	var want []Topic
	for i := range 3 * fewTopics {
		fmt.Fprintf(&text, "#T%d ", i)
		fmt.Fprintf(&listed, "t%d\n", i)
		want = append(want, Topic{fmt.Sprint("t", i), fmt.Sprint("T", i)})
	}
	if got := New("", nil).ExtractPost(text.String(), "", listed.String()); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCanFind(t *testing.T) {
	for syntax, want := range map[Syntax][]string{
		"":      {"tea", "dou+", "two words"},
		Weibo:   {"tea", "dou+", "two words"},
		Douyin:  {"tea", "dou+"},
		Hashtag: {"tea"},
	} {
		e := New(syntax, nil)
		got := slices.DeleteFunc([]string{"tea", "dou+", "two words", ""}, func(key string) bool { return !e.CanFind(key) })
		if !slices.Equal(got, want) {
			t.Errorf("syntax %q can find %q, want %q", syntax, got, want)
		}
	}
}

func BenchmarkExtract(b *testing.B) {
	const post = "RT @u12: What a night at the harbour, see you all next year! #LanternFestival #photography https://t.co/Ab12Cd"
	for name, e := range map[string]*Extractor{
		"tags":     New(Hashtag, nil),
		"any":      New("", nil),
		"keywords": New(Hashtag, mustParse(b, "harbour = harbor\nnew year\n夜市")),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				e.Extract(post)
			}
		})
	}
}
