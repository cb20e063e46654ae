package upgrade

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A comparison finds how the values of a stored schema can be read with another.
type comparison struct {
	rules
	faults  Refusal
	unsure  bool // unsure says that only a check of the values can tell whether they fit.
	changes bool // changes says that fields are renamed or dropped.
}

var numbers = []string{tuple.SchemaInt, tuple.SchemaUint, tuple.SchemaFloat, tuple.SchemaBig}

func both(kinds []string, a, b *tuple.Schema) bool {
	return slices.Contains(kinds, a.Kind) && slices.Contains(kinds, b.Kind)
}

func fieldNames(s *tuple.Schema) []string { return slices.Sorted(maps.Keys(s.Fields)) }

// compare checks that values stored with the schema was can be read with now. A nil was is unknown.
func (c *comparison) compare(path string, was, now *tuple.Schema) {
	if now.Kind == tuple.SchemaAny {
		return
	}
	if was == nil || was.Kind == tuple.SchemaAny {
		c.unsure = true
		return
	}
	c.unsure = c.unsure || was.Optional && !now.Optional
	same := was.Kind == now.Kind
	switch {
	case was.Kind == tuple.SchemaRecursive || now.Kind == tuple.SchemaRecursive:
		c.unsure = c.unsure || was.Up != now.Up
	case both(numbers, was, now):
		c.unsure = c.unsure || !same || was.Bits > now.Bits
	case both([]string{tuple.SchemaString, tuple.SchemaBytes}, was, now):
	case both([]string{tuple.SchemaBinary, tuple.SchemaBytes}, was, now):
		c.unsure = c.unsure || was.Name != now.Name
	case both([]string{tuple.SchemaList, tuple.SchemaArray}, was, now):
		c.unsure = c.unsure || now.Kind == tuple.SchemaArray && (!same || was.Length != now.Length)
		c.compare(path, was.Item, now.Item)
	case !same:
		c.faults = append(c.faults, misfit(path, fmt.Sprintf("it was %s and is now %s", was, now)))
	case now.Kind == tuple.SchemaMap:
		c.compare(path, was.Key, now.Key)
		c.compare(path, was.Item, now.Item)
	case now.Kind == tuple.SchemaStruct:
		c.compareFields(path, was, now)
	}
}

func (c *comparison) compareFields(parent string, was, now *tuple.Schema) {
	added := without(fieldNames(now), fieldNames(was))
	for _, name := range fieldNames(was) {
		path := parent + "/" + name
		renamed := c.renamedField(path, added)
		switch kept := now.Fields[name] != nil; {
		case renamed != "" && kept:
			c.faults = append(c.faults, reused(path, renamed))
		case renamed != "":
			c.changes = true
			added = without(added, []string{renamed})
			c.compareField(parent+"/"+renamed, was.Fields[name], now.Fields[renamed])
		case kept:
			c.compareField(path, was.Fields[name], now.Fields[name])
		case c.droppedField(path):
			c.changes = true
		default:
			c.faults = append(c.faults, missing(path, fmt.Sprintf("field (%s)", was.Fields[name]), added))
		}
	}
}

// compareField compares one field. If the field may be dropped, its faults are discarded.
func (c *comparison) compareField(path string, was, now *tuple.Schema) {
	before := len(c.faults)
	c.compare(path, was, now)
	if len(c.faults) > before && c.droppedField(path) {
		c.faults, c.changes = c.faults[:before], true
	}
}
