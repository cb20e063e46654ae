// Package render turns a tuple's fields into the text of requests, and answers into fields.
package render

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gust-stream/gust/core"
)

// ErrNull says that a field which a template needs is null.
var ErrNull = errors.New("it is null")

// A Template is text with the names of fields in braces, as in "user:{id}".
// Doubled braces stand for themselves.
type Template struct {
	// Texts holds the text before each of Fields, and then the text after the last field.
	Texts, Fields []string
}

var braces = regexp.MustCompile(`\{\{|\}\}|\{[^{}]+\}|[{}]`)

// Parse reads a template.
func Parse(source string) (Template, error) {
	var t Template
	var text strings.Builder
	from := 0
	for _, at := range braces.FindAllStringIndex(source, -1) {
		text.WriteString(source[from:at[0]])
		from = at[1]
		switch found := source[at[0]:at[1]]; found {
		case "{", "}":
			return Template{}, errors.New("a brace does not enclose a field's name; write {{ or }} for the brace itself")
		case "{{", "}}":
			text.WriteByte(found[0])
		default:
			t.Texts = append(t.Texts, text.String())
			t.Fields = append(t.Fields, found[1:len(found)-1])
			text.Reset()
		}
	}
	t.Texts = append(t.Texts, text.String()+source[from:])
	return t, nil
}

// Fill puts a tuple's values into the template. If escape is set, it is given each
// value's text with its index in Fields, and returns what to write.
func (t Template) Fill(in *core.Tuple, escape func(i int, text string) (string, error)) (string, error) {
	var filled strings.Builder
	for i, field := range t.Fields {
		text, err := Text(in.Get(field))
		if err == nil && escape != nil {
			text, err = escape(i, text)
		}
		if err != nil {
			return "", fmt.Errorf("field %q: %w", field, err)
		}
		filled.WriteString(t.Texts[i])
		filled.WriteString(text)
	}
	filled.WriteString(t.Texts[len(t.Fields)])
	return filled.String(), nil
}
