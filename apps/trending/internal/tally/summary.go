package tally

import (
	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
)

// Counts holds the numbers of one topic in one span.
type Counts struct {
	Posts   int64
	Authors int64 // Authors counts the distinct authors of the posts that name one.
	// Voices is what rising measures: the distinct authors plus one for each post
	// without an author, where a group of copies is one. Reposts and stuffed posts
	// are left out.
	Voices int64
}

// A summary gathers one topic's mentions. Summaries of different spans merge.
type summary struct {
	skipVoices bool // skipVoices is set if no query needs voices, which cost the most to count.

	posts       int64
	spellings   map[string]*int64
	nonSpeakers distinct.Set // nonSpeakers holds the authors of reposts and stuffed posts.

	// The remaining fields describe the other posts.
	authors distinct.Set
	// authorless holds the fingerprints of posts with no author. They serve as speakers' ids.
	authorless distinct.Set
	anonymous  int64 // anonymous counts the posts with neither an author nor a fingerprint.
	panel      panel // panel is a sample of the speakers in authors and authorless.
}

func (s *summary) add(m *cursor) {
	s.posts++
	authored := m.flags&hasAuthor != 0
	switch {
	case m.flags&isStuffed != 0 || m.origin.Repost:
		if authored {
			s.nonSpeakers.Add(m.author())
		}
	case authored:
		s.addSpeaker(&s.authors, speaker{m.author(), m.origin.Print})
	case m.origin.Print != fingerprint.None:
		s.addSpeaker(&s.authorless, speaker{distinct.HashNumber(uint64(m.origin.Print)), m.origin.Print})
	default:
		s.anonymous++
	}
}

func (s *summary) addSpeaker(ids *distinct.Set, who speaker) {
	ids.Add(who.id)
	if !s.skipVoices {
		s.panel.add(who)
	}
}

// addBlock adds every mention of a block, whatever its topic.
func (s *summary) addBlock(block []byte) {
	for m := (cursor{block: block}); m.next(); {
		s.add(&m)
	}
}

// addSpelt is like add, but also counts the spelling, so that label can be called.
func (s *summary) addSpelt(m *cursor) {
	s.add(m)
	if m.flags&hasLabel != 0 {
		s.spell(m.label, 1)
	}
}

// spell counts a spelling that differs from the topic's key.
func (s *summary) spell(label []byte, n int64) {
	count := s.spellings[string(label)]
	if count == nil {
		if s.spellings == nil {
			s.spellings = map[string]*int64{}
		}
		count = new(int64)
		s.spellings[string(label)] = count
	}
	*count += n
}

func (s *summary) merge(other *summary) {
	s.posts += other.posts
	s.anonymous += other.anonymous
	s.authors.Merge(&other.authors)
	s.nonSpeakers.Merge(&other.nonSpeakers)
	if !s.skipVoices {
		s.authorless.Merge(&other.authorless)
		s.panel.merge(&other.panel)
	}
	for label, n := range other.spellings {
		s.spell([]byte(label), *n)
	}
}

func (s *summary) reset() {
	s.posts, s.anonymous, s.spellings = 0, 0, nil
	s.authors.Reset()
	s.nonSpeakers.Reset()
	s.authorless.Reset()
	s.panel.reset()
}

// counts caps estimates at the number of posts, which ranking relies on.
func (s *summary) counts() Counts {
	authors := s.authors.Count()
	var voices int64
	if !s.skipVoices {
		voices = s.panel.voices(authors+s.authorless.Count()) + s.anonymous
	}
	if s.nonSpeakers.Count() > 0 {
		var all distinct.Set
		all.Merge(&s.authors)
		all.Merge(&s.nonSpeakers)
		authors = all.Count()
	}
	return Counts{Posts: s.posts, Authors: min(authors, s.posts), Voices: min(voices, s.posts)}
}

// label returns the commonest spelling, with ties broken by byte order.
func (s *summary) label(topic string) string {
	best, most := topic, s.posts
	for _, n := range s.spellings {
		most -= *n
	}
	for label, n := range s.spellings {
		if *n > most || *n == most && label < best {
			best, most = label, *n
		}
	}
	return best
}

// gather adds a span's mentions of the numbered topics to their summaries.
func (l Log) gather(span Span, topics *counter, into []summary) error {
	return l.scan(span, func(_ int64, block []byte) {
		for m := (cursor{block: block}); m.next(); {
			if i := topics.find(m.topic); i >= 0 {
				into[i].addSpelt(&m)
			}
		}
	})
}

// scanPieces cuts a span at the multiples of step. It calls add for each block of
// a piece, and then flush with the multiple at or before the piece. flush may
// also be called when nothing was added.
func (l Log) scanPieces(span Span, step int64, add func(block []byte), flush func(start int64)) error {
	var start int64
	err := l.scan(span, func(minute int64, block []byte) {
		if s := Floor(minute, step); s != start {
			flush(start)
			start = s
		}
		add(block)
	})
	flush(start)
	return err
}

// pieces visits each topic of each piece of a span, as scanPieces cuts it: those
// in only, or all if it is nil.
func (l Log) pieces(span Span, step int64, only *counter, visit func(start int64, topic []byte, c Counts)) error {
	var (
		topics    counter
		summaries []summary // summaries is indexed by the numbers in topics, and is reused for each piece.
	)
	flush := func(start int64) {
		for i := range topics.counts {
			visit(start, topics.topic(i), summaries[i].counts())
			summaries[i].reset()
		}
		topics.reset()
	}
	add := func(block []byte) {
		for m := (cursor{block: block}); m.next(); {
			if only != nil && only.find(m.topic) < 0 {
				continue
			}
			i := topics.number(m.topic)
			if i == len(summaries) {
				summaries = append(summaries, summary{})
			}
			summaries[i].add(&m)
		}
	}
	return l.scanPieces(span, step, add, flush)
}

// A Point is a topic's counts in one step of time.
type Point struct {
	Start int64
	Counts
}

// Curves cuts a span at the multiples of step, and returns for each of some
// distinct topics the pieces in which it occurs.
func (l Log) Curves(topics []string, span Span, step int64) ([][]Point, error) {
	only := numbered(topics)
	curves := make([][]Point, len(topics))
	err := l.pieces(span, step, only, func(start int64, topic []byte, c Counts) {
		i := only.find(topic)
		curves[i] = append(curves[i], Point{start, c})
	})
	return curves, err
}
