package file

import (
	"bufio"
	"errors"
	"slices"
)

// index finds the tracks whose known text a file begins with. It reads the
// file once, however many tracks there are and however alike they begin.
type index struct {
	heads   offsets
	buckets map[mark]*bucket // by the known head
}

type bucket struct {
	ends   offsets
	tracks map[mark][]*track // by the known text
	far    []*track          // so far into their files that each is checked by itself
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
		return // every file begins with that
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

// find returns the unclaimed track that accounts for most of p's text, or nil.
// It also returns the best of those of which only the head was seen.
func (x *index) find(p *probe) (best, seen *track) {
	consider := func(t *track) {
		if !t.Started && t.Unread == "" && (seen == nil || t.Head.Offset > seen.Head.Offset) {
			seen = t
		}
		if best == nil || slices.Compare(t.merit(), best.merit()) > 0 {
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

// merit orders the tracks that a file could continue: rows that were read count
// before a head that was only seen, and then the longer text.
func (t *track) merit() []int64 {
	switch {
	case t.Started:
		return []int64{1, t.known().Offset, 1}
	case t.Unread != "":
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
			case t.claimed || t.Unread == unreadOther && p.matched:
			case t.Unread != "" && (p.kind == liveName || t.Done && end == nil): // it stands only for the very same text
			default:
				consider(t)
			}
			if !t.claimed && t.Unread == "" {
				break // the others are no better
			}
		}
	}
}
