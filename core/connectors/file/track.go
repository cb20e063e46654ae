package file

import (
	"container/list"
	"os"
	"syscall"
	"time"
)

// track follows one text through all the files that hold it in turn.
type track struct {
	position // its cursor is stale while in is open
	name     string
	stream   *match // nil unless it is a stream that the paths match

	file   *os.File      // nil unless it is one of the files read last
	recent *list.Element // its place among those
	in     *input

	listed   bool      // the last scan found its file
	moved    bool      // it has had another path
	tails    bool      // a writer may continue its last line at any time
	idle     bool      // it was read as far as its stamp
	rest     bool      // it ends in text that is no row yet
	settling bool      // it is a container that was written a moment ago
	changed  time.Time // when its stamp or path was last seen to change
	verified bool      // this process has checked its file
	trusted  bool      // a write would change the stamp
	restored bool      // it was saved, and the reader is still starting
	missed   int       // scans that did not find it
	claimed  bool      // the running scan has given it to a file
	copied   bool      // a shorter copy is all that is left of its file
	copyOf   string    // the file that it copies, until that is reported

	done, size  int64 // its share of the progress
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

// see notes the stamp of the track's file, just before its text is checked.
func (t *track) see(seen stamp, now time.Time) {
	if !t.isUnchanged(seen) {
		t.changed, t.idle = now, false
		t.Done = t.Done && t.Unread != ""
	}
	t.stamp = seen
	t.trusted = now.Sub(time.Unix(0, seen.Modified)) > timeStep || now.Sub(t.changed) > timeStep
}

// descriptors keeps the files open that were read last. An open file can be
// read to its end even if it is deleted or moved out of sight.
type descriptors struct {
	limit  int
	recent list.List // of *track, the latest first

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
	t.file, t.recent = f, d.recent.PushFront(t)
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
