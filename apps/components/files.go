package components

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
)

type rowOptions struct {
	Format   string `oneof:"lines,json,csv,tsv" doc:"what a row is; by default, what the parser that follows reads, or else lines"`
	Encoding string `doc:"the text's encoding, such as gb18030 or windows-1252; by default UTF-8"`
}

type fileSourceOptions struct {
	Path   []string `required:"true" doc:"files or globs, plain or gzipped"`
	Follow bool     `doc:"wait for more rows, new files and rotations instead of ending"`
	rowOptions
}

func stdin(o rowOptions, at *registry.Site) (core.SpoutSpec, error) {
	for _, c := range at.Spec.Components {
		if c.Class == stdinClass && c.ID != at.ID {
			return core.SpoutSpec{}, fmt.Errorf("%q reads standard input too, so each would get a part: use one spout, and subscribe several bolts to it", c.ID)
		}
	}
	return fileSource(fileSourceOptions{Path: []string{"-"}, rowOptions: o}, at)
}

func fileSource(o fileSourceOptions, at *registry.Site) (core.SpoutSpec, error) {
	format, columns := wantedRows(at)
	source, err := file.New(file.Config{
		Paths: o.Path, Follow: o.Follow, Encoding: o.Encoding, Format: cmp.Or(file.Format(o.Format), format), Columns: columns,
	})
	if err != nil {
		return core.SpoutSpec{}, err
	}
	return source.Spout(), nil
}

// wantedRows returns the format and the columns that the parser after a source expects. The source needs them,
// because only it can find a header, or the end of a row of several lines.
func wantedRows(at *registry.Site) (format file.Format, columns []string) {
	for _, c := range at.Spec.Components {
		if len(c.Args) == 0 || !slices.ContainsFunc(c.Inputs, func(in spec.Input) bool { return in.Source == at.ID }) {
			continue
		}
		switch input := optionOf(&c, "input"); {
		case input.Exists() && input.Str != "text":
		case c.Class == jsonClass:
			return file.JSON, nil
		case c.Class == csvClass && !optionOf(&c, "columns").Exists():
			return file.CSV, leaves(optionOf(&c, "fields"))
		}
	}
	return file.Lines, nil
}

type printOptions struct {
	Format string   `oneof:"json,csv,tsv,lines" doc:"by default JSON Lines, unless a file's name ends in .csv or .tsv; lines takes one field"`
	Fields []string `doc:"what a row holds; by default, the input's fields"`
}

type fileSinkOptions struct {
	Path string `required:"true" doc:"the first task's file; others add their number to its name"`
	printOptions
}

func stdout(o printOptions, at *registry.Site) (core.BoltSpec, error) {
	return fileSink(fileSinkOptions{"-", o}, at)
}

func fileSink(o fileSinkOptions, at *registry.Site) (core.BoltSpec, error) {
	fields, err := chosen(at, o.Fields)
	if err == nil && file.Format(o.Format) == file.Lines && len(fields) > 1 {
		err = optionError("format", `lines takes one field, not %q: name it in "fields"`, fields)
	}
	return file.Sink(file.SinkConfig{Path: o.Path, Format: file.Format(o.Format), Fields: named(fields)}), cmp.Or(err, needOwnFile(o.Path, at))
}

// needOwnFile keeps a sink from feeding a source, or mixing its rows with another sink's.
func needOwnFile(path string, at *registry.Site) error {
	for _, c := range at.Spec.Components {
		if path == "-" || c.ID == at.ID {
			continue
		}
		for _, other := range leaves(optionOf(&c, "path")) {
			same := absolute(other) == absolute(path)
			matches, _ := doublestar.PathMatch(absolute(other), absolute(path))
			if c.Class == fileSinkClass && same {
				return optionError("path", "%q writes %s too: give one sink both inputs, or each its own file", c.ID, path)
			} else if c.Class == fileSourceClass && (same || matches) {
				return optionError("path", "%q would read %s as input: write it elsewhere", c.ID, path)
			}
		}
	}
	return nil
}

func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}
