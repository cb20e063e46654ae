package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/core"
)

// SinkConfig describes a [Sink].
type SinkConfig struct {
	// Path is the file of the first task. Others add their index to its name:
	// bars.csv, bars.1.csv, bars.2.csv. Missing folders are created. "-" is
	// standard output, which is written at least once under either guarantee.
	Path string
	// Format is JSON (JSON Lines), CSV, TSV, or Lines for a single field. Auto chooses by the file's extension:
	// CSV for .csv, TSV for .tsv, and JSON for any other.
	Format Format
	// Fields lists the fields to write in each row, in order. [core.FieldsOf] gives the fields of a struct.
	Fields []core.Field
}

// Sink returns a bolt that appends a row to a file for each tuple.
//
// Under exactly once, a row appears when its checkpoint has committed, and only once, even after crashes and
// changes of parallelism. The files then belong to the run. A new run refuses a file that has rows, and a
// resumed run refuses a file that something else has truncated or appended to. Under at least once, a tuple is
// acked when its row is on disk.
func Sink(config SinkConfig) core.BoltSpec {
	return core.BoltSpec{
		Reads:     config.Fields,
		Publishes: config.Path != "-",
		Restores:  restoresFile,
		Open: func(t *core.Task) (core.Bolt, error) {
			if config.Path == "" || len(config.Fields) == 0 {
				return core.Bolt{}, errors.New("a file sink needs a Path and Fields")
			}
			rows, err := newRowWriter(config)
			if err != nil {
				return core.Bolt{}, err
			}
			if config.Path == "-" {
				return openPrinter(t, rows)
			}
			if err := os.MkdirAll(filepath.Dir(config.Path), 0o777); err != nil {
				return core.Bolt{}, err
			}
			if t.ExactlyOnce() {
				return openExactSink(t, config.Path, rows)
			}
			return openAckingSink(t, config.Path, rows)
		},
	}
}

// sinkPath returns the file of the task with that index.
func sinkPath(path string, index int) string {
	if index == 0 {
		return path
	}
	ext := filepath.Ext(path)
	return strings.TrimSuffix(path, ext) + "." + strconv.Itoa(index) + ext
}

// sizeOf returns the size of a regular file, or 0 if there is none.
func sizeOf(path string) (int64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return 0, nil
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, core.Fatal(fmt.Errorf("%s is not a regular file", path))
	default:
		return info.Size(), nil
	}
}

// writeDurably writes data at offset, and syncs it.
func writeDurably(path string, offset int64, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, offset)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil || offset > 0 {
		return err
	}
	// The file may be new. Not every system can sync a folder, so a failure is ignored.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}
