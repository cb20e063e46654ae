package disk

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Reserve allocates the first bytes of a file, so that writing them cannot fail for lack
// of space. It changes neither the file's size nor its contents. It does nothing on a file
// system without fallocate, and does not protect against one that copies on write.
func Reserve(path string, bytes int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for {
		switch err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, bytes); {
		case err == nil, errors.Is(err, errors.ErrUnsupported):
			return nil
		case !errors.Is(err, unix.EINTR):
			return Explain(&fs.PathError{Op: "fallocate", Path: path, Err: err})
		}
	}
}
