package blob

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// testUnfinished needs a way to start a write that does not end, and to list such writes.
func testUnfinished(t *testing.T, s Store, start func(*testing.T, Store, string), list func(*testing.T, Store) []string) {
	put(t, s, "old/whole", "kept")
	for _, name := range []string{"old/a#1", "old/话题 *", "new/a"} {
		start(t, s, name)
	}
	if got := list(t, s); len(got) != 3 {
		t.Fatalf("the unfinished writes are %q", got)
	}
	must(t, RemoveUnfinished(t.Context(), s, func(name string) bool { return strings.HasPrefix(name, "old/") }))
	if got := list(t, s); !slices.Equal(got, []string{"new/a"}) {
		t.Errorf("the unfinished writes are %q", got)
	}
	expect(t, s, "old/whole", "kept")
}

func TestUnfinishedFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	start := func(t *testing.T, s Store, name string) {
		in, out := io.Pipe()
		var writer sync.WaitGroup
		writer.Go(func() { _ = s.Put(t.Context(), name, in) })
		t.Cleanup(func() {
			out.CloseWithError(io.ErrClosedPipe)
			writer.Wait()
		})
		_, err := io.WriteString(out, name)
		must(t, err)
		_, err = out.Write(nil) // returns once the name is in the file
		must(t, err)
	}
	list := func(t *testing.T, _ Store) (contents []string) {
		files, err := filepath.Glob(filepath.Join(dir, partialDir, "*"))
		must(t, err)
		for _, file := range files {
			content, err := os.ReadFile(file)
			must(t, err)
			contents = append(contents, string(content))
		}
		return contents
	}
	s := open(t, dir)
	testUnfinished(t, s, start, list)

	put(t, s, strings.Repeat("话", 80), "a name that is too long for a partial file once it is escaped")
	must(t, os.WriteFile(filepath.Join(dir, partialDir, "123456"), []byte("of an older release"), 0o600))
	must(t, RemoveUnfinished(t.Context(), s, func(string) bool { return false }))
	if got := list(t, s); !slices.Equal(got, []string{"new/a"}) {
		t.Errorf("the unfinished writes are %q", got)
	}
}
