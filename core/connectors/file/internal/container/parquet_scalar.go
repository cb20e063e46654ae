package container

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	localTimestamp = "2006-01-02T15:04:05.999999999"
	timeOfDay      = "15:04:05.999999999"
	// julianUnixEpoch is the Julian day of 1970-01-01.
	julianUnixEpoch = 2440588
	// maxDecimalScale is far above what any writer allows. A larger one is ignored.
	maxDecimalScale = 1000
)

// A scalarFormat writes the values of one leaf column.
type scalarFormat struct {
	// append adds a value's text to dst. If the value has none, ok is false.
	append func(dst []byte, v parquet.Value) (text []byte, ok bool)
	quoted bool // quoted is true if the text is a string in JSON.
}

func formatOf(t parquet.Type) scalarFormat {
	switch logical := logicalType(t).(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return scalarFormat{append: appendString, quoted: true}
	case *format.UUIDType:
		return scalarFormat{append: appendUUID, quoted: true}
	case *format.Float16Type:
		return scalarFormat{append: appendFloat16}
	case *format.DateType:
		return timeFormat(time.DateOnly, func(v parquet.Value) time.Time { return time.Unix(integer(v)*secondsPerDay, 0) })
	case *format.TimeType:
		return timeFormat(timeOfDay, sinceEpoch(logical.Unit))
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return timeFormat(time.RFC3339Nano, sinceEpoch(logical.Unit))
		}
		return timeFormat(localTimestamp, sinceEpoch(logical.Unit))
	case *format.DecimalType:
		if logical.Scale >= 0 && logical.Scale <= maxDecimalScale {
			return decimalFormat(int(logical.Scale))
		}
	case *format.IntType:
		if !logical.IsSigned {
			return scalarFormat{append: appendUnsigned}
		}
	}
	switch t.Kind() {
	case parquet.Int96:
		return timeFormat(time.RFC3339Nano, int96Time)
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return scalarFormat{append: appendBinary, quoted: true}
	}
	return scalarFormat{append: appendPlain}
}

// appendString keeps the rest of a string that has a broken character.
func appendString(dst []byte, v parquet.Value) ([]byte, bool) {
	text := v.ByteArray()
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return append(dst, text...), true
}

// appendBinary treats valid UTF-8 as text, because old writers do not mark their strings.
func appendBinary(dst []byte, v parquet.Value) ([]byte, bool) {
	if !utf8.Valid(v.ByteArray()) {
		return dst, false
	}
	return append(dst, v.ByteArray()...), true
}

func appendUUID(dst []byte, v parquet.Value) ([]byte, bool) {
	b := v.ByteArray()
	return fmt.Appendf(dst, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), true
}

func appendUnsigned(dst []byte, v parquet.Value) ([]byte, bool) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10), true
	}
	return strconv.AppendUint(dst, v.Uint64(), 10), true
}

func appendPlain(dst []byte, v parquet.Value) ([]byte, bool) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean()), true
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	}
	return strconv.AppendInt(dst, integer(v), 10), true
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// appendFloat writes no exponent. NaN and the infinities have no text: pandas
// uses NaN for a missing value, and JSON has none of them.
func appendFloat(dst []byte, f float64, bits int) ([]byte, bool) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, false
	}
	// Pandas stores ids as floats if one is missing. Their exact digits are the
	// nearest to the id, and the shortest ones would end in zeros.
	if f == math.Trunc(f) && math.Abs(f) < 1<<64 {
		return strconv.AppendFloat(dst, f, 'f', 0, 64), true
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits), true
}

func appendFloat16(dst []byte, v parquet.Value) ([]byte, bool) {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	f := math.Ldexp(0x400+fraction, exponent-25)
	switch exponent {
	case 0:
		f = math.Ldexp(fraction, -24)
	case 0x1f:
		f = math.NaN()
	}
	if bits&0x8000 != 0 {
		f = -f
	}
	return appendFloat(dst, f, 32)
}

func decimalFormat(scale int) scalarFormat {
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return scalarFormat{append: func(dst []byte, v parquet.Value) ([]byte, bool) {
		return append(dst, new(big.Rat).SetFrac(unscaled(v), divisor).FloatString(scale)...), true
	}}
}

// unscaled returns a decimal's digits. As bytes, they are big-endian two's complement.
func unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(integer(v))
	}
	b := v.ByteArray()
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0]&0x80 != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

func timeFormat(layout string, toTime func(parquet.Value) time.Time) scalarFormat {
	return scalarFormat{quoted: true, append: func(dst []byte, v parquet.Value) ([]byte, bool) {
		return toTime(v).UTC().AppendFormat(dst, layout), true
	}}
}

func sinceEpoch(unit format.TimeUnit) func(parquet.Value) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return func(v parquet.Value) time.Time { return time.UnixMilli(integer(v)) }
	case *format.MicroSeconds:
		return func(v parquet.Value) time.Time { return time.UnixMicro(integer(v)) }
	}
	return func(v parquet.Value) time.Time { return time.Unix(0, integer(v)) }
}

// int96Time reads the timestamp of Spark and Impala: nanoseconds in the day, then the Julian day.
func int96Time(v parquet.Value) time.Time {
	words := v.Int96()
	nanoseconds := int64(words[1])<<32 | int64(words[0])
	days := int64(int32(words[2])) - julianUnixEpoch
	return time.Unix(days*secondsPerDay, nanoseconds)
}
