package bolts

import (
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// The first run on a new state makes a few choices, and all later runs keep them.

type saveHook = func(checkpoint uint64) (map[string][]byte, error)

func saveNothing(uint64) (map[string][]byte, error) { return map[string][]byte{}, nil }

// alsoSaving returns a Save hook that adds a value to what the hook others saves. Only the first task saves.
func alsoSaving(t *core.Task, others saveHook, name, value string) saveHook {
	if index, _ := t.Index(); index > 0 {
		return nil
	}
	return func(checkpoint uint64) (map[string][]byte, error) {
		saved, err := others(checkpoint)
		saved[name] = []byte(value)
		return saved, err
	}
}

// syntax returns the syntax of the first run, and a Save hook that saves it along with what others saves.
// Old-format state may have a syntax that no flag asked for, and counting must continue by the same rules.
func (c *Config) syntax(t *core.Task, others saveHook) (topics.Syntax, saveHook) {
	const name = "syntax"
	syntax := c.Syntax
	if saved, found := t.Restored()[name]; found {
		syntax = topics.Syntax(saved)
	}
	if index, _ := t.Index(); index == 0 && syntax != c.Syntax && t.Component() == Parse {
		t.Logger().Info("keeping the syntax that the first run chose", "syntax", DescribeSyntax(syntax))
	}
	return syntax, alsoSaving(t, others, name, string(syntax))
}

// usesPlainKeys reports whether the state was created with unhashed ids as keys. It also returns a Save hook,
// as syntax does.
func usesPlainKeys(t *core.Task, others saveHook) (bool, saveHook) {
	const name, hashed = "keys", "hashed"
	if restored := t.Restored(); len(restored) > 0 && string(restored[name]) != hashed {
		return true, others
	}
	return false, alsoSaving(t, others, name, hashed)
}

// DescribeSyntax names a Config's syntax.
func DescribeSyntax(syntax topics.Syntax) string {
	if syntax == "" {
		return "hashtag or weibo, post by post"
	}
	return string(syntax)
}
