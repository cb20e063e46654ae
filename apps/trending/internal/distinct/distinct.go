// Package distinct counts distinct values in bounded memory.
package distinct

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	// HashBytes is the width of a hash. Two of a hundred values share one
	// with a chance of 2 in 10¹¹.
	HashBytes = 6
	// Exact is the largest count that is never an estimate.
	Exact = 512

	hashBits  = 8 * HashBytes
	precision = 14 // a standard error of 0.8%
	registers = 1 << precision
	rankBits  = hashBits - precision
)

// Hash returns the form in which a Set takes a value. It is never zero, and
// it is stored, so it must not change.
func Hash(value string) uint64 {
	return max(1, xxh3.HashString(value)>>(64-hashBits))
}

// HashNumber is Hash for a number.
func HashNumber(value uint64) uint64 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], value)
	return max(1, xxh3.Hash(bytes[:])>>(64-hashBits))
}

// A Set is a list of hashes while it is small, and a HyperLogLog after that.
// Its count depends only on which hashes it holds, never on the order in which
// they were added or merged. The zero value is empty.
type Set struct {
	list  []uint64 // may hold repeats until compact runs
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
	// Eight ranks at a time: they are below 128, so a subtraction from a byte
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
	return max(Exact+1, int64(math.Round(s.estimate())))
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

// estimate is Ertl's improved estimator (arXiv:1702.01284), which needs no
// bias tables. Its term for saturated registers is left out: that matters only
// near 2⁴⁸ values.
func (s *Set) estimate() float64 {
	var histogram [256]int32
	for _, rank := range s.ranks {
		histogram[rank]++
	}
	sum := 0.0
	for rank := rankBits + 1; rank >= 1; rank-- {
		sum = (sum + float64(histogram[rank])) / 2
	}
	sum += registers * sigma(float64(histogram[0])/registers)
	return registers * registers / (2 * math.Ln2) / sum
}

// sigma is x + Σ 2ᵏ⁻¹ x^(2ᵏ) over k ≥ 1, for x below 1.
func sigma(x float64) float64 {
	sum := x
	for weight := 1.0; x > 1e-30; weight *= 2 {
		x *= x
		sum += weight * x
	}
	return sum
}
