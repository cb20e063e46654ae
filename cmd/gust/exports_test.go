package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending"
)

// rankFile runs "gust trending FILE --once", and gives the answer in one line.
func rankFile(t *testing.T, path string, flags ...string) (answer, said string, err error) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	root := settledRoot()
	root.SilenceUsage, root.SilenceErrors = true, true
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append([]string{"trending", path, "--once", "--json"}, flags...))
	err = root.ExecuteContext(t.Context())
	var a trending.Answer
	if json.Unmarshal(stdout.Bytes(), &a) == nil {
		answer = fmt.Sprintf("%d posts from %s, %d skipped:", a.Posts, a.From.Format("2006-01-02 15:04"), a.Skipped)
		for _, topic := range a.Topics {
			answer += fmt.Sprintf(" %s %d/%d", topic.Topic, topic.Posts, topic.Authors)
		}
	}
	return answer, stderr.String(), err
}

func TestFilesThatWereMisread(t *testing.T) {
	for command, want := range map[string]string{
		"mention-column.csv":   "3 posts from 2024-05-01 00:00, 0 skipped: 晴天野餐 3/0",
		"douyin.jsonl":         "4 posts from 2024-05-01 10:00, 0 skipped: 帐篷 4/4 露营 4/4",
		"xiaohongshu.json":     "3 posts from 2024-05-01 10:00, 0 skipped: 周末 3/3 手工皂 3/3 mysoap 1/1",
		"weibo-mixed.csv":      "8 posts from 2024-01-01 10:00, 0 skipped: 三十而已 4/4 golang 1/1 staystrong 1/1 wuhan 1/1 武汉加油 1/1 武漢加油 1/1",
		"turkish.jsonl":        "3 posts from 2024-05-01 10:00, 0 skipped: inci 3/3",
		"invisible-tail.jsonl": "4 posts from 2024-05-01 10:00, 0 skipped: teatime 4/4",
		"jetstream-like.jsonl": "1 posts from 2024-05-01 10:00, 0 skipped: picnic 1/1",
		"date-created.csv":     "2 posts from 2024-05-01 10:00, 0 skipped: kites 1/1 picnic 1/1",
		"tweets.js":            "2 posts from 2024-05-01 10:00, 0 skipped: picnic 2/0",
		"outbox.json":          "2 posts from 2024-05-01 10:00, 0 skipped: picnic 2/1",
		"telegram.json":        "3 posts from 2024-05-01 10:00, 0 skipped: picnic 2/2",
		"twint.csv":            "1 posts from 2024-05-01 10:00, 0 skipped: picnic 1/1",
		"reddit.jsonl":         "1 posts from 2024-05-01 10:00, 0 skipped: picnic 1/1",

		"douyin.jsonl --text-field desc":              "4 posts from 2024-05-01 10:00, 0 skipped: 帐篷 4/4 露营 4/4",
		"twint.csv --tz -07:00":                       "1 posts from 2024-05-01 10:00, 0 skipped: picnic 1/1",
		"jetstream-clock-ahead.jsonl --window 1h":     "4 posts from 2024-05-01 09:01, 0 skipped: picnic 3/3 wrongclock 1/1",
		"no-header.csv --text-field 6 --time-field 3": "2 posts from 2024-05-01 10:00, 0 skipped: picnic 2/0",
		"repeated-hour.csv --tz Europe/Paris":         "1 posts from 2023-10-29 00:30, 0 skipped: first 1/0",

		"weibo-page-times.csv --text-field WB_text --time-field WB_from --year 2020 --tz Asia/Shanghai": "3 posts from 2020-05-11 14:11, 0 skipped: 晴天野餐 3/0",
	} {
		words := strings.Fields(command)
		if got, _, err := rankFile(t, filepath.Join("testdata/misread", words[0]), words[1:]...); got != want || err != nil {
			t.Errorf("%s: got %q, %v\nwant %q", command, got, err, want)
		}
	}
}

