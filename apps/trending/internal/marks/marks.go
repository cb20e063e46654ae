// Package marks holds the hashes by which a stored post is found again: those of
// its author, its handle, its id, its text and its segments.
//
// Every record of a post carries them, so a removal or a segment is one filter
// that applies to all logs alike. Each kind of mark is hashed with a seed of its
// own, so one set can hold all kinds. Marks are stored, so they must not change.
package marks

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/apps/trending/internal/distinct"
)

// Size is the number of bytes in a stored mark.
const Size = distinct.HashBytes

// A Mark is a hash of Size bytes. Zero stands for none.
type Mark uint64

const (
	handleSeed = iota + 1
	idSeed
	segmentSeed
	longTextSeed
	shortTextSeed
)

func shrink(hash uint64) Mark { return Mark(max(1, hash>>(64-8*Size))) }

// OfAuthor returns the mark of an author's key. It is the hash by which authors are counted.
func OfAuthor(key string) Mark {
	if key == "" {
		return 0
	}
	return Mark(distinct.Hash(key))
}

// OfHandle returns the mark of a handle, which is given in the form of an author's key.
func OfHandle(key string) Mark { return shrink(xxh3.HashStringSeed(key, handleSeed)) }

// OfSegment returns the mark of a segment's key, or zero for "".
func OfSegment(key string) Mark {
	if key == "" {
		return 0
	}
	return shrink(xxh3.HashStringSeed(key, segmentSeed))
}

// OfID returns the mark of the post with an id.
func OfID(id string) Mark { return shrink(xxh3.HashStringSeed(id, idSeed)) }

// OfPost returns the mark of a post. A post with no id is identified by its author, text and time.
func OfPost(id, author, text string, unix int64) Mark {
	if id != "" {
		return OfID(id)
	}
	return shrink(xxh3.HashStringSeed(text, xxh3.HashStringSeed(author, uint64(unix))))
}

const referencePrefix = "gust:"

// Reference returns the mark as a moderator can name it.
func (m Mark) Reference() string { return fmt.Sprintf("%s%0*x", referencePrefix, 2*Size, uint64(m)) }

// ParseReference is the inverse of [Mark.Reference].
func ParseReference(name string) (Mark, bool) {
	digits, found := strings.CutPrefix(name, referencePrefix)
	if !found || len(digits) != 2*Size {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 16, 64)
	return Mark(n), err == nil && n != 0
}

// Name returns the name by which a moderator can refer to the mark. That is the plain name, unless it is empty
// or looks like a reference, which might be to somebody else's post. In those cases it is the mark's
// reference.
func (m Mark) Name(plain string) string {
	if _, isReference := ParseReference(plain); isReference || plain == "" && m != 0 {
		return m.Reference()
	}
	return plain
}

// A List is encoded marks, concatenated. A post's list has its own mark, then its text's,
// then any others. Its author's mark is not there, since every record has that already.
type List string

// Append adds a mark to the bytes of a List.
func Append(list []byte, m Mark) []byte {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(list, uint32(m)), uint16(m>>32))
}

// Len returns the number of marks.
func (l List) Len() int { return len(l) / Size }

// At returns the ith mark, or zero if the list is shorter.
func (l List) At(i int) Mark {
	if i >= l.Len() {
		return 0
	}
	b := l[i*Size:][:Size]
	return Mark(b[0]) | Mark(b[1])<<8 | Mark(b[2])<<16 | Mark(b[3])<<24 | Mark(b[4])<<32 | Mark(b[5])<<40
}

// Post returns the post's own mark.
func (l List) Post() Mark { return l.At(0) }

// Text returns the mark of the post's text.
func (l List) Text() Mark { return l.At(1) }

// All returns the marks as a slice.
func (l List) All() []Mark {
	all := make([]Mark, l.Len())
	for i := range all {
		all[i] = l.At(i)
	}
	return all
}
