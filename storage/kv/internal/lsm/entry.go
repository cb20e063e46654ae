package lsm

import (
	"bytes"

	"github.com/dgraph-io/badger/v4/y"
)

// An Entry is what a tree holds for one key.
type Entry struct {
	Value   []byte
	Deleted bool
	// Expires is the Unix time at which the entry expires. Zero means never.
	Expires int64
	// Tag is for the caller's own use.
	Tag byte
}

// Live reports whether the entry holds a value at the Unix time now.
func (e Entry) Live(now int64) bool {
	return !e.Deleted && (e.Expires == 0 || e.Expires > now)
}

func (e Entry) clone() Entry {
	e.Value = bytes.Clone(e.Value)
	return e
}

const metaDeleted = 1

func (e Entry) encode() y.ValueStruct {
	if e.Deleted {
		return y.ValueStruct{Meta: metaDeleted}
	}
	return y.ValueStruct{Value: e.Value, ExpiresAt: uint64(e.Expires), UserMeta: e.Tag}
}

func decode(stored y.ValueStruct) Entry {
	return Entry{Value: stored.Value, Deleted: stored.Meta == metaDeleted, Expires: int64(stored.ExpiresAt), Tag: stored.UserMeta}
}
