package file

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The positions in testdata were saved by the program that wrote version 1,
// after 20,000 rows of the files that this test makes.
func TestVersion1Resumes(t *testing.T) {
	var rows []string
	for i := range 30_000 {
		rows = append(rows, fmt.Sprintf("%d,话题", i))
	}
	const header = "n,text\n"
	text := header + strings.Join(rows, "\n") + "\n"
	putAt := func(minute int64, path, text string) {
		when := time.Unix(1_700_000_000+60*minute, 0)
		check(os.Chtimes(put(path, text), when, when))
	}
	for name, c := range map[string]struct {
		change func(path string)
		more   []string
	}{
		"unchanged": {func(string) {}, nil},
		"grown":     {func(path string) { extend(path, "1,a\n") }, []string{"1,a"}},
		"rotated": {func(path string) {
			check(os.Rename(path+".1.gz", path+".3.gz"))
			putAt(2, path+".2.gz", compressed(text+"1,a\n"))
			putAt(3, path+".1", header+"2,b\n")
			putAt(4, path, header+"3,c\n")
		}, []string{"1,a", "2,b", "3,c"}},
		"rotated with dates": {func(path string) {
			stem := strings.TrimSuffix(path, ".csv")
			check(os.Rename(path, stem+"-2024-05-01.csv"))
			putAt(3, stem+"-2024-05-02.csv", header+"2,b\n")
			putAt(4, path, header+"3,c\n")
		}, []string{"2,b", "3,c"}},
		"being copied": {func(path string) {
			check(os.Rename(path+".1.gz", path+".2.gz"))
			putAt(2, path+".1", text[:len(text)/2])
		}, nil},
	} {
		for glob, fixture := range map[string]string{"": "positions-v1.json", "*": "positions-v1-glob.json"} {
			t.Run(name+glob, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "p.csv")
				putAt(0, path+".1.gz", compressed(header+"-1,old\n"))
				putAt(1, path, text)
				saved := bytes.ReplaceAll(must(os.ReadFile("testdata/"+fixture)), []byte("/FOLDER"), []byte(filepath.Dir(path)))
				c.change(path)
				var want []string
				if glob != "" { // The reader had not reached that file yet.
					want = []string{"-1,old"}
				}
				want = append(append(want, rows[20_000:]...), c.more...)

				config := Config{Paths: []string{path + glob}, Follow: true}
				r := start(t, config, saved)
				r.expectInOrder(want...)
				extend(path, "9,z\n")
				finish(t, config, r.stop(), "9,z")
			})
		}
	}
}

// These positions were saved by the program that wrote version 2, after all but two rows.
func TestVersion2Resumes(t *testing.T) {
	dir := t.TempDir()
	put(dir+"/a.csv.gz", compressed("n,text\n"+strings.Repeat("1,话题\n", 3000))+compressed("2,more\n"))
	put(dir+"/b.json", "[\n"+strings.Repeat("{\"a\":1},\n", 3000)+"{\"a\":2}]")
	saved := bytes.ReplaceAll(must(os.ReadFile("testdata/positions-v2.json")), []byte("/FOLDER"), []byte(dir))
	finish(t, Config{Paths: []string{dir + "/*"}, Lists: testLists, IsHeader: namesText}, saved, "2,more", `{"a":1}`, `{"a":2}`)
}

func TestLaterVersionIsRefused(t *testing.T) {
	_, err := resume(t, must(New(linesOf(putTemp(t, "f", "")))), []byte(`{"version":4}`))
	wantError(t, err, "have version 4")
}

func TestMarksJoin(t *testing.T) {
	first, second := []byte("a,b\n"), []byte("1,话题")
	if got, want := (mark{}).after(first).join(mark{}.after(second)), (mark{}).after(first).after(second); got != want {
		t.Errorf("got %v; want %v", got, want)
	}
}
