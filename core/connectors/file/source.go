package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/text/encoding"
)

// MaxRowSize is the size of the longest row, in bytes of UTF-8. A longer one
// is skipped and reported as a [Row] with a Fault, unless it holds a [List].
const MaxRowSize = 1 << 20

// Format says what a row is.
type Format string

// These are the formats. In a table, the header and the lines above it are not rows.
const (
	Auto  Format = ""      // Auto chooses JSON or a table, by each file's name and first lines.
	Lines Format = "lines" // Lines reads every line that is not blank.
	JSON  Format = "json"  // JSON reads JSON Lines, or the objects of a JSON array.
	CSV   Format = "csv"   // CSV reads a table separated by commas, semicolons, tabs or bars.
	TSV   Format = "tsv"   // TSV reads a table separated by tabs.
)

// Config describes a [Source].
type Config struct {
	// Paths are files, globs (with ** for any depth) or "-" for standard input.
	Paths  []string
	Format Format
	// Encoding is a WHATWG label, such as "gb18030" or "utf-16le". The default is UTF-8.
	Encoding string
	// Follow waits for more rows, new files and rotations instead of ending.
	Follow bool
	// Columns helps to distinguish a table's header from the titles above it. The header is expected to have at
	// least one of these names.
	Columns []string
	// IsHeader, if set, is called with the row that would be a table's header. If it returns false, that row is
	// data, and the columns are named 1, 2, 3 and so on.
	IsHeader func(cells []string) bool
	// ShortAfter names columns after which a row of a table may end. Such a row gets empty cells for the other
	// columns. Any other short row is broken.
	ShortAfter []string
	// Lists says where JSON documents hold their rows.
	Lists []List
	// RowKeys distinguishes a long row from a document. If an object has a string under one of these keys
	// before any list, it is a row, even if it contains lists.
	RowKeys []string
	// Members are globs that choose the members of an archive or the sheets of
	// a workbook. UsualMembers are tried when Members is empty.
	Members, UsualMembers []string
	// Stdin is the reader for the path "-". The default is os.Stdin.
	Stdin io.Reader
}

// A Row is one row of a source. Text is the first field, because scripts written for Storm read the first value.
type Row struct {
	// Text is the row without its line end. It shares memory with the rows around it.
	Text string
	// Source is the file's name, as it was given or matched. For an archive or a workbook, the part's name
	// follows it.
	Source string
	// Line is the line on which the row starts, counted from 1.
	Line int64
	// Layout is the separator followed by the header, for a row of a table. Otherwise it is empty.
	Layout string
	// Fault says why the row is broken, if the source can already tell.
	Fault string
}

// Source is a set of files to read. It is safe for concurrent use.
type Source struct {
	config   Config
	encoding encoding.Encoding // encoding is nil for UTF-8.
	lists    *catalog
	read     atomic.Int64
	size     atomic.Int64

	// spare caches the container that was listed last. Without it, reading each of its parts separately would
	// take quadratic time.
	spare atomic.Pointer[directory]

	// onAccess is nil, except in tests that count file accesses or change files between them.
	onAccess func()
	// onStat is nil, except in tests that choose the inodes of files.
	onStat func(os.FileInfo)

	mu      sync.Mutex
	streams map[string]*stream // streams is keyed by path. A stream outlives the tasks that read it.
	first   []byte             // first holds the positions at the first start, for a rollback with no checkpoint.
}

// New validates the configuration and returns a source. It opens no file.
func New(config Config) (*Source, error) {
	if !slices.Contains([]Format{Auto, Lines, JSON, CSV, TSV}, config.Format) {
		return nil, fmt.Errorf("unknown format %q: use lines, json, csv or tsv", config.Format)
	}
	enc, err := lookupEncoding(config.Encoding)
	if err != nil {
		return nil, err
	}
	lists, err := newCatalog(config.Lists)
	if err != nil {
		return nil, err
	}
	if config.Stdin == nil {
		config.Stdin = os.Stdin
	}
	return &Source{config: config, encoding: enc, lists: lists, streams: map[string]*stream{}}, nil
}

// Progress returns how many of the files' bytes the spout has read in this
// process. The total is zero while it is unknown, as with standard input.
func (s *Source) Progress() (done, total int64) {
	return s.read.Load(), s.size.Load()
}

// Files lists what the paths match now, in reading order, each file once. When
// following, the rotations of a file are read before it, oldest first.
// An archive or a workbook is listed as its chosen parts, such as
// "archive.zip/data/tweets.js" or "book.xlsx/Sheet1".
func (s *Source) Files() ([]string, error) {
	matches, err := s.match(true)
	var names []string
	for _, m := range matches {
		parts, err := s.namesOf(m)
		if err != nil {
			return nil, err
		}
		names = append(names, parts...)
	}
	return names, err
}

// RequireFiles refuses standard input and pipes. Call it before submitting to a
// cluster, where the spout runs in other processes and may move between them.
func (s *Source) RequireFiles() error {
	matches, err := s.match(false)
	if i := slices.IndexFunc(matches, match.isStream); i >= 0 {
		name := matches[i].name
		if name == stdinPath {
			name = "standard input"
		}
		return fmt.Errorf("a cluster's workers cannot read %s: they need a regular file, or Kafka", name)
	}
	return err
}

// Rows reads one of [Source.Files] from its start to its current end. Use it to inspect a file before the
// topology runs. What it reads from standard input or a pipe stays in memory for the spout, and ctx ends the
// wait for more input.
func (s *Source) Rows(ctx context.Context, name string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		arrived := make(chan struct{}, 1)
		in, err := s.peek(name, func() {
			select {
			case arrived <- struct{}{}:
			default:
			}
		})
		if s.config.Follow && errors.As(err, new(incomplete)) {
			return
		} else if err != nil {
			yield(Row{}, err)
			return
		}
		defer s.endPeek(in)
		for {
			var row Row
			err := in.next(&row)
			if errors.Is(err, errWait) {
				select {
				case <-arrived:
					continue
				case <-ctx.Done():
					err = ctx.Err()
				}
			}
			ended := errors.Is(err, io.EOF) || s.config.Follow && in.content != nil && (errors.Is(err, errCutCompressed) || errors.Is(err, errRewritten))
			if ended || !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func (s *Source) peek(name string, wake func()) (*input, error) {
	m, err := s.statFile(name, "")
	if errors.Is(err, syscall.ENOTDIR) {
		m, err = s.statFile(fileOfPart(name), "")
	}
	if err != nil {
		return nil, err
	}
	if m.isStream() {
		return s.openStream(m, position{}, wake)
	}
	text, err := s.openText(m)
	if err != nil {
		return nil, describe(m.name, err)
	}
	in, err := s.newInput(m.name, text, &position{}, false)
	switch {
	case err != nil:
		err = describe(m.name, err)
	case m.name != name && in.parts == nil:
		err = describe(name, syscall.ENOTDIR)
	case m.name != name:
		err = in.parts.keepOnly(name)
	}
	if err != nil {
		closeFile(text.content.file)
	}
	return in, err
}

func (s *Source) endPeek(in *input) {
	in.close()
	if in.parts != nil {
		s.spare.Store(in.parts.directory)
	}
	if in.content != nil {
		closeFile(in.content.file)
	}
}
