package engine

import (
	"strings"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A majority finds the key that most samples have, if there is one, by the Boyer-Moore
// majority vote. Old samples lose weight, so that the result follows a change.
type majority struct {
	hash          uint32
	key           []tuple.Value
	lead          int
	hits, samples int // These are counted since the key took the lead.
}

const fadeAfter, leastSamples = 256, 24

func (m *majority) sample(hash uint32, row []tuple.Value, keys []int) {
	if m.lead == 0 && (hash != m.hash || m.key == nil) {
		m.hash, m.key = hash, m.key[:0]
		m.hits, m.samples = 0, 0
		for _, at := range keys {
			m.key = append(m.key, row[at])
		}
	}
	m.samples++
	if hash == m.hash {
		m.hits++
		m.lead++
	} else {
		m.lead--
	}
	if m.samples == fadeAfter {
		m.hits, m.samples, m.lead = m.hits/2, m.samples/2, m.lead/2
	}
}

func (m *majority) hotKey() figures.HotKey {
	if m.samples < leastSamples || 2*m.hits <= m.samples {
		return figures.HotKey{}
	}
	parts := make([]string, len(m.key))
	for i, v := range m.key {
		parts[i] = clip(v.String(), 200)
	}
	return figures.HotKey{Key: strings.Join(parts, ", "), Share: float64(m.hits) / float64(m.samples)}
}
