package container

import (
	"archive/zip"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// This file knows the zip format, which archives and workbooks share.

const (
	flagEncrypted = 1
	methodBzip2   = 12
)

// unsupportedMethods names the compression methods that common tools offer.
var unsupportedMethods = map[uint16]string{9: "Deflate64", 14: "LZMA", 95: "xz", 98: "PPMd"}

// documents describes the zip files that are not archives. Each key is a member that identifies such a file.
var documents = map[string]string{
	"word/document.xml":     "a Word document: put the rows in a CSV or .xlsx file",
	"ppt/presentation.xml":  "a PowerPoint presentation: put the rows in a CSV or .xlsx file",
	"xl/workbook.bin":       "a binary Excel workbook (.xlsb): save it as .xlsx or CSV",
	"META-INF/manifest.xml": "an OpenDocument file, such as .ods: save it as .xlsx or CSV",
	"Index/Document.iwa":    "an Apple Numbers or Pages document: export it as .xlsx or CSV",
}

func openZip(r io.ReaderAt, size int64) (*zip.Reader, error) {
	archive, err := zip.NewReader(r, size)
	switch {
	case errors.Is(err, zip.ErrFormat), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the zip data is cut short or damaged, or is one piece of a split archive: copy or download the file again")
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // No name is ever used as a path on disk.
		return nil, err
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	archive.RegisterDecompressor(methodBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	return archive, nil
}

func refuseDocument(archive *zip.Reader) error {
	for _, file := range archive.File {
		if what, ok := documents[file.Name]; ok {
			return errors.New("it is " + what)
		}
	}
	return nil
}

func isWorkbook(archive *zip.Reader) bool {
	var hasTypes, hasBook bool
	for _, file := range archive.File {
		name := strings.ToLower(memberName(file))
		hasTypes = hasTypes || name == "[content_types].xml"
		hasBook = hasBook || strings.HasPrefix(name, "xl/")
	}
	return hasTypes && hasBook
}

// memberName returns a member's path in UTF-8, with forward slashes.
func memberName(file *zip.File) string {
	name := strings.ReplaceAll(decodeName(file.Name), `\`, "/")
	if strings.HasSuffix(name, "/") {
		return name
	}
	return strings.TrimPrefix(path.Clean(name), "/")
}

// decodeName guesses the encoding of a name, because an archive does not record
// it. Chinese Windows writes GBK, and the format's default is code page 437.
func decodeName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	decoded, err := simplifiedchinese.GBK.NewDecoder().String(name)
	if err == nil && !strings.ContainsRune(decoded, utf8.RuneError) {
		return decoded
	}
	decoded, _ = charmap.CodePage437.NewDecoder().String(name) // Every byte is valid in it.
	return decoded
}

// openMember returns a member's bytes. The reader fails at the end if their
// checksum is wrong, and as soon as there are more than the archive declares.
func openMember(file *zip.File) (io.ReadCloser, error) {
	if file.Flags&flagEncrypted != 0 {
		return nil, errors.New("it is encrypted: unpack the archive with its password")
	}
	content, err := file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		method, ok := unsupportedMethods[file.Method]
		if !ok {
			method = fmt.Sprint("method ", file.Method)
		}
		return nil, fmt.Errorf("it is compressed with %s, which is not supported: unpack the archive first", method)
	}
	if err != nil {
		return nil, damagedZip(err)
	}
	return memberReader{content}, nil
}

func copyMember(w io.Writer, file *zip.File) error {
	content, err := openMember(file)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	_, err = io.Copy(w, content)
	return err
}

// memberReader says in plain words what is wrong with a member.
type memberReader struct{ io.ReadCloser }

func (m memberReader) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedZip(err)
	}
	return n, err
}

// damagedZip does not wrap err, so that no caller mistakes it for the end of a text.
func damagedZip(err error) error {
	if isSystemError(err) {
		return err
	}
	return fmt.Errorf("the zip data is damaged (%s): copy or download the file again", err.Error())
}

// isSystemError reports whether err came from reading the file, and not from its content.
func isSystemError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// isHidden reports whether a path is one that systems and editors add by themselves.
func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(element string) bool {
		isDotFile := strings.HasPrefix(element, ".") && element != "." && element != ".."
		isOfficeLock := strings.HasPrefix(element, "~$")
		return isDotFile || isOfficeLock || element == "__MACOSX"
	})
}
