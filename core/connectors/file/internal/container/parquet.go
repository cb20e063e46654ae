package container

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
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

	data    *io.SectionReader
	file    *parquet.File
	next    int          // next is the index of the row group to open next.
	group   parquet.Rows // group is the open group, or nil.
	missing int64        // missing is how many more rows the open group must have.
	batch   []parquet.Row
	unread  []parquet.Row // unread is the part of batch that has not been returned.
}

func openParquet(src source) (_ *parquetRows, err error) {
	defer catchPanic(&err, damagedParquet)
	data, err := src()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(data, data.Size(), &parquet.FileConfig{
		SkipPageIndex:     true,
		SkipBloomFilters:  true,
		CompressionCodecs: []compress.Codec{checkedSnappy{&parquet.Snappy}, checkedZstd{&parquet.Zstd}},
	})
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
		data:    data,
		file:    file,
		batch:   make([]parquet.Row, rowsPerBatch),
	}, nil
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
		if p.group == nil && p.next == len(p.file.RowGroups()) {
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
		if err := p.openGroup(); err != nil {
			return err
		}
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

func (p *parquetRows) openGroup() error {
	for _, chunk := range p.file.Metadata().RowGroups[p.next].Columns {
		if err := checkPageSizes(p.data, &chunk.MetaData); err != nil {
			return err
		}
	}
	group := p.file.RowGroups()[p.next]
	p.next++
	p.group = parquet.NewRowGroupRowReader(checkedGroup{group})
	p.missing = group.NumRows()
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

// damagedParquet does not wrap cause, so that no caller mistakes it for the end of a text.
func damagedParquet(cause error) error {
	if isSystemError(cause) {
		return cause
	}
	return fmt.Errorf("the Parquet file is cut short or damaged (%s): copy or download it again", cause.Error())
}
