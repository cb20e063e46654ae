package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/livetest"
)

func parsed(t *testing.T, source string) Address {
	t.Helper()
	a, err := Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestStreamsFindTheirTimelines(t *testing.T) {
	for source, want := range map[string]string{
		"https://h/api/v1/streaming/public/":                     "https://h/api/v1/streaming/public https://h/api/v1/timelines/public",
		"https://h/api/v1/streaming?stream=public:local:media":   "https://h/api/v1/streaming/public/local?only_media=true https://h/api/v1/timelines/public?local=true&only_media=true",
		"wss://h/api/v1/streaming/public/remote?only_media=true": "wss://h/api/v1/streaming?stream=public%3Aremote%3Amedia https://h/api/v1/timelines/public?only_media=true&remote=true",
		"http://h/api/v1/streaming/hashtag/local?tag=猫":          "http://h/api/v1/streaming/hashtag/local?tag=%E7%8C%AB http://h/api/v1/timelines/tag/%E7%8C%AB?local=true",
		"ws://h/api/v1/streaming?stream=list&list=7":             "ws://h/api/v1/streaming?list=7&stream=list http://h/api/v1/timelines/list/7",
		"https://h/api/v1/streaming/user?access_token=abcd":      "https://h/api/v1/streaming/user https://h/api/v1/timelines/home",
	} {
		a := parsed(t, source)
		expect(t, source, a.url.String()+" "+a.timeline.String(), want)
	}
}

func TestAnIDFollowsTheFeed(t *testing.T) {
	groups := [][]string{
		{"wss://h/subscribe", "ws://H/subscribe?cursor=5&wantedCollections=app.bsky.feed.post#idle=1h"},
		{"wss://h/subscribe?wantedDids=a"},
		{"https://h/api/v1/streaming/public", "wss://h/api/v1/streaming?stream=public&access_token=x"},
		{"https://h/api/v1/streaming/public/local"},
		{"https://h/feed?a=1&b=2&key=0123456789abcdef", "https://me:pw@h/feed?b=2&key=fedcba9876543210&a=1&token=x#token-env=ANN"},
		{"https://h/feed?code=US"},
		{"https://h/feed?code=GB"},
		{"https://h/feed?key=weather"},
		{"https://h/feed?key=cricket"},
		{"https://h/feed?token=x#id=ann", "https://h/feed?token=y#id=ann"},
		{"https://h/feed?token=x#id=bob"},
		{"https://h/api/v1/streaming/user", "https://h/api/v1/streaming/user#token-env=" + TokenVariable},
		{"https://h/api/v1/streaming/user#token-env=ANN"},
		{"https://h/api/v1/streaming/user#token-env=BOB"},
		{"https://h/feed?a=2"},
	}
	owners := map[string]int{}
	for i, group := range groups {
		for _, source := range group {
			owners[parsed(t, source).ID()] = i
			expect(t, source, parsed(t, source).ID(), parsed(t, group[0]).ID())
		}
	}
	expect(t, "ids", len(owners), len(groups))
}

func TestSecretsAreRedacted(t *testing.T) {
	for source, want := range map[string]string{
		"https://me:s3cret@h/feed?q=tea":          "https://(hidden)@h/feed?q=tea true",
		"https://s3cret:x@h/feed":                 "https://(hidden)@h/feed false",
		"https://0123456789abcdef:api_token@h/":   "https://(hidden)@h/ false",
		"https://ann%40mail.example:s3cret@h/":    "https://(hidden)@h/ true",
		"https://h/feed?code=en-GB&i=2":           "https://h/feed?code=en-GB&i=2 true",
		"https://h/feed?code=s3cret":              "https://h/feed?code=(hidden) false",
		"https://s3cret@h/feed":                   "https://(hidden)@h/feed false",
		"wss://h/feed?access_token=s3cret&q=tea":  "wss://h/feed?access_token=(hidden)&q=tea true",
		"https://h/feed?api%5Fkey=s3cret&sig=abc": "https://h/feed?api%5Fkey=(hidden)&sig=(hidden) false",
		"https://h/feed#token-env=FEED_TOKEN":     "https://h/feed true",
	} {
		a := parsed(t, source)
		expect(t, "the name, and whether a cluster may list it", fmt.Sprint(a.String(), " ", a.Listable()), want)
	}
}

func TestBadURLsAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		"ftp://me:s3cret@h/x":                          "cannot start with ftp://",
		"https://me:s3cret/x@h/":                       "not a valid URL",
		"https:///feed?token=s3cret":                   "not a valid URL",
		"https://h/feed#token=s3cret":                  "the options after #",
		"https://h/feed#token-env=s3cret":              "not the token",
		"https://h/feed?token=s3cret#idle=5":           "idle must be",
		"wss://h/subscribe?compress=true":              "compress=true is not supported",
		"wss://h/subscribe?cursor=yesterday":           "cursor must be",
		"wss://h/api/v1/streaming?access_token=s3cret": "name a stream of posts",
		"https://h/api/v1/streaming/user/notification": "name a stream of posts",
		"https://h/api/v1/streaming/hashtag":           "name the hashtag",
	} {
		_, err := Parse(source)
		expectError(t, err, want)
		expect(t, "the error has the secret", strings.Contains(fmt.Sprint(err), "s3cret"), false)
	}
}

func TestAFirstConnectionThatCannotWorkEndsTheRun(t *testing.T) {
	t.Parallel()
	m, j := livetest.NewMastodon(t), livetest.NewJetstream(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			_, _ = fmt.Fprint(w, "<!DOCTYPE html>\n<html>")
		case "/posts.json":
			_, _ = fmt.Fprint(w, "[\n {}\n]")
		case "/posts.gz":
			_, _ = fmt.Fprint(w, "\x1f\x8b\x08")
		default:
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprintf(w, `{"error":"no use for %s%s"}`, r.FormValue("key"), r.Header.Get("Authorization"))
		}
	}))
	t.Cleanup(site.Close)
	for source, want := range map[string]string{
		m.Source() + "?access_token=s3cret":             `401 Unauthorized ("Invalid access token"): check the token`,
		m.SocketURL() + "/api/v1/streaming/list?list=1": "refused the stream: Not authorized",
		j.URL + "/subscribe":                            "use wss:// or ws://",
		j.SocketURL() + "/elsewhere?token=s3cret":       "404 Not Found",
		"wss" + j.URL[4:] + "/subscribe?token=s3cret":   "does not speak TLS",
		"ws" + site.URL[4:] + "/page":                   "it is not a WebSocket",
		site.URL + "/page":                              "it is a web page",
		site.URL + "/posts.json":                        "one JSON document on many lines",
		site.URL + "/posts.gz":                          "download it",
		site.URL + "/echo?key=s3cret":                   `"no use for (hidden)"`,
		site.URL + "/echo#token-env=" + TokenVariable:   `"no use for Bearer (hidden)"`,
	} {
		r := newRig(t, source).start()
		err := r.worker.Wait()
		expectError(t, err, want)
		expect(t, "a secret is shown", strings.Contains(fmt.Sprint(err, r.logged()), "s3cret"), false)
	}
}

func TestAFeedThatHasWorkedIsTriedAgain(t *testing.T) {
	t.Parallel()
	url, _ := script(t, chunks(joined(numbered(0, 1))), http.NotFound, chunks(joined(numbered(0, 2))))
	r := newRig(t, url).start()
	r.awaitRows(numbered(0, 2)...)
	expect(t, "the log has the refusal", strings.Contains(r.logged(), "404 Not Found"), true)
}
