package file

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

// show writes each row as line:text, with cells joined by bars and "!" for a broken row.
func show(rows []Row) string {
	var table Table
	var shown []string
	for _, row := range rows {
		text := row.Text
		if cells, err := table.Split(&row); err == nil {
			text = strings.Join(cells, "|")
		} else if row.Layout != "" || row.Fault != "" {
			text = "!"
		}
		shown = append(shown, fmt.Sprintf("%d:%s", row.Line, text))
	}
	if len(table.Columns()) > 0 {
		return "[" + strings.Join(table.Columns(), "|") + "] " + strings.Join(shown, " ")
	}
	return strings.Join(shown, " ")
}

var layouts = []struct{ name, text, want string }{
	{"plain", "a,text\n1,x\n2,y\n", "[a|text] 2:1|x 3:2|y"},
	{"BOM and CRLF", "\uFEFF\"a\",text\r\n1,x\r\n", "[a|text] 2:1|x"},
	{"CR", "a,text\r1,x\r2,\"y\rz\"\r", "[a|text] 2:1|x 3:2|y\rz"},
	{"CR, with LF in a cell", "a,text\r1,\"y\nz\"\r2,x\r", "[a|text] 2:1|y\nz 3:2|x"},
	{"no last line end", "a,text\n1,x", "[a|text] 2:1|x"},
	{"semicolons", "a;text\n1,5;x, y\n2,5;z, w\n", "[a|text] 2:1,5|x, y 3:2,5|z, w"},
	{"bars", "a|b\n1|x\n", "[a|b] 2:1|x"},
	{"Excel's tip", "sep=;\na,b;c\n1,2;3\n", "[a,b|c] 3:1,2|3"},
	{"titles", "Export\nMade on 1 May, by me\n\na,b,text\n1,2,x\n3,4,y\n", "[a|b|text] 5:1|2|x 6:3|4|y"},
	{"padded notes", "Export,,\nText,all,\n,,\na,b,text\n1,2,x\n3,4,y\n", "[a|b|text] 5:1|2|x 6:3|4|y"},
	{"wide notes", "Made,1 May\nBy,me\na,text\n1,x\n", "[a|text] 4:1|x"},
	{"a value like a name", "a,kind\n1,text\n", "[a|kind] 2:1|text"},
	{"rows wider than the header", "a,text\n1,x, y\n2,z, w\n3,v\n", "[a|text] 2:! 3:! 4:3|v"},
	{"mostly wider rows", "a,text\nana,x\nben,y, z\ncy,v, w\n", "[a|text] 2:ana|x 3:! 4:!"},
	{"comment", "# a, b, c\na,b,c\n1,2,3\n", "[a|b|c] 3:1|2|3"},
	{"group row", "who,,what\na,b,text\n1,2,x\n", "[a|b|text] 3:1|2|x"},
	{"unnamed index", ",text\n0,x\n1,text\n", "[|text] 2:0|x 3:1|text"},
	{"one column", "text\nx\n\"y, z\"\n", "[text] 2:x 3:y, z"},
	{"empty rows", "a,text\n\n1,x\n,\n  \n\"\",\"\"\n2,y\n\n", "[a|text] 3:1|x 7:2|y"},
	{"joined files", "a,text\n1,x\n\uFEFFa,text\n2,y\n", "[a|text] 2:1|x 4:2|y"},
	{"spaces", "a, text\n1, \"x, y\" \n", "[a|text] 2:1|x, y"},
	{"separator after rows", "a,text\n1,x,\n2,y,\n", "[a|text] 2:1|x 3:2|y"},
	{"separator after header", "a,text,\n1,x\n", "[a|text] 2:1|x"},
	{"wrong widths", "a,text\n1,x\n2\n3,y,z\n4,w\n", "[a|text] 2:1|x 3:! 4:! 5:4|w"},
	{"multi-line cells", "a,text\n\"1\n\",\"x\n\n\"\"y\"\", z\"\n2,w\n", "[a|text] 2:1\n|x\n\n\"y\", z 6:2|w"},
	{"bare quotes", "a,text\n1,5\" tall\n2,\"Hi\" she said\n", "[a|text] 2:1|5\" tall 3:2|\"Hi\" she said"},
	{"stray quote", "a,text\n1,\"x\n2,y\n", "[a|text] 2:! 3:2|y"},
	{"stray quote before a quoted cell", "a,text\n1,\"x\n2,y\n3,\"z, w\"\n", "[a|text] 2:! 3:2|y 4:3|z, w"},
	{"stray quote closed in another column", "a,text,b\n1,\"x,1\n2,y,2\"\n", "[a|text|b] 2:! 3:2|y|2\""},
	{"stray quotes that pair up", "a,b,text\n1,1,\"x\n2,2,y\n3,3,z\n4,4,5\"\n", "[a|b|text] 2:! 3:2|2|y 4:3|3|z 5:4|4|5\""},
	{"TSV without quoting", "a\ttext\n1\t\"x\n2\t\"y\" z\n", "[a|text] 2:1|\"x 3:2|\"y\" z"},
	{"cut in a cell", "a,text\n1,x\n2,\"y\nz", "[a|text] 2:1|x 3:!"},
	{"JSON Lines", "\n{\"a\":1}\n\n{\"a\":2}\n{\"a\"", `2:{"a":1} 4:{"a":2} 5:!`},
	{"pasted", "```jsonl\n// a note\n{\"a\":1}\n{\"a\":2}\n{}\n```\n", `3:{"a":1} 4:{"a":2} 5:{}`},
	{"JSON array", "[{\"a\":\"}\\\"\"},\n {\"b\":{\n}}]", "1:{\"a\":\"}\\\"\"} 2:{\"b\":{\n}}"},
	{"indented JSON", "{\n \"a\": 1\n}\n{\n \"a\"", "1:{\n \"a\": 1\n} 4:!"},
	{"header only", "a,text\n", ""},
	{"empty", "", ""},
}

