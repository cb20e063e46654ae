package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
)

// minCache is the minimum memory for the files' indexes and filters.
const minCache = 4 << 20

// OwnerOptions say which keys an [Owner] has, and where it keeps them.
type OwnerOptions struct {
	// Ranges are the owner's keys. Every key of a checkpoint must go to exactly one owner.
	Ranges []Range
	// Unowned, if set, gives the owner all groups of each name for which it returns true. One owner must set
	// it, so that state is not lost when its name is no longer in any owner's ranges.
	Unowned func(name string) bool
	// Dir is a local folder for changes that are not yet in a file. If empty, they stay in memory.
	Dir string
	// Copies is a local folder for copies of its files, which a later Owner can use again.
	// If empty, the files are read in the store. No other live Owner may have the folder.
	Copies string
	// CacheBytes bounds the memory for the files' indexes and filters. It is 4 MiB at least.
	CacheBytes int
	// Check names files that Own must read whole, since an earlier Owner found them damaged.
	Check []string
	// Logger gets warnings. If nil, slog's default does.
	Logger *slog.Logger
}

// A Seat is an owner's place in the attempt of a [Log].
type Seat struct {
	Attempt uint32
	// Epoch is the epoch of the Log's claim.
	Epoch int64
	// Number identifies the owner. It is above 0, and never given twice in one attempt.
	Number int
}

// An Owner is one process's part of the state. It writes and compacts the files of its own
// key groups, keeps local copies of them, and reads them for its [State]. It commits nothing,
// and so needs no fence: its files count only once the Log has committed their receipt.
//
// For each checkpoint, call Cut for every journal, then Upload, and Committed once the Log
// has committed. To roll back, close the Owner and make another with the same copies.
type Owner struct {
	opener opener
	views  views

	// cutting guards cuts and frozen. It is separate from mu so that a task's Cut never waits for an upload.
	cutting sync.Mutex
	cuts    []*Delta
	// frozen is true if a journal was cut since the last upload began.
	frozen bool

	// mu guards the pending changes, the chain, and the fields after chainWriter.
	mu sync.Mutex
	chainWriter
	closed bool
	// saved stores the attachments.
	saved *deltaStore
	// opened holds the files of the current view.
	opened map[string]*openFile
	// attachments are those of the last upload or, before the first upload, those of the listing.
	attachments map[string]file
}

// A receipt tells the Log which files an owner has.
type receipt struct {
	Owner int `json:"owner"`
	// Named is how many file names the owner has used.
	Named uint64 `json:"named"`
	// Writing lists the used names whose merge is not yet adopted.
	Writing     []string        `json:"writing,omitempty"`
	Share       share           `json:"share"`
	Attachments map[string]file `json:"attachments,omitempty"`
}

// Own takes over a part of the checkpoint that a listing describes, or starts empty if that is nil.
// It returns the receipt for [Log.Resume].
//
// It reads only the newest files and the top of each index, however large the state is. But files
// without an index, as version 1 of the format has them, are read whole and rewritten once.
func Own(ctx context.Context, store blob.Store, seat Seat, listing []byte, options OwnerOptions) (_ *Owner, receipt []byte, err error) {
	var m manifest
	if listing != nil {
		if err := json.Unmarshal(listing, &m); err != nil {
			return nil, nil, err
		}
	}
	o := &Owner{opened: map[string]*openFile{}, attachments: m.Attachments}
	o.opener = opener{store: store, copies: copies(options.Copies), cache: delta.NewCache(max(options.CacheBytes, minCache))}
	if o.outbox, err = newOutbox(store, seat.Attempt, Options{Dir: options.Dir, Logger: options.Logger}); err != nil {
		return nil, nil, err
	}
	o.store.kind, o.store.copies = delta.Indexed, o.opener.copies
	o.saved = &deltaStore{Store: store, copies: o.opener.copies}
	o.compactor = newCompactor(o.store, o.runs)
	if options.Dir != "" {
		o.views.dir = filepath.Join(options.Dir, "changes")
		o.views.sorted, o.views.cache = &deltaStore{Store: o.spills.Store, attempt: seat.Attempt, kind: delta.Indexed}, o.opener.cache
	}
	o.views.current = o.views.withNewGeneration(nil, nil)
	err = o.Move(ctx, seat)
	if err == nil {
		err = o.takeOver(ctx, m.chain(), options)
	}
	if err != nil {
		return nil, nil, errors.Join(err, o.Close())
	}
	return o, o.receipt(nil), nil
}

// Move gives the owner another seat. A move to another attempt is safe only for an owner with no keys, and
// makes the attachments that it has uploaded invalid.
func (o *Owner) Move(ctx context.Context, seat Seat) error {
	if err := checkShared(ctx, o.opener.store, seat.Attempt, seat.Epoch); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.store.attempt, o.store.owner = seat.Attempt, seat.Number
	return nil
}

// State returns the owner's keys. Fetches from the store end with ctx. If retry is not nil, every fetch runs
// through it, and it may repeat one that fails. It is not told of a damaged file, which no retry would fix.
func (o *Owner) State(ctx context.Context, retry func(fetch func() error) error) State {
	if retry != nil {
		ctx = context.WithValue(ctx, retryKey{}, retry)
	}
	return State{ctx, &o.views}
}

