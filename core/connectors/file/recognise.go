package file

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"
)

// verdict gives a track to a file that had none.
type verdict struct {
	file   *candidate
	track  *track
	claims bool // the track is a missing one, and not new

	shortOf    *track // the missing track of which the file holds only a part
	unsure     bool   // the file is not read, but the evidence for that is weak
	sample     sample // what is kept of a new file if it is not to be read
	likeOrigin bool   // it has the same first row as the origin, which may so hide a rotation
}

// sample is the start of a text, by which a file that is not read is known again.
type sample struct {
	end   mark
	whole bool
}

const sampleSize = 64 << 10

// recogniseFamily finds a verdict for each file that has no track, unless it has to wait.
func (s *scan) recogniseFamily(f *family) {
	if !slices.ContainsFunc(f.files, func(c *candidate) bool { return c.track == nil }) {
		return
	}
	sortOldestFirst(f.files)
	slices.SortStableFunc(f.missing, func(a, b *track) int { // the origin's own text, and then the last written
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(b.Modified, a.Modified))
	})
	// An original is looked at before the files that can be copies of it.
	for stage := range 4 {
		var newer *candidate
		for i, c := range slices.Backward(f.files) {
			if c.track == nil && c.stage() == stage && !f.shifted {
				c.newer, c.older = newer, f.files[max(0, i-1)]
				s.recogniseFile(f, c)
			}
			if c.track != nil {
				newer = c
			}
		}
	}
	s.doubtful = s.doubtful || f.shifted
	history := f.history()
	for i, v := range f.verdicts {
		if t := v.track; !v.claims && t.Unread == "" && !t.idle {
			wanted, sure := s.isWanted(v, history)
			if !wanted {
				t.Unread, t.At, t.Done = unreadOther, v.sample.end, v.sample.whole
				f.verdicts[i].unsure = !sure
			}
		}
	}
}

func (c *candidate) stage() int {
	switch {
	case c.kind == liveName:
		return 0
	case c.hasPackedName():
		return 3
	case c.kind == relatedName:
		return 1
	}
	return 2
}

// history is what a family's tracks show of its rotation.
type history struct {
	known      bool // it was seen before
	steady     bool // the origin still holds the text that was read from it
	usesUnsure bool // a text was rotated to a name such as app-2.log
}

func (f *family) history() history {
	h := history{known: f.known}
	for _, c := range f.files {
		if t := c.track; t != nil && t.Started {
			h.known = true
			h.steady = h.steady || c.kind == liveName
			h.usesUnsure = h.usesUnsure || c.kind == unsureName
		}
	}
	return h
}

// isWanted reports whether a new file is to be read. One that the paths do not
// match is read if it was rotated since the first start.
func (s *scan) isWanted(v verdict, h history) (wanted, sure bool) {
	c := v.file
	steady := h.steady && !v.likeOrigin
	if c.matched {
		return true, true
	}
	if s.start != nil {
		upTo, isVersion1 := s.start.readUpTo[c.origin]
		if !h.known && !s.start.sameSources || isVersion1 && (steady || c.Modified <= upTo) {
			return false, true
		}
	}
	if c.kind == unsureName {
		return h.usesUnsure && !steady, steady
	}
	return s.watcher != nil || !steady, false
}

func (s *scan) recogniseFile(f *family, c *candidate) {
	claimsOnly := c.kind == relatedName && !c.matched
	if claimsOnly && len(f.missing) == 0 {
		return
	}
	v, err := s.examine(f, c)
	switch {
	case errors.Is(err, errMoved):
		f.shifted = true
		return
	case err != nil && !claimsOnly:
		v = s.unreadable(f, c, err)
	}
	if err != nil && claimsOnly || v.track == nil || claimsOnly && !v.track.claimed {
		return
	}
	v.file, c.track = c, v.track
	f.verdicts = append(f.verdicts, v)
	if f.byHead != nil {
		f.byHead[v.track.knownHead()] = c
	}
}

