package file

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// List says where a JSON document holds its rows.
//
// It applies only to an object that is longer than [MaxRowSize]. Each item of
// the list then becomes a row that is a small document of the same shape, such
// as {"chats":{"list":[{"messages":[ITEM]}]}}. The limit applies to the item.
type List struct {
	// Path is a list of keys joined by dots, such as "chats.list.messages". A * matches any key. The path does
	// not name arrays: any array on the way or at the end is entered. An object at the end is a single item,
	// unless a longer Path leads into it.
	Path string
	// Links maps a gjson path in an item, such as "author_id", to another list of the same document, such as
	// "includes.users". A row also holds the items of that list whose "id" is named at that path in the row's
	// item. That list's path must have no *, and must not begin with the same key as Path.
	Links map[string]string
}

const anyKey = "*"

// listPath is a List with its paths split.
type listPath struct {
	keys  []string
	links []link // links is sorted by the path of each link's target.
}

// link leads from a field of an item to the items of another list.
type link struct {
	field  string
	target *listPath
}

// catalog holds the lists of a source.
type catalog struct {
	rows    []*listPath
	targets []*listPath // targets holds the targets of the links, with each path once.
}

func newCatalog(lists []List) (*catalog, error) {
	c := &catalog{}
	for _, given := range lists {
		l := &listPath{keys: strings.Split(given.Path, ".")}
		if slices.Contains(l.keys, "") {
			return nil, fmt.Errorf("the path %q of a list has an empty key", given.Path)
		}
		for _, field := range slices.Sorted(maps.Keys(given.Links)) {
			keys := strings.Split(given.Links[field], ".")
			if slices.Contains(keys, "") || slices.Contains(keys, anyKey) || l.hasKey(0, keys[0]) {
				return nil, fmt.Errorf("the list %q cannot link to %q: that path must name every key, and begin with another key", given.Path, given.Links[field])
			}
			l.links = append(l.links, link{field, c.target(keys)})
		}
		slices.SortStableFunc(l.links, func(a, b link) int { return slices.Compare(a.target.keys, b.target.keys) })
		c.rows = append(c.rows, l)
	}
	return c, nil
}

func (c *catalog) target(keys []string) *listPath {
	for _, l := range c.targets {
		if slices.Equal(l.keys, keys) {
			return l
		}
	}
	l := &listPath{keys: keys}
	c.targets = append(c.targets, l)
	return l
}

func (l *listPath) hasKey(depth int, key string) bool {
	return l.keys[depth] == key || l.keys[depth] == anyKey
}

// route says how the keys that lead to a value agree with the lists' paths.
type route struct {
	depth  int         // depth is the number of those keys.
	end    *listPath   // end is a list whose path ends here.
	deeper []*listPath // deeper holds the lists whose paths continue.
}

// follow returns the route of the member with this key.
func (r *route) follow(key string) route {
	next := route{depth: r.depth + 1}
	for _, l := range r.deeper {
		switch {
		case !l.hasKey(r.depth, key):
		case len(l.keys) > next.depth:
			next.deeper = append(next.deeper, l)
		case next.end == nil || len(next.end.links) == 0:
			next.end = l
		}
	}
	return next
}

func (r *route) isOnPath() bool { return r.end != nil || len(r.deeper) > 0 }
