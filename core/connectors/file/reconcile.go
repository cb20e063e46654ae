package file

// A scan decides which file holds which text. Resuming and following a rotation
// are the same problem, so they share it.
//
// The reader has a track for each text that it knows, with a checksum of what
// it has read. Names only choose the candidates, and group them into families:
// an origin, such as app.log, with its rotations. These rules keep every row
// from being lost or read twice, at any pace of rotation:
//
//  1. A name is trusted only through a descriptor. What is opened must have the
//     inode that was listed, and must begin with the track's text. The reader
//     checks both again whenever it opens a file or reads more of it.
//  2. A track has at most one file, and a file at most one track. So files that
//     only begin alike are each read whole, and it does not matter which of
//     them continues the track of their common beginning.
//  3. A rotation whose whole text is the start of another file of its family is
//     a copy, complete or not. It is not read while that file exists.
//  4. Any other file continues the longest lost track that it begins with. If
//     there is none, it is new.
//  5. A listing can miss a file that is being renamed. So what rules 3 and 4
//     decide counts only if a second listing shows the same family, and a track
//     is forgotten only after two such scans have not found it.
//  6. Rows that may have been missed are reported: see losses.go.
//
// Following inodes alone would be simpler, but packing and copying change them,
// and the system gives a deleted file's inode to the next one.

import (
	"errors"
	"slices"
	"time"
)

// scan is the state of one reconcile.
type scan struct {
	*reader
	files    []*candidate
	named    map[string]*candidate // by path
	families map[string]*family    // by origin
	ordered  []*family
	lost     index
	unopened map[fileID]bool
	doubtful bool // a file that could hold any lost track was not recognised
}

// family is an origin and its rotations.
type family struct {
	origin       string
	files        []*candidate
	missing      []*track            // its tracks that have no name
	byHead       map[mark]*candidate // its files that have a track, once a rotation needs them
	verdicts     []verdict
	known        bool // it had tracks before this scan
	hasRotations bool // either listing showed one
	shifted      bool // it changed during the scan, so its verdicts are void
	queued       bool
	edited       bool // the origin begins like a missing track, and then differs
	waits        bool // a file that may hold a missing track cannot be read yet
}

// reconcile matches the tracks with the files that exist now, and queues those
// that may have rows. It reports whether another scan would have nothing to add.
func (r *reader) reconcile() (settled bool, err error) {
	s := &scan{reader: r, families: map[string]*family{}, unopened: map[fileID]bool{}}
	if s.files, err = r.list(r.start != nil && r.watcher == nil); err != nil {
		return false, err
	}
	if r.watcher != nil {
		r.watcher.watch(r.sources, s.files, r.open.limit)
	}
	s.named = make(map[string]*candidate, len(s.files))
	for _, c := range s.files {
		s.named[c.path] = c
		f := s.family(c.origin)
		f.files, f.hasRotations = append(f.files, c), f.hasRotations || c.kind != liveName
	}
	s.keepTracks()
	for _, f := range s.ordered {
		s.recogniseFamily(f)
	}
	if err := s.confirm(); err != nil {
		return false, err
	}
	s.apply()
	settled, err = s.forget()
	s.requeue()
	return settled, err
}

func (s *scan) family(origin string) *family {
	f := s.families[origin]
	if f == nil {
		f = &family{origin: origin}
		s.families[origin], s.ordered = f, append(s.ordered, f)
	}
	return f
}

// keepTracks leaves each track with its file, under whatever name, if that
// still holds its text. The other tracks are missing.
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
		if named := s.named[t.Path]; c == nil && named != nil && t.restored && t.isUnchanged(named.stamp) && !named.isStream() {
			c = named // version 1 saved no inodes, and another machine has others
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

// freeCopies lets the copies be recognised afresh, since one of them may be all
// that is left of a missing track.
func (f *family) freeCopies() {
	for _, c := range f.files {
		if t := c.track; t != nil && t.Unread == unreadCopy {
			c.track, t.listed, t.restored, t.fileID = nil, false, false, fileID{}
			f.missing = append(f.missing, t)
		}
	}
}

func (s *scan) keep(t *track, c *candidate) {
	err := s.check(t, c)
	if live := s.named[c.origin]; err == nil && c.kind == relatedName && t.Origin == "" && t.Started && live != nil {
		// Editors and rsync keep the old file as a backup, and the text goes on in the new one.
		if s.checkFile(live, &t.position, false, true) == nil {
			err = errRewritten
		}
	}
	switch {
	case errors.Is(err, errRewritten):
		s.unbind(t)
	case errors.Is(err, errMoved):
		s.family(c.origin).shifted, s.doubtful = true, true
	default: // any other error is reported when the file is read
		s.bind(t, c)
	}
}

// trustedSize is the size above which a finished file is not read again if
// its size and time are unchanged.
const trustedSize = 1 << 20

// check returns errRewritten unless c, which has the track's inode, is still its file.
func (s *scan) check(t *track, c *candidate) error {
	unchanged := t.isUnchanged(c.stamp)
	switch {
	case t.Unread == unreadOther && c.matched: // it has become a source
		return errRewritten
	case unchanged && t.trusted:
		return nil
	case !unchanged && t.file == nil && (!t.Started || c.kind == rotatedName):
		return errRewritten // its inode may have gone to a copy, so it is recognised afresh
	case !unchanged && !t.Started && c.kind == liveName:
		return errRewritten // it may have been truncated, and nothing would show that
	case t.in != nil && t.in.content.isIntact():
		return nil
	case t.in != nil:
		return errRewritten
	}
	quick := t.verified || unchanged && t.Done && t.Size > trustedSize
	return s.checkFile(c, &t.position, quick, false)
}

// checkFile returns errRewritten unless c begins with the known text of p. A
// large text that must be unpacked or decoded is checked whole only if thorough,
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
	case !thorough && c.Size > trustedSize && (p.Unread != "" || !text.isPlain()):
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
		t.idle = t.Done && (s.watcher == nil || t.Origin != "")
	}
	if t.tails && !tails {
		t.changed, t.idle = now, false
	}
	t.moved = t.moved || t.Path != c.path
	t.Path, t.Origin, t.name, t.tails = c.path, origin, c.name, tails
	t.see(c.stamp, now)
	if t.rest && (!t.trusted || !tails && now.Sub(t.changed) > quietTime) {
		t.idle = false
	}
	t.listed, t.verified, t.Lost, t.missed, c.track = true, true, false, 0, t
}

