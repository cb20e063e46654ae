package expression

import (
	"math/big"
	"time"
	"unicode/utf8"
)

// A value in an expression has one of these types:
//
//	nil, bool, float64, string, []byte
//	int, or *big.Int for an integer that does not fit one
//	[]any
//	map[string]any, or *table for a map whose keys need not be text
//	time.Time, time.Duration, *time.Location
//	time.Month and time.Weekday, which count as integers but print as names

// imported converts the result of core.Value.Any. It changes lists and maps in place, as they are copies.
func imported(value any) any {
	switch v := value.(type) {
	case int64:
		if int64(int(v)) != v {
			return big.NewInt(v)
		}
		return int(v)
	case []any:
		for i, item := range v {
			v[i] = imported(item)
		}
	case map[string]any:
		for key, item := range v {
			v[key] = imported(item)
		}
	}
	return value
}

// export converts a value for core.ValueOf or, with textKeys, for encoding/json.
// The caller has charged for its expanded size.
func (m *Machine) export(value any, textKeys bool) any {
	switch v := value.(type) {
	case *time.Location:
		failf("a time zone cannot be stored: use string() for its name")
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = m.export(item, textKeys)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = m.export(item, textKeys)
		}
		return object
	case *table:
		return m.exportTable(v, textKeys)
	}
	return value
}

// exportTable refuses keys such as 1 and "1", since JSON and later expressions would keep only one of them.
func (m *Machine) exportTable(t *table, textKeys bool) any {
	byText, byKey := make(map[string]any, len(t.entries)), map[any]any{}
	for _, e := range t.entries {
		text, item := m.format(plain(e.key)), m.export(e.value, textKeys)
		if _, taken := byText[text]; taken {
			failf("two keys of a map are both written as %.60q", text)
		}
		byText[text] = item
		if !textKeys {
			byKey[e.key] = item
		}
	}
	if textKeys {
		return byText
	}
	return byKey
}

// plain returns a month or a weekday as its number, and any other value as it is.
func plain(value any) any {
	switch v := value.(type) {
	case time.Month:
		return int(v)
	case time.Weekday:
		return int(v)
	}
	return value
}

// typeName names a value's type, for the function type and for errors.
func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "nil"
	case bool:
		return "bool"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "string"
	case []byte:
		return "bytes"
	case []any:
		return "array"
	case map[string]any, *table:
		return "map"
	case time.Time:
		return "time.Time"
	case time.Duration:
		return "time.Duration"
	case time.Month:
		return "time.Month"
	case time.Weekday:
		return "time.Weekday"
	}
	return "time.Location"
}

// isNil also holds for the list that groupBy gives for a missing key. That is the only nil list.
func isNil(value any) bool {
	list, isList := value.([]any)
	return value == nil || isList && list == nil
}

func failType(want string, got any) { failf("want %s, not %s", want, typeName(got)) }

func truth(value any) bool {
	b, ok := value.(bool)
	if !ok {
		failType("true or false", value)
	}
	return b
}

func isText(value any) bool {
	switch value.(type) {
	case string, []byte:
		return true
	}
	return false
}

// raw returns a text, or any bytes, for an operation that only reads them.
func (m *Machine) raw(value any) string {
	switch v := value.(type) {
	case string:
		m.chargeReading(len(v))
		return v
	case []byte:
		m.chargeText(len(v))
		return string(v)
	}
	failType("a string", value)
	return ""
}

// text returns a text, or bytes that are one, for an operation that builds text.
func (m *Machine) text(value any) string {
	if b, isBytes := value.([]byte); isBytes && !utf8.Valid(b) {
		failf("the bytes are not UTF-8 text: use toBase64()")
	}
	return m.raw(value)
}

// list returns a list's items, or bytes as numbers.
func (m *Machine) list(value any) []any {
	switch v := value.(type) {
	case []any:
		return v
	case []byte:
		list := m.newList(len(v))
		for _, b := range v {
			list = append(list, int(b))
		}
		return list
	}
	failType("an array", value)
	return nil
}

// newList returns an empty list with room for n items.
func (m *Machine) newList(n int) []any {
	m.chargeItems(n)
	return make([]any, 0, n)
}

// size returns the items of a list or a map, and 0 for any other value.
func size(value any) int {
	switch v := value.(type) {
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	case *table:
		return len(v.entries)
	}
	return 0
}

// textSize returns the bytes of a value that has no fixed size and no parts.
func textSize(value any) int {
	switch v := value.(type) {
	case string:
		return len(v)
	case []byte:
		return len(v)
	case *big.Int:
		return v.BitLen() / 3 // A digit holds a little over three bits.
	}
	return 0
}

// eachPart visits the items of a list, or the keys and values of a map.
func eachPart(value any, visit func(any)) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			visit(item)
		}
	case map[string]any:
		for key, item := range v {
			visit(key)
			visit(item)
		}
	case *table:
		for _, e := range v.entries {
			visit(e.key)
			visit(e.value)
		}
	}
}
