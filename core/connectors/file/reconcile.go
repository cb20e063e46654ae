package file

// A scan decides which file holds which text. Resuming and following a rotation
// are the same problem, so they share it.
//
// A text is a file's contents, decompressed and in UTF-8. The reader has a track for each text that it knows,
// with a checksum of what it has read. Names only choose the candidates, and group them into families. A family
// is an origin, such as app.log, with its rotations. These rules keep every row from being lost or read twice,
// at any pace of rotation:
//
//  1. A name is trusted only through a descriptor. What is opened must have the
//     inode that was listed, and must begin with the track's text. The reader
//     checks both again whenever it opens a file or reads more of it. If the file
//     has changed and too little of its text is known, a scan comes first.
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
// A scan has four steps. keep.go leaves tracks with their files (rule 1), recognise.go finds decisions for the
// other files (rules 3 and 4), confirm lists again (rule 5), and only then are the decisions applied.
//
// Following inodes alone would be simpler, but compression and copying change them,
// and the system gives a deleted file's inode to the next one.

import (
	"cmp"
	"slices"
	"time"
)

// scan is the state of one reconcile.
type scan struct {
	*reader
	files     []*candidate
	named     map[string]*candidate // named is keyed by path.
	families  map[string]*family    // families is keyed by origin.
	ordered   []*family             // ordered has the families in the order of the listing.
	lost      index                 // lost indexes the missing tracks.
	unopened  map[fileID]bool       // unopened holds the files that could not be read.
	uncertain bool                  // uncertain is true if a file that could hold any lost track was not recognised.
}

// family is an origin and its rotations.
type family struct {
	origin       string
	files        []*candidate
	missing      []*track            // missing holds the family's tracks that have no name.
	byHead       map[mark]*candidate // byHead holds the files that have a track. It is built when first needed.
	decisions    []decision
	known        bool // known is true if the family had tracks before this scan.
	hasRotations bool // hasRotations is true if either listing showed a rotation.
	unstable     bool // unstable is true if the family changed during the scan. Its decisions are then discarded.
	queued       bool // queued is true once the family's files are in the queue.
	edited       bool // edited is true if the origin begins like a missing track, and then differs.
	waits        bool // waits is true if a file that may hold a missing track cannot be read yet.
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
		r.missing = r.source.missingInput()
	}
	s.named = make(map[string]*candidate, len(s.files))
	for _, c := range s.files {
		s.named[c.path] = c
		f := s.family(c.origin)
		f.files = append(f.files, c)
		f.hasRotations = f.hasRotations || c.kind != liveName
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
		s.families[origin] = f
		s.ordered = append(s.ordered, f)
	}
	return f
}

// confirm lists the files again, and marks the families that have changed by
// more than growth.
func (s *scan) confirm() error {
	if !slices.ContainsFunc(s.ordered, func(f *family) bool { return len(f.decisions)+len(f.missing) > 0 }) {
		return nil
	}
	files, err := s.list(false)
	if err != nil {
		return err
	}
	same := make(map[string]int, len(s.families))
	for _, c := range files {
		before := s.named[c.path]
		if before != nil && before.hasOnlyGrownTo(c) {
			same[before.origin]++
		} else if f := s.families[c.origin]; f != nil {
			f.unstable = true
			f.hasRotations = f.hasRotations || c.kind != liveName
		}
	}
	for _, f := range s.ordered {
		f.unstable = f.unstable || same[f.origin] != len(f.files)
		s.uncertain = s.uncertain || f.unstable && len(f.decisions) > 0
	}
	return nil
}

// hasOnlyGrownTo compares two listings of one name. An empty rotation that gets its text counts as a new file.
func (c *candidate) hasOnlyGrownTo(later *candidate) bool {
	filled := c.kind == rotatedName && c.Size == 0 && later.Size > 0
	return c.fileID == later.fileID && c.Size <= later.Size && !filled
}

// apply carries out the decisions of the families that did not change during the scan.
func (s *scan) apply() {
	isNew := map[*track]bool{}
	for _, f := range s.ordered {
		if f.unstable {
			continue
		}
		s.reportGap(f)
		for _, v := range f.decisions {
			t := v.track
			if v.shortOf != nil {
				v.shortOf.copied = true
			}
			s.reportSkipped(v)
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

// readsCopies reports whether every file that the paths match is read, whatever it holds. That is true in the
// first run over a finite source.
func (s *scan) readsCopies() bool { return s.watcher == nil && s.start != nil && !s.start.resumes }

// requeue gives the reader the result of the scan.
func (s *scan) requeue() {
	s.queue = s.unnamedTracks()
	s.streams = nil
	s.stale = false
	s.warned = s.unopened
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
		case t.SkipReason != "":
			s.reportCopy(t)
		case t.idle || !t.listed:
		case t.isStream() || s.readsCopies():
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

// unnamedTracks returns the tracks that may have rows and have only a descriptor, oldest first.
func (s *scan) unnamedTracks() (tracks []*track) {
	for _, t := range s.tracks {
		if !t.listed && t.file != nil && !t.idle {
			tracks = append(tracks, t)
		}
	}
	slices.SortStableFunc(tracks, func(a, b *track) int { // For equal times, the file whose reading has begun is older.
		return cmp.Or(cmp.Compare(a.Modified, b.Modified), cmp.Compare(b.At.Offset, a.At.Offset))
	})
	return tracks
}

// queueFamily queues the files of a family in the order in which they were
// written. If that is not known yet, they wait for the next scan.
func (s *scan) queueFamily(f *family) {
	f.queued = true
	if f.unstable && f.hasRotations {
		return
	}
	sortOldestFirst(f.files)
	for _, c := range f.files {
		if t := c.track; t != nil && t.listed && t.Path == c.path && !t.idle && t.SkipReason == "" {
			s.queue = append(s.queue, t)
		}
	}
}

// isFresh reports whether a file was written within this time.
func (s *scan) isFresh(c *candidate, within time.Duration) bool {
	return s.now().Sub(time.Unix(0, c.Modified)).Abs() < within
}
