//go:build linux || darwin || freebsd

package disk

import (
	"fmt"
	"syscall"
)

// spareFiles is how many more files a disk must be able to hold.
const spareFiles = 16

// Check returns an error unless dir's disk has this many bytes free, and room for a few
// more files. The free space may change at once: only [Reserve] keeps it.
func Check(dir string, bytes int64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return fmt.Errorf("checking the free space in %s: %w", dir, err)
	}
	// A file system that has no fixed size, or no fixed number of files, gives zero as its total.
	free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ by system
	switch {
	case disk.Blocks > 0 && free < bytes:
		return Explain(fmt.Errorf("%s needs %d MiB free: %w", dir, (bytes+1<<20-1)>>20, syscall.ENOSPC))
	case disk.Files > 0 && disk.Ffree < spareFiles:
		return Explain(fmt.Errorf("%s needs %d free inodes: %w", dir, spareFiles, syscall.ENOSPC))
	}
	return nil
}
