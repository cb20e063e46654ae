package checkpoint

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
)

// maxFanIn bounds the runs that are merged at once, and with them the open
// files and their blocks in memory.
const maxFanIn = 128

// An outbox holds one process's changes until they are in the blob store.
type outbox struct {
	options Options
	attempt uint32
	// store writes to the blob store, and spills writes to a local scratch store.
	store    *deltaStore
	spills   *deltaStore
	spillDir string
	pending  []run // pending has the oldest run first.
}

func newOutbox(store blob.Store, attempt uint32, options Options) (outbox, error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	o := outbox{options: options, attempt: attempt, store: &deltaStore{Store: store, attempt: attempt}}
	scratch := blob.NewMemory()
	if options.Dir != "" {
		all := filepath.Join(options.Dir, "spills")
		if err := os.RemoveAll(all); err != nil {
			return o, err
		}
		o.spillDir = filepath.Join(all, strconv.FormatUint(uint64(attempt), 10))
		scratch = blob.Scratch(o.spillDir)
	}
	o.spills = &deltaStore{Store: scratch, attempt: attempt, kind: delta.Scratch}
	return o, nil
}

// Attempt returns the number that Open claimed. The first is 1.
func (o *outbox) Attempt() uint32 { return o.attempt }

// warn logs a failure whose only cost is space. It logs nothing if ctx has ended.
func (o *outbox) warn(ctx context.Context, message string, err error) {
	if ctx.Err() == nil {
		o.options.Logger.Warn(message, "error", err)
	}
}

// take adds deltas to the pending changes, and reports whether there are any.
func (o *outbox) take(deltas []*Delta) bool {
	for _, d := range deltas {
		if d != nil {
			o.pending = append(o.pending, d.runs...)
			d.runs = nil
		}
	}
	return len(o.pending) > 0
}

// upload turns the pending changes into one file. After an error they stay pending.
func (o *outbox) upload(ctx context.Context, name string, bottom bool) (f file, err error) {
	for at := 0; len(o.pending) > maxFanIn && err == nil; at++ {
		if at+maxFanIn > len(o.pending) {
			at = 0
		}
		err = o.foldPending(ctx, at, at+min(maxFanIn, len(o.pending)-maxFanIn+1))
	}
	if err == nil {
		f, err = o.store.write(ctx, name, merged(ctx, o.pending), bottom)
	}
	if err != nil {
		o.spillPending(ctx)
		return f, err
	}
	release(ctx, o.pending)
	o.pending = nil
	return f, nil
}

func (o *outbox) discard() error {
	o.pending = nil
	if o.spillDir == "" {
		return nil
	}
	err := os.RemoveAll(o.spillDir)
	_ = os.Remove(filepath.Dir(o.spillDir)) // This fails if a later attempt is using the folder.
	return err
}

// spillPending moves the pending changes to local disk after a failed upload, and
// compacts them there, so that a long outage fills neither memory nor disk.
// If that fails too, they stay where they are.
func (o *outbox) spillPending(ctx context.Context) {
	first := slices.IndexFunc(o.pending, run.inMemory)
	if first >= 0 && o.foldPending(ctx, first, min(len(o.pending), first+maxFanIn)) != nil {
		return
	}
	files := make([]file, len(o.pending))
	for i, r := range o.pending {
		files[i] = r.file
	}
	if from, ok := pickTier(files, false); ok {
		_ = o.foldPending(ctx, from, min(len(files), from+maxFanIn))
	}
}

// foldPending replaces pending[from:to] with one spill.
func (o *outbox) foldPending(ctx context.Context, from, to int) error {
	spill, err := o.spills.fold(ctx, o.pending[from:to])
	if err == nil {
		o.pending = slices.Replace(o.pending, from, to, spill)
	}
	return err
}

// release frees local runs whose changes are now held elsewhere.
func release(ctx context.Context, runs []run) {
	for _, r := range runs {
		if r.buffer != nil {
			r.buffer.recycle()
		} else if r.sorted == nil {
			_ = r.store.Delete(ctx, r.file.Name) // If this fails, Close removes the file.
		}
	}
}
