package task

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Stream is one output of one task. A grouping only picks the batch.
type Stream struct {
	*graph.Stream
	task   *Task
	index  int
	routes []route
	late   bool // late says that the stream is for late tuples, which are counted.
	plain  bool // plain says that the stream is not direct or late, and has no tap. So Emit only has to route.
}

// A route is one subscriber of a stream.
type route struct {
	_      tuple.Pad
	kind   graph.GroupingKind
	input  uint16
	keys   []int
	links  []*Link // links is indexed by the subscriber's task index.
	next   int     // next is the link whose turn it is, under the shuffle grouping.
	sent   []int64 // sent counts the tuples for each link, under the partial key grouping.
	choose func([]tuple.Value) []int
}

// Subscribe routes an edge over links, which lead to tasks with consecutive ids.
func (t *Task) Subscribe(e *graph.Edge, links []*Link) {
	r := route{kind: e.Grouping.Kind, input: uint16(e.Input), keys: e.Keys, links: links}
	switch r.kind {
	case graph.Fields:
		if e.To.Guest != nil {
			r.kind, r.choose = graph.Custom, byJavaHash(e.Keys, len(links))
		}
	case graph.None:
		r.kind = graph.Shuffle
	case graph.LocalOrShuffle:
		r.kind = graph.Shuffle
		if local := slices.DeleteFunc(slices.Clone(links), func(l *Link) bool { return l.Remote }); len(local) > 0 && t.Node.Guest == nil {
			r.links = local
		}
	case graph.PartialKey:
		r.sent = make([]int64, len(links))
	case graph.Custom:
		r.choose = e.Grouping.Custom(len(links))
	}
	r.next = t.Index % len(r.links)
	s := &t.streams[e.Stream]
	s.routes = append(s.routes, r)
	for _, l := range links {
		if l.sender == nil {
			l.sender, l.watermark = t.Inbox, NoWatermark
			t.links = append(t.links, l)
		}
	}
}

// Stream returns the named output, or nil.
func (t *Task) Stream(name string) *Stream {
	if at := t.Node.StreamIndex(name); at >= 0 {
		return &t.streams[at]
	}
	return nil
}

// A Delivery holds the options of Send.
type Delivery struct {
	ID         uint64
	Task       int
	Anchors    []*Held
	Unanchored bool
}

// Emit sends a row, anchored to the current tuple.
func (s *Stream) Emit(row []tuple.Value) {
	t := s.task
	switch {
	case !s.plain || t.muted:
		if err := s.send(row, Delivery{ID: t.NextID}); err != nil {
			t.Misuse(err)
		}
	case t.Trees != nil:
		t.Emitted++
		s.startTree(row, t.NextID, 0)
	default:
		t.Emitted++
		s.route(row, 0)
	}
}

// Send is Emit with options. It returns the ids of the receiving tasks.
func (s *Stream) Send(row []tuple.Value, d Delivery) ([]int, error) {
	t := s.task
	t.reached = []int{}
	err := s.send(row, d)
	reached := t.reached
	t.reached = nil
	return reached, err
}

func (s *Stream) send(row []tuple.Value, d Delivery) error {
	if err := s.check(d); err != nil {
		return fmt.Errorf("emit on stream %q: %w", s.Name, err)
	}
	t := s.task
	t.Emitted++
	if s.late {
		t.lateTuples++
	}
	if t.Tap != nil {
		t.Tap(t, s.Stream, row)
	}
	switch {
	case t.Trees != nil && !d.Unanchored:
		s.startTree(row, d.ID, d.Task)
	case d.Unanchored || d.Anchors != nil:
		return s.routeUnder(d.Anchors, row, d.Task)
	default:
		s.route(row, d.Task)
	}
	return nil
}

func (s *Stream) check(d Delivery) error {
	switch {
	case s.task.muted:
		return errors.New("a task cannot emit from Open, Save, Close or a query, nor after its end")
	case s.Direct && d.Task == 0:
		return errors.New("the stream is direct, so use Send and name a task")
	case !s.Direct && d.Task != 0:
		return errors.New("the stream is not direct, so it cannot name a task")
	case s.Direct && !slices.ContainsFunc(s.routes, func(r route) bool { return r.has(d.Task) }):
		return fmt.Errorf("task %d does not subscribe to it", d.Task)
	case slices.ContainsFunc(d.Anchors, func(h *Held) bool { return h.task != s.task || h.done }):
		return errors.New("an anchor is already settled, or belongs to another task")
	}
	return nil
}

func (r *route) has(task int) bool {
	return r.links[0].Task <= task && task < r.links[0].Task+len(r.links)
}

