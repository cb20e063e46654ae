package wire

import (
	"bytes"
	"encoding/base64"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gust-stream/gust/core"
)

const end = "\nend\n"

// AppendMessage appends a message that is one value, as [core.Value.Any] gives it.
func AppendMessage(b []byte, v any) []byte { return append(appendValue(b, v), end...) }

// An Input is a tuple for a bolt.
type Input struct {
	ID             int64
	Source, Stream string // A heartbeat has no source.
	Task           int
	Values         core.Values
}

// AppendInput appends a tuple. Its id is a string, which JavaScript does not round.
func AppendInput(b []byte, in Input) []byte { return append(appendInputFields(b, in), "}"+end...) }

func appendInputFields(b []byte, in Input) []byte {
	b = append(strconv.AppendInt(append(b, `{"id":"`...), in.ID, 10), `","comp":`...)
	if in.Source == "" {
		b = append(b, "null"...)
	} else {
		b = appendString(b, in.Source)
	}
	b = appendString(append(b, `,"stream":`...), in.Stream)
	b = strconv.AppendInt(append(b, `,"task":`...), int64(in.Task), 10)
	return appendValues(append(b, `,"tuple":`...), in.Values)
}

func appendValues(b []byte, values core.Values) []byte {
	return appendList(b, values, func(b []byte, v core.Value) []byte { return appendValue(b, v.Any()) })
}

// AppendCommand appends a command for a spout.
func AppendCommand(b []byte, command string, id any) []byte {
	b = appendString(append(b, `{"command":`...), command)
	return append(appendValue(append(b, `,"id":`...), id), "}"+end...)
}

// AppendTasks appends the answer to an emit.
func AppendTasks(b []byte, tasks []int) []byte {
	return append(appendList(b, tasks, appendInt), end...)
}

func appendInt(b []byte, n int) []byte { return strconv.AppendInt(b, int64(n), 10) }

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

func appendValue(b []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return appendString(b, v)
	case bool:
		return strconv.AppendBool(b, v)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case *big.Int:
		return v.Append(b, 10)
	case float64:
		return appendFloat(b, v)
	case time.Time:
		return appendString(b, v.Format(time.RFC3339Nano))
	case []byte:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), v), '"')
	case []any:
		return appendList(b, v, appendValue)
	case map[string]any:
		b = append(b, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendValue(append(appendString(b, key), ':'), v[key])
		}
		return append(b, '}')
	}
	return append(b, "null"...)
}

// appendFloat writes an infinity as a number that is too large for a float, which strict parsers
// accept too. NaN has no such form.
func appendFloat(b []byte, f float64) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(b, "1e999"...)
	case math.IsInf(f, -1):
		return append(b, "-1e999"...)
	}
	start := len(b)
	b = strconv.AppendFloat(b, f, 'g', -1, 64)
	if !bytes.ContainsAny(b[start:], ".eN") {
		b = append(b, ".0"...)
	}
	return b
}

// appendString writes only ASCII, since some adapters decode by their locale.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := 0; i < len(s); {
		c, size := s[i], 1
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case ' ' <= c && c < utf8.RuneSelf:
			b = append(b, c)
		default:
			var r rune
			r, size = decodeRune(s[i:])
			if r > 0xffff {
				high, low := utf16.EncodeRune(r)
				b, r = appendCodeUnit(b, high), low
			}
			b = appendCodeUnit(b, r)
		}
		i += size
	}
	return append(b, '"')
}

// decodeRune decodes one rune. It also accepts half of a surrogate pair.
func decodeRune(s string) (r rune, size int) {
	if len(s) >= 3 && s[0] == 0xed && s[1]&0xe0 == 0xa0 && s[2]&0xc0 == 0x80 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(s)
}

func appendCodeUnit(b []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
