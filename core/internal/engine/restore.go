package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/internal/settings"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

// metaPiece is how much of a meta goes in one control message. Only a meta of version 1 can be longer.
const metaPiece = 16 << 20

// restore opens this worker's part of the last checkpoint. Tasks that have outlived a session keep
// their state. Their checkpoint.Owner only gets a new checkpoint.Seat for this session.
func (s *session) restore() (err error) {
	if s.part.transient || len(s.part.nodes) == 0 {
		return nil
	}
	switch o := s.run.options; {
	case o.Blobs == nil && happened(s.began):
		return nil
	case o.Blobs == nil && o.WorkDir == "":
		s.stores.plain = kv.NewMemory()
		return nil
	case o.Blobs == nil:
		s.stores.plain, err = kv.OpenBadger(filepath.Join(o.WorkDir, "state"))
		return err
	case !s.leads():
		err = s.followRestore()
	case happened(s.began):
		_, err = s.openEverywhere(s.stores.log.Latest())
	default:
		err = fatalIfPermanent(s.claim())
	}
	if err != nil {
		return err
	}
	s.order(control{Kind: controlRestored})
	if happened(s.began) {
		return nil
	}
	return s.adoptRestored()
}

// claim takes the next attempt number, and chooses the newest checkpoint that every worker can open.
func (s *session) claim() (err error) {
	plan, blobs := s.run.plan, s.run.options.Blobs
	noFallback := !plan.Settings.AllowRewind && slices.ContainsFunc(plan.Nodes, func(n *graph.Node) bool { return n.Publishes })
	if s.stores.log, err = checkpoint.Open(s.ctx, blobs, checkpoint.Options{Logger: s.run.logger, Epoch: s.run.place.Epoch, NoFallback: noFallback}); err != nil {
		return err
	}
	c, err := s.stores.log.Resume(s.ctx, s.openEverywhere)
	switch {
	case noFallback && errors.As(err, new(*checkpoint.DamagedError)):
		return fmt.Errorf("%w; an older checkpoint would repeat published output or lose acknowledged writes: -c %s=true allows that", err, settings.KeyAllowRewind)
	case err != nil:
		return err
	case c == nil && s.run.committed.Load() != 0:
		return task.Fatal{Err: fmt.Errorf("the checkpoints of this run are gone from %s", blobs)}
	case c == nil:
		if _, err = s.openEverywhere(checkpoint.Checkpoint{}, nil); err != nil {
			return err
		}
		return s.restoreReplays() // The dead letters of deleted checkpoints will be made again.
	}
	return s.publishRestoredLetters()
}

// openEverywhere makes every worker open its part of a checkpoint, and returns their receipts.
func (s *session) openEverywhere(c checkpoint.Checkpoint, listing []byte) (receipts [][]byte, err error) {
	m, err := s.decodeMeta(c)
	if err != nil {
		return nil, err
	}
	seat := func() checkpoint.Seat {
		s.stores.seats++
		return checkpoint.Seat{Attempt: s.stores.log.Attempt(), Epoch: s.run.place.Epoch, Number: s.stores.seats}
	}
	own := seat()
	for _, p := range s.followers() {
		for piece := range slices.Chunk(c.Meta, metaPiece) {
			p.sendControl(control{Kind: controlMeta, Data: piece})
		}
		p.sendControl(control{Kind: controlLoad, Number: c.ID, Seat: new(seat()), Data: listing})
	}
	receipt, err := s.open(own, c.ID, m, listing)
	receipts = [][]byte{receipt}
	for _, report := range s.reports() {
		receipts = append(receipts, report.Data)
		if err == nil && report.Damaged != nil {
			err = report.Damaged
		}
	}
	return slices.DeleteFunc(receipts, func(r []byte) bool { return len(r) == 0 }), cmp.Or(s.ended(), err)
}

// followRestore is a follower's side of openEverywhere. A follower only reports damage. Only the leader
// can tell damage from files that a later attempt has deleted, or go back to an older checkpoint.
func (s *session) followRestore() error {
	var encoded []byte
	for opened := false; ; {
		n, err := s.next()
		switch {
		case err != nil:
			return err
		case n.Kind == controlMeta:
			encoded = append(encoded, n.Data...)
			continue
		case n.Kind == controlRestored && opened:
			return nil
		case n.Kind != controlLoad || n.Seat == nil:
			return errBadFrame
		}
		m, err := s.decodeMeta(checkpoint.Checkpoint{ID: n.Number, Meta: encoded})
		if err != nil {
			return err
		}
		report := control{Kind: controlLoad}
		report.Data, err = s.open(*n.Seat, n.Number, m, n.Data)
		if err != nil && !errors.As(err, &report.Damaged) {
			return err
		}
		s.leader().sendControl(report)
		encoded = nil
		opened = err == nil
	}
}

// decodeMeta returns nil for a checkpoint with no id, which is a fresh start.
func (a *attempt) decodeMeta(c checkpoint.Checkpoint) (*meta, error) {
	if c.ID == 0 {
		return nil, nil
	}
	m, err := decodeMeta(c.Meta)
	if err == nil {
		err = m.matchPlan(a.run.ctx, a.run.plan)
	}
	if err != nil {
		return nil, task.Fatal{Err: fmt.Errorf("cannot resume from %s: %w", a.run.options.Blobs, err)}
	}
	return m, nil
}

// open takes over this worker's part of a checkpoint, in place of any that it has tried before.
func (s *session) open(seat checkpoint.Seat, id uint64, m *meta, listing []byte) (receipt []byte, err error) {
	stores := &s.stores
	stores.attempt, s.claimed = seat.Attempt, seat.Attempt
	if happened(s.began) {
		return nil, stores.owner.Move(s.ctx, seat)
	}
	if stores.owner != nil {
		if err := stores.owner.Close(); err != nil {
			return nil, err
		}
	}
	options := s.run.place.ownership(s.run.plan, m)
	options.Dir, options.Copies, options.Logger = s.run.options.WorkDir, s.run.options.Copies, s.run.logger
	options.CacheBytes, options.Check = s.run.plan.Settings.CacheBytes/4, s.run.damagedFiles
	if stores.owner, receipt, err = checkpoint.Own(s.ctx, s.run.options.Blobs, seat, listing, options); err != nil {
		return nil, err
	}
	stores.restored, err = s.readSaved(id, m)
	return receipt, err
}

// adoptRestored is called after a restore has committed the checkpoint again under the new attempt.
func (a *attempt) adoptRestored() error {
	if id := a.stores.restored.id; id != 0 {
		a.run.committed.Store(id)
	}
	a.run.damagedFiles = nil
	a.stores.letters = unpublished{}
	return a.stores.owner.Committed()
}

// fatalIfPermanent makes an error of the checkpoint log fatal if no retry would fix it.
func fatalIfPermanent(err error) error {
	switch {
	case errors.Is(err, checkpoint.ErrFenced), errors.Is(err, checkpoint.ErrGone),
		errors.Is(err, errors.ErrUnsupported), errors.As(err, new(*checkpoint.DamagedError)):
		return task.Fatal{Err: err}
	}
	return err
}
