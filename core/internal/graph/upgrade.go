package graph

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/settings"
)

// Upgrades are the author's declarations about the state that an earlier version has stored.
// core documents the paths.
type Upgrades struct {
	Renames    []Rename
	Drops      []string
	Migrations []Migration
	KeepAbsent bool
	// PinFuncs are the pinned settings that may change, by name.
	PinFuncs map[string]func(stored string) (string, error)
}

// A Rename gives the last part of a path another name.
type Rename struct{ Path, To string }

// A Migration brings the values of one state to a version.
type Migration struct {
	Path     string
	Version  int
	Old, New reflect.Type
	Convert  func(tuple.Value) (tuple.Value, error)
}

// Upgrades returns t's upgrade declarations. The caller may add to them.
func (t *Topology) Upgrades() *Upgrades { return &t.upgrades }

// declareUpgrades adds the renames and drops of the settings to the author's.
func (c *compiler) declareUpgrades(t *Topology) {
	r := settings.NewReader(c.plan.config)
	u := t.upgrades
	u.PinFuncs = maps.Clone(u.PinFuncs)
	u.Drops = slices.Concat(u.Drops, settings.Drops.Read(r))
	u.Renames = slices.Clone(u.Renames)
	for _, text := range settings.Renames.Read(r) {
		at := strings.LastIndex(text, "=")
		if at < 0 {
			c.faults = append(c.faults, fmt.Errorf("setting %s: want PATH=NAME, or a list of those, not %q", settings.KeyRename, text))
			break
		}
		u.Renames = append(u.Renames, Rename{strings.TrimSpace(text[:at]), strings.TrimSpace(text[at+1:])})
	}
	for _, rename := range u.Renames {
		if rename.Path == "" || rename.To == "" {
			c.faults = append(c.faults, fmt.Errorf("the rename of %q to %q needs a path and a name", rename.Path, rename.To))
		}
	}
	u.Migrations = slices.SortedStableFunc(slices.Values(u.Migrations), func(a, b Migration) int { return a.Version - b.Version })
	for i, m := range u.Migrations {
		if err := c.checkMigration(m, u.Migrations[:i]); err != nil {
			c.faults = append(c.faults, fmt.Errorf("the migration of %q to version %d: %w", m.Path, m.Version, err))
		}
	}
	if err := r.Err(); err != nil {
		c.faults = append(c.faults, err)
	}
	c.plan.Upgrades = u
}

func (c *compiler) checkMigration(m Migration, earlier []Migration) error {
	switch {
	case m.Version < 1:
		return errors.New("versions count from 1")
	case slices.ContainsFunc(earlier, func(e Migration) bool { return e.Path == m.Path && e.Version == m.Version }):
		return errors.New("it is declared twice")
	case !slices.ContainsFunc(c.plan.Nodes, func(n *Node) bool { return n.Keyed && strings.HasPrefix(m.Path, n.ID+"/") }):
		return errors.New("want a path BOLT/STATE, of a bolt with keyed state")
	}
	if err := tuple.Check(m.Old); err != nil {
		return err
	}
	return tuple.Check(m.New)
}
