package rest_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/rest"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/internal/testing/bolttest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A server records its requests as "METHOD URI BODY".
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

// unstarted returns a server that tells handle how often it has seen the request, from 1.
func unstarted(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, try int)) *server {
	s, tries := new(server), map[string]int{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		line := strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body))
		s.mu.Lock()
		s.requests = append(s.requests, line)
		tries[line]++
		try := tries[line]
		s.mu.Unlock()
		handle(w, r, try)
	}))
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, try int)) *server {
	s := unstarted(t, handle)
	s.Start()
	return s
}

func (s *server) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func say(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

func ok(w http.ResponseWriter, _ *http.Request, _ int) { say(w, `{"answer": "ok"}`) }

func endpoint(t *testing.T, request rest.Request) rest.Endpoint {
	t.Helper()
	e, err := rest.NewEndpoint(request)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

var answer = lookup.Output{Pass: []string{"value"}, Add: []lookup.Field{{Name: "answer"}}}

func lookUp(t *testing.T, request rest.Request) core.BoltSpec {
	return rest.Lookup(endpoint(t, request), answer, lookup.Options{Ordered: true, Missing: lookup.Keep})
}

// byStatus answers the first try with the status that ends the path.
func byStatus(w http.ResponseWriter, r *http.Request, try int) {
	status, _ := strconv.Atoi(r.URL.Path[len(r.URL.Path)-3:])
	if try == 1 {
		w.WriteHeader(status)
	}
	ok(w, r, try)
}

func TestLookupStatuses(t *testing.T) {
	s := serve(t, byStatus)
	run := bolttest.Start(t, lookUp(t, rest.Request{URL: s.URL + "/{value}"}), 200, 204, 400, 401, 403, 404, 408, 410, 422, 429, 500, 503)
	bolttest.Same(t, run.Finish(`/400: 400 Bad Request: "{\"answer`, "422"),
		"[200 ok]", "[204 <nil>]", "[401 ok]", "[403 ok]", "[404 <nil>]", "[408 ok]", "[410 <nil>]", "[429 ok]", "[500 ok]", "[503 ok]")
	got := []int{len(s.seen()), run.Metric("lookup_calls"), run.Metric("lookup_retries"), run.Metric("lookup_failures")}
	if want := []int{18, 18, 6, 8}; !slices.Equal(got, want) {
		t.Errorf("requests, calls, retries and failures are %v, want %v", got, want)
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	times := make(chan time.Time, 2)
	s := serve(t, func(w http.ResponseWriter, r *http.Request, try int) {
		times <- time.Now()
		w.Header().Set("Retry-After", "0.2")
		byStatus(w, r, try)
	})
	bolttest.Same(t, bolttest.Start(t, lookUp(t, rest.Request{URL: s.URL + "/{value}"}), 429).Finish(), "[429 ok]")
	if first, second := <-times, <-times; second.Sub(first) < 200*time.Millisecond {
		t.Errorf("the retry came after %v", second.Sub(first))
	}
}

func TestValuesStayText(t *testing.T) {
	s := serve(t, ok)
	bolt := rest.Lookup(endpoint(t, rest.Request{URL: s.URL + "/users/{value}?q={value}", Headers: map[string]string{"X-User": "{value}"}}),
		lookup.Output{Add: answer.Add}, lookup.Options{Concurrency: 1, Missing: lookup.Drop})
	input := []any{
		"a/b?c=d&e#f", "a b+c%2e", "@é", "a..b", 1e21, time.Unix(0, 0), nil,
		"..", ".", "../admin", `..\admin`, "..;x", "", "a\r\nX-Admin: yes", strings.Repeat("x", 5000),
	}
	const path = "another path"
	bolttest.Start(t, bolt, input...).Finish(path, path, path, path, path, "it is empty", "control character", "the limit is 8192")
	var want []string
	for _, text := range []string{"a%2Fb%3Fc%3Dd%26e%23f", "a%20b%2Bc%252e", "%40%C3%A9", "a..b", "1000000000000000000000", "1970-01-01T00%3A00%3A00Z"} {
		want = append(want, "GET /users/"+text+"?q="+text)
	}
	bolttest.Same(t, s.seen(), want...)

	joined := rest.Request{URL: s.URL + "/users/{value}{value}/name", Headers: map[string]string{"X-Long": strings.Repeat("{value}", 9)}}
	bolttest.Start(t, lookUp(t, joined), ".", strings.Repeat("x", 1000)).Finish(path, `"X-Long" has 9000 bytes`)
}

func TestValuesStayTextBesideFixedTextThatNeedsEncoding(t *testing.T) {
	s := serve(t, ok)
	bolttest.Start(t, lookUp(t, rest.Request{URL: s.URL + `/städte/{{a|b}}%2F/{value}?ü="[{value}]"`}), "a/b;c").Finish()
	bolttest.Same(t, s.seen(), "GET /st%C3%A4dte/%7Ba%7Cb%7D%2F/a%2Fb%3Bc?%C3%BC=%22[a%2Fb%3Bc]%22")
}

func TestRedirectsStayWithTheOriginAndTheMethod(t *testing.T) {
	other := serve(t, ok)
	s := serve(t, func(w http.ResponseWriter, r *http.Request, try int) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusTemporaryRedirect)
		case "/302":
			http.Redirect(w, r, "/new", http.StatusFound)
		case "/307":
			http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
		default:
			ok(w, r, try)
		}
	})
	request := rest.Request{URL: s.URL + "/{value}"}
	bolttest.Same(t, bolttest.Start(t, lookUp(t, request), "302", "away", "loop").Finish("/away: 307", "/loop: 307"), "[302 ok]")

	before := len(s.seen())
	request.Value = "value"
	bolttest.Start(t, rest.Sink(endpoint(t, request), rest.SinkConfig{Concurrency: 1}), "302", "307", "away").Finish("/302: 302", "/away: 307")
	bolttest.Same(t, s.seen()[before:], "POST /302 302", "POST /307 307", "POST /new 307", "POST /away away")
	bolttest.Same(t, other.seen())
}

