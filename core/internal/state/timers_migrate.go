package state

import (
	"encoding/binary"
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// migrate moves the task's timers out of the table of the earlier layout, in which a
// timer was a subkey of its key: the time, big-endian, and then the tag.
//
// Both tables journal their changes, so one checkpoint holds the whole move of a key
// group. A restore from before that checkpoint moves the timers again.
func (t *Timers) migrate(name string) error {
	k := t.keeper
	old, err := OpenTable(k, name, Options[bool]{})
	if err != nil {
		return err
	}
	wasWritten := k.Written
	from, to := old.ownedIDs()
	for more := old.spilled; more; {
		var ids []string
		bytes := 0
		more = false
		old.scan(from, to, func(id string, _ bool) bool {
			ids = append(ids, id)
			bytes += positionOverhead + len(id)
			from = id + "\x00"
			more = bytes >= batchBytes
			return !more
		})
		for _, id := range ids {
			p := t.locate(earlierTimer(id))
			t.put(tuple.Hash(p.id), p.id)
			old.erase(tuple.Hash(id), id)
		}
		k.Trim()
		k.Beat()
	}
	// Write the last deletions to the store, and remove the empty table from the keeper.
	old.evict(old.used)
	k.caches = slices.DeleteFunc(k.caches, func(c anyCache) bool { return c.stateName() == name })
	k.Written = wasWritten
	return nil
}

func earlierTimer(id string) Timer {
	key, subkey := parseID(id)
	return Timer{int64(binary.BigEndian.Uint64([]byte(subkey[:8]))), key, subkey[8:]}
}
