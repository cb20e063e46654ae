package file

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// forget drops the tracks whose text no file holds any more, so positions do
// not pile up. It reports whether another scan would have nothing to add.
func (s *scan) forget() (settled bool, err error) {
	settled = true
	for _, f := range s.ordered {
		// A following reader can start while files without rotations come and go.
		canWait := s.start != nil && s.watcher != nil && !f.hasRotations
		if f.unstable && !canWait || f.edited && !f.waits {
			settled = false
		}
	}
	s.tracks = slices.DeleteFunc(s.tracks, func(t *track) bool {
		f := s.families[t.origin()]
		switch {
		case err != nil || !t.isLost():
			return false
		case t.isStream() || t.copied:
			return true
		case f.waits && !f.unstable:
			return false
		case !f.unstable && !s.uncertain:
			t.missed++
		}
		if t.missed < 2 {
			settled = settled && s.start != nil && s.watcher != nil && !t.restored
			return false
		}
		err = s.reportLoss(f, t)
		return err == nil
	})
	return settled, err
}

// reportLoss reports that a track's text is gone. It returns an error if continuing could count rows twice, or
// if the user can still put the file back.
func (s *scan) reportLoss(f *family, t *track) error {
	inPlace := t.Origin != "" && s.wasReplacedInPlace(f, t)
	rotated, follows := t.Origin != "" && !inPlace, s.watcher != nil
	if t.SkipReason != "" || t.known().Offset == 0 || rotated && t.Done {
		return nil
	}
	_, listed := s.named[t.Path]
	replaced := listed && !rotated
	// If the writer has rotated since, the file was deleted like any old rotation.
	expired := rotated || !inPlace && slices.ContainsFunc(f.files, func(c *candidate) bool {
		return c.kind == rotatedName && (c.track == nil || !c.track.restored || !c.track.Started && c.track.SkipReason == "")
	})
	refuses := t.Started && (!follows || s.start != nil && !expired && !t.Lost)
	_, statErr := os.Stat(t.Path)
	switch {
	case refuses && replaced:
		return fmt.Errorf("%s was replaced: its first %d lines are not those that were read before; put the old file back, or start again with empty state", t.Path, max(t.Line, 1))
	case refuses && statErr == nil && !rotated:
		return fmt.Errorf("%s was read before and is no longer among the sources: name it again, or start again with empty state", t.Path)
	case refuses && !t.Done:
		return fmt.Errorf("%s is gone, and was read only up to line %d: put it back, or start again with empty state", t.Path, t.Line)
	case f.edited && t.Started && !rotated && !expired:
		return fmt.Errorf("%s was edited while it was followed: reading it again would count its rows twice", t.name)
	case !follows && !rotated && (replaced || statErr == nil): // None of the file was read, so the new file can replace it.
	case !follows && s.start == nil && !t.Done:
		return fmt.Errorf("%s was deleted before it was read", t.name)
	case !t.Started && t.Done && !t.rest: // The file had no rows.
	case !t.Done && !replaced:
		s.log.Warn("a file was deleted before it was read to its end; rows are missing", "file", t.Path, "line", t.Line)
	case expired:
		s.log.Warn("a followed file is not among its rotations; rows may be missing, from its end and from rotations that were deleted", "file", t.Path, "line", t.Line)
	case replaced:
		s.log.Warn("a followed file was truncated or replaced; reading it from its start, and rows may be missing from the old one's end", "file", t.Path, "line", t.Line)
	}
	return nil
}

// wasReplacedInPlace reports whether a source that is named like a rotation has
// got another text, although nothing was rotated. It is then a file like any other.
func (s *scan) wasReplacedInPlace(f *family, t *track) bool {
	c, live := s.named[t.Path], s.named[f.origin]
	if c == nil || !c.matched || c.track == nil || c.track.restored || c.track.moved || c.track.SkipReason != "" {
		return false
	}
	if s.start == nil {
		return t.tails
	}
	steady := live != nil && live.track != nil && live.track.restored && live.track.Started && !t.hasRowsOf(live.track)
	// A followed file may have been rotated so often that nothing from before is left.
	return (steady || s.watcher == nil) && !slices.ContainsFunc(f.files, func(c *candidate) bool { return c.track != nil && c.track.moved })
}

// hasRowsOf reports whether t's text begins with the rows that were read from other. Those rows then cannot
// distinguish the files of the family.
func (t *track) hasRowsOf(other *track) bool {
	return other.Marks != "" && strings.HasPrefix(string(t.Marks), string(other.Marks))
}

// reportGap warns if a family has new rotations but none that was known before. Rotations are deleted oldest
// first, so only a known one shows that none is missing.
func (s *scan) reportGap(f *family) {
	if !f.known || len(f.decisions) == 0 || slices.ContainsFunc(f.missing, func(t *track) bool { return t.Started && t.Origin == "" && !t.claimed }) {
		return // reportLoss reports on a file that was being read.
	}
	isNew := map[*candidate]bool{}
	live := s.named[f.origin]
	steady := live != nil && live.track != nil && live.track.Started
	found := false
	for _, v := range f.decisions {
		isNew[v.file] = !v.claims || !v.track.Started && v.track.SkipReason == ""
		hasText := v.track.Head.Offset > 0
		found = found || isNew[v.file] && v.file.kind == rotatedName && v.track.SkipReason == "" && (hasText || !steady)
	}
	anchored := slices.ContainsFunc(f.files, func(c *candidate) bool { return c.kind != liveName && c.track != nil && !isNew[c] })
	if found && !anchored {
		s.log.Warn("a file was rotated, and no rotation from before is left; rows are missing if some were deleted unread", "file", f.origin)
	}
}

// reportSkipped says why a new file is not read.
func (s *scan) reportSkipped(v decision) {
	report := s.log.Debug
	if v.unsure {
		report = s.log.Warn
	}
	switch {
	case v.shortOf != nil:
		report("a rotation is shorter than what was read from its file, and begins alike; skipping it as a copy", "file", v.file.name, "original", v.shortOf.name)
	case v.claims || v.track.SkipReason != skipOther:
	case v.unsure:
		report("a new file is named like a rotation, but nothing shows that it is one; name it as a source to read it", "file", v.file.name)
	default:
		report("skipping a file that is named like a rotation, but was not rotated since the first start", "file", v.file.name)
	}
}

// reportCopy warns about a skipped copy that is not temporary. It could also be a different file with the same rows.
func (s *scan) reportCopy(t *track) {
	if t.copyOf != "" && t.listed && (s.watcher == nil || s.now().Sub(t.changed) > quietTime) {
		s.log.Warn("all rows of a rotation are also the first rows of another file; skipping it as a copy", "file", t.name, "original", t.copyOf)
		t.copyOf = ""
	}
}
