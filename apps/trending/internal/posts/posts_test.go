package posts

import (
	"compress/gzip"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// save writes files named a, b and so on in a new working folder.
func save(t *testing.T, texts ...string) (names []string) {
	t.Chdir(t.TempDir())
	for i, text := range texts {
		names = append(names, string(rune('a'+i)))
		must(0, os.WriteFile(names[i], []byte(text), 0o600))
	}
	return names
}

// read parses whole files, as the topology would.
func read(ctx context.Context, options Options, paths ...string) (posts []Post, skipped []Fault, err error) {
	in, err := Open(ctx, paths, options)
	if err != nil {
		return nil, nil, err
	}
	parser := in.Parser()
	for _, path := range paths {
		for row, err := range in.source.Rows(ctx, path) {
			if err != nil {
				return nil, nil, explain(err)
			}
			found, err := parser.Parse(&row)
			if err != nil {
				return nil, nil, err
			}
			posts, skipped = append(posts, found.Posts...), append(skipped, found.Skipped...)
		}
	}
	return posts, skipped, nil
}

// show writes posts as text|time|author|id, with RT for a repost.
func show(posts []Post) string {
	var lines []string
	for _, p := range posts {
		line := p.Text + "|" + strings.TrimPrefix(p.Time.UTC().Format("2006-01-02 15:04"), "0001-01-01 00:00") + "|" + p.Author + "|" + p.ID
		if p.Repost {
			line += "|RT"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

var exports = []struct {
	name, text string
	options    Options
	want       string
}{
	{name: "plain JSON", text: `{"author":7,"time":1438941286,"text":"\u8bdd \"\ud83d\ude00\""}`, want: `话 "😀"|2015-08-07 09:54|7|`},
	{name: "text alone", text: `{"text":"a"}` + "\n" + `{"text":null,"x":[NaN,-Infinity,],},`, want: "a|||; |||"},
	{name: "mixed languages", text: "Name,User ID,内容,Created At\nAnn,42.0,a,2015/8/7\n", want: "a|2015-08-07 00:00|42|"},
	{name: "Weibo", text: "id,用户昵称,user_id,微博正文,发布时间,retweet_id\n1\t,n,u,a,2020-08-14 08:30,\n2,n,u,b,2020-08-14 08:31,1\n",
		options: Options{TZ: "+08:00"}, want: "a|2020-08-14 00:30|u|1; b|2020-08-14 00:31|u|2|RT"},
	{name: "date and time apart", text: "date\ttime\tusername\ttweet\n2015-08-07\t09:54:46\tu\tRT @v: a\n", want: "RT @v: a|2015-08-07 09:54|u||RT"},
	{name: "flattened tweets", text: "text,extended_tweet.full_text,user.id\ncut…,whole,1\nshort,NA,2\n", want: "whole||1|; short||2|"},
	{name: "Twitter v1", text: `{"created_at":"Fri Aug 07 09:54:46 +0000 2015","id":1.1e17,"id_str":"11","text":"cut…",` +
		`"user":{"id":5,"id_str":"5","name":"N","created_at":"x"},"extended_tweet":{"full_text":"A &amp; B"},"quoted_status":{"text":"q"},"retweeted_status":null}` + "\n" +
		`{"limit":{"track":1}}` + "\n" +
		`{"retweeted_status":{"text":"cut…","user":{"id":9},"extended_tweet":{"full_text":"whole"}},"full_text":"RT @a: cu…","timestamp_ms":"1438941286000","user":{"id":6}}`,
		want: "A & B|2015-08-07 09:54|5|11; whole|2015-08-07 09:54|6||RT"},
	{name: "Twitter v2", text: `{"data":{"id":"1","author_id":"5","text":"cut…","note_tweet":{"text":"whole"}}}` + "\n" +
		`{"data":[{"id":"2","text":"RT @a: cu…","referenced_tweets":[{"type":"retweeted","id":"9"}]},{"id":"3","text":"b","referenced_tweets":[{"type":"quoted","id":"9"}]}],` +
		`"includes":{"tweets":[{"id":"8","text":"other"},{"id":"9","text":"original"}]}}`,
		want: "whole||5|1; original|||2|RT; b|||3"},
	{name: "Mastodon", text: `[{"id":"1","account":{"id":"4","acct":"a@b.example"},"reblog":null,` +
		`"content":"<p>it&#39;s <a href=\"/tags/go#x\">#<span>Go</span></a><br>b</p><p>c</p>"},` +
		`{"id":"2","content":"","account":{"acct":"c"},"reblog":{"content":"a<br>b","account":{"acct":"d"}}}]`,
		want: "it's #Go\nb\nc||a@b.example|1; a\nb||c|2|RT"},
	{name: "verbatim", text: `{"text":"<p>&amp;","id_str":"1"}`, options: Options{Verbatim: true}, want: "<p>&amp;|||1"},
	{name: "dotted paths", text: `{"text":"no","time":"no","a":{"b":[{"c":"no"},{"c":"yes"}]},"who.is":"u","ID":1,"id":2}`,
		options: Options{TextField: "a.b.1.c", TimeField: "none", AuthorField: "who.is", IDField: "id"}, want: "yes||u|2"},
	{name: "named columns", text: "Page,page,user\nno,yes,u\n", options: Options{TextField: "page", AuthorField: "none"}, want: "yes|||"},
	{name: "lines", text: "a, b\n{c}\n", options: Options{Format: "lines"}, want: "a, b|||; {c}|||"},
	{name: "a title beside a usual text", text: "subreddit,title,text\nx,t,a\nx,u,\n", want: "t\na|||; u|||"},
	{name: "only a title", text: `{"subreddit":"x","title":"t","selftext":null}`, want: "t|||"},
	{name: "posts that resemble other things", text: `{"text":"a","type":"post","from":"x","from_id":1}` + "\n" +
		`{"text":"b","message":"x","code":1,"data":[]}` + "\n" + `{"message":"c","status":"ok","data":null,"id":1,"comment_id":2}`, want: "a|||; b|||; c|||1"},
	{name: "a header as a comment", text: "#text,user\na,u\n", want: "a||u|"},
	{name: "a first name with a sign", text: "#user,text\n3,a\n", want: "a|||"},
	{name: "responses", text: `{"message":"ok","data":[{"text":"a"}]}` + "\n" + `{"code":0,"msg":"ok","time":1438941286,"data":[{"text":"b"}]}` + "\n" +
		`{"error":"Limit","message":"Limit"}` + "\n" + `{"code":-412,"message":"no","data":null}` + "\n" + `{"query":"#a","results":[]}` + "\n" +
		`{"message":"c","status":"sent","comments":[]}`, want: "a|||; b|||; c|||"},
	{name: "a title that begins the body", text: `{"title":"#cat","selftext":"#cats"}`, want: "#cat\n#cats|||"},
	{name: "a client's time that cannot be read", text: `{"did":"u","time_us":1438941286000000,"commit":{"record":{"text":"a","createdAt":"05/01/2024"}}}`,
		want: "a|2015-08-07 09:54|u|"},
	{name: "Telegram's pieces alone", text: `{"text":["a ",{"type":"hashtag","text":"#b"}]}`, want: "a #b|||"},
	{name: "years as names", text: "2023,2024\na,b\n", options: Options{TextField: "2024"}, want: "b|||"},
	{name: "a time among others", text: "text,updated,@time,posted\na,2020-01-01,2015-08-07,2020-01-01\n", want: "a|2015-08-07 00:00||"},
	{name: "a row's offset", text: "tweet,date,time,timezone\na,2015-08-07,09:54,-700\n", want: "a|2015-08-07 16:54||"},
	{name: "a flag before a row's offset", text: "tweet,date,time,timezone\na,2015-08-07,09:54,-700\n", options: Options{TZ: "UTC"}, want: "a|2015-08-07 09:54||"},
	{name: "platforms' bare reposts", text: `{"id":"1","referenced_tweets":[{"type":"retweeted","id":"2"}]}` + "\n" +
		`{"$type":"app.bsky.feed.repost","subject":{"uri":"x"},"createdAt":"2015-08-07"}` + "\n" + `{"text":"a"}`, want: "a|||"},
	{name: "a last column with no name", text: "text,user,id,\na,u,1,0\nb,v,2,1\n", want: "a||u|1; b||v|2"},
	{name: "a response", text: `{"tweets":[{"text":"a"}],"status":"success","msg":"success"}`, want: "a|||"},
	{name: "a fence before a document", text: "// note\n```json\n{\n \"posts\": [\n  {\"text\": \"a\"}\n ]\n}\n```", want: "a|||"},
	{name: "MongoDB", text: `{"text":"a","created_at":{"$date":"2015-08-07T09:54:00Z"}}`, want: "a|2015-08-07 09:54||"},
	{name: "a flattened retweet", text: "text,retweeted_status.text\nRT @u: a…,a b\nc,\n", want: "a b||||RT; c|||"},
	{name: "a clock beside a date", text: "text,created_at,time\na,2015-08-07,09:54\nb,2015-08-07 01:00,09:54\nc,2015-08-07 00:00:00,09:54:00\n",
		want: "a|2015-08-07 09:54||; b|2015-08-07 01:00||; c|2015-08-07 09:54||"},
	{name: "NaN in a document", text: `{"n":NaN,"posts":[{"text":"a"}]}`, want: "a|||"},
	{name: "short rows", text: "正文,是否原创,源微博id\n\"a\nb\",True\nc,False,7\nd,True", want: "a\nb|||; c||||RT; d|||"},
	{name: "numbered columns", text: "a,b,c\nx,2015-08-07,u\n", options: Options{TextField: "1", TimeField: "2", AuthorField: "3"}, want: "x|2015-08-07 00:00|u|"},
	{name: "a name before a number", text: "0,1,2\nx,y,z\n", options: Options{TextField: "1"}, want: "y|||"},
	{name: "no header, shown by a tag", text: "u,see #a\nv,b\n", options: Options{TextField: "2"}, want: "see #a|||; b|||"},
	{name: "no header, by the flag", text: "u,a\nv,b\n", options: Options{TextField: "2", NoHeader: true}, want: "a|||; b|||"},
	{name: "names with signs", text: "text,#tweet,@user,user%,@timestamp\na,3,v,5,1438941286\n", want: "a|2015-08-07 09:54||"},
	{name: "a flag needs no signs", text: `{"text":"a","@user":"u"}`, options: Options{AuthorField: "user"}, want: "a||u|"},
	{name: "the only times", text: `{"text":"a","meta":{"sent_on":1438941286},"phone":"1438941286"}`, want: "a|2015-08-07 09:54||"},
	{name: "numbers that are no times", text: "text,author,order_id,version,ip\na,1438941286,1438941286,1.2.10,10.10.10.10\n", want: "a||1438941286|"},
	{name: "bare reposts", text: `{"is_retweet":true,"user":"u"}` + "\n" + `{"text":"","is_retweet":true}` + "\n" + `{"text":"","user":"v"}`, want: "||v|"},
	{name: "empty pages", text: `{"data":[]}` + "\n" + `{"meta":{"result_count":0}}` + "\n" + `{"errors":[{"message":"x"}]}` + "\n" +
		`{"warning":{"message":"x"}}` + "\n" + `{"code":0,"message":"0","data":{"replies":null}}` + "\n" + `{"data":[{"text":"a"}]}`, want: "a|||"},
	{name: "a post with comments", text: `{"text":"a","comments":[{"text":"b"}]}`, want: "a|||"},
	{name: "a named list", text: `{"text":"a","days":[{"notes":[{"text":"b"}]},{"notes":{"text":"c"}}]}`, options: Options{PostsPath: "days.notes"}, want: "b|||; c|||"},
	{name: "a named platform", text: `{"title":"a","body":"b &amp; c","author":"[deleted]"}`, options: Options{Platform: "Reddit"}, want: "a\nb & c|||"},
	{name: "no platform", text: `{"title":"a","body":"b &amp; c","subreddit":"x"}`, options: Options{Platform: "none"}, want: "b &amp; c|||"},
	{name: "entities in a table of no platform", text: "user,text\nu,Q&amp;A &lt;3 &quot;it&#39;s&quot; &amp;lt; ?a&copy=1\n", want: `Q&A <3 "it's" &lt; ?a&copy=1||u|`},
	{name: "Bilibili's entities", text: "rpid,content\n1,&#34;a&#34; &gt; b\n", want: `"a" > b|||1`},
	{name: "entities kept by the flag", text: "user,text\nu,Q&amp;A\n", options: Options{Platform: "none"}, want: "Q&amp;A||u|"},
	{name: "entities in JSON of no platform", text: `{"text":"Q&amp;A"}`, want: "Q&amp;A|||"},
	{name: "a heart is no HTML", text: `{"text_raw":"a </3 #b# <c","mblogid":"x"}`, want: "a </3 #b# <c|||"},
	{name: "the server's time", text: `{"did":"u","time_us":1438941286000000,"commit":{"record":{"text":"a","createdAt":"2015-08-07T19:00:00Z"}}}` + "\n" +
		`{"did":"u","time_us":1438941286000000,"commit":{"record":{"text":"b","createdAt":"2015-08-07T01:00:00Z"}}}`, want: "a|2015-08-07 09:54|u|; b|2015-08-07 01:00|u|"},
	{name: "order shown by a late row", text: "text,date\n" + "a,07/08/2015\nb,25/08/2015\n", want: "a|2015-08-07 00:00||; b|2015-08-25 00:00||"},
}

func TestExports(t *testing.T) {
	for _, c := range exports {
		t.Run(c.name, func(t *testing.T) {
			posts, skipped, err := read(t.Context(), c.options, save(t, c.text)...)
			if got := show(posts); got != c.want || skipped != nil || err != nil {
				t.Errorf("got %q, %v, %v\nwant %q", got, skipped, err, c.want)
			}
		})
	}
}

func TestSourcesMayDiffer(t *testing.T) {
	many := strings.Repeat("x,07/08/2015\n", 2*sampleSize)
	names := save(t, "text,date\n"+many+"x,25/08/2015\n", "date;Text\n07/08/2015;y\n07/25/2015;y\n", "", `{"body":"z","user":"u"}`)
	posts, _, err := read(t.Context(), Options{}, names...)
	if err != nil {
		t.Fatal(err)
	}
	if got := show(append(posts[:1], posts[2*sampleSize+1:]...)); got != "x|2015-08-07 00:00||; y|2015-07-08 00:00||; y|2015-07-25 00:00||; z||u|" {
		t.Errorf("got %s", got)
	}
	in := must(Open(t.Context(), names, Options{TZ: "Europe/Paris"}))
	want := []string{
		`a: CSV with text "text", time "date" (day first, read in Europe/Paris), no author`,
		`b: CSV separated by ";" with text "Text", time "date" (month first, read in Europe/Paris), no author`,
		`d: JSON with text "body", no time, author "user"`,
	}
	if !slices.Equal(in.Describe(), want) || len(in.sample) != sampleSize || !in.Findings().Dated {
		t.Errorf("got %q and a sample of %d", in.Describe(), len(in.sample))
	}
}

func TestBrokenRowsAreSkipped(t *testing.T) {
	names := save(t,
		"text,time\na,soon\nb\nc,\n\"d,2015-08-07\nok,2015-08-07\n",
		`{"text":"a"`+"\n"+`{"text":"ok","ts":1438941286}`+"\n[1]\n"+`{"text":"a"}x`+"\n"+`{"other":1}`+"\n"+`{"text":"a","time":null}`+"\n"+
			`{"a":`+strings.Repeat("[", 1e5)+"\n"+`{"text":"a"}`)
	posts, skipped, err := read(t.Context(), Options{}, names...)
	want := []string{
		`a:2: cannot read the time "soon"`, "a:3: the header has 2 cells", "a:4: the time is empty", "a:5: a quote opens",
		"b:1: broken JSON: the row ends", "b:3: not a JSON object", "b:4: broken JSON at byte 13", "b:5: no field", "b:6: the time is empty", "b:7: JSON nested deeper",
		"b:8: the row has no time",
	}
	if len(posts) != 2 || err != nil || !slices.EqualFunc(skipped, want, func(err Fault, want string) bool { return strings.HasPrefix(err.Error(), want) }) {
		t.Errorf("got %s, %q, %v", show(posts), skipped, err)
	}
}

func TestFatalInputNamesTheFlag(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"page,\x1b[31m\nx,y\n", Options{}, `--text-field page, or read plain text with --format lines. The fields are "page", "\x1b[31m"`},
		{`{"a":{"b":1},"c":2}`, Options{}, `--text-field, or read plain text with --format lines. The fields are "c", "a.b"`},
		{"text\nx\n", Options{TimeField: "when"}, `no field "when", which --time-field names. The fields are "text"`},
		{`{"text":"x"}`, Options{TimeField: "when"}, `no field "when", which --time-field`},
		{`{"text":"x"}`, Options{AuthorField: "who"}, `no field "who", which --author-field`},
		{`{"text":"x"}`, Options{IDField: "key"}, `no field "key", which --id-field`},
		{"text,time\nx,soon\ny,later\n", Options{}, `no row can be read, of 2: a:2: cannot read the time "soon"; --time-format`},
		{"text,time\nx,\n", Options{}, "the time is empty; choose another field with --time-field"},
		{"text,time\nx,01/02/2024\n", Options{}, "--time-format day-first"},
		{"text,time\nx,01/02/2024\nx,13/02/2024\nx,02/13/2024\n", Options{}, `a:2: the time "01/02/2024" is ambiguous`},
		{"text,time\nx,8月7日\n", Options{}, "--year"},
		{"text\ncaf\xe9\n", Options{}, "a:2: wrong encoding: the bytes are not UTF-8; name the file's encoding with --encoding"},
		{"text,time\n", Options{}, "no posts in a"},
		{"", Options{Encoding: "klingon"}, "--encoding"},
		{"", Options{Format: "xml"}, "--format"},
		{"", Options{TZ: "Mars"}, "--tz"},
		{"", Options{TimeFormat: "DD/MM/YYYY"}, "--time-format"},
		{"", Options{Year: 20}, "--year"},
		{"", Options{TextField: "none"}, "--text-field"},
		{"", Options{Platform: "myspace"}, "use bilibili, bluesky"},
		{`{"n":1,"it's":"see #a"}`, Options{}, `--text-field 'it'\''s', or`},
		{`{"text":"x"}`, Options{PostsPath: "notes"}, `no list "notes", which --posts-path names`},
		{`{"error":null,"words":"see #a"}`, Options{}, "--text-field words"},
		{"text,user_joined\nx,2015-08-07\n", Options{}, "some look like times: choose one, as in --time-field user_joined, or give --time-field none"},
		{"text,when\nx,1小时前\n", Options{}, "--time-field none"},
		{"see #a\nand #b\n", Options{}, "--format lines"},
		{`{"text":{"0":"#a","1":"#b"},"n":{"0":1,"1":2}}`, Options{}, `orient="records"`},
		{"date_created,text\n1 mai 2024 10:00,x\n", Options{}, `the field "date_created" looks like the time`},
		{"tweet,date,time,timezone\na,2015-08-07,09:54,PDT\n", Options{}, "--tz America/Los_Angeles"},
		{"ana,hello world\nbo,more #picnic\n", Options{}, "--no-header"},
		{`{"flag":false,"sender":7,"when":"2015-08-07","words":"see #a"}`, Options{}, `The fields are "words", "when", "sender", "flag"`},
		{"text,n\nx,1438941286\n", Options{}, "some look like times"},
	} {
		if _, err := Open(t.Context(), save(t, c.text), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v; want %s", c.text, err, c.want)
		}
	}
}

func TestMixedRowsReadAlikeInAnyOrder(t *testing.T) {
	undated := strings.Repeat(`{"text":"a"}`+"\n", sampleSize+1)
	for _, c := range []struct {
		row            string
		posts, skipped int
	}{
		{`{"text":"b","ts":1438941286}`, 1, sampleSize + 1},
		{`{"text":"b","ts":null}`, sampleSize + 1, 1},
		{`{"text":"b","date":"soon"}`, sampleSize + 1, 1},
	} {
		for _, text := range []string{undated + c.row, c.row + "\n" + undated} {
			posts, skipped, err := read(t.Context(), Options{}, save(t, text)...)
			if len(posts) != c.posts || len(skipped) != c.skipped || err != nil {
				t.Errorf("%s at byte %d: %d posts, %d skipped, %v", c.row, strings.Index(text, c.row), len(posts), len(skipped), err)
			}
		}
	}
}

func TestAnUndatedFileGainsATime(t *testing.T) {
	names := save(t, `{"text":"a"}`)
	_, err := must(Open(t.Context(), names, Options{})).Parser().Parse(&file.Row{Source: names[0], Line: 2, Text: `{"text":"a","ts":1438941286}`})
	if !IsFatal(err) || !strings.Contains(err.Error(), "--time-field") {
		t.Errorf("got %v", err)
	}
}

func TestRoundedIDsGetAWarning(t *testing.T) {
	names := save(t, "id;user_id;text\n1;1e5;a\n6.29697E+17;5,61E+09;b\n2;7E+09;c\n")
	lines := must(Open(t.Context(), names, Options{IDField: "id"})).Describe()
	if len(lines) != 3 || !strings.HasPrefix(lines[1], `warning: a:3: the author "5,61E+09" looks rounded`) || !strings.HasSuffix(lines[2], "--id-field") {
		t.Errorf("got %q", lines)
	}
	if lines := must(Open(t.Context(), names, Options{AuthorField: "none"})).Describe(); len(lines) != 1 {
		t.Errorf("with neither column in use, got %q", lines)
	}
}

func TestDoubtfulFieldsGetAWarning(t *testing.T) {
	lines := must(Open(t.Context(), save(t, "text,embedded,user\nAna,see #a,{'id': 1}\n"), Options{})).Describe()
	if len(lines) != 3 || !strings.HasSuffix(lines[2], "--text-field embedded") || !strings.Contains(lines[1], "is a whole record") {
		t.Errorf("got %q", lines)
	}
}

func TestAuthorKey(t *testing.T) {
	for author, want := range map[string]string{"u1": "u1", "Bob": "bob", "@bob": "bob", "＠Bob": "bob", "Zoë": "zoë", "ｚoe\u0308": "zoë"} {
		if got := AuthorKey(author); got != want {
			t.Errorf("%q: got %q; want %q", author, got, want)
		}
	}
}

func TestAFeedOutlivesAnyRow(t *testing.T) {
	parser := must(Open(t.Context(), nil, Options{})).Parser()
	for _, text := range []string{`{"text":"x","time":"01/02/2024"}`, "{\"text\":\"caf\xe9\"}", ""} {
		if found, err := parser.Parse(&file.Row{Source: "kafka", Text: text}); err != nil || len(found.Skipped) != 1 {
			t.Errorf("%q: got %v, %v; want a skip", text, found, err)
		}
	}
}

func TestQuietPipeDoesNotHoldUpTheStart(t *testing.T) {
	stdin, w := io.Pipe()
	defer func() { must(0, w.Close()) }()
	if in, err := Open(t.Context(), []string{"-"}, Options{Stdin: stdin, PipeTimeout: time.Millisecond}); err != nil || in.sample != nil {
		t.Errorf("got %v", err)
	}
}

func TestRealExports(t *testing.T) {
	for name, c := range map[string]struct{ text, time, layout, author string }{
		"tweets-gop-debate-2015.csv.gz":        {"text", "tweet_created", "2006-01-02 15:04:05 -0700", "name"},
		"weibo-nothing-but-thirty-2020.csv.gz": {"微博正文", "发布时间", "2006-01-02 15:04", "user_id"},
	} {
		path := testenv.Data(t, name)
		f := must(os.Open(path))
		records := must(csv.NewReader(must(gzip.NewReader(f))).ReadAll())
		must(0, f.Close())
		posts, skipped, err := read(t.Context(), Options{}, path)
		if err != nil || skipped != nil || len(posts) != len(records)-1 {
			t.Fatalf("%s: got %d posts, %v, %v", filepath.Base(path), len(posts), skipped, err)
		}
		for i, post := range posts {
			cell := func(name string) string { return records[i+1][slices.Index(records[0], name)] }
			text := strings.ReplaceAll(post.Text, "\r\n", "\n") // as encoding/csv does
			if strings.Trim(text, " ") != strings.Trim(entities.Replace(cell(c.text)), " ") || post.Author != cell(c.author) || !post.Time.Equal(must(time.Parse(c.layout, cell(c.time)))) {
				t.Fatalf("%s: got %+v from %q", name, post, records[i+1])
			}
		}
	}
}

func TestFaultsInADocumentHaveTheirOwnLines(t *testing.T) {
	posts, skipped, err := read(t.Context(), Options{}, save(t, "{\n\"posts\": [\n{\"text\":\"a\"},\n7,\n{\"x\":1}\n]}")...)
	if len(posts) != 1 || len(skipped) != 2 || skipped[0].Line != 4 || skipped[1].Line != 5 || err != nil {
		t.Errorf("got %v, %v, %v", posts, skipped, err)
	}
}

func TestWhatMayBeAPostIsNeverIgnored(t *testing.T) {
	rows := []string{
		`{"txt":"#b","error":null}`, `{"txt":"b","limit":1,"time":1438941286}`, `{"txt":"#b","comments":[]}`, `{"txt":"#b","is_retweet":true}`,
		`{"did":"u","time_us":1,"commit":{"collection":"app.bsky.feed.post","record":{}}}`,
		`{"text":"#b","pad":"` + strings.Repeat("x", file.MaxRowSize) + `","comments":[{"text":"#c"}]}`,
	}
	posts, skipped, err := read(t.Context(), Options{}, save(t, strings.Join(rows, "\n")+"\n"+`{"text":"#a"}`)...)
	if show(posts) != "#a|||" || len(skipped) != len(rows) || err != nil {
		t.Errorf("got %s, %v, %v", show(posts), skipped, err)
	}
}

func TestOnlyAPlatformsOwnRowsGetItsRules(t *testing.T) {
	text := `{"text":"a","id_str":"1"}` + "\n" + `{"content":"a","account_id":1}` + "\n" + `{"text":"a","conversation_id":1,"author_id":1}` + "\n" +
		`{"items":[{"extractor":"x","comments":[]},{"text":"a"}]}`
	posts, _, err := read(t.Context(), Options{}, save(t, text)...)
	if len(posts) != 4 || slices.ContainsFunc(posts, func(p Post) bool { return p.Rules != "" }) || err != nil {
		t.Errorf("got %+v, %v", posts, err)
	}
}

func TestAPageReadsAlikeAtAnySize(t *testing.T) {
	for _, size := range []int{3, 20_000} {
		var data, users, originals, want []string
		for i := range size {
			data = append(data, fmt.Sprintf(`{"id":"%d","author_id":"u%[1]d","text":"RT @x: #cu…","referenced_tweets":[{"type":"retweeted","id":"o%[1]d"}]}`, i))
			users = append(users, fmt.Sprintf(`{"id":"u%d","username":"name%[1]d"}`, size-1-i))
			originals = append(originals, fmt.Sprintf(`{"id":"o%d","text":"#cut%[1]d"}`, i))
			want = append(want, fmt.Sprintf("#cut%d by name%[1]d", i))
		}
		page := fmt.Sprintf(`{"data":[%s],"includes":{"users":[%s],"tweets":[%s]}}`+"\n", strings.Join(data, ","), strings.Join(users, ","), strings.Join(originals, ","))
		posts, skipped, err := read(t.Context(), Options{}, save(t, page)...)
		var got []string
		for _, post := range posts {
			got = append(got, post.Text+" by "+post.Name)
		}
		if !slices.Equal(got, want) || skipped != nil || err != nil {
			t.Errorf("a page of %d bytes: got %d posts, %v, %v", len(page), len(got), skipped, err)
		}
	}
}

// FuzzRow checks that no row makes the reader or its advice panic.
func FuzzRow(f *testing.F) {
	for _, c := range exports {
		for line := range strings.Lines(c.text) {
			f.Add(line)
		}
	}
	for _, c := range eventCases {
		for _, row := range c.rows {
			f.Add(row)
		}
	}
	parser := must(Open(f.Context(), nil, Options{SegmentFields: []string{"language", "commit.record.langs"}})).Parser()
	f.Fuzz(func(t *testing.T, text string) {
		found, err := parser.Parse(&file.Row{Text: text})
		if err != nil {
			t.Errorf("a feed's row ended the run: %v", err)
		}
		for _, fault := range found.Skipped {
			if fault.Error() == "" {
				t.Error("a fault has no message")
			}
		}
	})
}

var typicalRows = map[string]file.Row{
	"json": {Text: `{"id":"1000000000028624","time":"2015-08-07T09:54:46Z","author":"u123456","text":"Here are some of the best lines of last night in 90 seconds #debate #topic1234"}`},
	"csv":  {Layout: ",id,name,text,tweet_created", Text: `1,u123456,"Here are some of the ""best"" lines, in 90 seconds #debate",2015-08-07 09:54:46 -0700`},
}

func TestParsingDoesNotAllocate(t *testing.T) {
	parser := must(Open(t.Context(), nil, Options{})).Parser()
	for name, row := range typicalRows {
		if n := testing.AllocsPerRun(1000, func() { must(parser.Parse(&row)) }); n != 0 {
			t.Errorf("%s: %v allocations a row", name, n)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	parser := must(Open(b.Context(), nil, Options{})).Parser()
	for name, row := range typicalRows {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(parser.Parse(&row))
			}
		})
	}
}

func BenchmarkRows(b *testing.B) {
	path := filepath.Join(b.TempDir(), "posts.jsonl")
	must(0, os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintln(typicalRows["json"].Text), 100_000)), 0o600))
	source, rows := must(file.New(file.Config{})), 0
	for b.Loop() {
		for _, err := range source.Rows(b.Context(), path) {
			rows += must(1, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
}
