package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A hook sees each call on a store. It can freeze the call by blocking, or
// fail it. A write is seen twice: as "put" before and as "stored" after.
type hook func(op, name string) error

// hooked is one process's view of a store.
type hooked struct {
	blob.Store
	mu      sync.Mutex
	hook    hook
	written int64
	wrap    func(name string, r io.Reader) io.Reader // optional, for reads
}

func (h *hooked) set(hook hook) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hook = hook
}

func (h *hooked) call(op, name string) error {
	h.mu.Lock()
	hook := h.hook
	h.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(op, name)
}

func (h *hooked) Put(ctx context.Context, name string, r io.Reader) error {
	if err := h.call("put", name); err != nil {
		return err
	}
	var seen bytes.Buffer
	if err := h.Store.Put(ctx, name, io.TeeReader(r, &seen)); err != nil {
		return err
	}
	h.mu.Lock()
	h.written += int64(seen.Len())
	h.mu.Unlock()
	return h.call("stored", name)
}

func (h *hooked) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := h.call("get", name); err != nil {
		return nil, err
	}
	r, err := h.Store.Get(ctx, name)
	if err != nil || h.wrap == nil {
		return r, err
	}
	return io.NopCloser(h.wrap(name, r)), nil
}

func (h *hooked) List(ctx context.Context, prefix string) ([]string, error) {
	if err := h.call("list", prefix); err != nil {
		return nil, err
	}
	return h.Store.List(ctx, prefix)
}

func (h *hooked) Delete(ctx context.Context, name string) error {
	if err := h.call("delete", name); err != nil {
		return err
	}
	return h.Store.Delete(ctx, name)
}

// A world is a store and a simple model of it: a whole map for every checkpoint
// that anyone has tried to commit.
type world struct {
	t      *testing.T
	store  blob.Store
	states map[uint64]map[string]string
}

func newWorld(t *testing.T) *world {
	return &world{t: t, store: blob.NewMemory(), states: map[uint64]map[string]string{0: {}}}
}

// A coordinator is one attempt, with a map of what its state should be.
type coordinator struct {
	*Log
	w        *world
	view     *hooked
	warnings *strings.Builder
	journals [3]*Journal
	state    map[string]string
	id       uint64 // of the last checkpoint restored or tried
}

func (w *world) open(options Options) *coordinator {
	w.t.Helper()
	c := &coordinator{w: w, view: &hooked{Store: w.store}, warnings: new(strings.Builder), state: map[string]string{}}
	options.Logger = slog.New(slog.NewTextHandler(c.warnings, nil))
	var err error
	c.Log, err = Open(w.t.Context(), c.view, options)
	must(w.t, err)
	w.t.Cleanup(func() { must(w.t, c.Close()) })
	for i := range c.journals {
		c.journals[i] = c.NewJournal()
	}
	return c
}

// resume opens and restores.
func (w *world) resume() *coordinator {
	w.t.Helper()
	c := w.open(Options{})
	must(w.t, c.restore())
	return c
}

// restore checks whatever it gets against the model.
func (c *coordinator) restore() error {
	t := c.w.t
	t.Helper()
	into := kv.NewMemory()
	restored, err := c.Restore(t.Context(), into)
	if err != nil {
		return err
	}
	if restored != nil {
		c.id = restored.ID
		if string(restored.Meta) != fmt.Sprint("meta\n", c.id) {
			t.Errorf("checkpoint %x has the meta %q", c.id, restored.Meta)
		}
	}
	must(t, into.Scan(nil, nil, func(key, value []byte) bool {
		c.state[string(key)] = string(value)
		return true
	}))
	if want := c.w.states[c.id]; !maps.Equal(c.state, want) {
		t.Errorf("checkpoint %x holds %.10q, want %.10q", c.id, c.state, want)
	}
	return nil
}

func (c *coordinator) append(r kv.Record) {
	c.w.t.Helper()
	must(c.w.t, c.journals[int(r.Key[len(r.Key)-1])%len(c.journals)].Append(r))
}

func (c *coordinator) set(key, value string) {
	c.append(kv.Record{Key: []byte(key), Value: []byte(value)})
	c.state[key] = value
}

func (c *coordinator) delete(key string) {
	c.append(kv.Record{Key: []byte(key), Deleted: true})
	delete(c.state, key)
}

// prepare cuts the next checkpoint, and returns the call that commits it.
func (c *coordinator) prepare() func() error {
	c.id = max(c.id, uint64(c.Attempt())<<32) + 1
	c.w.states[c.id] = maps.Clone(c.state)
	checkpoint := Checkpoint{ID: c.id, Meta: fmt.Append(nil, "meta\n", c.id)}
	var deltas []*Delta
	for _, j := range c.journals {
		deltas = append(deltas, j.Cut())
	}
	return func() error { return c.Commit(c.w.t.Context(), checkpoint, deltas) }
}

func (c *coordinator) commit() error { return c.prepare()() }

// advance commits n checkpoints, each with one new key and one changed.
func (c *coordinator) advance(n int) {
	c.w.t.Helper()
	for range n {
		c.set(fmt.Sprint("key", len(c.state)), fmt.Sprint(c.id))
		c.set("changed", fmt.Sprint(c.id))
		must(c.w.t, c.commit())
	}
}

// expectNewest checks that a new attempt restores id, without a warning.
func (w *world) expectNewest(id uint64) *coordinator {
	w.t.Helper()
	c := w.resume()
	if c.id != id || c.warnings.Len() > 0 {
		w.t.Errorf("restored checkpoint %x, want %x; warnings: %s", c.id, id, c.warnings)
	}
	return c
}

func (w *world) files(suffix string) (names []string, size int) {
	all, err := w.store.List(w.t.Context(), filePrefix)
	must(w.t, err)
	for _, name := range all {
		if strings.HasSuffix(name, suffix) {
			names, size = append(names, name), size+len(w.read(name))
		}
	}
	return names, size
}

func (w *world) read(name string) []byte {
	data, err := blob.ReadAll(w.t.Context(), w.store, name)
	must(w.t, err)
	return data
}

func (w *world) write(name string, data []byte) {
	must(w.t, w.store.Put(w.t.Context(), name, bytes.NewReader(data)))
}
