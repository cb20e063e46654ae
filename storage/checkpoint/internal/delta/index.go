package delta

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4/y"
	"github.com/zeebo/xxh3"
)

// A node is its level as one byte, the number of its entries as a varint, and the entries.
// A leaf has level 0, and ends with its filter. An entry is its first and its last key, each with its length in
// front, and three varints: its start, the bytes from there to its block, and the block's size.
const (
	// A leaf ends after this many bytes of records, and any other node after this many bytes of entries.
	sectionSize = 128 << 10
	nodeSize    = 64 << 10
	// filterBits for each key give about one false positive in a hundred lookups.
	filterBits = 10
	// minEntry is the fewest bytes that an entry takes.
	minEntry = 7
)

// An extent is the bytes [start, end) of a file.
type extent struct{ start, end int64 }

func (e extent) size() int { return int(e.end - e.start) }

// An entry points to a block. That is a block of records if the entry is in a leaf, and otherwise a node.
type entry struct {
	// first and last are the lowest and the highest key below the entry.
	first, last []byte
	// start is the offset of the first block below the entry.
	start int64
	block extent
}

// whole returns the extent of the entry's block and of all blocks below it.
func (e *entry) whole() extent { return extent{e.start, e.block.end} }

// A node is a block of the index, decoded. Only its atomic fields ever change.
type node struct {
	level   int
	entries []entry
	// filter is set only in a leaf.
	filter y.Filter
	// children holds the child nodes that are in the cache. It is nil in a leaf.
	children []atomic.Pointer[node]
	// used is set when the node is read, and cleared by the cache's eviction pass.
	used  atomic.Bool
	bytes int
}

// search returns the index of the first entry that may have key or a higher one.
func (n *node) search(key []byte) int {
	return sort.Search(len(n.entries), func(i int) bool { return bytes.Compare(n.entries[i].last, key) >= 0 })
}

// filterHash returns the hash under which a filter holds a key or a row.
func filterHash(key []byte) uint32 { return uint32(xxh3.Hash(key)) }

// decodeNode returns nil unless all entries are in order, and point to blocks within bounds.
func decodeNode(content []byte, bounds extent) *node {
	if len(content) == 0 {
		return nil
	}
	count, read := binary.Uvarint(content[1:])
	if read <= 0 || count > uint64(len(content)/minEntry) {
		return nil
	}
	const entryMemory = 80
	n := &node{level: int(content[0]), entries: make([]entry, count), bytes: cap(content) + entryMemory*int(count)}
	rest, before := content[1+read:], []byte(nil)
	for i := range n.entries {
		e := &n.entries[i]
		var ok bool
		rest, ok = cutEntry(rest, e, bounds)
		if !ok || bytes.Compare(before, e.first) >= 0 || bytes.Compare(e.first, e.last) > 0 {
			return nil
		}
		before, bounds.start = e.last, e.block.end
	}
	if n.level == 0 {
		n.filter = rest
	} else {
		n.children = make([]atomic.Pointer[node], count)
	}
	return n
}

func cutEntry(b []byte, e *entry, bounds extent) (rest []byte, ok bool) {
	e.first, b, _ = cutSized(b)
	e.last, b, _ = cutSized(b)
	var numbers [3]int64
	for i := range numbers {
		v, n := binary.Uvarint(b)
		if n <= 0 || v > uint64(bounds.end) {
			return nil, false
		}
		numbers[i], b = int64(v), b[n:]
	}
	e.start = numbers[0]
	e.block.start = e.start + numbers[1]
	e.block.end = e.block.start + numbers[2]
	return b, e.start >= bounds.start && e.block.end <= bounds.end && e.block.size() > blockHeader
}

// An indexWriter builds the tree from the bottom, and keeps one unfinished node for each level.
type indexWriter struct {
	out    *writer
	levels []openNode
	// hashes will make the leaf's filter.
	hashes []uint32
	// row is the last row that was added to hashes.
	row []byte
	// records counts the bytes of records below the leaf.
	records int
	content []byte
}

type openNode struct {
	count   int
	entries []byte
	// above is the entry that will point to this node.
	above entry
}

func (x *indexWriter) addKey(key []byte) {
	x.hashes = append(x.hashes, filterHash(key))
	if row := rowOf(key); row != nil && !bytes.Equal(row, x.row) {
		x.row = append(x.row[:0], row...)
		x.hashes = append(x.hashes, filterHash(row))
	}
}

// addBlock takes the block whose keys were added last, and the size of its records.
func (x *indexWriter) addBlock(e entry, records int) error {
	x.add(0, e)
	x.records += records
	if x.records < sectionSize {
		return nil
	}
	for level := 0; ; level++ {
		if _, err := x.endNode(level); err != nil {
			return err
		}
		// A node has two entries at least, or long keys would make the tree grow without end.
		if above := &x.levels[level+1]; len(above.entries) < nodeSize || above.count < 2 {
			return nil
		}
	}
}

func (x *indexWriter) add(level int, e entry) {
	if level == len(x.levels) {
		x.levels = append(x.levels, openNode{})
	}
	n := &x.levels[level]
	if n.count == 0 {
		n.above.first, n.above.start = slices.Clone(e.first), e.start
	}
	n.above.last = append(n.above.last[:0], e.last...)
	n.count++
	n.entries = appendSized(appendSized(n.entries, e.first), e.last)
	for _, number := range [...]int64{e.start, e.block.start - e.start, e.block.end - e.block.start} {
		n.entries = binary.AppendUvarint(n.entries, uint64(number))
	}
}

// endNode writes a level's node, adds it to the level above, and returns its offset.
func (x *indexWriter) endNode(level int) (offset int64, err error) {
	n := &x.levels[level]
	x.content = append(binary.AppendUvarint(append(x.content[:0], byte(level)), uint64(n.count)), n.entries...)
	if level == 0 {
		x.content = append(x.content, y.NewFilter(x.hashes, filterBits)...)
		x.hashes, x.row, x.records = x.hashes[:0], x.row[:0], 0
	}
	above := n.above
	n.count, n.entries = 0, n.entries[:0]
	above.block, err = x.out.writeBlock(x.content, indexFlag)
	x.add(level+1, above)
	return above.block.start, err
}

// finish writes the unfinished nodes, and returns the offset of the root.
func (x *indexWriter) finish() (root int64, err error) {
	if len(x.levels) == 0 {
		x.levels = []openNode{{}}
	}
	top := len(x.levels) - 1
	for level := 0; level <= top && err == nil; level++ {
		if level == top || x.levels[level].count > 0 {
			root, err = x.endNode(level)
		}
	}
	return root, err
}
