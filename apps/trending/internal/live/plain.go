package live

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/internal/retry"
)

const (
	// headSize is how many first messages must agree before a response is treated as a repeat of the last one.
	headSize = 64
	// pollPause is the shortest pause between two requests for a file.
	pollPause = time.Second
)

// A response is a summary of the last response that had anything new. A server
// may send it all again, as it does a file; or only its end; or none of it.
type response struct {
	Count     int64  // Count is the number of messages, not counting notices.
	Head      marks  // Head holds the marks of the first messages.
	Sum, Last uint64 // Sum is the hash of all messages, and Last is the hash of the last one.
	EventID   string `json:",omitempty"` // EventID is the last id of a server-sent event.
	ETag      string `json:",omitempty"` // ETag is set once the whole response was read.
}

func (r *response) add(hash uint64) {
	if len(r.Head) < headSize {
		r.Head = append(r.Head, mark{hash: hash})
	}
	r.Count, r.Sum, r.Last = r.Count+1, r.Sum*1099511628211+hash, hash
}

// plain reads a feed of no known service.
type plain struct {
	*reader
	events bool          // events says that the feed has sent server-sent events.
	retry  time.Duration // retry is the pause that the events have asked for.
}

func (f *plain) read(ctx context.Context) error {
	old, header := f.position().Plain, f.client.header()
	if old.EventID != "" {
		header.Set("Last-Event-ID", old.EventID)
	}
	if old.ETag != "" {
		header.Set("If-None-Match", old.ETag)
	}
	c, err := f.dial(ctx, f.address.url, header, true)
	if err != nil {
		failed := failureOf(err)
		failed.wait = max(failed.wait, f.retry)
		return failed
	}
	defer c.close()
	status, etag := 0, ""
	v := &visit{reader: f.reader, old: old, now: response{EventID: old.EventID}, repeating: old.Count > 0, joined: old.EventID != ""}
	if h := c.response; h != nil {
		status, etag = h.StatusCode, h.Header.Get("ETag")
		v.isFile = h.ContentLength >= 0 || etag != "" || h.Header.Get("Last-Modified") != "" || c.text.mediaType == "application/json"
	}
	if status == http.StatusNoContent && (f.events || old.EventID != "") && !f.once {
		return &failure{error: errors.New("the server has ended the feed with 204 No Content"), final: true}
	}
	f.connected(func(p *progress, heard time.Time) {
		v.heard, v.began = heard, time.Now()
		v.earlier = maps.Clone(p.seen)
	})
	failed := failureOf(v.readAll(c))
	if c.text != nil && c.text.events {
		f.events = true
		if c.text.retry > 0 {
			f.retry = c.text.retry
		}
	}
	failed.wait = f.retry
	if errors.Is(failed, io.EOF) && v.repeating {
		v.shrink()
	}
	if errors.Is(failed, io.EOF) && v.isFile {
		v.finish(etag, status)
		// A large file is asked for less often, since each request reads all of it.
		failed.routine, failed.wait = true, max(f.retry, pollPause, min(4*time.Since(v.began), retry.MaxWait))
	}
	return failed
}

// A visit is the reading of one response.
type visit struct {
	*reader
	old, now     response
	earlier      map[uint64]int // earlier holds the hashes of the latest messages of earlier responses.
	heard, began time.Time      // heard and began are the start and the end of the break before this response.
	isFile       bool           // isFile says that the response is meant to end, unlike a stream.

	repeating bool // repeating says that the response has only repeated the old one so far.
	// joined says that the response continues where the old one stopped, or that the gap between them is
	// reported.
	joined  bool
	changed bool // changed says that a message was skipped as a repeat, but was not in the old response.
	hasNew  bool // hasNew says that the response has had a message that is not a repeat.
}

func (v *visit) readAll(c *connection) error {
	for {
		m, err := c.next()
		if err != nil {
			return err
		}
		// A file that is being written may end in half a line. The next visit reads it whole.
		if c.text != nil && c.text.unended && !v.once && strings.HasPrefix(m.text, "{") && !gjson.Valid(m.text) {
			continue
		}
		if m.id != nil {
			v.now.EventID = *m.id
		}
		for _, part := range split(m, c.text == nil) {
			v.handle(part)
		}
	}
}

