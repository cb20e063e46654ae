package posts

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
)

// Input is the files to read and the rules for reading any row. It does not
// change after Open, so tasks may share it.
type Input struct {
	options Options
	format  file.Format
	schema  *schema
	times   dates.Reader // times is a template that each parser copies. It is never used directly.
	source  *file.Source

	found      Findings
	sample     []string
	rules      []topics.Syntax // rules holds the tag syntaxes of the sample's platforms.
	choices    []choice
	topWarning string // topWarning is shown before everything else.
	warnings   []warning

	unseenSegments []string // unseenSegments holds the segment fields that none of the first posts has.
}

// Findings are the decisions about how to read rows that [Open] made by examining the files.
type Findings struct {
	Files map[string]fileTraits // Files is keyed by the rows' Source.
	Dated bool                  // Dated says that one of the first posts has a time.
	// TimeFields have no usual name, but were chosen as they look like times.
	TimeFields []string
	Syntax     topics.Syntax // Syntax is the syntax that most of the first posts have.
	Refusal    string        // Refusal is an error that ends the run, unless the run resumes an earlier one.
}

// fileTraits holds the findings that apply to a whole file.
type fileTraits struct {
	Order          dates.Order
	Dated, Undated bool // Dated and Undated are both false if the file had no posts yet.
	Unread         bool // Unread marks a sheet, or a member of an archive, that holds no posts.
}

// orderOfOrigin returns the order of day and month in the file that name was rotated from. For posts.csv.1.gz
// or posts-2024-05-01.csv, that file is posts.csv.
func (f *Findings) orderOfOrigin(name string) dates.Order {
	extension := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst"))
	for i := len(name) - len(filepath.Base(name)) + 1; i < len(name)-1; i++ {
		if strings.ContainsRune("._-", rune(name[i])) && name[i+1] >= '0' && name[i+1] <= '9' {
			found := cmp.Or(f.Files[name[:i]].Order, f.Files[name[:i]+extension].Order)
			if found != dates.EitherOrder {
				return found
			}
		}
	}
	return dates.EitherOrder
}

// Open checks the options and looks at the first posts of every file, so that
// a mistake is reported before anything is counted. There may be no paths, if
// all rows come from elsewhere. Its errors are ready to be shown.
func Open(ctx context.Context, paths []string, options Options) (*Input, error) {
	in, err := Reopen(paths, options, Findings{Files: map[string]fileTraits{}})
	if err != nil {
		return nil, err
	}
	if options.Shared {
		if err := in.source.RequireFiles(); err != nil {
			return nil, err
		}
	}
	names, err := in.source.Files()
	if err != nil {
		return nil, explain(err)
	}
	if err := in.inspect(ctx, names); err != nil {
		return nil, explain(err)
	}
	return in, nil
}

// Reopen returns an input that reads rows in the same way as the input that made these findings.
// It opens no file.
func Reopen(paths []string, options Options, found Findings) (*Input, error) {
	in := &Input{options: options, found: found}
	var err error
	if in.format, err = parseFormat(options.Format); err != nil {
		return nil, err
	}
	if in.schema, err = newSchema(&options, found.TimeFields); err != nil {
		return nil, err
	}
	if in.times, err = dates.New(options.TimeFormat, options.Year, options.TZ); err != nil {
		return nil, err
	}
	in.source, err = file.New(file.Config{
		Paths: paths, Format: in.format, Encoding: options.Encoding, Follow: options.Follow,
		Columns: in.schema.textNames(), Stdin: options.Stdin, IsHeader: in.isHeader, Lists: in.schema.fileLists(),
		RowKeys: in.schema.rowKeys(), ShortAfter: in.schema.gather(func(p *platform) []string { return p.ShortAfter }),
		Members: options.Members, UsualMembers: in.schema.gather(func(p *platform) []string { return p.Files }),
	})
	if err != nil {
		return nil, explain(err)
	}
	return in, nil
}

func parseFormat(name string) (file.Format, error) {
	name = strings.ToLower(name)
	switch name {
	case "", "auto":
		return file.Auto, nil
	case "json", "jsonl", "ndjson":
		return file.JSON, nil
	case "csv", "tsv", "lines":
		return file.Format(name), nil
	}
	return "", fmt.Errorf("--format %s is not known: use jsonl, csv, tsv or lines", quote(name))
}

// Spout returns the spout of the files' rows, with errors that name the flag to give.
func (in *Input) Spout() core.SpoutSpec {
	spec := in.source.Spout()
	open := spec.Open
	spec.Open = func(task *core.Task) (core.Spout, error) {
		if in.found.Refusal != "" && len(task.Restored()) == 0 {
			return core.Spout{}, core.Fatal(fatalf("%s", in.found.Refusal))
		}
		spout, err := open(task)
		next := spout.Next
		spout.Next = func() error { return explain(next()) }
		return spout, explain(err)
	}
	return spec
}

// Rules returns the tag syntaxes of the first posts' platforms. An empty syntax means that it is chosen post
// by post.
func (in *Input) Rules() []topics.Syntax { return in.rules }

// Findings returns what Open found.
func (in *Input) Findings() Findings { return in.found }

// Rereadable reports whether all sources are regular files.
func (in *Input) Rereadable() bool { return in.source.RequireFiles() == nil }

// Progress is [file.Source.Progress].
func (in *Input) Progress() (done, total int64) { return in.source.Progress() }
