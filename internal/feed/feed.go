// Package feed generates posts: a lifelike feed with planted bursts and stories,
// for demos and for judging rankings, and large plain ones for measuring speed.
package feed

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

// Config describes a feed. Equal configs give equal feeds.
type Config struct {
	Seed uint64
	// Start is the time of the first posts. It is rounded down to a minute.
	Start time.Time
	// Rate is the number of ordinary posts a second, averaged over a day. Zero means 2.
	Rate float64

	// Stories adds events that people tell without a tag, and pasted campaigns.
	Stories bool
}

// Post is one generated post. Its tags are hashtags.
type Post struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Author string    `json:"author"`
	Text   string    `json:"text"`
	Repost bool      `json:"repost,omitempty"`
}

// AppendJSON appends the post as an object that encoding/json would read back.
// Nothing that is generated needs escaping.
func (p Post) AppendJSON(b []byte) []byte {
	b = append(append(b, `{"id":"`...), p.ID...)
	b = p.Time.AppendFormat(append(b, `","time":"`...), time.RFC3339Nano)
	b = append(append(b, `","author":"`...), p.Author...)
	b = append(append(b, `","text":"`...), p.Text...)
	return append(strconv.AppendBool(append(b, `","repost":`...), p.Repost), '}')
}

// Feed is an endless sequence of posts in time order. Each minute's posts are
// a function of the Config and that minute alone. So reading can begin
// anywhere at no cost, and history and live posts are one feed: a live source
// merely waits for each post's time. A Feed is safe for concurrent use.
type Feed struct {
	seed uint64
	// start is in Unix minutes, like all other minutes in this package.
	start     int64
	perMinute float64
	stories   bool
}

// New returns the feed that cfg describes.
func New(cfg Config) *Feed {
	if !(cfg.Rate > 0) {
		cfg.Rate = 2
	}
	return &Feed{seed: cfg.Seed, start: minuteOf(cfg.Start), perMinute: cfg.Rate * 60, stories: cfg.Stories}
}

func minuteOf(t time.Time) int64 { return t.Truncate(time.Minute).Unix() / 60 }

func timeOf(minute int64) time.Time { return time.Unix(minute*60, 0).UTC() }

// A purpose keeps the random choices of one kind apart from the others'.
type purpose uint64

const (
	forPosts purpose = iota
	forBursts
	forSpam
	forWording
	forStories
)

func (f *Feed) random(p purpose, n int64) *rand.Rand {
	var seed [32]byte
	for i, word := range []uint64{f.seed, uint64(p), uint64(n)} {
		binary.LittleEndian.PutUint64(seed[8*i:], word)
	}
	return rand.New(rand.NewChaCha8(seed))
}

// Position is a place in a feed. The zero Position is its start. Positions are
// stored as JSON, so the number and the times of a minute's posts must not change.
type Position struct {
	// Minute counts from the feed's start.
	Minute int64
	// Index is the number of posts already read in that minute.
	Index int
	// Stories says that Index counts the posts of a feed with stories.
	Stories bool
}

// Seek returns the position of the first post at or after t.
func (f *Feed) Seek(t time.Time) Position {
	minute := max(minuteOf(t), f.start)
	index, _ := slices.BinarySearchFunc(f.posts(minute), t, func(p Post, t time.Time) int { return p.Time.Compare(t) })
	return Position{Minute: minute - f.start, Index: index, Stories: f.stories}
}

// Reader reads a feed from a position on.
type Reader struct {
	feed *Feed
	pos  Position
	// posts are the posts of pos.Minute.
	posts []Post
}

// Read returns a reader whose first post is the one at pos. A minute that was
// begun without stories also ends without them, so no post is skipped or repeated.
func (f *Feed) Read(pos Position) *Reader {
	if pos.Index == 0 {
		pos.Stories = f.stories
	}
	begun := *f
	begun.stories = pos.Stories
	return &Reader{feed: f, pos: pos, posts: begun.posts(f.start + pos.Minute)}
}

// Peek returns the time of the post that Next will return.
func (r *Reader) Peek() time.Time {
	for r.pos.Index >= len(r.posts) {
		*r = *r.feed.Read(Position{Minute: r.pos.Minute + 1})
	}
	return r.posts[r.pos.Index].Time
}

// Next returns the next post. There always is one.
func (r *Reader) Next() Post {
	r.Peek()
	r.pos.Index++
	return r.posts[r.pos.Index-1]
}

// Position returns the position of the post that Next will return.
func (r *Reader) Position() Position { return r.pos }

// posts generates one minute.
func (f *Feed) posts(minute int64) []Post {
	w := &writer{rand: f.random(forPosts, minute), minute: minute, volume: f.perMinute * rhythm(minute)}
	w.wording, w.stories = f.random(forWording, minute), f.stories
	w.posts = make([]Post, 0, int(1.5*w.volume))
	w.everyday()
	w.regulars()
	for slot := slotOf(minute) - longestEpisode/slotMinutes; slot <= slotOf(minute); slot++ {
		if b, ok := f.burst(slot); ok {
			w.burst(b)
		}
		if s, ok := f.spam(slot); ok {
			w.spam(s)
		}
	}
	for _, s := range f.Stories(timeOf(minute), timeOf(minute+1)) {
		w.story(&s, f.perMinute)
	}
	return numbered(w.posts, minute)
}

// numbered puts a minute's posts in time order, and gives them their ids.
func numbered(posts []Post, minute int64) []Post {
	// Posts are too large to sort quickly: sort their milliseconds and places.
	order := make([]int64, len(posts))
	for i := range posts {
		order[i] = (posts[i].Time.UnixMilli()-minute*60_000)<<32 | int64(i)
	}
	slices.Sort(order)
	sorted, prefix := make([]Post, len(posts)), strconv.FormatInt(minute, 10)+"-"
	for i, key := range order {
		sorted[i] = posts[uint32(key)]
		sorted[i].ID = prefix + strconv.Itoa(i)
	}
	return sorted
}
