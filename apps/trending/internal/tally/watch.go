package tally

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A watch keeps one topic's summaries by minute and by hour, from a minute on.
// The leaders of a day have millions of mentions and seldom change, so they are
// counted from their watches and not from the log.
type watch struct {
	topic          string
	from           int64
	minutes, hours map[int64]*summary // an hour that began before from is not whole
	voicedFrom     int64              // the summaries of earlier minutes skip voices; a whole hour
	used           int64              // when it was last wanted, by watches.clock

	current      int64 // the minute that minute and hour belong to, if not nil
	minute, hour *summary
}

const (
	// keptWatches bounds a shard's watches, and so the topics of one request.
	keptWatches = 16
	// A watch reaches back by a day, and by as much as a query may lag the log.
	watchedMinutes = Day + 2*Hour
	// Voices take most of a minute's memory, so only recent minutes keep them.
	// That serves a window of an hour. A longer one reads its first minutes from the log.
	voicedMinutes = 2 * Hour
	endOfTime     = math.MaxInt64 / 2
)

func (w *watch) add(minute int64, m *cursor) {
	if w.minute == nil || w.current != minute {
		w.current, w.minute, w.hour = minute, summaryAt(w.minutes, minute), summaryAt(w.hours, Floor(minute, Hour))
		w.minute.skipVoices = minute < w.voicedFrom
	}
	w.minute.addSpelt(m)
	w.hour.addSpelt(m)
}

func summaryAt(summaries map[int64]*summary, start int64) *summary {
	if summaries[start] == nil {
		summaries[start] = new(summary)
	}
	return summaries[start]
}

// sum merges the summaries of a span that the watch covers.
func (w *watch) sum(span Span, into *summary) {
	for at := span.From; at < span.To; {
		part, length := w.minutes[at], int64(1)
		if at%Hour == 0 && at+Hour <= span.To {
			part, length = w.hours[at], Hour
		}
		at += length
		if part != nil {
			into.merge(part)
		}
	}
}

// voiced returns the end part of a span for which sum can count voices.
func (w *watch) voiced(span Span) Span {
	switch {
	case w.voicedFrom <= span.From:
		return span
	case w.voicedFrom <= span.To:
		return span.Since(Ceil(span.From, Hour))
	}
	return span.Since(span.To)
}

// watches are those of one shard.
type watches struct {
	list       []*watch
	topics     counter // numbers them as in list
	clock      int64
	voicedFrom int64 // that of every watch
}

func (ws *watches) appended(minute int64, block []byte) {
	if len(ws.list) == 0 {
		return
	}
	for m := (cursor{block: block}); m.next(); {
		if i := ws.topics.find(m.topic); i >= 0 && minute >= ws.list[i].from {
			ws.list[i].add(minute, &m)
		}
	}
}

// advance drops what no window that ends at a minute needs.
func (ws *watches) advance(end int64) {
	ws.forget(Floor(end-watchedMinutes, Hour))
	ws.voicedFrom = max(ws.voicedFrom, Floor(end-voicedMinutes, Hour))
	for _, w := range ws.list {
		if w.voicedFrom == ws.voicedFrom {
			continue
		}
		w.voicedFrom = ws.voicedFrom
		for minute, s := range w.minutes {
			if minute < w.voicedFrom {
				s.skipVoices, s.panel = true, panel{}
			}
		}
	}
}

// forget drops the minutes before one, and the rest of their hour with them.
func (ws *watches) forget(before int64) {
	before = Ceil(before, Hour)
	for _, w := range ws.list {
		if w.from < before {
			w.from, w.minute = before, nil
			maps.DeleteFunc(w.minutes, func(minute int64, _ *summary) bool { return minute < before })
			maps.DeleteFunc(w.hours, func(hour int64, _ *summary) bool { return hour < before })
		}
	}
}

// cover returns watches for up to keptWatches distinct topics that reach back
// to a minute, reading what they lack in one scan.
func (ws *watches) cover(log Log, topics []string, from int64) ([]*watch, error) {
	ws.clock++
	wanted, lacking := make([]*watch, len(topics)), Span{from, from}
	known := len(ws.list)
	for i, topic := range topics {
		if n := ws.topics.find([]byte(topic)); n >= 0 {
			wanted[i] = ws.list[n]
		} else {
			wanted[i] = &watch{
				topic: topic, from: endOfTime, voicedFrom: ws.voicedFrom,
				minutes: map[int64]*summary{}, hours: map[int64]*summary{},
			}
			ws.list = append(ws.list, wanted[i])
		}
		wanted[i].used, lacking.To = ws.clock, max(lacking.To, wanted[i].from)
	}
	if len(ws.list) > known {
		ws.evict()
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
		*ws = watches{voicedFrom: ws.voicedFrom}
		return nil, err
	}
	for _, w := range wanted {
		w.from = min(w.from, from)
	}
	return wanted, nil
}

// evict keeps the watches that were wanted last, and numbers them anew.
func (ws *watches) evict() {
	slices.SortStableFunc(ws.list, func(a, b *watch) int { return cmp.Compare(b.used, a.used) })
	ws.list = slices.Delete(ws.list, min(len(ws.list), keptWatches), len(ws.list))
	ws.topics.reset()
	for _, w := range ws.list {
		ws.topics.number([]byte(w.topic))
	}
}
