package tuple

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// RecoverJSON returns the value for which [Value.MarshalJSON] wrote text. It reports false if more than one
// value gives that text: 3 may have been 3.0, and a string may have been bytes or a time. The Go type
// of the value, if it is known, often settles that.
func RecoverJSON(text []byte, typ reflect.Type) (Value, bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return Value{}, false
	}
	schema := anySchema
	if typ != nil {
		schema = SchemaOf(typ)
	}
	plain, exact := recoverJSON(decoded, schema)
	v, err := Of(plain)
	return v, exact && err == nil
}

var anySchema = &Schema{Kind: SchemaAny}

func recoverJSON(decoded any, s *Schema) (_ any, exact bool) {
	if s == nil {
		s = anySchema
	}
	switch x := decoded.(type) {
	case json.Number:
		return recoverNumber(string(x), s.Kind)
	case string:
		return recoverString(x, s.Kind)
	case []any:
		for i, item := range x {
			x[i], exact = recoverJSON(item, s.Item)
			if !exact {
				return nil, false
			}
		}
	case map[string]any:
		return x, recoverEntries(x, s)
	}
	return decoded, true
}

// recoverEntries needs a type, since JSON turns every key into a string.
func recoverEntries(m map[string]any, s *Schema) (exact bool) {
	exact = s.Kind == SchemaStruct || s.Kind == SchemaMap && s.Key.Kind == SchemaString
	for key, item := range m {
		if !exact || strings.ContainsRune(key, utf8.RuneError) {
			return false
		}
		schema := s.Item
		if s.Kind == SchemaStruct {
			schema = s.Fields[key]
		}
		m[key], exact = recoverJSON(item, schema)
	}
	return exact
}

func recoverNumber(text, kind string) (_ any, exact bool) {
	if whole, ok := new(big.Int).SetString(text, 10); ok && kind != SchemaFloat {
		return whole, kind == SchemaInt || kind == SchemaUint || kind == SchemaBig
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil
}

func recoverString(text, kind string) (_ any, exact bool) {
	asBytes, bytesErr := base64.StdEncoding.Strict().DecodeString(text)
	asTime, timeErr := time.Parse(time.RFC3339Nano, text)
	isFloat := text == "NaN" || text == "+Inf" || text == "-Inf"
	switch kind {
	case SchemaBytes, SchemaBinary:
		return asBytes, bytesErr == nil
	case SchemaTime:
		return asTime, timeErr == nil
	case SchemaFloat:
		return recoverNumber(text, kind)
	}
	// JSON has put the replacement character for each byte that was not UTF-8.
	return text, !strings.ContainsRune(text, utf8.RuneError) && (kind == SchemaString || bytesErr != nil && timeErr != nil && !isFloat)
}
