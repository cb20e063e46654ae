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

// This file and zstd.go are all that the package knows about compressed files.
// Everything else sees only their text, and positions are offsets in that text.

const (
	gzipMagic = "\x1f\x8b"
	// magicSize is how many of a file's first bytes tell what kind of file it is.
	magicSize = 4
	// compressedBufferSize is how much of a compressed file is read at once.
	compressedBufferSize = 64 << 10
)

// errCutCompressed is the error at the end of incomplete compressed data, which may still be growing.
var errCutCompressed = errors.New("cut short: copy or download the file again")

// refusedMagics are the beginnings of files that people mistake for text.
var refusedMagics = map[string]string{
	"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook: save it as .xlsx or CSV, with no password",
	"\xfd7zX":          "compressed with xz: decompress it, or pipe it in",
	"BZh9":             "compressed with bzip2: decompress it, or pipe it in",
}

// describeNonText returns a description of a decompressed text whose start shows that it has no rows. Otherwise
// it returns "".
func describeNonText(head []byte, isPipe bool) string {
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
		return containers + " inside a compressed file: decompress it"
	case isCompressed(magic):
		return "compressed twice: decompress it once"
	}
	return refusedMagics[string(magic)]
}

func isCompressed(magic []byte) bool {
	return strings.HasPrefix(string(magic), gzipMagic) || isZstd(magic)
}

// decompress returns the decompressed bytes of raw, whose first bytes are magic.
func decompress(magic []byte, raw io.Reader) (decompressed io.Reader, compressed bool) {
	switch {
	case isZstd(magic):
		return &unzstd{compressed: bufio.NewReaderSize(raw, compressedBufferSize)}, true
	case isCompressed(magic):
		return &gunzip{compressed: raw}, true
	}
	return raw, false
}

// decompressStream is decompress for bytes that can be read only once. It waits for no
// more of them than it needs, so a pipe's first short line is not held up.
func decompressStream(raw io.Reader) io.Reader {
	buffered := bufio.NewReader(raw)
	magic, _ := buffered.Peek(len(gzipMagic)) // An error shows again when the text is read.
	if beginsSkippableFrame(magic) {
		magic, _ = buffered.Peek(magicSize)
	}
	decompressed, _ := decompress(magic, buffered)
	return decompressed
}

// trimCompressedSuffix returns the name that a file had before it was compressed.
func trimCompressedSuffix(name string) string {
	if stem, ok := strings.CutSuffix(name, ".zst"); ok {
		return stem
	}
	return strings.TrimSuffix(name, ".gz")
}

// describeCompressed says in plain words what is wrong with compressed data.
func describeCompressed(format string, err error) error {
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the %s data is %w", format, errCutCompressed)
	}
	return fmt.Errorf("the %s data is damaged: %w", format, err)
}

// gunzip decompresses gzip data.
type gunzip struct {
	compressed   io.Reader
	decompressed *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.decompressed == nil {
		g.decompressed, err = gzip.NewReader(bufio.NewReaderSize(g.compressed, compressedBufferSize))
	}
	if err == nil {
		n, err = g.decompressed.Read(p)
	}
	return n, describeCompressed("gzip", err)
}
