// Package decimal converts between decimal text and the form that Avro and Confluent's
// Protobuf type share: a scale, and an unscaled integer in big-endian two's complement.
package decimal

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// MaxDigits limits a number and its scale, since printing one takes more than linear time.
const MaxDigits = 1000

const maxBytes = MaxDigits*10/24 + 1 // A byte holds a little over 2.4 digits.

var errTooLong = fmt.Errorf("a decimal has over %d digits", MaxDigits)

// Text returns a decimal with as many digits after the point as its scale.
func Text(unscaled []byte, scale int) (string, error) {
	if len(unscaled) > maxBytes || scale > MaxDigits || scale < -MaxDigits {
		return "", errTooLong
	}
	n, sign := new(big.Int).SetBytes(unscaled), ""
	if len(unscaled) > 0 && unscaled[0] >= 0x80 {
		n, sign = n.Sub(powerOfTwo(8*len(unscaled)), n), "-"
	}
	digits := n.String()
	if scale <= 0 {
		return sign + digits + strings.Repeat("0", -scale*n.Sign()), nil
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:], nil
}

func powerOfTwo(bits int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(bits)) }

// OwnScale tells Parse to keep the scale that a value has.
const OwnScale = -1

var form = regexp.MustCompile(`^([-+]?\d+)(?:\.(\d+))?$`)

// Parse returns a text or a number as an unscaled integer and its scale. A float is
// rounded to the wanted scale, since it is not exact. Any other value must fit.
func Parse(value any, wanted int) (unscaled *big.Int, scale int, err error) {
	if wanted > MaxDigits {
		return nil, 0, errTooLong
	}
	var text string
	switch x := value.(type) {
	case float64:
		text = strconv.FormatFloat(x, 'f', wanted, 64)
	case string, int64, *big.Int:
		text = fmt.Sprint(x)
	}
	if len(text) > MaxDigits+len("-0.") {
		return nil, 0, errTooLong
	}
	parts := form.FindStringSubmatch(text)
	if parts == nil {
		return nil, 0, fmt.Errorf("%.60q is not a decimal number", fmt.Sprint(value))
	}
	fraction := parts[2]
	if wanted != OwnScale {
		fraction = strings.TrimRight(fraction, "0")
		if len(fraction) > wanted {
			return nil, 0, fmt.Errorf("%.60s has over %d digits after the point", text, wanted)
		}
		fraction += strings.Repeat("0", wanted-len(fraction))
	}
	unscaled, _ = new(big.Int).SetString(parts[1]+fraction, 10) // The form has only a sign and digits.
	return unscaled, len(fraction), nil
}

// Digits returns how many digits n has.
func Digits(n *big.Int) int { return len(strings.TrimPrefix(n.String(), "-")) }

// Bytes returns n in the fewest bytes that hold it, and at least size.
func Bytes(n *big.Int, size int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, max(size, n.BitLen()/8+1)))
	}
	size = max(size, new(big.Int).Not(n).BitLen()/8+1)
	return new(big.Int).Add(powerOfTwo(8*size), n).FillBytes(make([]byte, size))
}
