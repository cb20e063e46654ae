package file

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"
)

// A decision gives a track to a file that had none.
type decision struct {
	file   *candidate
	track  *track
	claims bool // claims is true if the track is a missing one, and not a new one.

	shortOf    *track // shortOf is the missing track of which the file holds only a part.
	unsure     bool   // unsure is true if the file is skipped on weak evidence.
	sample     sample // sample is what is saved about a new file if it is skipped.
	likeOrigin bool   // likeOrigin is true if the file has the origin's first row. A rotation could then go unnoticed.
}

// sample is the start of a text, by which a skipped file is recognised again.
type sample struct {
	end   mark
	whole bool
}

const sampleSize = 64 << 10

// recogniseFamily finds a decision for each file that has no track, unless it has to wait.
func (s *scan) recogniseFamily(f *family) {
	if !slices.ContainsFunc(f.files, func(c *candidate) bool { return c.track == nil }) {
		return
	}
	sortOldestFirst(f.files)
	slices.SortStableFunc(f.missing, func(a, b *track) int { // The origin's own text is first, and then the newest.
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(b.Modified, a.Modified))
	})
	// An original is examined before the files that can be copies of it.
	for stage := range 4 {
		var newer *candidate
		for i, c := range slices.Backward(f.files) {
			if c.track == nil && c.stage() == stage && !f.unstable {
				c.newer = newer
				c.older = f.files[max(0, i-1)]
				s.recogniseFile(f, c)
			}
			if c.track != nil {
				newer = c
			}
		}
	}
	s.uncertain = s.uncertain || f.unstable
	history := f.history()
	for i, v := range f.decisions {
		if t := v.track; !v.claims && t.SkipReason == "" && !t.idle {
			wanted, sure := s.isWanted(v, history)
			if !wanted {
				t.SkipReason = skipOther
				t.At = v.sample.end
				t.Done = v.sample.whole
				f.decisions[i].unsure = !sure
			}
		}
	}
}

func (c *candidate) stage() int {
	switch {
	case c.kind == liveName:
		return 0
	case c.hasCompressedName():
		return 3
	case c.kind == relatedName:
		return 1
	}
	return 2
}

// history is what a family's tracks show of its rotation.
type history struct {
	known      bool // known is true if the family was seen before.
	steady     bool // steady is true if the origin still holds the text that was read from it.
	usesUnsure bool // usesUnsure is true if a text was rotated to a name such as app-2.log.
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

// isWanted reports whether a new file should be read. A file that the paths do not match is read if it was
// rotated since the first start.
func (s *scan) isWanted(v decision, h history) (wanted, sure bool) {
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
		f.unstable = true
		return
	case err != nil && !claimsOnly:
		v = s.unreadable(f, c, err)
	}
	if err != nil && claimsOnly || v.track == nil || claimsOnly && !v.track.claimed {
		return
	}
	v.file = c
	c.track = v.track
	f.decisions = append(f.decisions, v)
	if f.byHead != nil {
		f.byHead[v.track.knownHead()] = c
	}
}

// unreadable handles a file that cannot be opened, or is of an unknown kind.
func (s *scan) unreadable(f *family, c *candidate, err error) decision {
	// A rotation gets its permissions only after it is created.
	reportsError := c.matched && (s.watcher == nil || c.kind == liveName || !s.isFresh(c, quietTime))
	if wanted, _ := s.isWanted(decision{file: c}, f.history()); reportsError || !wanted {
		return decision{track: s.newTrack(c, mark{})}
	}
	if !s.warned[c.fileID] {
		s.log.Warn("cannot read a rotated file; its rows are missing until it can be read", "error", describe(c.name, err))
	}
	s.unopened[c.fileID] = true
	f.waits = f.waits || isSystemError(err)
	return decision{}
}

func (s *scan) newTrack(c *candidate, head mark) *track {
	t := &track{name: c.name, changed: s.now()}
	t.Path, t.fileStat, t.Head = c.path, c.fileStat, head
	return t
}

func (s *scan) newCopy(p *probe, end mark) *track {
	t := s.newTrack(p.candidate, p.headMark())
	t.SkipReason, t.At, t.Done = skipCopy, end, true
	return t
}

func (s *scan) examine(f *family, c *candidate) (decision, error) {
	if c.isStream() {
		return decision{track: &track{position: position{Path: c.path}, stream: &c.match}}, nil
	}
	p, err := s.source.probe(c)
	if err != nil {
		return decision{}, err
	}
	v, err := s.decide(f, p)
	if err = cmp.Or(err, p.close()); err != nil {
		return decision{}, err
	}
	if v.claims {
		v.track.claimed = true
	}
	return v, nil
}

