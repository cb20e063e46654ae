package tuple

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Bounds on a row in a log. Each value has its own, so a long one hides no other.
const (
	maxShownValue  = 200
	maxShownFields = 32
)

// Show returns a row for a log or an error, such as {n: 13, text: "13"}. Each value shows its type.
func Show(fields []Field, row []Value) string {
	shown := make([]string, 0, len(row))
	for i, v := range row[:min(len(row), len(fields))] {
		if i == maxShownFields {
			shown = append(shown, fmt.Sprintf("… and %d more fields", len(row)-i))
			break
		}
		text := appendShown(nil, v)
		if len(text) > maxShownValue {
			text = append([]byte(strings.ToValidUTF8(string(text[:maxShownValue]), "")), "…"...)
		}
		shown = append(shown, fields[i].Name+": "+string(text))
	}
	return "{" + strings.Join(shown, ", ") + "}"
}

// appendShown stops soon after b has passed maxShownValue.
func appendShown(b []byte, v Value) []byte {
	switch v.kind() {
	case KindNull:
		return append(b, "null"...)
	case KindFloat:
		return append(b, floatText(v.float())...)
	case KindTime:
		return v.time().AppendFormat(b, time.RFC3339Nano)
	case KindString:
		return fmt.Appendf(b, "%.*q", maxShownValue, v.text())
	case KindBytes:
		return fmt.Appendf(b, "bytes %.*q", maxShownValue, v.bytes())
	case KindList:
		return append(appendItems(append(b, '['), v.items(), ", "), ']')
	case KindMap:
		return append(appendItems(append(b, '{'), v.items(), ": "), '}')
	}
	return append(b, v.String()...)
}

// appendItems writes afterKey after the first item of each pair, and a comma after the second.
func appendItems(b []byte, items []Value, afterKey string) []byte {
	for i, item := range items {
		switch {
		case len(b) > maxShownValue:
			return b
		case i%2 == 1:
			b = append(b, afterKey...)
		case i > 0:
			b = append(b, ", "...)
		}
		b = appendShown(b, item)
	}
	return b
}

// floatText gives a whole float a fraction, so that it does not read as an integer.
func floatText(f float64) string {
	if f == math.Trunc(f) && math.Abs(f) < 1e21 {
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	if text, err := json.Marshal(f); err == nil {
		return string(text)
	}
	return fmt.Sprint(f) // It is NaN or an infinity.
}

// TypedJSON is [Value.MarshalJSON], except that the float 3.0 is written as 3.0 and not as 3.
func TypedJSON(v Value) json.RawMessage {
	encoded, _ := json.Marshal(typedForJSON(v)) // Every value has a form in JSON.
	return encoded
}

func typedForJSON(v Value) any {
	switch v.kind() {
	case KindFloat:
		if f := v.float(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return json.Number(floatText(f))
		}
	case KindList:
		list := make([]any, len(v.items()))
		for i, item := range v.items() {
			list[i] = typedForJSON(item)
		}
		return list
	case KindMap:
		m := map[string]any{}
		for items := v.items(); len(items) > 0; items = items[2:] {
			m[items[0].String()] = typedForJSON(items[1])
		}
		return m
	}
	return v
}
