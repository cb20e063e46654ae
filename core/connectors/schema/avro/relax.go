package avro

import (
	"encoding/json"
	"strings"

	hamba "github.com/hamba/avro/v2"
)

// uncheckedDefault is the property that holds a field's default where hamba must not see it.
const uncheckedDefault = "gust.default"

// relaxed rewrites two things that Java accepts, but for which hamba refuses a whole schema. One is a default
// that does not fit its field's first type, and the other is a hyphen in a namespace. Registries hold such
// schemas. Neither affects a value's bytes.
func relaxed(text string) string {
	var schema any
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return text
	}
	rewritten, _ := json.Marshal(relax(schema)) // It came from JSON.
	return string(rewritten)
}

func relax(schema any) any {
	switch s := schema.(type) {
	case string:
		return strings.ReplaceAll(s, "-", "_")
	case []any:
		for i, branch := range s {
			s[i] = relax(branch)
		}
	case map[string]any:
		for _, key := range []string{"name", "namespace", "type", "items", "values"} {
			if value, found := s[key]; found {
				s[key] = relax(value)
			}
		}
		fields, _ := s["fields"].([]any)
		for _, f := range fields {
			if field, ok := f.(map[string]any); ok {
				relaxField(field)
			}
		}
	}
	return schema
}

func relaxField(field map[string]any) {
	field["type"] = relax(field["type"])
	if value, found := field["default"]; found {
		field[uncheckedDefault] = value
		delete(field, "default")
	}
}

// defaultOf returns a field's default in hamba's form, or nil if it has none that fits one of its types.
func defaultOf(f *hamba.Field) any {
	if f.HasDefault() {
		return f.Default()
	}
	unchecked := f.Prop(uncheckedDefault)
	if unchecked == nil {
		return nil
	}
	types := hamba.Schemas{f.Type()}
	if union, ok := f.Type().(*hamba.UnionSchema); ok {
		types = union.Types()
	}
	for _, s := range types {
		// Hamba converts lists and maps in place, and tasks share the schema.
		if checked, err := hamba.NewField(f.Name(), s, hamba.WithDefault(cloneJSON(unchecked))); err == nil {
			return checked.Default()
		}
	}
	return nil
}

func cloneJSON(value any) (clone any) {
	text, _ := json.Marshal(value) // It came from JSON.
	_ = json.Unmarshal(text, &clone)
	return clone
}
