package task

import (
	"time"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// The messages that every spout task understands.
const (
	// RenewMessage holds the root of a tree whose time-out starts again.
	RenewMessage = "__renew"
	// ReplayMessage fails every open tree.
	ReplayMessage = "__replay"
)

// DrainTime returns how long a guest may keep running once its topology drains. The time ends shortly
// before the engine would give up.
func DrainTime(p *graph.Plan) time.Duration { return p.Settings.Timeout * 7 / 8 }

// A Guest is a task whose code runs in a JVM.
//
// Storm's emit returns the receiving tasks at once, so a guest chooses them itself. A bolt may
// keep a tuple for any time, so a guest also keeps its tuples' anchors, and draws its own edges.
// The engine holds nothing for a tuple that is in the JVM. It still owns the links with their
// credit, the ledgers and the checkpoints.
//
// A row between two guests is opaque: its first value stands for the whole tuple.
type Guest struct {
	*Task
	routes []*route // routes is in the order of Node.Out.
}

// NewGuest must be called from Open. watched is called, from any goroutine, when a tap is added or removed.
func NewGuest(t *Task, watched func()) Guest {
	g, taken := Guest{Task: t}, make([]int, len(t.streams))
	for _, e := range t.Node.Out {
		g.routes = append(g.routes, &t.streams[e.Stream].routes[taken[e.Stream]])
		taken[e.Stream]++
	}
	t.onWatch.Store(&watched)
	return g
}

// Deliver sends a row along one of Node.Out, to the task with this index. With a negative
// index, the edge's grouping must have a key, which then chooses the task.
func (g Guest) Deliver(edge, to int, row []tuple.Value, anchors []tuple.Anchor) {
	r, hash := g.routes[edge], uint32(0)
	if to < 0 {
		hash = r.hash(row, &g.scratch)
		to = tuple.Owner(hash, len(r.links))
	}
	l := r.links[to]
	b := l.batch()
	b.Add(tuple.Row{Hash: hash, Input: r.input, Anchors: uint16(len(anchors))}, row)
	b.Anchors = append(b.Anchors, anchors...)
	if b.Weight >= l.limit {
		g.sendFull(l)
	}
}

// StartTree opens a spout's tree, which has no edge yet. It keeps no values, since the guest replays by itself.
func (g Guest) StartTree(id uint64) (root uint64) { return g.streams[0].openTree(nil, Root{ID: id}, 0) }

// Tracks reports whether a root belongs to one of the topology's spouts. A root that comes
// from a stored tuple may not.
func (g Guest) Tracks(root uint64) bool { return ledger.Spout(root) < len(g.Spouts) }

// Ack XORs edges into their trees.
func (g Guest) Ack(acks []tuple.Anchor) { g.ack(acks) }

// Renew starts a tree's time-out again.
func (g Guest) Renew(root uint64) {
	g.Host.Tell(g.Spouts[ledger.Spout(root)], RenewMessage, tuple.Int(int64(root)))
}

// ReplayAll fails the open trees of every spout of the topology. Any goroutine may call it.
func (g Guest) ReplayAll() {
	for _, id := range g.Spouts {
		g.Host.Tell(id, ReplayMessage, tuple.Value{})
	}
}

// Watched reports whether a tap wants to see the emitted tuples. Any goroutine may call it.
func (g Guest) Watched() bool { return g.Tap != nil || g.watcher.Load() != nil }

// Show gives the taps an emitted tuple, which they cannot read from opaque rows.
func (g Guest) Show(s *graph.Stream, row []tuple.Value) {
	if g.Tap != nil {
		g.Tap(g.Task, s, row)
	}
	if tap := g.watcher.Load(); tap != nil {
		(*tap)(g.Task, s, row)
	}
}

// byJavaHash is the fields grouping as a JVM computes it, so that a key reaches the same
// task of a guest from every kind of sender.
func byJavaHash(keys []int, tasks int) func([]tuple.Value) []int {
	chosen := make([]int, 1)
	return func(row []tuple.Value) []int {
		hash := int32(1)
		for _, at := range keys {
			hash = 31*hash + tuple.JavaHash(row[at])
		}
		chosen[0] = (int(hash)%tasks + tasks) % tasks
		return chosen
	}
}