// routeUnder anchors a row to held tuples. If several of them share a tree, only one
// records the row's edge, because XORing the edge twice would cancel it out.
func (s *Stream) routeUnder(parents []*Held, row []tuple.Value, target int) error {
	var anchors []tuple.Anchor
	var owners []*tuple.Anchor
	seen := map[uint64]bool{}
	for _, h := range parents {
		h.effects = true
		for i, a := range h.anchors {
			if !seen[a.Root] {
				seen[a.Root] = true
				anchors = append(anchors, tuple.Anchor{Root: a.Root})
				owners = append(owners, &h.anchors[i])
			}
		}
	}
	if len(anchors) > math.MaxUint16 {
		return fmt.Errorf("a tuple would join %d trees: the limit is %d", len(anchors), math.MaxUint16)
	}
	t := s.task
	current := t.anchors
	t.anchors = anchors
	s.route(row, target)
	t.anchors = current
	for i, a := range anchors {
		owners[i].Edge ^= a.Edge
	}
	return nil
}

func (s *Stream) route(row []tuple.Value, target int) {
	t := s.task
	if len(s.routes) == 0 { // The row goes into no batch, so the tap must get it here.
		if tap := t.watcher.Load(); tap != nil {
			(*tap)(t, s.Stream, row)
		}
	}
	for i := range s.routes {
		r := &s.routes[i]
		to, hash := 0, uint32(0)
		switch r.kind {
		case graph.Shuffle:
			to, r.next = r.next, r.next+1
			if r.next == len(r.links) {
				r.next = 0
			}
		case graph.Fields:
			hash = tuple.Hash(tuple.KeyText(row, r.keys, &t.scratch))
			to = tuple.Owner(hash, len(r.links))
		case graph.Global:
		default:
			t.routeRarely(r, row, target)
			continue
		}
		t.deliver(r, to, hash, row)
	}
}

func (t *Task) routeRarely(r *route, row []tuple.Value, target int) {
	n := len(r.links)
	switch r.kind {
	case graph.All:
		for to := range n {
			t.deliver(r, to, 0, row)
		}
	case graph.Direct:
		if r.has(target) {
			t.deliver(r, target-r.links[0].Task, 0, row)
		}
	case graph.PartialKey:
		hash := r.hash(row, &t.scratch)
		t.deliver(r, tuple.Owner(hash, n), hash, row)
	case graph.Custom:
		for _, to := range r.choose(row) {
			if to < 0 || to >= n {
				t.Misuse(fmt.Errorf("a custom grouping chose task %d of %d", to, n))
				return
			}
			t.deliver(r, to, 0, row)
		}
	}
}

// hash returns the hash whose owner gets a row, under the fields or the partial key grouping.
func (r *route) hash(row []tuple.Value, scratch *[]byte) uint32 {
	hash, n := tuple.Hash(tuple.KeyText(row, r.keys, scratch)), len(r.links)
	if r.kind != graph.PartialKey {
		return hash
	}
	// The second choice is another key group, at least one task's share away,
	// so that either part of the key's state has a group to live in.
	share := (tuple.Groups + n - 1) / n
	other := tuple.InGroup(hash, tuple.Group(hash)+share+int(hash&0xfffff)%max(1, tuple.Groups-2*share+1))
	if r.sent[tuple.Owner(other, n)] < r.sent[tuple.Owner(hash, n)] {
		hash = other
	}
	r.sent[tuple.Owner(hash, n)]++
	return hash
}

func (t *Task) deliver(r *route, to int, hash uint32, row []tuple.Value) {
	l := r.links[to]
	b := l.batch()
	b.Add(tuple.Row{Hash: hash, Input: r.input, Anchors: uint16(len(t.anchors))}, row)
	if len(t.anchors) > 0 {
		t.anchor(b)
	}
	if t.reached != nil {
		t.reached = append(t.reached, l.Task)
	}
	if b.Weight >= l.limit {
		t.sendFull(l)
	}
}

// anchor makes the last row of b a child of the current tuple.
func (t *Task) anchor(b *tuple.Batch) {
	edge := t.newEdge()
	for i := range t.anchors {
		a := &t.anchors[i]
		a.Edge ^= edge
		b.Anchors = append(b.Anchors, tuple.Anchor{Root: a.Root, Edge: edge})
	}
}

// newEdge steps a wyrand generator: math/rand costs several times as much.
func (t *Task) newEdge() uint64 {
	t.random += 0xa0761d6478bd642f
	hi, lo := bits.Mul64(t.random, t.random^0xe7037ed1a0b428db)
	return hi ^ lo
}
