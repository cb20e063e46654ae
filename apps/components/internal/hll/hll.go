// Package hll estimates the number of different hashes, with a HyperLogLog sketch.
//
// A table reports its estimate after every tuple, and the usual libraries read all
// registers for that. This sketch keeps a histogram of its registers, which is all
// that Ertl's estimator needs (arXiv:1702.01284). Its bytes depend only on the set
// of hashes, and not on their order or on how sketches were merged.
package hll

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"github.com/gust-stream/gust/internal/hyperloglog"
)

const (
	indexBits = hyperloglog.IndexBits
	registers = hyperloglog.Registers
	maxRank   = 64 - indexBits + 1

	maxListed      = 512
	histogramBytes = 2 * (maxRank + 1)
	denseBytes     = histogramBytes + registers
)

// A Sketch is a sorted list of up to 512 hashes, of 8 bytes each. With more, it is dense:
// for each rank the number of registers that hold it (2 bytes), and then the registers.
// Nil is the empty sketch. No function changes a Sketch's bytes.
type Sketch []byte

func (s Sketch) isDense() bool       { return len(s) == denseBytes }
func (s Sketch) listed(i int) uint64 { return binary.BigEndian.Uint64(s[8*i:]) }
func (s Sketch) holding(rank int) int {
	return int(binary.BigEndian.Uint16(s[2*rank:]))
}

func (s Sketch) setHolding(rank, n int) { binary.BigEndian.PutUint16(s[2*rank:], uint16(n)) }

func locate(hash uint64) (register, rank int) {
	return int(hash >> (64 - indexBits)), min(bits.LeadingZeros64(hash<<indexBits)+1, maxRank)
}

// raise changes a dense sketch in place.
func (s Sketch) raise(register, rank int) {
	if old := int(s[histogramBytes+register]); rank > old {
		s[histogramBytes+register] = byte(rank)
		s.setHolding(old, s.holding(old)-1)
		s.setHolding(rank, s.holding(rank)+1)
	}
}

// absorb adds another sketch to a dense one, in place.
func (s Sketch) absorb(other Sketch) {
	if other.isDense() {
		for register, rank := range other[histogramBytes:] {
			s.raise(register, int(rank))
		}
		return
	}
	for i := range len(other) / 8 {
		s.raise(locate(other.listed(i)))
	}
}

// dense returns a dense copy.
func (s Sketch) dense() Sketch {
	if s.isDense() {
		return slices.Clone(s)
	}
	d := make(Sketch, denseBytes)
	d.setHolding(0, registers)
	d.absorb(s)
	return d
}

// Add returns the sketch with one more hash.
func (s Sketch) Add(hash uint64) Sketch {
	register, rank := locate(hash)
	if s.isDense() && rank <= int(s[histogramBytes+register]) {
		return s
	}
	if !s.isDense() {
		n := len(s) / 8
		i := sort.Search(n, func(i int) bool { return s.listed(i) >= hash })
		if i < n && s.listed(i) == hash {
			return s
		}
		if n < maxListed {
			return slices.Concat(s[:8*i], binary.BigEndian.AppendUint64(nil, hash), s[8*i:])
		}
	}
	s = s.dense()
	s.raise(register, rank)
	return s
}

// Merge returns the sketch of the hashes of both.
func (s Sketch) Merge(other Sketch) Sketch {
	if s.isDense() || other.isDense() {
		s = s.dense()
		s.absorb(other)
		return s
	}
	both := slices.Concat(s, other)
	hashes := make([]uint64, len(both)/8)
	for i := range hashes {
		hashes[i] = both.listed(i)
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	both = both[:0]
	for _, hash := range hashes {
		both = binary.BigEndian.AppendUint64(both, hash)
	}
	if len(hashes) > maxListed {
		return both.dense()
	}
	return both
}

// Estimate returns the number of different hashes. It is exact up to 512.
func (s Sketch) Estimate() int64 {
	if !s.isDense() {
		return int64(len(s) / 8)
	}
	var histogram [maxRank + 1]int32
	for rank := range histogram {
		histogram[rank] = int32(s.holding(rank))
	}
	return hyperloglog.Estimate(histogram[:])
}
