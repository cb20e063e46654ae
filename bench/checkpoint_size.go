package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

var _ = register(benchmark{name: "checkpoint-size", long: true, run: benchCheckpointSize})

const (
	entryBytes = 1 << 10
	mebibyte   = 1 << 20
	keysPerMiB = mebibyte / entryBytes
	largeState = 1024 * keysPerMiB
)

// benchCheckpointSize changes random entries of a 1 GiB state and checkpoints
// them. The floor is the same change to a state that holds nothing else.
func benchCheckpointSize(r *report) (err error) {
	large, err := newSizedState(largeState)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, large.remove()) }()

	for _, step := range []struct{ mib, rounds int }{{1, 41}, {10, 15}, {100, 5}} {
		keys := step.mib * keysPerMiB
		small, err := newSizedState(keys)
		if err != nil {
			return err
		}
		stored := large.stored
		ms, err := medians(step.rounds,
			func() (float64, error) { return large.change(keys) },
			func() (float64, error) { return small.change(keys) })
		if err := errors.Join(err, small.remove()); err != nil {
			return err
		}
		work := fmt.Sprintf("checkpoint, %d MiB of 1 GiB changed", step.mib)
		r.atMost(work+": time", "ms", ms[0], ms[1], 2)
		// Compaction is included: a byte is rewritten once for each fourfold tier.
		r.atMost(work+": written", "MiB", float64(large.stored-stored)/mebibyte/float64(step.rounds), float64(step.mib), 5)
	}

	if err := large.run.Close(); err != nil {
		return err
	}
	start := time.Now()
	if err := large.start(); err != nil {
		return err
	}
	r.note("restore of 1 GiB", "s", time.Since(start).Seconds())
	return large.verify()
}

type entryWrite struct {
	Key   int
	Value string
}

// A sizedState is a running topology whose state is overwritten on request.
type sizedState struct {
	dir    string
	run    *worker.Worker
	spout  *core.Task
	random *rand.Rand
	// noise is random bytes. Each value is a slice of it, so values do not compress.
	noise string
	// starts holds, for each key, where its value starts in noise.
	starts []int

	// todo holds the keys to emit. Only the spout's goroutine uses it.
	todo               []int
	applied, committed chan struct{}

	// seen names the checkpoint files whose sizes are included in stored.
	seen   map[string]bool
	stored int64
}

func newSizedState(keys int) (*sizedState, error) {
	dir, err := os.MkdirTemp("", "gust-bench-")
	if err != nil {
		return nil, err
	}
	noise := make([]byte, 32*mebibyte)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	s := &sizedState{
		dir: dir, random: rand.New(rand.NewPCG(1, 2)), noise: string(noise), starts: make([]int, keys),
		applied: make(chan struct{}, 1), committed: make(chan struct{}, 1), seen: map[string]bool{},
	}
	if err = s.start(); err == nil {
		_, err = s.change(keys)
	}
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

func (s *sizedState) value(key int) string { return s.noise[s.starts[key]:][:entryBytes] }

func (s *sizedState) start() (err error) {
	t := core.NewTopology("checkpoint-size").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, time.Hour)
	t.Spout("writes", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[entryWrite](core.DefaultStream)}, Open: s.openSpout})
	t.Bolt("entries", core.BoltSpec{Keyed: true, Open: s.openBolt}).From("writes", core.Fields("key"))
	s.run, err = worker.Start(context.Background(), t, worker.Options{DataDir: s.dir})
	return err
}

// endOfChange is the key that follows the last write of a change.
const endOfChange = -1

func (s *sizedState) openSpout(t *core.Task) (core.Spout, error) {
	s.spout = t
	out := core.Output[entryWrite](t, core.DefaultStream)
	return core.Spout{Next: func() error {
		if len(s.todo) == 0 {
			return core.ErrIdle
		}
		out.Emit(entryWrite{s.todo[0], s.value(s.todo[0])})
		s.todo = s.todo[1:]
		if len(s.todo) == 0 {
			out.Emit(entryWrite{Key: endOfChange})
		}
		return nil
	}}, nil
}

func (s *sizedState) openBolt(t *core.Task) (core.Bolt, error) {
	entries := core.OpenState(t, core.StateSpec[string]{Name: "entry"})
	changed := false
	return core.Bolt{
		Execute: core.Each(t, func(w entryWrite) error {
			changed = true
			if w.Key == endOfChange {
				s.applied <- struct{}{}
			} else {
				entries.Set(w.Value)
			}
			return nil
		}),
		Committed: func(uint64) error {
			if changed {
				s.committed <- struct{}{}
			}
			changed = false
			return nil
		},
	}, nil
}

// change overwrites count random keys, and returns the milliseconds from the request for a checkpoint to its
// commit.
func (s *sizedState) change(count int) (float64, error) {
	keys := s.random.Perm(len(s.starts))[:count]
	for _, key := range keys {
		s.starts[key] = s.random.IntN(len(s.noise) - entryBytes)
	}
	s.spout.Post(func() error {
		s.todo = keys
		s.spout.Wake()
		return nil
	})
	if err := s.await(s.applied); err != nil {
		return 0, err
	}
	start := time.Now()
	s.spout.RequestCheckpoint()
	if err := s.await(s.committed); err != nil {
		return 0, err
	}
	return time.Since(start).Seconds() * 1000, s.countFiles()
}

func (s *sizedState) await(event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-s.spout.Context().Done():
		return context.Cause(s.spout.Context())
	}
}

// countFiles adds the sizes of new files to s.stored. A file still exists at the first commit after it is
// written, so none is missed.
func (s *sizedState) countFiles() error {
	files, err := os.ReadDir(filepath.Join(s.dir, "store", "checkpoints"))
	for _, f := range files {
		if info, err := f.Info(); err == nil && !s.seen[f.Name()] {
			s.seen[f.Name()] = true
			s.stored += info.Size()
		}
	}
	return err
}

// verify compares a sample of the state with what was written last.
func (s *sizedState) verify() error {
	query := core.Query{Component: "entries", Name: "entry"}
	for range 5000 {
		query.Keys = append(query.Keys, s.random.IntN(len(s.starts)))
	}
	values, err := core.Ask[string](context.Background(), s.run, query)
	if err != nil {
		return err
	}
	if len(values) != len(query.Keys) {
		return fmt.Errorf("a query for %d keys returned %d values", len(query.Keys), len(values))
	}
	for i, value := range values {
		if key := query.Keys[i].(int); value != s.value(key) {
			return fmt.Errorf("key %d has the wrong value after the restore", key)
		}
	}
	return nil
}

func (s *sizedState) remove() (err error) {
	if s.run != nil {
		err = s.run.Close()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
