package file

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"
)

// read reads a row of one track, if it has one. Otherwise its turn is over.
func (r *reader) read(t *track, row *Row) (found bool, err error) {
	if r.reading == nil {
		if err := r.beginTurn(t); err != nil {
			return false, r.endTurn(t, err)
		}
		r.reading = t.in
	}
	if err = r.reading.next(row); err == nil {
		t.Done = false
		return true, nil
	}
	r.reading = nil
	return false, r.endTurn(t, err)
}

// beginTurn opens a track's input, and checks that its file still holds what was read.
func (r *reader) beginTurn(t *track) (err error) {
	if t.stream != nil {
		if t.in == nil {
			t.in, err = r.source.openStream(*t.stream, t.position, r.wake)
			t.Stream = r.source.stream(*t.stream).id
		}
		return err
	}
	if t.file == nil {
		if err := r.openFile(t); err != nil {
			return describe(t.name, err)
		}
	}
	r.open.recent.MoveToFront(t.recent)
	info, err := r.source.stat(t.file.Stat())
	if err != nil {
		return describe(t.name, err)
	}
	follow := r.watcher != nil
	// The first bytes of an empty file wait for a scan, which may find rotations that come before them.
	switch seen := fileStatOf(info); {
	case t.Size > 0 || !follow:
		t.see(seen, r.now())
	case seen.Size == 0:
	case isDeleted(info): // Reading a deleted file would close it, so the scan must come first.
		return errMoved
	default:
		r.watcher.requestScan()
	}
	if t.in == nil {
		if err := r.openInput(t); err != nil {
			return err
		}
	}
	in := t.in
	in.rotated = follow && (!t.tails || !t.listed)
	left := isDeleted(info) || in.rotated && r.now().Sub(t.changed) > quietTime && !r.mayBeHalfCopied(t)
	grows := follow && in.content.guarded // A compressed file is read to its end and closed.
	in.waits = grows && !left
	// A turn ends at the present size, so that one busy file cannot starve the others.
	in.content.size = t.Size
	in.content.bounded = grows
	return nil
}

// openFile opens a track's file, or returns errMoved if a scan must recognise it first.
func (r *reader) openFile(t *track) error {
	f, err := r.source.open(t.Path, t.fileID)
	if err != nil {
		return err
	}
	info, err := r.source.stat(f.Stat())
	if err != nil {
		closeFile(f)
		return err
	}
	if !t.isUnchanged(fileStatOf(info)) && r.open.pinnedID != t.fileID && r.couldMistake(t, f) {
		r.open.pin(f, t.fileID)
		return errMoved
	}
	r.open.keep(t, f)
	return nil
}

// couldMistake reports whether a later text with the track's name and inode could be mistaken for the track's
// text, and so be read twice or before the rotations in between.
func (r *reader) couldMistake(t *track, f *os.File) bool {
	if t.Origin != "" && !t.tails { // A copy of another file may have the same header and first rows.
		rows, _ := t.Marks.marks()
		return len(rows) == 0 || t.At.Offset-rows[0].Offset < headSize
	}
	if t.Started || r.watcher != nil { // A following reader finds those rotations later.
		return false
	}
	head := make([]byte, min(max(t.Head.Offset, 0), headSize))
	n, _ := f.ReadAt(head, 0)                      // An error shows when the rows are read.
	return bytes.Count(head[:n], []byte("\n")) < 2 // It may hold only a header.
}

// errJustWritten says that a container may still be being written. Some writers
// leave it valid between two members, and some fill it in any order.
var errJustWritten = errors.New("the file was written a moment ago")

func (r *reader) openInput(t *track) error {
	text, err := r.source.textOf(t.file, t.Size, true)
	if errors.As(err, new(unsupported)) && t.known().Offset > 0 {
		return errRewritten
	} else if err != nil {
		return describe(t.name, err)
	}
	isFresh := r.now().Sub(time.Unix(0, t.Modified)).Abs() < quietTime
	t.justWritten = text.isSummary && r.watcher != nil && !t.Started && isFresh
	if t.justWritten {
		return errJustWritten
	}
	in, err := r.source.newInput(t.name, text, &t.position, t.verified)
	if err != nil {
		return describe(t.name, err)
	}
	t.in = in
	return nil
}

// mayBeHalfCopied reports whether logrotate's renamecopy may still be filling a rotation.
// Its last line is then incomplete, however long the copy has stalled.
func (r *reader) mayBeHalfCopied(t *track) bool {
	original := t.origin() + ".tmp"
	_, exists := r.byPath[original]
	return exists && t.Path != original
}

// endTurn handles what ended the reading of a track.
func (r *reader) endTurn(t *track, err error) error {
	follow := r.watcher != nil && !t.isStream()
	switch {
	case errors.Is(err, errWait) && t.isStream():
		t.Done = true
	case errors.Is(err, errWait):
		t.idle = true
		t.rest = t.in.hasRest()
		t.Done = !t.rest || t.tails
		t.record()
		if t.in.content.offset < magicSize {
			t.closeInput() // It is too early to tell whether the file is compressed.
		}
	case errors.Is(err, io.EOF):
		t.idle, t.rest, t.Done = true, false, true
		if follow && t.listed && t.in.content.guarded {
			t.closeInput()
		} else {
			r.open.release(t)
		}
		r.stale = follow && !t.listed // Another file may be waiting to take over the track.
	case follow && errors.Is(err, errCutCompressed):
		r.log.Info("waiting for the rest of a compressed file", "file", t.name)
		t.idle = true
		r.open.release(t)
	case errors.Is(err, errJustWritten), follow && errors.As(err, new(incomplete)):
		if !t.justWritten {
			r.log.Warn("a file is not read until it changes, since it may not be complete", "error", err)
		}
		r.open.release(t)
		t.idle = true
		if !t.Started {
			t.Head = mark{} // The summary will change, and that must not be reported as a loss.
		}
	case errors.Is(err, errRewritten):
		r.unbind(t)
		r.stale = true
	case errors.Is(err, errMoved):
		t.idle = false
		r.stale = true
	default:
		return err
	}
	return nil
}
