package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/deadletter"
)

// maxReplayedBytes bounds the tuple of a replayed dead letter, which must fit in a frame.
const maxReplayedBytes = 128 << 20

// callField is a field of every tuple that a DRPC call has written to an input.
const callField = "drpc_ticket"

// A routedLetter is a dead letter on its way to a task.
type routedLetter struct {
	letterInput
	task      int
	at        deadletter.Position
	lines     int // lines is the number of lines of its file, or 0 if that is not known.
	component string
	cause     string
}

// A letterRouter decides which task of today's plan gets each dead letter.
type letterRouter struct {
	plan *graph.Plan
	// finished has, for a component, a bolt that has closed its results and that its tuples would reach.
	finished map[*graph.Node]string
	spout    int    // spout is the number of task.NoSpout.
	serial   uint64 // It starts at random, since notes on an earlier session's dead letters may still come.
}

func newLetterRouter(plan *graph.Plan, restored *meta, spout int) *letterRouter {
	r := &letterRouter{plan: plan, finished: map[*graph.Node]string{}, spout: spout, serial: rand.Uint64()}
	for _, n := range slices.Backward(plan.Nodes) {
		if restored.anyFinished(n) {
			r.finished[n] = n.ID
		}
		for _, e := range n.Out {
			r.finished[n] = cmp.Or(r.finished[n], r.finished[e.To])
		}
	}
	return r
}

// route returns an error if the dead letter must stay. The error's text is the same for all of a kind, since the replay counts them by it.
func (r *letterRouter) route(e deadletter.Entry) (routedLetter, error) {
	r.serial++
	letter := routedLetter{at: e.Position, component: e.Component, cause: clip(e.Cause, maxRecordedCause)}
	letter.ID = ledger.RootOf(r.spout, r.serial)
	n := r.node(e.Component)
	switch {
	case e.Version == 0:
		return letter, errors.New("their lines are damaged")
	case e.Version > deadletter.Version:
		return letter, fmt.Errorf("their format has version %d, and this build reads up to %d", e.Version, deadletter.Version)
	case n == nil || n.Transient || n.Spout != e.OfSpout():
		return letter, fmt.Errorf("the topology no longer has the component %.100q that gave them up", e.Component)
	case e.Values[callField] != nil:
		return letter, errors.New("they came from DRPC calls, whose callers may have been told of the failure and called again")
	case n.Guest != nil:
		return letter, fmt.Errorf("%q is now a Java component, which takes no dead letters", n.ID)
	case r.finished[n] != "":
		return letter, fmt.Errorf("%q has closed its results, since its input has ended", r.finished[n])
	}
	var row []tuple.Value
	var err error
	if n.Spout {
		row, err = r.toSpout(n, &e.Letter, &letter)
	} else {
		row, err = r.toBolt(n, &e.Letter, &letter)
	}
	letter.Row = tuple.Append(nil, tuple.List(row))
	if err == nil && len(letter.Row) > maxReplayedBytes {
		err = fmt.Errorf("their tuples are over %d MiB", maxReplayedBytes>>20)
	}
	return letter, err
}

// node returns the component that has this id, or else the one that has been renamed from it, or nil.
func (r *letterRouter) node(id string) *graph.Node {
	if n := r.plan.Node(id); n != nil {
		return n
	}
	for _, rename := range r.plan.Upgrades.Renames {
		if rename.Path == id {
			return r.plan.Node(rename.To)
		}
	}
	return nil
}

// toSpout has the spout emit the tuple once more. The bolt that failed may never have seen these values, so it cannot take them.
func (r *letterRouter) toSpout(n *graph.Node, l *deadletter.Letter, to *routedLetter) ([]tuple.Value, error) {
	to.Input, to.task = n.StreamIndex(l.Stream), n.FirstTask+l.Index%n.Parallelism
	switch {
	case r.plan.Settings.ExactlyOnce:
		return nil, fmt.Errorf("the spout %q gave them up under at least once, so some bolts may have counted them", n.ID)
	case to.Input < 0:
		return nil, fmt.Errorf("%q no longer has the stream %.100q", n.ID, l.Stream)
	case n.Streams[to.Input].Direct:
		return nil, fmt.Errorf("the spout %q sent them to a task of its choice", n.ID)
	}
	return rowOf(l, &n.Streams[to.Input])
}

func (r *letterRouter) toBolt(n *graph.Node, l *deadletter.Letter, to *routedLetter) ([]tuple.Value, error) {
	source := r.node(l.Source)
	to.Input = slices.IndexFunc(n.In, func(e *graph.Edge) bool { return e.From == source && e.Source().Name == l.Stream })
	if to.Input < 0 {
		return nil, fmt.Errorf("%q no longer reads the stream %.100q of %.100q", n.ID, l.Stream, l.Source)
	}
	edge := n.In[to.Input]
	row, err := rowOf(l, edge.Source())
	if err != nil {
		return nil, err
	}
	index := 0
	switch kind := edge.Grouping.Kind; {
	// Only the sender knew the task under these groupings, and several tasks may have a dead letter for one tuple.
	case choosesTasks(kind.String()) || choosesTasks(l.Grouping):
		if l.Grouping != kind.String() || l.Tasks != n.Parallelism {
			return nil, fmt.Errorf("the task of %q that should get them is not known, since its grouping is or was all, direct or custom", n.ID)
		}
		index = l.Index % n.Parallelism
	case kind == graph.Fields || kind == graph.PartialKey:
		to.Hash = tuple.Hash(tuple.KeyText(row, edge.Keys, new([]byte)))
		index = tuple.Owner(to.Hash, n.Parallelism)
	case kind != graph.Global:
		index = int(r.serial % uint64(n.Parallelism))
	}
	to.task = n.FirstTask + index
	return row, nil
}

func choosesTasks(grouping string) bool {
	return grouping == graph.All.String() || grouping == graph.Direct.String() || grouping == graph.Custom.String()
}

// rowOf returns a dead letter's values in the order of the stream's fields today. It drops those that the stream no longer has.
func rowOf(l *deadletter.Letter, stream *graph.Stream) ([]tuple.Value, error) {
	exact := map[string]tuple.Value{}
	if l.Version > 1 {
		pairs, _, err := tuple.Read(l.Tuple)
		if err != nil || tuple.KindOf(pairs) != tuple.KindList {
			return nil, errors.New("their tuples are damaged")
		}
		for items := tuple.Items(pairs); len(items) > 1; items = items[2:] {
			exact[items[0].String()] = items[1]
		}
	}
	row := make([]tuple.Value, len(stream.Fields))
	for i, field := range stream.Fields {
		var found bool
		row[i], found = exact[field.Name]
		if text := l.Values[field.Name]; l.Version == 1 && text != nil {
			row[i], found = tuple.RecoverJSON(text, field.Type)
			if !found {
				return nil, fmt.Errorf("an earlier release stored their field %q as JSON, which does not tell the exact value", field.Name)
			}
		}
		if !found {
			return nil, fmt.Errorf("they lack the field %q, which %q now emits", field.Name, l.Source)
		}
	}
	return row, nil
}
