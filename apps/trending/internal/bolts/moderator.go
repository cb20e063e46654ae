package bolts

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// Lists are the topics and the authors of a block list, by key.
type Lists struct{ Hidden, Muted map[string]bool }

// A moderator is one task's copy of the moderators' lists, or of the part that its
// component needs. Every task of a component gets every change, in one order, so
// the first task saves for all.
type moderator struct {
	task    *core.Task
	blocked Lists // blocked comes from the block list. Moderators cannot change it.
	keys    *topics.Extractor
	lists   *moderation.Lists

	// The remaining fields are computed from the lists.

	// saved caches the lists as JSON. It is nil if they have changed since the last save.
	saved                    []byte
	mutedMarks, removedMarks []marks.Mark
	muted, removed           marks.Set
	unerased                 marks.Filter
}

const moderationName = "moderation"

func (c *Config) openModerator(t *core.Task) (_ *moderator, err error) {
	m := &moderator{task: t, blocked: c.Blocked, keys: topics.New(c.Syntax, c.Keywords), lists: moderation.NewLists()}
	if saved, found := t.Restored()[moderationName]; found {
		err = json.Unmarshal(saved, m.lists)
	}
	for _, topic := range slices.Collect(maps.Keys(m.lists.Hidden)) {
		delete(m.lists.Hidden, topic)
		m.lists.Hidden[m.currentKey(topic)] = true
	}
	m.derive()
	return m, err
}

func (m *moderator) derive() {
	m.saved, m.mutedMarks, m.removedMarks = nil, m.lists.MutedMarks(), m.lists.RemovedMarks()
	for _, key := range slices.Sorted(maps.Keys(m.blocked.Muted)) {
		m.mutedMarks = append(m.mutedMarks, moderation.Author{Key: key}.Marks()...)
	}
	m.muted, m.removed = marks.NewSet(m.mutedMarks...), marks.NewSet(m.removedMarks...)
	m.unerased = marks.Filter{Removed: marks.NewSet(m.lists.Erased...)}
}

// apply makes a change, and reports whether the set of removed posts changed.
func (m *moderator) apply(c moderation.Change) (recount bool) {
	if c.IsEmpty() {
		return false
	}
	before := m.removedMarks
	m.lists.Apply(c)
	m.derive()
	return !slices.Equal(before, m.removedMarks)
}

// currentKey converts a topic's key from old-format state to the current form. See
// [topics.Extractor.FormerKey].
func (m *moderator) currentKey(topic string) string {
	if !strings.ContainsFunc(topic, func(r rune) bool { return r < '0' || r > 'z' }) {
		return topic
	}
	return cmp.Or(m.keys.Key(topic), topic)
}

func (m *moderator) hidesAny() bool { return len(m.lists.Hidden)+len(m.blocked.Hidden) > 0 }

func (m *moderator) hidden(topic string) bool {
	if !m.hidesAny() {
		return false
	}
	topic = m.currentKey(topic)
	return m.lists.Hidden[topic] || m.blocked.Hidden[topic]
}

func (m *moderator) save(uint64) (_ map[string][]byte, err error) {
	if index, _ := m.task.Index(); index > 0 {
		return nil, nil
	}
	if m.saved == nil {
		m.saved, err = json.Marshal(m.lists)
	}
	return map[string][]byte{moderationName: m.saved}, err
}

// Decisions is what stories need of the moderators' lists.
type Decisions struct {
	Hidden         []string     // Hidden is sorted, and does not include the block list's topics.
	Muted, Removed []marks.Mark // Muted includes the block list's authors, and Removed includes what is erased.
	Stories        stories.Decisions
	Revision       int64 // Revision grows with each change.
}

func (m *moderator) decisions(struct{}) (Decisions, error) {
	return Decisions{slices.Sorted(maps.Keys(m.lists.Hidden)), m.mutedMarks, m.removedMarks, m.lists.Stories, m.lists.Revision}, nil
}