func TestAnswers(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, try int) {
		switch kind := r.URL.Path[1:]; {
		case kind == "packed":
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			say(packer, `{"answer": "%01000d"}`, 0)
			_ = packer.Close()
		case kind == "cut" && try == 1:
			w.Header().Set("Content-Length", "90")
			say(w, `{"answer": 1}`)
		default:
			say(w, "%s", map[string]string{
				"big": `{"answer": 12345678901234567890123}`, "none": `{}`, "null": `null`, "cut": `{"answer": 2}`,
				"list": `[1]`, "page": `<html>`, "deep": `{"answer":` + strings.Repeat("[", 62) + strings.Repeat("]", 62) + "}",
			}[kind])
		}
	})
	run := bolttest.Start(t, lookUp(t, rest.Request{URL: s.URL + "/{value}", MaxBody: 200}), "big", "none", "null", "cut", "list", "page", "deep", "packed")
	bolttest.Same(t, run.Finish("not a JSON object", "not JSON", "over 60 levels", "over 200 bytes"),
		"[big 12345678901234567890123]", "[none <nil>]", "[null <nil>]", "[cut 2]")
}

func TestTheWholeAnswer(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int) { say(w, "%s", r.URL.Path[1:]) })
	whole := lookup.Output{Add: []lookup.Field{{Name: "answer", Path: "."}}}
	bolt := rest.Lookup(endpoint(t, rest.Request{URL: s.URL + "/{value}"}), whole, lookup.Options{Ordered: true})
	run := bolttest.Start(t, bolt, "7", "null", "\ufeff[8]")
	bolttest.Same(t, run.Finish("found nothing"), "[7]", "[[8]]")
	if missing := run.Metric("lookup_missing"); missing != 1 {
		t.Errorf("lookup_missing is %d, want 1", missing)
	}
}

