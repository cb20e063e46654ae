package bolts

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// Lists are the topics, by key, that no answer shows, the authors whose new
// posts are dropped, and the authors none of whose posts count.
type Lists struct {
	Hidden  map[string]bool `json:"hidden"`
	Muted   map[string]bool `json:"muted"`
	Removed map[string]bool `json:"removed"`

	Stories  stories.Decisions `json:"stories,omitempty"`
	Revision int64             `json:"revision,omitempty"`
}

// A Change edits the moderators' lists.
type Change struct {
	Hide, Unhide, Mute, Unmute, Remove, Restore []string
	Stories                                     []stories.Edit
}

// moderation is one task's copy of the lists. Every task of a component gets
// every change, in one order, so the first task saves for all.
type moderation struct {
	task    *core.Task
	blocked Lists // from the block list, which no change edits
	keys    *topics.Extractor
	lists   Lists
	removal tally.Removal // of lists.Removed
	saved   []byte        // lists as JSON, or nil if they have changed since
}

const moderationName = "moderation"

func (c *Config) openModeration(t *core.Task) (*moderation, error) {
	m := &moderation{
		task: t, blocked: c.Blocked, keys: topics.New(c.Syntax, c.Keywords),
		lists: Lists{map[string]bool{}, map[string]bool{}, map[string]bool{}, stories.Decisions{}, 0},
	}
	saved, found := t.Restored()[moderationName]
	if !found {
		return m, nil
	}
	err := json.Unmarshal(saved, &m.lists)
	for _, topic := range slices.Collect(maps.Keys(m.lists.Hidden)) {
		delete(m.lists.Hidden, topic)
		m.lists.Hidden[m.currentKey(topic)] = true
	}
	m.removal = tally.NewRemoval(slices.Collect(maps.Keys(m.lists.Removed)))
	return m, err
}

func edit(set map[string]bool, add, remove []string) {
	for _, name := range add {
		set[name] = true
	}
	for _, name := range remove {
		delete(set, name)
	}
}

// apply applies the part of a change that leaves the counts as they are.
func (m *moderation) apply(c Change) error {
	edit(m.lists.Hidden, c.Hide, c.Unhide)
	edit(m.lists.Muted, c.Mute, c.Unmute)
	m.lists.Stories.Apply(c.Stories)
	m.lists.Revision++
	m.saved = nil
	return nil
}

// applyRemoval applies the rest of a change, and reports whether it had any effect.
func (m *moderation) applyRemoval(c Change) bool {
	if len(c.Remove)+len(c.Restore) == 0 {
		return false
	}
	before := maps.Clone(m.lists.Removed)
	edit(m.lists.Removed, c.Remove, c.Restore)
	if maps.Equal(before, m.lists.Removed) {
		return false
	}
	m.removal = tally.NewRemoval(slices.Collect(maps.Keys(m.lists.Removed)))
	m.saved = nil
	return true
}

// currentKey gives today's key for one that older state holds: see [topics.Extractor.FormerKey].
func (m *moderation) currentKey(topic string) string {
	if !strings.ContainsFunc(topic, func(r rune) bool { return r < '0' || r > 'z' }) {
		return topic
	}
	return cmp.Or(m.keys.Key(topic), topic)
}

func (m *moderation) hidden(topic string) bool {
	if len(m.lists.Hidden)+len(m.blocked.Hidden) == 0 {
		return false
	}
	topic = m.currentKey(topic)
	return m.lists.Hidden[topic] || m.blocked.Hidden[topic]
}

func (m *moderation) muted(author string) bool {
	return m.lists.Muted[author] || m.blocked.Muted[author]
}

func (m *moderation) save(uint64) (_ map[string][]byte, err error) {
	if index, _ := m.task.Index(); index > 0 {
		return nil, nil
	}
	if m.saved == nil {
		m.saved, err = json.Marshal(m.lists)
	}
	return map[string][]byte{moderationName: m.saved}, err
}

// Decisions is the moderators' lists, sorted.
type Decisions struct {
	Hidden, Muted, Removed []string
	Stories                stories.Decisions
	Revision               int64 // grows with each change
}

func (m *moderation) decisions(struct{}) (Decisions, error) {
	sorted := func(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }
	return Decisions{sorted(m.lists.Hidden), sorted(m.lists.Muted), sorted(m.lists.Removed), m.lists.Stories, m.lists.Revision}, nil
}
