package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, location string) Store {
	t.Helper()
	s, err := Open(location)
	must(t, err)
	return s
}

func put(t *testing.T, s Store, name, content string) {
	t.Helper()
	must(t, s.Put(t.Context(), name, strings.NewReader(content)))
}

func expect(t *testing.T, s Store, name, want string) {
	t.Helper()
	if got, err := ReadAll(t.Context(), s, name); err != nil || string(got) != want {
		t.Errorf("%s holds %.20q (%v), want %.20q", name, got, err, want)
	}
}

func expectNames(t *testing.T, s Store, prefix string, want ...string) {
	t.Helper()
	if got, err := s.List(t.Context(), prefix); err != nil || !slices.Equal(got, want) {
		t.Errorf("List(%q) = %q (%v), want %q", prefix, got, err, want)
	}
}

func noise(size int) string {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}

func TestMemory(t *testing.T) { contract(t, func(*testing.T) Store { return NewMemory() }) }

func TestFolder(t *testing.T) {
	contract(t, func(t *testing.T) Store { return open(t, filepath.Join(t.TempDir(), "new", "store")) })
}

func TestScratch(t *testing.T) {
	contract(t, func(t *testing.T) Store { return Scratch(filepath.Join(t.TempDir(), "new")) })
}

// contract checks what every Store promises.
func contract(t *testing.T, empty func(*testing.T) Store) {
	for name, test := range map[string]func(*testing.T, Store){
		"put and get": testPutAndGet, "list": testList, "create": testCreate,
		"ranges": testRanges, "failed put": testFailedPut, "refusals": testRefusals,
	} {
		t.Run(name, func(t *testing.T) { test(t, empty(t)) })
	}
}

func testPutAndGet(t *testing.T, s Store) {
	const name = "a/b c+%20/三十.x"
	for _, size := range []int{1, 0, partSize / 4, partSize + 1, 10} {
		content := noise(size)
		put(t, s, name, content)
		expect(t, s, name, content)
	}
	expectNames(t, s, "", name)
	for range 2 {
		must(t, s.Delete(t.Context(), name))
		if _, err := s.Get(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("getting a deleted blob: %v", err)
		}
	}
	expectNames(t, s, "")
}

func testRanges(t *testing.T, s Store) {
	content := noise(1000)
	put(t, s, "a", content)
	// The second store has only the methods of the interface, and readers that cannot seek.
	for _, s := range []Store{s, streamsOnly{s}} {
		for _, c := range [][2]int{{0, 1}, {0, 1000}, {1, 1}, {300, 200}, {999, 1}} {
			got := make([]byte, c[1])
			must(t, ReadAt(t.Context(), s, "a", got, int64(c[0])))
			if string(got) != content[c[0]:][:c[1]] {
				t.Errorf("%d bytes from %d differ", c[1], c[0])
			}
		}
		for _, offset := range []int64{995, 1000, 5000} {
			if err := ReadAt(t.Context(), s, "a", make([]byte, 10), offset); err != io.EOF { //nolint:errorlint // a wrapped EOF means something else
				t.Errorf("reading past the end from %d: %v", offset, err)
			}
		}
		if err := ReadAt(t.Context(), s, "b", make([]byte, 1), 0); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading a missing blob: %v", err)
		}
	}
}

type streamsOnly struct{ Store }

func (s streamsOnly) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	r, err := s.Store.Get(ctx, name)
	return struct{ io.ReadCloser }{r}, err
}

func testList(t *testing.T, s Store) {
	expectNames(t, s, "")
	for _, name := range []string{"b", "a/2", "a/1/x", "a-z", "ab/c"} {
		put(t, s, name, name)
	}
	expectNames(t, s, "", "a-z", "a/1/x", "a/2", "ab/c", "b")
	expectNames(t, s, "a", "a-z", "a/1/x", "a/2", "ab/c")
	expectNames(t, s, "a/", "a/1/x", "a/2")
	expectNames(t, s, "a/2", "a/2")
	expectNames(t, s, "none/")
}

// There are few concurrent writers, because SeaweedFS takes seconds to hand over a contended lock.
func testCreate(t *testing.T, s Store) {
	const name = "claims/1"
	create := func(racer int) error { return s.Create(t.Context(), name, strings.NewReader(fmt.Sprint(racer))) }
	errs := make([]error, 3)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { errs[i] = create(i) })
	}
	racers.Wait()
	errs = append(errs, create(len(errs)))
	winner := slices.Index(errs, nil)
	expect(t, s, name, fmt.Sprint(winner))
	for i, err := range errs {
		if i != winner && !errors.Is(err, fs.ErrExist) {
			t.Errorf("racer %d lost to %d with %v", i, winner, err)
		}
	}
}

func testFailedPut(t *testing.T, s Store) {
	put(t, s, "kept", "old")
	for _, size := range []int{10, partSize / 2, partSize + 10} {
		for _, name := range []string{"kept", "new"} {
			broken := io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(io.ErrUnexpectedEOF))
			if err := s.Put(t.Context(), name, broken); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("a reader that broke after %d bytes gave %v", size, err)
			}
		}
		expect(t, s, "kept", "old")
		expectNames(t, s, "", "kept")
	}
}

func testRefusals(t *testing.T, s Store) {
	calls := func(ctx context.Context, name string) []error {
		_, getErr := s.Get(ctx, name)
		_, listErr := s.List(ctx, name+"/")
		return []error{getErr, listErr, s.Delete(ctx, name),
			s.Put(ctx, name, strings.NewReader("")), s.Create(ctx, name, strings.NewReader(""))}
	}
	for _, name := range []string{"", "../up", "a/../b", "a//b", "a/", partialDir + "/x", `a\b`} {
		for i, err := range calls(t.Context(), name) {
			if !errors.Is(err, fs.ErrInvalid) {
				t.Errorf("call %d on %q gave %v", i, name, err)
			}
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for i, err := range calls(ended, "name") {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled call %d gave %v", i, err)
		}
	}
	expectNames(t, s, "")
}

func TestFolderRemovesAbandonedWrites(t *testing.T) {
	dir := t.TempDir()
	put(t, open(t, dir), "whole", "")
	for name, age := range map[string]time.Duration{"abandoned": 2 * abandonedAfter, "in-progress": 0} {
		file := filepath.Join(dir, partialDir, name)
		must(t, os.WriteFile(file, nil, 0o600))
		must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
	}
	expectNames(t, open(t, dir), "", "whole")
	if left, _ := os.ReadDir(filepath.Join(dir, partialDir)); len(left) != 1 || left[0].Name() != "in-progress" {
		t.Errorf("left %v", left)
	}
}

func TestOpenNamesTheFault(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	const local = "endpoint=http://127.0.0.1:1"
	for location, want := range map[string]string{
		"":                                    "empty",
		file:                                  "not a directory",
		"hdfs://127.0.0.1/x":                  "not hdfs://",
		"s3:///prefix?" + local:               "s3://BUCKET/PREFIX",
		"s3://id:hunter2@bucket?" + local:     "keys in the environment",
		"s3://bucket?secret=hunter2&" + local: `not "secret"`,
		"s3://bucket?endpoint=127.0.0.1:1":    "http://HOST",
		"s3://bucket?credentials=hunter2&" + local: `only be "role"`,
		"s3://bucket?timeout=20&" + local:          "positive duration",
		"s3://bucket?" + local:                     "AWS_ACCESS_KEY_ID",
	} {
		_, err := Open(location)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) gave %v, want mention of %q and of no secret", location, err, want)
		}
	}
}
