package slotdir

import (
	"os"
	"path/filepath"
)

// A Log is a worker's standard output and error: a file, and the one before it.
// The worker writes and rotates it itself, so it needs no Supervisor.
type Log struct {
	Path string
	// MaxBytes limits the size of the two files together.
	MaxBytes int64
}

// Previous returns the path of the older file.
func (l Log) Previous() string { return l.Path + ".1" }

// Full reports whether Open would begin a new file.
func (l Log) Full() bool {
	info, err := os.Stat(l.Path)
	return err != nil || info.Size() >= l.MaxBytes/2
}

// Open opens the log for appending, in a new file if the last is full.
func (l Log) Open() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil {
		return nil, err
	}
	if l.Full() {
		if err := os.Rename(l.Path, l.Previous()); err != nil && !os.IsNotExist(err) {
			return nil, err
		}
	}
	return os.OpenFile(l.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
