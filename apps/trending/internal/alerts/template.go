package alerts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gust-stream/gust/internal/nearest"
)

const maxTemplate = 64 << 10

// A template is a JSON object with placeholders such as {{title}}. The parser knows
// whether each is inside a string, so there is no escaping that an author could forget.
// That is why it is not a text/template.
type template []templatePart

type templatePart struct {
	literal  string
	name     string // name is the placeholder that follows the literal. It is empty in the last part.
	inString bool
}

func readTemplate(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("an alert's template is a file, or one of %s: %w", strings.Join(slices.Sorted(maps.Keys(services)), ", "), err)
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxTemplate+1))
	if err == nil && (len(text) > maxTemplate || !utf8.Valid(text)) {
		err = fmt.Errorf("the alert template %s must be UTF-8, of at most %d KiB", path, maxTemplate>>10)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

func parseTemplate(text string) (t template, err error) {
	blank := new(message).values()
	start, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			inString = !inString
		case strings.HasPrefix(text[i:], "{{"):
			inside, _, closed := strings.Cut(text[i+2:], "}}")
			name, line := strings.TrimSpace(inside), 1+strings.Count(text[:i], "\n")
			if !closed {
				return nil, fmt.Errorf("line %d: {{ has no }}", line)
			}
			if _, known := blank[name]; !known {
				return nil, fmt.Errorf("line %d: %w", line, nearest.Unknown("placeholder", truncate(name, 40), slices.Sorted(maps.Keys(blank))))
			}
			t = append(t, templatePart{text[start:i], name, inString})
			start = i + len("{{") + len(inside) + len("}}")
			i = start - 1
		}
	}
	t = append(t, templatePart{literal: text[start:]})
	_, err = t.render(new(message))
	return t, err
}

// render returns the body, without the template's spacing.
func (t template) render(m *message) ([]byte, error) {
	values := m.values()
	var filled []byte
	for _, part := range t {
		filled = append(filled, part.literal...)
		if part.name == "" {
			continue
		}
		value := encode(values[part.name])
		if part.inString {
			if value[0] != '"' {
				value = encode(string(value))
			}
			value = value[1 : len(value)-1]
		}
		filled = append(filled, value...)
	}
	var body bytes.Buffer
	if err := json.Compact(&body, filled); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if !bytes.HasPrefix(body.Bytes(), []byte(`{"`)) {
		return nil, errors.New("it must be a JSON object with at least one key")
	}
	return body.Bytes(), nil
}

// encode returns a value as JSON. It does not escape a link's &, so that people can read the body.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return []byte("null")
	}
	return bytes.TrimSpace(text.Bytes())
}
