package delta

import (
	"bytes"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Warming fetches pieces of this size, several at once, so that a store's latency does not limit it.
const (
	pieceSize     = 2 << 20
	piecesAtATime = 4
)

var sparePieces = sync.Pool{New: func() any { return new([]byte) }}

// Warm checks every section that may have keys in scope, and fetches those that the local copy lacks.
func (f *File) Warm(ctx context.Context, scope Scope) error {
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(piecesAtATime)
	var piece extent
	endPiece := func() {
		if want := piece; want.size() > 0 {
			fetches.Go(func() error { return f.keep(ctx, want) })
		}
	}
	var buffer []byte
	err := f.sections(ctx, f.root, f.top.whole(), scope, func(section extent) {
		var found bool
		buffer, found = f.readLocal(buffer, section)
		if found {
			return
		}
		if section.start != piece.end || piece.size() >= pieceSize {
			endPiece()
			piece.start = section.start
		}
		piece.end = section.end
	})
	endPiece()
	if failure := fetches.Wait(); failure != nil {
		return failure
	}
	return err
}

func (f *File) keep(ctx context.Context, want extent) (err error) {
	piece := sparePieces.Get().(*[]byte)
	defer sparePieces.Put(piece)
	if *piece, err = f.fetch(ctx, *piece, want); err != nil || f.source.Keep == nil {
		return err
	}
	return f.source.Keep(*piece, want.start)
}

// sections visits the sections below a node that may have keys in scope. It reads no leaf.
func (f *File) sections(ctx context.Context, n *node, whole extent, scope Scope, visit func(extent)) error {
	if n.level == 0 {
		visit(whole)
		return nil
	}
	var from []byte
	for i := range n.entries {
		e := &n.entries[i]
		from = scope.skip(append(from[:0], e.first...))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case bytes.Compare(from, e.last) > 0:
		case n.level == 1:
			visit(e.whole())
		default:
			child, err := f.child(ctx, n, i, true)
			if err == nil {
				err = f.sections(ctx, child, e.whole(), scope, visit)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
