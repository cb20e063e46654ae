package components

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"math/big"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/gust-stream/gust/apps/components/internal/multiset"
	"github.com/gust-stream/gust/core"
)

// hashOf identifies a value among the distinct ones. It is part of the stored format.
func hashOf(v core.Value) multiset.Key {
	hash := sha256.Sum256(appendCanonical(make([]byte, 0, 128), v.Any()))
	return multiset.Key(hash[:])
}

// appendCanonical encodes equal values identically, such as 2 and 2.0, and all others differently.
func appendCanonical(b []byte, value any) []byte {
	sized := func(tag byte, size int) []byte { return binary.AppendUvarint(append(b, tag), uint64(size)) }
	switch v := value.(type) {
	case bool:
		return strconv.AppendBool(append(b, 'b'), v)
	case int64:
		return append(strconv.AppendInt(append(b, 'n'), v, 10), ';')
	case *big.Int:
		return append(v.Append(append(b, 'n'), 10), ';')
	case float64:
		if v == math.Trunc(v) { // All of its digits are written, and adding 0 turns -0 into 0.
			return append(strconv.AppendFloat(append(b, 'n'), v+0, 'f', 0, 64), ';')
		}
		return append(strconv.AppendFloat(append(b, 'n'), v, 'e', -1, 64), ';')
	case time.Time:
		return binary.AppendVarint(sized('t', v.Nanosecond()), v.Unix())
	case string:
		return append(sized('s', len(v)), v...)
	case []byte:
		return append(sized('x', len(v)), v...)
	case []any:
		b = sized('l', len(v))
		for _, item := range v {
			b = appendCanonical(b, item)
		}
		return b
	case map[string]any:
		b = sized('m', len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			b = appendCanonical(appendCanonical(b, key), v[key])
		}
		return b
	}
	return append(b, '0')
}

// numberKey encodes a float so that the keys sort as the numbers do.
func numberKey(f float64) (key multiset.Key) {
	bits := math.Float64bits(f + 0)
	if f < 0 {
		bits = ^bits
	} else {
		bits |= 1 << 63
	}
	binary.BigEndian.PutUint64(key[:], bits)
	return key
}

func numberIn(key multiset.Key) float64 {
	bits := binary.BigEndian.Uint64(key[:])
	if bits>>63 == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits &^ (1 << 63))
}

// threeDigits rounds to three significant digits. That moves a number by at most
// 0.5%, and leaves 900 different ones for each power of ten.
func threeDigits(f float64) float64 {
	rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', 2, 64)), 64)
	return max(-math.MaxFloat64, min(rounded, math.MaxFloat64))
}

// percentileOf interpolates between the two nearest ranks of n sorted numbers.
func percentileOf(percent float64, n int64, at func(rank int64) multiset.Key) float64 {
	hundredths := float64(float64(n-1) * percent) // This is the rank times 100, which is exact for a whole percent.
	rest := math.Mod(hundredths, 100)
	rank, fraction := int64((hundredths-rest)/100), rest/100
	low := numberIn(at(rank))
	if fraction == 0 {
		return low
	}
	high := numberIn(at(min(rank+1, n-1)))
	// The difference of halves cannot overflow. The conversion prevents a fused multiply-add, which only some processors have.
	return min(low+float64((high/2-low/2)*fraction*2), high)
}

// A union holds the keys of several sets in memory, while a sliding window closes.
type union struct {
	counts map[multiset.Key]int64
	sorted []multiset.Key
	ends   []int64 // ends holds, for each sorted key, the rank after its last copy.
}

func (u *union) add(key multiset.Key, count int64) {
	if u.counts == nil {
		u.counts = map[multiset.Key]int64{}
	}
	u.counts[key] += count
}

// at returns the key of a rank. No key may be added after the first call.
func (u *union) at(rank int64) multiset.Key {
	if u.sorted == nil {
		u.sorted = slices.SortedFunc(maps.Keys(u.counts), func(a, b multiset.Key) int { return bytes.Compare(a[:], b[:]) })
		var end int64
		for _, key := range u.sorted {
			end += u.counts[key]
			u.ends = append(u.ends, end)
		}
	}
	return u.sorted[sort.Search(len(u.ends), func(i int) bool { return u.ends[i] > rank })]
}
