package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/internal/nearest"
)

// Defaults returns every key that Gust reads, with its built-in value or nil.
func Defaults() Values {
	defaults := Values{}
	for _, k := range keys {
		defaults[k.name] = k.fallback
	}
	return defaults
}

// Check returns an error if one of Gust's keys has a value of the wrong type.
// It warns of keys that look like misspellings of those, and of Storm's keys
// that Gust ignores. Other keys are the user's own, and are accepted.
func Check(values Values) (warnings []string, err error) {
	if err := values.CheckSize(); err != nil {
		return nil, err
	}
	r := values.Reader()
	for _, k := range keys {
		k.check(r, k.name)
	}
	known := slices.Sorted(maps.Keys(Defaults()))
	var ignored []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] == nil || slices.Contains(known, name) || slices.Contains(internal, name) {
			continue
		}
		if meant := cmp.Or(successors[name], nearest.Name(name, known, 2)); meant != "" && !strings.Contains(name, "https") {
			warnings = append(warnings, fmt.Sprintf("the setting %s does nothing: did you mean %s?", name, meant))
		} else if isIgnored(name) {
			ignored = append(ignored, name)
		}
	}
	if len(ignored) > 0 {
		warnings = append(warnings, "Gust ignores these settings: "+strings.Join(ignored, ", "))
	}
	return append(warnings, surprises(values)...), r.Err()
}

// surprises warns of values that are valid, and do not do what they seem to.
func surprises(values Values) (warnings []string) {
	r := values.Reader()
	for _, name := range folders {
		if path := r.String(name, ""); strings.HasPrefix(path, "~") || strings.Contains(path, "$") {
			warnings = append(warnings, fmt.Sprintf("the setting %s is the folder %q exactly as written: ~ and $ are not expanded", name, path))
		}
	}
	return warnings
}

// isIgnored reports whether a key is named like one of Storm's, and Gust does not read it.
func isIgnored(name string) bool {
	section, _, dotted := strings.Cut(name, ".")
	return dotted && (slices.Contains(sections, section) || slices.Contains(stormSections, section)) &&
		!slices.Contains(internal, name) && !slices.ContainsFunc(keys, func(k key) bool { return k.name == name })
}

// OfTopology returns the values that are not for daemons or their clients:
// those under "topology.", those of its JVMs and of Trident, and the user's own.
func (v Values) OfTopology() Values {
	own := Values{}
	for name, value := range v {
		section, _, _ := strings.Cut(name, ".")
		daemons := slices.Contains(sections, section) || slices.Contains(stormSections, section)
		if !daemons || section == "topology" || slices.Contains(ofTopologies, name) {
			own[name] = value
		}
	}
	return own
}
