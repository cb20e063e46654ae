package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/core/internal/upgrade"
	"github.com/gust-stream/gust/storage/kv"
)

// probeTimeout is how long a check waits for one task's Open.
const probeTimeout = 10 * time.Second

// Check finds what a run of the plan would refuse in a checkpoint, and changes nothing.
// It reads records only where shapes cannot decide. The warnings name the bolts that it could not check.
func Check(ctx context.Context, plan *graph.Plan, encodedMeta []byte, records upgrade.Records) (warnings []string, err error) {
	m, err := decodeMeta(encodedMeta)
	if err != nil {
		return nil, err
	}
	var faults upgrade.Refusal
	if err := m.matchPlan(ctx, plan); err != nil {
		return nil, err
	}
	for _, n := range plan.Nodes {
		// Looking for unlisted state would fetch all values for each new bolt. So if the checkpoint has
		// shapes, the workers make that check.
		listed, _ := m.origin(n)
		if origin, _ := m.storedAs(n); origin == "" || listed == "" && m.Shapes != nil || !probed(n) {
			continue
		}
		opened, err := m.probe(ctx, plan, n)
		if err == nil {
			err = m.checkStates(plan, n, opened, records)
		} else if !errors.As(err, new(upgrade.Refusal)) && ctx.Err() == nil {
			warnings = append(warnings, fmt.Sprintf("the state of %q is not checked ahead, since the bolt does not open on this machine: %v", n.ID, err))
			continue
		}
		if err := collect(&faults, err); err != nil {
			return nil, err
		}
	}
	return warnings, faults.Err()
}

func probed(n *graph.Node) bool { return n.Keyed && n.Guest == nil }

// refusesByShape reports whether a bolt refuses its state, whatever the values are.
func (m *meta) refusesByShape(ctx context.Context, plan *graph.Plan, n *graph.Node) bool {
	if !probed(n) {
		return false
	}
	opened, err := m.probe(ctx, plan, n)
	if err == nil {
		err = m.checkStates(plan, n, opened, upgrade.Records{Scan: kv.NewMemory().Scan})
	}
	return errors.As(err, new(upgrade.Refusal))
}

// collect adds a refusal to faults, and returns any other error.
func collect(faults *upgrade.Refusal, err error) error {
	if refusal, ok := errors.AsType[upgrade.Refusal](err); ok {
		*faults = append(*faults, refusal...)
		return nil
	}
	return err
}

// An opening is how a task has opened a state.
type opening struct {
	layout state.Layout
	value  reflect.Type
}

func (m *meta) checkStates(plan *graph.Plan, n *graph.Node, opened map[string]opening, records upgrade.Records) error {
	origin, shape := m.storedAs(n)
	b, err := upgrade.NewBolt(plan, n, origin, shape, records, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	var faults upgrade.Refusal
	for _, name := range slices.Sorted(maps.Keys(opened)) {
		if err := collect(&faults, b.Open(name, opened[name].layout, opened[name].value)); err != nil {
			return err
		}
	}
	if err := collect(&faults, b.Finish()); err != nil {
		return err
	}
	return faults.Err()
}

// probe returns the states that a bolt's tasks open. If Open fails only when it is given the saved
// positions, the bolt refuses the checkpoint. A window whose size has changed does that.
func (m *meta) probe(ctx context.Context, plan *graph.Plan, n *graph.Node) (map[string]opening, error) {
	all, saved := map[string]opening{}, map[string][]byte{}
	for _, t := range m.tasks(n) {
		maps.Copy(saved, t.Positions)
	}
	if slices.ContainsFunc(m.tasks(n), func(t taskMeta) bool { return t.PositionsFile != "" }) {
		clear(saved) // An incomplete set of positions could mislead.
	}
	for index := range n.Parallelism {
		config := task.Config{Plan: plan, Node: n, ID: n.FirstTask + index, Index: index, Pins: m.match.Pins, Restored: maps.Clone(saved)}
		maps.DeleteFunc(config.Restored, func(name string, _ []byte) bool { return n.Restores != nil && !n.Restores(name, index, n.Parallelism) })
		opened, err := probeTask(ctx, config)
		if err != nil && len(config.Restored) > 0 {
			config.Restored = nil
			if _, freshErr := probeTask(ctx, config); freshErr == nil {
				err = upgrade.Refusal{fmt.Sprintf("%s: %v", n.ID, err)}
			}
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(all, opened)
	}
	return all, nil
}

// probeTask opens and closes a task that has empty state and no neighbours.
func probeTask(ctx context.Context, c task.Config) (map[string]opening, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("its Open has not returned within %v", probeTimeout))
	defer cancel()
	taskCtx, stop := context.WithCancel(ctx)
	defer stop()
	c.Checking, c.Checkpointed = true, true
	c.Context = taskCtx
	c.Host = noHost{}
	c.Inbox = task.NewInbox()
	c.Logger = slog.New(slog.DiscardHandler)
	c.Worker = &task.Worker{Tasks: []int{c.ID}, Logger: c.Logger}
	t := task.New(c)
	opened := map[string]opening{}
	done := make(chan error, 1)
	err := t.OpenState(state.Config{
		Store: kv.NewMemory(), Budget: c.Plan.Settings.CacheBytes, Broken: func(error) {},
		Opening: func(name string, layout state.Layout, value reflect.Type) error {
			opened[name] = opening{layout, value}
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	go func() {
		err := t.Open()
		stop()
		if t.Hooks.Close != nil {
			t.Mute(true)
			_ = t.Guard(t.Hooks.Close) // Nothing has run, so the error does not matter.
		}
		done <- err
	}()
	select {
	case err := <-done:
		return opened, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// noHost is the engine of a task that is only opened.
type noHost struct{}

func (noHost) Ack(int, []tuple.Anchor)                        {}
func (noHost) Fail(*task.Task, *task.Failure, []tuple.Anchor) {}
func (noHost) KeepDeadLetter(*task.Task, *task.DeadLetter)    {}
func (noHost) StoreLetters(*task.Task) bool                   { return false }
func (noHost) RequestCheckpoint()                             {}
func (noHost) RequestScrub(*task.Task)                        {}
func (noHost) Tell(int, string, tuple.Value)                  {}
func (noHost) Query(context.Context, task.Query) ([]task.Answer, error) {
	return nil, errors.New("no task answers while a new version is checked")
}
