package main

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gust-stream/gust/bench/internal/breakouts"
)

// A language is the real posts of one language, and what stories must achieve on them.
type language struct {
	name, code string
	// table is a further file of posts, and column is the column that has their text.
	table, column string
	story         plantedStory

	precision, recall, delay float64
}

var languages = []language{
	{"English", "en", "tweets-gop-debate-2015.csv.gz", "text", englishStory("Quillhaven"), 90, 90, 14},
	{"Chinese", "zh", "weibo-nothing-but-thirty-2020.csv.gz", "微博正文", chineseStory, 85, 90, 28},
}

// withRealPosts runs a benchmark for each language. Real posts may not be
// redistributed, so without them it is reported as not run.
func withRealPosts(name string, run func(*report, workDir, language) error, programs ...string) func(*report) error {
	return inWorkDir(func(r *report, w workDir) error {
		if dataDir() == "" {
			for _, l := range languages {
				r.notRun(name+", "+l.name, "real posts are absent; set GUST_TEST_DATA")
			}
			return nil
		}
		if err := w.build(programs...); err != nil {
			return err
		}
		for _, l := range languages {
			if err := run(r, w, l); err != nil {
				r.broken(name+", "+l.name, err)
			}
		}
		return nil
	})
}

func dataDir() string { return os.Getenv("GUST_TEST_DATA") }

// breakoutsPath returns the language's feed of planted events, from the folder beside the data.
func (l language) breakoutsPath() (string, error) {
	return filepath.Abs(filepath.Join(dataDir(), "..", "breakouts", "breakouts-"+l.code+".jsonl.gz"))
}

func (l language) breakouts() (*breakouts.Feed, error) {
	path, err := l.breakoutsPath()
	if err != nil {
		return nil, err
	}
	return breakouts.Read(path)
}

// texts returns the texts of all its posts.
func (l language) texts() ([]string, error) {
	f, err := l.breakouts()
	if err != nil {
		return nil, err
	}
	list, err := readColumn(filepath.Join(dataDir(), l.table), l.column)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.table, err)
	}
	for _, p := range f.Posts {
		list = append(list, p.Text)
	}
	return list, nil
}

func readColumn(path, name string) (cells []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !slices.Contains(rows[0], name) {
		return nil, fmt.Errorf("there is no column %q", name)
	}
	column := slices.Index(rows[0], name)
	for _, row := range rows[1:] {
		cells = append(cells, row[column])
	}
	return cells, nil
}
