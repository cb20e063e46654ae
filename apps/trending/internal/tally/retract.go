package tally

import "maps"

// A busy feed has several deletions a second, all over its history. So only the
// topics and the pieces of time that they touch are counted again.

// Retracting tells the shard that some mentions are about to leave a minute of its log.
func (s *Shard) Retracting(minute int64, gone []byte) error {
	return s.recountBaselines(minute, topicsIn(gone), -1)
}

// Retracted tells the shard that the mentions have left its log.
func (s *Shard) Retracted(minute int64, gone []byte) error {
	for i := range s.views {
		s.views[i].retracted(minute, gone)
	}
	s.spare.retracted(minute, gone)
	topics := topicsIn(gone)
	for _, w := range s.caches.list {
		if topics.find([]byte(w.topic)) < 0 {
			continue
		}
		if err := w.reread(s.Log, Floor(minute, Hour)); err != nil {
			return err
		}
	}
	return s.recountBaselines(minute, topics, +1)
}

func topicsIn(block []byte) *counter {
	topics := new(counter)
	topics.addBlock(block, 1)
	return topics
}

func (s *Shard) recountBaselines(minute int64, topics *counter, sign int64) error {
	for _, b := range s.baselines {
		if !b.span.Holds(minute) {
			continue
		}
		start := Floor(minute, b.step)
		piece := Span{start, min(start+b.step, b.span.To)}.Since(b.span.From)
		if err := b.addTopics(s.Log, piece, topics, sign); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) retracted(minute int64, gone []byte) {
	if v.span.Holds(minute) {
		v.posts.addBlock(gone, -1)
	}
}

// reread rebuilds the summaries of an hour, because a mention cannot be subtracted from a summary.
func (w *topicCache) reread(log Log, hour int64) error {
	span := Span{hour, hour + Hour}
	w.minute = nil
	delete(w.hours, hour)
	maps.DeleteFunc(w.minutes, func(minute int64, _ *summary) bool { return span.Holds(minute) })
	return log.scan(span.Since(w.from), func(minute int64, block []byte) {
		for m := (cursor{block: block}); m.next(); {
			if string(m.topic) == w.topic {
				w.add(minute, &m)
			}
		}
	})
}
