package engine

import (
	"maps"

	"github.com/gust-stream/gust/core/internal/upgrade"
)

// Contents is a checkpoint's metadata, in a form for display.
type Contents struct {
	Topology   string
	Pins       map[string]string
	Components map[string]Content
}

// Content is what the meta says of one component.
type Content struct {
	upgrade.Component
	Tasks int
	// Positions has nil values for the positions that are stored in an attachment.
	Positions map[string][]byte
}

// ReadContents decodes a checkpoint's meta.
func ReadContents(encodedMeta []byte) (Contents, error) {
	m, err := decodeMeta(encodedMeta)
	if err != nil {
		return Contents{}, err
	}
	contents := Contents{Topology: m.Topology, Pins: m.Pins, Components: map[string]Content{}}
	for id, stored := range m.stored().Components {
		c := Content{Component: stored, Tasks: len(m.Components[id]), Positions: map[string][]byte{}}
		for _, t := range m.Components[id] {
			for _, name := range t.Names {
				c.Positions[name] = nil
			}
			maps.Copy(c.Positions, t.Positions)
		}
		contents.Components[id] = c
	}
	return contents, nil
}