// unreadable handles a file that cannot be opened, or is of an unknown kind.
func (s *scan) unreadable(f *family, c *candidate, err error) verdict {
	// A rotation gets its permissions only after it is created.
	reportsError := c.matched && (s.watcher == nil || c.kind == liveName || !s.isFresh(c, quietTime))
	if wanted, _ := s.isWanted(verdict{file: c}, f.history()); reportsError || !wanted {
		return verdict{track: s.newTrack(c, mark{})}
	}
	if !s.warned[c.fileID] {
		s.log.Warn("cannot read a rotated file; its rows are missing until it can be read", "error", describe(c.name, err))
	}
	s.unopened[c.fileID] = true
	f.waits = f.waits || isSystemError(err)
	return verdict{}
}

func (s *scan) newTrack(c *candidate, head mark) *track {
	t := &track{name: c.name, changed: s.now()}
	t.Path, t.stamp, t.Head = c.path, c.stamp, head
	return t
}

func (s *scan) newCopy(p *probe, end mark) *track {
	t := s.newTrack(p.candidate, p.headMark())
	t.Unread, t.At, t.Done = unreadCopy, end, true
	return t
}

func (s *scan) examine(f *family, c *candidate) (verdict, error) {
	if c.isStream() {
		return verdict{track: &track{position: position{Path: c.path}, stream: &c.match}}, nil
	}
	p, err := s.source.probe(c)
	if err != nil {
		return verdict{}, err
	}
	v, err := s.decide(f, p)
	if err = cmp.Or(err, p.close()); err != nil {
		return verdict{}, err
	}
	if v.claims {
		v.track.claimed = true
	}
	return v, nil
}

// decide applies rules 3 and 4 to a file. A verdict with no track means that
// the file has to wait for a later scan.
func (s *scan) decide(f *family, p *probe) (verdict, error) {
	isRotation := p.kind != liveName && (!p.matched || !s.readsCopies())
	if isRotation && len(p.head) == 0 && (s.watcher != nil || !p.matched) {
		t := s.newTrack(p.candidate, mark{})
		t.idle, t.Done = true, true // it is recognised afresh when it grows
		return verdict{track: t}, nil
	}
	if isRotation {
		for _, original := range s.originals(f, p) {
			if v, isCopy, err := s.compare(f, p, original); isCopy || err != nil {
				return v, err
			}
		}
	}

	best, seen := s.lost.find(p)
	if isRotation {
		if v, isCopy := s.findShortCopy(f, p, best); isCopy {
			return v, nil
		}
	}
	switch {
	case best != nil && best.file != nil: // its old file is still being read
		return verdict{}, nil
	case best != nil:
		s.offerInExchange(seen, best)
		return verdict{track: best, claims: true}, nil
	case p.kind == liveName && slices.ContainsFunc(f.missing, func(t *track) bool { return t.beginsLike(p) }):
		f.edited = true // unless the old text turns up as a rotation
		return verdict{}, nil
	case isRotation && s.watcher != nil && s.isFresh(p.candidate, time.Minute) && p.isCut():
		f.waits = true
		return verdict{}, nil
	}
	v := verdict{track: s.newTrack(p.candidate, p.headMark())}
	if !p.matched {
		text := p.text()
		v.sample.whole = !text.advance(sampleSize)
		v.sample.end = text.at
		if live := s.named[f.origin]; live != nil && live.track != nil {
			rows, _ := live.track.Marks.marks()
			v.likeOrigin = len(rows) > 0 && p.text().expect(rows[0]) == nil
		}
	}
	return v, nil
}

// offerInExchange handles a file that takes a track with few rows, although it also
// has the longer head of a track that was only seen. That head is cut to those rows,
// so that the other file can take it and no loss is reported. It stays a true head
// even if the scan is void.
func (s *scan) offerInExchange(seen, taken *track) {
	if seen != nil && seen.file == nil && taken.Started && seen.Head.Offset > taken.known().Offset {
		seen.Head = taken.known()
		s.lost.add(seen)
	}
}

