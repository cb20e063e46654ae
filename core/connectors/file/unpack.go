package file

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/gust-stream/gust/core/connectors/file/internal/container"
)

// This file and zstd.go are all that the package knows about packed files.
// Everything else sees only their text, and positions are offsets in that text.

const (
	gzipMagic = "\x1f\x8b"
	// magicSize is how many of a file's first bytes tell what kind of file it is.
	magicSize = 4
	// packedBufferSize is how much of a packed file is read at once.
	packedBufferSize = 64 << 10
)

// errCutPacked is the end of packed data that is not complete, or not yet.
var errCutPacked = errors.New("cut short: copy or download the file again")

// refusedMagics are the beginnings of files that people mistake for text.
var refusedMagics = map[string]string{
	"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook: save it as .xlsx or CSV, with no password",
	"\xfd7zX":          "packed with xz: unpack it, or pipe it in",
	"BZh9":             "packed with bzip2: unpack it, or pipe it in",
}

// whatIsNoText says what an unpacked text is, if its start shows that it has no rows.
func whatIsNoText(head []byte, isPipe bool) string {
	const tarMagicAt = 257
	const containers = "a zip archive, a workbook or a Parquet file"
	magic := head[:min(len(head), magicSize)]
	tarMagic := string(head[min(len(head), tarMagicAt):min(len(head), tarMagicAt+8)])
	switch {
	case tarMagic == "ustar\x0000" || tarMagic == "ustar  \x00":
		return "a tar archive: unpack it, and name its files"
	case container.Is(magic) && isPipe:
		return containers + ", which cannot be read from a pipe: name the file"
	case container.Is(magic):
		return containers + " that is packed once more: unpack it"
	case isPacked(magic):
		return "packed twice: unpack it once"
	}
	return refusedMagics[string(magic)]
}

func isPacked(magic []byte) bool {
	return strings.HasPrefix(string(magic), gzipMagic) || isZstd(magic)
}

// unpack returns the unpacked bytes of raw, whose first bytes are magic.
func unpack(magic []byte, raw io.Reader) (unpacked io.Reader, packed bool) {
	switch {
	case isZstd(magic):
		return &unzstd{packed: bufio.NewReaderSize(raw, packedBufferSize)}, true
	case isPacked(magic):
		return &gunzip{packed: raw}, true
	}
	return raw, false
}

// unpackStream is unpack for bytes that can be read only once. It waits for no
// more of them than it needs, so a pipe's first short line is not held up.
func unpackStream(raw io.Reader) io.Reader {
	buffered := bufio.NewReader(raw)
	magic, _ := buffered.Peek(len(gzipMagic)) // An error shows again when the text is read.
	if beginsSkippableFrame(magic) {
		magic, _ = buffered.Peek(magicSize)
	}
	unpacked, _ := unpack(magic, buffered)
	return unpacked
}

// trimPackedSuffix returns the name that a file had before it was packed.
func trimPackedSuffix(name string) string {
	if stem, ok := strings.CutSuffix(name, ".zst"); ok {
		return stem
	}
	return strings.TrimSuffix(name, ".gz")
}

// describePacked says in plain words what is wrong with packed data.
func describePacked(format string, err error) error {
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the %s data is %w", format, errCutPacked)
	}
	return fmt.Errorf("the %s data is damaged: %w", format, err)
}

// gunzip unpacks gzip data.
type gunzip struct {
	packed   io.Reader
	unpacked *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.unpacked == nil {
		g.unpacked, err = gzip.NewReader(bufio.NewReaderSize(g.packed, packedBufferSize))
	}
	if err == nil {
		n, err = g.unpacked.Read(p)
	}
	return n, describePacked("gzip", err)
}
