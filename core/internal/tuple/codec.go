package tuple

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"
	"unsafe"
)

// MaxDepth is how deeply lists, maps and structs may nest in one value.
const MaxDepth = 64

var (
	errTooDeep = fmt.Errorf("value nests deeper than %d levels", MaxDepth)
	errCorrupt = errors.New("encoded value is truncated or corrupt")
)

// Append encodes v: its kind in one byte, then its content.
func Append(b []byte, v Value) []byte { return appendValue(b, v, false) }

// appendValue encodes v. The canonical form writes a whole float as an integer, so that a key is the
// same whichever language produced it.
func appendValue(b []byte, v Value, canonical bool) []byte {
	if canonical && v.kind() == KindFloat {
		v = canonicalFloat(v.float())
	}
	k := v.kind()
	b = append(b, byte(k))
	switch k {
	case KindBool, KindInt:
		b = binary.AppendVarint(b, int64(v.num))
	case KindFloat:
		b = binary.BigEndian.AppendUint64(b, v.num)
	case KindTime:
		b = appendTime(b, v.time())
	case KindString, KindBytes, KindBigInt:
		b = append(binary.AppendUvarint(b, uint64(v.length())), v.text()...)
	case KindList, KindMap:
		b = binary.AppendUvarint(b, uint64(v.length()))
		for _, item := range v.items() {
			b = appendValue(b, item, canonical)
		}
	}
	return b
}

func appendTime(b []byte, t time.Time) []byte {
	return binary.AppendVarint(binary.AppendVarint(b, t.Unix()), int64(t.Nanosecond()))
}

func canonicalFloat(f float64) Value {
	switch {
	case math.IsNaN(f):
		return floatValue(math.NaN())
	case f != math.Trunc(f) || math.IsInf(f, 0):
		return floatValue(f)
	case math.Abs(f) < 1<<63:
		return Int(int64(f))
	}
	i, _ := big.NewFloat(f).Int(nil)
	return bigValue(i)
}

// Read decodes the value at the start of b, and returns what follows it. The
// value does not refer to b.
func Read(b []byte) (Value, []byte, error) {
	r := reader{rest: b}
	v := r.value(0)
	return v, r.rest, r.err
}

type reader struct {
	rest []byte
	err  error
	room []byte // room, unless it is nil, is the buffer that short strings are packed into.
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

func (r *reader) take(n int) []byte {
	if n <= 0 || n > len(r.rest) {
		r.fail(errCorrupt)
		return make([]byte, 8)
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) varint() int64 {
	i, n := binary.Varint(r.rest)
	r.take(n)
	return i
}

// length reads a count of things that each take at least one byte.
func (r *reader) length() int {
	count, n := binary.Uvarint(r.rest)
	r.take(n)
	if count > uint64(len(r.rest)) {
		r.fail(errCorrupt)
		return 0
	}
	return int(count)
}

func (r *reader) value(depth int) Value {
	switch k := Kind(r.take(1)[0]); k {
	case KindNull:
		return Value{}
	case KindBool:
		return boolValue(r.varint() != 0)
	case KindInt:
		return Int(r.varint())
	case KindFloat:
		return scalar(k, binary.BigEndian.Uint64(r.take(8)))
	case KindTime:
		return timeValue(time.Unix(r.varint(), r.varint()))
	case KindBytes:
		return bytesValue(slices.Clone(r.content()))
	case KindString:
		return String(r.text(r.content()))
	case KindBigInt:
		if i, ok := new(big.Int).SetString(string(r.content()), 10); ok {
			return bigValue(i)
		}
	case KindList, KindMap:
		return r.container(k, depth)
	}
	r.fail(errCorrupt)
	return Value{}
}

func (r *reader) content() []byte {
	if n := r.length(); n > 0 {
		return r.take(n)
	}
	return nil
}

// Short strings share one allocation. The allocation is small, since each string keeps all of it alive.
const (
	packBytes = 1024
	maxPacked = packBytes / 4
)

func (r *reader) text(b []byte) string {
	if len(b) == 0 || len(b) > maxPacked || r.room == nil {
		return string(b)
	}
	if len(b) > len(r.room) {
		r.room = make([]byte, packBytes)
	}
	s := unsafe.String(&r.room[0], copy(r.room, b))
	r.room = r.room[len(b):]
	return s
}

func (r *reader) container(k Kind, depth int) Value {
	// The engine wraps stored rows in a list or two of its own.
	if depth > MaxDepth+2 {
		r.fail(errTooDeep)
		return Value{}
	}
	n := r.length()
	// Do not allocate the claimed length: in corrupt input, nested lengths would multiply.
	items := make([]Value, 0, min(n, 1024))
	for len(items) < n && r.err == nil {
		items = append(items, r.value(depth+1))
	}
	if k == KindMap && len(items)%2 != 0 {
		r.fail(errCorrupt)
		return Value{}
	}
	return listValue(k, items)
}
