package components

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
)

const unknownKind = "unknown"

// pinKeyKinds refuses a version in which a parser gives a key another type. The text "1" and the number 1 are
// different keys, so every key would seem to lose its state.
func pinKeyKinds(at *registry.Site) {
	if len(at.Key) == 0 {
		return
	}
	var kinds []string
	for _, field := range at.Key {
		kinds = append(kinds, parsedKind(at.Spec, at.Spec.Component(at.ID), field))
	}
	at.Topology.PinFunc("the key's types of "+at.ID, func(stored string) (string, error) {
		now := slices.Clone(kinds)
		if was := strings.Split(stored, ", "); stored != "" && len(was) == len(now) {
			for i := range now {
				if now[i] == unknownKind {
					now[i] = was[i]
				} else if was[i] != now[i] && was[i] != unknownKind {
					return "", fmt.Errorf("the stored keys have %s in the field %q, and this version has %s there; change the parser's type back", was[i], at.Key[i], now[i])
				}
			}
		}
		return strings.Join(now, ", "), nil
	})
}

// parsedKind returns the kind of value that a parser gives to a field of c's first input.
// It looks only past components that pass every field on unchanged.
func parsedKind(topology *spec.Topology, c *spec.Component, field string) string {
	source := topology.Component(c.Inputs[0].Source)
	if c.Inputs[0].Stream != core.DefaultStream || slices.Contains(leaves(optionOf(source, "keep")), field) {
		return unknownKind
	}
	switch source.Class {
	case "filter", "event-time", "dedupe":
		return parsedKind(topology, source, field)
	case jsonClass, csvClass, regexClass:
	default:
		return unknownKind
	}
	switch optionOf(source, "types").Map()[field].String() {
	case "":
		if source.Class == jsonClass {
			return unknownKind
		}
		return "text"
	case "text", "string":
		return "text"
	case "int", "integer", "float", "number":
		return "numbers"
	case "bool", "boolean":
		return "truth values"
	}
	return "times"
}