// pause is an empty reader that reports when it is reached, and ends when it is released.
type pause struct{ reached, released chan struct{} }

func (p pause) Read([]byte) (int, error) {
	close(p.reached)
	<-p.released
	return 0, io.EOF
}

// readWithPause reads a text from a pipe whose writer stops after some bytes,
// until the reader has done all that it can with them.
func readWithPause(t *testing.T, config Config, text string, bytes int) ([]Row, error) {
	p := pause{make(chan struct{}), make(chan struct{})}
	config.Paths = []string{"-"}
	config.Stdin = io.MultiReader(strings.NewReader(text[:bytes]), p, strings.NewReader(text[bytes:]))
	r := start(t, config, nil)
	defer r.close()
	var rows []Row
	takeReady := func() {
		for row := (Row{}); r.next(&row) == nil; row = (Row{}) {
			rows = append(rows, row)
		}
	}
	takeReady() // The first call starts to read the pipe.
	<-p.reached
	takeReady()
	close(p.released)
	rest, err := r.take(-1)
	return append(rows, rest...), err
}

// wantRows checks how a text is read from a file, a compressed file, a pipe that
// gives one byte at a time, and a pipe that pauses at any one place.
func wantRows(t *testing.T, config Config, text, want string) {
	t.Helper()
	config.Stdin = iotest.OneByteReader(strings.NewReader(text))
	for how, path := range map[string]string{"file": putTemp(t, "rows", text), "compressed file": putTemp(t, "rows", compressed(text)), "slow pipe": "-"} {
		config.Paths = []string{path}
		if rows, err := readAll(t, config, nil); err != nil || show(rows) != want {
			t.Errorf("%q as a %s: got %q, %v\nwant %q", text, how, show(rows), err, want)
		}
	}
	for bytes := range len(text) + 1 {
		if rows, err := readWithPause(t, config, text, bytes); err != nil || show(rows) != want {
			t.Errorf("a pause after %q: got %q, %v\nwant %q", text[:bytes], show(rows), err, want)
		}
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range layouts {
		t.Run(c.name, func(t *testing.T) { wantRows(t, Config{Columns: []string{"Text"}}, c.text, c.want) })
	}
}

// A short head gives the least evidence of a layout, so every order of up to four rows is tried.
func TestRowsOfTheWrongWidthAreBrokenInAnyOrder(t *testing.T) {
	kinds := map[string]string{"1,x": "1|x", "2": "!", "3,y,z": "!"}
	var try func(text, want string, line int)
	try = func(text, want string, line int) {
		for row, shown := range kinds {
			text, want := text+row+"\n", fmt.Sprintf("%s %d:%s", want, line, shown)
			wantRows(t, Config{Columns: []string{"text"}}, text, want)
			if line < 5 {
				try(text, want, line+1)
			}
		}
	}
	try("a,text\n", "[a|text]", 2)
}

func randomTable(random *rand.Rand, rows int) (cells [][]string, text string) {
	parts := []string{"word", "话题", ", ", "\n", `"`, ";", strings.Repeat("long", 40)}
	var out strings.Builder
	w := csv.NewWriter(&out)
	check(w.Write([]string{"n", "text", "more"}))
	for n := range rows {
		row := []string{fmt.Sprint(n), "", ""}
		for range random.IntN(12) {
			row[1+random.IntN(2)] += parts[random.IntN(len(parts))]
		}
		check(w.Write(row))
		cells = append(cells, row)
	}
	w.Flush()
	return cells, out.String()
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	want, text := randomTable(rand.New(rand.NewPCG(1, 2)), 20_000)
	rows := must(readAll(t, Config{Paths: []string{putTemp(t, "t.csv", text)}}, nil))
	if len(rows) != len(want) {
		t.Fatalf("got %d rows; want %d", len(rows), len(want))
	}
	var table Table
	for i := range rows {
		if got, err := table.Split(&rows[i]); err != nil || !slices.Equal(got, want[i]) {
			t.Fatalf("got %q, %v; want %q", got, err, want[i])
		}
	}
	if table.Index("TEXT") != 1 || table.Index("absent") != -1 {
		t.Errorf("wrong index in %q", table.Columns())
	}
}

func TestRowSizeLimit(t *testing.T) {
	longest := strings.Repeat("x", MaxRowSize)
	text := "a\n" + longest + "\r\n" + longest + "x\n" + strings.Repeat(longest, 5) + "\nb\n"
	rows := must(readAll(t, Config{Paths: []string{putTemp(t, "f", text)}, Format: Lines}, nil))
	if got := strings.ReplaceAll(show(rows), longest, "longest"); got != "1:a 2:longest 3:! 4:! 5:b" {
		t.Errorf("got %.200q", got)
	}

	text = "a,b\n1,\"stray\n" + strings.Repeat("3\n4,row\n", MaxRowSize/4)
	rows = must(readAll(t, Config{Paths: []string{putTemp(t, "f", text)}}, nil))
	if len(rows) != 1+MaxRowSize/2 {
		t.Errorf("a stray quote left %d rows", len(rows))
	}
}

func TestALongRowIsNotGathered(t *testing.T) {
	reading := func(n int) func() error {
		path := putTemp(t, "f", strings.Repeat("x", n)+"\nb\n")
		return func() error { _, err := readAll(t, Config{Paths: []string{path}, Format: Lines}, nil); return err }
	}
	memtest.Proportional(t, MaxRowSize/10, reading)
	long := reading(16 * MaxRowSize) // The row passes through the blocks. Collecting it would copy it again.
	memtest.Within(t, 24*MaxRowSize, func() { must(0, long()) })
}

func TestEncodings(t *testing.T) {
	text := "a,text\n" + strings.Repeat("1,话题\uFFFD\n", 30_000)
	for name, encoded := range map[string]string{
		"gb18030":  must(simplifiedchinese.GB18030.NewEncoder().String(text)),
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		paths := []string{putTemp(t, "f.csv", encoded)}
		rows, err := readAll(t, Config{Paths: paths, Encoding: name}, nil)
		if err != nil || len(rows) != 30_000 || rows[29_999].Text != "1,话题\uFFFD" || rows[0].Layout != ",a,text" {
			t.Errorf("%s: got %d rows, %v", name, len(rows), err)
		}
		if _, err := readAll(t, Config{Paths: paths}, nil); !errors.Is(err, ErrEncoding) {
			t.Errorf("%s as UTF-8: got %v", name, err)
		}
	}
}

func TestPrivateUseCharactersAreValidGBK(t *testing.T) {
	rows, err := readAll(t, Config{Paths: []string{putTemp(t, "f", "a\xa3\xa1\xaa\xa1b\n")}, Format: Lines, Encoding: "gbk"}, nil)
	if err != nil || len(rows) != 1 || !strings.HasPrefix(rows[0].Text, "a！") || !strings.HasSuffix(rows[0].Text, "b") {
		t.Errorf("got %+v, %v", rows, err)
	}
}

func TestUnreadableFiles(t *testing.T) {
	long := compressed(strings.Repeat("row\n", 1000))
	for _, c := range []struct{ text, encoding, want string }{
		{"a\nb\nc\xe9d\n", "", "f:3: wrong encoding: the bytes are not UTF-8"},
		{"a\n\xff\xff\n", "gbk", "f:2: wrong encoding: the bytes are not gbk"},
		{"a\n\x81\x20\n", "gb18030", "f:2: wrong encoding"},
		{long[:len(long)-12], "", "f: the gzip data is cut short"},
		{long[:len(long)-1], "", "f: the gzip data is cut short"},
		{long[:5], "", "f: the gzip data is cut short"},
		{long[:len(long)-8] + "12345678", "", "f: the gzip data is damaged"},
		{"PK\x03\x04", "", "f: the zip data is cut short"},
	} {
		_, err := readAll(t, Config{Paths: []string{putTemp(t, "f", c.text)}, Format: Lines, Encoding: c.encoding}, nil)
		wantError(t, err, c.want)
	}
}

func TestPaths(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.txt", "a.txt", "[c].log", ".hidden.txt"} {
		put(filepath.Join(dir, name), name+"\n")
	}
	t.Chdir(dir)
	r := start(t, Config{Paths: []string{"[c].log", "**/*.txt", "./a.txt"}, Format: Lines}, nil)
	defer r.close()
	if got := texts(must(r.take(-1))); !slices.Equal(got, []string{"[c].log", "a.txt", "b.txt"}) {
		t.Errorf("got %q", got)
	}
	if done, total := r.source.Progress(); done != 20 || total != 20 {
		t.Errorf("progress is %d of %d; want 20 of 20", done, total)
	}
	for path, want := range map[string]string{"*.csv": "no file matches *.csv", "x": "x: no such file", ".": "is a folder"} {
		_, err := readAll(t, Config{Paths: []string{path}}, nil)
		wantError(t, err, want)
	}
}

// FuzzRows checks that any bytes can be read, and that stopping after any row
// changes nothing.
func FuzzRows(f *testing.F) {
	for i, c := range slices.Concat(layouts, headlessTables, scripts) {
		f.Add(c.text, uint8(1), i >= len(layouts))
	}
	path := filepath.Join(f.TempDir(), "rows")
	f.Fuzz(func(t *testing.T, text string, stopAfter uint8, asks bool) {
		config := Config{Paths: []string{put(path, text)}, Columns: []string{"text"}}
		if asks {
			config.IsHeader, config.Lists = namesText, testLists
		}
		want, err := readAll(t, config, nil)
		if err != nil {
			return
		}
		r := start(t, config, nil)
		got := must(r.take(int(stopAfter)))
		rest, err := readAll(t, config, r.stop())
		got = append(got, rest...)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v\nwant %q", show(got), err, show(want))
		}
		show(want)
	})
}
