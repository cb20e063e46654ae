package postlog

import (
	"slices"
	"unsafe"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// A pageName says which posts a page holds: those of one shard, one hour and one
// segment that are not removed, in the minutes that a sample with this step takes.
type pageName struct {
	shard      int
	hour, step int64
	segment    marks.Mark
}

// takes reports whether the sample includes a minute of the shard. Each minute is sampled from different
// shards, so a sample is even over time.
func (n pageName) takes(minute int64) bool { return (minute+int64(n.shard))&(n.step-1) == 0 }

// A page is a cache of some posts of the log, split into terms.
//
// Invariant: for each minute that is not stale, the page has read the whole block.
// A page is dropped when a block is rewritten, so reading a stale minute can continue from where it stopped.
type page struct {
	pageName
	entries []entry
	keys    []Key // keys holds the distinct terms of each entry, one entry after another.
	read    [tally.Hour]uint32
	stale   uint64 // stale has a bit for each minute that may have new posts.
	used    int64  // used is the value of Store.clock when the page was last used.
}

type entry struct {
	sampleKey uint32
	offset    uint32 // offset is where the post starts in its minute's block.
	end       uint32 // end is where the post's keys end in page.keys.
	minute    uint8  // minute counts from the start of the page's hour.
	bare      bool
}

func (p *page) size() int {
	return int(unsafe.Sizeof(*p)) + cap(p.entries)*int(unsafe.Sizeof(entry{})) + cap(p.keys)*int(unsafe.Sizeof(Key(0)))
}

// An indexer fills pages.
type indexer struct {
	scanner words.Scanner
	removed marks.Set
	// A new page is built in these buffers and then copied, so it has no spare room.
	entries []entry
	keys    []Key

	// seen is the set of one post's keys, with open addressing. Each is marked with
	// the post's number in its upper half, so the next post need not clear the set.
	seen  [1 << seenBits]uint64
	posts uint64
}

// A post has at most one term for each of its MaxText bytes, so its keys always fit.
const seenBits = 12

// load reads a page that is new.
func (x *indexer) load(log tally.Log, name pageName) (*page, error) {
	p := &page{pageName: name, entries: x.entries[:0], keys: x.keys[:0]}
	var err error
	if name.step == 1 {
		err = x.read(log, p, tally.Span{From: name.hour, To: name.hour + tally.Hour})
	} else {
		p.stale = 1<<tally.Hour - 1
		err = x.refresh(log, p)
	}
	x.entries, x.keys = p.entries, p.keys
	p.entries, p.keys = slices.Clone(p.entries), slices.Clone(p.keys)
	return p, err
}

// downsample returns the page for a larger step, which has some of a page's minutes.
func (x *indexer) downsample(from *page, step int64) *page {
	p := &page{pageName: pageName{from.shard, from.hour, step, from.segment}, read: from.read, stale: from.stale}
	x.entries, x.keys = x.entries[:0], x.keys[:0]
	var start uint32
	for _, e := range from.entries {
		keys := from.keys[start:e.end]
		start = e.end
		if p.takes(p.hour + int64(e.minute)) {
			x.keys = append(x.keys, keys...)
			e.end = uint32(len(x.keys))
			x.entries = append(x.entries, e)
		}
	}
	p.entries, p.keys = slices.Clone(x.entries), slices.Clone(x.keys)
	return p
}

// refresh reads what a page's stale minutes have gained.
func (x *indexer) refresh(log tally.Log, p *page) error {
	for minute := p.hour; p.stale != 0; minute, p.stale = minute+1, p.stale>>1 {
		if p.stale&1 == 0 || !p.takes(minute) {
			continue
		}
		if err := x.read(log, p, tally.Span{From: minute, To: minute + 1}); err != nil {
			return err
		}
	}
	return nil
}

func (x *indexer) read(log tally.Log, p *page, span tally.Span) error {
	filter := marks.Filter{Removed: x.removed, Segment: p.segment}
	return eachBlock(log, span, func(c *cursor) error {
		read := &p.read[c.minute-p.hour]
		for c.at = int(*read); c.more(); *read = uint32(c.at) {
			if err := c.next(); err != nil {
				return err
			}
			if !c.post.passes(&filter) {
				continue
			}
			p.keys = x.appendDistinct(p.keys, x.scanner.Scan(c.post.Text))
			p.entries = append(p.entries, entry{
				sampleKey: c.post.SampleKey(), offset: *read,
				end: uint32(len(p.keys)), minute: uint8(c.minute - p.hour), bare: c.post.Bare,
			})
		}
		return nil
	})
}

// eachBlock visits the blocks of a span. The log must give each minute as one block.
func eachBlock(log tally.Log, span tally.Span, visit func(*cursor) error) error {
	var c cursor
	var failure error
	err := log(span, func(minute int64, block []byte) {
		if failure == nil {
			c = cursorOf(minute, block)
			failure = visit(&c)
		}
	})
	if err != nil {
		return err
	}
	return failure
}

// appendDistinct appends the key of each of a post's terms once.
func (x *indexer) appendDistinct(keys []Key, terms []words.Term) []Key {
	x.posts += 1 << 32
	for i := range terms {
		key := KeyOf(terms[i])
		mark := x.posts | uint64(key)
		at := key >> (32 - seenBits)
		for x.seen[at] >= x.posts && x.seen[at] != mark {
			at = (at + 1) % (1 << seenBits)
		}
		if x.seen[at] != mark {
			x.seen[at] = mark
			keys = append(keys, key)
		}
	}
	if x.posts >= 1<<63 {
		x.posts, x.seen = 0, [1 << seenBits]uint64{}
	}
	return keys
}
