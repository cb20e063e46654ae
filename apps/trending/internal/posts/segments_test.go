package posts

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/connectors/file"
)

func TestSegments(t *testing.T) {
	for _, c := range []struct{ name, fields, text, want string }{
		{"kinds of value", "a b c d e f g", `{"text":"x","a":" New\n York ","b":1.50,"c":true,"d":null,"e":"","f":{"x":1}}`, "a:new york,b:1.50,c:true"},
		{"the field as in the flag", "User.Region", `{"text":"x","user":{"region":"ＥＵ"}}` + "\n" + `{"text":"x","user_region":"eu"}`, "User.Region:eu; User.Region:eu"},
		{"a list", "l", `{"text":"x","l":["EN","en",null,NaN,"",7,false,["x"],{"y":1},"de"]}` + "\n" + `{"text":"x","l":[]}`, "l:en,l:7,l:false,l:de; "},
		{"a long list", "l m", `{"text":"x","l":[1,1,2,3,4,5,6,7,8,9],"m":1}`, "l:1,l:2,l:3,l:4,l:5,l:6,l:7,l:8,m:1"},
		{"an item", "l.1.name", `{"text":"x","l":[{"name":"a"},{"name":"b"}]}`, "l.1.name:b"},
		{"a text like a list", "l", `{"text":"x","l":"[1,2]"}`, "l:[1,2]"},
		{"a long value", "a", `{"text":"x","a":["` + strings.Repeat("长", 34) + `","` + strings.Repeat("长", 50) + `"]}`, "a:" + strings.Repeat("长", 33)},
		{"control characters", "a", `{"text":"x","a":"b\u0000\u001bc"}`, "a:b c"},
		{"NA in JSON", "a", `{"text":"x","a":"NA"}` + "\n" + `{"text":"x","a":"N/A"}`, "a:na; "},
		{"cells", "region 3", "text,Region,n\nx,EU,1\nx,NA,\nx, ,NULL\nx,[deleted],2\n", "region:eu,3:1; ; ; region:[deleted],3:2"},
		{"lists in cells", "l", "text;l\nx;\"[\"\"en\"\",\"\"de\"\"]\"\nx;['en', 'pt']\nx;[]\n", "l:en,l:de; l:en,l:pt; "},
		{"Jetstream", "commit.record.langs", jetstreamRow("create", "feed.post", skyRecord), "commit.record.langs:en,commit.record.langs:pt-br"},
		{"Mastodon", "language", mastodonEvent("update", statusRow("a", "null")) + "\n" + statusRow("a", "null") + "\n" + mastodonEvent("delete", "1"), "language:de; language:de; "},
		{"envelopes and pages", "lang", `{"data":{"text":"x","lang":"en"}}` + "\n" + `{"lang":"no","data":[{"text":"x","lang":"de"},{"text":"x"}]}`, "lang:en; lang:de; "},
	} {
		posts, skipped, err := read(t.Context(), Options{SegmentFields: strings.Fields(c.fields)}, save(t, c.text)...)
		var all []string
		for _, post := range posts {
			all = append(all, strings.ReplaceAll(post.Segments, "\n", ","))
		}
		if got := strings.Join(all, "; "); got != c.want || skipped != nil || err != nil {
			t.Errorf("%s: got %q, %v, %v\nwant %q", c.name, got, skipped, err, c.want)
		}
	}
}

func TestATypedSegmentIsCutAsAPostsIs(t *testing.T) {
	value := strings.Repeat("A", 99) + " b"
	posts, _, err := read(t.Context(), Options{SegmentFields: []string{"a"}}, save(t, "text,a\nx,"+value)...)
	if want := "a:" + strings.Repeat("a", 99); err != nil || posts[0].Segments != want || SegmentKey("a", value) != want {
		t.Errorf("got %v, %v and %q", posts, err, SegmentKey("a", value))
	}
}

func TestBadSegmentFieldsAreRefused(t *testing.T) {
	names := save(t, "text,lang\nx,en\n")
	for fields, want := range map[string]string{
		"a,b,c,d,e,f,g,h,i": "the limit is 8",
		"lang, ":            `--segment-field " " is not a field's name`,
		"":                  `--segment-field "" is not a field's name`,
		"a\nb":              "is not a field's name",
		"lang,Lang":         `--segment-field "Lang" is given twice`,
		"lang,region":       `there is no field "region", which --segment-field names. The fields are "text", "lang"`,
		"3":                 `there is no field "3"`,
	} {
		if _, err := Open(t.Context(), names, Options{SegmentFields: strings.Split(fields, ",")}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %s", fields, err, want)
		}
	}
}

func TestAnUnseenSegmentFieldGetsAWarning(t *testing.T) {
	names := save(t, `{"text":"x","who":{"x":1}}`+"\n"+`{"text":"x","lang":"en"}`)
	lines := must(Open(t.Context(), names, Options{SegmentFields: []string{"ang", "lang", "who"}})).Describe()
	const want = `warning: none of the first posts has a value in "ang" or "who", which --segment-field names. The first post's fields are "text", "who.x"`
	if len(lines) != 2 || lines[1] != want {
		t.Errorf("got %q", lines)
	}
	if lines := must(Open(t.Context(), names, Options{SegmentFields: []string{"lang"}})).Describe(); len(lines) != 1 {
		t.Errorf("got %q", lines)
	}
}

func BenchmarkParseSegments(b *testing.B) {
	parser := must(Open(b.Context(), nil, Options{SegmentFields: []string{"commit.record.langs"}})).Parser()
	row := file.Row{Text: jetstreamRow("create", "feed.post", skyRecord)}
	for b.Loop() {
		must(parser.Parse(&row))
	}
}
