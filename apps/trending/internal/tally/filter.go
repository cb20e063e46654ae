package tally

import (
	"iter"

	"github.com/gust-stream/gust/apps/trending/internal/flood"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// A removed post stays in the logs, so that it can be restored, and is left out
// when a log is read. A post of another segment is left out in the same way.

func (c *cursor) passes(f *marks.Filter) bool { return f.Keeps(c.authorMark(), c.marks) }

// Split divides a block's mentions into those that a filter keeps, and the others.
// It does not change the block, and returns the block itself if all are kept.
func Split(block []byte, f *marks.Filter) (kept, others []byte) {
	return split(block, f, nil, true)
}

// Keep is like Split, but returns only the kept mentions.
func Keep(block []byte, f *marks.Filter) []byte {
	kept, _ := split(block, f, nil, false)
	return kept
}

// split copies the kept mentions into buffer, unless they are contiguous and at the block's end.
func split(block []byte, f *marks.Filter, buffer []byte, wantOthers bool) (kept, others []byte) {
	if f.KeepsAll() {
		return block, nil
	}
	kept = buffer[:0]
	pending := 0 // pending is the start of the kept mentions that are not copied yet.
	for m, start := (cursor{block: block}), 0; m.next(); start = m.at {
		if m.passes(f) {
			continue
		}
		kept, pending = append(kept, block[pending:start]...), m.at
		if wantOthers {
			others = append(others, block[start:m.at]...)
		}
	}
	if len(kept) == 0 {
		return block[pending:], others
	}
	return append(kept, block[pending:]...), others
}

// Filtered returns a log of mentions, or a crowd's log, with only what a filter keeps.
func (l Log) Filtered(f *marks.Filter) Log {
	if f.KeepsAll() {
		return l
	}
	return func(span Span, visit func(int64, []byte)) error {
		var buffer []byte
		return l(span, func(minute int64, block []byte) {
			if cap(buffer) < len(block) {
				buffer = make([]byte, 0, 2*len(block))
			}
			kept, _ := split(block, f, buffer, false)
			visit(minute, kept)
		})
	}
}

// LeftOut is what a filter takes from one minute of a crowd's log.
type LeftOut struct {
	Posts, Tagged, Authored, Marked int64
	// Unsure is how many more of the posts may have had a topic.
	Unsure int64
}

// Plus returns the sum of a and b.
func (a LeftOut) Plus(b LeftOut) LeftOut {
	return LeftOut{a.Posts + b.Posts, a.Tagged + b.Tagged, a.Authored + b.Authored, a.Marked + b.Marked, a.Unsure + b.Unsure}
}

// CountLeftOut counts the posts that a filter leaves out of all the blocks of a
// crowd's minute. tagged is how many of that minute's posts have a topic.
//
// Old-format state does not say which posts have a topic. For such posts, the minute's
// totals give the least and the most that a filter can take.
func CountLeftOut(blocks iter.Seq[[]byte], tagged int64, f *marks.Filter) (out LeftOut) {
	var unknown, unknownOut int64 // These count the posts that do not say whether they have a topic.
	for block := range blocks {
		for m := (cursor{block: block}); m.next(); {
			var left int64
			if !m.passes(f) {
				left = 1
			}
			out.Posts += left
			if m.flags&hasAuthor != 0 {
				out.Authored += left
			}
			if m.marks != "" {
				out.Marked += left
			}
			switch {
			case m.flags&isTagged != 0:
				tagged, out.Tagged = tagged-1, out.Tagged+left
			case m.marks == "":
				unknown, unknownOut = unknown+1, unknownOut+left
			}
		}
	}
	least, most := max(0, tagged-(unknown-unknownOut)), min(tagged, unknownOut)
	out.Tagged, out.Unsure = out.Tagged+least, most-least
	return out
}

// Flood looks for a flood among a topic's latest posts in a span. It reads whole
// minutes, so the order within a minute does not matter. Posts whose text has the mark
// plain are not treated as copies.
func (l Log) Flood(topic string, span Span, plain marks.Mark) (flood.Flood, error) {
	var posts []flood.Post
	trimAt := 4 * flood.Examined // The list is trimmed during a scan, which may find millions of posts.
	err := l.backwards(span, func() bool { return len(posts) >= flood.Examined }, func(minute int64, block []byte) {
		for m := (cursor{block: block}); m.next(); {
			if string(m.topic) != topic || m.origin.Repost {
				continue
			}
			p := flood.Post{Minute: minute, Author: m.authorMark(), Print: m.origin.Print}
			if text := m.marks.Text(); text != plain {
				p.Text = text
			}
			posts = append(posts, p)
		}
		if len(posts) > trimAt {
			posts = flood.Latest(posts)
			trimAt = 4 * len(posts)
		}
	})
	return flood.Find(flood.Latest(posts)), err
}
