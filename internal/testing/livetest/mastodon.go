package livetest

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Token is the only token that the mock of Mastodon accepts.
const Token = "mock-t0ken-of-mastodon"

// Mastodon streams each event to those who are connected at that moment, and
// never again. Its one timeline answers under all the timelines' paths.
type Mastodon struct {
	Server
	statuses map[int64]string
	// events holds the type and the payload of each event.
	events [][2]string
	pages  Pages
	// used counts the requests against the timeline's rate limit.
	used     int
	resetAt  time.Time
	tooEarly int
}

// Pages says how the timeline answers. The zero value has no limits.
type Pages struct {
	// If Status is set, the timeline refuses every request with it.
	Status int
	// If Depth is set, the timeline holds only this many of the newest statuses, as a home timeline does.
	Depth int
	// If Limit is set, the timeline answers this many requests in each Period.
	Limit  int
	Period time.Duration
}

// NewMastodon starts a server, which ends with the test.
func NewMastodon(t testing.TB) *Mastodon {
	m := &Mastodon{statuses: map[int64]string{}}
	m.start(t, m.route)
	return m
}

// Source returns the URL of the public stream's server-sent events.
func (m *Mastodon) Source() string { return m.URL + "/api/v1/streaming/public" }

// SetPages changes how the timeline answers.
func (m *Mastodon) SetPages(p Pages) { m.change(func() { m.pages = p }) }

// TooEarly returns how many requests have exceeded the rate limit.
func (m *Mastodon) TooEarly() (n int) {
	m.change(func() { n = m.tooEarly })
	return n
}

func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"error":%q}`, reason)
}

func (m *Mastodon) route(w http.ResponseWriter, r *http.Request) {
	socket, stream := r.Header.Get("Upgrade") != "", r.URL.Query().Get("stream")
	switch path := r.URL.Path; {
	case r.Header.Get("Authorization") == "":
		refuse(w, http.StatusUnauthorized, "Missing access token")
	case r.Header.Get("Authorization") != "Bearer "+Token:
		refuse(w, http.StatusUnauthorized, "Invalid access token")
	case strings.HasPrefix(path, "/api/v1/timelines/"):
		m.change(func() { m.page(w, r) })
	case socket && stream == "list": // A WebSocket's client learns of a refusal only once the socket is open.
		m.serve(w, r, func() func() []string {
			return func() []string { return []string{`{"error":"Not authorized to stream this list","status":401}`} }
		})
	case socket || strings.HasPrefix(path, "/api/v1/streaming/"):
		m.serve(w, r, func() func() []string { return m.subscribe(socket, stream) })
	default:
		refuse(w, http.StatusNotFound, "Not found")
	}
}

func (m *Mastodon) subscribe(socket bool, stream string) func() []string {
	next := len(m.events)
	return func() (texts []string) {
		for ; next < len(m.events); next++ {
			event, payload := m.events[next][0], m.events[next][1]
			if !socket {
				texts = append(texts, "event: "+event+"\ndata: "+payload+"\n\n")
			} else if stream != "" { // The path of a WebSocket does not choose the stream.
				text, _ := json.Marshal(map[string]any{"stream": []string{stream}, "event": event, "payload": payload})
				texts = append(texts, string(text))
			}
		}
		return texts
	}
}

func (m *Mastodon) page(w http.ResponseWriter, r *http.Request) {
	if m.pages.Status != 0 {
		refuse(w, m.pages.Status, "This method requires an authenticated user")
		return
	}
	if m.pages.Limit > 0 {
		now := time.Now()
		if now.After(m.resetAt) {
			m.used, m.resetAt = 0, now.Add(m.pages.Period)
		}
		m.used++
		w.Header().Set("X-RateLimit-Limit", strconv.Itoa(m.pages.Limit))
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(max(0, m.pages.Limit-m.used)))
		w.Header().Set("X-RateLimit-Reset", m.resetAt.UTC().Format(time.RFC3339Nano))
		if m.used > m.pages.Limit {
			m.tooEarly++
			refuse(w, http.StatusTooManyRequests, "Too many requests")
			return
		}
	}
	number := func(name string, usual int64) int64 {
		if n, err := strconv.ParseInt(r.URL.Query().Get(name), 10, 64); err == nil {
			return n
		}
		return usual
	}
	limit, below, above := min(number("limit", 20), 40), number("max_id", 1<<62), number("since_id", 0)
	ids := slices.Sorted(maps.Keys(m.statuses))
	slices.Reverse(ids)
	var page []string
	for i, id := range ids {
		if above < id && id < below && int64(len(page)) < limit && (m.pages.Depth == 0 || i < m.pages.Depth) {
			page = append(page, m.statuses[id])
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, "[%s]", strings.Join(page, ","))
}

func (m *Mastodon) write(event string, p Post, edited any) {
	text, _ := json.Marshal(map[string]any{
		"id": p.ID, "created_at": p.Created.Format(time.RFC3339Nano), "edited_at": edited, "visibility": "public", "spoiler_text": "",
		"uri": "https://social.example/users/" + p.Author + "/statuses/" + p.ID, "content": "<p>" + html.EscapeString(p.Text) + "</p>",
		"reblog": nil, "account": map[string]any{"id": "id-" + p.Author, "username": p.Author, "acct": p.Author},
	})
	id, _ := strconv.ParseInt(p.ID, 10, 64)
	m.statuses[id], m.events = string(text), append(m.events, [2]string{event, string(text)})
}

// Create publishes a status, and returns it with its id.
func (m *Mastodon) Create(author, text string) Post { return m.CreateAt(time.Now(), author, text) }

// CreateAt publishes a status that another server wrote earlier. Its id has that time.
func (m *Mastodon) CreateAt(created time.Time, author, text string) Post {
	p := Post{Author: author, Text: text, Created: created.UTC().Truncate(time.Millisecond)}
	m.change(func() {
		p.ID = strconv.FormatInt(created.UnixMilli()<<16|int64(len(m.events)&0xffff), 10)
		m.write("update", p, nil)
	})
	return p
}

// Edit publishes a status's new text.
func (m *Mastodon) Edit(p Post) {
	time.Sleep(time.Millisecond) // Edits are ordered by a time in milliseconds.
	m.change(func() { m.write("status.update", p, time.Now().UTC().Format("2006-01-02T15:04:05.000Z")) })
}

// Delete publishes a status's deletion.
func (m *Mastodon) Delete(p Post) {
	m.change(func() {
		id, _ := strconv.ParseInt(p.ID, 10, 64)
		delete(m.statuses, id)
		m.events = append(m.events, [2]string{"delete", p.ID})
	})
}

// Noise publishes a like, a follow and a change of filters.
func (m *Mastodon) Noise() {
	m.change(func() {
		m.events = append(m.events,
			[2]string{"notification", `{"id":"1","type":"favourite","status":{"id":"2","content":"#liked"}}`},
			[2]string{"notification", `{"id":"3","type":"follow"}`}, [2]string{"filters_changed", "undefined"})
	})
}
