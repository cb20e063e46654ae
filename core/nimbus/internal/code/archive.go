package code

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxEntries has room for a jar with a cloud's whole SDK in it.
	maxEntries = 200_000
	// maxDirectory bounds the list of entries, which package zip holds in memory
	// before they can be counted.
	maxDirectory = 32 << 20
)

var errDirectory = fmt.Errorf("its list of entries is over the limit of %d MiB", maxDirectory>>20)

// A limitedReader fails once a given number of bytes has been read.
type limitedReader struct {
	io.ReaderAt
	left int64
}

func (r *limitedReader) ReadAt(b []byte, offset int64) (int, error) {
	r.left -= int64(len(b))
	if r.left < 0 {
		return 0, errDirectory
	}
	return r.ReaderAt.ReadAt(b, offset)
}

// CheckArchive returns why a zip should not be unpacked: it is damaged, it holds
// more than limit bytes, or it could write outside its folder.
func CheckArchive(file *os.File, limit int64) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	source := &limitedReader{file, maxDirectory}
	archive, err := zip.NewReader(source, info.Size())
	if source.left < 0 {
		return errDirectory
	}
	source.left = math.MaxInt64
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("it is not a whole zip or jar file: %w", err)
	}
	if len(archive.File) > maxEntries {
		return fmt.Errorf("it has %d entries: the limit is %d", len(archive.File), maxEntries)
	}
	room := uint64(limit)
	for _, entry := range archive.File {
		switch {
		case entry.Name == "/" && entry.UncompressedSize64 == 0: // Some of Java's build tools list the root.
		case !filepath.IsLocal(entry.Name) || strings.ContainsAny(entry.Name, "\\\x00"):
			return fmt.Errorf("the entry %.200q is not a path within the archive's folder", entry.Name)
		case !entry.Mode().IsRegular() && !entry.Mode().IsDir():
			return fmt.Errorf("the entry %.200q is a link or a device: only files and folders are unpacked", entry.Name)
		case entry.UncompressedSize64 > room:
			return fmt.Errorf("it unpacks to more than %d bytes, the limit that nimbus.upload.max.mb sets", limit)
		}
		room -= entry.UncompressedSize64
	}
	for _, entry := range archive.File {
		if err := readThrough(entry); err != nil {
			return fmt.Errorf("the entry %.200q is damaged: %w", entry.Name, err)
		}
	}
	return nil
}

// readThrough reads an entry to its end, so that package zip checks its stated size and checksum.
func readThrough(entry *zip.File) error {
	r, err := entry.Open()
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, r)
	return errors.Join(err, r.Close())
}
