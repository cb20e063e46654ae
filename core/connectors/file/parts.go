package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/gust-stream/gust/core/connectors/file/internal/container"
)

// partPosition is how far a container was read.
type partPosition struct {
	Index int  `json:"index"` // Index is the number of parts that were read to their end.
	Names mark `json:"names"` // Names is a checksum of their names, and of the next part's if it has started.
	bookmark
}

// partReader reads the parts of a container, one after another.
type partReader struct {
	*directory
	source  *Source
	name    string
	limit   int // The reader stops before the part with the index limit.
	started bool

	index   int
	names   mark     // names is a checksum of the names of the parts before index.
	from    bookmark // from is where to open the part at index.
	current *input   // current is nil between two parts.
	text    *text    // text is the text that current reads.
}

// newContainerInput is newInput for a container.
func (s *Source) newContainerInput(name string, summary *text, from *position) (*input, error) {
	if !from.Started {
		if _, err := summary.seek(from, false); err != nil {
			return nil, err
		}
	}
	d, err := s.directoryOf(summary)
	if d != nil && from.Started && d.end != from.At {
		return nil, errRewritten
	} else if err != nil {
		return nil, err
	}
	d.read.Store(0)
	r := &partReader{directory: d, source: s, name: name, limit: len(d.parts), started: from.Started}
	for r.index < min(from.Part.Index, r.limit) {
		r.finishPart()
	}
	r.from = from.Part.bookmark
	if r.index != from.Part.Index || r.from.Started && r.index == r.limit || r.position().Names != from.Part.Names {
		return nil, errors.New("other members or sheets of it were read before: choose the same ones, or start again with empty state")
	}
	return &input{name: name, content: summary.content, parts: r}, nil
}

// keepOnly limits a new reader to the part with this name.
func (r *partReader) keepOnly(name string) error {
	r.index = slices.IndexFunc(r.parts, func(part container.Part) bool { return r.name+"/"+part.Name == name })
	r.limit = r.index + 1
	if r.index < 0 {
		return fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return nil
}

func (r *partReader) next(row *Row) error {
	for r.index < r.limit {
		var err error
		if r.current == nil {
			err = r.openPart()
		}
		if err == nil {
			err = r.current.next(row)
		}
		if err == nil {
			r.started = true
			return nil
		}
		if r.current == nil || !errors.Is(err, io.EOF) {
			return r.explain(err)
		}
		r.finishPart()
	}
	return io.EOF
}

// explain converts a part's error, so that the caller does not try to fix it by waiting or by another scan.
func (r *partReader) explain(err error) error {
	switch {
	case r.hasChanged():
		return errRewritten
	case errors.Is(err, errRewritten):
		return fmt.Errorf("%s was replaced: it does not begin with the rows that were read before; put the old file back, or start again with empty state", partName(r.name, r.parts[r.index]))
	case errors.Is(err, errCutCompressed), errors.Is(err, io.EOF):
		return errors.New(err.Error())
	}
	return err
}

func (r *partReader) openPart() error {
	part := r.parts[r.index]
	name := partName(r.name, part)
	partText, err := r.source.textOfPart(part)
	if err != nil {
		return describe(name, err)
	}
	in, err := r.source.newInput(name, partText, &position{bookmark: r.from}, false)
	if err != nil {
		partText.close()
		if errors.Is(err, errRewritten) && partText.end != nil && !errors.Is(partText.end, io.EOF) {
			err = partText.end // The part is damaged before the position.
		}
		return describe(name, err)
	}
	in.reread = func(int64) (*text, error) { return r.source.textOfPart(part) }
	if part.Table {
		in.table, in.UTF8Score = sheetTable, fullUTF8Score // No other encoding can apply, so bad bytes break only their row.
		if part.Name == "" || extension(part.Name) == ".parquet" {
			in.table = parquetTable
		}
	}
	r.current, r.text = in, partText
	return nil
}

func (s *Source) textOfPart(part container.Part) (*text, error) {
	raw, err := part.Open()
	if err != nil {
		return nil, err
	}
	if part.Table {
		return &text{source: raw, closer: raw}, nil
	}
	return &text{source: decode(decompressStream(raw), s.encoding), closer: raw}, nil
}

func (r *partReader) finishPart() {
	r.close()
	r.names = r.withName()
	r.from = bookmark{}
	r.index++
}

func (r *partReader) withName() mark { return r.names.after([]byte(r.parts[r.index].Name + "\x00")) }

func (r *partReader) close() {
	if r.current != nil {
		r.current.close()
		r.text.close()
		r.current, r.text = nil, nil
	}
}

func (r *partReader) position() partPosition {
	p := partPosition{Index: r.index, Names: r.names, bookmark: r.from}
	if r.current != nil && r.current.Started {
		p.bookmark = r.current.bookmark()
	}
	if p.Started {
		p.Names = r.withName()
	}
	return p
}

func (r *partReader) record(p *position) {
	p.Head = r.head
	if r.started {
		p.At = r.end
		p.Started = true
		p.Part = r.position()
		p.Line = p.Part.Line
	}
}

// progress returns how many of the file's bytes count as read. A workbook is
// read whole when it is opened, and an archive may have members that are not
// chosen, so finished parts count too.
func (r *partReader) progress() int64 {
	byParts := r.fileStat.Size * int64(r.index) / int64(len(r.parts))
	return min(r.fileStat.Size, max(byParts, r.read.Load()))
}
