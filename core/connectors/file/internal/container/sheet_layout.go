package container

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Excelize streams a sheet's values, but not their types or styles, so a date cannot be distinguished from a
// number. It also mistakes broken XML for the sheet's end, and misplaces cells that are out of order. So a
// first read of the XML records the kind of each cell, measures the sheet, and refuses what would be misread.

// A layout is what the first pass learns about a sheet.
type layout struct {
	// rows has the kinds of each row's cells, up to the last row and cell with a value.
	rows  [][]cellKind
	width int
	// formulas has the text of each formula with no cached value. Some programs store
	// any text that starts with "=" in that way.
	formulas map[position]string
	// sharedStrings is how many shared strings the cells need.
	sharedStrings int
}

// A position counts rows and columns from 1.
type position struct{ row, column int }

var errTooManyCells = fmt.Errorf("the sheet's rows times its columns exceed %d million: delete stray cells far from the table, or save it as CSV", maxSheetCells/1_000_000)

type layoutScanner struct {
	layout
	decoder *xml.Decoder
	styles  []cellKind
	at      position
}

func (w *workbook) isEmpty(s sheet) (bool, error) {
	found, err := w.scanLayout(s, func(l *layout) bool { return l.width > 0 })
	return found.width == 0, err
}

// scanLayout reads a sheet until its end, or until enough returns true.
func (w *workbook) scanLayout(s sheet, enough func(*layout) bool) (layout, error) {
	if len(s.xml) == 0 {
		return layout{}, damagedWorkbook(errors.New("the sheet's data is missing"))
	}
	scanner := layoutScanner{decoder: newXMLDecoder(w.file, s.xml), styles: w.styles}
	scanner.formulas = make(map[position]string)
	for !enough(&scanner.layout) {
		err := scanner.step()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return layout{}, damagedWorkbook(fmt.Errorf("at row %d: %w", max(scanner.at.row, 1), err))
		}
		if int64(len(scanner.rows))*int64(scanner.width) > maxSheetCells {
			return layout{}, errTooManyCells
		}
	}
	return scanner.layout, nil
}

// step reads one token or one cell. It returns io.EOF after the last row.
func (s *layoutScanner) step() error {
	token, err := s.decoder.Token()
	switch element := token.(type) {
	case xml.StartElement:
		switch element.Name.Local {
		case "row":
			return s.startRow(attribute(element, "r"))
		case "c":
			return s.scanCell(element)
		}
	case xml.EndElement:
		if element.Name.Local == "sheetData" {
			return io.EOF
		}
	}
	return err
}

func (s *layoutScanner) startRow(number string) (err error) {
	row := s.at.row + 1
	if number != "" {
		row, err = strconv.Atoi(number)
	}
	if err != nil || row <= s.at.row || row > excelize.TotalRows {
		return fmt.Errorf("the next row's number %q is out of order or out of range", number)
	}
	s.at = position{row: row}
	return nil
}

func (s *layoutScanner) startCell(name string) (err error) {
	column := s.at.column + 1
	if name != "" {
		column, _, err = excelize.CellNameToCoordinates(name)
	}
	if err != nil || s.at.row == 0 || column <= s.at.column || column > excelize.MaxColumns {
		return fmt.Errorf("cell %q is out of order or out of range", name)
	}
	s.at.column = column
	return nil
}

func (s *layoutScanner) scanCell(start xml.StartElement) error {
	if err := s.startCell(attribute(start, "r")); err != nil {
		return err
	}
	style, err := s.styleOf(start)
	if err != nil {
		return err
	}
	value, formula, err := s.cellContent()
	if err != nil {
		return err
	}
	cellType := attribute(start, "t")
	switch {
	case value == "" && formula != "" && cellType != "str":
		s.formulas[s.at] = "=" + formula
		s.add(kindFormula)
	case value == "":
		// The cell has only a style, or a formula that gave an empty string.
	case cellType == "s":
		index, err := strconv.ParseUint(strings.TrimSpace(value), 10, 30)
		if err != nil {
			return fmt.Errorf("%q is not the number of a shared string", value)
		}
		s.sharedStrings = max(s.sharedStrings, int(index)+1)
		s.add(kindText)
	default:
		s.add(kindOf(cellType, style))
	}
	return nil
}

// styleOf returns what a number in the cell means.
func (s *layoutScanner) styleOf(cell xml.StartElement) (cellKind, error) {
	for _, attr := range cell.Attr {
		if attr.Name.Local != "s" {
			continue
		}
		style, err := strconv.Atoi(attr.Value)
		if err != nil {
			return 0, fmt.Errorf("%q is not the number of a style", attr.Value)
		}
		if style >= 0 && style < len(s.styles) {
			return s.styles[style], nil
		}
	}
	return kindNumber, nil
}

// cellContent reads to the end of a cell. Of an inline string, it returns only the last run.
func (s *layoutScanner) cellContent() (value, formula string, err error) {
	var inside string
	for depth := 1; depth > 0; {
		token, err := s.decoder.Token()
		if err != nil {
			return "", "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			inside = token.Name.Local
		case xml.EndElement:
			depth--
			inside = ""
		case xml.CharData:
			switch inside {
			case "v", "t":
				value = string(token)
			case "f":
				formula = string(token)
			}
		}
	}
	return value, formula, nil
}

// add records the kind of the current cell. Rows and cells come in order.
func (s *layoutScanner) add(kind cellKind) {
	s.rows = append(s.rows, make([][]cellKind, s.at.row-len(s.rows))...)
	row := s.rows[s.at.row-1]
	row = append(row, make([]cellKind, s.at.column-len(row))...)
	row[s.at.column-1] = kind
	s.rows[s.at.row-1] = row
	s.width = max(s.width, s.at.column)
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