func zipOf(t *testing.T, namesAndTexts ...string) string {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i := 0; i < len(namesAndTexts); i += 2 {
		member, err := archive.Create(namesAndTexts[i])
		if err != nil {
			t.Fatal(err)
		}
		_, _ = member.Write([]byte(namesAndTexts[i+1])) // Close reports an error
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// advice finds the first flags that a message gives with values.
var advice = regexp.MustCompile(`(?:with|give|as in|mean) ((?:--[a-z-]+ (?:'[^']*'|[^\s,;]+) ?)+)`)

// TestAdviceWorks follows each refusal's first advice until the file is read.
func TestAdviceWorks(t *testing.T) {
	const (
		post  = `{"words":"a #picnic","at":"2024-05-01T10:00:00Z"}`
		right = "2 posts from 2024-05-01 10:00, 0 skipped: picnic 2/0"
	)
	table := func(header, row string) string { return header + "\n" + row + "\n" + row + "\n" }
	padding := `"` + strings.Repeat("x", 700_000) + `"`
	for name, c := range map[string]struct {
		text   string
		flags  []string
		member string // the one of the listed names that holds the posts
	}{
		"an unusual text":                {text: table("id,note,what was said,time", "1,a longer note that has no tag,a #picnic,2024-05-01 10:00")},
		"a misspelled flag":              {text: table("words,time", "a #picnic,2024-05-01 10:00"), flags: []string{"--text-field", "wrods"}},
		"no header":                      {text: table("", "4,Wed May 01 03:00:00 PDT 2024,ana,a #picnic")},
		"two kinds of times":             {text: table("text,crawled,written,seen", "a #picnic,2025-01-01 00:00,2024-05-01 10:00,2024-06-01")},
		"an empty time":                  {text: table("text,created_at,written", "a #picnic,,2024-05-01 10:00")},
		"an unreadable time":             {text: table("text,time,written", "a #picnic,2 hours ago,2024-05-01 10:00")},
		"Unix times":                     {text: table("text,n", "a #picnic,1714557600")},
		"day numbers":                    {text: table("text,time", "a #picnic,45413.416667")},
		"day or month":                   {text: table("text,time", "a #picnic,01/05/2024 10:00")},
		"a short year":                   {text: table("text,time", "a #picnic,01.05.24 10:00")},
		"no year":                        {text: table("text,time", "a #picnic,5月1日 10:00 来自 微博")},
		"an unknown zone":                {text: table("text,time", "a #picnic,2024-05-01 19:00 Tokyo Standard Time")},
		"an unusual list":                {text: `{"count":2,"reply":{"hits":[` + post + "," + post + `]}}`},
		"a long unusual list":            {text: `{"hits":[{"pad":` + padding + "," + post[1:] + `,{"pad":` + padding + "," + post[1:] + `]}`},
		"a list in a response":           {text: `{"status":"ok","msg":"done","hits":[` + post + "," + post + `]}`},
		"lists by their authors":         {text: `{"ana":[` + post + `],"bo":[` + post + `]}`},
		"a key with a dot":               {text: `{"a.b":[` + post + "," + post + `]}`},
		"a name with a sign":             {text: table("Beitrag,Wann,#Likes", "a #picnic,2024-05-01 10:00,2")},
		"day numbers by an unusual name": {text: table("text,date_created", "a #picnic,45413.416667")},
		"lists of two kinds":             {text: `{"columns":[{"name":"words"}],"rows":[` + post + "," + post + `]}`},
		"a list in a list":               {text: `{"data":[{"hits":[` + post + `]},{"hits":[` + post + `]}]}`},
		"posts by their ids":             {text: `{"17":` + post + `,"18":` + post + `}`},
		"an unusual member":              {text: zipOf(t, "posts.dat", post+"\n"+post, "readme.md", "Posts"), member: "posts.dat"},
		"a misspelled member":            {text: zipOf(t, "about.csv", "key,value\nsource,web\n", "posts.csv", table("text,time", "a #picnic,2024-05-01 10:00")), flags: []string{"--member", "x"}, member: "posts.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			path, flags := filepath.Join(t.TempDir(), "export"), c.flags
			if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			got, _, err := rankFile(t, path, flags...)
			if err == nil {
				t.Fatalf("it is not refused: %s", got)
			}
			for tries := 0; err != nil; tries++ {
				given := advice.FindStringSubmatch(strings.NewReplacer("YEAR", "2024", "OFFSET", "+09:00", "NAME", c.member).Replace(err.Error()))
				if given == nil || tries == 3 {
					t.Fatalf("with %q: %v", flags, err)
				}
				for _, word := range shellWord.FindAllString(given[1], -1) {
					flags = append(flags, strings.Trim(word, "'."))
				}
				got, _, err = rankFile(t, path, flags...)
			}
			if got != right {
				t.Errorf("with %q: got %s", flags, got)
			}
		})
	}
}

func TestAdviceComesFromARowWithATag(t *testing.T) {
	for want, text := range map[string]string{
		"--text-field 3":     "2024-05-01,someone with a long name,ok\n2024-05-01,bo,a #picnic\n",
		"--text-field words": `{"bio":"a long story","words":"ok"}` + "\n" + `{"bio":"a long story","words":"a #picnic"}`,
	} {
		path := filepath.Join(t.TempDir(), "export")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := rankFile(t, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestOnlyTheMembersWithPostsAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "export.zip")
	text := zipOf(t, "about.csv", "key,value\nsource,web\n", "a.csv", "text,time\n#a,2024-05-01\n", "b/b.jsonl", `{"body":"#a #b","date":"2024-05-02"}`)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got, said, err := rankFile(t, path)
	if got != "2 posts from 2024-05-01 00:00, 0 skipped: a 2/0 b 1/0" || !strings.Contains(said, "export.zip/about.csv: not read") || err != nil {
		t.Errorf("got %q, %q, %v", got, said, err)
	}
}

func TestARunThatSkipsMostRowsSaysSoFirstAndFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "posts.csv")
	if err := os.WriteFile(path, []byte("text,time\n#a,2024-05-01\n#b,soon\n#b,later\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, said, err := rankFile(t, path)
	if got != "1 posts from 2024-05-01 00:00, 2 skipped: a 1/0" || !strings.HasPrefix(said, "warning: most ") || err == nil {
		t.Errorf("got %q, %q, %v", got, said, err)
	}
}
