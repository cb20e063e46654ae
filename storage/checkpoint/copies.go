package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
)

// partSuffix marks a copy that may have holes.
const partSuffix = ".part"

// copies is a local folder with copies of the store's files, or "" for none.
//
// A copy is only a cache. It is never synced, every block that is read from it is checked,
// and a failure to write it costs only time. So a copy outlasts a rollback and a crash.
type copies string

func (c copies) path(name string) string { return filepath.Join(string(c), path.Base(name)) }

// A copyWriter writes a file's local copy while the file is uploaded. It never returns an error: it deletes the
// copy instead.
type copyWriter struct {
	file *os.File // file is nil if there is no copy.
	path string
}

func (c copies) create(name string) *copyWriter {
	w := &copyWriter{path: c.path(name)}
	if c != "" && os.MkdirAll(string(c), 0o700) == nil {
		w.file, _ = os.OpenFile(w.path+partSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	return w
}

func (w *copyWriter) Write(p []byte) (int, error) {
	if w.file != nil {
		if _, err := w.file.Write(p); err != nil {
			w.finish(false)
		}
	}
	return len(p), nil
}

func (w *copyWriter) finish(whole bool) {
	if w.file == nil {
		return
	}
	if w.file.Close() != nil || !whole || os.Rename(w.file.Name(), w.path) != nil {
		_ = os.Remove(w.file.Name()) // If this fails, the next sweep removes the file.
	}
	w.file = nil
}

// sweep deletes every copy but those of the named files.
func (c copies) sweep(names []string) error {
	if c == "" {
		return nil
	}
	needed := map[string]bool{}
	for _, name := range names {
		needed[path.Base(name)] = true
	}
	entries, err := os.ReadDir(string(c))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if !needed[strings.TrimSuffix(e.Name(), partSuffix)] {
			err = errors.Join(err, os.RemoveAll(c.path(e.Name())))
		}
	}
	return err
}

// An openFile is an indexed file of the store, with its local copy.
type openFile struct {
	*delta.File
	refCount
	// local is nil if there is no copy.
	local *os.File
	// whole is set when the copy has every block.
	whole atomic.Bool
	// parts has a key for each set of ranges, as text, whose blocks the copy is known to have.
	parts sync.Map
	// inUse ends when the file has left the chain, and so may be deleted from the store.
	inUse  context.Context
	retire context.CancelFunc
}

// An opener opens files of one store through one folder of copies.
type opener struct {
	store  blob.Store
	copies copies
	cache  *delta.Cache
	// fetched counts the bytes that were read from the store.
	fetched atomic.Int64
}

func (o *opener) open(ctx context.Context, f file) (*openFile, error) {
	opened := new(openFile)
	source := delta.Source{
		Damaged: func(reason string) error { return damaged(o.store, f.Name, reason) },
		Fetch:   func(ctx context.Context, p []byte, offset int64) error { return o.fetch(ctx, f.Name, p, offset) },
	}
	closer, err := o.attach(ctx, f.Name, opened, &source)
	if err != nil {
		return nil, err
	}
	opened.start(func() { _ = closer.Close() })
	if opened.File, err = delta.Open(ctx, f.Info, source, o.cache); err != nil {
		opened.unref()
		return nil, err
	}
	opened.inUse, opened.retire = context.WithCancel(context.Background())
	return opened, nil
}

// retryKey marks the context of a State that repeats failed fetches.
type retryKey struct{}

func (o *opener) fetch(ctx context.Context, name string, p []byte, offset int64) error {
	// damage is a failure that no retry would fix.
	var damage error
	try := func() error {
		switch err := blob.ReadAt(ctx, o.store, name, p, offset); {
		case errors.Is(err, fs.ErrNotExist):
			damage = damaged(o.store, name, reasonMissing)
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a connection that was cut
			damage = err
		case err != nil:
			return err
		}
		o.fetched.Add(int64(len(p)))
		return nil
	}
	var err error
	if retry, ok := ctx.Value(retryKey{}).(func(func() error) error); ok {
		err = retry(try)
	} else {
		err = try()
	}
	return cmp.Or(err, damage)
}

// errNoCopy marks a failure to write a local copy.
var errNoCopy = errors.New("writing a local copy")

// attach gives a source its local copy. If there is no folder of copies, it uses the store's own file, provided
// that the file can be read in place.
func (o *opener) attach(ctx context.Context, name string, opened *openFile, source *delta.Source) (io.Closer, error) {
	if o.copies == "" {
		in, err := get(ctx, o.store, name)
		if err != nil {
			return nil, err
		}
		if inPlace, ok := in.(io.ReaderAt); ok {
			source.Local = inPlace
			return in, nil
		}
		return io.NopCloser(nil), in.Close()
	}
	local, err := os.OpenFile(o.copies.path(name), os.O_RDWR, 0)
	opened.whole.Store(err == nil)
	if err != nil {
		_ = os.MkdirAll(string(o.copies), 0o700) // If this fails, OpenFile reports it.
		local, err = os.OpenFile(o.copies.path(name)+partSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		source.Keep = func([]byte, int64) error { return fmt.Errorf("%w: %w", errNoCopy, err) }
		return io.NopCloser(nil), nil
	}
	opened.local, source.Local = local, local
	source.Keep = func(data []byte, offset int64) error {
		if _, err := local.WriteAt(data, offset); err != nil {
			return fmt.Errorf("%w: %w", errNoCopy, err)
		}
		return nil
	}
	return local, nil
}

// warm brings the valid part of a file to the local disk, and checks it.
func (o *openFile) warm(ctx context.Context, f file) error {
	part := fmt.Sprint(f.Ranges)
	if _, done := o.parts.Load(part); done || o.whole.Load() {
		return nil
	}
	if err := o.Warm(ctx, f.filter()); err != nil {
		return err
	}
	if f.filter() != nil {
		o.parts.Store(part, true)
		return nil
	}
	o.whole.Store(true)
	if o.local != nil {
		_ = os.Rename(o.local.Name(), strings.TrimSuffix(o.local.Name(), partSuffix)) // If this fails, the next start checks the copy again.
	}
	return nil
}

// A refCount counts the references to a resource, and frees the resource when the last one is dropped.
type refCount struct {
	count atomic.Int32
	free  func()
}

// start gives the caller the first reference.
func (r *refCount) start(free func()) {
	r.free = free
	r.count.Store(1)
}

// ref adds a reference. Another reference must exist for the whole call.
func (r *refCount) ref() { r.count.Add(1) }

func (r *refCount) unref() {
	if r.count.Add(-1) == 0 {
		r.free()
	}
}
