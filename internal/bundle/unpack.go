package bundle

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// These limits bound what an archive may unpack to.
const (
	maxBytes   = 4 << 30
	maxEntries = 200_000
)

// Unpack fills an empty folder from an archive, and syncs the files. The folder
// always gets a resources folder. After an error, discard it.
func Unpack(archive, dir string) error {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return fmt.Errorf("the archive cannot be read as a zip or jar file: %w", err)
	}
	defer func() { _ = reader.Close() }()
	entries, err := choose(reader.File)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, entry := range entries {
		if err := extract(root, entry); err != nil {
			return fmt.Errorf("unpacking %q: %w", entry.Name, err)
		}
	}
	return root.MkdirAll(Resources, 0o700)
}

// choose returns the entries to unpack, before any is written. Their stated sizes can be
// trusted, since the zip reader fails on an entry that is larger than its stated size.
func choose(all []*zip.File) (chosen []*zip.File, err error) {
	var total uint64
	for _, entry := range all {
		entry.Name = strings.ReplaceAll(entry.Name, `\`, "/")   // Some Windows tools write backslashes.
		if !filepath.IsLocal(entry.Name) && entry.Name != "/" { // Some of Java's build tools list the root.
			return nil, fmt.Errorf("the archive's entry %q points outside its folder", entry.Name)
		}
		name := path.Clean(entry.Name)
		if !strings.HasPrefix(name, Resources+"/") {
			continue
		}
		if entry.Mode().Type()&^fs.ModeDir != 0 {
			return nil, fmt.Errorf("the archive's entry %q is a link or a device: put the file itself in its place", entry.Name)
		}
		total += min(entry.UncompressedSize64, maxBytes+1)
		chosen = append(chosen, entry)
		if total > maxBytes || len(chosen) > maxEntries {
			return nil, fmt.Errorf("the archive unpacks to more than %d GiB or %d files", maxBytes>>30, maxEntries)
		}
	}
	return chosen, nil
}

func extract(root *os.Root, entry *zip.File) error {
	name := path.Clean(entry.Name)
	if entry.Mode().IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	source, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	// Jars carry no modes, and any resource may be a script.
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Sync(), file.Close())
}
