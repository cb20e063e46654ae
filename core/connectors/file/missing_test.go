package file

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/bolttest"
)

func TestAMissingPathIsAnOutageWhileFollowing(t *testing.T) {
	for _, name := range []string{"app.log", "*.log", "**/*.log"} {
		folder := filepath.Join(t.TempDir(), "logs")
		topology := new(collector).topology(Config{Paths: []string{filepath.Join(folder, name)}, Format: Lines, Follow: true})
		w := must(worker.Start(t.Context(), topology, quiet("")))
		t.Cleanup(func() { _ = w.Close() })
		bolttest.AwaitOutage(t, w, "its input: ", folder)
		check(os.Mkdir(folder, 0o700))
		put(filepath.Join(folder, "app.log"), "a\n")
		bolttest.AwaitNoOutage(t, w)
		check(os.RemoveAll(folder))
		bolttest.AwaitOutage(t, w, "its input: ", folder)
	}
}

func TestAnEmptyFolderOrARotationIsNoOutage(t *testing.T) {
	folder := filepath.Dir(putTemp(t, "app.log.1", "a\n"))
	source := must(New(Config{Paths: []string{filepath.Join(folder, "app.log"), filepath.Join(folder, "*.csv")}, Follow: true}))
	if err := source.missingInput(); err != nil {
		t.Error(err)
	}
}
