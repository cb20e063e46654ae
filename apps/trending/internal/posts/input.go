package posts

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
)

// Input is the files to read and the rules for reading any row. It does not
// change after Open, so tasks may share it.
type Input struct {
	options Options
	format  file.Format
	schema  *schema
	clock   clock
	source  *file.Source

	found    Findings
	sample   []string
	choices  []choice
	warnings [roles]string
}

// Findings are what a look at the files settled about reading their rows.
type Findings struct {
	Files map[string]traits // by the name in their rows
	Dated bool              // one of the first posts has a time
}

// traits hold for a whole file.
type traits struct {
	Order          order
	Dated, Undated bool // neither, if it had no posts yet
}

// orderOfOrigin returns the order of day and month in the file of which name is
// a rotation: that of posts.csv for posts.csv.1.gz or posts-2024-05-01.csv.
func (f *Findings) orderOfOrigin(name string) order {
	extension := filepath.Ext(strings.TrimSuffix(name, ".gz"))
	for i := len(name) - len(filepath.Base(name)) + 1; i < len(name)-1; i++ {
		if strings.ContainsRune("._-", rune(name[i])) && name[i+1] >= '0' && name[i+1] <= '9' {
			found := cmp.Or(f.Files[name[:i]].Order, f.Files[name[:i]+extension].Order)
			if found != eitherOrder {
				return found
			}
		}
	}
	return eitherOrder
}

// choice is one way of reading, and the files that it applies to.
type choice struct {
	description string
	files       []string
}

// Open checks the options and looks at the first posts of every file, so that
// a mistake is reported before anything is counted. There may be no paths, if
// all rows come from elsewhere. Its errors are ready to be shown.
func Open(ctx context.Context, paths []string, options Options) (*Input, error) {
	in, err := Reopen(paths, options, Findings{Files: map[string]traits{}})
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
		return nil, err
	}
	if err := in.inspect(ctx, names); err != nil {
		return nil, explain(err)
	}
	return in, nil
}

// Reopen returns an input that reads rows as the one with these findings does.
// It opens no file.
func Reopen(paths []string, options Options, found Findings) (*Input, error) {
	in := &Input{options: options, found: found}
	var err error
	if in.format, err = parseFormat(options.Format); err != nil {
		return nil, err
	}
	if in.schema, err = newSchema(&options); err != nil {
		return nil, err
	}
	if in.clock, err = newClock(&options); err != nil {
		return nil, err
	}
	in.source, err = file.New(file.Config{
		Paths: paths, Format: in.format, Encoding: options.Encoding, Follow: options.Follow,
		Columns: in.schema.textNames(), Stdin: options.Stdin,
	})
	if err != nil {
		return nil, explain(err)
	}
	return in, nil
}

func parseFormat(name string) (file.Format, error) {
	switch name = strings.ToLower(name); name {
	case "", "auto":
		return file.Auto, nil
	case "json", "jsonl", "ndjson":
		return file.JSON, nil
	case "csv", "tsv", "lines":
		return file.Format(name), nil
	}
	return "", fmt.Errorf("--format %s is not known: use jsonl, csv, tsv or lines", quote(name))
}

// Spout returns the spout of the files' rows, whose errors name flags.
func (in *Input) Spout() core.SpoutSpec {
	spec := in.source.Spout()
	open := spec.Open
	spec.Open = func(task *core.Task) (core.Spout, error) {
		spout, err := open(task)
		next := spout.Next
		spout.Next = func() error { return explain(next()) }
		return spout, explain(err)
	}
	return spec
}

// Sample returns the text of the first posts.
func (in *Input) Sample() []string { return in.sample }

// Findings returns what Open found.
func (in *Input) Findings() Findings { return in.found }

// Rereadable reports whether all sources are regular files.
func (in *Input) Rereadable() bool { return in.source.RequireFiles() == nil }

// Zone returns the zone of times that have none.
func (in *Input) Zone() *time.Location { return in.clock.zone }

// Progress is [file.Source.Progress].
func (in *Input) Progress() (done, total int64) { return in.source.Progress() }

// Describe says how the files are read, in one line for each layout, and then
// gives any warnings.
func (in *Input) Describe() []string {
	lines := make([]string, len(in.choices))
	for i, c := range in.choices {
		files := c.files[0]
		if len(c.files) > 1 {
			files += fmt.Sprintf(" and %d more", len(c.files)-1)
		}
		lines[i] = files + ": " + c.description
	}
	for _, warning := range in.warnings {
		if warning != "" {
			lines = append(lines, warning)
		}
	}
	return lines
}

const (
	sampleSize = 2000
	// A pipe's rows are kept in memory until the spout has read them, so only
	// so many bytes are looked at.
	pipeLookahead = 64 << 20
)

func (in *Input) inspect(ctx context.Context, names []string) error {
	parser, empty := in.Parser(), len(names) > 0 && !in.options.Follow
	for _, name := range names {
		s := survey{input: in, parser: parser, wanted: max(1, sampleSize-len(in.sample))}
		if err := s.run(ctx, name); err != nil {
			return err
		}
		empty = empty && s.posts == 0 && !s.impatient
		if s.posts == 0 {
			continue
		}
		i := slices.IndexFunc(in.choices, func(c choice) bool { return c.description == s.description })
		if i < 0 {
			i, in.choices = len(in.choices), append(in.choices, choice{description: s.description})
		}
		in.choices[i].files = append(in.choices[i].files, s.name)
	}
	if empty {
		return fmt.Errorf("no posts in %s: there are no rows, or only a header (--format lines reads plain text)", strings.Join(names[:min(len(names), 3)], ", "))
	}
	return nil
}
