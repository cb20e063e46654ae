package flux

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/internal/nearest"
)

// A node is a YAML value with its file and line, after aliases, merges and placeholders have been resolved. A
// nil node is an absent or null value.
type node struct {
	file string
	line int
	kind yaml.Kind

	text    string  // text is set for a scalar.
	quoted  bool    // quoted is true if the scalar is text, whatever it looks like.
	missing error   // missing is set if a placeholder in the scalar has no value.
	keys    []*node // keys is set for a map.
	items   []*node // items holds the items of a list, or the values of a map.
}

func (n *node) place() string { return fmt.Sprintf("%s:%d", n.file, n.line) }

func (n *node) withLine(err error) error { return fmt.Errorf("%s: %w", n.place(), err) }

func (n *node) is(kind yaml.Kind) bool { return n != nil && n.kind == kind }

func (n *node) keyNodes() []*node {
	if n == nil {
		return nil
	}
	return n.keys
}

func (n *node) index(key string) int {
	return slices.IndexFunc(n.keyNodes(), func(k *node) bool { return k.text == key })
}

func (n *node) get(key string) *node {
	if at := n.index(key); at >= 0 {
		return n.items[at]
	}
	return nil
}

func (n *node) put(key, value *node) {
	n.keys = append(n.keys, key)
	n.items = append(n.items, value)
}

// value returns n as a setting.
func (n *node) value() any {
	switch {
	case n == nil:
		return nil
	case n.kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range n.items {
			list = append(list, item.value())
		}
		return list
	case n.kind == yaml.MappingNode:
		values := map[string]any{}
		for i, key := range n.keys {
			values[key.text] = n.items[i].value()
		}
		return values
	case n.quoted:
		return n.text
	}
	return scalarValue(n.text)
}

// scalarValue returns only values that JSON can hold. Flux reads YAML 1.1, where yes and no are booleans.
func scalarValue(text string) any {
	var value any
	_ = (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(&value) // If this fails, the value stays text.
	switch value := value.(type) {
	case bool, int:
		return value
	case float64:
		if !math.IsInf(value, 0) && !math.IsNaN(value) {
			return value
		}
	}
	if at := slices.Index([]string{"yes", "on", "no", "off"}, strings.ToLower(text)); at >= 0 {
		return at < 2
	}
	return text
}

// json writes n with every scalar as a string: only the option's own type says
// whether 007 is a number. Maps keep their order.
func (l *loader) json(n *node) string {
	if n == nil {
		return "null"
	}
	var parts []string
	for i, item := range n.items {
		parts = append(parts, l.json(item))
		if n.kind == yaml.MappingNode {
			parts[i] = l.json(n.keys[i]) + ":" + parts[i]
		}
	}
	switch n.kind {
	case yaml.MappingNode:
		return "{" + strings.Join(parts, ",") + "}"
	case yaml.SequenceNode:
		return "[" + strings.Join(parts, ",") + "]"
	}
	if n.missing != nil {
		l.fail(n, n.missing)
	}
	text, _ := json.Marshal(n.text) // A string always encodes.
	return string(text)
}

// object reports whether n is a map, and records an error for each unknown key.
func (l *loader) object(n *node, what string, known ...string) bool {
	if !n.is(yaml.MappingNode) {
		l.failf(n, `want %s, written as "key: value"`, what)
		return false
	}
	for _, key := range n.keys {
		if !slices.Contains(known, key.text) {
			l.fail(key, nearest.Unknown("key", key.text, known))
		}
	}
	return true
}

// list returns a list's items other than nulls. It treats any other value as a list with one item.
func list(n *node) []*node {
	items := []*node{n}
	if n.is(yaml.SequenceNode) {
		items = slices.Clone(n.items)
	}
	return slices.DeleteFunc(items, func(item *node) bool { return item == nil })
}

func (l *loader) text(n *node) string {
	if n == nil {
		return ""
	}
	if n.kind != yaml.ScalarNode {
		l.failf(n, "want one value, not a list or a map")
	}
	return n.text
}

func (l *loader) texts(n *node) []string {
	texts := []string{}
	for _, item := range list(n) {
		texts = append(texts, l.text(item))
	}
	return texts
}

func (l *loader) required(n *node, key string) string {
	if n.get(key) == nil {
		l.failf(n, "%q is missing", key)
	}
	return l.text(n.get(key))
}

// count returns 0 for an absent value.
func (l *loader) count(n *node) int {
	count, err := strconv.Atoi(l.text(n))
	if n.is(yaml.ScalarNode) && (err != nil || count < 1) {
		l.failf(n, "want a whole number, 1 or more, not %q", n.text)
	}
	return count
}

func (l *loader) flag(n *node) bool {
	on, ok := scalarValue(l.text(n)).(bool)
	if n.is(yaml.ScalarNode) && !ok {
		l.failf(n, "want true or false, not %q", n.text)
	}
	return on
}

// pairs yields the keys and values of a map that may be absent.
func (l *loader) pairs(n *node) func(yield func(key, value *node) bool) {
	if n != nil && n.kind != yaml.MappingNode {
		l.failf(n, `want a map, written as "key: value"`)
	}
	return func(yield func(key, value *node) bool) {
		for i, key := range n.keyNodes() {
			if !yield(key, n.items[i]) {
				return
			}
		}
	}
}
