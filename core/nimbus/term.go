package nimbus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/cluster"
)

const (
	// takeoverGrace is extra time for members to reach a new leader, because they must
	// first give up on the old leader.
	takeoverGrace = 5 * time.Second
	standAgain    = 500 * time.Millisecond
)

// A term is a period in which this Nimbus leads. It starts when the cluster's state is loaded, and
// ends at the first failed write, because memory may then be ahead of the store.
type term struct {
	records cluster.Store
	master  *master.Master // master is guarded by Nimbus.mu.
	ended   context.Context
	end     context.CancelCauseFunc
}

func (n *Nimbus) embeddedDir() string { return filepath.Join(n.config.Dir, "state") }

// begin loads the cluster's state from a store, and starts a term.
func (n *Nimbus) begin(ctx context.Context, store cluster.Store, grace time.Duration) error {
	records, err := store.Load(ctx)
	if err == nil && n.election != nil {
		records, err = n.moveEmbedded(ctx, store, records)
	}
	if err != nil {
		return err
	}
	c, t := n.config, &term{records: store}
	if t.master, err = master.New(master.Config{
		MachineTimeout: c.MachineTimeout, WorkerTimeout: c.WorkerTimeout, LaunchTimeout: c.LaunchTimeout, Grace: grace,
		Store: n.blobs.location, StoreToken: n.blobs.token,
	}, records, time.Now()); err != nil {
		return unreadable{err}
	}
	t.ended, t.end = context.WithCancelCause(context.Background())
	n.term.Store(t)
	return nil
}

// unreadable marks state that cannot be read, so standing for election again would not help.
type unreadable struct{ error }

// moveEmbedded fills an empty ZooKeeper from this Nimbus's embedded store.
// It returns what ZooKeeper then holds.
func (n *Nimbus) moveEmbedded(ctx context.Context, into cluster.Store, held map[string][]byte) (map[string][]byte, error) {
	dir := n.embeddedDir()
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		return held, nil
	}
	if len(held) > 0 {
		n.config.Log.Warn("ZooKeeper already has a cluster's state, so this Nimbus's own is not used: submit its topologies again, and remove the folder", "folder", dir)
		return held, nil
	}
	old, err := cluster.Open(dir)
	if err != nil {
		return nil, err
	}
	records, err := old.Load(ctx)
	if err = errors.Join(err, old.Close()); err == nil {
		err = into.Commit(ctx, records)
	}
	if err != nil {
		return nil, err
	}
	n.config.Log.Info("moved the cluster's state to ZooKeeper", "from", dir)
	return records, os.Rename(dir, dir+".moved")
}

// govern runs one term after another, until ctx ends or no other can follow.
func (n *Nimbus) govern(ctx context.Context) error {
	if n.election == nil {
		return errors.Join(n.governAlone(ctx), n.embedded.Close())
	}
	for said := ""; ctx.Err() == nil; {
		store, err := n.election.Win(ctx)
		if err == nil {
			err = n.begin(ctx, store, takeoverGrace)
		}
		if err == nil {
			n.config.Log.Info("leading the cluster")
			said, err = "", n.lead(ctx)
		}
		if store != nil {
			err = errors.Join(err, store.Close())
		}
		if errors.As(err, new(unreadable)) || errors.Is(err, cluster.ErrFormat) {
			return err
		}
		if ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			n.config.Log.Warn("not leading; topologies run on", "cause", err)
		}
		select {
		case <-time.After(standAgain):
		case <-ctx.Done():
		}
	}
	return nil
}

// lead runs the current term. It returns why the term has ended, or nil if ctx ended first.
func (n *Nimbus) lead(ctx context.Context) error {
	t := n.term.Load()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(t.ended, stop)
	var loops sync.WaitGroup
	loops.Go(func() {
		every(ctx, tickEvery, func() {
			if err := t.records.Held(); errors.Is(err, cluster.ErrDeposed) {
				t.end(err)
			}
			_ = n.change(func(m *master.Master, now time.Time) error { m.Tick(now); return nil })
		})
	})
	loops.Go(func() { every(ctx, min(sweepEvery, n.config.UploadExpiry), func() { n.sweep(ctx) }) })
	loops.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.term.Store(nil)
	return context.Cause(t.ended)
}

