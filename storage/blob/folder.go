package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	// partialDir holds blobs while they are written. No name can reach it.
	partialDir = ".partial"
	// abandonedAfter is how long a partial blob may go without a write before its writer is assumed to be dead.
	// If the writer was only slow, its Put fails.
	abandonedAfter = 10 * time.Minute
)

// Scratch returns a store in dir that never syncs, for blobs that need not
// outlive the process. The folder is created at the first write.
func Scratch(dir string) Store {
	return &folder{root: dir}
}

// A folder writes each blob to a temporary file, and then gives that file the blob's name in one step.
type folder struct {
	root    string
	durable bool
}

func openFolder(root string) (Store, error) {
	f := &folder{root: root, durable: true}
	if err := f.makeDir(root); err != nil {
		return nil, fmt.Errorf("opening the blob store: %w", err)
	}
	// Errors of this clean-up are ignored, since a folder that cannot be written can still be read.
	partials, _ := os.ReadDir(f.path(partialDir))
	for _, p := range partials {
		if info, err := p.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(root, partialDir, p.Name()))
		}
	}
	return f, nil
}

func (f *folder) String() string { return f.root }

func (f *folder) path(name string) string {
	return filepath.Join(f.root, filepath.FromSlash(name))
}

func (f *folder) Put(ctx context.Context, name string, r io.Reader) error {
	return f.write(ctx, name, r, os.Rename)
}

// Create uses a hard link, because a link, unlike a rename, fails if its name is taken.
func (f *folder) Create(ctx context.Context, name string, r io.Reader) error {
	return f.write(ctx, name, r, os.Link)
}

func (f *folder) write(ctx context.Context, name string, r io.Reader, publish func(from, to string) error) error {
	if err := check(ctx, name); err != nil {
		return err
	}
	target := f.path(name)
	if err := f.makeDir(filepath.Dir(target)); err != nil {
		return err
	}
	if err := os.MkdirAll(f.path(partialDir), 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(f.path(partialDir), partialPattern(name))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()

	_, err = io.Copy(partial, r)
	if err == nil && f.durable {
		err = partial.Sync()
	}
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if err := publish(partial.Name(), target); err != nil {
		return err
	}
	return f.syncDir(filepath.Dir(target))
}

// makeDir is like os.MkdirAll, but also syncs the parent of each folder that it creates.
func (f *folder) makeDir(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if parent != dir {
		if err := f.makeDir(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return f.syncDir(parent)
}

func (f *folder) syncDir(dir string) error {
	if !f.durable || runtime.GOOS == "windows" { // Windows cannot sync a folder.
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func (f *folder) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := check(ctx, name); err != nil {
		return nil, err
	}
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (f *folder) List(ctx context.Context, prefix string) ([]string, error) {
	if err := checkPrefix(ctx, prefix); err != nil {
		return nil, err
	}
	dir, _ := path.Split(prefix)
	names, err := f.list(nil, dir, prefix)
	slices.Sort(names)
	return names, err
}

// list appends the matching names below dir, which is empty or ends in a
// slash. It enters only the folders that can hold a match.
func (f *folder) list(names []string, dir, prefix string) ([]string, error) {
	entries, err := os.ReadDir(f.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		switch name := dir + e.Name(); {
		case strings.HasPrefix(e.Name(), ".") || !strings.HasPrefix(name, prefix):
		case e.IsDir():
			if names, err = f.list(names, name+"/", prefix); err != nil {
				return nil, err
			}
		default:
			names = append(names, name)
		}
	}
	return names, nil
}

func (f *folder) Delete(ctx context.Context, name string) error {
	if err := check(ctx, name); err != nil {
		return err
	}
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
