package file

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// folder holds files of which a new one always gets the lowest free inode.
type folder struct {
	t      *testing.T
	dir    string
	inodes *inodes
}

func newFolder(t *testing.T) folder {
	return folder{t, t.TempDir(), &inodes{choose: lowestInode, virtual: map[fileID]uint64{}}}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) create(name, text string) {
	f.inodes.create(f.path(name))
	put(f.path(name), text)
}

func (f folder) remove(name string)     { f.inodes.remove(f.path(name)) }
func (f folder) rename(from, to string) { check(os.Rename(f.path(from), f.path(to))) }

// pack replaces a file with a compressed one.
func (f folder) pack(from, to string) {
	f.create(to, compressed(string(must(os.ReadFile(f.path(from))))))
	f.remove(from)
}

// start returns a reader that scans only when it must, or when the test says so.
func (f folder) start(config Config, saved []byte) *run {
	source := must(New(config))
	source.onStat = f.inodes.replace
	r := must(resume(f.t, source, saved))
	if r.watcher != nil {
		r.watcher.close()
		r.watcher = &watcher{timer: time.NewTimer(time.Hour)}
	}
	f.t.Cleanup(r.close)
	return r
}

// expectReady checks the rows that can be read without waiting, in their order.
func (r *run) expectReady(want string) {
	r.t.Helper()
	var got []string
	for range 3 {
		for row := new(Row); r.next(row) == nil; {
			got = append(got, row.Text)
		}
		if r.watcher != nil {
			r.watcher.changed.Store(true)
		}
	}
	if got := strings.Join(got, " "); got != want {
		r.t.Fatalf("got %q; want %q", got, want)
	}
}

var longHeader = "id," + strings.Repeat("t", headSize) + "\n"

func TestACopyWithTheInodeOfARotationIsNotRead(t *testing.T) {
	for name, c := range map[string]struct {
		format     Format
		start      string
		readBefore int
		want       string
	}{
		"long header":    {CSV, longHeader, 0, "1,a 2,b"},
		"same first row": {Lines, "0,start\n", 1, "1,a 0,start 2,b"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.create("p.log.1", c.start+"1,a\n")
			f.create("p.log", c.start+"2,b\n")
			config := Config{Paths: []string{f.path("p.log*")}, Format: c.format, Follow: true}
			r := f.start(config, nil)
			must(r.take(c.readBefore))
			r = f.start(config, r.stop())

			f.pack("p.log.1", "p.log.2.gz")
			f.create("p.log.1", c.start+"2,b\n")
			age(f.path("p.log.1"), 1)
			r.expectReady(c.want)
		})
	}
}

func TestARotationThatNeverStopsGrowingIsRead(t *testing.T) {
	f := newFolder(t)
	f.create("p.log.1", "a\n")
	f.create("p.log", "b\n")
	r := f.start(following(f.path("p.log*")), nil)
	r.source.onAccess = func() { extend(f.path("p.log.1"), "x") }
	r.expectReady("a b")
}

func TestAFileWithTheInodeOfAnEmptyOneWaitsForItsRotations(t *testing.T) {
	f := newFolder(t)
	f.create("p.log", "")
	r := f.start(linesOf(f.path("p.log")), nil)
	extend(f.path("p.log"), "a\n")
	f.pack("p.log", "p.log.1.gz")
	f.create("p.log", "b\n")
	r.expectReady("a b")
}

func TestDeletedOpenFilesAreReadOldestFirst(t *testing.T) {
	f := newFolder(t)
	f.create("p.log", "")
	f.create("p.log.1", "a\n")
	r := f.start(following(f.path("p.log*")), nil)
	r.expectReady("a")

	// Both files are queued, and the older one has begun its turn.
	extend(f.path("p.log.1"), "b\n")
	r.byPath[f.path("p.log")].idle = false
	must(r.take(1))
	extend(f.path("p.log.1"), "c\n")
	extend(f.path("p.log"), "d\n")
	f.pack("p.log.1", "p.log.2.gz")
	f.pack("p.log", "p.log.1.gz")
	f.create("p.log", "e\n")
	r.expectReady("c d e")
}

