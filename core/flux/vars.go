package flux

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/internal/nearest"
)

// Flux substitutes text before it parses, so a value with a quote or a # in it
// changes the file's meaning. Here each placeholder is first hidden behind a
// token of private-use characters, which YAML allows anywhere, and filled in
// once the structure is known.
var (
	placeholder = regexp.MustCompile(`\$?\$\{[^{}\s"']+\}|\x{f8f0}`)
	token       = regexp.MustCompile(`\x{f8f0}\d+\x{f8f1}`)
	indexed     = regexp.MustCompile(`^(.+)\[(\d+)\]$`)
)

// placeholders maps a file's tokens to what was written there.
type placeholders map[string]string

func (p placeholders) hide(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(written string) string {
		hidden := "\uf8f0" + strconv.Itoa(len(p)) + "\uf8f1"
		p[hidden] = written
		return hidden
	})
}

func isToken(text string) bool { return text != "" && token.FindString(text) == text }

// fill replaces the tokens in a scalar. A placeholder with no value stays as it was written.
func (p placeholders) fill(text string, v *vars, file string) (filled string, missing error) {
	filled = token.ReplaceAllStringFunc(text, func(hidden string) string {
		written := cmp.Or(p[hidden], hidden)
		name, found := strings.CutPrefix(written, "${")
		if !found {
			return strings.TrimPrefix(written, "$") // $${name} stands for the literal text ${name}.
		}
		value, err := v.lookup(strings.TrimSuffix(name, "}"), file)
		if err != nil {
			missing = err
			return written
		}
		return value
	})
	return filled, missing
}

// vars are the values of placeholders.
type vars struct {
	values map[string]string
	env    bool
	used   map[string]bool
	lists  map[string]*yaml.Node // lists caches the parsed form of the values that have been indexed.
	missed int
	filled int // filled counts the bytes substituted. It is limited, since each variable can double the one before.
}

func newVars(options Options) (*vars, error) {
	v := &vars{values: map[string]string{}, env: options.Env, used: map[string]bool{}, lists: map[string]*yaml.Node{}}
	if options.Filter != "" {
		text, err := readText(options.Filter)
		if err != nil {
			return nil, err
		}
		filter, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", options.Filter, err)
		}
		for name, value := range filter.Map() {
			v.values[name] = strings.TrimSpace(value) // In Flux, the YAML parser would trim the value.
		}
	}
	maps.Copy(v.values, options.Vars)
	return v, nil
}

func (v *vars) setDefault(name, value string) {
	if _, set := v.values[name]; !set {
		v.values[name] = value
	}
}

var errFilled = fmt.Errorf("the placeholders come to over %d MiB", maxFileSize>>20)

func (v *vars) lookup(name, file string) (string, error) {
	var value string
	var err error
	if v.filled <= maxFileSize {
		value, err = v.find(name, file)
	}
	v.filled += len(value)
	if v.filled > maxFileSize {
		return "", errFilled
	}
	return value, err
}

func (v *vars) find(name, file string) (string, error) {
	if variable, found := strings.CutPrefix(name, "ENV-"); found {
		return v.environment(variable)
	}
	value, set := v.values[name]
	if match := indexed.FindStringSubmatch(name); !set && match != nil {
		return v.item(match[1], match[2], file)
	}
	if !set && name == "here" {
		return resolve(filepath.Dir(file), "."), nil
	}
	v.used[name] = true
	if set {
		return value, nil
	}
	v.missed++
	if v.missed <= maxFaults { // Each hint costs a comparison with every variable.
		if meant := nearest.Name(name, slices.Sorted(maps.Keys(v.values)), 2); meant != "" {
			return "", fmt.Errorf("${%s} has no value, but ${%s} has", name, meant)
		}
	}
	return "", fmt.Errorf("${%s} has no value: give one with --var %s=VALUE, or write $${%s} for the text itself", name, name, name)
}

func (v *vars) environment(name string) (string, error) {
	if !v.env {
		return "", fmt.Errorf("${ENV-%s} needs --env-filter", name)
	}
	if value, set := os.LookupEnv(name); set {
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set", name)
}

func (v *vars) item(name, index, file string) (string, error) {
	value, err := v.find(name, file)
	if err != nil {
		return "", err
	}
	items, parsed := v.lists[value]
	if !parsed {
		items = asList(value)
		v.lists[value] = items
	}
	if at, err := strconv.Atoi(index); err == nil && items != nil && at < len(items.Content) && items.Content[at].Kind == yaml.ScalarNode {
		return items.Content[at].Value, nil
	}
	return "", fmt.Errorf("${%s[%s]}: %s is not a list with that item", name, index, name)
}

// asList returns the list that a value such as [a, b] spells, or nil.
func asList(value string) *yaml.Node {
	var document yaml.Node
	if !strings.HasPrefix(value, "[") || !strings.HasSuffix(value, "]") || yaml.Unmarshal([]byte(value), &document) != nil ||
		document.Content[0].Kind != yaml.SequenceNode {
		return nil
	}
	return document.Content[0]
}