func every(ctx context.Context, period time.Duration, do func()) {
	for ticks := time.Tick(period); ctx.Err() == nil; {
		do()
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// leading returns the term, or a [protocol.NotLeader].
func (n *Nimbus) leading() (*term, error) {
	t := n.term.Load()
	var err error
	switch leader := n.leader(); {
	case t != nil:
		held := t.records.Held()
		if err = errors.Join(context.Cause(t.ended), held); err == nil {
			return t, nil
		}
		if n.election != nil && held != nil && !errors.Is(held, cluster.ErrDeposed) {
			err = fmt.Errorf("%s: %w", nimbuserr.NoZooKeeper, held)
		}
	case n.diskFull.Load() != nil:
		err = *n.diskFull.Load()
	case leader != "":
		err = fmt.Errorf("the Nimbus at %s leads", leader)
	case n.election != nil && n.election.Candidates() == nil:
		err = fmt.Errorf("%s at %s", nimbuserr.NoZooKeeper, strings.Join(n.election.Servers, ","))
	default:
		err = errors.New("it is starting or stopping")
	}
	return nil, protocol.NotLeader.Errorf("the Nimbus at %s does not lead: %v", n.advertised, err)
}

// leader returns the address of another Nimbus that leads, or "".
func (n *Nimbus) leader() string {
	if all := n.candidates(); len(all) > 0 && all[0] != n.advertised {
		return all[0]
	}
	return ""
}

// candidates returns the addresses of all Nimbuses, the leader's first.
func (n *Nimbus) candidates() []string {
	if n.election == nil {
		return []string{n.advertised}
	}
	return n.election.Candidates()
}

// change is the only way to use the master. What f has changed is stored before
// anyone can see it. If it cannot be stored, the term ends.
func (n *Nimbus) change(f func(m *master.Master, now time.Time) error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	t, err := n.leading()
	if err != nil {
		return err
	}
	failure := errPanicked // If f panics, memory may be ahead of the store.
	defer func() {
		if failure != nil {
			t.end(failure)
		}
	}()
	refusal := f(t.master, time.Now())
	failure = n.flush(t)
	if failure != nil {
		return failure
	}
	return refusal
}

var errPanicked = errors.New("nimbus has had an internal error")

func (n *Nimbus) flush(t *term) error {
	effects, err := t.master.Flush()
	if err == nil && effects.Records != nil {
		err = t.records.Commit(context.Background(), effects.Records)
		if err != nil && n.election != nil {
			return fmt.Errorf("%s: %w", nimbuserr.NotConfirmed, err)
		}
	}
	if err != nil {
		return fmt.Errorf("storing the cluster's state: %w", err)
	}
	if err := storeTallies(t); err != nil {
		return fmt.Errorf("storing the counts of restarts and rollbacks: %w", err)
	}
	n.supervisors.wake(effects.Supervisors)
	n.workers.wake(effects.Workers)
	for _, event := range effects.Events {
		n.config.Log.Info(event.Text, "topology", event.Topology)
	}
	return nil
}

// storeTallies ignores a full disk. Workers crash and roll back at just such a time, and Nimbus must
// go on saying so. The counts stay in memory, and the topology's next write stores them.
func storeTallies(t *term) error {
	records, err := t.master.FlushTallies()
	if err != nil || records == nil {
		return err
	}
	if err := t.records.Commit(context.Background(), records); !disk.Full(err) {
		return err
	}
	return nil
}

// ask is change for a call with a result.
func ask[T any](n *Nimbus, f func(m *master.Master, now time.Time) (T, error)) (result T, err error) {
	err = n.change(func(m *master.Master, now time.Time) (err error) {
		result, err = f(m, now)
		return err
	})
	return result, err
}

// A leadersStore is the blob store, with writes only while this Nimbus leads.
type leadersStore struct {
	blob.Store
	n *Nimbus
}

func (s leadersStore) Put(ctx context.Context, name string, r io.Reader) error {
	if _, err := s.n.leading(); err != nil {
		return err
	}
	return s.Store.Put(ctx, name, r)
}

func (s leadersStore) Delete(ctx context.Context, name string) error {
	if _, err := s.n.leading(); err != nil {
		return err
	}
	return s.Store.Delete(ctx, name)
}
