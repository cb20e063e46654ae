package live

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/coder/websocket"
)

// script serves each request with the next handler. Later requests stay open, and silent.
func script(t *testing.T, handlers ...http.HandlerFunc) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("a feed got a token that is not its own")
		}
		if n := int(requests.Add(1)); n <= len(handlers) {
			handlers[n-1](w, r)
		} else {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// chunks answers as a stream does, with no length.
func chunks(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, text)
		_ = http.NewResponseController(w).Flush()
	}
}

func broken(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		chunks(text)(w, r)
		panic(http.ErrAbortHandler)
	}
}

func whole(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, len(text)))
		http.ServeContent(w, r, "posts.jsonl", time.Time{}, strings.NewReader(text))
	}
}

func numbered(from, to int) (rows []string) {
	for i := from; i < to; i++ {
		rows = append(rows, fmt.Sprintf(`{"text":"post %d"}`, i))
	}
	return rows
}

func joined(rows []string) string { return strings.Join(rows, "\n") + "\n" }

func TestAFileIsCountedOnce(t *testing.T) {
	t.Parallel()
	// It has more lines than a position remembers, and equal ones, and no ids.
	rows := append(numbered(0, 2*maxRecent), numbered(0, 3)...)
	grown := append(slices.Clone(rows), numbered(2, 5)...)
	text := joined(rows)
	unchanged := func(w http.ResponseWriter, r *http.Request) {
		expect(t, "If-None-Match", r.Header.Get("If-None-Match"), fmt.Sprintf(`"%d"`, len(joined(grown))))
		whole(joined(grown))(w, r)
	}
	url, requests := script(t, broken(text[:len(text)/2+5]), chunks(text), chunks(joined(rows[:100])), whole(text+`{"text":"po`), whole(joined(grown)), unchanged)
	r := newRig(t, url).start()
	r.await("the requests", func() bool { return requests.Load() >= 6 })
	r.awaitRows(grown...)
	expect(t, "gaps", len(r.feed().Gaps), 0)
}

func TestOnceReadsToTheEndAndResumes(t *testing.T) {
	t.Parallel()
	edited := numbered(0, 210)
	edited[100] = `{"text":"changed"}`
	url, _ := script(t, broken(joined(numbered(0, 50))), whole(strings.TrimSpace(joined(numbered(0, 200)))), whole(joined(edited)))
	r := newRig(t, url)
	r.once = true
	for _, n := range []int{200, 210} {
		expect(t, "the error", r.start().worker.Wait(), nil)
		r.awaitRows(numbered(0, n)...)
		if n == 210 {
			r.awaitGap("the file has changed")
		}
		r.stop()
	}
}

func TestAFileThatGetsShorter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		shorter, later []string
		gaps           int
	}{
		"with other lines":   {slices.Concat(numbered(0, 70), numbered(500, 510)), nil, 1},
		"without some lines": {slices.Concat(numbered(0, 70), numbered(90, 100)), nil, 0},
		"from a stale cache": {numbered(0, 80), numbered(80, 100), 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			grown := slices.Concat(c.shorter, c.later, numbered(100, 105))
			url, _ := script(t, whole(joined(numbered(0, 100))), whole(joined(c.shorter)), whole(joined(grown)))
			r := newRig(t, url).start()
			r.awaitRows(numbered(0, 105)...)
			expect(t, "gaps", len(r.feed().Gaps), c.gaps)
		})
	}
}

func TestAListOfTheLatestPostsHasAGapOnlyIfNothingOverlaps(t *testing.T) {
	t.Parallel()
	for _, newestFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("newest first: ", newestFirst), func(t *testing.T) {
			t.Parallel()
			list := func(from int) http.HandlerFunc {
				rows := numbered(from, from+3)
				if newestFirst {
					slices.Reverse(rows)
				}
				return func(w http.ResponseWriter, _ *http.Request) {
					_, _ = io.WriteString(w, "["+strings.Join(rows, ",")+"]")
				}
			}
			url, _ := script(t, list(1), list(2), list(7))
			r := newRig(t, url)
			r.once = true
			for _, want := range []string{"3 0", "4 0", "7 1"} {
				expect(t, "the error", r.start().worker.Wait(), nil)
				expect(t, "rows and gaps", fmt.Sprint(len(r.got()), len(r.feed().Gaps)), want)
				r.stop()
			}
		})
	}
}