// decide applies rules 3 and 4 of reconcile.go to a file. A decision with no track means that the file has to
// wait for a later scan.
func (s *scan) decide(f *family, p *probe) (decision, error) {
	isRotation := p.kind != liveName && (!p.matched || !s.readsCopies())
	if isRotation && len(p.head) == 0 && (s.watcher != nil || !p.matched) {
		t := s.newTrack(p.candidate, mark{})
		t.idle, t.Done = true, true // The file is recognised again when it grows.
		return decision{track: t}, nil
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
	case best != nil && best.file != nil: // The track's old file is still being read.
		return decision{}, nil
	case best != nil:
		s.offerInExchange(seen, best)
		return decision{track: best, claims: true}, nil
	case p.kind == liveName && slices.ContainsFunc(f.missing, func(t *track) bool { return t.beginsLike(p) }):
		f.edited = true // This is ignored if the old text later appears as a rotation.
		return decision{}, nil
	case isRotation && s.watcher != nil && s.isFresh(p.candidate, time.Minute) && p.isCut():
		f.waits = true
		return decision{}, nil
	}
	v := decision{track: s.newTrack(p.candidate, p.headMark())}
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

// offerInExchange handles a file that matches two tracks. It takes one, from which few rows were read, but it
// also has the longer head of another, for which only the head is known. That head is shortened to those rows,
// so that the other file can take that track and no loss is reported. The shorter head is still correct if the
// scan is discarded.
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
// has open, one that is being moved or compressed, its neighbours, and one with its head.
func (s *scan) originals(f *family, p *probe) (originals []*candidate) {
	if f.byHead == nil {
		f.byHead = map[mark]*candidate{}
		for _, c := range f.files {
			if c.track != nil {
				f.byHead[c.track.knownHead()] = c
			}
		}
	}
	for _, c := range []*candidate{s.named[f.origin], s.named[f.origin+".tmp"], s.named[trimCompressedSuffix(p.path)], p.newer, p.older, f.byHead[p.headMark()]} {
		if c != nil && (c.track != nil || c.kind == liveName) && !c.isStream() && !slices.Contains(originals, c) {
			originals = append(originals, c)
		}
	}
	return originals
}

// compare tests whether p is a copy of the start of original. A copy gets a
// track of its own once all its text has been read from the original.
func (s *scan) compare(f *family, p *probe, original *candidate) (v decision, isCopy bool, err error) {
	other, err := s.source.probe(original)
	if errors.Is(err, errMoved) {
		return v, false, err
	} else if err != nil {
		return v, false, nil // The reader reports the error.
	}
	text, read := p.text(), original.track
	beginsAlike := bytes.HasPrefix(other.head, p.head)
	// A large copy is compared only once it is complete.
	isGrowing := s.watcher != nil && p.Size > trustedSize && s.isFresh(p.candidate, time.Second)
	isCopy = beginsAlike && (isGrowing || len(p.head) == 0 || text.isPrefixOf(other.text()))
	f.waits = f.waits || beginsAlike && isGrowing // The copy may turn out to hold a missing track.
	if err := other.close(); isSystemError(err) {
		return v, false, err
	}
	if read == nil { // The original itself is waiting for a later scan.
		return v, isCopy, nil
	}
	// If the original was truncated meanwhile, p may be all that is left of its track.
	if s.checkFile(original, &read.position, true, false) != nil {
		return v, false, errMoved
	}
	switch {
	case !isCopy || isGrowing:
	case read.SkipReason == skipOther || (read.Started || read.SkipReason != "") && text.at.Offset <= read.known().Offset:
		v.track = s.newCopy(p, text.at)
		if rows, _ := read.Marks.marks(); len(rows) > 0 && text.at.Offset >= rows[0].Offset {
			v.track.copyOf = original.name
		}
	}
	return v, isCopy, nil
}

// maxShortCopies is how many of a family's missing tracks, newest first, are tested for a short copy. No writer
// was active on the older ones, and testing them all would take quadratic time.
const maxShortCopies = 16

// findShortCopy tests whether p holds only a part of what a missing track has
// read. That happens when rows are written, and read, after a file was copied
// or compressed and before it is truncated or deleted.
func (s *scan) findShortCopy(f *family, p *probe, rival *track) (v decision, isCopy bool) {
	for _, t := range f.missing[:min(len(f.missing), maxShortCopies)] {
		if !t.Started || t.claimed || t.Origin != "" && !p.compressed {
			continue
		}
		end, checked := p.agreesWith(&t.position)
		isKnownCopy := rival != nil && rival.SkipReason == skipCopy
		hasBetterRival := rival != nil && !isKnownCopy && (rival.SkipReason != "" || rival.Started && rival.known().Offset >= checked)
		switch {
		case checked == 0 || hasBetterRival:
			continue
		case t.file != nil || p.isCut():
			f.waits = true
			return v, true
		}
		return decision{track: s.newCopy(p, end), shortOf: t, unsure: !isKnownCopy && checked < end.Offset && checked < headSize}, true
	}
	return v, false
}
