package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

const (
	streamingPath = "/api/v1/streaming"
	// routineCause is the cause of the gap which every break of a Mastodon stream has.
	routineCause = "edits and deletions are missing: Mastodon does not repeat them"
)

// forMastodon finds the stream's timeline. It takes a stream's name from the path
// or from the query, and puts it where the server wants it for this scheme.
func (a *Address) forMastodon() error {
	prefix, rest, _ := strings.Cut(a.url.Path, streamingPath)
	query, filters := a.url.Query(), url.Values{}
	stream := cmp.Or(strings.ReplaceAll(strings.Trim(rest, "/"), "/", ":"), query.Get("stream"))
	stream, media := strings.CutSuffix(stream, ":media")
	media = media || query.Has("only_media") && !slices.Contains([]string{"", "0", "f", "false", "off"}, strings.ToLower(query.Get("only_media")))
	a.token = query.Get("access_token") // The token moves to a header, so that a redirect does not copy it.
	for _, name := range []string{"stream", "only_media", "access_token"} {
		query.Del(name)
	}
	var path string
	family, scope, _ := strings.Cut(stream, ":")
	switch stream {
	case "public", "public:local", "public:remote":
		path = "public"
	case "hashtag", "hashtag:local":
		path = "tag/" + query.Get("tag")
		if query.Get("tag") == "" {
			return errors.New("name the hashtag, as in ?tag=cats")
		}
	case "list":
		path = "list/" + query.Get("list")
		if query.Get("list") == "" {
			return errors.New("give the list's id, as in ?list=123")
		}
	case "user":
		path = "home"
	default:
		return errors.New("name a stream of posts after " + streamingPath + "/: public, public/local, public/remote, hashtag, hashtag/local, list or user")
	}
	if scope != "" {
		filters.Set(scope, "true")
	}
	if media && family == "public" {
		filters.Set("only_media", "true")
	}
	a.timeline = url.URL{Scheme: strings.Replace(a.url.Scheme, "ws", "http", 1), User: a.url.User, Host: a.url.Host}
	a.timeline.Path, a.timeline.RawQuery = prefix+"/api/v1/timelines/"+path, filters.Encode()

	a.url.Path, a.url.RawPath = prefix+streamingPath, ""
	switch {
	case a.isSocket() && filters.Has("only_media"):
		query.Set("stream", stream+":media")
	case a.isSocket():
		query.Set("stream", stream)
	case filters.Has("only_media"):
		query.Set("only_media", "true")
		fallthrough
	default:
		a.url.Path += "/" + strings.ReplaceAll(stream, ":", "/")
	}
	a.url.RawQuery = query.Encode()
	return nil
}

// A timeline is a position in a Mastodon stream.
type timeline struct {
	Newest status `json:",omitzero"` // Newest is the status with the highest id that was read.
	// Filling is the hole whose pages are being read. Waiting covers all later
	// breaks, and has not been started.
	Filling, Waiting hole `json:",omitzero"`
}

// A status is the position of a post in a timeline.
type status struct {
	ID   string
	Time time.Time // Time gives the timeline's order, approximately.
}

// statusOf returns a post's position. It prefers the time in the id, because a remote status may be dated long
// before it arrived.
func statusOf(object string) status {
	s := status{ID: gjson.Get(object, "id").String()}
	number, _ := strconv.ParseInt(s.ID, 10, 64)
	if ms := number >> 16; ms > 1e12 && ms < time.Now().Add(24*time.Hour).UnixMilli() {
		s.Time = time.UnixMilli(ms).UTC()
	} else if created, err := time.Parse(time.RFC3339, gjson.Get(object, "created_at").Str); err == nil {
		s.Time = created.UTC()
	}
	return s
}

// compareIDs follows Mastodon's advice for ids, which other servers fill with letters too.
func compareIDs(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

type mastodon struct {
	*reader
	resumed bool          // resumed says that statuses since the position's Start may have been missed.
	holes   chan struct{} // holes wakes fillHoles.
}

func (m *mastodon) read(ctx context.Context) error {
	resumed := m.resumed
	m.resumed = true // This holds even if this try fails.
	c, err := m.dial(ctx, m.address.url, m.client.header(), true)
	if err != nil {
		return err
	}
	defer c.close()
	m.noteBreak(resumed)
	for {
		event, err := c.next()
		if err == nil && c.text == nil {
			event, err = openEnvelope(event)
		}
		if err != nil {
			return err
		}
		switch event.event {
		case "update", "status.update":
			m.handle(envelope(event), event.text, event.event == "update")
		case "delete":
			m.offer(envelope(event), func(*progress) bool { return true })
		default:
			// A message that is not an event is a broken row. Any other event only shows that the server is
			// alive.
			m.offer(event, func(*progress) bool { return event.event == "" && !isNotice(event) })
		}
	}
}

// noteBreak records the hole before any new status can move the position past it.
func (m *mastodon) noteBreak(resumed bool) {
	m.connected(func(p *progress, heard time.Time) {
		if !resumed {
			return
		}
		from, to, t := cmp.Or(heard, p.Start), time.Now().UTC(), &p.Mastodon
		if t.Waiting == (hole{}) {
			t.Waiting = hole{From: from, Anchor: t.Newest}
		}
		t.Waiting.To = to
		m.addGap(p, from, to, routineCause)
	})
	select {
	case m.holes <- struct{}{}:
	default:
	}
}

// openEnvelope turns a WebSocket message into the event that HTTP would have sent.
func openEnvelope(m message) (message, error) {
	parts := gjson.GetMany(m.text, "event", "payload", "error", "status")
	switch event, payload, refusal := parts[0].Str, parts[1].String(), parts[2].Str; {
	case event != "":
		m.event, m.text = event, payload
	case refusal != "":
		return m, &failure{error: errors.New("the server refused the stream: " + refusal), permanent: parts[3].Int() < 500}
	}
	return m, nil
}

func envelope(m message) message {
	payload, _ := json.Marshal(m.text) // A string always encodes.
	m.text = `{"event":"` + m.event + `","payload":` + string(payload) + "}"
	return m
}

// handle makes a row of a message that holds a status, unless that version of it was read recently. listed is
// false for an edit, which says nothing about the position in the timeline.
func (m *mastodon) handle(row message, object string, listed bool) {
	s := statusOf(object)
	hash := xxh3.HashString(s.ID + " " + gjson.Get(object, "edited_at").Str)
	private := gjson.Get(object, "visibility").Str == "direct"
	m.offer(row, func(p *progress) bool {
		t := &p.Mastodon
		switch {
		case private, listed && p.seen[hash] > 0:
			return false
		case s.ID == "":
			return true
		case listed && compareIDs(s.ID, t.Newest.ID) > 0:
			t.Newest = s
		}
		// A hole's pages go back to before its anchor, so nothing expires while there is one.
		expired := int64(0)
		if t.Filling == (hole{}) && t.Waiting == (hole{}) {
			expired = t.Newest.Time.Add(-2 * margin).UnixMicro()
		}
		p.remember(mark{max(0, s.Time.UnixMicro()), hash}, expired)
		return true
	})
}
