package topics

import (
	"slices"
	"strings"
	"testing"
)

// checkKeys compares each text's keys, joined with "|", in each of the syntaxes.
func checkKeys(t *testing.T, cases map[string]string, syntaxes ...Syntax) {
	t.Helper()
	for _, syntax := range syntaxes {
		e := New(syntax, nil)
		for text, want := range cases {
			if got := strings.Join(keys(e.Extract(text)), "|"); got != want {
				t.Errorf("syntax %q in %q: got %q, want %q", syntax, text, got, want)
			}
		}
	}
}

func TestDouyin(t *testing.T) {
	checkKeys(t, map[string]string{
		"周末去露营#露营 #帐篷":                     "露营|帐篷",
		"山里很凉快 #露营#帐篷":                     "露营|帐篷",
		"预计#iPhone12售价 #@小助手":              "iphone12售价",
		"vlog#日常@朋友#2024":                  "日常|2024",
		"#露营，真好。#帐篷！#星空～#山[捂脸]#水":          "露营|帐篷|星空|山|水",
		"#DOU+小助手 #iOS17.4. #R&B #好.看":     "dou+小助手|ios17.4|r&b|好",
		"#好物🔥 #爱❤\ufe0f #👨\u200d🍳":         "好物🔥|爱❤|👨\u200d🍳",
		"https://example.org/#no it&#39;s": "",
		"#露营[话题]#好看 #\ufe0f\u20e3":         "露营",
	}, Douyin)
}

func TestXiaohongshu(t *testing.T) {
	checkKeys(t, map[string]string{
		"试一试 #mysoap \ufeff#手工皂[话题]#\ufeff \ufeff#周末[话题]#\ufeff": "mysoap|手工皂|周末",
		"做#手工皂[话题]##周末[话题]#真好":                                   "手工皂|周末",
		"#City Walk，走！[话题]#":                                     "city walk,走!",
		"排名#1 的 #手工皂［話題］#":                                       "手工皂",
	}, Xiaohongshu, "")
	checkKeys(t, map[string]string{
		"#上海·外滩[地点]#好看 #面霜 50ml[商品]#":  "上海·外滩|面霜 50ml",
		"#开心[笑哭R][话题]# #周末[赞R]#好物":     "开心|周末|好物",
		"好#自制#手工皂[话题]#周末[话题]# 看[图片]#":  "自制|手工皂|周末",
		"#C#[话题]# #C#编程[话题]# #[话题]#没有": "c#|c#编程",
		"#一\n二[话题]#":                 "一",
		"#plain\ufeff文字 #a[b]c[话题]#": "plain|a[b]c",
	}, Xiaohongshu)
}

func TestMarkersAreNoPartOfATopic(t *testing.T) {
	checkKeys(t, map[string]string{
		"#三十而已[超话]#好看":       "三十而已",
		"#三十而已［超話］#好看":       "三十而已",
		"＃三十而已【话题】＃好看":       "三十而已",
		"#三十而已[超\u200b话]#好看": "三十而已",
		"#[超话]#":             "",
	}, "", Hashtag, Weibo, Douyin, Xiaohongshu)
	checkKeys(t, map[string]string{
		"#\ue627三十而已[超话]# #三十而已 [超话]#": "三十而已",
		"#冰雪奇缘[电影]#":                   "冰雪奇缘[电影]",
	}, "", Weibo)
}

func TestStraySignsDoNotShiftPairs(t *testing.T) {
	checkKeys(t, map[string]string{
		"排名#1 的剧 #三十而已# 好看":      "三十而已",
		"排名#1的剧#三十而已#好看":         "三十而已",
		"排名#1的剧#三十而已#排名#2":       "三十而已",
		"No.#1的剧 #三十而已# No.#2，好": "三十而已",
		"学C#的人#编程#和F#":           "编程",
		"C#和F#都好，排名#1 和 #2":      "",
		"#春天#真好#夏天#排名#1":         "春天|夏天",
		"#没有写完，很长的话#春天#":         "春天",
		"电话# 请按 #春天#":            "春天",
		"#\ufe0f\u20e3看#春天#":     "春天",
		"#三十而已##今晚想看":            "三十而已",
		// These only look stray.
		"看#30岁#和#40岁#":           "30岁|40岁",
		"#维生素C#和#维生素D#":          "维生素c|维生素d",
		"#520#快乐#3.15晚会#1小时":     "520|3.15晚会",
		"#你好，世界！#好看":             "你好,世界!",
		"# 春天 #和#夏天\u3000# #春天#": "春天|夏天",
	}, Weibo, "")
}

