// Package container turns a file that needs random access into texts: the
// members of a zip archive, the sheets of an .xlsx workbook, or the rows of a
// Parquet file.
//
// The same file always gives the same texts, byte for byte. Checkpoints hold
// offsets and checksums in them, so a change to how a value is written makes
// stored positions useless. Golden tests pin the texts.
package container

import (
	"bytes"
	"io"
)

const (
	magicSize    = 4
	parquetMagic = "PAR1"
)

// zipMagics begin an ordinary archive, an empty one, and a split one.
var zipMagics = map[string]bool{"PK\x03\x04": true, "PK\x05\x06": true, "PK\x07\x08": true}

// A Part is one text in a container: a member of an archive, a sheet of a
// workbook, or a Parquet file's rows.
type Part struct {
	// Name is the member's path or the sheet's name, and is empty for a Parquet
	// file. A sheet of a workbook in an archive is named "path/sheet". Names are
	// valid UTF-8, and no two parts of a container have the same one.
	Name string
	// Table reports that the text is UTF-8 CSV that this package wrote: commas,
	// RFC 4180 quoting, LF, and every row equally wide.
	Table bool
	// Open returns the text from its start, and may be called many times. Its
	// errors and the reader's do not repeat Name.
	Open func() (io.ReadCloser, error)
}

// A source gives a file's bytes, which may first have to be unpacked.
type source func() (*io.SectionReader, error)

// Is reports whether a file's first four bytes are those of a zip archive, a
// workbook or a Parquet file.
func Is(magic []byte) bool {
	head := string(magic[:min(len(magic), magicSize)])
	return zipMagics[head] || head == parquetMagic
}

// Parts lists the texts to read, in a fixed order. There is at least one unless
// it returns an error. The parts read from r, so r must stay open while they are
// in use. They hold nothing else that needs closing.
func Parts(r io.ReaderAt, size int64, choice Choice) ([]Part, error) {
	whole := func() (*io.SectionReader, error) { return io.NewSectionReader(r, 0, size), nil }
	if isParquet(r) {
		return parquetParts(whole)
	}
	archive, err := openZip(r, size)
	if err != nil {
		return nil, err
	}
	if err := refuseDocument(archive); err != nil {
		return nil, err
	}
	if isWorkbook(archive) {
		return workbookParts(whole, choice.Only)
	}
	return archiveParts(archive, choice)
}

func isParquet(r io.ReaderAt) bool {
	magic := make([]byte, magicSize)
	n, _ := r.ReadAt(magic, 0) // The zip reader meets the same error, and reports it.
	return bytes.Equal(magic[:n], []byte(parquetMagic))
}