// beginsLike reports whether p is at the track's path, and has its whole head.
func (t *track) beginsLike(p *probe) bool {
	return t.Started && t.Path == p.path && t.Head.Offset == headSize && t.Head == p.headMark()
}

// originals returns the files of which p may be a copy: the one that the writer
// has open, one that is being moved or packed, its neighbours, and one with its head.
func (s *scan) originals(f *family, p *probe) (originals []*candidate) {
	if f.byHead == nil {
		f.byHead = map[mark]*candidate{}
		for _, c := range f.files {
			if c.track != nil {
				f.byHead[c.track.knownHead()] = c
			}
		}
	}
	for _, c := range []*candidate{s.named[f.origin], s.named[f.origin+".tmp"], s.named[trimPackedSuffix(p.path)], p.newer, p.older, f.byHead[p.headMark()]} {
		if c != nil && (c.track != nil || c.kind == liveName) && !c.isStream() && !slices.Contains(originals, c) {
			originals = append(originals, c)
		}
	}
	return originals
}

// compare tests whether p is a copy of the start of original. A copy gets a
// track of its own once all its text has been read from the original.
func (s *scan) compare(f *family, p *probe, original *candidate) (v verdict, isCopy bool, err error) {
	other, err := s.source.probe(original)
	if errors.Is(err, errMoved) {
		return v, false, err
	} else if err != nil {
		return v, false, nil // the reader reports it
	}
	text, read := p.text(), original.track
	beginsAlike := bytes.HasPrefix(other.head, p.head)
	// A large copy is compared only once it is complete.
	isGrowing := s.watcher != nil && p.Size > trustedSize && s.isFresh(p.candidate, time.Second)
	isCopy = beginsAlike && (isGrowing || len(p.head) == 0 || text.isPrefixOf(other.text()))
	f.waits = f.waits || beginsAlike && isGrowing // it may turn out to hold a missing track
	if err := other.close(); isSystemError(err) {
		return v, false, err
	}
	if read == nil { // the original is waiting itself
		return v, isCopy, nil
	}
	// If the original was truncated meanwhile, p may be all that is left of its track.
	if s.checkFile(original, &read.position, true, false) != nil {
		return v, false, errMoved
	}
	switch {
	case !isCopy || isGrowing:
	case read.Unread == unreadOther || (read.Started || read.Unread != "") && text.at.Offset <= read.known().Offset:
		v.track = s.newCopy(p, text.at)
		if rows, _ := read.Marks.marks(); len(rows) > 0 && text.at.Offset >= rows[0].Offset {
			v.track.copyOf = original.name
		}
	}
	return v, isCopy, nil
}

// lastWritten is how many of a family's missing tracks can have a short copy.
// No writer was near the older ones, and trying them all would take quadratic time.
const lastWritten = 16

// findShortCopy tests whether p holds only a part of what a missing track has
// read. That happens when rows are written, and read, after a file was copied
// or packed and before it is truncated or deleted.
func (s *scan) findShortCopy(f *family, p *probe, rival *track) (v verdict, isCopy bool) {
	for _, t := range f.missing[:min(len(f.missing), lastWritten)] {
		if !t.Started || t.claimed || t.Origin != "" && !p.packed {
			continue
		}
		end, checked := p.agreesWith(&t.position)
		isKnownCopy := rival != nil && rival.Unread == unreadCopy
		hasBetterRival := rival != nil && !isKnownCopy && (rival.Unread != "" || rival.Started && rival.known().Offset >= checked)
		switch {
		case checked == 0 || hasBetterRival:
			continue
		case t.file != nil || p.isCut():
			f.waits = true
			return v, true
		}
		return verdict{track: s.newCopy(p, end), shortOf: t, unsure: !isKnownCopy && checked < end.Offset && checked < headSize}, true
	}
	return v, false
}
