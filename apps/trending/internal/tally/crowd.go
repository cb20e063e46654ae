package tally

import (
	"maps"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// A Crowd counts the voices of all posts. Each post is stored as a "poster": a mention of the empty topic, in
// a separate log. That log is as long as all shards' logs together, so a Crowd caches the count of each whole
// piece of time until the piece changes.
type Crowd struct {
	log    Log
	pieces map[int64]map[int64]int64 // pieces holds the cached counts, by step and then by start.
}

// crowdSteps is how many lengths of piece a Crowd caches.
const crowdSteps = 8

// NewCrowd returns a crowd that has read nothing of its log yet.
func NewCrowd(log Log) *Crowd { return &Crowd{log, map[int64]map[int64]int64{}} }

// isTagged marks a poster whose post has a topic. The mark is an empty label,
// so a poster is a valid mention with or without it.
const isTagged = hasLabel

// AppendPoster adds a post to a crowd's block. author, origin and list are as in a Mention.
func AppendPoster(block []byte, author uint64, origin Origin, list marks.List, tagged bool) []byte {
	block = origin.append(appendMarks(block, list))
	var head byte
	if author != 0 {
		head = hasAuthor
	}
	if tagged {
		block = append(block, head|isTagged, 0)
	} else {
		block = append(block, head)
	}
	if author != 0 {
		block = marks.Append(block, marks.Mark(author))
	}
	return block
}

// Changed tells the crowd that a minute of its log has changed.
func (c *Crowd) Changed(minute int64) {
	for step, known := range c.pieces {
		delete(known, Floor(minute, step))
	}
}

// Expired tells the crowd that everything before the given minute has left its log.
func (c *Crowd) Expired(before int64) {
	for _, known := range c.pieces {
		maps.DeleteFunc(known, func(start, _ int64) bool { return start < before })
	}
}

// Growth compares a window with its baseline, which is cut at the multiples of step.
func (c *Crowd) Growth(window, baseline Span, step int64) (Growth, error) {
	curve, err := c.Curve(baseline, step)
	if err != nil {
		return Growth{}, err
	}
	var usualCrowd, activePieces int64
	for _, voices := range curve {
		usualCrowd += voices
		activePieces += min(1, voices)
	}
	var now summary
	err = c.log.scan(window, func(_ int64, block []byte) { now.addBlock(block) })
	return NewGrowth(now.counts().Voices, usualCrowd, activePieces, baseline, step), err
}

// Curve cuts a span at the multiples of step, and counts each piece.
func (c *Crowd) Curve(span Span, step int64) ([]int64, error) {
	if span.Len() == 0 {
		return nil, nil
	}
	if c.pieces[step] == nil {
		if len(c.pieces) == crowdSteps {
			clear(c.pieces)
		}
		c.pieces[step] = map[int64]int64{}
	}
	known, first := c.pieces[step], Floor(span.From, step)
	curve := make([]int64, (Ceil(span.To, step)-first)/step)
	whole := func(start int64) bool { return span.From <= start && start+step <= span.To }
	missing := func(start int64) bool {
		_, found := known[start]
		return start < span.To && (!found || !whole(start))
	}
	for start := first; start < span.To; start += step {
		// One scan serves a whole run of missing pieces.
		run := Span{max(start, span.From), start}
		for ; missing(start); start += step {
			run.To = min(start+step, span.To)
		}
		err := c.count(run, step, func(at, voices int64) { curve[(at-first)/step] = voices })
		if err != nil {
			return nil, err
		}
		if start < span.To {
			curve[(start-first)/step] = known[start]
		}
	}
	for i, voices := range curve {
		if start := first + int64(i)*step; whole(start) {
			known[start] = voices
		}
	}
	return curve, nil
}

// count visits the pieces of a span that have posts.
func (c *Crowd) count(span Span, step int64, visit func(start, voices int64)) error {
	var piece summary
	return c.log.scanPieces(span, step, piece.addBlock, func(start int64) {
		if piece.posts > 0 {
			visit(start, piece.counts().Voices)
		}
		piece.reset()
	})
}
