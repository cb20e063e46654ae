package live

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

const (
	postCollection = "app.bsky.feed.post"
	// rewind is how far before its newest event a connection resumes, in
	// microseconds. Jetstream's manual advises a few seconds.
	rewind = 5_000_000
	// longestSilence is the longest time from a first cursor to the first event that does not count as a gap.
	longestSilence = 10 * time.Minute
	// Jetstream takes a cursor below this for a sequence number, and not for a time.
	firstTime = 1e15
)

// A cursor is a position in Jetstream, in the microseconds of time_us. Every event
// before Floor has been read. Those that were read after it are in Recent.
type cursor struct{ Floor, Newest int64 }

type jetstream struct {
	*reader
	resumed bool // resumed says that events since the position's Start may have been missed.
}

func (j *jetstream) read(ctx context.Context) error {
	from, u := j.position(), j.address.url
	query := u.Query()
	switch {
	case from.Jetstream.Newest != 0:
		// Subtract one, in case a server starts after its cursor and not at it.
		query.Set("cursor", strconv.FormatInt(from.Jetstream.Floor-1, 10))
	case j.resumed && query.Get("cursor") == "":
		query.Set("cursor", strconv.FormatInt(from.Start.UnixMicro(), 10))
	}
	j.resumed = true // This holds even if this try fails.
	u.RawQuery = query.Encode()
	asked, _ := strconv.ParseInt(query.Get("cursor"), 10, 64) // A missing cursor gives zero.
	// A server that has lost its own source still answers pings. The whole network
	// is never quiet, so only a feed of chosen accounts may rely on them.
	c, err := j.dial(ctx, u, j.client.header(), query.Has("wantedDids"))
	if err != nil {
		return err
	}
	defer c.close()
	j.connected(nil)
	for first, replaying := true, true; ; {
		m, err := c.next()
		if err != nil {
			return err
		}
		at := gjson.Get(m.text, "time_us").Int()
		// A future time must not become the cursor, because the next connection would then skip events.
		if at <= 0 || at > time.Now().Add(time.Hour).UnixMicro() {
			at = 0
		}
		if first && at != 0 {
			first = false
			j.begin(from.Jetstream, asked, at)
		}
		replaying = replaying && from.Jetstream.Newest != 0 && at <= from.Jetstream.Newest
		if replaying && at != 0 && at < from.Jetstream.Floor {
			continue
		}
		j.handle(m, at, replaying)
	}
}

// begin handles the time of a connection's first event.
func (j *jetstream) begin(from cursor, asked, at int64) {
	missing := from.Newest
	if missing == 0 {
		// With this commit, nothing that is counted depends on our own clock.
		j.commit(func(p *progress) { p.Jetstream = cursor{Floor: at, Newest: at} })
		if asked >= firstTime && at-asked > longestSilence.Microseconds() {
			missing = asked
		}
	}
	// A server that still has the cursor's time first repeats an event that was read.
	if missing != 0 && at > missing {
		j.update(func(p *progress) {
			j.addGap(p, time.UnixMicro(missing), time.UnixMicro(at), "the server no longer has the events of this time")
		})
	}
}

func (j *jetstream) handle(m message, at int64, replaying bool) {
	wanted := mayBePost(m)
	j.offer(m, func(p *progress) bool {
		c := &p.Jetstream
		c.Newest = max(c.Newest, at)
		c.Floor = max(c.Floor, c.Newest-rewind)
		if !wanted {
			return false
		}
		hash := xxh3.HashString(m.text)
		if p.seen[hash] > 0 && (at != 0 || replaying) {
			return false
		}
		if at == 0 {
			at = c.Newest
		}
		c.Floor = max(c.Floor, p.remember(mark{at, hash}, c.Floor))
		return true
	})
}

// mayBePost filters out the events that are surely not posts. It keeps other collections, because flags can
// make the parser read them.
func mayBePost(m message) bool {
	collection := gjson.Get(m.text, "commit.collection").Str
	if collection != "" {
		return collection != "app.bsky.feed.like" && !strings.HasPrefix(collection, "app.bsky.graph.")
	}
	kind := gjson.Get(m.text, "kind").Str
	return kind != "identity" && kind != "account" && !isNotice(m)
}
