// Package config reads settings, under Storm's keys, from a YAML file and from
// key=value arguments.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/internal/settings"
)

// Values maps keys such as "drpc.port" to what YAML can hold: nil, bool, int,
// float64, string, []any and map[string]any. A nil value counts as unset.
type Values map[string]any

// A Reader returns typed settings, with the methods String, Strings, StringMap, Int, Range, Seconds,
// Bool, Addrs and Ports. Each returns its fallback when the key is unset or wrong. Err then names
// every wrong key.
type Reader struct{ parser }

// parser gives [Reader] its methods, and keeps the embedded field unexported.
type parser = settings.Reader

// Reader returns a reader of v.
func (v Values) Reader() *Reader { return &Reader{*settings.NewReader(v)} }

// sections are the first words of Storm's keys.
var sections = []string{"blobstore", "drpc", "nimbus", "security", "storm", "supervisor", "topology", "ui", "worker"}

// Load reads a file, unless its name is empty, and then applies key=value overrides in order.
func Load(file string, overrides []string) (Values, error) {
	values := Values{}
	if file != "" {
		text, err := readFile(file)
		if err != nil {
			return nil, fmt.Errorf("reading the configuration: %w", err)
		}
		if values, err = parseFile(text); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	repeated := map[string][]string{}
	for _, override := range overrides {
		key, value, err := parseOverride(override)
		if err != nil {
			return nil, fmt.Errorf("-c %q: %w", ConcealArgs([]string{override})[0], err)
		}
		values[key] = value
		if text, isText := value.(string); isText && slices.Contains(repeatable, key) {
			repeated[key] = append(repeated[key], text)
			values[key] = strings.Join(repeated[key], ",")
		}
	}
	return values, nil
}

// repeatable are the keys whose overrides add up, since one refusal may ask for several of them.
var repeatable = []string{settings.KeyDrop, settings.KeyRename}

func parseFile(text []byte) (Values, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	values := Values{}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, fmt.Errorf(`%w (begin every key in the same column, put a space after its ":", and use no tabs)`, err)
		}
		root := document.Content[0]
		switch {
		case root.Tag == "!!null":
			continue
		case root.Kind != yaml.MappingNode:
			return nil, fmt.Errorf(`line %d: want settings written as "key: value"`, root.Line)
		case !new(size).addNode(root, 0):
			return nil, errTooLarge
		case len(values) > 0:
			return nil, fmt.Errorf(`line %d: a second YAML document begins: remove the "---" above it`, root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			if err := CheckKey(pair[0].Value); err != nil {
				return nil, fmt.Errorf("line %d: %w", pair[0].Line, err)
			}
		}
		var plain map[string]any // With the type Values here, nested maps would get that type too.
		if err := root.Decode(&plain); err != nil {
			return nil, err
		}
		maps.Copy(values, plain)
	}
}

// CheckKey refuses spellings of Storm's keys that would otherwise be taken for
// the user's own keys, and have no effect.
func CheckKey(key string) error {
	section, _, dotted := strings.Cut(key, ".")
	switch {
	case key == "" || strings.ContainsFunc(key, unicode.IsSpace):
		return fmt.Errorf("%q is not a key", key)
	case !slices.Contains(sections, strings.ToLower(section)):
		return nil
	case !dotted:
		return fmt.Errorf("keys are not nested: write each in full, as %s.NAME", strings.ToLower(section))
	case section != strings.ToLower(section):
		return fmt.Errorf("keys are in lower case: write %s", strings.ToLower(key))
	}
	return nil
}

var (
	flow = regexp.MustCompile(`^(\[.*\]|\{.*\})$`)
	ipv6 = regexp.MustCompile(`^\[[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:.]*\]`) // An IPv6 address in brackets only looks like a list.
)

// parseOverride takes the value as Storm does: as JSON if it is JSON, and else as
// text. Lists and maps may also leave out their quotes, which shells remove.
func parseOverride(override string) (key string, value any, err error) {
	key, text, ok := strings.Cut(override, "=")
	if !ok {
		return "", nil, errors.New("want key=value")
	}
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	if err := CheckKey(key); err != nil {
		return "", nil, err
	}
	structured := json.Valid([]byte(text)) || flow.MatchString(text) && !ipv6.MatchString(text)
	var document yaml.Node
	if !structured || yaml.Unmarshal([]byte(text), &document) != nil {
		return key, text, nil
	}
	if !new(size).addNode(&document, 0) {
		return "", nil, errTooLarge
	}
	if document.Decode(&value) != nil {
		return key, text, nil
	}
	return key, value, nil
}

// Over returns v's values, and those of defaults for the keys that v leaves unset.
func (v Values) Over(defaults Values) Values {
	merged := Values{}
	maps.Copy(merged, defaults)
	for key, value := range v {
		if value != nil {
			merged[key] = value
		}
	}
	return merged
}
