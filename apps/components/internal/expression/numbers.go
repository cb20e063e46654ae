package expression

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
)

const (
	maxInt = math.MaxInt
	// maxDigits bounds integers, as in the parsers. Arithmetic takes more than linear time.
	maxDigits = 1000
	// maxExact is the size up to which a float holds every integer.
	maxExact = 1 << 53
)

var tooLarge = new(big.Int).Exp(big.NewInt(10), big.NewInt(maxDigits), nil)

var operators = map[string]func(m *Machine, a, b any) any{
	"+":  (*Machine).add,
	"-":  (*Machine).subtract,
	"*":  (*Machine).multiply,
	"/":  (*Machine).divide,
	"%":  (*Machine).remainder,
	"**": power,
	"^":  power,
	"..": (*Machine).span,

	"contains":   contains,
	"startsWith": startsWith,
	"endsWith":   endsWith,
	"matches":    (*Machine).matchesValue,
}

func failOperands(a any, operator string, b any) {
	failf("invalid operation: %s %s %s", typeName(a), operator, typeName(b))
}

func isInteger(value any) bool {
	switch value.(type) {
	case int, *big.Int, time.Month, time.Weekday:
		return true
	}
	return false
}

func isNumber(value any) bool {
	_, isFloat := value.(float64)
	return isFloat || isInteger(value)
}

