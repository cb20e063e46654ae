package components_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestHTTPLookupAndSink(t *testing.T) {
	var mu sync.Mutex
	var received []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch r.URL.Path {
		case "/users/ada":
			_, _ = io.WriteString(w, `{"address": {"city": "London"}, "born": "1815"}`)
		case "/users/kurt":
			_, _ = io.WriteString(w, `{"born": "unknown"}`)
		case "/out":
			received = append(received, r.Header.Get("Authorization")+" "+string(must(io.ReadAll(r.Body))))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	t.Setenv("GUST_TEST_TOKEN", "t0")

	r := newRig(t, "ada\nkurt\nnobody\n")
	r.same(r.run(
		`map, set: {user: text}, fields: user`,
		`http-lookup, url: "`+server.URL+`/users/{user}", fields: {city: address.city, born: born}, types: {born: int}, cache: 10`,
		`http-sink, url: "`+server.URL+`/out", token_env: GUST_TEST_TOKEN, concurrency: 1`,
		`map, id: again, from: http-lookup, fields: user`,
	), `{"user":"ada"}`, `{"user":"nobody"}`)
	r.rejected(`field "born": "unknown" is not a whole number`)
	r.same(received, `Bearer t0 {"user":"ada","city":"London","born":1815}`, `Bearer t0 {"user":"nobody","city":null,"born":null}`)
}

// Each third answer comes only after a retry, so the tuples leave the lookup out of order.
func TestAWindowAfterAnUnorderedLookupJudgesByEachTuplesWatermark(t *testing.T) {
	var tried sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := tried.LoadOrStore(r.URL.Path, true); !again && strings.ContainsAny(r.URL.Path[len(r.URL.Path)-1:], "147") {
			w.Header().Set("Retry-After", "0.05")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, `{"one": 1}`)
	}))
	defer server.Close()
	var input strings.Builder
	for second := range 300 {
		fmt.Fprintf(&input, `{"at": %d}`+"\n", 1704067200+second)
	}
	input.WriteString(`{"at": 1704067200}` + "\n") // This one is late in the input already.
	r := newRig(t, input.String())
	r.same(r.run(
		`json, fields: at, types: {at: unix}, keep: line`,
		`event-time, time: at`,
		`http-lookup, url: "`+server.URL+`/{line}", fields: one, ordered: false`,
		`window, size: 100s, time: at, aggregates: {n: sum(one)}`,
		`map, fields: n`,
	), `{"n":100}`, `{"n":100}`, `{"n":100}`)
}

func TestOneBadCallOfAFunctionHoldsUpNoOther(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bad" {
			arrive()
			<-release
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, `{"result": "fine"}`)
	}))
	defer server.Close()
	call := newRig(t, "").serve("drpc-in, id: ask", `http-lookup, url: "`+server.URL+`/{args}", fields: result, timeout: 1h`, "drpc-out")
	bad := make(chan string)
	go func() { bad <- call("ask", "bad") }()
	<-arrived
	if got := call("ask", "good"); got != "fine" {
		t.Errorf("the later call gave %q", got)
	}
	close(release)
	if got := <-bad; !strings.Contains(got, "gave up after try 3") {
		t.Errorf("the bad call gave %q", got)
	}
}

func TestHTTPOptionsAreChecked(t *testing.T) {
	for line, want := range map[string]string{
		`http-lookup, url: "http://127.0.0.1/{txet}", fields: a`:                    `option "url": unknown field "txet"`,
		`http-lookup, url: "http://{text}/", fields: a`:                             `option "url": the URL: a field may appear only`,
		`http-lookup, url: "http://127.0.0.1/", fields: a, concurrency: 99999`:      `option "concurrency"`,
		`http-lookup, url: "http://127.0.0.1/", fields: a, types: {b: int}`:         `option "types"`,
		`http-sink, url: "http://127.0.0.1/", headers: {Authorization: "Bearer x"}`: `option "headers": the header "Authorization": it holds a secret`,
		`http-lookup, url: "http://127.0.0.1/", fields: a, ttl: 1m`:                 `option "ttl": it has no effect`,
		`http-lookup, url: "http://127.0.0.1/", fields: a, exhausted: keep`:         `option "exhausted": it has no effect`,
		`http-lookup, url: "http://127.0.0.1/", fields: a, token_env: a-b`:          `option "token_env": want the name`,
		`http-lookup, url: "http://127.0.0.1/", fields: a, query_env: {a: a-b}`:     `option "query_env": want the name`,
		`redis-lookup, url: "redis://127.0.0.1", key: k, fields: {all: .}`:          `option "fields": a hash is read by the names`,
		`http-sink, url: "http://127.0.0.1/", value: text, fields: line`:            `option "fields": the body is either`,
	} {
		if _, err := newRig(t, "").build(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
