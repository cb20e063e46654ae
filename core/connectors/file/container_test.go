package file

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/gust-stream/gust/core/connectors/file/internal/container"
	"github.com/gust-stream/gust/internal/testing/memtest"
)

// zipOf takes the name and the text of each member, and stores them as they are.
func zipOf(members ...string) string {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for member := range slices.Chunk(members, 2) {
		must(io.WriteString(must(w.CreateHeader(&zip.FileHeader{Name: member[0]})), member[1]))
	}
	check(w.Close())
	return data.String()
}

func workbookOf(sheets ...[][]string) string {
	book := excelize.NewFile()
	for i, rows := range sheets {
		name := fmt.Sprint("Sheet", i+1)
		must(book.NewSheet(name))
		for n, row := range rows {
			check(book.SetSheetRow(name, fmt.Sprint("A", n+1), &row))
		}
	}
	return must(book.WriteToBuffer()).String()
}

type parquetPost struct {
	N    string `parquet:"n"`
	Body string `parquet:"body"`
}

func parquetOf(posts ...parquetPost) string {
	var data bytes.Buffer
	check(parquet.Write(&data, posts))
	return data.String()
}

// showParts writes the rows of each source after its name.
func showParts(rows []Row) string {
	var shown []string
	for len(rows) > 0 {
		n := slices.IndexFunc(rows, func(row Row) bool { return row.Source != rows[0].Source })
		if n < 0 {
			n = len(rows)
		}
		shown, rows = append(shown, rows[0].Source+" "+show(rows[:n])), rows[n:]
	}
	return strings.Join(shown, "\n")
}

