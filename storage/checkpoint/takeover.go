package checkpoint

import (
	"context"
	"errors"
	"slices"

	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// checkedFirst is how many bytes of its newest files an owner checks before it starts. An older checkpoint is
// least likely to need those files, so a fallback can help. Damage to other files shows when they are read.
const checkedFirst = 4 << 20

// takeOver makes the owner's part of a checkpoint's chain its own chain.
func (o *Owner) takeOver(ctx context.Context, chain []layer, options OwnerOptions) error {
	files := filesOf(chain)
	if slices.ContainsFunc(files, func(f file) bool { return !f.shareable() }) {
		if err := o.convert(ctx, files, options); err != nil {
			return err
		}
	} else {
		o.store.ranges = options.scopeIn(files)
		o.chain = narrow(chain, o.store.ranges)
	}
	if err := o.updateView(ctx); err != nil {
		return err
	}
	var checked []file
	room := int64(checkedFirst)
	for _, f := range slices.Backward(filesOf(o.chain)) {
		room -= sizeOf([]file{f})
		if room >= 0 || slices.Contains(options.Check, f.Name) {
			checked = append(checked, f)
		}
	}
	return forEach(ctx, checked, func(ctx context.Context, _ int, f file) error {
		opened := o.opened[f.Name]
		if slices.Contains(options.Check, f.Name) {
			opened.whole.Store(false)
		}
		if err := opened.warm(ctx, f); !errors.Is(err, errNoCopy) {
			return err
		}
		return nil
	})
}

// scopeIn returns the owner's ranges, with those of the files' names that have no owner.
func (options OwnerOptions) scopeIn(files []file) delta.Scope {
	scope := scopeOf(options.Ranges)
	for _, f := range files {
		for _, r := range f.Ranges {
			if options.Unowned != nil && options.Unowned(r.Name) {
				scope = append(scope, r)
			}
		}
	}
	return delta.NewScope(scope)
}

// convert reads files that cannot be divided among owners, and writes this owner's part as one file that can.
func (o *Owner) convert(ctx context.Context, files []file, options OwnerOptions) error {
	scope := scopeOf(options.Ranges)
	if len(scope) == 0 && options.Unowned == nil {
		o.store.ranges = scope
		return nil
	}
	own := func(add func(*kv.Record) error) error {
		return merged(ctx, o.store.runs(files))(func(r *kv.Record) error {
			if scope.Contains(r.Key) {
				return add(r)
			}
			name, ok := delta.Name(r.Key)
			if !ok || options.Unowned == nil || !options.Unowned(string(name)) {
				return nil
			}
			scope = delta.NewScope(append(scope, delta.Range{Name: string(name), To: delta.Groups}))
			return add(r)
		})
	}
	f, err := o.store.write(ctx, o.store.newName(deltaSuffix), own, true)
	o.store.ranges, f.Ranges = scope, scope
	if err == nil && f.Records > 0 {
		o.chain = []layer{{f}}
	}
	return err
}

// Warm brings the rest of the owner's files to the local disk, the newest first, and checks them.
// Reads and uploads go on meanwhile. It returns how many bytes of files the owner has fetched in all.
func (o *Owner) Warm(ctx context.Context) (fetched int64, err error) {
	v := o.views.ref()
	if v == nil {
		return 0, errClosed
	}
	files := v.files
	for _, f := range files {
		f.opened.ref()
	}
	v.unref() // Otherwise the view's generations would stay open until the warming ends.
	for _, f := range slices.Backward(files) {
		if err == nil {
			err = f.warmWhileInUse(ctx)
		}
		f.opened.unref()
	}
	return o.opener.fetched.Load(), err
}

func (f viewedFile) warmWhileInUse(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.opened.inUse, cancel)()
	err := f.opened.warm(ctx, f.file)
	if f.opened.inUse.Err() != nil {
		return nil
	}
	return err
}
