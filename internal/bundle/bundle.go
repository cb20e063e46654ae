// Package bundle writes and unpacks the archive of a topology's resources.
//
// It is a zip file, like a jar from Storm's clients. Only its folder
// "resources" is used.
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
)

// Resources is the name of the archive's folder that is unpacked.
const Resources = "resources"

// Write writes an archive whose resources are a folder's files. Links are followed.
func Write(w io.Writer, folder string) error {
	archive := zip.NewWriter(w)
	if err := add(archive, Resources, folder, nil); err != nil {
		return err
	}
	return archive.Close()
}

func add(archive *zip.Writer, name, source string, parents []fs.FileInfo) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return addFolder(archive, name, source, append(parents, info))
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a folder", source)
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(info.Mode())
	entry, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	_, err = io.Copy(entry, file)
	return errors.Join(err, file.Close())
}

func addFolder(archive *zip.Writer, name, source string, folders []fs.FileInfo) error {
	last := len(folders) - 1
	for _, parent := range folders[:last] {
		if os.SameFile(parent, folders[last]) {
			return fmt.Errorf("%s is a link to a folder that holds it", source)
		}
	}
	if _, err := archive.Create(name + "/"); err != nil {
		return err
	}
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		if err := add(archive, path.Join(name, entry.Name()), filepath.Join(source, entry.Name()), folders); err != nil {
			return err
		}
	}
	return err
}
