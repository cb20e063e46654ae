package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/bundle"
)

const (
	fetchTimeout = 10 * time.Minute
	// A cache entry holds the file as fetched and, for an archive, a folder with its unpacked content.
	fileName, unpackedName = "gust-worker", "unpacked"
	partialPrefix          = "partial-"
	// jarName is a hard link to the file, since Java libraries that scan the class path look at the extension.
	jarName = "code.jar"
)

var checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)

// A codeCache holds fetched code, in a folder for each checksum. Whatever has its
// final name is whole, verified and synced.
type codeCache struct {
	dir      string
	download func(context.Context, protocol.Code, io.Writer) error // download also verifies the checksum.
	flights  singleflight.Group
}

// reset removes what an earlier Supervisor left half done.
func (c *codeCache) reset() error {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) {
			if err := os.RemoveAll(filepath.Join(c.dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(c.dir, 0o700)
}

func (c *codeCache) file(code protocol.Code) string {
	return filepath.Join(c.dir, code.SHA256, fileName)
}

func (c *codeCache) unpacked(code protocol.Code) string {
	return filepath.Join(c.dir, code.SHA256, unpackedName)
}

// classpath returns the paths of a worker's archive and jars, which have been fetched.
func (c *codeCache) classpath(launch protocol.Launch) (paths []string) {
	for _, code := range append([]protocol.Code{launch.Archive}, launch.Jars...) {
		if code.SHA256 == "" {
			continue
		}
		path := filepath.Join(c.dir, code.SHA256, jarName)
		if err := os.Link(c.file(code), path); err != nil && !errors.Is(err, os.ErrExist) {
			path = c.file(code) // The JVM itself takes any name.
		}
		paths = append(paths, path)
	}
	return paths
}

func (c *codeCache) has(code protocol.Code) bool {
	info, err := os.Stat(c.file(code))
	return err == nil && info.Size() == code.Size
}

// prepare makes a worker's code ready to run.
func (c *codeCache) prepare(ctx context.Context, launch protocol.Launch) error {
	if program := launch.Program; program.SHA256 != "" {
		if err := c.fetch(ctx, program); err != nil {
			return fmt.Errorf("fetching the program: %w", err)
		}
	}
	for _, jar := range launch.Jars {
		if err := c.fetch(ctx, jar); err != nil {
			return fmt.Errorf("fetching a jar: %w", err)
		}
	}
	archive := launch.Archive
	if archive.SHA256 == "" {
		return nil
	}
	if err := c.fetch(ctx, archive); err != nil {
		return fmt.Errorf("fetching the archive: %w", err)
	}
	present := func() bool { _, err := os.Stat(c.unpacked(archive)); return err == nil }
	return c.make(c.unpacked(archive), present, func(dir string) error { return bundle.Unpack(c.file(archive), dir) })
}

func (c *codeCache) fetch(ctx context.Context, code protocol.Code) error {
	if !checksum.MatchString(code.SHA256) {
		return fmt.Errorf("%q is not a checksum", code.SHA256)
	}
	return c.make(filepath.Dir(c.file(code)), func() bool { return c.has(code) }, func(dir string) error {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_WRONLY|os.O_CREATE, 0o700)
		if err != nil {
			return err
		}
		return errors.Join(c.download(ctx, code, file), file.Sync(), file.Close())
	})
}

// make creates a folder with fill, unless it is present. Concurrent calls for one folder share one fill.
func (c *codeCache) make(dir string, present func() bool, fill func(dir string) error) error {
	_, err, _ := c.flights.Do(dir, func() (any, error) {
		if present() {
			return nil, nil
		}
		partial, err := os.MkdirTemp(c.dir, partialPrefix)
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(partial) }()
		if err := errors.Join(fill(partial), os.RemoveAll(dir)); err != nil {
			return nil, err
		}
		return nil, os.Rename(partial, dir)
	})
	return err
}

// keepOnly removes all other code.
func (c *codeCache) keepOnly(keep map[string]bool) {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if name := entry.Name(); checksum.MatchString(name) && !keep[name] {
			doomed := filepath.Join(c.dir, partialPrefix+name)
			_ = os.Rename(filepath.Join(c.dir, name), doomed)
			_ = os.RemoveAll(doomed)
		}
	}
}
