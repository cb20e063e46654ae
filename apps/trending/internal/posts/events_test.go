package posts

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/connectors/file"
)

// showVersions writes a post as id@version=text, and a deletion as -id. A post
// that is not revisable has its id in brackets.
func showVersions(posts []Post) string {
	var lines []string
	for _, p := range posts {
		switch {
		case p == Post{ID: p.ID, Revisable: true, Deleted: true}:
			lines = append(lines, "-"+p.ID)
		case p.Revisable:
			lines = append(lines, fmt.Sprintf("%s@%d=%s", p.ID, p.Version, p.Text))
		default:
			lines = append(lines, fmt.Sprintf("(%s)@%d=%s", p.ID, p.Version, p.Text))
		}
	}
	return strings.Join(lines, "; ")
}

func jetstreamRow(operation, collection, record string) string {
	return fmt.Sprintf(`{"did":"did:plc:a","time_us":1714557600000005,"kind":"commit","commit":{"rev":"r","operation":%q,"collection":"app.bsky.%s","rkey":"k"%s}}`,
		operation, collection, record)
}

func jetstreamV2Row(operation, collection, record string) string {
	return fmt.Sprintf(`{"$type":"message","payload":{"did":"did:plc:a","seq":1,"time":"2024-05-01T10:00:00.000005Z","operation":%q,"collection":"app.bsky.%s","rkey":"k"%s}}`,
		operation, collection, record)
}

func statusRow(text, editedAt string) string {
	return fmt.Sprintf(`{"id":"112365200000000001","uri":"u","created_at":"2024-05-01T09:00:00.000Z","edited_at":%s,"language":"de","content":"<p>%s</p>","account":{"acct":"a"}}`,
		editedAt, text)
}

func mastodonEvent(event, payload string) string {
	return fmt.Sprintf(`{"stream":["public"],"event":%q,"payload":%s}`, event, must(json.Marshal(payload)))
}

const (
	skyRecord = `,"record":{"text":"a","createdAt":"2024-05-01T09:00:00Z","langs":["en","pt-BR"]},"cid":"c"`
	skyID     = "at://did:plc:a/app.bsky.feed.post/k"
	tootID    = "112365200000000001"
	tootURI   = "https://a.example/users/a/statuses/" + tootID
	tenAM     = `"2024-05-01T10:00:00.000Z"`
)