func TestFilesThatExchangeTracksAreNotReportedLost(t *testing.T) {
	for _, isKept := range []bool{true, false} {
		f := newFolder(t)
		f.create("p.log.2", "old\n")
		f.create("p.log.1", "start\na\n")
		f.create("p.log", "start\nb\n")
		config := following(f.path("p.log*"))
		r := f.start(config, nil)
		must(r.take(2))
		saved := r.stop()

		extend(f.path("p.log"), "c\n")
		f.pack("p.log.1", "p.log.1.gz")
		rows, warning := "start a b c", ""
		if !isKept {
			f.remove("p.log.1.gz")
			rows, warning = "b c", "missing"
		}
		r = f.start(config, saved)
		r.expectReady(rows)
		r.expectWarning(warning)
	}
}

// The reader runs only while renamecopy has a text in p.log.tmp. It reads that
// file only if it saw the text before, under a head of its own.
func TestATextInTheTemporaryFileIsReadFromItsCopy(t *testing.T) {
	for name, c := range map[string]struct{ seen, header, first, rest string }{
		"its own head":  {"id,t\n1,a\n", "id,t\n", "1,a", "2,a 3,b"},
		"a shared head": {longHeader + "1,a\n", longHeader, "3,b", "1,a 2,a"},
		"never seen":    {"", "id,t\n", "3,b", "1,a 2,a"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.create("p.log", c.seen)
			config := Config{Paths: []string{f.path("p.log")}, Format: CSV, Follow: true}
			saved := f.start(config, nil).stop()
			put(f.path("p.log"), c.header+"1,a\n2,a\n")
			f.rename("p.log", "p.log.tmp")
			f.create("p.log", c.header+"3,b\n")
			r := f.start(config, saved)
			if got := must(r.take(1))[0].Text; got != c.first {
				t.Fatalf("got %q; want %q", got, c.first)
			}
			saved = r.stop()

			f.pack("p.log.tmp", "p.log.1.gz")
			f.start(config, saved).expectReady(c.rest)
		})
	}
}

// The row was written and read between the copy and the truncation. No file
// holds any of its text, so this looks the same as a file that was replaced.
func TestAnEmptyCopyDoesNotExplainATruncation(t *testing.T) {
	path := putTemp(t, "p.log", "a\n")
	put(path+".1", "")
	saved := finish(t, linesOf(path), nil, "a")
	put(path, "b\n")
	_, err := readAll(t, linesOf(path), saved)
	wantError(t, err, "was replaced")
}

func TestATruncationBehindTheHeaderIsSeenBeforeTheFirstRow(t *testing.T) {
	for _, c := range []struct{ header, seen string }{{longHeader, "1,a\n"}, {"id,t\n", ""}} {
		f := newFolder(t)
		f.create("p.log", c.header+c.seen)
		r := f.start(Config{Paths: []string{f.path("p.log")}, Format: CSV}, nil)
		f.create("p.log.1", c.header+"1,a\n")
		put(f.path("p.log"), c.header+"2,b\n3,b\n")
		r.expectReady("1,a 2,b 3,b")
	}
}

// Only the first row of p.log was read. If all files have that row, it does not
// show that p.log is the same file, and so that p.log.1 was replaced in place.
func TestASharedFirstRowDoesNotHideARotation(t *testing.T) {
	for first, isShared := range map[string]bool{"start\n": true, "other\n": false} {
		f := newFolder(t)
		f.create("p.log.1", first+"a\n")
		f.create("p.log", "start\nb\n")
		config := following(f.path("p.log*"))
		r := f.start(config, nil)
		must(r.take(3))
		saved := r.stop()

		put(f.path("p.log.1"), first+"y\n")
		put(f.path("p.log"), "start\nz\n")
		if isShared {
			r = f.start(config, saved)
			r.expectReady("start y z")
			r.expectWarning("missing")
		} else {
			_, err := resume(t, must(New(config)), saved)
			wantError(t, err, "p.log.1 was replaced")
		}
	}
}
