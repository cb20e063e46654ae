package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/s3test"
)

func startMock(t *testing.T) string {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	return s3test.StartMock(t)
}

func TestS3Faults(t *testing.T) { testFaults(t, startMock(t)) }

// A faultyStore is a location behind a proxy, with the blob "present" in it.
type faultyStore struct {
	Store
	proxy    *s3test.Proxy
	location string
	direct   Store // the same blobs, with no proxy
}

func testFaults(t *testing.T, serverURL string) {
	for name, test := range map[string]func(*testing.T, faultyStore){
		"stalled-requests": testStalledRequests, "stalled-bodies": testStalledBodies, "foreign-replies": testForeignReplies,
		"conflict": testConflict, "lost-reply": testLostReply, "lost-reply-of-a-loser": testLostReplyOfALoser,
	} {
		t.Run(name, func(t *testing.T) {
			s := faultyStore{proxy: s3test.StartProxy(t, serverURL)}
			s.location = "s3://gust/" + name + s.proxy.Query
			s.Store = open(t, s.location)
			s.direct = open(t, "s3://gust/"+name+"?region=us-east-1&endpoint="+serverURL)
			must(t, s.Create(t.Context(), "present", strings.NewReader("content")))
			test(t, s)
		})
	}
}

// calls returns one call of each kind, by name.
func calls(s Store) map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"get":         func(ctx context.Context) error { _, err := ReadAll(ctx, s, "present"); return err },
		"get missing": func(ctx context.Context) error { _, err := ReadAll(ctx, s, "missing"); return err },
		"list":        func(ctx context.Context) error { _, err := s.List(ctx, ""); return err },
		"put":         func(ctx context.Context) error { return s.Put(ctx, "put", strings.NewReader("x")) },
		"create":      func(ctx context.Context) error { return s.Create(ctx, "present", strings.NewReader("x")) },
		"delete":      func(ctx context.Context) error { return s.Delete(ctx, "missing") },
	}
}

// expectFailures checks that each call ends by itself, with an error that names the store and says nothing of a blob's existence.
func expectFailures(t *testing.T, calls map[string]func(context.Context) error, want string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var running sync.WaitGroup
	for name, call := range calls {
		running.Go(func() {
			err := call(ctx)
			text := fmt.Sprint(err)
			if !strings.Contains(text, want) || !strings.Contains(text, "s3://gust/") ||
				errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || errors.Is(err, context.Canceled) {
				t.Errorf("%s gave %v, want %q", name, err, want)
			}
		})
	}
	running.Wait()
}

func testStalledRequests(t *testing.T, s faultyStore) {
	s.proxy.Set(s.proxy.StallRequest)
	impatient := open(t, s.location+"&timeout=50ms")
	all := calls(impatient)
	all["put more than the sockets hold"] = func(ctx context.Context) error {
		return impatient.Put(ctx, "large", strings.NewReader(noise(partSize/4-1)))
	}
	expectFailures(t, all, "no progress")
}

func testStalledBodies(t *testing.T, s faultyStore) {
	s.proxy.Set(s.proxy.StallBody)
	all := calls(open(t, s.location+"&timeout=200ms"))
	delete(all, "put") // these replies have no body
	delete(all, "delete")
	expectFailures(t, all, "no progress")
}

func testForeignReplies(t *testing.T, s faultyStore) {
	reply := func(status int, body string) {
		s.proxy.Set(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	const page = "<html><body>Back soon</body></html>"
	for _, body := range []string{"", page} {
		reply(http.StatusNotFound, body)
		expectFailures(t, calls(s), "not from an S3 server")
	}
	reply(http.StatusOK, page)
	all := calls(s)
	delete(all, "delete") // a blob that stays costs only space
	expectFailures(t, all, "")
	reply(http.StatusPreconditionFailed, page)
	expectFailures(t, calls(s), "")

	s.proxy.Set(nil)
	if _, err := s.Get(t.Context(), "missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the server's own 404 gave %v", err)
	}
}

// firstRequests applies a fault to the next n requests.
func (s faultyStore) firstRequests(n int64, fault s3test.Fault) {
	var seen atomic.Int64
	s.proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if seen.Add(1) <= n {
			fault(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
}

func testConflict(t *testing.T, s faultyStore) {
	conflict := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		s3test.WriteError(w, http.StatusConflict, "ConditionalRequestConflict")
	}
	s.firstRequests(3, conflict)
	must(t, s.Create(t.Context(), "new", strings.NewReader("first")))
	s.firstRequests(3, conflict)
	if err := s.Create(t.Context(), "new", strings.NewReader("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second Create gave %v", err)
	}
	expect(t, s, "new", "first")
}

func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func testLostReply(t *testing.T, s faultyStore) {
	s.firstRequests(1, loseReply)
	must(t, s.Create(t.Context(), "new", strings.NewReader("mine")))
	expect(t, s, "new", "mine")
}

// The rival writes the same bytes, as the rivals for a claim do.
func testLostReplyOfALoser(t *testing.T, s faultyStore) {
	must(t, s.direct.Create(t.Context(), "new", strings.NewReader("same")))
	s.firstRequests(1, loseReply)
	if err := s.Create(t.Context(), "new", strings.NewReader("same")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("both rivals won: %v", err)
	}
}

func TestS3WithoutConditionalWritesIsRefused(t *testing.T) {
	for name, fault := range map[string]s3test.Fault{
		"ignored": s3test.IgnoreCondition,
		"not implemented": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			s3test.WriteError(w, http.StatusNotImplemented, "NotImplemented")
		},
	} {
		proxy := s3test.StartProxy(t, startMock(t))
		s := open(t, "s3://gust"+proxy.Query)
		put(t, s, "claim", "first")
		proxy.Set(fault)
		for range 2 {
			err := s.Create(t.Context(), "claim", strings.NewReader("second"))
			if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "If-None-Match") {
				t.Errorf("%s: Create gave %v", name, err)
			}
		}
		proxy.Set(nil)
		expect(t, s, "claim", "first")
		expectNames(t, s, "", "claim")
	}
}

// A trickle pauses after every step of bytes.
type trickle struct {
	io.Reader
	step  int
	pause time.Duration
	read  int
}

func (r *trickle) Read(p []byte) (int, error) {
	if r.read == r.step {
		time.Sleep(r.pause)
		r.read = 0
	}
	n, err := r.Reader.Read(p[:min(len(p), r.step-r.read)])
	r.read += n
	return n, err
}