var eventCases = []struct {
	name    string
	options Options
	rows    []string
	want    string
}{
	{name: "Jetstream", rows: []string{
		jetstreamRow("create", "feed.post", skyRecord), jetstreamRow("update", "feed.post", skyRecord), jetstreamRow("delete", "feed.post", ""),
		jetstreamRow("delete", "feed.like", ""), jetstreamRow("delete", "graph.follow", ""), jetstreamRow("update", "actor.profile", skyRecord),
		`{"did":"did:plc:a","time_us":1714557600000005,"kind":"account","account":{"active":false,"status":"deleted"}}`,
	}, want: skyID + "@0=a; " + skyID + "@1714557600000005=a; -" + skyID},
	{name: "Jetstream's second form", rows: []string{
		jetstreamV2Row("create", "feed.post", skyRecord), jetstreamV2Row("update", "feed.post", skyRecord), jetstreamV2Row("delete", "feed.post", ""),
		jetstreamV2Row("delete", "feed.like", ""),
	}, want: skyID + "@0=a; " + skyID + "@1714557600000005=a; -" + skyID},
	{name: "Bluesky's API", rows: []string{
		`{"feed":[{"post":{"uri":"` + skyID + `"` + skyRecord + `}}]}`, `{"posts":[{"uri":"` + skyID + `"` + skyRecord + `}]}`,
	}, want: skyID + "@0=a; " + skyID + "@0=a"},
	{name: "Mastodon's stream", rows: []string{
		mastodonEvent("update", statusRow("a", "null")), mastodonEvent("status.update", statusRow("b", tenAM)), mastodonEvent("delete", tootID),
		`{"event":"update","payload":` + statusRow("c", "null") + `}`, `{"event":"delete","payload":` + tootID + `}`, statusRow("d", tenAM),
	}, want: tootID + "@0=a; " + tootID + "@1714557600000000=b; -" + tootID + "; " + tootID + "@0=c; -" + tootID + "; " + tootID + "@1714557600000000=d"},
	{name: "an edit with no time", rows: []string{mastodonEvent("status.update", statusRow("a", "null")), statusRow("b", "null"), statusRow("c", `"soon"`)},
		want: tootID + "@1=a; " + tootID + "@0=b; " + tootID + "@1=c"},
	{name: "Mastodon's other events", rows: []string{
		mastodonEvent("notification", `{"type":"mention","status":`+statusRow("see #a", "null")+`}`), `{"event":"filters_changed"}`,
		`{"event":"conversation","payload":{"last_status":` + statusRow("see #a", "null") + `}}`, mastodonEvent("announcement", `{"id":"1","content":"see #a"}`),
		mastodonEvent("announcement.delete", "1"), `{"event":"unheard.of","payload":"{}"}`, `{"stream":["user"],"event":"unheard.of"}`, statusRow("a", "null"),
	}, want: tootID + "@0=a"},
	{name: "ActivityPub", rows: []string{
		`{"type":"Create","actor":"a","published":` + tenAM + `,"object":{"id":"` + tootURI + `","content":"a"}}`,
		`{"type":"Update","actor":"a","object":{"id":"` + tootURI + `","content":"b","published":"2024-05-01T09:00:00Z","updated":` + tenAM + `}}`,
		`{"type":"Update","actor":"a","object":{"id":"a","type":"Person"}}`,
		`{"id":"x#delete","type":"Delete","actor":"a","object":{"id":"` + tootURI + `","type":"Tombstone"}}`,
		`{"type":"Delete","actor":"a","object":"https://a.example/users/a/statuses/7"}`,
	}, want: tootID + "@0=a; " + tootID + "@1714557600000000=b; -" + tootID + "; -https://a.example/users/a/statuses/7"},
	{name: "Twitter v1.1", rows: []string{
		`{"id_str":"11","full_text":"a","edit_history":{"initial_tweet_id":"11","edit_tweet_ids":["11","12"]}}`,
		`{"id_str":"12","full_text":"b","edit_history":{"initial_tweet_id":"11","edit_tweet_ids":["11","12"]}}`,
		`{"id_str":"13","full_text":"c","quoted_status":{"edit_history":{"initial_tweet_id":"11"}}}`,
		`{"delete":{"status":{"id":1.1e1,"id_str":"11","user_id":3}}}`, `{"delete":{"favorite":{"tweet_id":11,"user_id":3}}}`,
	}, want: "11@0=a; 11@12=b; 13@0=c; -11"},
	{name: "Twitter v2", rows: []string{
		`{"data":{"id":"12","text":"b","edit_history_tweet_ids":["11","12"]}}`, `{"data":[{"id":"100","text":"c","edit_history_tweet_ids": [ "11", "12", "100" ]}]}`,
		`{"data":{"delete":{"tweet":{"id":"11","author_id":"3"},"quote_tweet_id":"50","event_at":` + tenAM + `}}}`,
		`{"data":{"tweet_edit":{"tweet":{"id":"12"},"initial_tweet_id":"11","edit_tweet_ids":["11","12"],"event_at":` + tenAM + `}}}`,
		`{"data":{"withheld":{"tweet":{"id":"11"},"event_at":` + tenAM + `}}}`, `{"data":{"drop":{"tweet":{"id":"11"}}}}`, `{"data":{"user_delete":{"user":{"id":"11"}}}}`,
	}, want: "11@12=b; 11@100=c; -11"},
	{name: "batch compliance", rows: []string{
		`{"id":"11","action":"delete","created_at":` + tenAM + `,"redacted_at":` + tenAM + `,"reason":"deleted"}`,
		`{"id":"12","action":"delete","created_at":` + tenAM + `,"reason":"suspended"}`, `{"id":"13","action":"delete","created_at":` + tenAM + `,"reason":"scrub_geo"}`,
	}, want: "-11; -12"},
	{name: "Twitter's archive", rows: []string{`{"tweet":{"id_str":"12","full_text":"b","edit_info":{"edit":{"initialTweetId":"11"}}}}`}, want: "11@12=b"},
	{name: "other feeds' events are posts", rows: []string{
		`{"id":"1","text":"a","event":"delete","payload":"2"}`, `{"id":"2","text":"b","event":"notification","edited_at":"soon"}`,
		`{"id":"3","text":"c","type":"Delete","actor":"a","object":"1"}`,
	}, want: "(1)@0=a; (2)@0=b; (3)@0=c"},
	{name: "a flag for the payload's text", options: Options{TextField: "payload.words"}, rows: []string{`{"event":"update","payload":{"words":"a"}}`}, want: "()@0=a"},
	{name: "a flag for the payload's list", options: Options{PostsPath: "payload.all"}, rows: []string{
		`{"event":"update","payload":{"all":[{"text":"a"}]}}`, `{"delete":{"status":{"id_str":"11"}}}`,
	}, want: "()@0=a; -11"},
	{name: "flags for a status", options: Options{TextField: "language", IDField: "id", TimeField: "none"}, rows: []string{
		mastodonEvent("status.update", statusRow("a", tenAM)), mastodonEvent("delete", tootID),
	}, want: tootID + "@1714557600000000=de; -" + tootID},
	{name: "a text that a notice has too", options: Options{TextField: "commit.rev", IDField: "commit.rkey", TimeField: "none"}, rows: []string{
		jetstreamRow("update", "feed.post", skyRecord), jetstreamRow("delete", "feed.post", ""),
	}, want: skyID + "@1714557600000005=r; -" + skyID},
	{name: "another id", options: Options{IDField: "commit.cid"}, rows: []string{
		jetstreamRow("create", "feed.post", skyRecord), jetstreamRow("update", "feed.post", skyRecord),
	}, want: "(c)@0=a"},
	{name: "no id", options: Options{IDField: "none"}, rows: []string{
		jetstreamRow("create", "feed.post", skyRecord), jetstreamRow("update", "feed.post", skyRecord), jetstreamRow("delete", "feed.post", ""),
		mastodonEvent("status.update", statusRow("b", tenAM)), statusRow("c", tenAM),
	}, want: "()@0=a; ()@0=c"},
}

