package components

import (
	"math"
	"math/big"
	"slices"

	"github.com/gust-stream/gust/core"
)

// sum adds two cells without rounding, so that the order of arrival does not matter. The total of integers is
// an integer of any size. Once a float has been added, it is the float nearest to the true total, and rest is
// the remainder.
func sum(a, b cell) (total, rest core.Value) {
	x, y := a.Value.Any(), b.Value.Any()
	i, iSmall := x.(int64)
	j, jSmall := y.(int64)
	if k := i + j; iSmall && jSmall && k > i == (j > 0) {
		return valueOf(k), core.Value{}
	}
	if i, j := integer(x), integer(y); i != nil && j != nil {
		return valueOf(new(big.Int).Add(i, j)), core.Value{}
	}
	plain := float(x) + float(y)
	if !isFinite(plain) {
		return valueOf(plain), core.Value{}
	}
	e := make(expansion, 0, 8).plusAll(a.Detail.Any()).plusAll(b.Detail.Any()).plusAll(x).plusAll(y)
	nearest := e.rounded()
	if !isFinite(nearest) {
		return valueOf(plain), core.Value{}
	}
	return valueOf(nearest), e.plus(-nearest).value()
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

// An expansion is a number as an exact sum of floats, from the smallest to the largest. No term is zero, and no
// two have a bit in common. The method is Shewchuk's.
type expansion []float64

// twoSum returns the float nearest to a + b, and its error.
func twoSum(a, b float64) (total, lost float64) {
	total = a + b
	fromB := total - a
	return total, (a - (total - fromB)) + (b - fromB)
}

// plus adds a float in place.
func (e expansion) plus(f float64) expansion {
	grown := e[:0]
	for _, term := range e {
		var lost float64
		f, lost = twoSum(f, term)
		if lost != 0 {
			grown = append(grown, lost)
		}
	}
	if f != 0 {
		grown = append(grown, f)
	}
	return grown
}

// plusAll adds null, a list of floats, or a number in the range of floats.
func (e expansion) plusAll(x any) expansion {
	switch x := x.(type) {
	case float64:
		return e.plus(x)
	case int64:
		return e.plus(float64(x &^ math.MaxUint32)).plus(float64(x & math.MaxUint32))
	case *big.Int:
		for x.Sign() != 0 {
			f, _ := x.Float64()
			taken, _ := big.NewFloat(f).Int(nil)
			e = e.plus(f)
			x = taken.Sub(x, taken)
		}
	case []any:
		for _, term := range x {
			e = e.plus(float(term))
		}
	}
	return e
}

// value returns the number as a cell stores it. One float nearly always holds it exactly,
// and a list would cost much more to copy and to encode.
func (e expansion) value() core.Value {
	if len(e) == 0 {
		return core.Value{}
	}
	total := e[0]
	for _, term := range e[1:] {
		var lost float64
		total, lost = twoSum(total, term)
		if lost != 0 {
			return valueOf(slices.Clone([]float64(e)))
		}
	}
	return valueOf(total)
}

// rounded returns the nearest float.
func (e expansion) rounded() (total float64) {
	for i := len(e) - 1; i >= 0; i-- {
		var lost float64
		total, lost = twoSum(total, e[i])
		if lost == 0 {
			continue
		}
		// If lost is exactly half of the way to the next float, the smaller terms decide.
		if next := total + 2*lost; i > 0 && (e[i-1] < 0) == (lost < 0) && next-total == 2*lost {
			return next
		}
		break
	}
	return total
}