func TestEqualRequestsShareTheCache(t *testing.T) {
	s := serve(t, ok)
	bolt := rest.Lookup(endpoint(t, rest.Request{URL: s.URL, Body: []string{"value"}}), answer, lookup.Options{Cache: 10, Concurrency: 1})
	run := bolttest.Start(t, bolt, "a", "b", "a", "a", "b")
	if rows, hits := run.Finish(), run.Metric("lookup_cache_hits"); len(rows) != 5 || hits != 3 {
		t.Errorf("%d rows and %d hits, want 5 and 3", len(rows), hits)
	}
	bolttest.Same(t, s.seen(), `POST / {"value":"a"}`, `POST / {"value":"b"}`)
}

func TestSecretsAreSentAndNeverShown(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, try int) {
		w.WriteHeader([]int{503, 400}[try-1])
		say(w, "%s, %s, %s", r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.RequestURI)
	})
	for name, value := range map[string]string{"T": "hush-1\n", "H": "hush-2", "Q": "hush 3", "U": s.URL + "/hush-4"} {
		t.Setenv("GUST_TEST_"+name, value)
	}
	request := rest.Request{
		URL: "env:GUST_TEST_U", TokenEnv: "GUST_TEST_T",
		HeaderEnv: map[string]string{"X-Api-Key": "GUST_TEST_H"}, QueryEnv: map[string]string{"key": "GUST_TEST_Q"},
	}
	run := bolttest.Start(t, lookUp(t, request), 1)
	run.Finish(`GET env:GUST_TEST_U: 400 Bad Request: "Bearer (hidden), (hidden), (hidden)?key=(hidden)"`)
	bolttest.Same(t, s.seen()[1:], "GET /hush-4?key=hush%203")

	t.Setenv("GUST_TEST_U", "http://"+testenv.FreeAddr(t)+"/hush-4")
	down := bolttest.Start(t, rest.Sink(endpoint(t, request), rest.SinkConfig{Tries: 2}), 1)
	down.Finish("gave up after try 2: POST env:GUST_TEST_U: dial")
	if log := run.Log() + down.Log(); strings.Contains(log, "hush") || !strings.Contains(log, "will be retried") {
		t.Errorf("the log is:\n%s", log)
	}

	t.Setenv("GUST_TEST_T", "")
	if err := bolttest.ErrorOf(t, lookUp(t, request), 1); err == nil || !strings.Contains(err.Error(), "variable GUST_TEST_T must hold") {
		t.Errorf("with no token: %v", err)
	}
}

func TestAPartOfASecretIsRedactedToo(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int) {
		w.WriteHeader(http.StatusBadRequest)
		say(w, "v1: %s, %s, %s", path.Base(r.URL.Path), r.URL.Query().Get("key"), strings.Fields(r.Header.Get("Authorization"))[1])
	})
	t.Setenv("GUST_TEST_U", s.URL+"/v1/hush-in-path?key=hush%2Bin-query&a=b")
	t.Setenv("GUST_TEST_H", "Basic hush-in-header")
	request := rest.Request{URL: "env:GUST_TEST_U", HeaderEnv: map[string]string{"Authorization": "GUST_TEST_H"}}
	bolttest.Start(t, lookUp(t, request), 1).Finish(`"v1: (hidden), (hidden), (hidden)"`)
}

