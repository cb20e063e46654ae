package expression

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// format is the function string. Lists and maps have the form that Expr gives them: [1 2] and map[a:1].
func (m *Machine) format(value any) string {
	switch v := value.(type) {
	case string, []byte:
		return m.text(v)
	case int:
		return m.built(strconv.Itoa(v))
	}
	m.needText(m.printedSize(value, 0, false))
	var out strings.Builder
	m.print(&out, value)
	return out.String()
}

func (m *Machine) print(out *strings.Builder, value any) {
	write := func(text string) { out.WriteString(m.built(text)) }
	separate := func(i int) {
		if i > 0 {
			write(" ")
		}
	}
	switch v := value.(type) {
	case string, []byte:
		write(m.text(v))
	case []any:
		write("[")
		for i, item := range v {
			separate(i)
			m.print(out, item)
		}
		write("]")
	case map[string]any, *table:
		write("map[")
		for i, e := range m.entries(v) {
			separate(i)
			m.print(out, e.key)
			write(":")
			m.print(out, e.value)
		}
		write("]")
	default:
		write(fmt.Sprint(v))
	}
}

// printedSize returns at least how many bytes a value takes as text or as JSON.
// It charges for the value's items, with shared parts expanded.
func (m *Machine) printedSize(value any, depth int, asJSON bool) int {
	m.visit(depth)
	m.chargeItems(size(value))
	bytes := 1 + textSize(value)
	if asJSON {
		bytes += depth * len(indent)
		if text, ok := value.(string); ok {
			bytes += escapesSize(m.raw(text))
		}
	}
	eachPart(value, func(part any) {
		bytes += m.printedSize(part, depth+1, asJSON)
		m.needText(bytes)
	})
	return bytes
}

// escapesSize returns about how many bytes JSON adds to a text.
func escapesSize(text string) (bytes int) {
	for _, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
			bytes++
		case r < ' ' || r == '<' || r == '>' || r == '&' || r == utf8.RuneError:
			bytes += len(`\u0000`) - 1
		}
	}
	return bytes
}

const indent = "  "

func toJSON(m *Machine, args []any) any {
	m.needText(m.printedSize(args[0], 0, true))
	return m.built(string(must(json.MarshalIndent(m.export(args[0], true), "", indent))))
}

func fromJSON(m *Machine, args []any) any {
	text := m.text(args[0])
	m.chargeText(len(text))
	check(json.Unmarshal([]byte(text), new(json.RawMessage)))
	return m.decode(gjson.Parse(text), 0)
}

// decode keeps integers exact, as the json parser does.
func (m *Machine) decode(r gjson.Result, depth int) any {
	m.visit(depth)
	m.chargeReading(len(r.Raw))
	switch {
	case r.Type == gjson.Number && strings.ContainsAny(r.Raw, ".eE"):
		return parseFloat(r.Raw)
	case r.Type == gjson.Number:
		return m.parseInt(r.Raw)
	case r.IsArray():
		list := []any{}
		for _, item := range r.ForEach {
			m.chargeItems(1)
			list = append(list, m.decode(item, depth+1))
		}
		return list
	case r.IsObject():
		object := map[string]any{}
		for key, item := range r.ForEach {
			m.chargeItems(1)
			object[key.Str] = m.decode(item, depth+1)
		}
		m.chargeItems(max(0, smallestMap-len(object)))
		return object
	}
	return r.Value()
}
