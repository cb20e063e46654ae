package file

import (
	"container/list"
	"os"
	"syscall"
	"time"
)

// track follows one text through all the files that hold it in turn.
type track struct {
	position // The position's cursor is out of date while in is open.
	name     string
	stream   *match // stream is nil unless this is a stream that the paths match.

	file   *os.File      // file is nil unless this is one of the most recently read files.
	recent *list.Element // recent is the track's element in descriptors.recent.
	in     *input

	listed      bool      // listed is true if the last scan found the track's file.
	moved       bool      // moved is true if the file has had another path.
	tails       bool      // tails is true if a writer may continue the last line at any time.
	idle        bool      // idle is true if the file was read up to the size in its fileStat.
	rest        bool      // rest is true if the file ends in text that is not a row yet.
	justWritten bool      // justWritten is true for a container that was written a moment ago.
	changed     time.Time // changed is when the file's fileStat or path was last seen to change.
	verified    bool      // verified is true if this process has checked the file.
	trusted     bool      // trusted is true if a write would change the fileStat.
	restored    bool      // restored is true for a saved track, while the reader is still starting.
	missed      int       // missed counts the scans that did not find the track.
	claimed     bool      // claimed is true if the current scan has given the track to a file.
	copied      bool      // copied is true if a shorter copy is all that is left of the file.
	copyOf      string    // copyOf names the file that this file is a copy of, until that is reported.

	done, size  int64 // done and size are the track's share of the progress.
	encoded     []byte
	encodedFrom position
}

func (t *track) isStream() bool { return t.stream != nil || t.Stream != "" }

// isLost reports whether the track has neither a name nor a descriptor.
func (t *track) isLost() bool { return !t.listed && t.file == nil }

func (t *track) record() {
	if t.in != nil {
		t.in.record(&t.position)
	}
}

func (t *track) closeInput() {
	t.record()
	if t.in != nil {
		t.in.close()
	}
	t.in = nil
}

// timeStep is the coarsest step of a file system's clock. Within it, a file can
// be written again and keep its time.
const timeStep = 2 * time.Second

// see records the fileStat of the track's file, just before its text is checked.
func (t *track) see(seen fileStat, now time.Time) {
	if !t.isUnchanged(seen) {
		t.changed = now
		t.idle = false
		t.Done = t.Done && t.SkipReason != ""
	}
	t.fileStat = seen
	t.trusted = now.Sub(time.Unix(0, seen.Modified)) > timeStep || now.Sub(t.changed) > timeStep
}

// descriptors keeps the most recently read files open. An open file can be read to its end even if it is
// deleted or moved.
type descriptors struct {
	limit  int
	recent list.List // recent holds *track values, with the latest first.

	// A pinned file is open only so that no other file gets its inode. What a scan
	// finds out about it then stays true, however fast it grows.
	pinned   *os.File
	pinnedID fileID
}

// descriptorLimit leaves most of the process's descriptors to others.
func descriptorLimit() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 1
	}
	return int(max(1, min(256, limit.Cur/16)))
}

func (d *descriptors) keep(t *track, f *os.File) {
	if d.recent.Len() >= d.limit {
		d.release(d.recent.Back().Value.(*track))
	}
	t.file = f
	t.recent = d.recent.PushFront(t)
}

func (d *descriptors) release(t *track) {
	t.closeInput()
	if t.file != nil {
		closeFile(t.file)
		d.recent.Remove(t.recent)
		t.file, t.recent = nil, nil
	}
}

func (d *descriptors) pin(f *os.File, id fileID) {
	d.unpin()
	d.pinned, d.pinnedID = f, id
}

func (d *descriptors) unpin() {
	if d.pinned != nil {
		closeFile(d.pinned)
	}
	d.pinned, d.pinnedID = nil, fileID{}
}