func TestContainers(t *testing.T) {
	t.Chdir(t.TempDir())
	const likeRows = "x\n2,y\n3,z\n4,w\n5,v\n6,u\n7,t\n8,s\n9,r" // In a CSV file, this would be a stray quote.
	gbk := must(simplifiedchinese.GBK.NewEncoder().String("a;text\n1;话题"))
	put("a.zip", zipOf("data/b.csv", gbk, "data/c.jsonl.gz", compressed("{}\n"), "data/d.tsv.zst", zstdPacked("a\ttext\n2\tx\n"),
		"data/e.json", "", "data/f.js", "x = [\n{}]", "media/g.jpg", "\xff"))
	put("b.xlsx", workbookOf([][]string{{"Export"}, {"a;b;c", "text"}, {"1", likeRows}, {"2", "话题"}}, [][]string{{"```"}, {"sep=;"}}))
	put("c.parquet", parquetOf(parquetPost{"1", "text"}, parquetPost{"2", `"y`}))
	config := Config{Paths: []string{"*"}, Encoding: "gbk", Columns: []string{"text"}, IsHeader: namesText, UsualMembers: []string{"data/*"}}
	want := strings.Join([]string{
		"a.zip/data/b.csv [a|text] 2:1|话题", "a.zip/data/c.jsonl.gz 1:{}", "a.zip/data/d.tsv.zst [a|text] 2:2|x", "a.zip/data/f.js 2:{}",
		"b.xlsx/Sheet1 [a;b;c|text] 3:1|" + likeRows + " 12:2|话题", "b.xlsx/Sheet2 [1] 1:``` 2:sep=;", `c.parquet [n|body] 2:1|text 3:2|"y`,
	}, "\n")

	r := start(t, config, nil)
	if got := showParts(must(r.take(-1))); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if done, total := r.source.Progress(); done != total || total == 0 {
		t.Errorf("progress is %d of %d", done, total)
	}
	finish(t, config, r.stop())
	if got := showParts(readInSteps(t, config, func() int { return 1 })); got != want {
		t.Errorf("resumed: got\n%s", got)
	}

	source := must(New(config))
	names := must(source.Files())
	var looked []Row
	for _, name := range names {
		for row, err := range source.Rows(t.Context(), name) {
			if err != nil || row.Source != name {
				t.Fatalf("%s: got %+v, %v", name, row, err)
			}
			looked = append(looked, row)
		}
	}
	if got := showParts(looked); got != want || len(names) != 8 {
		t.Errorf("%q: looked at\n%s", names, got)
	}
	var errs []error
	for _, err := range source.Rows(t.Context(), "a.zip/media/g.jpg") {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !errors.Is(errs[0], fs.ErrNotExist) {
		t.Errorf("a member that is not chosen: got %v", errs)
	}
}

func TestResumesInAnyPart(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	cells, table := randomTable(random, 600)
	var posts []parquetPost
	for _, row := range cells {
		posts = append(posts, parquetPost{row[0], row[1]})
	}
	posts[300].Body = strings.Repeat("\",\n", MaxRowSize/2)
	page := long(`{"data":[` + strings.Repeat(`{"author":1},`, 600) + `],"p":@,"includes":{"users":[{"id":1}]}}`)
	data := zipOf("a.csv", table, "b.parquet", parquetOf(posts...), "c.json.gz", compressed(page), "d.xlsx", workbookOf(cells))
	config := Config{Paths: []string{putTemp(t, "a.zip", data)}, Lists: testLists}
	want := must(readAll(t, config, nil))
	if len(want) != 4*600-1 || want[900].Fault != faultSize || !strings.HasPrefix(want[901].Text, "301,") || !strings.Contains(want[1200].Text, "users") {
		t.Fatalf("got %d rows", len(want))
	}
	steps := []int{1, 0, 599, 0, 301, 5} // After the first row, a part's last, and the long one.
	got := readInSteps(t, config, func() int {
		steps = append(steps, 1+random.IntN(400))
		n := steps[0]
		steps = steps[1:]
		return n
	})
	if !slices.Equal(got, want) {
		t.Error("the rows differ")
	}
}

func TestAChangedContainerIsRefused(t *testing.T) {
	rows := strings.Repeat("{}\n", 200_000)
	data := zipOf("a.json", "{}", "b.json", rows, "c.json", "{\"c\":1}")
	config := Config{Paths: []string{putTemp(t, "a.zip", data)}, Members: []string{"[ab].json"}}
	r := start(t, config, nil)
	must(r.take(10_000))
	if done, total := r.source.Progress(); done == 0 || done >= total {
		t.Errorf("progress is %d of %d", done, total)
	}
	saved := r.stop()

	for _, changed := range []string{zipOf("a.json", "{}", "b.json", rows+"{}"), data[:9000] + " " + data[9001:], data[:9000]} {
		put(config.Paths[0], changed)
		_, err := readAll(t, config, saved)
		wantError(t, err, "a.zip", "was replaced")
	}

	check(os.Remove(config.Paths[0]))
	config.Paths[0], config.Members = putTemp(t, "moved.zip", data), []string{"b.json"}
	_, err := readAll(t, config, saved)
	wantError(t, err, "moved.zip", "other members")

	config.Members = []string{"[ab].json"}
	r = start(t, config, saved)
	if n := len(must(r.take(-1))); n != 190_001 {
		t.Errorf("got %d rows of the moved archive", n)
	}
	config.Members = nil
	finish(t, config, r.stop(), `{"c":1}`)
}

func TestUnreadableContainers(t *testing.T) {
	data := zipOf("a.json", "{}\n{}\n")
	for _, c := range []struct {
		config     Config
		data, want string
	}{
		{Config{}, data[:50], "f: the zip data is cut short"},
		{Config{}, strings.Replace(data, "{}", "[]", 1), "f/a.json: the zip data is damaged"},
		{Config{Members: []string{"b*"}}, data, `it has "a.json"`},
		{Config{Follow: true}, zipOf("a.json.gz", compressed("{}\n")[:12]), "f/a.json.gz: the gzip data is cut short"},
		{Config{Stdin: strings.NewReader(data), Paths: []string{"-"}}, "", "cannot be read from a pipe: name the file"},
	} {
		path := putTemp(t, "f", c.data)
		age(path, 1)
		c.config.Paths = append(c.config.Paths, path)
		_, err := readAll(t, c.config, nil)
		wantError(t, err, c.want)
		if errors.Is(err, ErrMembers) != (c.config.Members != nil) {
			t.Errorf("%v: wrong about ErrMembers", err)
		}
	}
}

func TestFollowWaitsForAWholeContainer(t *testing.T) {
	dir, data := t.TempDir(), zipOf("a.json", `{"a":1}`, "b.json", `{"b":1}`)
	config := Config{Paths: []string{filepath.Join(dir, "*")}, Follow: true}
	r := start(t, config, nil)
	path := filepath.Join(dir, "a.zip")
	for _, stage := range []string{data[:20], zipOf("a.json", `{"a":1}`), data[:len(data)-1]} {
		put(path, stage)
		r.expect()
	}
	if r.warnings.Len() > 0 {
		t.Error(r.warnings.String())
	}

	// The writer stalls.
	age(path, 1)
	r.expect()
	if !strings.Contains(r.warnings.String(), "cut short") {
		t.Errorf("got the warnings %q", r.warnings.String())
	}
	for _, name := range must(r.source.Files()) {
		for row, err := range r.source.Rows(t.Context(), name) {
			t.Errorf("looked at %+v, %v", row, err)
		}
	}

	r = start(t, config, r.stop())
	put(path, data)
	r.expect()
	r.now = func() time.Time { return time.Now().Add(quietTime) }
	r.watcher.changed.Store(true)
	r.expect(`{"a":1}`, `{"b":1}`)
	age(put(path+".1", data), 1) // a copy
	r.expect()
	finish(t, config, r.stop())
}

type countedCloser struct {
	io.ReadCloser
	open *int
}

func (c countedCloser) Close() error {
	*c.open--
	return c.ReadCloser.Close()
}

func TestPartsAreClosed(t *testing.T) {
	page := long(`{"data":[{},{}],"p":@}`)
	source := must(New(Config{Paths: []string{putTemp(t, "a.zip", zipOf("a.json", page, "b.json", page))}, Lists: testLists}))
	for rows := range 6 {
		must(source.Files())
		parts, open, opened := source.spare.Load().parts, 0, 0
		for i, part := range parts {
			parts[i] = container.Part{Name: part.Name, Open: func() (io.ReadCloser, error) {
				open, opened = open+1, opened+1
				return countedCloser{must(part.Open()), &open}, nil
			}}
		}
		r := must(resume(t, source, nil))
		must(r.take(rows + 1))
		r.close()
		if open != 0 || opened == 0 {
			t.Errorf("after %d rows, %d of %d readers are open", rows+1, open, opened)
		}
	}
}

func TestLookingAtEveryMemberIsLinear(t *testing.T) {
	memtest.Proportional(t, 20, func(n int) func() error {
		var members []string
		for i := range n {
			members = append(members, fmt.Sprintf("%s%d.json", padding[:500], i), "{}")
		}
		source := must(New(Config{Paths: []string{putTemp(t, "a.zip", zipOf(members...))}}))
		return func() error {
			for _, name := range must(source.Files()) {
				for _, err := range source.Rows(t.Context(), name) {
					check(err)
				}
			}
			return nil
		}
	})
}
