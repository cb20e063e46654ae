package file

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func put(path, text string) string {
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func putTemp(t testing.TB, name, text string) string {
	return put(filepath.Join(t.TempDir(), name), text)
}

func extend(path, text string) {
	f := must(os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0))
	must(f.WriteString(text))
	check(f.Close())
}

var gzipWriters = sync.Pool{New: func() any { return must(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}

func compressed(text string) string {
	var buf bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&buf)
	must(io.WriteString(w, text))
	check(w.Close())
	return buf.String()
}

var zstdEncoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)))

func zstdPacked(text string) string { return string(zstdEncoder.EncodeAll([]byte(text), nil)) }

var packers = map[string]func(string) string{".gz": compressed, ".zst": zstdPacked}

// A run wraps a reader in the way that a task uses it.
type run struct {
	*reader
	t        testing.TB
	woken    chan struct{}
	warnings strings.Builder
}

func resume(t testing.TB, s *Source, saved []byte) (*run, error) {
	r := &run{t: t, woken: make(chan struct{}, 1)}
	var err error
	r.reader, err = s.resume(saved, func() {
		select {
		case r.woken <- struct{}{}:
		default:
		}
	}, slog.New(slog.NewTextHandler(&r.warnings, &slog.HandlerOptions{Level: slog.LevelWarn})))
	return r, err
}

func start(t testing.TB, config Config, saved []byte) *run {
	t.Helper()
	r, err := resume(t, must(New(config)), saved)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// stop closes the reader and returns its saved positions.
func (r *run) stop() []byte {
	defer r.close()
	return must(r.encodePositions())
}

func (r *run) positions() []position {
	return must(decodePositions(must(r.encodePositions()))).Files
}

// take reads n rows, or to the end if n is negative.
func (r *run) take(n int) (rows []Row, err error) {
	deadline := time.After(time.Minute)
	for len(rows) != n {
		var row Row
		switch err := r.next(&row); {
		case err == nil:
			rows = append(rows, row)
		case errors.Is(err, io.EOF):
			return rows, nil
		case !errors.Is(err, errWait):
			return rows, err
		default:
			select {
			case <-r.woken:
			case <-deadline:
				return rows, errors.New("the rows never came")
			}
		}
	}
	return rows, nil
}

// expect reads as many rows as are wanted, in any order between files, and
// checks that no other row is ready.
func (r *run) expect(want ...string) {
	r.t.Helper()
	rows, err := r.take(len(want))
	got := texts(rows)
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		r.t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	if r.watcher != nil {
		r.watcher.changed.Store(true)
	}
	var extra Row
	if err := r.next(&extra); !errors.Is(err, errWait) && !errors.Is(err, io.EOF) {
		r.t.Fatalf("after %q: got %+v, %v", want, extra, err)
	}
}

func texts(rows []Row) []string {
	var texts []string
	for _, row := range rows {
		if row.Fault != "" {
			row.Text = "!"
		}
		texts = append(texts, row.Text)
	}
	return texts
}

// readAll reads from saved positions to the end.
func readAll(t testing.TB, config Config, saved []byte) ([]Row, error) {
	r, err := resume(t, must(New(config)), saved)
	if err != nil {
		return nil, err
	}
	defer r.close()
	return r.take(-1)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v; want one with %q", err, part)
		}
	}
}
