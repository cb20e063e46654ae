package container

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// rowsPerBatch is how many rows are decoded at once.
	rowsPerBatch = 64
	// maxParquetRow limits a row's text. A small file can repeat a long value without end.
	maxParquetRow = 64 << 20
)

var errLongRow = fmt.Errorf("a row of the Parquet file has more than %d MiB of text: export only the columns that you need", maxParquetRow>>20)

func parquetParts(src source) ([]Part, error) {
	if _, err := openParquet(src); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) {
		rows, err := openParquet(src)
		if err != nil {
			return nil, err
		}
		return &tableReader{rows: rows, damaged: damagedParquet}, nil
	}
	return []Part{{Table: true, Open: open}}, nil
}

// parquetRows gives a header, and then the rows of each row group in turn.
type parquetRows struct {
	columns     []column
	wroteHeader bool
	record      *record

	groups  []parquet.RowGroup // The groups that are not yet open.
	group   parquet.Rows       // The open group, or nil.
	missing int64              // How many more rows the open group must have.
	batch   []parquet.Row
	unread  []parquet.Row // The end of batch.
}

func openParquet(src source) (_ *parquetRows, err error) {
	defer catchPanic(&err, damagedParquet)
	data, err := src()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		// The library has no error value for this case.
		if strings.Contains(err.Error(), "DecryptionConfig") {
			return nil, errors.New("the Parquet file is encrypted: export it without encryption")
		}
		return nil, damagedParquet(err)
	}
	if err := checkCodecs(file.Metadata()); err != nil {
		return nil, err
	}
	root := newField(file.Root(), 0)
	if root.leaves == 0 {
		return nil, errors.New("the Parquet file has no columns")
	}
	return &parquetRows{
		columns: flatten(root, ""),
		record:  newRecord(root.leaves),
		groups:  file.RowGroups(),
		batch:   make([]parquet.Row, rowsPerBatch),
	}, nil
}

func checkCodecs(metadata *format.FileMetaData) error {
	for _, group := range metadata.RowGroups {
		for _, chunk := range group.Columns {
			if chunk.MetaData.Codec == format.LZO {
				return errors.New("the Parquet file is compressed with LZO, which is not supported: export it with Snappy or zstd")
			}
		}
	}
	return nil
}

func (p *parquetRows) writeRow(w *csvWriter) error {
	if !p.wroteHeader {
		p.wroteHeader = true
		for _, c := range p.columns {
			w.cell([]byte(c.name))
		}
		return nil
	}
	for len(p.unread) == 0 {
		if p.group == nil && len(p.groups) == 0 {
			return io.EOF
		}
		if err := p.readBatch(); err != nil {
			return damagedParquet(err)
		}
	}
	row := p.unread[0]
	p.unread = p.unread[1:]
	return p.record.write(w, row, p.columns)
}

// readBatch fills p.unread from the open row group, or moves on to the next group.
func (p *parquetRows) readBatch() error {
	if p.group == nil {
		p.group = parquet.NewRowGroupRowReader(checkedGroup{p.groups[0]})
		p.missing = p.groups[0].NumRows()
		p.groups = p.groups[1:]
	}
	// The last batch's values are valid only while their group is open.
	if p.missing == 0 {
		return p.endGroup()
	}
	n, err := p.group.ReadRows(p.batch[:min(p.missing, rowsPerBatch)])
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if n == 0 {
		return errors.New("a row group has fewer rows than it declares")
	}
	p.missing -= int64(n)
	p.unread = p.batch[:n]
	return nil
}

func (p *parquetRows) endGroup() error {
	if n, _ := p.group.ReadRows(p.batch[:1]); n > 0 {
		return errors.New("a row group has more rows than it declares")
	}
	return p.Close()
}

// Close closes the open row group.
func (p *parquetRows) Close() error {
	group := p.group
	if group == nil {
		return nil
	}
	p.group = nil
	return group.Close()
}

// A checkedGroup has the checksums of its dictionaries verified. The library's row
// reader starts by seeking to row 0, and a seek loads the dictionary with no check.
// The pages are at row 0 already, so these wrappers leave the seek out.
type (
	checkedGroup struct{ parquet.RowGroup }
	checkedChunk struct{ parquet.ColumnChunk }
	checkedPages struct{ parquet.Pages }
)

func (g checkedGroup) ColumnChunks() []parquet.ColumnChunk {
	var chunks []parquet.ColumnChunk
	for _, chunk := range g.RowGroup.ColumnChunks() {
		chunks = append(chunks, checkedChunk{chunk})
	}
	return chunks
}

func (c checkedChunk) Pages() parquet.Pages { return checkedPages{c.ColumnChunk.Pages()} }

func (checkedPages) SeekToRow(int64) error { return nil }

// damagedParquet does not wrap cause, so that no caller takes it for the end of a text.
func damagedParquet(cause error) error {
	if isSystemError(cause) {
		return cause
	}
	return fmt.Errorf("the Parquet file is cut short or damaged (%s): copy or download it again", cause.Error())
}