func TestEventsReadAlikeInFilesAndFeeds(t *testing.T) {
	for _, c := range eventCases {
		t.Run(c.name, func(t *testing.T) {
			texts := []string{strings.Join(c.rows, "\n"), "[" + strings.Join(c.rows, ",\n") + "]"}
			for _, name := range save(t, texts...) {
				posts, skipped, err := read(t.Context(), c.options, name)
				if got := showVersions(posts); got != c.want || skipped != nil || err != nil {
					t.Errorf("file %s: got %q, %v, %v\nwant %q", name, got, skipped, err, c.want)
				}
			}
			var posts []Post
			parser := must(Open(t.Context(), nil, c.options)).Parser()
			for _, row := range c.rows {
				found := must(parser.Parse(&file.Row{Source: "feed", Text: row}))
				posts = append(posts, found.Posts...)
				if found.Skipped != nil {
					t.Errorf("a feed skipped %v", found.Skipped)
				}
			}
			if got := showVersions(posts); got != c.want {
				t.Errorf("a feed: got %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestEventsInTables(t *testing.T) {
	for text, want := range map[string]string{
		"id,text,edit_history_tweet_ids\n12,a,\"[\"\"11\"\", \"\"12\"\"]\"\n13,b,\"['11', '13']\"\n14,c,\n15,d,1.1E+1\n":                               "11@12=a; 11@13=b; 14@0=c; 15@0=d",
		"id,content,account.acct,created_at,edited_at\n1,a,u,2024-05-01,2024-05-01 10:00:00.123000+00:00\n2,b,u,2024-05-01,NA\n3,c,u,2024-05-01,NaT\n": "1@1714557600123000=a; 2@0=b; 3@0=c",
		"did,time_us,commit.operation,commit.collection,commit.rkey,commit.record.text\n" +
			"did:plc:a,1714557600000005,update,app.bsky.feed.post,k,a\ndid:plc:a,1714557600000006,delete,app.bsky.feed.post,k,\n" +
			"did:plc:a,1714557600000007,delete,app.bsky.feed.like,k,\n": skyID + "@1714557600000005=a; -" + skyID,
	} {
		posts, skipped, err := read(t.Context(), Options{}, save(t, text)...)
		if got := showVersions(posts); got != want || skipped != nil || err != nil {
			t.Errorf("got %q, %v, %v\nwant %q", got, skipped, err, want)
		}
	}
}

func TestBrokenEventsAreReported(t *testing.T) {
	parser := must(Open(t.Context(), nil, Options{})).Parser()
	for row, want := range map[string]string{
		mastodonEvent("update", `{"id":"1","content":`):                                "in the event's payload: broken JSON",
		`{"event":"update","payload":null}`:                                            "in the event's payload: not a JSON object",
		mastodonEvent("delete", ""):                                                    "has no post's id",
		`{"delete":{"status":{"id_str":null}}}`:                                        "has no post's id",
		strings.Replace(jetstreamRow("delete", "feed.post", ""), `,"rkey":"k"`, "", 1): "has no post's id",
		jetstreamRow("update", "feed.post", ""):                                        "no field has a usual name",
		`{"event":"posted","payload":{"words":"see #a"}}`:                              "--text-field payload.words",
		`{"event":"update","payload":{"words":"see #a"}}`:                              "--text-field words",
	} {
		found := must(parser.Parse(&file.Row{Source: "feed", Text: row}))
		if len(found.Posts) != 0 || len(found.Skipped) != 1 || !strings.Contains(found.Skipped[0].Error(), want) {
			t.Errorf("%s: got %v; want %s", row, found, want)
		}
	}
}

func TestDeletionsDoNotChangeTheSurvey(t *testing.T) {
	notices := strings.Repeat(`{"delete":{"status":{"id_str":"11"}}}`+"\n", sampleSize+1)
	tweet := `{"id_str":"11","full_text":"#a","created_at":` + tenAM + `,"user":{"id_str":"3"}}` + "\n"
	options := Options{IDField: "id_str", AuthorField: "user.id_str"}
	plain := must(Open(t.Context(), save(t, tweet), options))
	mixed := must(Open(t.Context(), save(t, notices+tweet), options))
	if fmt.Sprint(mixed.Describe(), mixed.Findings(), mixed.sample, mixed.Rules()) != fmt.Sprint(plain.Describe(), plain.Findings(), plain.sample, plain.Rules()) {
		t.Errorf("got %q, %v; want %q, %v", mixed.Describe(), mixed.Findings(), plain.Describe(), plain.Findings())
	}
	beside := must(Open(t.Context(), save(t, tweet, "{broken\n{broken\n"+notices), options))
	if want := append(plain.Describe(), "b: deletion notices, and no posts"); !slices.Equal(beside.Describe(), want) || beside.Findings().Syntax != plain.Findings().Syntax {
		t.Errorf("got %q, %v", beside.Describe(), beside.Findings())
	}
	if _, err := Open(t.Context(), save(t, notices), options); err != nil {
		t.Errorf("notices alone: %v", err)
	}
}

func TestAnotherIDGetsAWarning(t *testing.T) {
	names := save(t, statusRow("a", "null"))
	for field, warns := range map[string]bool{"": false, "ID": false, "none": false, "uri": true} {
		lines := must(Open(t.Context(), names, Options{IDField: field})).Describe()
		if strings.Contains(lines[len(lines)-1], "edits and deletions are not applied") != warns {
			t.Errorf("--id-field %q: got %q", field, lines)
		}
	}
}

func TestOnlyThreePlatformsPostsAreRevisable(t *testing.T) {
	seen := map[bool]bool{}
	for _, path := range must(filepath.Glob("../../testdata/exports/*.[cjt]s*")) {
		platform, _, _ := strings.Cut(filepath.Base(path), "-")
		posts, _, err := read(t.Context(), Options{Year: 2024}, path)
		if err != nil {
			t.Fatal(err)
		}
		for _, post := range posts {
			if post.Revisable != (post.ID != "" && slices.Contains([]string{"twitter", "mastodon", "bluesky"}, platform)) {
				t.Errorf("%s: got %+v", path, post)
			}
			seen[post.Revisable] = true
		}
	}
	if !seen[true] || !seen[false] {
		t.Error("the exports must have both revisable posts and other posts")
	}
}
