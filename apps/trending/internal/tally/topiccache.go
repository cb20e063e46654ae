package tally

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A topicCache keeps one topic's summaries by minute and by hour, starting at the minute from. A day's top
// topics have millions of mentions and seldom change, so they are counted from their caches and not from the
// log.
type topicCache struct {
	topic string
	from  int64
	// minutes and hours are keyed by their first minute. An hour that began before from is not whole.
	minutes, hours map[int64]*summary
	// voicedFrom is a multiple of Hour. The summaries of earlier minutes skip voices.
	voicedFrom int64
	used       int64 // used is the value of topicCaches.clock when the cache was last used.

	current      int64 // current is the minute that the fields minute and hour belong to, if minute is not nil.
	minute, hour *summary
}

const (
	// maxTopicCaches limits a shard's topic caches, and so the topics for which one request can use them.
	maxTopicCaches = 16
	// A topic cache reaches back by a day, plus as much as a query may lag behind the log.
	cachedMinutes = Day + 2*Hour
	// Voices take most of a minute's memory, so only recent minutes keep them.
	// That serves a window of an hour. A longer one reads its first minutes from the log.
	voicedMinutes = 2 * Hour
	endOfTime     = math.MaxInt64 / 2
)

func (c *topicCache) add(minute int64, m *cursor) {
	if c.minute == nil || c.current != minute {
		c.current, c.minute, c.hour = minute, summaryAt(c.minutes, minute), summaryAt(c.hours, Floor(minute, Hour))
		c.minute.skipVoices = minute < c.voicedFrom
	}
	c.minute.addSpelt(m)
	c.hour.addSpelt(m)
}

func summaryAt(summaries map[int64]*summary, start int64) *summary {
	if summaries[start] == nil {
		summaries[start] = new(summary)
	}
	return summaries[start]
}

// sum merges the summaries of a span that the cache covers.
func (c *topicCache) sum(span Span, into *summary) {
	for at := span.From; at < span.To; {
		part, length := c.minutes[at], int64(1)
		if at%Hour == 0 && at+Hour <= span.To {
			part, length = c.hours[at], Hour
		}
		at += length
		if part != nil {
			into.merge(part)
		}
	}
}

// voiced returns the end part of a span for which sum can count voices.
func (c *topicCache) voiced(span Span) Span {
	switch {
	case c.voicedFrom <= span.From:
		return span
	case c.voicedFrom <= span.To:
		return span.Since(Ceil(span.From, Hour))
	}
	return span.Since(span.To)
}

// topicCaches holds the topic caches of one shard.
type topicCaches struct {
	list       []*topicCache
	topics     counter // topics maps each topic to its index in list.
	clock      int64
	voicedFrom int64 // voicedFrom is the voicedFrom of every cache.
}

func (cs *topicCaches) appended(minute int64, block []byte) {
	if len(cs.list) == 0 {
		return
	}
	for m := (cursor{block: block}); m.next(); {
		if i := cs.topics.find(m.topic); i >= 0 && minute >= cs.list[i].from {
			cs.list[i].add(minute, &m)
		}
	}
}

// advance drops what no window that ends at a minute needs.
func (cs *topicCaches) advance(end int64) {
	cs.forget(Floor(end-cachedMinutes, Hour))
	cs.voicedFrom = max(cs.voicedFrom, Floor(end-voicedMinutes, Hour))
	for _, c := range cs.list {
		if c.voicedFrom == cs.voicedFrom {
			continue
		}
		c.voicedFrom = cs.voicedFrom
		for minute, s := range c.minutes {
			if minute < c.voicedFrom {
				s.skipVoices, s.panel = true, panel{}
			}
		}
	}
}

// forget drops everything before the given minute, and the rest of that minute's hour.
func (cs *topicCaches) forget(before int64) {
	before = Ceil(before, Hour)
	for _, c := range cs.list {
		if c.from < before {
			c.from, c.minute = before, nil
			maps.DeleteFunc(c.minutes, func(minute int64, _ *summary) bool { return minute < before })
			maps.DeleteFunc(c.hours, func(hour int64, _ *summary) bool { return hour < before })
		}
	}
}

// cover returns caches for up to maxTopicCaches distinct topics that reach back
// to a minute, reading what they lack in one scan.
func (cs *topicCaches) cover(log Log, topics []string, from int64) ([]*topicCache, error) {
	cs.clock++
	wanted, lacking := make([]*topicCache, len(topics)), Span{from, from}
	known := len(cs.list)
	for i, topic := range topics {
		if n := cs.topics.find([]byte(topic)); n >= 0 {
			wanted[i] = cs.list[n]
		} else {
			wanted[i] = &topicCache{
				topic: topic, from: endOfTime, voicedFrom: cs.voicedFrom,
				minutes: map[int64]*summary{}, hours: map[int64]*summary{},
			}
			cs.list = append(cs.list, wanted[i])
		}
		wanted[i].used = cs.clock
		lacking.To = max(lacking.To, wanted[i].from)
	}
	if len(cs.list) > known {
		cs.evict()
	}
	only := numbered(topics)
	err := log.scan(lacking, func(minute int64, block []byte) {
		for m := (cursor{block: block}); m.next(); {
			if i := only.find(m.topic); i >= 0 && minute < wanted[i].from {
				wanted[i].add(minute, &m)
			}
		}
	})
	if err != nil {
		*cs = topicCaches{voicedFrom: cs.voicedFrom}
		return nil, err
	}
	for _, c := range wanted {
		c.from = min(c.from, from)
	}
	return wanted, nil
}

// evict keeps the most recently used caches, and numbers them again.
func (cs *topicCaches) evict() {
	slices.SortStableFunc(cs.list, func(a, b *topicCache) int { return cmp.Compare(b.used, a.used) })
	cs.list = slices.Delete(cs.list, min(len(cs.list), maxTopicCaches), len(cs.list))
	cs.topics.reset()
	for _, c := range cs.list {
		cs.topics.number([]byte(c.topic))
	}
}
