package postlog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// pageBytes is how much memory each shard may spend on pages.
const pageBytes = 7 << 20

// A Scope says which posts a query reads.
type Scope struct {
	Span  tally.Span
	Hours []int64 // Hours holds the starts of the span's hours that have posts, in order.
	// Step is a power of two. The query reads one of every Step blocks.
	Step    int64
	Removed []marks.Mark // Removed holds the marks of the posts that are left out, sorted.
	Segment marks.Mark   // Segment is zero for all posts.
}

// A Store answers queries about some shards. Its owner reports each change of
// their logs, through Appended, Rewritten and Expired, before it asks anything else.
type Store struct {
	logs         map[int]tally.Log
	pages        map[pageName]*page
	hours        map[shardHour][]*page // hours holds the same pages, by shard and hour.
	removed      []marks.Mark          // removed holds the marks of the posts that all pages leave out.
	size, budget int                   // size is the pages' total size in bytes, and budget is its limit.
	clock        int64
	indexer      indexer
}

// NewStore returns a store over the logs of some shards, given by number.
func NewStore(logs map[int]tally.Log) *Store {
	return &Store{logs: logs, pages: map[pageName]*page{}, hours: map[shardHour][]*page{}, budget: pageBytes * len(logs)}
}

type shardHour struct {
	shard int
	hour  int64
}

// Appended tells the store that a minute of a shard has grown.
func (s *Store) Appended(shard int, minute int64) {
	hour := tally.Floor(minute, tally.Hour)
	for _, p := range s.hours[shardHour{shard, hour}] {
		p.stale |= 1 << (minute - hour)
	}
}

// Rewritten tells the store that posts have left a minute of a shard.
func (s *Store) Rewritten(shard int, minute int64) {
	for _, p := range slices.Clone(s.hours[shardHour{shard, tally.Floor(minute, tally.Hour)}]) {
		s.drop(p)
	}
}

// Expired tells the store that everything before the given minute has left a shard's log.
func (s *Store) Expired(shard int, before int64) {
	for name, p := range s.pages {
		if name.shard == shard && name.hour < before {
			s.drop(p)
		}
	}
}

func (s *Store) keep(p *page) {
	at := shardHour{p.shard, p.hour}
	s.size += p.size()
	s.pages[p.pageName] = p
	s.hours[at] = append(s.hours[at], p)
}

func (s *Store) drop(p *page) {
	at := shardHour{p.shard, p.hour}
	s.size -= p.size()
	delete(s.pages, p.pageName)
	s.hours[at] = slices.DeleteFunc(s.hours[at], func(other *page) bool { return other == p })
	if len(s.hours[at]) == 0 {
		delete(s.hours, at)
	}
}

// filter returns a scope's filter. If the set of removed posts has changed, it drops all pages.
func (s *Store) filter(scope *Scope) *marks.Filter {
	if !slices.Equal(s.removed, scope.Removed) {
		s.removed, s.indexer.removed = scope.Removed, marks.NewSet(scope.Removed...)
		s.size = 0
		clear(s.pages)
		clear(s.hours)
	}
	return &marks.Filter{Removed: s.indexer.removed, Segment: scope.Segment}
}

// page returns a page that is up to date.
func (s *Store) page(name pageName) (*page, error) {
	p := s.pages[name]
	if p == nil || p.stale != 0 {
		var err error
		if p, err = s.update(name); err != nil {
			return nil, err
		}
		s.keep(p)
	}
	s.clock++
	p.used = s.clock
	s.evict()
	return p, nil
}

// update builds a page that is missing or stale. It reuses a cached page of the same posts if it can.
func (s *Store) update(name pageName) (*page, error) {
	log := s.logs[name.shard]
	if p := s.pages[name]; p != nil {
		s.drop(p)
		return p, s.indexer.refresh(log, p)
	}
	for step := name.step / 2; step > 0; step /= 2 {
		if fuller := s.pages[pageName{name.shard, name.hour, step, name.segment}]; fuller != nil {
			p := s.indexer.downsample(fuller, name.step)
			return p, s.indexer.refresh(log, p)
		}
	}
	return s.indexer.load(log, name)
}

// evict drops the least recently used pages if the store is over its budget. It frees some extra room, so that
// it need not sort the pages for each new one.
func (s *Store) evict() {
	if s.size <= s.budget {
		return
	}
	for _, p := range slices.SortedFunc(maps.Values(s.pages), func(a, b *page) int { return cmp.Compare(a.used, b.used) }) {
		if s.size <= s.budget-s.budget/8 {
			return
		}
		s.drop(p)
	}
}

// A visitor is given a post of a page, and the keys of its terms.
type visitor func(p *page, e *entry, keys []Key)

// scan visits a scope's posts. afterPage, if not nil, is called after the posts of each page.
func (s *Store) scan(scope *Scope, visit visitor, afterPage func(*page) error) error {
	segment := s.filter(scope).Segment
	for _, hour := range scope.Hours {
		for shard := range s.logs {
			p, err := s.page(pageName{shard, hour, scope.Step, segment})
			if err != nil {
				return err
			}
			var start uint32
			for i := range p.entries {
				e := &p.entries[i]
				if scope.Span.Holds(hour + int64(e.minute)) {
					visit(p, e, p.keys[start:e.end])
				}
				start = e.end
			}
			if afterPage == nil {
				continue
			}
			if err := afterPage(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetch visits the scope's posts that wanted accepts, as they are in the log. A
// post is valid only during its visit.
func (s *Store) fetch(scope *Scope, wanted func(e *entry, keys []Key) bool, visit func(*Post)) error {
	var offsets [tally.Hour][]uint32
	first, last := int64(tally.Hour), int64(-1)
	choose := func(_ *page, e *entry, keys []Key) {
		if wanted(e, keys) {
			offsets[e.minute] = append(offsets[e.minute], e.offset)
			first, last = min(first, int64(e.minute)), max(last, int64(e.minute))
		}
	}
	return s.scan(scope, choose, func(p *page) error {
		for ; first <= last; first++ {
			if err := s.readAt(p.shard, p.hour+first, offsets[first], visit); err != nil {
				return err
			}
			offsets[first] = offsets[first][:0]
		}
		first, last = tally.Hour, -1
		return nil
	})
}

func (s *Store) readAt(shard int, minute int64, offsets []uint32, visit func(*Post)) error {
	if len(offsets) == 0 {
		return nil
	}
	return eachBlock(s.logs[shard], tally.Span{From: minute, To: minute + 1}, func(c *cursor) error {
		for _, offset := range offsets {
			c.at = int(offset)
			if err := c.next(); err != nil {
				return err
			}
			visit(&c.post)
		}
		return nil
	})
}