// Cut takes a journal's changes for the next upload, in constant time. Any goroutine may call it.
//
// The first cut of a checkpoint ends the generation of local changes. Every change in that
// generation was written before its own journal's cut, so the checkpoint's file will have them all.
func (o *Owner) Cut(j *Journal) {
	o.cutting.Lock()
	defer o.cutting.Unlock()
	if !o.frozen {
		o.frozen = true
		o.views.freeze()
	}
	o.cuts = append(o.cuts, j.Cut())
}

// Upload stores the changes that were cut as one file, and those of the attachments that are new.
// It returns the receipt for [Log.CommitShares], which is the same as the last if nothing has changed.
// After an error, the next Upload includes the changes.
func (o *Owner) Upload(ctx context.Context, attachments []*Attachment) (receipt []byte, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil, errClosed
	}
	o.cutting.Lock()
	o.take(o.cuts)
	o.cuts, o.frozen = nil, false
	o.cutting.Unlock()

	var uploads errgroup.Group
	uploads.SetLimit(requestsAtOnce)
	for _, a := range attachments {
		if a.file.Name == "" {
			name := o.store.newName(savedSuffix)
			uploads.Go(func() error { return a.upload(ctx, name) })
		}
	}
	err = o.appendPending(ctx, func() string { return o.store.newName(deltaSuffix) })
	if err == nil {
		err = o.adoptCompactions(ctx, func(*job) {})
	}
	if err == nil {
		err = o.updateView(ctx)
	}
	if err := errors.Join(err, uploads.Wait()); err != nil {
		return nil, err
	}
	o.compactor.start(o.chain)
	o.attachments = map[string]file{}
	for _, a := range attachments {
		o.attachments[a.id] = a.file
	}
	return o.receipt(o.attachments), nil
}

func (o *Owner) receipt(attachments map[string]file) []byte {
	text, _ := json.Marshal(receipt{ // Encoding strings and finite numbers cannot fail.
		Owner: o.store.owner, Named: o.store.named.Load(), Writing: o.compactor.outputs(),
		Share: newShare(o.store.ranges, o.chain), Attachments: attachments,
	})
	return text
}

// updateView opens the chain's new files, makes reads use the chain, and closes the files that have left it.
func (o *Owner) updateView(ctx context.Context) error {
	files := filesOf(o.chain)
	var missing []file
	for _, f := range files {
		if o.opened[f.Name] == nil && !slices.Contains(fileNames(missing), f.Name) {
			missing = append(missing, f)
		}
	}
	opened := make([]*openFile, len(missing))
	err := forEach(ctx, missing, func(ctx context.Context, i int, f file) (err error) {
		opened[i], err = o.opener.open(ctx, f)
		return err
	})
	for i, f := range missing {
		if opened[i] != nil {
			o.opened[f.Name] = opened[i]
		}
	}
	if err != nil {
		return err
	}
	viewed := make([]viewedFile, len(files))
	for i, f := range files {
		viewed[i] = viewedFile{f, o.opened[f.Name]}
	}
	o.views.advance(viewed)
	o.closeFiles(setOf(fileNames(files)))
	return nil
}

func (o *Owner) closeFiles(except map[string]bool) {
	for name, f := range o.opened {
		if !except[name] {
			f.retire()
			f.unref()
			delete(o.opened, name)
		}
	}
}

// forEach works on several items at once, and stops at the first error.
func forEach[T any](ctx context.Context, items []T, do func(ctx context.Context, i int, item T) error) error {
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(requestsAtOnce)
	for i, item := range items {
		all.Go(func() error { return do(ctx, i, item) })
	}
	return all.Wait()
}

// runs returns the inputs of a merge, which read through the local copies. A file stays open while it is in the
// chain.
func (o *Owner) runs(files []file) []run {
	runs := o.store.runs(files)
	for i, f := range files {
		if opened := o.opened[f.Name]; opened != nil {
			runs[i].opened = opened.File
		}
	}
	return runs
}

// Committed says that the Log has committed the last receipt. Only then are other local copies
// deleted, since a rollback needs the copies of the previous checkpoint.
func (o *Owner) Committed() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return errClosed
	}
	files := slices.AppendSeq(filesOf(o.chain), maps.Values(o.attachments))
	return o.opener.copies.sweep(append(fileNames(files), o.compactor.outputs()...))
}

// Scrub merges the whole chain, which leaves out every record that was replaced or deleted
// by the last upload. Uploads go on meanwhile. The first upload afterwards lists the result,
// and once that is committed no local file has such a record. One Scrub may run at a time.
func (o *Owner) Scrub(ctx context.Context) error {
	o.mu.Lock()
	if o.closed || len(o.chain) == 0 {
		o.mu.Unlock()
		return nil
	}
	j := o.compactor.mergeAll(o.chain)
	o.mu.Unlock()
	select {
	case <-j.done:
		return j.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close stops background work, and drops the changes that were not uploaded. It keeps the
// local copies. A read that is under way keeps its files open until it ends.
func (o *Owner) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.compactor.stop()
	o.views.close()
	o.closeFiles(nil)
	err := o.discard()
	if o.views.dir != "" {
		err = errors.Join(err, os.RemoveAll(o.views.dir))
	}
	return err
}
