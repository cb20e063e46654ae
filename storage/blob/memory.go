package blob

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

// NewMemory returns an empty store on the heap.
func NewMemory() Store {
	return &memory{blobs: map[string][]byte{}}
}

type memory struct {
	mu    sync.Mutex
	blobs map[string][]byte
}

func (m *memory) String() string { return "memory" }

func (m *memory) Put(ctx context.Context, name string, r io.Reader) error {
	return m.write(ctx, name, r, true)
}

func (m *memory) Create(ctx context.Context, name string, r io.Reader) error {
	return m.write(ctx, name, r, false)
}

func (m *memory) write(ctx context.Context, name string, r io.Reader, replace bool) error {
	if err := check(ctx, name); err != nil {
		return err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, found := m.blobs[name]; found && !replace {
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	}
	m.blobs[name] = data
	return nil
}

func (m *memory) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := check(ctx, name); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	data, found := m.blobs[name]
	if !found {
		return nil, &fs.PathError{Op: "get", Path: name, Err: fs.ErrNotExist}
	}
	return memoryBlob{bytes.NewReader(data)}, nil
}

// A memoryBlob is an io.ReaderAt, as a folder's file is.
type memoryBlob struct{ *bytes.Reader }

func (memoryBlob) Close() error { return nil }

func (m *memory) List(ctx context.Context, prefix string) ([]string, error) {
	if err := checkPrefix(ctx, prefix); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var names []string
	for name := range m.blobs {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (m *memory) Delete(ctx context.Context, name string) error {
	if err := check(ctx, name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.blobs, name)
	return nil
}
