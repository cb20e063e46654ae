package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/gust-stream/gust/internal/hub"
)

const (
	maxFeeds   = 256
	maxViewers = 10_000
)

// A Feed is a value that viewers watch. Feeds with the same Event and Key are
// one feed.
type Feed struct {
	// Event is the name of the events that the feed sends.
	Event string
	// Key holds every other input on which the result of Fetch depends.
	Key string
	// Every is the shortest pause between two fetches.
	Every time.Duration
	// Fetch returns the value, to be sent as JSON. It is never called concurrently.
	Fetch func(context.Context) (any, error)
}

// A Hub sends feeds to viewers as server-sent events. Its zero value is ready.
//
// A feed's cost does not grow with its viewers. A stalled viewer delays nobody,
// and misses only values that are out of date.
type Hub struct{ feeds hub.Hub[feedID, event] }

type feedID struct{ event, key string }

type event struct {
	text    []byte
	refusal *Error // refusal is nil unless the fetch failed.
}

func (e event) Same(other event) bool { return bytes.Equal(e.text, other.text) }
func (e event) Failed() bool          { return e.refusal != nil }

// Serve streams feeds until the viewer leaves: first each one's value, then each
// change. A failed fetch sends {"error": …} as the value, and is tried again. But
// if a feed is failing with a 400 at the start, Serve returns that and sends nothing.
//
// Behind [Admit], Serve checks the viewer's identity again before each write. Once that has
// expired or been revoked, it sends a "denied" event with the reason, and ends the stream.
func (h *Hub) Serve(w http.ResponseWriter, r *http.Request, feeds ...Feed) error {
	viewer, err := h.join(feeds)
	if err != nil {
		return err
	}
	defer viewer.Leave()
	for _, e := range viewer.AwaitFirst(r.Context()) {
		if e.refusal.Status == http.StatusBadRequest {
			return e.refusal
		}
	}
	hub.SetHeaders(w)
	if r.Method == http.MethodHead {
		return nil
	}
	viewer.Stream(r.Context(), w, func(w io.Writer) bool {
		if err := readmit(r.Context()); err != nil {
			data, _ := json.Marshal(Error{Message: err.Error()}) // Encoding strings cannot fail.
			_, _ = w.Write(eventText("denied", data))
			return false
		}
		for _, e := range viewer.Take() {
			_, _ = w.Write(e.text)
		}
		return true
	})
	return nil
}

// Refresh makes every feed fetch again at once.
func (h *Hub) Refresh() { h.feeds.Refresh() }

func (h *Hub) join(feeds []Feed) (*hub.Viewer[event], error) {
	var wanted []hub.Feed[feedID, event]
	for _, f := range feeds {
		wanted = append(wanted, hub.Feed[feedID, event]{Key: feedID{f.Event, f.Key}, Every: f.Every, Fetch: f.fetch})
	}
	limits := hub.Limits{Viewers: maxViewers, Feeds: maxFeeds}
	viewer, err := h.feeds.Join(limits, wanted...)
	switch {
	case errors.Is(err, hub.ErrTooManyViewers):
		return nil, Errorf(http.StatusServiceUnavailable, "%d viewers are connected, which is the limit", limits.Viewers)
	case err != nil:
		return nil, Errorf(http.StatusServiceUnavailable, "%d different views are open, which is the limit", limits.Feeds)
	}
	return viewer, nil
}

func (f Feed) fetch(ctx context.Context) event {
	var e event
	var data []byte
	value, err := f.Fetch(ctx)
	if err == nil {
		data, err = json.Marshal(value)
	}
	if err != nil {
		e.refusal = asError(err)
		data, _ = json.Marshal(e.refusal) // Encoding strings cannot fail.
	}
	e.text = eventText(f.Event, data)
	return e
}

// eventText formats an event. The data comes from json.Marshal, so it has no line break that could start another event.
func eventText(name string, data []byte) []byte {
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, data)
}
