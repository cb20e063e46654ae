package config

import (
	"maps"
	"slices"

	"github.com/gust-stream/gust/internal/settings"
)

// A Layer is one source of settings.
type Layer struct {
	Origin string
	Values Values
}

// A Setting is a key's value, and the layer that gave it.
type Setting struct {
	Key     string `json:"key"`
	Value   any    `json:"value"`
	Origin  string `json:"origin"`
	Ignored bool   `json:"ignored,omitempty"`
}

// Trace lists the keys of all layers in order, each with the last value given to
// it. The list is for display, so it redacts what looks like a secret.
func Trace(layers ...Layer) (traced []Setting) {
	found := map[string]Setting{}
	for _, layer := range layers {
		for key, value := range layer.Values {
			if _, known := found[key]; value != nil || !known {
				found[key] = Setting{key, settings.Redact(key, value), layer.Origin, isIgnored(key)}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		traced = append(traced, found[key])
	}
	return traced
}