func TestBadRequestsAreRefused(t *testing.T) {
	const base = "http://127.0.0.1"
	for _, c := range []struct {
		request rest.Request
		want    string
	}{
		{rest.Request{URL: "http://{host}/a"}, "choose the host"},
		{rest.Request{URL: base + "{path}"}, "choose the host"},
		{rest.Request{URL: base + ":{port}/"}, "choose the host"},
		{rest.Request{URL: "{url}"}, "choose the host"},
		{rest.Request{URL: "file:///a"}, "want a URL such as"},
		{rest.Request{URL: base + "/{id"}, "a brace"},
		{rest.Request{URL: base + "/a/../{id}"}, `".."`},
		{rest.Request{URL: base + "/#{id}"}, "%23"},
		{rest.Request{URL: "http://me:hush@127.0.0.1/"}, "holds a secret"},
		{rest.Request{URL: base + "/?api_key=hush"}, "holds a secret"},
		{rest.Request{URL: base, Headers: map[string]string{"authorization": "Bearer hush"}}, "holds a secret"},
		{rest.Request{URL: base, Headers: map[string]string{"host": "{host}"}}, "sets this header itself"},
		{rest.Request{URL: base, HeaderEnv: map[string]string{"a b": "X"}}, "that name"},
		{rest.Request{URL: "env:" + base + "/hush"}, "name of an environment variable"},
		{rest.Request{URL: base, TokenEnv: "sk-hush"}, "name of an environment variable"},
		{rest.Request{URL: base, HeaderEnv: map[string]string{"Authorization": "Basic hush"}}, "name of an environment variable"},
		{rest.Request{URL: base, QueryEnv: map[string]string{"key": "hush=="}}, "name of an environment variable"},
		{rest.Request{URL: base, Method: "connect"}, "not one of"},
		{rest.Request{URL: base, Value: "a", Body: []string{"b"}}, "not both"},
		{rest.Request{URL: base, MaxBody: 64<<20 + 1}, "from 1 to"},
	} {
		_, err := rest.NewEndpoint(c.request)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v: got %v, want %q", c.request, err, c.want)
		}
	}
}

func TestSinkStatuses(t *testing.T) {
	s := serve(t, byStatus)
	sink := func(method, path string) core.BoltSpec {
		return rest.Sink(endpoint(t, rest.Request{Method: method, URL: s.URL + path, Value: "value", MaxBody: 3}), rest.SinkConfig{Concurrency: 1})
	}
	bolttest.Start[any](t, sink("", "/{value}"), 201, 404, 409, 503, 1234, nil, 204).Finish("404 Not Found", "409", "the limit is 3", "it is null")
	bolttest.Start(t, sink("DELETE", "/{value}"), 404).Finish()
	bolttest.Start(t, sink("PUT", "/404"), 1).Finish()
	bolttest.Same(t, s.seen(), "POST /201 201", "POST /404 404", "POST /409 409", "POST /503 503", "POST /503 503", "POST /204 204",
		"DELETE /404 404", "PUT /404 1", "PUT /404 1")
}

func TestSinkWaitsOutAnOutageAndKeepsEachKeysOrder(t *testing.T) {
	type change struct{ Key, N int }
	var input []change
	for n := range 600 {
		input = append(input, change{n % 7, n})
	}
	var mu sync.Mutex
	got, want := make([]string, 7), make([]string, 7)
	s := unstarted(t, func(w http.ResponseWriter, r *http.Request, try int) {
		n, _ := strconv.Atoi(r.Header.Get("Idempotency-Key"))
		if n%10 == 0 && try < 3 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		got[n%7] += fmt.Sprintln(r.URL.Path, n)
	})
	address := testenv.FreeAddr(t)
	request := rest.Request{URL: "http://" + address + "/{key}", Body: []string{"n"}, Headers: map[string]string{"Idempotency-Key": "{n}"}}
	run := bolttest.Start(t, rest.Sink(endpoint(t, request), rest.SinkConfig{}), input...)
	run.AwaitMetric("sink_failures", 20)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	_ = s.Listener.Close()
	s.Listener = listener
	s.Start()
	run.Finish()
	for _, c := range input {
		want[c.Key] += fmt.Sprintf("/%d %d\n", c.Key, c.N)
	}
	bolttest.Same(t, got, want...)
}

func TestLongHeadersAndSilenceFailTheTry(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, try int) {
		if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
		w.Header().Set("X-Long", strings.Repeat("x", 80<<10))
		ok(w, r, try)
	})
	e := endpoint(t, rest.Request{URL: s.URL + "/{value}"})
	bolttest.Start(t, rest.Lookup(e, answer, lookup.Options{Tries: 2}), "long").Finish("headers exceeded")
	bolttest.Start(t, rest.Lookup(e, answer, lookup.Options{Tries: 2, Timeout: 20 * time.Millisecond}), "silent").Finish("gave up after try 2")
}
