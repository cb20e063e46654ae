// Package eventtime holds what windows and joins share: the range of event time,
// and its forms as a number and as a subkey.
package eventtime

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

// Time is counted in nanoseconds. These limits keep the bounds of every window and interval in range.
const (
	firstYear, lastYear = 1700, 2239
	Longest             = 20 * 365 * 24 * time.Hour
)

var (
	firstSecond = time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	endSecond   = time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
)

// Check returns an error if a tuple cannot have this time.
func Check(at time.Time) error {
	if seconds := at.Unix(); seconds < firstSecond || seconds >= endSecond {
		return fmt.Errorf("the event time %s is not in the years %d to %d", at.Format(time.RFC3339), firstYear, lastYear)
	}
	return nil
}

// Nanos returns Unix nanoseconds. It saturates, so the zero time comes before every event.
func Nanos(at time.Time) int64 {
	const limit = math.MaxInt64 / int64(time.Second)
	switch seconds := at.Unix(); {
	case seconds <= -limit:
		return math.MinInt64
	case seconds >= limit:
		return math.MaxInt64
	default:
		return at.UnixNano()
	}
}

// At is the inverse of Nanos.
func At(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// Mod returns a remainder that is never negative. Times before 1970 need that.
func Mod(a, b int64) int64 {
	rest := a % b
	if rest < 0 {
		rest += b
	}
	return rest
}

// AppendSubkey encodes a time so that the bytes sort as the numbers do. It is in
// hexadecimal, since a table has to escape zero bytes and round times are full of them.
func AppendSubkey(b []byte, at int64) []byte {
	n := uint64(at ^ math.MinInt64)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, hexDigits(uint32(n>>32))), hexDigits(uint32(n)))
}

// hexDigits returns eight digits in one word. A join encodes three times for each tuple, and encoding/hex takes five times as long.
func hexDigits(n uint32) uint64 {
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 0x0606060606060606) >> 4 & 0x0101010101010101
	return x + 0x3030303030303030 + letters*('a'-'0'-10)
}

// Subkey is AppendSubkey as a string.
func Subkey(at int64) string { return string(AppendSubkey(make([]byte, 0, 16), at)) }
