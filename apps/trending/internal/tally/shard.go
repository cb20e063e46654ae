package tally

import (
	"math"
	"slices"
)

// standard holds the lengths of the windows that Follow keeps up to date.
var standard = [...]int64{5, Hour, Day}

const (
	// Each move of a window reads the log, so Follow waits until it lags by
	// this many minutes and bytes. A query reads the rest itself.
	followSlack = 2
	followBytes = 4 << 10
	// spareTopics is the most topics that a shard caches for a window that is not standard.
	spareTopics = 1 << 16
	// keptBaselines is how many lengths of window keep their baseline.
	keptBaselines = 3
	// Follow caches a shard's top topics, up to leaders of them, if each has at least leaderPosts an hour.
	leaders     = 4
	leaderPosts = 500
	leaderSlack = 10 // leaderSlack is the number of minutes between two choices of leaders.
)

// A Shard answers questions about one log, from memory where it can.
//
// Invariant: every view, baseline and topic cache equals what a fresh scan
// of its span would give. So the owner reports each change of the log, through
// Appended, Retracting, Retracted and Expired, before it asks anything else.
type Shard struct {
	Log Log

	newest    int64
	led       int64 // led is the minute at which Follow last chose leaders.
	unseen    int   // unseen counts the bytes appended since Follow last checked the views.
	views     [len(standard)]view
	spare     view        // spare is the view of the last window that was not standard.
	baselines []*baseline // baselines has the most recently used baseline first.
	caches    topicCaches
}

// NewShard returns a shard that has read nothing of its log yet.
func NewShard(log Log) *Shard {
	return &Shard{Log: log, newest: math.MinInt64, led: math.MinInt64, caches: topicCaches{voicedFrom: math.MinInt64}}
}

// Appended tells the shard of a block that was added to its log.
func (s *Shard) Appended(minute int64, block []byte) {
	s.unseen += len(block)
	for i := range s.views {
		s.views[i].appended(minute, block)
	}
	s.spare.appended(minute, block)
	s.trimSpare()
	s.caches.appended(minute, block)
	s.baselines = slices.DeleteFunc(s.baselines, func(b *baseline) bool { return b.span.Holds(minute) })
}

// Expired tells the shard that everything before the given minute is about to leave its log.
func (s *Shard) Expired(before int64) error {
	s.caches.forget(before)
	s.baselines = slices.DeleteFunc(s.baselines, func(b *baseline) bool { return b.span.From < before })
	for i := range s.views {
		if err := s.views[i].move(s.Log, s.views[i].span.Since(before)); err != nil {
			return err
		}
	}
	return s.spare.move(s.Log, s.spare.span.Since(before))
}

// Follow keeps the standard windows near the newest minute that it is given, so that
// no query for one of them has much to catch up with. Call it after Appended.
func (s *Shard) Follow(minute int64) error {
	s.newest = max(s.newest, minute)
	if s.unseen < followBytes {
		return nil
	}
	s.unseen = 0
	end := s.newest + 1
	for i, length := range standard {
		v := &s.views[i]
		if length < Hour || v.span != (Span{}) && end-length < v.span.From+followSlack {
			continue
		}
		// The view ends in the future, so it counts the next blocks as they arrive, and does not have to read
		// them back.
		if err := v.move(s.Log, Span{end - length, end + followSlack}); err != nil {
			return err
		}
	}
	if end < s.led+leaderSlack {
		return nil
	}
	s.led = end
	hour := &s.views[slices.Index(standard[:], Hour)].posts
	var busy []Entry
	for i, posts := range hour.counts {
		if posts >= leaderPosts {
			busy = append(busy, Entry{Topic: string(hour.topic(i)), Score: float64(posts)})
		}
	}
	s.caches.advance(end)
	_, err := s.cachesFor(topicsOf(Best(busy, leaders)), Span{end - Hour, end}, true)
	return err
}

