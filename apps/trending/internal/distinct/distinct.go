// Package distinct counts distinct values in bounded memory.
package distinct

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/internal/hyperloglog"
)

const (
	// HashBytes is the width of a hash. Among a hundred values, two collide with a chance of 2 in 10¹¹.
	HashBytes = 6
	// Exact is the largest count that is never an estimate.
	Exact = 512

	hashBits  = 8 * HashBytes
	precision = hyperloglog.IndexBits
	registers = hyperloglog.Registers
	rankBits  = hashBits - precision
)

// Hash returns the form in which a Set takes a value. It is never zero, and
// it is stored, so it must not change.
func Hash(value string) uint64 {
	return max(1, xxh3.HashString(value)>>(64-hashBits))
}

// HashNumber is like Hash, for a number.
func HashNumber(value uint64) uint64 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], value)
	return max(1, xxh3.Hash(bytes[:])>>(64-hashBits))
}

// A Set is a list of hashes while it is small, and a HyperLogLog after that.
// Its count depends only on which hashes it holds, never on the order in which
// they were added or merged. The zero value is empty.
type Set struct {
	list  []uint64 // list may hold repeats until compact runs.
	ranks *[registers]uint8
}

// Add adds a result of Hash.
func (s *Set) Add(hash uint64) {
	if s.ranks == nil && len(s.list) >= 2*Exact {
		s.compact()
	}
	if s.ranks == nil {
		s.list = append(s.list, hash)
		return
	}
	rank := uint8(rankBits + 1 - bits.Len64(hash>>precision))
	register := &s.ranks[hash%registers]
	*register = max(*register, rank)
}

// Merge adds everything in other.
func (s *Set) Merge(other *Set) {
	if other.ranks == nil {
		for _, hash := range other.list {
			s.Add(hash)
		}
		return
	}
	if s.ranks == nil {
		s.overflow()
	}
	// Merge eight ranks at a time. They are below 128, so a subtraction from a byte
	// with its top bit set borrows that bit only where theirs is the greater.
	const tops = 0x8080808080808080
	for i := 0; i < registers; i += 8 {
		ours, theirs := binary.LittleEndian.Uint64(s.ranks[i:]), binary.LittleEndian.Uint64(other.ranks[i:])
		keep := ((ours | tops) - theirs) & tops >> 7 * 0xff
		binary.LittleEndian.PutUint64(s.ranks[i:], ours&keep|theirs&^keep)
	}
}

// Count returns the number of distinct hashes.
func (s *Set) Count() int64 {
	if s.ranks == nil {
		s.compact()
	}
	if s.ranks == nil {
		return int64(len(s.list))
	}
	return max(Exact+1, s.estimate())
}

// Reset empties the set and keeps its list's memory.
func (s *Set) Reset() { s.list, s.ranks = s.list[:0], nil }

func (s *Set) compact() {
	if len(s.list) < 2 {
		return
	}
	slices.Sort(s.list)
	s.list = slices.Compact(s.list)
	if len(s.list) > Exact {
		s.overflow()
	}
}

func (s *Set) overflow() {
	list := s.list
	s.list, s.ranks = nil, new([registers]uint8)
	for _, hash := range list {
		s.Add(hash)
	}
}

func (s *Set) estimate() int64 {
	var histogram [256]int32
	for _, rank := range s.ranks {
		histogram[rank]++
	}
	return hyperloglog.Estimate(histogram[:rankBits+2])
}
