// Package hyperloglog turns a sketch's registers into a count. Trending and the YAML
// aggregates keep their registers in different forms, and share this estimator.
package hyperloglog

import "math"

// These constants give the size of a sketch. The standard error is 1.04 / sqrt(Registers), or 0.8%.
const (
	IndexBits = 14
	Registers = 1 << IndexBits
)

// Estimate returns the number of different hashes, given how many registers hold each rank
// from 0 on. At least one register must be in use.
//
// It is Ertl's improved estimator (arXiv:1702.01284), which needs no bias tables. Its term for
// full registers is left out: that matters only when nearly every possible hash has come.
func Estimate(histogram []int32) int64 {
	var sum float64
	for rank := len(histogram) - 1; rank > 0; rank-- {
		sum = (sum + float64(histogram[rank])) / 2
	}
	sum += Registers * sigma(float64(histogram[0])/Registers)
	return int64(math.Round(Registers * Registers / (2 * math.Ln2) / sum))
}

// sigma is x + Σ 2ᵏ⁻¹ x^(2ᵏ) over k ≥ 1, for x below 1. It corrects for the share x of empty registers.
func sigma(x float64) float64 {
	sum := x
	for weight := 1.0; x > 1e-30; weight *= 2 {
		x *= x
		sum += weight * x
	}
	return sum
}
