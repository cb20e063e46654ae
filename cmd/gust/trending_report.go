package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/cmd/launch"
)

// reportFlags holds --report and what goes with it.
type reportFlags struct {
	paths    []string
	language string
	request  trending.ReportRequest
}

func (f *reportFlags) add(set *pflag.FlagSet) {
	set.StringArrayVar(&f.paths, "report", nil, "with --once, write what happened when to this .html, .csv or .json `file`; repeatable")
	set.StringVar(&f.language, "report-lang", "", "the `language` of the report's own words: en or zh (default that of the posts)")
}

func (f *reportFlags) wanted() bool { return len(f.paths) > 0 }

// completeReport checks the report's flags, and turns on what it needs.
func (r *trendingRun) completeReport(cmd *cobra.Command) error {
	f, c := &r.report, &r.config
	switch {
	case !f.wanted() && f.language != "":
		return errors.New("--report-lang needs --report")
	case !f.wanted():
		return nil
	case c.Cluster:
		return errors.New("--report is for a local run with --once: on a cluster, ask with gust call history")
	case !c.Once:
		return errors.New("--report is written when the sources end: add --once, or ask a run that serves with gust call history")
	case !slices.Contains([]string{"", "en", "zh"}, f.language):
		return fmt.Errorf("--report-lang must be en or zh, not %.40q", f.language)
	}
	for _, path := range f.paths {
		if err := checkReportPath(path, append([]string{c.Keywords, c.BlockList}, c.Sources...)); err != nil {
			return fmt.Errorf("--report %s: %w", path, err)
		}
	}
	f.request = trending.ReportRequest{Window: r.request.Window, At: r.request.At, Segment: r.request.Segment, N: r.request.N}
	if cmd.Flags().Changed("by") {
		f.request.By = r.request.By
		return nil
	}
	c.NoRising = false
	if c.Stories == nil {
		c.Stories = new(true)
	}
	return nil
}

// checkReportPath returns an error if the report cannot be written there, or would overwrite an input.
func checkReportPath(path string, inputs []string) error {
	if !slices.Contains([]string{".html", ".csv", ".json"}, strings.ToLower(filepath.Ext(path))) {
		return errors.New("the name must end in .html, .csv or .json")
	}
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if i := slices.IndexFunc(inputs, func(input string) bool { return reads(input, path, existing) }); i >= 0 {
		return fmt.Errorf("the run reads that file, as %s: give another name", inputs[i])
	}
	file, err := createReport(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s", filepath.Dir(path))
	} else if err != nil {
		return err
	}
	return file.Cleanup()
}

// reads reports whether an input is the file at path, under any name, or is a glob that would match it in the next run.
func reads(input, path string, existing fs.FileInfo) bool {
	pattern, _ := filepath.Abs(input)
	absolute, _ := filepath.Abs(path)
	if matches, _ := doublestar.PathMatch(pattern, absolute); matches {
		return true
	}
	if existing == nil {
		return false
	}
	if input == "-" {
		stdin, err := os.Stdin.Stat()
		return err == nil && os.SameFile(stdin, existing)
	}
	names, _ := doublestar.FilepathGlob(input)
	return slices.ContainsFunc(append(names, input), func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && os.SameFile(info, existing)
	})
}

// createReport returns a hidden file that replaces the path, or its link's target, when it is complete.
func createReport(path string) (*renameio.PendingFile, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write it: %w", failure.Err)
	}
	return file, err
}

func (r *trendingRun) writeReports(cmd *cobra.Command, running *launch.Running) error {
	var done, total atomic.Int64
	stopBar := showSteps("Writing the report", func() (int64, int64) { return done.Load(), total.Load() })
	report, err := r.app.Report(cmd.Context(), running, r.report.request, func(steps, of int64) {
		total.Store(of)
		done.Store(steps)
	})
	stopBar()
	if err != nil {
		return err
	}
	writers := map[string]func(io.Writer) error{
		".html": func(w io.Writer) error { return report.WriteHTML(w, r.report.language) },
		".csv":  report.WriteCSV,
		".json": report.WriteJSON,
	}
	for _, path := range r.report.paths {
		if err := writeWhole(path, writers[strings.ToLower(filepath.Ext(path))]); err != nil {
			return fmt.Errorf("--report %s: %w", path, err)
		}
		say(cmd.ErrOrStderr(), "wrote "+path+": "+report.Summary())
	}
	return nil
}

func writeWhole(path string, write func(io.Writer) error) error {
	file, err := createReport(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	buffered := bufio.NewWriter(file)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