func TestAStreamThatCannotResumeReportsItsBreaks(t *testing.T) {
	t.Parallel()
	const greeting = `{"server":"up"}`
	url, _ := script(t,
		broken(greeting+"\n"+joined(numbered(0, 100))),
		broken(greeting+"\n"+joined(numbered(90, 200))), // it repeats its last posts, so nothing is lost
		chunks(greeting+"\n\n{\"type\":\"ping\"}\n{\"heartbeat\":1}\n{\"type\":\"like\",\"text\":\"#no\"}\n"+joined(numbered(300, 400))))
	r := newRig(t, url).start()
	r.awaitRows(slices.Concat([]string{greeting}, numbered(0, 200), numbered(300, 400))...)
	r.awaitGap("does not resume")
	expect(t, "gaps", len(r.feed().Gaps), 1)
}

func TestEventsResumeFromTheirLastID(t *testing.T) {
	t.Parallel()
	after := func(id string, then http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			expect(t, "Last-Event-ID", r.Header.Get("Last-Event-ID"), id)
			w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
			then(w, r)
		}
	}
	var ended atomic.Int64
	url, requests := script(t,
		after("", broken("id: 1\ndata: {\"a\":1}\n\nevent: ping\ndata: 17\n\nid: 2\ndata: {\"cut\":")),
		after("1", func(w http.ResponseWriter, r *http.Request) {
			chunks("retry: 700\n\nid: 2\ndata: {\"a\":1}\n\nid: 3\n\n")(w, r)
			ended.Store(time.Now().UnixNano())
		}),
		after("3", func(w http.ResponseWriter, _ *http.Request) {
			expect(t, "retry is honoured", time.Since(time.Unix(0, ended.Load())) >= 700*time.Millisecond, true)
			w.WriteHeader(http.StatusNoContent)
		}),
		after("3", chunks("data: {\"a\":2}\n\n")))
	r := newRig(t, url).start()
	r.await("the end", func() bool { return strings.Contains(r.feed().Error, "204") })
	r.worker.Drain() // Only a checkpoint keeps the last id, and closing takes none.
	expect(t, "the error", r.worker.Wait(), nil)
	r.stop()
	expect(t, "requests", requests.Load(), 3)
	r.start().awaitRows(`{"a":1}`, `{"a":1}`, `{"a":2}`)
	expect(t, "gaps", len(r.feed().Gaps), 0)
}

func TestTextIsCutAlikeInAnyChunks(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for text, want := range map[string]string{
		"\ufeffdata:a\r\ndata:  b\r\n\r\n:thump\rdata: c\r\rdata: cut": `"a\n b" "" "c"`,
		"event: x\n: inside\nunknown\ndata\ndata: d\n\n":               `"x:d"`,
		"\ufeff{}\r\n\n {\"a\":1}":                                     `"{}" "" "{\"a\":1}"`,
		"data: " + long + "\n\ndata: " + long + "\ndata: y\n\n":        `"xxxxxxxxx" long`,
		long + long + "\n" + long + "\n":                               `long "xxxxxxxxx"`,
	} {
		for _, from := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			for s := newTextStream(from, ""); ; {
				m, err := s.next()
				if err != nil {
					break
				} else if m.tooLong {
					got = append(got, "long")
				} else {
					got = append(got, fmt.Sprintf("%.9q", strings.TrimPrefix(m.event+":"+m.text, ":")))
				}
			}
			expect(t, fmt.Sprintf("%.40q", text), strings.Join(got, " "), want)
			if len(text) > len(long) {
				break
			}
		}
	}
}

func TestASocketsMessagesAreRows(t *testing.T) {
	t.Parallel()
	send := func(code websocket.StatusCode, messages ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			socket, err := websocket.Accept(w, r, nil)
			if err != nil {
				t.Error(err)
				return
			}
			for _, text := range messages {
				expect(t, "writing", socket.Write(r.Context(), websocket.MessageText, []byte(text)), nil)
			}
			_ = socket.Close(code, "")
		}
	}
	rows := numbered(0, 5)
	url, _ := script(t, send(websocket.StatusGoingAway, rows[0], "ping"),
		send(websocket.StatusNormalClosure, rows[0], joined(rows[1:3]), "["+rows[3]+","+rows[4]+"]", "not JSON"))
	r := newRig(t, "ws"+url[4:])
	r.once = true
	expect(t, "the error", r.start().worker.Wait(), nil)
	r.awaitRows(append(rows, "not JSON")...)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			var refused atomic.Int64
			url, _ := script(t, func(w http.ResponseWriter, _ *http.Request) {
				refused.Store(time.Now().UnixNano())
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(status)
			}, func(w http.ResponseWriter, r *http.Request) {
				expect(t, "it waited", time.Since(time.Unix(0, refused.Load())) >= time.Second, true)
				chunks(joined(numbered(0, 1)))(w, r)
			})
			newRig(t, url).start().awaitRows(numbered(0, 1)...)
		})
	}
}
