// Package upgrade fits what a checkpoint holds to a new version of its topology, or says why that
// would lose or misread something.
//
// A checkpoint records the shape of each state. Every stored value fits that shape, since a change
// that is not a plain addition rewrites all values. So most versions are accepted or refused by
// their shapes alone. Values decide only where shapes cannot, or where the checkpoint has none.
//
// Rewriting is eager, and goes through a task's journal like any other change. The first checkpoint
// of the new version therefore holds all of the upgrade or none of it, and until then the old version
// can resume. Converting each value when it is next read would start sooner. But every rename would
// then have to stay in the program for as long as one old value might exist.
package upgrade

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/settings"
)

// A Refusal lists why a version cannot take over a checkpoint. No retry changes it.
type Refusal []string

func (r Refusal) Error() string {
	return "this version would lose or misread stored state:\n- " + strings.Join(r, "\n- ")
}

// Err returns nil for an empty refusal.
func (r Refusal) Err() error {
	if len(r) == 0 {
		return nil
	}
	return r
}

// rules look up the renames and drops that the author has declared for a path.
type rules struct{ *graph.Upgrades }

// renamed returns the new name of a component or a state, or "".
func (r rules) renamed(path string) string {
	for _, rename := range r.Renames {
		if rename.Path == path {
			return rename.To
		}
	}
	return ""
}

func (r rules) dropped(path string) bool { return slices.Contains(r.Drops, path) }

// sameField reports whether a path that the author wrote names the stored field at path.
func sameField(written, path string) bool {
	return written == path || tuple.SnakeCase(written) == tuple.SnakeCase(path)
}

// renamedField returns the field that takes the place of a stored one, or "".
func (r rules) renamedField(path string, fields []string) string {
	for _, rename := range r.Renames {
		if !sameField(rename.Path, path) {
			continue
		}
		if at := slices.IndexFunc(fields, func(name string) bool { return sameField(rename.To, name) }); at >= 0 {
			return fields[at]
		}
	}
	return ""
}

func (r rules) droppedField(path string) bool {
	return slices.ContainsFunc(r.Drops, func(written string) bool { return sameField(written, path) })
}

// missing returns the fault for something stored that the new version lacks. added lists the new names at
// the same level, which may be its new name.
func missing(path, what string, added []string) string {
	name := "NEW_NAME"
	if len(added) == 1 {
		name = added[0]
	}
	return fmt.Sprintf("%s: the checkpoint has this %s, and this version does not. If it was renamed, set %s. To delete it, set %s",
		path, what, setting(settings.KeyRename, path+"="+name), setting(settings.KeyDrop, path))
}

// misfit returns the fault for a state or a field whose values the new version cannot read.
func misfit(path, why string) string {
	return fmt.Sprintf("%s: %s. To convert the values, use core.Migrate. To delete them, set %s", path, why, setting(settings.KeyDrop, path))
}

func reused(path, name string) string {
	return fmt.Sprintf("%s: it is renamed to %q, and this version uses the old name too. Rename it in one upgrade, and use the old name again in the next", path, name)
}

func setting(key, value string) string { return key + "=" + value }

// without returns the names that are not among others.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
