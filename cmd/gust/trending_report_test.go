package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportFlags(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	const posts = "time,author,text\n2024-05-01T10:00:00Z,ana,#kites fly\n2024-05-01T10:01:00Z,bo,#kites\n"
	for _, err := range []error{os.WriteFile("posts.csv", []byte(posts), 0o600), os.Symlink("posts.csv", "link.csv"), os.Mkdir("folder.html", 0o700)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	run := func(line string) (printed string, err error) {
		var out strings.Builder
		root := rootCommand()
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs(strings.Fields("trending " + line))
		err = root.Execute()
		return out.String(), err
	}
	for line, want := range map[string]string{
		"posts.csv --report a.html":                               "add --once",
		"absent.csv --once --report a.pdf":                        "must end in .html, .csv or .json",
		"absent.csv --once --report a.html --report none/a.html":  "there is no folder none",
		"absent.csv --once --report folder.html":                  "not a regular file",
		"posts.csv --once --report ./posts.csv":                   "the run reads that file",
		"posts.csv --once --report link.csv":                      "the run reads that file",
		"l*.csv --once --report posts.csv":                        "the run reads that file",
		"*.csv --once --report new.csv":                           "the run reads that file, as *.csv",
		"--keywords posts.csv --once --report posts.csv":          "the run reads that file",
		"posts.csv --once --report-lang zh":                       "needs --report",
		"posts.csv --once --report a.html --report-lang fr":       "must be en or zh",
		"posts.csv --once --report a.html --window all":           "--window: ",
		"posts.csv --once --report a.html -n 101":                 "-n: ",
		"posts.csv --once --report a.html --by stories":           "--by: ",
		"posts.csv --once --report a.html --segment lang:en":      "--segment: ",
		"posts.csv --once --report a.html --stories --by authors": "give one of them",
	} {
		if _, err := run(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 3 {
		t.Errorf("refused runs left %v", left)
	}

	for line, want := range map[string][2]string{
		"--by posts --report-lang zh --report A.HTML": {"1 tag in 2 posts", "帖子最多的话题"},
		"--by posts --report b.Csv":                   {"wrote b.Csv", "#kites fly"},
		"--report c.html --report c.json":             {"wrote c.html: 0 stories and 0 tags", `"stories":{"by":"stories"`},
		"--stories=false --json --report d.json":      {`"topic":"kites"`, `"posts_between":0,"tags":{"by":"rising"`},
	} {
		printed, err := run("posts.csv --once " + line)
		written, _ := os.ReadFile(filepath.Join(dir, line[strings.LastIndex(line, " ")+1:]))
		if err != nil || !strings.Contains(printed, want[0]) || !strings.Contains(string(written), want[1]) {
			t.Errorf("%s: want %q; got %v, and\n%s\n%.500s", line, want, err, printed, written)
		}
	}
}
