package livetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"
)

const postCollection = "app.bsky.feed.post"

// Jetstream replays from the first event whose time is at least the cursor, or
// from its oldest. With no cursor, or a future one, it sends only new events.
type Jetstream struct {
	Server
	events []jetEvent
	// oldest is the first event that can be replayed.
	oldest int
}

type jetEvent struct {
	at               int64
	collection, text string
}

// NewJetstream starts a server, which ends with the test.
func NewJetstream(t testing.TB) *Jetstream {
	j := new(Jetstream)
	j.start(t, j.subscribe)
	return j
}

// Source returns the URL to read.
func (j *Jetstream) Source() string { return j.SocketURL() + "/subscribe" }

func (j *Jetstream) subscribe(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	cursor, err := strconv.ParseInt(query.Get("cursor"), 10, 64)
	if r.URL.Path != "/subscribe" {
		http.NotFound(w, r)
		return
	} else if r.Header.Get("Upgrade") == "" || err != nil && query.Has("cursor") {
		http.Error(w, "Bad Request", http.StatusBadRequest)
		return
	}
	wanted := query["wantedCollections"]
	j.serve(w, r, func() func() []string {
		next := len(j.events)
		for query.Has("cursor") && cursor <= time.Now().UnixMicro() && next > j.oldest && j.events[next-1].at >= cursor {
			next--
		}
		return func() (texts []string) {
			for ; next < len(j.events); next++ {
				if e := j.events[next]; e.collection == "" || wanted == nil || slices.Contains(wanted, e.collection) {
					texts = append(texts, e.text)
				}
			}
			return texts
		}
	})
}

// Expire forgets all events so far, as the server does with old ones.
func (j *Jetstream) Expire() {
	j.change(func() { j.oldest = len(j.events) })
	time.Sleep(time.Millisecond) // Later events must have a later time.
}

// publish lets events share a time: it counts in whole milliseconds, rounded up.
// An edit gets a later time than the event before it, since that time orders a post's versions.
func (j *Jetstream) publish(author, collection, kind string, body map[string]any) {
	j.change(func() {
		at := (time.Now().UnixMilli() + 1) * 1000
		if n := len(j.events); n > 0 {
			at = max(at, j.events[n-1].at)
			if body["operation"] == "update" && at == j.events[n-1].at {
				at++
			}
		}
		if kind == "commit" {
			body["rev"], body["collection"] = revision(at, len(j.events)), collection
		}
		inner, _ := json.Marshal(body) // The body holds only strings and maps, so this cannot fail.
		text := fmt.Sprintf(`{"did":"did:plc:%s","time_us":%d,"kind":%q,%q:%s}`, author, at, kind, kind, inner)
		j.events = append(j.events, jetEvent{at, collection, text})
	})
}

// revision returns a TID: a time and ten more bits, in a base 32 that sorts.
func revision(at int64, n int) string {
	tid := make([]byte, 13)
	for i, bits := 12, (at+int64(n))<<10; i >= 0; i, bits = i-1, bits>>5 {
		tid[i] = "234567abcdefghijklmnopqrstuvwxyz"[bits&31]
	}
	return string(tid)
}

func (j *Jetstream) write(operation string, p Post) {
	record := map[string]any{"$type": postCollection, "createdAt": p.Created.Format(time.RFC3339Nano), "text": p.Text}
	j.publish(p.Author, postCollection, "commit", map[string]any{"operation": operation, "rkey": p.ID, "record": record, "cid": "bafyrei"})
}

// Create publishes a post, and returns it with its id.
func (j *Jetstream) Create(author, text string) Post {
	p := Post{Author: author, Text: text, Created: time.Now().UTC()}
	j.change(func() { p.ID = revision(p.Created.UnixMicro(), len(j.events)) })
	j.write("create", p)
	return p
}

// Edit publishes a post's new text.
func (j *Jetstream) Edit(p Post) { j.write("update", p) }

// Delete publishes a post's deletion.
func (j *Jetstream) Delete(p Post) {
	j.publish(p.Author, postCollection, "commit", map[string]any{"operation": "delete", "rkey": p.ID})
}

// Noise publishes a like, a follow and a change of handle.
func (j *Jetstream) Noise() {
	for _, collection := range []string{"app.bsky.feed.like", "app.bsky.graph.follow"} {
		j.publish("fan", collection, "commit", map[string]any{"operation": "create", "rkey": "3l3qo2vuowo2b", "record": map[string]any{"$type": collection}})
	}
	j.publish("fan", "", "identity", map[string]any{"did": "did:plc:fan", "handle": "fan.example"})
}
