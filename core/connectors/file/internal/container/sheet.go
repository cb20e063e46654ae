package container

import (
	"errors"
	"fmt"
	"io"

	"github.com/xuri/excelize/v2"
)

// sheetRows gives a sheet's rows from row 1 to the last one with a value.
type sheetRows struct {
	layout
	book   *workbook
	values *excelize.Rows
	row    int // row is the number of the last row that was written.
}

func (w *workbook) openSheet(s sheet) (io.ReadCloser, error) {
	whole, err := w.scanLayout(s, func(*layout) bool { return false })
	if err != nil {
		return nil, err
	}
	values, err := w.file.Rows(s.name)
	if err != nil {
		return nil, damagedWorkbook(err)
	}
	return &tableReader{rows: &sheetRows{layout: whole, book: w, values: values}, damaged: damagedWorkbook}, nil
}

func (s *sheetRows) writeRow(w *csvWriter) error {
	if s.row == len(s.rows) {
		return io.EOF
	}
	kinds := s.rows[s.row]
	s.row++
	values, err := s.nextValues()
	if err != nil {
		return damagedWorkbook(fmt.Errorf("at row %d: %w", s.row, err))
	}
	for i := range s.width {
		switch {
		case i >= len(kinds) || i >= len(values):
			w.cell(nil)
		case kinds[i] == kindFormula:
			w.cell([]byte(unescape(s.formulas[position{row: s.row, column: i + 1}])))
		default:
			w.cell([]byte(cellText(values[i], kinds[i], s.book.date1904)))
		}
	}
	return nil
}

func (s *sheetRows) nextValues() ([]string, error) {
	if !s.values.Next() {
		return nil, errors.New("the row is missing")
	}
	values, err := s.values.Columns()
	if err != nil {
		return nil, err
	}
	// Excelize loads the shared strings for the first row that is not empty. It
	// gives an empty cell for one that is missing.
	if len(s.rows[s.row-1]) > 0 && s.sharedStrings > len(s.book.file.SharedStrings.SI) {
		return nil, errors.New("some of its shared strings are missing")
	}
	return values, nil
}

func (s *sheetRows) Close() error { return s.values.Close() }
