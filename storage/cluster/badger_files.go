package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/gust-stream/gust/internal/disk"
)

// The endings of Badger's file names.
const (
	keyLogSuffix   = ".mem"
	valueLogSuffix = ".vlog"
	tableSuffix    = ".sst"
)

const (
	// Badger is reopened when a log would pass its limit. Badger itself would start a new log at twice the limit.
	keyLogLimit   = 4 << 20
	valueLogLimit = 32 << 20
	// entryOverhead bounds what a record takes in a log or the memtable, apart from its name and a large value.
	entryOverhead = 256
	// reserveStep is the largest unit in which the kernel allocates space for a mapped file.
	reserveStep = 2 << 20
	// headroom is the free space below which nothing is written.
	headroom = 8 << 20
)

// logs tracks the space in the two files that an open Badger appends to.
type logs struct {
	dir          string
	keys, values logSpace
}

// A logSpace counts bytes of one log.
type logSpace struct {
	// used is an upper bound on the bytes that Badger has written.
	used     int64
	reserved int64
}

// sizeInLogs bounds what one commit adds to each log. It counts the commit's end mark too.
func sizeInLogs(changes map[string][]byte) (keys, values int64) {
	keys, values = entryOverhead, entryOverhead
	for name, value := range changes {
		keys += int64(entryOverhead + len(name))
		values += int64(entryOverhead + len(name) + len(value))
	}
	return keys, values
}

// full reports whether a commit would take a log past its limit.
func (l *logs) full(changes map[string][]byte) bool {
	keys, values := sizeInLogs(changes)
	return l.keys.used+keys > keyLogLimit || l.values.used+values > valueLogLimit
}

// reserve allocates the space for a commit. It checks the free space as well, since that
// is the only protection where space cannot be allocated.
func (l *logs) reserve(changes map[string][]byte) error {
	keys, values := sizeInLogs(changes)
	if err := disk.Check(l.dir, headroom+keys+values); err != nil || len(changes) == 0 {
		return err
	}
	if err := l.keys.grow(l.dir, keyLogSuffix, keys); err != nil {
		return err
	}
	return l.values.grow(l.dir, valueLogSuffix, values)
}

func (s *logSpace) grow(dir, suffix string, bytes int64) error {
	if needed := s.used + bytes; needed > s.reserved {
		files, err := filesEndingIn(dir, suffix)
		if len(files) == 0 {
			return errors.Join(errors.New("the cluster's state has lost its "+suffix+" file"), err)
		}
		rounded := (needed/reserveStep + 1) * reserveStep
		if err := disk.Reserve(filepath.Join(dir, files[len(files)-1].Name()), rounded); err != nil {
			return err
		}
		s.reserved = rounded
	}
	s.used += bytes
	return nil
}

// checkRoomForTables returns an error unless Badger has room to open or to close. Either may
// write its key logs out as tables, and then write all tables again.
func checkRoomForTables(dir string) error {
	files, err := filesEndingIn(dir, tableSuffix)
	if err != nil {
		return err
	}
	size := int64(keyLogLimit)
	for _, file := range files {
		size += file.Size()
	}
	return disk.Check(dir, headroom+size)
}

// removeEmptyFiles removes the files that a process had no time or no room to fill, or was
// killed while removing. They hold nothing, but Badger refuses to open beside them.
func removeEmptyFiles(dir string) error {
	tables, err := filesEndingIn(dir, tableSuffix)
	if err != nil {
		return err
	}
	suffixes := []string{keyLogSuffix, valueLogSuffix, badger.KeyRegistryFileName}
	if len(tables) == 0 { // Without a manifest, Badger would remove every table.
		suffixes = append(suffixes, badger.ManifestFilename)
	}
	for _, suffix := range suffixes {
		files, err := filesEndingIn(dir, suffix)
		for _, file := range files {
			if file.Size() == 0 {
				err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// filesEndingIn returns files in the order of their names, which for Badger's is by age.
func filesEndingIn(dir, suffix string) (files []os.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), suffix) {
			continue
		}
		if file, err := entry.Info(); err == nil { // Badger may have just removed the file.
			files = append(files, file)
		}
	}
	return files, err
}
