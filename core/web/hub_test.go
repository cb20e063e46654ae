package web

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/internal/hub"
)

// pipes is a listener whose connections have no buffer, so that a viewer who stops
// reading blocks the very next write. It also lets a real server run on synctest's clock.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// A rig serves one feed for each path.
type rig struct {
	t       *testing.T
	hub     Hub
	pipes   pipes
	fetches atomic.Int64
}

func withRig(t *testing.T, fetch func(n int64) (any, error), test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		th := &rig{t: t, pipes: make(pipes)}
		server := NewServer(Handler(func(w http.ResponseWriter, r *http.Request) error {
			return th.hub.Serve(w, r, Feed{Event: "e", Key: r.URL.Path, Every: time.Second, Fetch: func(context.Context) (any, error) {
				return fetch(th.fetches.Add(1))
			}})
		}))
		go func() { _ = server.Serve(th.pipes) }()
		defer func() { _ = server.Close() }()
		test(t, th)
	})
}

func counting(n int64) (any, error) { return n, nil }

func (th *rig) request(path string) (*http.Response, net.Conn) {
	th.t.Helper()
	ours, theirs := net.Pipe()
	th.pipes <- theirs
	_, _ = fmt.Fprintf(ours, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)
	response, err := http.ReadResponse(bufio.NewReader(ours), nil)
	if err != nil {
		th.t.Fatal(err)
	}
	return response, ours
}

type viewer struct {
	net.Conn
	mu   sync.Mutex
	seen []string // the data of each event but pings
}

func (th *rig) watch(path string) *viewer {
	response, conn := th.request(path)
	return read(response, conn)
}

func read(response *http.Response, conn net.Conn) *viewer {
	v := &viewer{Conn: conn}
	go func() {
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if lines.Text() == "event: e" && lines.Scan() {
				v.mu.Lock()
				v.seen = append(v.seen, strings.TrimPrefix(lines.Text(), "data: "))
				v.mu.Unlock()
			}
		}
	}()
	return v
}

func (v *viewer) want(t *testing.T, events string) {
	t.Helper()
	synctest.Wait()
	v.mu.Lock()
	defer v.mu.Unlock()
	if got := strings.Join(v.seen, " "); got != events {
		t.Fatalf("the viewer saw %q, want %q", got, events)
	}
}

func TestThousandViewersCostOneFetchPerRefresh(t *testing.T) {
	withRig(t, counting, func(t *testing.T, th *rig) {
		viewers := make([]*viewer, 1000)
		for i := range viewers {
			viewers[i] = th.watch("/")
		}
		time.Sleep(3 * time.Second)
		for _, v := range viewers {
			v.want(t, "1 2 3 4")
			_ = v.Close()
		}
		time.Sleep(time.Minute)
		if n := th.fetches.Load(); n != 4 {
			t.Errorf("%d fetches, want one for each of four refreshes and none once all have left", n)
		}
	})
}

func TestStalledViewerHoldsNobodyUp(t *testing.T) {
	withRig(t, counting, func(t *testing.T, th *rig) {
		stalled, stalledConn := th.request("/")
		dead, _ := th.request("/")
		lively := th.watch("/")
		time.Sleep(4 * time.Second)
		lively.want(t, "1 2 3 4 5")
		// It was stuck in the second event, and skips from there to the newest.
		read(stalled, stalledConn).want(t, "1 2 5")

		time.Sleep(transferTimeout)
		if _, err := io.ReadAll(dead.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("reading from a viewer that stalled for good: %v, want it cut off", err)
		}
	})
}

func TestQuietStreamPingsAndOutlivesTheServersTimeouts(t *testing.T) {
	withRig(t, func(int64) (any, error) { return "two\nlines", nil }, func(t *testing.T, th *rig) {
		response, conn := th.request("/")
		time.AfterFunc(100*hub.Heartbeat+time.Second, func() { _ = conn.Close() })
		got, _ := io.ReadAll(response.Body)
		if want := "event: e\ndata: \"two\\nlines\"\n\n" + strings.Repeat("event: ping\ndata: {}\n\n", 100); string(got) != want {
			t.Errorf("the stream was %q", got)
		}
	})
}