func TestEachPostDecides(t *testing.T) {
	checkKeys(t, map[string]string{
		"Go #Wuhan #StayStrong":           "wuhan|staystrong",
		"#GoLang rocks":                   "golang",
		"#中文 #日本語":                        "中文|日本語",
		"#東京、#大阪":                         "東京|大阪",
		"#拡散希望！#地震 です":                    "拡散希望|地震",
		"#香港 加油！#周末":                      "香港|周末",
		"#三十而已#好看":                        "三十而已",
		"#TFBOYS# 加油":                     "tfboys",
		"看#NBA#Kobe退役":                    "nba",
		"#Kobe Bryant#":                   "kobe bryant",
		"#COVID-19##NBA# news #today":     "covid-19|nba|today",
		"#a#b":                            "",
		"so #love#happy#sun #fun":         "fun",
		"#서울#여행":                          "",
		"#tea/#coffee, #one...#two":       "tea|coffee|one|two",
		"#NowPlaying Prelude in C# minor": "nowplaying",
		"#help what is your phone# again": "help",
		"dial *#06# now":                  "",
		"#Wuhan #三十而已# 好看 #加油 #Stay。":     "wuhan|三十而已|加油|stay",
		"#三十而已# #今晚想看，可是没空":               "三十而已",
		"#春天# https://example.org/#top":   "春天",
	}, "")
}

func TestInvisibleCharactersMakeNoSecondTopic(t *testing.T) {
	for _, r := range "\ufe0e\ufe0f\U000e0100\u200b\u200c\u200d\ufeff\u2060\u00ad\u034f\u061c\u200e\u200f\u202a\u202c\u2066\u2069\u115f\u3164\uffa0\u180e\U000e0067" {
		with := func(s string) string { return strings.ReplaceAll(s, "_", string(r)) }
		checkKeys(t, map[string]string{
			with("#teatime_ _#teatime__"): "teatime",
			with("#tea_time"):             "teatime",
			with("#_ #__"):                "",
		}, "", Hashtag, Douyin, Xiaohongshu)
		checkKeys(t, map[string]string{with("#_三十_而已_#好看"): "三十而已", with("#_#"): ""}, "", Weibo)
		checkKeys(t, map[string]string{with("#tea_#time"): "tea|time"}, "", Hashtag)
		checkKeys(t, map[string]string{with("_$AA_PL_"): "aapl"}, Cashtag)

		got := New("", nil).Extract(with("#_茶 Time_# #Tea_"))
		if want := []Topic{{"茶 time", "茶 Time"}, {"tea", "Tea"}}; !slices.Equal(got, want) {
			t.Errorf("%U: got %q, want %q", r, got, want)
		}
	}
}

func TestInvisibleCharactersThatMatter(t *testing.T) {
	checkKeys(t, map[string]string{
		"#می\u200cروم #میروم":                         "می\u200cروم|میروم",
		"#می\u200c\u200c\u200fروم\u200c #می\u200cروم": "می\u200cروم",
		"#روز\u200cها #روزها":                         "روزها",
		"#क्\u200dष #क्\u200cष #क्ष #क्ष\u200d":       "क्\u200dष|क्\u200cष|क्ष",
		"#അവന്\u200d #അവന്":                           "അവന്\u200d|അവന്",
		"#서울\u200b에서 #東京\u200bです":                     "서울|東京",
	}, "", Hashtag)
	const wales = "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"
	checkKeys(t, map[string]string{
		"#👨\u200d🍳##👨🍳##🏳\ufe0f\u200d🌈##🍳\u200d#": "👨\u200d🍳|👨🍳|🏳\u200d🌈|🍳",
		"#" + wales + "##🏴#": wales + "|🏴",
	}, Weibo)
}

func TestDottedI(t *testing.T) {
	checkKeys(t, map[string]string{"#İnci #inci #İNCİ #I\u0307nci #i\u0307nci #INCI #ıncı": "inci|ıncı"}, "", Hashtag)
	if got := keys(New("", mustParse(t, "İzmir")).Extract("izm\u00adir")); !slices.Equal(got, []string{"izmir"}) {
		t.Errorf("as a keyword: got %q", got)
	}
}

func TestCompatibilityForms(t *testing.T) {
	checkKeys(t, map[string]string{
		"#a＿b ﹟a_b ＃ａ_ｂ": "a_b",
		"#x² #x２ #x② #①": "x2",
		"#Gust™ #GustTM": "gusttm",
		"#ｶﾞｲﾄﾞ･ﾌﾞｯｸ #ガイド・ブック":  "ガイド・ブック",
		"#メ～テレ #メ~テレ #tea～ #茶～": "メ~テレ|tea|茶",
		// The exceptions.
		"#cut…":                      "",
		"https://example.org/a，#tea": "tea",
		"#محمدﷺ":                     "محمدصلى الله عليه وسلم",
	}, "", Hashtag)
	got := New("", nil).Extract("… ＃Ｔｅａ™， #a½")
	if want := []Topic{{"teatm", "Ｔｅａ™"}, {"a1", "a1"}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
