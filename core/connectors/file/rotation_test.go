package file

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// expectInOrder reads the wanted rows, and checks that no other row is ready.
func (r *run) expectInOrder(want ...string) {
	r.t.Helper()
	rows, err := r.take(len(want))
	if got := texts(rows); err != nil || !slices.Equal(got, want) {
		r.t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	r.expect()
}

// expectWarning checks the warnings after a track that is lost has had time to be forgotten.
func (r *run) expectWarning(part string) {
	r.t.Helper()
	r.expect()
	r.expect()
	if got := r.warnings.String(); !strings.Contains(got, part) || part == "" && got != "" {
		r.t.Errorf("got the warnings %q; want %q", got, part)
	}
}

func TestEveryRotationNameIsReadInOrder(t *testing.T) {
	for _, names := range [][]string{
		{"p-2024-05-01.log", "p-2024-05-02.log", "p-2024-05-03.log"},
		{"p.2024-05-01.9.log.gz", "p.2024-05-01.10.log.gz", "p.2024-05-02.1.log"},
		{"p.log-20240501.gz", "p.log-20240502.gz", "p.log-20240503"},
		{"p.log.11.gz", "p.log.10.gz", "p.log.9"},
		{"p.3.log", "p.2.log", "p.1.log"},
		{"p-1.log.gz", "p-2.log.gz", "p-3.log.gz"},
	} {
		for _, follow := range []bool{false, true} {
			t.Run(fmt.Sprint(names[0], " ", follow), func(t *testing.T) {
				path := putTemp(t, "p.log", "a\n")
				put(path+".20200101", "before the start\n")
				config := Config{Paths: []string{path}, Format: Lines, Follow: follow}
				saved := finish(t, config, nil, "a")
				for i, text := range []string{"a\nb\n", "c\n", "d\n"} {
					if strings.HasSuffix(names[i], ".gz") {
						text = compressed(text)
					}
					age(put(filepath.Join(filepath.Dir(path), names[i]), text), 3-i)
				}
				put(path+".20200101.gz", compressed("before the start\n"))
				check(os.Remove(path + ".20200101"))
				put(path, "e\n")
				r := start(t, config, saved)
				defer r.close()
				r.expectInOrder("b", "c", "d", "e")
				r.expectWarning("")
			})
		}
	}
}

func TestAnotherWritersFileIsNoRotation(t *testing.T) {
	path := putTemp(t, "p.log", "a\n")
	r := start(t, following(path), nil)
	defer r.close()
	r.expect("a")
	put(strings.TrimSuffix(path, ".log")+"-2.log", "foreign\n")
	check(os.Rename(path, path+".1"))
	put(path, "b\n")
	r.expect("b")
	r.expectWarning("nothing shows that it is one")
}

func TestHalfMadeCopiesAreNotRead(t *testing.T) {
	for _, glob := range []string{"", "*"} {
		path := putTemp(t, "p.log", "a\nb\n")
		saved := finish(t, following(path+glob), nil, "a", "b")
		extend(path, "c\nd\n")
		put(path+".1", "a\nb\nc")
		r := start(t, following(path+glob), saved)
		r.expect("c", "d")

		// The copy misses a row that was read, and the file grows past its old size.
		extend(path+".1", "\n")
		put(path, "e\nf\ng\nh\ni\n")
		r.expect("e", "f", "g", "h", "i")

		gz := compressed("a\nb\nc\n")
		put(path+".1.gz", gz[:1])
		r.now = func() time.Time { return time.Now().Add(time.Minute) }
		r.expect()
		r.now = func() time.Time { return time.Now().Add(time.Hour) }
		r.expect()
		put(path+".1.gz", gz[:len(gz)-9])
		r.expect()
		r = start(t, following(path+glob), r.stop())
		r.expect()
		put(path+".1.gz", gz)
		r.expect()
		check(os.Remove(path + ".1"))
		r.expectWarning("")
		r.close()
	}
}

func TestFilesThatBeginAlikeAreEachRead(t *testing.T) {
	dir := t.TempDir()
	config := following(filepath.Join(dir, "*.log"))
	put(filepath.Join(dir, "a.log"), "start\n")
	r := start(t, config, nil)
	r.expect("start")
	put(filepath.Join(dir, "b.log"), "start\n")
	put(filepath.Join(dir, "c.log"), "start\nc\n")
	r.expect("start", "start", "c")
	saved := r.stop()

	check(os.Rename(filepath.Join(dir, "a.log"), filepath.Join(dir, "a.log.2")))
	put(filepath.Join(dir, "a.log.1"), "start\na1\n")
	put(filepath.Join(dir, "a.log"), "start\na2\n")
	finish(t, config, saved, "start", "a1", "start", "a2")
}

func TestDeletedRotationsAreReported(t *testing.T) {
	for first, want := range map[string][]string{"a\n": {"a"}, "": nil} {
		path := putTemp(t, "p.log", first)
		saved := finish(t, following(path), nil, want...)
		put(path+".1", "y\n")
		put(path, "z\n")
		r := start(t, following(path), saved)
		r.expectInOrder("y", "z")
		r.expectWarning("missing")
		r.close()
	}
}

func TestZerosBeforeTheRowsAreSkipped(t *testing.T) {
	path := putTemp(t, "p.log", "")
	writer := must(os.OpenFile(path, os.O_WRONLY, 0)) // as after a shell's >
	defer func() { check(writer.Close()) }()
	r := start(t, Config{Paths: []string{path}, Follow: true}, nil)
	defer r.close()
	for i := range 4 {
		row := fmt.Sprintf(`{"n":%d,"text":"%s"}`, i, strings.Repeat("x", MaxRowSize*3/4))
		must(writer.WriteString(row + "\n"))
		if rows := must(r.take(1)); rows[0].Text != row || rows[0].Layout != "" {
			t.Fatalf("row %d is %.40q, with the fault %q", i, rows[0].Text, rows[0].Fault)
		}
		age(put(fmt.Sprintf("%s-2024050%d", path, i+1), string(must(os.ReadFile(path)))), 1)
		check(os.Truncate(path, 0))
	}
	r.expect()
}

func TestTrackIsKeptWhileALargeCopyWaits(t *testing.T) {
	head := strings.Repeat(" ", trustedSize) + "\n"
	path := putTemp(t, "p.log", head+"a\n")
	r := start(t, following(path), nil)
	defer r.close()
	r.expect("a")
	now := must(os.Stat(put(path+".1", head+"a\n"))).ModTime()
	r.now = func() time.Time { return now }
	put(path, head+"b\n")
	for range 3 {
		r.expect()
	}
	now = now.Add(time.Minute)
	r.watcher.changed.Store(true)
	r.expect("b")
}

func TestCutCharacterBreaksOneRow(t *testing.T) {
	for name, c := range map[string]struct {
		before, cut string
	}{
		"proved":                    {"话题", "\xe8\xaf"},
		"proved, any bytes":         {"话题", "x\xe8话\xff"},
		"ASCII, then two bytes":     {"a", "b\xe8\xaf"},
		"ASCII, then one byte":      {"a", "b\xe8"},
		"the next row follows":      {"é", "b\xc3{}"},
		"after more than one block": {strings.Repeat("话题", blockSize/4), "\xf0\x9f\x98"},
	} {
		t.Run(name, func(t *testing.T) {
			path := putTemp(t, "p.log", c.before+"\n")
			r := start(t, following(path), nil)
			r.expect(c.before)
			extend(path, c.cut)
			r.expectInOrder()
			early := r.stop()
			extend(path, "\nc\n")
			saved := finish(t, following(path), early, "!", "c")
			extend(path, "d\n")
			finish(t, following(path), saved, "d")
			finish(t, following(path), nil, c.before, "!", "c", "d")
		})
	}

	path := putTemp(t, "p.log", "a\n\xe8")
	r := start(t, following(path), nil)
	defer r.close()
	r.expect("a")
	put(path+".1.gz", compressed("a\n\xe8"))
	put(path, "\xaf\x9d\nb\n")
	r.expect("!", "b")
}