// number returns an int, a *big.Int or a float64.
func number(value any) any {
	if !isNumber(value) {
		failType("a number", value)
	}
	return plain(value)
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// isWhole reports whether a value is an integer, or a float with no fraction.
func isWhole(value any) bool {
	f, isFloat := value.(float64)
	return isInteger(value) || isFloat && isFinite(f) && f == math.Trunc(f)
}

// bigOf returns a whole number. The caller must not change it.
func bigOf(value any) *big.Int {
	switch v := number(value).(type) {
	case int:
		return big.NewInt(int64(v))
	case float64:
		if !isWhole(v) {
			failf("want a whole number, not %v: use int()", v)
		}
		n, _ := big.NewFloat(v).Int(nil)
		return n
	default:
		return v.(*big.Int)
	}
}

// whole returns a whole number for use as a position or a count. One beyond the
// range of int becomes the end of that range, which is beyond every limit too.
func whole(value any) int {
	if n, ok := value.(int); ok {
		return n
	}
	n := bigOf(value)
	if small, fits := smallOf(n); fits {
		return small
	}
	return n.Sign() * maxInt
}

func smallOf(n *big.Int) (small int, fits bool) {
	return int(n.Int64()), n.IsInt64() && int64(int(n.Int64())) == n.Int64()
}

// bigSteps is the cost of an operation on big integers, apart from their length.
const bigSteps = 10

// integer returns the result of an operation on big integers as a value.
func (m *Machine) integer(n *big.Int) any {
	m.chargeSteps(bigSteps)
	if small, fits := smallOf(n); fits {
		return small
	}
	if n.CmpAbs(tooLarge) >= 0 {
		failDigits()
	}
	m.chargeText(textSize(n))
	return n
}

func failDigits() { failf("an integer has over %d digits", maxDigits) }

// floatOf returns the float nearest to a number.
func floatOf(value any) float64 {
	switch v := number(value).(type) {
	case int:
		return float64(v)
	case *big.Int:
		f, _ := v.Float64()
		return finite(f)
	default:
		return v.(float64)
	}
}

// finite returns a result, unless it is NaN or infinite and its operands were not.
func finite(result float64, operands ...float64) float64 {
	switch {
	case isFinite(result) || slices.ContainsFunc(operands, func(f float64) bool { return !isFinite(f) }):
	case math.IsNaN(result):
		failf("the result is not a number")
	default:
		failf("the result is too large for a float")
	}
	return result
}

// arithmetic applies an operator exactly to two integers, and otherwise to floats.
func (m *Machine) arithmetic(a any, operator string, b any, exact func(z, x, y *big.Int) *big.Int, rounded func(x, y float64) float64) any {
	if !isNumber(a) || !isNumber(b) {
		failOperands(a, operator, b)
	}
	if isInteger(a) && isInteger(b) {
		return m.integer(exact(new(big.Int), bigOf(a), bigOf(b)))
	}
	x, y := floatOf(a), floatOf(b)
	return finite(rounded(x, y), x, y)
}

func bothInts(a, b any) (x, y int, ok bool) {
	x, xOK := a.(int)
	y, yOK := b.(int)
	return x, y, xOK && yOK
}

func (m *Machine) add(a, b any) any {
	if x, y, ok := bothInts(a, b); ok && (x+y > x) == (y > 0) {
		return x + y
	}
	if isText(a) && isText(b) {
		x, y := m.text(a), m.text(b)
		m.chargeText(len(x) + len(y))
		return x + y
	}
	if result, ok := addTimes(a, b); ok {
		return result
	}
	return m.arithmetic(a, "+", b, (*big.Int).Add, func(x, y float64) float64 { return x + y })
}

func (m *Machine) subtract(a, b any) any {
	if x, y, ok := bothInts(a, b); ok && (x-y < x) == (y > 0) {
		return x - y
	}
	if result, ok := subtractTimes(a, b); ok {
		return result
	}
	return m.arithmetic(a, "-", b, (*big.Int).Sub, func(x, y float64) float64 { return x - y })
}

func (m *Machine) multiply(a, b any) any {
	if x, y, ok := bothInts(a, b); ok && math.Abs(float64(x)*float64(y)) < maxInt/2 {
		return x * y
	}
	if d, ok := a.(time.Duration); ok && isNumber(b) {
		return scaleDuration(d, b)
	}
	if d, ok := b.(time.Duration); ok && isNumber(a) {
		return scaleDuration(d, a)
	}
	return m.arithmetic(a, "*", b, (*big.Int).Mul, func(x, y float64) float64 { return x * y })
}

// fitsFloat reports whether a number is a float, or an integer small enough to be one exactly.
func fitsFloat(value any) bool {
	switch v := plain(value).(type) {
	case int:
		return -maxExact <= int64(v) && int64(v) <= maxExact
	case *big.Int:
		return v.BitLen() <= 53
	}
	return true
}

func (m *Machine) divide(a, b any) any {
	if !isNumber(a) || !isNumber(b) {
		failOperands(a, "/", b)
	}
	if b = plain(b); b == 0 || b == 0.0 {
		failf("division by zero")
	}
	if isInteger(a) && isInteger(b) && (!fitsFloat(a) || !fitsFloat(b)) {
		m.chargeSteps(bigSteps + textSize(a) + textSize(b))
		quotient, _ := new(big.Rat).SetFrac(bigOf(a), bigOf(b)).Float64()
		return finite(quotient)
	}
	x, y := floatOf(a), floatOf(b)
	return finite(x/y, x, y)
}

func (m *Machine) remainder(a, b any) any {
	if !isInteger(a) || !isInteger(b) {
		failOperands(a, "%", b)
	}
	if plain(b) == 0 {
		failf("division by zero")
	}
	if x, y, ok := bothInts(a, b); ok {
		return x % y
	}
	return m.integer(new(big.Int).Rem(bigOf(a), bigOf(b)))
}

func power(_ *Machine, a, b any) any {
	if !isNumber(a) || !isNumber(b) {
		failOperands(a, "**", b)
	}
	x, y := floatOf(a), floatOf(b)
	result := math.Pow(x, y)
	// An odd exponent becomes even as a large float, which would lose the sign.
	if x < 0 && !fitsFloat(b) && bigOf(b).Bit(0) == 1 {
		result = -result
	}
	return finite(result, x, y)
}

func (m *Machine) negate(value any) any {
	if f, ok := number(value).(float64); ok {
		return -f
	}
	return m.subtract(0, value)
}

// span returns the integers from a to b.
func (m *Machine) span(a, b any) any {
	next, last := m.integer(bigOf(a)), m.integer(bigOf(b))
	list := m.newList(max(0, whole(m.add(m.subtract(last, next), 1))))
	for range cap(list) {
		list = append(list, next)
		next = m.add(next, 1)
	}
	return list
}

// compareNumbers is exact, also between an integer and a float. Neither may be NaN.
func compareNumbers(a, b any) int {
	if x, y, ok := bothInts(a, b); ok {
		return cmp.Compare(x, y)
	}
	if fitsFloat(a) && fitsFloat(b) {
		return cmp.Compare(floatOf(a), floatOf(b))
	}
	return exactFloat(a).Cmp(exactFloat(b))
}

func exactFloat(value any) *big.Float {
	if f, ok := value.(float64); ok {
		return big.NewFloat(f)
	}
	return new(big.Float).SetInt(bigOf(value))
}

func isNaN(value any) bool {
	f, ok := value.(float64)
	return ok && math.IsNaN(f)
}

func toInt(m *Machine, args []any) any {
	switch v := args[0].(type) {
	case string, []byte:
		return m.parseInt(m.raw(v))
	case time.Duration:
		return imported(int64(v))
	case float64:
		if !isFinite(v) {
			failf("%v has no integer value", v)
		}
		if math.Abs(v) < maxInt/2 {
			return int(v)
		}
		return m.integer(bigOf(math.Trunc(v)))
	}
	return number(args[0])
}

func (m *Machine) parseInt(text string) any {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	if len(text) > maxDigits+len("-") {
		failDigits()
	}
	n, ok := new(big.Int).SetString(text, 10)
	if !ok {
		failf("%.60q is not an integer", text)
	}
	return m.integer(n)
}

func toFloat(m *Machine, args []any) any {
	if isText(args[0]) {
		return parseFloat(m.raw(args[0]))
	}
	return floatOf(args[0])
}

func parseFloat(text string) float64 {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		failf("%.60q is not a number that a float can hold", text)
	}
	return f
}

