package container

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// maxNestedSize limits a workbook or Parquet file in an archive, which is read into memory.
const maxNestedSize = 256 << 20

// dataExtensions are the extensions of the members that are read when no glob chooses.
var dataExtensions = []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet"}

// A member is a file in an archive.
type member struct {
	name string
	key  string // Members are sorted by this.
	file *zip.File
}

func (m member) open() (io.ReadCloser, error) { return openMember(m.file) }

func archiveParts(archive *zip.Reader, choice Choice) ([]Part, error) {
	chosen, err := chooseMembers(listMembers(archive), choice)
	if err != nil {
		return nil, err
	}
	var parts []Part
	for i, m := range chosen {
		if i > 0 && chosen[i-1].name == m.name {
			return nil, fmt.Errorf("the archive has two members named %q: unpack it, and keep the one that you want", m.name)
		}
		inner, err := m.parts(choice)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
		parts = append(parts, inner...)
	}
	return parts, nil
}

// listMembers returns the archive's visible files in natural order.
func listMembers(archive *zip.Reader) []member {
	var members []member
	for _, file := range archive.File {
		name := memberName(file)
		if file.Mode().IsRegular() && !strings.HasSuffix(name, "/") && !isHidden(name) {
			members = append(members, member{name: name, key: naturalKey(name), file: file})
		}
	}
	slices.SortFunc(members, compareMembers)
	return members
}

func chooseMembers(all []member, choice Choice) ([]member, error) {
	if len(all) == 0 {
		return nil, errors.New("the archive has no files")
	}
	if len(choice.Only) > 0 {
		chosen := filter(all, func(name string) bool {
			return matches(choice.Only, name) || len(sheetGlobs(choice.Only, name)) > 0
		})
		if len(chosen) == 0 {
			return nil, noMember("no member of the archive matches "+listNames(choice.Only), all)
		}
		return chosen, nil
	}
	if preferred := filter(all, func(name string) bool { return matches(choice.Prefer, name) }); len(preferred) > 0 {
		return preferred, nil
	}
	if data := filter(all, isData); len(data) > 0 {
		return data, nil
	}
	if len(all) == 1 {
		return all, nil
	}
	return nil, noMember("the archive has no JSON, CSV, .xlsx or Parquet file", all)
}

func filter(members []member, keep func(name string) bool) []member {
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !keep(m.name) })
}

// noMember lists the likely members first, because the list may be truncated.
func noMember(reason string, all []member) error {
	var likely, others []string
	for _, m := range all {
		if isData(m.name) {
			likely = append(likely, m.name)
		} else {
			others = append(others, m.name)
		}
	}
	return &ChoiceError{reason: reason, names: append(likely, others...)}
}

func isData(name string) bool {
	name = strings.ToLower(name)
	name = strings.TrimSuffix(name, ".gz")
	name = strings.TrimSuffix(name, ".zst")
	return slices.Contains(dataExtensions, path.Ext(name))
}

// sheetGlobs returns the sheet of each glob that has the form "workbook.xlsx/sheet"
// and names this member.
func sheetGlobs(globs []string, name string) []string {
	var sheets []string
	for _, glob := range globs {
		book, sheet := path.Split(glob)
		book = strings.TrimSuffix(book, "/")
		if strings.EqualFold(path.Ext(book), ".xlsx") && matches([]string{book}, name) {
			sheets = append(sheets, sheet)
		}
	}
	return sheets
}

// parts returns the member itself, or its parts if it is a container.
func (m member) parts(choice Choice) ([]Part, error) {
	magic, err := m.magic()
	if err != nil {
		return nil, err
	}
	if !Is(magic) {
		return []Part{{Name: m.name, Open: m.open}}, nil
	}
	var parts []Part
	if string(magic) == parquetMagic {
		parts, err = parquetParts(m.load)
	} else {
		parts, err = workbookParts(m.loadWorkbook, sheetGlobs(choice.Only, m.name))
	}
	for i := range parts {
		parts[i].Name = strings.TrimSuffix(m.name+"/"+parts[i].Name, "/")
	}
	// The names in the error must work as globs for the archive.
	if unchosen, ok := errors.AsType[*ChoiceError](err); ok {
		for i, sheet := range unchosen.names {
			unchosen.names[i] = m.name + "/" + sheet
		}
	}
	return parts, err
}

// load unpacks the member in memory, for random access.
func (m member) load() (*io.SectionReader, error) {
	if m.file.UncompressedSize64 > maxNestedSize {
		return nil, fmt.Errorf("it is larger than %d MiB, the limit for a workbook or Parquet file in an archive: unpack the archive first", maxNestedSize>>20)
	}
	// A buffer doubles unless it has room for one more read at the end.
	data := bytes.NewBuffer(make([]byte, 0, m.file.UncompressedSize64+bytes.MinRead))
	if err := copyMember(data, m.file); err != nil {
		return nil, err
	}
	return io.NewSectionReader(bytes.NewReader(data.Bytes()), 0, int64(data.Len())), nil
}

func (m member) loadWorkbook() (*io.SectionReader, error) {
	data, err := m.load()
	if err != nil {
		return nil, err
	}
	inner, err := openZip(data, data.Size())
	if err != nil {
		return nil, err
	}
	if err := refuseDocument(inner); err != nil {
		return nil, err
	}
	if !isWorkbook(inner) {
		return nil, errors.New("it is an archive in an archive: unpack the outer one first")
	}
	return data, nil
}

func (m member) magic() ([]byte, error) {
	content, err := m.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	return io.ReadAll(io.LimitReader(content, magicSize))
}
