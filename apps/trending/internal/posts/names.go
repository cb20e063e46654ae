package posts

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gust-stream/gust/internal/fieldname"
)

// A name is a field as a platform or a flag names it. A dotted path is found as
// nested keys, and also as one key or column.
type name struct {
	text         string
	nested, flat string // nested and flat are in the form that keyOf returns.
	symbols      string
}

func newName(text string) name {
	return name{text, keyOf(strings.Split(text, ".")), fieldname.Fold(text), symbolsOf(text)}
}

func (n *name) UnmarshalText(text []byte) error {
	*n = newName(string(text))
	return nil
}

// names is a list that is written with spaces between its items.
type names []name

func (list *names) UnmarshalText(text []byte) error {
	for word := range strings.FieldsSeq(string(text)) {
		*list = append(*list, newName(word))
	}
	return nil
}

// keyOf returns the form in which paths are compared.
func keyOf(path []string) string {
	folded := make([]string, len(path))
	for i, key := range path {
		folded[i] = fieldname.Fold(key)
	}
	return strings.Join(folded, ".")
}

// symbolsOf returns the characters that folding drops although they change a name's
// meaning: "@user" lists mentions, and "# tweets" is a count.
func symbolsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if (unicode.IsPunct(r) || unicode.IsSymbol(r)) && !strings.ContainsRune("_-./:,;*'\"`()[]<>!＿－．：（）【】“”‘’«»", r) {
			return r
		}
		return -1
	}, text)
}

// envelopes are the keys under which APIs and archives wrap a post. A field in
// an envelope comes after every field outside it.
var envelopes = []string{"data", "tweet"}

// A header is the fields of a row: a table's columns, or an object's paths.
type header struct {
	names   []string
	isTable bool
	// plain and wrapped map a key to the indexes of its fields. The keys in wrapped omit the envelope.
	plain, wrapped map[string][]int
}

func newHeader(paths [][]string, isTable bool) *header {
	h := &header{isTable: isTable, plain: map[string][]int{}, wrapped: map[string][]int{}}
	for i, path := range paths {
		h.names = append(h.names, strings.Join(path, "."))
		addIndex(h.plain, keyOf(path), i)
		if inner, ok := unwrap(keyOf(strings.Split(h.names[i], "."))); ok {
			addIndex(h.wrapped, inner, i)
		}
	}
	return h
}

// addIndex keeps only the first few indexes of a key, since a row may repeat a key any number of times.
func addIndex(index map[string][]int, key string, i int) {
	if len(index[key]) < 8 {
		index[key] = append(index[key], i)
	}
}

func headerOf(columns []string) *header {
	paths := make([][]string, len(columns))
	for i := range columns {
		paths[i] = columns[i : i+1]
	}
	return newHeader(paths, true)
}

func unwrap(key string) (inner string, ok bool) {
	envelope, inner, ok := strings.Cut(key, ".")
	return inner, ok && slices.Contains(envelopes, envelope)
}

// find returns the indexes of the fields with these names, the best first.
func (h *header) find(list ...name) []int { return h.search(list, false) }

// findFlag is like find, for a name that the user gave. Its symbols may differ, and it
// may be a column's number.
func (h *header) findFlag(n name) []int {
	found := h.search(names{n}, true)
	if number, err := strconv.Atoi(n.text); found == nil && err == nil && h.isTable && number >= 1 && number <= len(h.names) {
		return []int{number - 1}
	}
	return found
}

func (h *header) search(list names, anySymbols bool) (found []int) {
	for _, index := range []map[string][]int{h.plain, h.wrapped} {
		for _, n := range list {
			first := len(found)
			for _, i := range slices.Concat(index[n.nested], index[n.flat]) {
				switch {
				case slices.Contains(found, i):
				case h.names[i] == n.text:
					found = slices.Insert(found, first, i)
				case anySymbols || symbolsOf(h.names[i]) == n.symbols:
					found = append(found, i)
				}
			}
		}
	}
	return found
}

// matchesSigns reports whether the header has all the fields of at least one sign. See platform.Signs.
func (h *header) matchesSigns(signs []names) bool {
	return slices.ContainsFunc(signs, func(sign names) bool {
		return !slices.ContainsFunc(sign, func(n name) bool { return h.find(n) == nil })
	})
}
