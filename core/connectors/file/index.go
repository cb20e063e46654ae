package file

import (
	"bufio"
	"errors"
	"slices"
)

// index finds the tracks whose known text a file begins with. It reads the file once, even if there are many
// tracks that begin alike.
type index struct {
	heads   offsets
	buckets map[mark]*bucket // buckets is keyed by the known head.
}

type bucket struct {
	ends   offsets
	tracks map[mark][]*track // tracks is keyed by the end of the known text.
	far    []*track          // far holds the tracks that are so far into their files that each is checked separately.
}

// offsets is a sorted set.
type offsets []int64

func (o *offsets) add(offset int64) {
	if i, found := slices.BinarySearch(*o, offset); !found {
		*o = slices.Insert(*o, i, offset)
	}
}

func (x *index) add(t *track) {
	head, known := t.knownHead(), t.known()
	if known.Offset == 0 {
		return // Every file begins with an empty text.
	}
	if x.buckets == nil {
		x.buckets = map[mark]*bucket{}
	}
	b := x.buckets[head]
	if b == nil {
		b = &bucket{tracks: map[mark][]*track{}}
		x.buckets[head] = b
		x.heads.add(head.Offset)
	}
	if t.Near.Offset > checkedWhole {
		b.far = append(b.far, t)
		return
	}
	b.ends.add(known.Offset)
	b.tracks[known] = append(b.tracks[known], t)
}

// find returns the unclaimed track that matches the longest prefix of p's text, or nil. It also returns the
// best track among those for which only the head is known.
func (x *index) find(p *probe) (best, seen *track) {
	consider := func(t *track) {
		if !t.Started && t.SkipReason == "" && (seen == nil || t.Head.Offset > seen.Head.Offset) {
			seen = t
		}
		if best == nil || slices.Compare(t.score(), best.score()) > 0 {
			best = t
		}
	}
	var head mark
	for _, offset := range x.heads {
		if offset > int64(len(p.head)) {
			break
		}
		head = head.after(p.head[head.Offset:offset])
		if b := x.buckets[head]; b != nil {
			b.find(p, consider)
		}
	}
	return best, seen
}

// score ranks the tracks that a file could continue. A track whose rows were read ranks above one for which
// only the head is known. After that, the longer text wins.
func (t *track) score() []int64 {
	switch {
	case t.Started:
		return []int64{1, t.known().Offset, 1}
	case t.SkipReason != "":
		return []int64{1, t.known().Offset, 0}
	}
	return []int64{0, t.known().Offset, 0}
}

func (b *bucket) find(p *probe, consider func(*track)) {
	for _, t := range b.far {
		err := errRewritten
		if !t.claimed {
			err = p.text().holds(&t.position, false)
		}
		if err == nil {
			consider(t)
		} else if !errors.Is(err, errRewritten) {
			p.err = err
		}
	}
	text := p.text()
	buffered := bufio.NewReader(text.source)
	text.source = buffered
	for _, offset := range b.ends {
		if !text.advance(offset) {
			break
		}
		tracks := b.tracks[text.at]
		for len(tracks) > 0 && tracks[0].claimed {
			tracks = tracks[1:]
			b.tracks[text.at] = tracks
		}
		_, end := buffered.Peek(1)
		for _, t := range tracks {
			switch {
			case t.claimed || t.SkipReason == skipOther && p.matched:
			case t.SkipReason != "" && (p.kind == liveName || t.Done && end == nil): // A skipped track matches only exactly the same text.
			default:
				consider(t)
			}
			if !t.claimed && t.SkipReason == "" {
				break // The other tracks are no better.
			}
		}
	}
}
