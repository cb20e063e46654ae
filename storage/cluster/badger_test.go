package cluster_test

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/storage/cluster"
)

func inFolder(dir string) opener {
	return func(context.Context) (cluster.Store, error) { return cluster.Open(dir) }
}

// filled returns a closed store's folder, and its records. One of them is in the value log.
func filled(t *testing.T) (string, map[string][]byte) {
	dir, records := t.TempDir(), map[string][]byte{"small": []byte("1"), "large": bytes.Repeat([]byte("x"), 500)}
	s, err := cluster.Open(dir)
	must(t, err)
	must(t, s.Commit(t.Context(), records))
	must(t, s.Close())
	return dir, records
}

func TestEmptyFilesDoNotKeepTheStoreFromOpening(t *testing.T) {
	for _, name := range []string{"00001.mem", "000099.vlog", "000099.sst", "DISCARD", "KEYREGISTRY"} {
		t.Run(name, func(t *testing.T) {
			dir, want := filled(t)
			must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
			if got := load(t, inFolder(dir)); !maps.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("got %.20q", got)
			}
		})
	}
}

func TestEmptiedFilesThatHeldRecordsAreAnError(t *testing.T) {
	for pattern, want := range map[string]string{"*.vlog": "value log is missing", "MANIFEST": "manifest"} {
		dir, _ := filled(t)
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		must(t, err)
		for _, path := range paths {
			must(t, os.Truncate(path, 0))
		}
		if _, err := cluster.Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s emptied: got %v, want %q", pattern, err, want)
		}
	}
}

// The folder is that of a Gust with background compactions, which was killed after three commits.
func TestAnOlderFolderOpensWhole(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/killed")))
	want := map[string][]byte{"kept": bytes.Repeat([]byte("k"), 100), "changed": bytes.Repeat([]byte("2"), 100), "small": []byte("s")}
	if got := load(t, inFolder(dir)); !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %.20q", got)
	}
}