// keepUnnamed reads on through the descriptor of a file that was deleted or
// moved out of sight, until its writer has left it.
func (s *scan) keepUnnamed(t *track, wasListed bool) {
	info, err := t.file.Stat()
	if err != nil {
		s.open.release(t)
		return
	}
	now := s.now()
	if wasListed {
		t.changed = now
	}
	t.see(stampOf(info), now)
	if !isDeleted(info) && now.Sub(t.changed) <= quietTime {
		return
	}
	if t.idle && !t.rest {
		s.open.release(t)
		return
	}
	// Its packed copy can be recognised only once all its text is known.
	t.idle, s.family(t.origin()).shifted = false, true
}

func (s *scan) keepStream(t *track) {
	c := s.named[t.Path]
	if c == nil || !c.isStream() {
		t.listed = t.stream != nil // a pipe is read to its end even if its name is removed
		return
	}
	if t.stream == nil && t.Started && t.Stream != s.source.stream(c.match).id {
		s.log.Warn("a pipe cannot be read again: what an earlier run took from it after its last checkpoint is not counted", "file", c.name)
	}
	t.stream, t.listed, c.track = &c.match, true, t
}

// confirm lists the files again, and marks the families that have changed by
// more than growth.
func (s *scan) confirm() error {
	if !slices.ContainsFunc(s.ordered, func(f *family) bool { return len(f.verdicts)+len(f.missing) > 0 }) {
		return nil
	}
	files, err := s.list(false)
	if err != nil {
		return err
	}
	same := make(map[string]int, len(s.families))
	for _, c := range files {
		before := s.named[c.path]
		if before != nil && before.fileID == c.fileID && before.Size <= c.Size {
			same[before.origin]++
		} else if f := s.families[c.origin]; f != nil {
			f.shifted, f.hasRotations = true, f.hasRotations || c.kind != liveName
		}
	}
	for _, f := range s.ordered {
		f.shifted = f.shifted || same[f.origin] != len(f.files)
		s.doubtful = s.doubtful || f.shifted && len(f.verdicts) > 0
	}
	return nil
}

// apply carries out the verdicts of the families that have not shifted.
func (s *scan) apply() {
	isNew := map[*track]bool{}
	for _, f := range s.ordered {
		if f.shifted {
			continue
		}
		s.reportGap(f)
		for _, v := range f.verdicts {
			t := v.track
			if v.shortOf != nil {
				v.shortOf.copied = true
			}
			s.reportUnread(v)
			if v.claims {
				t.idle, t.rest, t.verified = false, false, true
			}
			if t.isStream() {
				t.listed = true
			} else {
				s.bind(t, v.file)
			}
			isNew[t] = !v.claims
		}
		if s.start != nil {
			delete(s.start.readUpTo, f.origin)
		}
	}
	for _, c := range s.files {
		if isNew[c.track] {
			s.tracks = append(s.tracks, c.track)
		}
	}
}

// readsCopies reports whether every file that the paths match is read, whatever
// it holds. That is so in the first run over a finite source.
func (s *scan) readsCopies() bool { return s.watcher == nil && s.start != nil && !s.start.resumes }

// requeue gives the reader the result of the scan.
func (s *scan) requeue() {
	s.queue, s.streams, s.stale, s.warned = nil, nil, false, s.unopened
	s.byPath = make(map[string]*track, len(s.files))
	for _, c := range s.files {
		s.byPath[c.path] = nil
	}
	for _, t := range s.tracks {
		if t.listed {
			s.byPath[t.Path] = t
		}
		if t.stream != nil {
			s.streams = append(s.streams, t)
		}
		switch {
		case t.Unread != "":
			s.reportCopy(t)
		case t.idle || t.isLost():
		case t.isStream() || !t.listed || s.readsCopies():
			s.queue = append(s.queue, t)
		case !s.families[t.origin()].queued:
			s.queueFamily(s.families[t.origin()])
		}
	}
	s.source.read.Store(0)
	s.source.size.Store(0)
	for _, t := range s.tracks {
		t.done, t.size = 0, 0
		s.reportProgress(t)
	}
}

// queueFamily queues the files of a family in the order in which they were
// written. If that is not known yet, they wait for the next scan.
func (s *scan) queueFamily(f *family) {
	f.queued = true
	if f.shifted && f.hasRotations {
		return
	}
	sortOldestFirst(f.files)
	for _, c := range f.files {
		if t := c.track; t != nil && t.listed && t.Path == c.path && !t.idle && t.Unread == "" {
			s.queue = append(s.queue, t)
		}
	}
}

// isFresh reports whether a file was written within this time.
func (s *scan) isFresh(c *candidate, within time.Duration) bool {
	return s.now().Sub(time.Unix(0, c.Modified)).Abs() < within
}
