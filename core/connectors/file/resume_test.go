package file

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
)

func TestResumesAfterAnyRow(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	_, text := randomTable(random, 4000)
	chinese := must(simplifiedchinese.GB18030.NewEncoder().String(text))
	for name, config := range map[string]Config{
		"files":   {Paths: []string{putTemp(t, "a.csv", text), putTemp(t, "b.csv.gz", compressed(text)), putTemp(t, "c.csv", text[:999])}},
		"decoded": {Paths: []string{putTemp(t, "a.csv", chinese)}, Encoding: "gb18030"},
		"stdin":   {Paths: []string{"-"}},
	} {
		config.Stdin = strings.NewReader(text)
		want := must(readAll(t, config, nil))
		config.Stdin = strings.NewReader(text)
		source := must(New(config))
		var got []Row
		var saved []byte
		for len(got) < len(want) {
			r := must(resume(t, source, saved))
			got = append(got, must(r.take(1+random.IntN(300)))...)
			saved = must(r.encodePositions())
			source.release(r.positions())
			must(r.take(random.IntN(300))) // these are rolled back
			r.close()
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the rows differ", name)
		}
	}
}

func linesOf(path string) Config { return Config{Paths: []string{path}, Format: Lines} }

// finish reads everything and returns the positions.
func finish(t *testing.T, config Config, saved []byte, want ...string) []byte {
	t.Helper()
	r := start(t, config, saved)
	r.expect(want...)
	return r.stop()
}

func TestGrownFileResumes(t *testing.T) {
	path := putTemp(t, "f", "a\n")
	saved := finish(t, linesOf(path), nil, "a")
	saved = finish(t, linesOf(path), saved)
	extend(path, "b\n")
	finish(t, linesOf(path), saved, "b")

	path = putTemp(t, "f.gz", compressed("a\n"))
	saved = finish(t, linesOf(path), nil, "a")
	extend(path, compressed("b\n"))
	finish(t, linesOf(path), saved, "b")
}

func TestLastLineGrows(t *testing.T) {
	for _, c := range []struct{ text, first, more, then string }{
		{"a,b\n1,x", "1,x", "\r\n2,y\n", "2,y"},
		{"a,b\n1", "!", "0,x\n", "10,x"},
		{"a,b\n1,\"x\ny", "!", "\"\n", "1,\"x\ny\""},
		{"a,b\n1,\xe8\xaf", "!", "\x9d\n", "1,话"},
		{`{"a":1}`, `{"a":1}`, "\n{}\n", "{}"},
		{`{"a":1`, "!", "2}", `{"a":12}`},
		{`[{"a":1`, "!", "2}]", `{"a":12}`},
	} {
		config := Config{Paths: []string{putTemp(t, "f", c.text)}}
		saved := finish(t, config, nil, c.first)
		saved = finish(t, config, saved)
		extend(config.Paths[0], c.more)
		finish(t, config, saved, c.then)
	}

	config := Config{Paths: []string{putTemp(t, "f.csv", "a,b\n1,#go")}}
	saved := finish(t, config, nil, "1,#go")
	extend(config.Paths[0], "lang\n")
	_, err := readAll(t, config, saved)
	wantError(t, err, "f.csv:2", "has grown since")
}

func TestChangedFileIsNamed(t *testing.T) {
	text := strings.Repeat("row\n", 100_000)
	for name, c := range map[string]struct {
		change func(path string)
		want   string
	}{
		"other text": {func(path string) { put(path, "new\n"+text) }, "was replaced"},
		"one byte":   {func(path string) { put(path, text[:9000]+"R"+text[9001:]) }, "was replaced"},
		"truncated":  {func(path string) { put(path, "") }, "was replaced"},
		"backed up":  {func(path string) { put(path+".bak", text); put(path, "new\n") }, "was replaced"},
		"deleted":    {func(path string) { check(os.Remove(path)) }, "is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			path := putTemp(t, "a.log", text)
			put(path+".other.log", "other\n")
			config := linesOf(filepath.Join(filepath.Dir(path), "*.log"))
			r := start(t, config, nil)
			must(r.take(90_000))
			saved := r.stop()
			c.change(path)
			_, err := readAll(t, config, saved)
			wantError(t, err, path, c.want)
		})
	}

	saved := finish(t, linesOf(putTemp(t, "a", "a\n")), nil, "a")
	_, err := readAll(t, linesOf(putTemp(t, "b", "b\n")), saved)
	wantError(t, err, "no longer among the sources")
}

func TestResumesFarIntoAFileWithoutReadingItAll(t *testing.T) {
	path := putTemp(t, "f", strings.Repeat("row\n", headSize))
	saved := must(decodePositions(finish(t, linesOf(path), nil, slices.Repeat([]string{"row"}, headSize)...)))
	p := saved.Files
	check(os.Truncate(path, checkedWhole+1)) // a hole, which would not match the checksum
	extend(path, "read\nunread\n")
	p[0].Near = mark{Offset: checkedWhole + 1, Sum: 7}
	p[0].At = p[0].Near.after([]byte("read\n"))
	finish(t, linesOf(path), must(json.Marshal(saved)), "unread")
}

