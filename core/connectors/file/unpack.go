package file

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// This file is all that the package knows about packed files. Everything else
// sees only their text, and positions are offsets in that text.

const (
	gzipMagic = "\x1f\x8b"
	// magicSize is how many of a file's first bytes tell whether it can be read.
	magicSize = 4
	// packedMagicSize is how many of them tell whether it is packed.
	packedMagicSize = len(gzipMagic)
)

// errCutPacked is the end of packed data that is not complete, or not yet.
var errCutPacked = errors.New("the gzip data is cut short: copy or download the file again")

// archives are the beginnings of files that people mistake for text.
var archives = map[string]string{
	"PK\x03\x04":       "a zip archive or a workbook: unpack it, or save it as CSV",
	"\xd0\xcf\x11\xe0": "an Excel workbook: save it as CSV",
	"\x28\xb5\x2f\xfd": "packed with zstd: unpack it, or pipe it in",
	"\xfd7zX":          "packed with xz: unpack it, or pipe it in",
	"BZh9":             "packed with bzip2: unpack it, or pipe it in",
	"PAR1":             "a Parquet file: export it as CSV or JSON Lines",
}

// unpack returns the unpacked bytes of raw, whose first bytes are magic.
func unpack(magic []byte, raw io.Reader) (unpacked io.Reader, packed bool) {
	if strings.HasPrefix(string(magic), gzipMagic) {
		return &gunzip{packed: raw}, true
	}
	return raw, false
}

// trimPackedSuffix returns the name that a file had before it was packed.
func trimPackedSuffix(name string) string { return strings.TrimSuffix(name, ".gz") }

// gunzip unpacks r, and says in plain words what is wrong with it.
type gunzip struct {
	packed   io.Reader
	unpacked *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.unpacked == nil {
		g.unpacked, err = gzip.NewReader(bufio.NewReaderSize(g.packed, 64<<10))
	}
	if err == nil {
		n, err = g.unpacked.Read(p)
	}
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, errCutPacked
	}
	return n, fmt.Errorf("the gzip data is damaged: %w", err)
}