// split returns the objects of a list, or the lines of a WebSocket message that holds several.
func split(m message, socket bool) (parts []message) {
	switch {
	case m.tooLong:
	case strings.HasPrefix(m.text, "[{") && gjson.Valid(m.text):
		for _, object := range gjson.Parse(m.text).Array() {
			parts = append(parts, message{text: object.Raw, event: m.event})
		}
	case socket && strings.Contains(m.text, "\n{") && !gjson.Valid(m.text):
		for line := range strings.Lines(m.text) {
			parts = append(parts, message{text: strings.TrimSpace(line)})
		}
	}
	if parts == nil {
		return []message{m}
	}
	// An event counts as read only with its last part.
	parts[len(parts)-1].id = m.id
	return parts
}

func (v *visit) handle(m message) {
	if isNotice(m) {
		v.update(func(p *progress) {
			if m.id != nil && !v.repeating {
				p.Plain.EventID = *m.id
			}
		})
		return
	}
	hash, n := xxh3.HashStringSeed(m.text, xxh3.HashString(v.now.EventID)), v.now.Count
	v.now.add(hash)
	v.repeating = v.repeating && (n >= int64(len(v.old.Head)) || v.old.Head[n].hash == hash)
	if v.repeating {
		// Only the old response's last messages are remembered. A stream may end anywhere, but a file may not.
		checkable := v.isFile || n >= v.old.Count-maxRecent
		v.changed = v.changed || n >= headSize && checkable && v.earlier[hash] == 0
		if v.now.Count == v.old.Count {
			v.catchUp()
		}
		return
	}
	repeat := v.earlier[hash] > 0 && n < maxRecent
	// A list with the newest post first overlaps the old one after its new posts.
	v.joined = v.joined || hash == v.old.Last || v.isFile && v.hasNew && repeat
	v.hasNew = v.hasNew || !repeat
	v.offer(m, func(p *progress) bool {
		if !repeat && !v.isFile {
			v.reportBreak(p)
		}
		id := p.Plain.EventID
		p.Plain = v.now
		if m.id == nil {
			p.Plain.EventID = id
		}
		p.remember(mark{hash: hash}, 0)
		return !repeat
	})
}

// catchUp ends the skipping of the old response. All that follows is new, even if it is equal to something earlier.
func (v *visit) catchUp() {
	v.repeating, v.joined, v.earlier = false, true, nil
	if v.now.Sum != v.old.Sum {
		v.replaceOld(true)
	}
}

// shrink handles a response that began as the old one, and ended sooner. If it is only
// the old one's start, it may be from a stale cache, so the old one stays the reference.
func (v *visit) shrink() {
	if v.changed || v.now.Count > headSize && v.now.Last == v.old.Last {
		v.repeating, v.joined = false, true
		v.replaceOld(v.changed)
	}
}

// replaceOld makes the messages so far the part that was read.
func (v *visit) replaceOld(hasGap bool) {
	v.update(func(p *progress) {
		p.Plain = v.now
		if hasGap {
			v.addGap(p, v.heard, v.began, "the file has changed within the part that was read, and that part is not read again")
		}
	})
}

func (v *visit) reportBreak(p *progress) {
	if !v.joined && !v.heard.IsZero() {
		v.addGap(p, v.heard, v.began, "posts may be missing: the feed does not resume where it stopped")
	}
	v.joined = true
}

// finish records that a file was read to its end.
func (v *visit) finish(etag string, status int) {
	if status != http.StatusOK || v.repeating || v.now.Count == 0 {
		return
	}
	v.update(func(p *progress) {
		p.Plain.ETag = etag
		if v.old.Count > 0 {
			v.reportBreak(p)
		}
	})
}

// isNotice reports whether a message is a keep-alive, a like or a follow, as feeds commonly write them.
func isNotice(m message) bool {
	switch {
	case m.tooLong:
		return false
	case m.text == "", m.text == "{}", m.text == "[]", isNoticeWord(m.event), isNoticeWord(strings.Trim(m.text, `"`)):
		return true
	case m.text[0] != '{':
		return false
	}
	notice, keys, only := false, 0, ""
	for key, value := range gjson.Parse(m.text).ForEach {
		keys, only = keys+1, key.Str
		if key.Str == "type" || key.Str == "event" || key.Str == "kind" || key.Str == "op" {
			notice = notice || isNoticeWord(value.Str)
		}
	}
	return notice || keys == 1 && isNoticeWord(only)
}

func isNoticeWord(word string) bool {
	if len(word) > len("keep-alive") {
		return false
	}
	switch strings.ToLower(word) {
	case "ping", "pong", "heartbeat", "keepalive", "keep-alive", "keep_alive", "hello", "welcome", "connected", "[done]",
		"like", "unlike", "favourite", "favorite", "follow", "unfollow":
		return true
	}
	return false
}