// age sets a file's time, which orders rotations.
func age(path string, minutes int) {
	when := time.Now().Add(-time.Duration(minutes) * time.Minute)
	check(os.Chtimes(path, when, when))
}

func TestRotatedWhileStopped(t *testing.T) {
	for _, glob := range []string{"", "*"} {
		path := putTemp(t, "app.log", "a\n")
		age(put(path+".1", "old\n"), 9)
		age(path, 8)
		want := map[string][]string{"": {"a"}, "*": {"a", "old"}}[glob]
		saved := finish(t, linesOf(path+glob), nil, want...)

		check(os.Rename(path+".1", path+".3"))
		age(put(path+".2.gz", compressed("a\nb\n")), 7)
		age(put(path+".1", "c\n"), 6)
		put(path, "d\n")
		saved = finish(t, linesOf(path+glob), saved, "b", "c", "d")

		check(os.Remove(path + ".2.gz"))
		finish(t, linesOf(path+glob), saved)
	}
}

func TestNewerNeighbourIsNoRotation(t *testing.T) {
	path := putTemp(t, "posts", "a\n")
	age(path, 1)
	put(path+".1", "downloaded again\n")
	finish(t, linesOf(path), start(t, linesOf(path), nil).stop(), "a")
}

func following(path string) Config { return Config{Paths: []string{path}, Format: Lines, Follow: true} }

func TestFollow(t *testing.T) {
	for _, glob := range []string{"", "*"} {
		path := putTemp(t, "app.log", "")
		r := start(t, following(path+glob), nil)
		r.expect()
		extend(path, "a\nhal")
		r.expect("a")
		extend(path, "f\n")
		r.expect("half")

		// Renamed, and written to a little longer.
		extend(path, "b\n")
		check(os.Rename(path, path+".1"))
		r.expect("b")
		put(path, "c\n")
		r.expect("c")
		extend(path+".1", "late\n")
		r.expect("late")

		// Packed; then copied and truncated, and longer than before when next seen.
		age(put(path+".2.gz", compressed("a\nhalf\nb\nlate\n")), 1)
		check(os.Remove(path + ".1"))
		r.expect()
		put(path+".1", "c\nd\n")
		put(path, "e\nf\ng\n")
		r.expect("d", "e", "f", "g")

		// Replaced by a longer copy, as rsync does.
		check(os.Rename(putTemp(t, "copy", "e\nf\ng\nh\n"), path))
		r.expect("h")

		// Deleted with rows unread.
		extend(path, "i\nj")
		check(os.Remove(path))
		put(path, "k\n")
		r.expect("i", "j", "k")

		saved := r.stop()
		extend(path, "l\n")
		finish(t, following(path+glob), saved, "l")
	}
}

func TestFollowFindsNewFiles(t *testing.T) {
	dir := t.TempDir()
	r := start(t, Config{Paths: []string{filepath.Join(dir, "*")}, Follow: true}, nil)
	defer r.close()
	put(filepath.Join(dir, "a.csv"), "a,b\n1,\"x\n")
	r.expect()
	extend(filepath.Join(dir, "a.csv"), "y\"\n")
	r.expect("1,\"x\ny\"")

	gz := compressed("{}\n")
	put(filepath.Join(dir, "b.gz"), gz[:11])
	r.expect()
	extend(filepath.Join(dir, "b.gz"), gz[11:])
	r.expect("{}")
}

func TestFollowRefusesAnEdit(t *testing.T) {
	text := strings.Repeat("row\n", 2000)
	path := putTemp(t, "f", text+"old\n")
	r := start(t, following(path), nil)
	defer r.close()
	must(r.take(2001))
	check(os.Rename(putTemp(t, "f", text+"new\n"), path))
	_, err := r.take(1)
	wantError(t, err, "was edited")
}

func TestStandardInput(t *testing.T) {
	in, out := io.Pipe()
	config := Config{Paths: []string{"-"}, Stdin: in}
	source := must(New(config))
	go func() { must(io.WriteString(out, "{\"n\":1}\n")) }()
	for row, err := range source.Rows(t.Context(), "-") {
		if err != nil || row.Text != `{"n":1}` {
			t.Errorf("peeked at %+v", row)
		}
		break
	}
	r := must(resume(t, source, nil))
	r.expect(`{"n":1}`)
	source.release(r.positions())
	saved := r.stop()
	check(out.Close())
	if kept := source.streams["-"].blocks; len(kept) != 0 {
		t.Errorf("%d blocks are kept after a commit", len(kept))
	}
	_, err := must(resume(t, source, nil)).take(1)
	wantError(t, err, "can be read only once")

	config.Stdin = strings.NewReader("{\"n\":2}\n")
	finish(t, config, saved, `{"n":2}`) // another process has another stream
}
