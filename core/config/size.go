package config

import (
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"
)

// The limits of a file, which also hold once its aliases are expanded.
const (
	maxBytes  = 1 << 20
	maxValues = 1 << 14
	maxDepth  = 64
)

const maxKeys = 4096

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxBytes>>20)
	}
	return text, err
}

var errTooLarge = fmt.Errorf("the settings have over %d values, %d levels or %d MiB of text", maxValues, maxDepth, maxBytes>>20)

// A size adds up the keys and values that have been read so far.
type size struct{ values, bytes int }

func (s *size) add(text string, depth int) (fits bool) {
	s.values, s.bytes = s.values+1, s.bytes+len(text)
	return s.values <= maxValues && s.bytes <= maxBytes && depth <= maxDepth
}

func (s *size) addNode(n *yaml.Node, depth int) (fits bool) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	fits = s.add(n.Value, depth)
	for i := 0; fits && i < len(n.Content); i++ {
		fits = s.addNode(n.Content[i], depth+1)
	}
	return fits
}

// CheckSize refuses settings from any source that have too many keys, or nest too
// deeply to be stored and read back.
func (v Values) CheckSize() error {
	if len(v) > maxKeys {
		return fmt.Errorf("there are %d settings: the limit is %d", len(v), maxKeys)
	}
	for key, value := range v {
		if deeperThan(maxDepth, value) {
			return fmt.Errorf("the setting %.100q nests deeper than %d levels", key, maxDepth)
		}
	}
	return nil
}

func deeperThan(levels int, value any) bool {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			if levels == 0 || deeperThan(levels-1, item) {
				return true
			}
		}
	case map[string]any:
		for _, item := range v {
			if levels == 0 || deeperThan(levels-1, item) {
				return true
			}
		}
	}
	return false
}
