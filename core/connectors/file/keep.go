package file

import (
	"errors"
	"slices"
)

// keepTracks keeps each track with its file, under any name, if the file still holds the track's text. The
// other tracks are missing.
func (s *scan) keepTracks() {
	byID := make(map[fileID]*candidate, len(s.files))
	for _, c := range s.files {
		if !c.isStream() {
			byID[c.fileID] = c
		}
	}
	for _, t := range s.tracks {
		wasListed := t.listed
		t.listed, t.claimed = false, false
		c := byID[t.fileID]
		if named := s.named[t.Path]; c == nil && named != nil && t.restored && t.isUnchanged(named.fileStat) && !named.isStream() {
			c = named // Version 1 saved no inodes, and another machine has different ones.
		}
		switch {
		case t.isStream():
			s.keepStream(t)
		case c != nil && c.track == nil:
			s.keep(t, c)
		case t.file != nil:
			s.keepUnnamed(t, wasListed)
		}
		if !t.isStream() {
			f := s.family(t.origin())
			f.known = true
			if !t.listed {
				f.missing = append(f.missing, t)
				t.Lost = t.Lost || s.start == nil
			}
		}
	}
	for _, f := range s.ordered {
		if slices.ContainsFunc(f.missing, func(t *track) bool { return t.Started }) {
			f.freeCopies()
		}
		for _, t := range f.missing {
			s.lost.add(t)
		}
	}
}

// freeCopies lets the copies be recognised again, since one of them may be all that is left of a missing track.
func (f *family) freeCopies() {
	for _, c := range f.files {
		if t := c.track; t != nil && t.SkipReason == skipCopy {
			c.track = nil
			t.listed = false
			t.restored = false
			t.fileID = fileID{}
			f.missing = append(f.missing, t)
		}
	}
}

func (s *scan) keep(t *track, c *candidate) {
	err := s.check(t, c)
	if live := s.named[c.origin]; err == nil && c.kind == relatedName && t.Origin == "" && t.Started && live != nil {
		// Editors and rsync keep the old file as a backup, and the text continues in the new one.
		if s.checkFile(live, &t.position, false, true) == nil {
			err = errRewritten
		}
	}
	switch {
	case errors.Is(err, errRewritten):
		s.unbind(t)
	case errors.Is(err, errMoved):
		s.family(c.origin).unstable = true
		s.uncertain = true
	default: // Any other error is reported when the file is read.
		s.bind(t, c)
	}
}

// trustedSize is the size above which a finished file is not read again if
// its size and time are unchanged.
const trustedSize = 1 << 20

// check returns errRewritten unless c, which has the track's inode, is still its file.
func (s *scan) check(t *track, c *candidate) error {
	unchanged := t.isUnchanged(c.fileStat)
	switch {
	case t.SkipReason == skipOther && c.matched: // The file has become a source.
		return errRewritten
	case unchanged && t.trusted:
		return nil
	case !unchanged && t.file == nil && (!t.Started || c.kind == rotatedName):
		return errRewritten // A copy may have reused the inode, so the file must be recognised again.
	case !unchanged && !t.Started && c.kind == liveName:
		return errRewritten // The file may have been truncated, and nothing would show that.
	case t.in != nil && t.in.content.isIntact():
		return nil
	case t.in != nil:
		return errRewritten
	}
	quick := t.verified || unchanged && t.Done && t.Size > trustedSize
	return s.checkFile(c, &t.position, quick, false)
}

// checkFile returns errRewritten unless c begins with the known text of p. A
// large text that must be decompressed or decoded is checked whole only if thorough,
// because that happens anyway before its next row is read.
func (s *scan) checkFile(c *candidate, p *position, quick, thorough bool) error {
	f, err := s.source.open(c.path, c.fileID)
	if err != nil {
		return err
	}
	defer closeFile(f)
	text, err := s.source.textOf(f, c.Size, false)
	switch {
	case p.known().Offset == 0:
		return nil
	case err != nil:
		return errRewritten
	case !thorough && c.Size > trustedSize && (p.SkipReason != "" || !text.isPlain()):
		return text.expect(p.knownHead())
	}
	return text.holds(p, quick)
}

// bind makes c the file of a track.
func (s *scan) bind(t *track, c *candidate) {
	now := s.now()
	origin := c.origin
	if c.kind == liveName {
		origin = ""
	}
	tails := c.kind == liveName || c.kind == unsureName && c.matched && !t.moved && t.Path == c.path
	if t.restored && !t.verified {
		// A followed file is opened at once, so that it cannot be deleted unread.
		// So is a container, since other parts of it may be chosen now.
		t.idle = t.Done && (s.watcher == nil || t.Origin != "") && t.Part.Index == 0
	}
	if t.tails && !tails {
		t.changed = now
		t.idle = false
	}
	t.moved = t.moved || t.Path != c.path
	t.Path = c.path
	t.Origin = origin
	t.name = c.name
	t.tails = tails
	t.see(c.fileStat, now)
	if t.justWritten || t.rest && (!t.trusted || !tails && now.Sub(t.changed) > quietTime) {
		t.idle = false
	}
	t.listed = true
	t.verified = true
	t.Lost = false
	t.missed = 0
	c.track = t
}

// keepUnnamed keeps reading through the descriptor of a file that was deleted or moved to where the paths do
// not match it, until its writer has stopped.
func (s *scan) keepUnnamed(t *track, wasListed bool) {
	info, err := s.source.stat(t.file.Stat())
	if err != nil {
		s.open.release(t)
		return
	}
	now := s.now()
	if wasListed {
		t.changed = now
	}
	t.see(fileStatOf(info), now)
	if !isDeleted(info) && now.Sub(t.changed) <= quietTime {
		return
	}
	if t.idle && !t.rest {
		s.open.release(t)
		return
	}
	// Its compressed copy can be recognised only once all its text is known.
	t.idle = false
	s.family(t.origin()).unstable = true
}

func (s *scan) keepStream(t *track) {
	c := s.named[t.Path]
	if c == nil || !c.isStream() {
		t.listed = t.stream != nil // A pipe is read to its end even if its name is removed.
		return
	}
	if t.stream == nil && t.Started && t.Stream != s.source.stream(c.match).id {
		s.log.Warn("a pipe cannot be read again: what an earlier run took from it after its last checkpoint is not counted", "file", c.name)
	}
	t.stream = &c.match
	t.listed = true
	c.track = t
}