func TestFailedFetchIsReportedAndRetried(t *testing.T) {
	withRig(t, func(n int64) (any, error) {
		if n < 3 {
			return nil, errors.New("down")
		}
		return n, nil
	}, func(t *testing.T, th *rig) {
		v := th.watch("/")
		time.Sleep(2 * time.Second)
		v.want(t, `{"error":"down"} 3`)
	})
}

func TestRefreshCutsThePauseShort(t *testing.T) {
	withRig(t, counting, func(t *testing.T, th *rig) {
		v := th.watch("/")
		th.hub.Refresh()
		v.want(t, "1 2")
	})
}

func TestSlowFeedPausesLonger(t *testing.T) {
	withRig(t, func(n int64) (any, error) {
		time.Sleep(time.Second)
		return n, nil
	}, func(t *testing.T, th *rig) {
		v := th.watch("/")
		time.Sleep(2 * time.Second)
		v.want(t, "1 2")
		time.Sleep(3 * time.Second)
		v.want(t, "1 2")
		time.Sleep(time.Second)
		v.want(t, "1 2 3")
	})
}

func TestAnOutageDoesNotLengthenThePause(t *testing.T) {
	const wait = 20 * time.Second
	withRig(t, func(n int64) (any, error) {
		if n == 2 || n == 3 {
			time.Sleep(wait)
		}
		if n == 2 {
			return nil, errors.New("timed out")
		}
		return n, nil
	}, func(t *testing.T, th *rig) {
		v := th.watch("/")
		time.Sleep(2*wait + 3*time.Second)
		v.want(t, `1 {"error":"timed out"} 3 4`)
	})
}

func TestASlowFirstValueDoesNotHoldBackThePings(t *testing.T) {
	withRig(t, func(n int64) (any, error) {
		if n == 1 {
			time.Sleep(4 * hub.Heartbeat)
		}
		return n, nil
	}, func(t *testing.T, th *rig) {
		began := time.Now()
		v := th.watch("/")
		if waited := time.Since(began); waited != hub.Heartbeat {
			t.Errorf("the stream opened after %v", waited)
		}
		time.Sleep(3 * hub.Heartbeat)
		v.want(t, "1")
	})
}

func TestViewsAreLimited(t *testing.T) {
	withRig(t, counting, func(t *testing.T, th *rig) {
		var last *viewer
		for i := range maxFeeds {
			last = th.watch(fmt.Sprint("/", i))
		}
		status := func(path string, want int) {
			t.Helper()
			if response, _ := th.request(path); response.StatusCode != want {
				t.Errorf("%s: status %d, want %d", path, response.StatusCode, want)
			}
		}
		status("/another", http.StatusServiceUnavailable)
		status("/0", http.StatusOK)
		_ = last.Close()
		synctest.Wait()
		status("/another", http.StatusOK)
	})
}

func TestViewersAreLimited(t *testing.T) {
	withRig(t, counting, func(t *testing.T, th *rig) {
		for range maxViewers - 1 {
			viewer, err := th.hub.join(nil)
			if err != nil {
				t.Fatal(err)
			}
			defer viewer.Leave()
		}
		last := th.watch("/")
		if response, _ := th.request("/"); response.StatusCode != http.StatusServiceUnavailable {
			t.Errorf("past the limit: status %d", response.StatusCode)
		}
		_ = last.Close()
		synctest.Wait()
		if response, _ := th.request("/"); response.StatusCode != http.StatusOK {
			t.Errorf("after one has left: status %d", response.StatusCode)
		}
	})
}

func ExampleHub() {
	var hub Hub
	greeting := Feed{Event: "greeting", Every: time.Second, Fetch: func(context.Context) (any, error) { return "hello", nil }}
	server := httptest.NewServer(Handler(func(w http.ResponseWriter, r *http.Request) error {
		return hub.Serve(w, r, greeting)
	}))
	defer server.Close()

	response, err := http.Get(server.URL)
	if err != nil {
		panic(err)
	}
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewScanner(response.Body); lines.Scan() && lines.Text() != ""; {
		fmt.Println(lines.Text())
	}
	// Output:
	// event: greeting
	// data: "hello"
}
