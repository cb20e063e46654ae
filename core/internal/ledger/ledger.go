// Package ledger tracks the tuple trees of one spout task.
//
// Every delivery gets a random 64-bit edge id. The id is XORed into its tree
// once by the sender, with the ack of the parent, and once by the receiver,
// with its own ack. So a tree's sum is zero when every tuple in it is acked,
// whatever the order of the acks, and otherwise with a chance of one in 2^64.
//
// The ledger lives in the spout task, which opens a tree before any ack of it can arrive. So no ack
// overtakes its tree, and there is no acker task. A root names a slot and that slot's generation.
// So a lookup is a slice index, and acks for an earlier tree in the slot are ignored. The ledger
// reads no clock.
package ledger

import "math/rand/v2"

// A root is 16 bits of spout, 24 of generation and 24 of slot.
const (
	slotBits   = 24
	spoutShift = 48
	slotMask   = 1<<slotBits - 1
)

// MaxTrees is the most trees that can be open, or failed and kept, at once.
const MaxTrees = 1 << slotBits

// TicksPerTimeout is how often Tick must be called in one time-out. A tree
// expires between 1 and 1 + 1/TicksPerTimeout time-outs after it was opened.
const TicksPerTimeout = 4

// Spout returns the number of the spout task that a root belongs to.
func Spout(root uint64) int { return int(root >> spoutShift) }

// RootOf returns a root of a spout that has no ledger. It takes the low 48 bits of serial.
func RootOf(spout int, serial uint64) uint64 {
	return uint64(spout)<<spoutShift | serial&(1<<spoutShift-1)
}

// Slot returns a number for a root that no other unreleased tree has. Slots
// count from 0, and a replay keeps its slot.
func Slot(root uint64) int { return int(root & slotMask) }

// A Ledger holds trees, each with a T that the spout needs to replay it.
type Ledger[T any] struct {
	_     [64]byte // The ledger is written for each tuple, so this keeps it off its neighbour's cache line.
	first uint64   // first holds the spout's number and the starting generation, laid out as in a root.
	slots []slot[T]
	free  []uint32
	now   uint32 // in ticks
}

type slot[T any] struct {
	root   uint64
	sum    uint64
	opened uint32
	state  state
	entry  T
}

type state uint8

const (
	unused state = iota
	open
	settled // The tree is complete or has failed, and waits for Reopen or Release.
)

// New returns the ledger of the spout task with this number. Its generations start at a random
// one, since acks of an earlier ledger's trees can still come when a worker has restarted alone.
func New[T any](spout int) *Ledger[T] {
	return &Ledger[T]{first: uint64(spout)<<spoutShift | rand.Uint64N(1<<(spoutShift-slotBits))<<slotBits}
}

// Len is the number of trees that have not been released.
func (l *Ledger[T]) Len() int { return len(l.slots) - len(l.free) }

// Open starts a tree, with the edges that it has so far.
func (l *Ledger[T]) Open(entry T, edges uint64) (root uint64) {
	if len(l.free) == 0 {
		l.extend()
	}
	index := l.free[len(l.free)-1]
	l.free = l.free[:len(l.free)-1]
	s := &l.slots[index]
	s.root, s.sum, s.opened, s.state, s.entry = nextGeneration(s.root), edges, l.now, open, entry
	return s.root
}

// NextRoot returns the root that the next Open will return.
func (l *Ledger[T]) NextRoot() uint64 {
	if len(l.free) == 0 {
		return nextGeneration(l.first | uint64(len(l.slots)))
	}
	return nextGeneration(l.slots[l.free[len(l.free)-1]].root)
}

// IsOpen reports whether a tree is neither complete nor failed.
func (l *Ledger[T]) IsOpen(root uint64) bool { return l.find(root) != nil }

func (l *Ledger[T]) extend() {
	if len(l.slots) == MaxTrees {
		panic("too many tuples are pending: one call of Next must not emit millions")
	}
	l.free = append(l.free, uint32(len(l.slots)))
	l.slots = append(l.slots, slot[T]{root: l.first | uint64(len(l.slots))})
}

func nextGeneration(root uint64) uint64 {
	const generation = slotMask << slotBits
	return root&^generation | (root+1<<slotBits)&generation
}

// Reopen starts a settled tree again, under a new root and with its entry.
func (l *Ledger[T]) Reopen(root uint64) uint64 {
	s := &l.slots[root&slotMask]
	s.root, s.sum, s.opened, s.state = nextGeneration(s.root), 0, l.now, open
	return s.root
}

// Entry returns a tree's entry, valid until the next Open.
func (l *Ledger[T]) Entry(root uint64) *T { return &l.slots[root&slotMask].entry }

// Release forgets a settled tree.
func (l *Ledger[T]) Release(root uint64) {
	l.slots[root&slotMask].state = unused
	l.free = append(l.free, uint32(root&slotMask))
}

// Ack XORs edges into a tree, and reports whether that completed it.
func (l *Ledger[T]) Ack(root, edges uint64) bool {
	s := l.find(root)
	if s == nil {
		return false
	}
	s.sum ^= edges
	if s.sum != 0 {
		return false
	}
	s.state = settled
	return true
}

// Renew restarts the time-out of an open tree.
func (l *Ledger[T]) Renew(root uint64) {
	if s := l.find(root); s != nil {
		s.opened = l.now
	}
}

// Fail settles a tree, and reports whether it was still open.
func (l *Ledger[T]) Fail(root uint64) bool {
	s := l.find(root)
	if s != nil {
		s.state = settled
	}
	return s != nil
}

func (l *Ledger[T]) find(root uint64) *slot[T] {
	if index := root & slotMask; index < uint64(len(l.slots)) {
		if s := &l.slots[index]; s.root == root && s.state == open {
			return s
		}
	}
	return nil
}

// Tick advances time, and settles and returns the trees that have expired.
func (l *Ledger[T]) Tick() (expired []uint64) {
	l.now++
	for i := range l.slots {
		if s := &l.slots[i]; s.state == open && l.now-s.opened > TicksPerTimeout {
			s.state = settled
			expired = append(expired, s.root)
		}
	}
	return expired
}

// All yields the root of every tree that has not been released.
func (l *Ledger[T]) All(yield func(root uint64) bool) {
	for i := range l.slots {
		if s := &l.slots[i]; s.state != unused && !yield(s.root) {
			return
		}
	}
}

// Unused yields the slots that have been released and not taken again.
func (l *Ledger[T]) Unused(yield func(slot int) bool) {
	for _, index := range l.free {
		if !yield(int(index)) {
			return
		}
	}
}
