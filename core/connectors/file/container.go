package file

// A container is a zip archive, a workbook or a Parquet file. It has one track,
// like any file, but its rows come from its parts.
//
// A container can be read only when it is complete, and it never grows. So a scan identifies it by a short
// summary: its start, its size, and its end, which has the list of its parts. After the first row, its position
// is at the end of that summary, and holds a second position inside the current part.

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/gust-stream/gust/core/connectors/file/internal/container"
)

// ErrMembers is wrapped by the error for an archive or a workbook in which no part is chosen. The error lists
// the parts, and [Config.Members] can choose among them.
var ErrMembers = errors.New("nothing is chosen")

// incomplete is the error for a container whose parts cannot be listed, for example while it is being written.
type incomplete struct{ error }

// summaryEnd is how much of a container's end is in its summary.
const summaryEnd = 256 << 10

func summarise(f *os.File, size int64) io.Reader {
	return io.MultiReader(
		io.NewSectionReader(f, 0, min(size, headSize)),
		strings.NewReader(fmt.Sprintln(size)),
		io.NewSectionReader(f, max(0, size-summaryEnd), min(size, summaryEnd)),
	)
}

// directory lists the chosen parts of one container.
type directory struct {
	parts    []container.Part
	fileStat fileStat
	// head and end are the marks after the first headSize bytes of the container's summary, and at its end.
	head, end mark

	file *os.File // file is the descriptor that the parts read from. It may be replaced.
	read atomic.Int64
}

func (d *directory) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.file.ReadAt(p, offset)
	d.read.Add(int64(n))
	return n, err
}

// directoryOf lists a container's parts. The summary must not have been read yet.
func (s *Source) directoryOf(summary *text) (*directory, error) {
	f := summary.content.file
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	d := &directory{file: f, fileStat: fileStatOf(info)}
	summary.advance(headSize)
	d.head = summary.at
	summary.advance(math.MaxInt64)
	d.end = summary.at
	if err := summary.failure(); err != nil {
		return nil, err
	}
	if spare := s.spare.Swap(nil); spare != nil && spare.fileStat == d.fileStat && spare.end == d.end {
		spare.file = f
		return spare, nil
	}
	d.parts, err = container.Parts(d, summary.content.size, container.Choice{Only: s.config.Members, Prefer: s.config.UsualMembers})
	switch {
	case err == nil || isSystemError(err):
		return d, err
	case errors.As(err, new(*container.ChoiceError)):
		return d, fmt.Errorf("%w: %w", ErrMembers, err)
	}
	return d, incomplete{err}
}

// hasChanged reports whether the file was written since it was listed.
func (d *directory) hasChanged() bool {
	info, err := d.file.Stat()
	return err == nil && !d.fileStat.isUnchanged(fileStatOf(info))
}

// partName returns the name of a part, as in Row.Source.
func partName(file string, part container.Part) string {
	if part.Name == "" {
		return file
	}
	return file + "/" + part.Name
}

// namesOf returns a file's name, or the names of its parts if it is a container. It reports only the errors of
// containers. Other errors appear when the file is read.
func (s *Source) namesOf(m match) ([]string, error) {
	own := []string{m.name}
	if m.isStream() {
		return own, nil
	}
	text, err := s.openText(m)
	if err != nil {
		return own, nil
	}
	defer closeFile(text.content.file)
	if !text.isSummary {
		return own, nil
	}
	d, err := s.directoryOf(text)
	if s.config.Follow && errors.As(err, new(incomplete)) {
		return own, nil
	} else if err != nil {
		return nil, describe(m.name, err)
	}
	names := make([]string, len(d.parts))
	for i, part := range d.parts {
		names[i] = partName(m.name, part)
	}
	s.spare.Store(d)
	return names, nil
}

// fileOfPart returns the prefix of name that is a regular file. If there is none, it returns the whole name.
func fileOfPart(name string) string {
	for i, c := range name {
		if c != filepath.Separator || i == 0 {
			continue
		}
		if info, err := os.Stat(name[:i]); err == nil && info.Mode().IsRegular() {
			return name[:i]
		}
	}
	return name
}
