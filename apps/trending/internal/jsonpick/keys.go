package jsonpick

import "strings"

// A node is a key of an object, under the keys that lead to that object.
type node struct {
	key    string // key is kept as it is written, with its quotes and escapes.
	path   []string
	wanted bool
	enter  bool // enter says that something inside the key's value is wanted.

	// recent holds the keys of the last object seen here, in order. Rows mostly
	// repeat them, so a key usually costs one comparison.
	recent []*node
	known  map[string]*node
}

// These limit what a node caches, in case every row has new keys.
const (
	maxRecent  = 256
	maxKnown   = 1024
	maxKeySize = 256
)

// unwanted stands for any key from which nothing is wanted. It never changes.
var unwanted = new(node)

// child returns the node of the i-th key of an object.
func (s *Scanner) child(n *node, i int, key string) *node {
	if len(key) > maxKeySize {
		return unwanted
	}
	child := n.known[key]
	if child == nil {
		child = &node{key: strings.Clone(key)}
		child.path = append(n.path[:len(n.path):len(n.path)], new(Scanner).unescape(key[1:len(key)-1]))
		child.wanted, child.enter = s.want(child.path)
		if n.known == nil || len(n.known) == maxKnown {
			n.known = map[string]*node{}
		}
		n.known[child.key] = child
	}
	i = min(i, len(n.recent), maxRecent)
	if i == len(n.recent) {
		n.recent = append(n.recent, child)
	}
	n.recent[i] = child
	return child
}