func abs(m *Machine, args []any) any {
	n := number(args[0])
	if f, ok := n.(float64); ok {
		return math.Abs(f)
	}
	if compareNumbers(n, 0) < 0 {
		return m.negate(n)
	}
	return n
}

// rounding makes ceil, floor and round. They give a float, unless that would change an integer.
func rounding(round func(float64) float64) function {
	return function{1, 1, func(_ *Machine, args []any) any {
		if !fitsFloat(args[0]) {
			return args[0]
		}
		return round(floatOf(args[0]))
	}}
}

func log2(_ *Machine, args []any) any {
	x := floatOf(args[0])
	if x <= 0 {
		failf("want a number above 0, not %v", x)
	}
	return math.Log2(x)
}

// bitwise makes a function of two integers, which count as two's complement of any length.
func bitwise(operate func(z, x, y *big.Int) *big.Int) function {
	return function{2, 2, func(m *Machine, args []any) any {
		return m.integer(operate(new(big.Int), bigOf(args[0]), bigOf(args[1])))
	}}
}

func bitnot(m *Machine, args []any) any { return m.integer(new(big.Int).Not(bigOf(args[0]))) }

// shiftCount cuts a count to most, beyond which it makes no difference.
func shiftCount(count *big.Int, most int) uint {
	if count.Sign() < 0 {
		failf("the shift count is negative")
	}
	return uint(min(whole(count), most))
}

func shiftLeft(z, x, count *big.Int) *big.Int { return z.Lsh(x, shiftCount(count, tooLarge.BitLen())) }

func shiftRight(z, x, count *big.Int) *big.Int { return z.Rsh(x, shiftCount(count, x.BitLen())) }

// shiftRightUnsigned reads a negative integer as 64 bits with no sign.
func shiftRightUnsigned(z, x, count *big.Int) *big.Int {
	if x.Sign() < 0 && count.Sign() > 0 {
		if !x.IsInt64() {
			failf("a negative integer must fit in 64 bits")
		}
		x = new(big.Int).SetUint64(uint64(x.Int64()))
	}
	return shiftRight(z, x, count)
}
