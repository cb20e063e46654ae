package trending

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// Each file of testdata/exports is made up, in the shape of a real export of the
// platform that begins its name. It has three posts from 10:00 on 1 May 2024.
// Two have the tag picnic or 野餐. Fields that are no part of a post hold decoys,
// and so do the posts that a stream edits or deletes.
func TestEveryPlatformsExports(t *testing.T) {
	paths, _ := filepath.Glob("testdata/exports/*")
	tested := map[string]bool{}
	for _, path := range paths {
		platform, _, _ := strings.Cut(filepath.Base(path), "-")
		tested[platform] = true
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := once(t, Config{Sources: []string{path}, Year: 2024, Parallelism: 1})
			answer := r.rank(Request{})
			if got := brief(answer); got != "picnic:2" && got != "野餐:2 读书:1" {
				t.Errorf("got the ranking %s", got)
			}
			start := time.Date(2024, 5, 1, 10, 0, 0, 0, time.UTC)
			if answer.Posts != 3 || answer.Skipped != 0 || !answer.From.Equal(start) || answer.To.Sub(start) > 5*time.Minute {
				t.Errorf("got %d posts and %d skipped, from %v to %v", answer.Posts, answer.Skipped, answer.From, answer.To)
			}
			if _, said, _ := strings.Cut(r.Choices()[0], ": "); !strings.HasPrefix(strings.ToLower(said), platform) {
				t.Errorf("the run says %q", r.Choices())
			}
		})
	}
	manual, err := os.ReadFile("../../docs/sources.md")
	for _, platform := range Platforms() {
		if !tested[platform] || !strings.Contains(string(manual), "| `"+platform+"` |") {
			t.Errorf("%s lacks a file in testdata/exports, or its line in the manual: %v", platform, err)
		}
	}
}

func TestListedTagsCount(t *testing.T) {
	for want, row := range map[string]string{
		"Café:1":     `{"content":"<p>#Café #code</p>","account":{"acct":"a"},"tags":[{"name":"café"}]}`,
		"a:1 b:1":    `{"record":{"text":"#a #plain","tags":["b"],"facets":[{"features":[{"uri":"x"}]},{"features":[{"tag":"a"}]}]}}`,
		"周末:1 手工皂:1": `{"note_id":"n","desc":"#别的","tag_list":"手工皂,周末"}`,
		"a:1":        `{"note_id":"n","desc":"#b","tag_list":[{"name":"a"},{"name":"c","type":"location"}]}`,
		"news:1":     `{"date_unixtime":"1714557600","text":[{"type":"hashtag","text":"#news@channel"},{"type":"code","text":" #b"}]}`,
		"none:1":     `{"content":"<p>#none</p>","account":{"acct":"a"},"tags":[]}`,
	} {
		var got []string
		for _, topic := range once(t, Config{Sources: []string{fileOf(t, row)}}).rank(Request{}).Topics {
			got = append(got, fmt.Sprint(topic.Label, ":", topic.Posts))
		}
		expect(t, row, strings.Join(got, " "), want)
	}
}

func TestMostRowsSkippedIsAnError(t *testing.T) {
	reposts := crowd(0, 10, "u", "RT @a: #a")
	for broken, fails := range map[int]bool{11: false, 12: true} {
		text := lines(append(crowd(0, 1, "u", "#a"), reposts...)) + strings.Repeat("{broken\n", broken)
		r := once(t, Config{Sources: []string{fileOf(t, text)}, Reposts: "skip"})
		losses, err := Losses(r.status())
		if (err != nil) != fails || strings.Contains(losses[0], "12 of 23") != fails || strings.Contains(r.Choices()[0], "12 of 23") != fails {
			t.Errorf("%d broken rows: got %q, %q, %v", broken, r.Choices(), losses, err)
		}
	}
}

func TestADoubtIsReportedFromAnywhereInAFile(t *testing.T) {
	text := "text,time\n" + strings.Repeat("#a,2023-10-28 02:30\n", 5000) + strings.Repeat("#a,2023-10-29 02:30\n", 2)
	losses, err := Losses(once(t, Config{Sources: []string{fileOf(t, text)}, TZ: "Europe/Paris"}).status())
	if err != nil || len(losses) != 1 || !strings.Contains(losses[0], `:5002: the time "2023-10-29 02:30" is ambiguous`) || !strings.HasSuffix(losses[0], ": 2)") {
		t.Errorf("got %q, %v", losses, err)
	}
}

// A run's flags cannot change when it resumes, so advice to add one must not lock it out.
func TestUnchosenTimesRefuseOnlyAFreshRun(t *testing.T) {
	config, dir := Config{Sources: []string{fileOf(t, `{"text":"#a"}`+"\n")}, Once: true, Durable: true}, t.TempDir()
	_ = start(t, config, dir).worker.Close()
	config.Sources = append(config.Sources, fileOf(t, `{"text":"#a","seen":"2024-05-01","read":"2024-05-02"}`))
	r := start(t, config, dir)
	expect(t, "resumed", brief(r.rank(Request{})), "a:2")
	expect(t, "warned", slices.ContainsFunc(r.Choices(), func(line string) bool { return strings.Contains(line, "look like times") }), true)

	_, err := tryStart(t, config, t.TempDir())
	expectError(t, err, "--time-field seen")
}

// The release 3b9b770 wrote testdata/former-keys, under --accept-posts. It was sent
// "#İnci", "#剧[超话]#", "#剧#" twice and "#İz", and then hid "#İz".
func TestTopicsUnderFormerKeysStillAnswer(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/former-keys")); err != nil {
		t.Fatal(err)
	}
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, dir)
	r.post(crowd(0, 1, "u", "#İz"))
	expect(t, "as stored", brief(r.rank(Request{})), "剧:2 i̇nci:1 剧[超话]:1")
	for typed, want := range map[string]string{"#İnci": "i̇nci 1", "剧[超话]": "剧[超话] 1", "#剧#": "剧 2"} {
		topic := call[api.TopicAnswer](r, "topic", fmt.Sprintf(`{"topic": %q}`, typed))
		expect(t, typed, fmt.Sprint(topic.Topic, " ", topic.Posts), want)
	}
	call[struct{}](r, "trending.moderate", `{"token": "secret", "hide": ["剧"], "unhide": ["iz"]}`)
	expect(t, "moderated", brief(r.rank(Request{})), "iz:1 i̇nci:1 i̇z:1")
}