// posts returns each topic's posts in a query's span, valid until the next call.
func (s *Shard) posts(q *Query) (*counter, error) {
	if i := slices.Index(standard[:], q.Length); i >= 0 && q.Latest {
		return &s.views[i].posts, s.views[i].move(s.Log, q.Span)
	}
	err := s.spare.move(s.Log, q.Span)
	posts := s.spare.posts
	s.trimSpare()
	return &posts, err
}

func (s *Shard) trimSpare() {
	if s.spare.posts.live > spareTopics {
		s.spare = view{}
	}
}

// A view is the number of posts of each topic in a span.
type view struct {
	span  Span
	posts counter
}

func (v *view) appended(minute int64, block []byte) {
	if v.span.Holds(minute) {
		v.posts.addBlock(block, 1)
	}
}

// move changes the span, reading only the difference if that is less.
func (v *view) move(log Log, to Span) error {
	from := v.span
	both := Span{max(from.From, to.From), min(from.To, to.To)}
	if from.Len() >= 2*both.Len() {
		v.posts.reset()
		from, both = Span{to.From, to.From}, Span{to.From, to.From}
	}
	v.span = to
	for _, edge := range []struct {
		Span
		sign int64
	}{
		{Span{from.From, both.From}, -1}, {Span{both.To, from.To}, -1},
		{Span{to.From, both.From}, +1}, {Span{both.To, to.To}, +1},
	} {
		err := log.scan(edge.Span, func(_ int64, block []byte) { v.posts.addBlock(block, edge.sign) })
		if err != nil {
			*v = view{}
			return err
		}
	}
	v.posts.prune()
	return nil
}

// cachesFor returns the caches that cover some distinct topics in a span, or nil if the log must be read
// instead.
func (s *Shard) cachesFor(topics []string, span Span, latest bool) ([]*topicCache, error) {
	if !latest || span.Len() > Day || len(topics) == 0 || len(topics) > maxTopicCaches {
		return nil, nil
	}
	s.caches.advance(span.To)
	return s.caches.cover(s.Log, topics, span.From)
}

// Count returns the counts and labels of some distinct topics in a query's span.
// It counts voices only for ByRising.
func (s *Shard) Count(topics []string, q *Query) ([]Entry, error) {
	summaries := make([]summary, len(topics))
	for i := range summaries {
		summaries[i].skipVoices = q.By != ByRising
	}
	caches, err := s.cachesFor(topics, q.Span, q.Latest)
	cached := q.Span // The part of q.Span before cached is read from the log.
	switch {
	case len(caches) == 0:
		cached.From = cached.To
	case q.By == ByRising:
		cached = caches[0].voiced(q.Span)
	}
	if err == nil && len(topics) > 0 {
		err = s.Log.gather(Span{q.Span.From, cached.From}, numbered(topics), summaries)
	}
	for i, w := range caches {
		w.sum(cached, &summaries[i])
	}
	entries := make([]Entry, len(topics))
	for i, topic := range topics {
		entries[i] = Entry{Topic: topic, Label: summaries[i].label(topic), Counts: summaries[i].counts()}
	}
	return entries, err
}

// Sparks returns the posts of some distinct topics in up to n equal steps, which
// end with the span.
func (s *Shard) Sparks(topics []string, span Span, latest bool, n int64) ([][]int64, error) {
	steps, stepOf := span.Steps(n)
	sparks := make([][]int64, len(topics))
	for i := range sparks {
		sparks[i] = make([]int64, steps)
	}
	caches, err := s.cachesFor(topics, span, latest)
	for i, w := range caches {
		for minute, sum := range w.minutes {
			if span.Holds(minute) {
				sparks[i][stepOf(minute)] += sum.posts
			}
		}
	}
	if err != nil || len(caches) == len(topics) {
		return sparks, err
	}
	only := numbered(topics)
	return sparks, s.Log.scan(span, func(minute int64, block []byte) {
		at := stepOf(minute)
		for m := (cursor{block: block}); m.next(); {
			if i := only.find(m.topic); i >= 0 {
				sparks[i][at]++
			}
		}
	})
}
