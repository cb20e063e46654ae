package window

import (
	"container/heap"
	"math"
	"strings"
)

const (
	noTime = math.MinInt64

	// idleSweeps is how many whole sweeps a partition must be silent for. Idleness is counted in sweeps, and
	// not measured by the clock, so that a long wait for a slow bolt downstream does not make every partition
	// look idle.
	idleSweeps = 4
)

type partition struct {
	name   string
	newest int64
	silent int // silent counts the sweeps since the partition's last tuple.
	index  int // index is the position in the heap, or -1 while the partition is idle.
}

// partitions tracks how far a task's input has come in event time. It reads no clock: tuples and sweeps go in,
// and progress comes out.
type partitions struct {
	byName map[string]*partition
	active partitionHeap
	newest int64 // newest is the newest time of any partition.
	// awaited is true if a bolt downstream waits for every partition. A real partition then never becomes idle.
	awaited bool
}

func newPartitions(awaited bool) partitions {
	return partitions{byName: map[string]*partition{}, newest: noTime, awaited: awaited}
}

// observe records a tuple, and returns the newest time of its partition.
func (ps *partitions) observe(name string, at int64) int64 {
	p := ps.byName[name]
	if p == nil {
		p = &partition{name: strings.Clone(name), newest: noTime, index: -1}
		ps.byName[p.name] = p
	}
	p.silent = 0
	p.newest = max(p.newest, at)
	ps.newest = max(ps.newest, at)
	if p.index < 0 {
		heap.Push(&ps.active, p)
	} else if len(ps.active) > 1 {
		heap.Fix(&ps.active, p.index)
	}
	return p.newest
}

func (ps *partitions) isActive(name string) bool {
	p := ps.byName[name]
	return p != nil && p.index >= 0
}

func (ps *partitions) remove(name string) {
	if ps.isActive(name) {
		heap.Remove(&ps.active, ps.byName[name].index)
	}
	delete(ps.byName, name)
}

// needSweeps reports whether a sweep could make one of the active partitions idle.
func (ps *partitions) needSweeps() bool { return !ps.awaited || ps.isActive(unseen) }

func (ps *partitions) sweep() {
	for _, p := range ps.byName {
		p.silent++
		if p.silent > idleSweeps && p.index >= 0 && (!ps.awaited || p.name == unseen) {
			heap.Remove(&ps.active, p.index)
		}
	}
}

// progress returns the newest time of the slowest active partition. If all are idle, it returns the newest time
// of any partition, so the order in which they became idle does not matter.
func (ps *partitions) progress() (at int64, idle bool) {
	if len(ps.active) == 0 {
		return ps.newest, true
	}
	return ps.active[0].newest, false
}

// slowest returns the slowest active partition other than unseen. If there is none, the result has no name.
func (ps *partitions) slowest() partition {
	var found partition
	for _, p := range ps.active[:min(3, len(ps.active))] { // The answer is the heap's root or one of its children.
		if p.name != unseen && (found.name == "" || p.newest < found.newest) {
			found = *p
		}
	}
	return found
}

type partitionHeap []*partition

func (h partitionHeap) Len() int           { return len(h) }
func (h partitionHeap) Less(i, j int) bool { return h[i].newest < h[j].newest }

func (h partitionHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *partitionHeap) Push(x any) {
	p := x.(*partition)
	p.index = len(*h)
	*h = append(*h, p)
}

func (h *partitionHeap) Pop() any {
	p := (*h)[len(*h)-1]
	p.index = -1
	*h = (*h)[:len(*h)-1]
	return p
}
