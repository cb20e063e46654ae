package container

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/xuri/excelize/v2"
)

// A workbook is unpacked in memory. Excelize can use temporary files instead, but
// a process that is killed would leave them behind.
const (
	// maxWorkbookSize limits the unpacked size of a workbook.
	maxWorkbookSize = 1 << 30
	// maxWorkbookRatio limits how many times larger than its file a workbook is, if
	// it unpacks to more than smallWorkbookSize. Real ones reach about 30.
	maxWorkbookRatio  = 200
	smallWorkbookSize = 32 << 20
	// maxSheetCells limits a sheet's rows times its columns, empty cells included.
	maxSheetCells = 200_000_000
)

// A workbook is an open .xlsx file. It holds only memory, and is safe for concurrent use.
type workbook struct {
	file     *excelize.File
	sheets   []sheet
	styles   []cellKind // styles says what a number means in each cell style.
	date1904 bool
}

type sheet struct {
	name    string
	visible bool
	xml     []byte // xml is nil if the workbook lacks the sheet's file.
}

// workbookCache lets the sheets of a workbook share one unpacked copy. The pointer
// is weak, so a workbook that is listed but not being read takes no memory.
type workbookCache struct {
	source source
	mu     sync.Mutex
	book   weak.Pointer[workbook]
}

func (c *workbookCache) get() (*workbook, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if book := c.book.Value(); book != nil {
		return book, nil
	}
	book, err := openWorkbook(c.source)
	c.book = weak.Make(book)
	return book, err
}

func (c *workbookCache) openSheet(name string) (io.ReadCloser, error) {
	book, err := c.get()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(book.sheets, func(s sheet) bool { return s.name == name })
	if i < 0 {
		return nil, errors.New("the workbook has changed, and no longer has the sheet")
	}
	return book.openSheet(book.sheets[i])
}

func workbookParts(src source, only []string) ([]Part, error) {
	cache := &workbookCache{source: src}
	book, err := cache.get()
	if err != nil {
		return nil, err
	}
	chosen, err := chooseSheets(book.sheets, only)
	if err != nil {
		return nil, err
	}
	var parts []Part
	for _, s := range chosen {
		empty, err := book.isEmpty(s)
		if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", s.name, err)
		}
		if !empty {
			name := s.name // The part must not keep the sheet's XML alive.
			parts = append(parts, Part{Name: name, Table: true, Open: func() (io.ReadCloser, error) { return cache.openSheet(name) }})
		}
	}
	if len(parts) == 0 {
		return nil, emptyWorkbook(book.sheets, chosen)
	}
	return parts, nil
}

// chooseSheets returns a hidden sheet only if the user gave its exact name.
func chooseSheets(all []sheet, only []string) ([]sheet, error) {
	var chosen []sheet
	for _, s := range all {
		wanted := len(only) == 0 || matches(only, s.name)
		if (wanted && s.visible) || slices.Contains(only, s.name) {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 && len(only) > 0 {
		return nil, noSheet("no sheet of the workbook matches "+listNames(only), all)
	}
	return chosen, nil
}

func emptyWorkbook(all, chosen []sheet) error {
	if len(chosen) == len(all) {
		return errors.New("the workbook is empty")
	}
	return noSheet("the workbook's sheets are empty, hidden or not chosen", all)
}

func noSheet(reason string, all []sheet) error {
	var names []string
	for _, s := range all {
		names = append(names, s.name)
	}
	return &ChoiceError{reason: reason, names: names}
}

func openWorkbook(src source) (_ *workbook, err error) {
	defer catchPanic(&err, damagedWorkbook)
	data, err := src()
	if err != nil {
		return nil, err
	}
	if err := checkWorkbook(data); err != nil {
		return nil, err
	}
	// With equal limits, excelize writes no temporary file, and so needs no Close.
	options := excelize.Options{RawCellValue: true, UnzipSizeLimit: maxWorkbookSize, UnzipXMLSizeLimit: maxWorkbookSize}
	file, err := excelize.OpenReader(data, options)
	if err != nil {
		return nil, damagedWorkbook(err)
	}
	joinSurrogates(file)
	sheets, err := listSheets(file)
	if err != nil {
		return nil, damagedWorkbook(err)
	}
	properties := file.WorkBook.WorkbookPr
	return &workbook{file: file, sheets: sheets, styles: styleKinds(file), date1904: properties != nil && properties.Date1904}, nil
}

// checkWorkbook enforces the limits. It also verifies the checksums, which excelize ignores.
func checkWorkbook(data *io.SectionReader) error {
	archive, err := openZip(data, data.Size())
	if err != nil {
		return err
	}
	var unpacked int64
	for _, file := range archive.File {
		unpacked += int64(min(file.UncompressedSize64, maxWorkbookSize+1))
	}
	if max(unpacked, data.Size()) > maxWorkbookSize {
		return fmt.Errorf("the workbook unpacks to more than %d GiB: save it as CSV", maxWorkbookSize>>30)
	}
	if unpacked > max(smallWorkbookSize, maxWorkbookRatio*data.Size()) {
		return fmt.Errorf("the workbook unpacks to more than %d times its size: save it as CSV", maxWorkbookRatio)
	}
	for _, file := range archive.File {
		if err := copyMember(io.Discard, file); err != nil {
			return err
		}
	}
	return nil
}

// listSheets finds each sheet's XML, which excelize holds but does not give by the sheet's name.
func listSheets(file *excelize.File) ([]sheet, error) {
	var index struct {
		Links []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := newXMLDecoder(file, packageFile(file, "xl/_rels/workbook.xml.rels")).Decode(&index); err != nil {
		return nil, fmt.Errorf("its index of sheets cannot be read: %w", err)
	}
	paths := make(map[string]string)
	for _, link := range index.Links {
		target := strings.ReplaceAll(link.Target, `\`, "/")
		if !path.IsAbs(target) {
			target = "/xl/" + target
		}
		paths[link.ID] = path.Clean(target)[1:]
	}
	var sheets []sheet
	seen := make(map[string]bool)
	for _, s := range file.WorkBook.Sheets.Sheet {
		if seen[strings.ToLower(s.Name)] {
			return nil, fmt.Errorf("two sheets are named %q", s.Name)
		}
		seen[strings.ToLower(s.Name)] = true
		sheets = append(sheets, sheet{name: s.Name, visible: s.State == "" || s.State == "visible", xml: packageFile(file, paths[s.ID])})
	}
	return sheets, nil
}

func packageFile(file *excelize.File, name string) []byte {
	stored, _ := file.Pkg.Load(name)
	content, _ := stored.([]byte)
	return content
}

func newXMLDecoder(file *excelize.File, content []byte) *xml.Decoder {
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.CharsetReader = file.CharsetReader
	return decoder
}

func damagedWorkbook(cause error) error {
	if isSystemError(cause) {
		return cause
	}
	return fmt.Errorf("the workbook is damaged (%s): open it in a spreadsheet program, and save it again", cause.Error())
}
