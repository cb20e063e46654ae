package upgrade

import (
	"bytes"
	"slices"

	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/storage/kv"
)

// batchBytes bounds the memory of a rewrite.
const batchBytes = 1 << 20

// Records are the stored entries of some key groups.
type Records struct {
	From, To int // From and To are the range [From, To) of key groups.
	// Scan behaves like the Scan of a kv.Store.
	Scan func(from, to []byte, visit func(key, value []byte) bool) error
	// Write must give the records to both the store and a journal. It is nil if an upgrade is only checked.
	Write func([]kv.Record) error
}

// first returns a state's first key, or nil.
func (r Records) first(prefix []byte) (first []byte, err error) {
	err = r.Scan(state.GroupStart(prefix, r.From), state.GroupStart(prefix, r.To), func(key, _ []byte) bool {
		first = bytes.Clone(key)
		return false
	})
	return first, err
}

// States returns the names of a component's states that have an entry. It reads two keys of each state.
func (r Records) States(component string) (names []string, err error) {
	const pastAllGroups = 0xffff
	from := state.Prefix(component)
	// Names are short, so the encoded length of a name never starts with these two bytes.
	to := state.GroupStart(from, pastAllGroups)
	for {
		name, found := "", false
		err := r.Scan(from, to, func(key, _ []byte) bool {
			_, name, _ = state.Names(key)
			found = true
			return false
		})
		if err != nil || !found {
			return names, err
		}
		prefix := state.Prefix(component, name)
		own, err := r.first(prefix)
		if err != nil {
			return nil, err
		}
		if own != nil {
			names = append(names, name)
		}
		from = state.GroupStart(prefix, pastAllGroups)
	}
}

// rewrite replaces each of a state's records with the result of edit, and returns the number of records.
// No write happens during a scan.
func (r Records) rewrite(prefix []byte, edit func(key, value []byte) ([]kv.Record, error)) (count int, _ error) {
	from, to := state.GroupStart(prefix, r.From), state.GroupStart(prefix, r.To)
	for full := true; full; {
		var batch []kv.Record
		var fault error
		size := 0
		full = false
		err := r.Scan(from, to, func(key, value []byte) bool {
			var edited []kv.Record
			edited, fault = edit(key, value)
			count++
			if r.Write != nil {
				batch = append(batch, edited...)
				size += len(key) + len(value)
				full = size >= batchBytes
			}
			if full {
				from = slices.Concat(key, []byte{0})
			}
			return fault == nil && !full
		})
		if err == nil {
			err = fault
		}
		if err == nil && len(batch) > 0 {
			err = r.Write(batch)
		}
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

func deletion(key []byte) kv.Record { return kv.Record{Key: bytes.Clone(key), Deleted: true} }

func (r Records) delete(prefix []byte) (count int, err error) {
	if r.Write == nil {
		return 0, nil
	}
	return r.rewrite(prefix, func(key, _ []byte) ([]kv.Record, error) { return []kv.Record{deletion(key)}, nil })
}

// Clear deletes all of a component's states and timers.
func (r Records) Clear(component string) error {
	names, err := r.States(component)
	for _, name := range names {
		if err == nil {
			_, err = r.delete(state.Prefix(component, name))
		}
	}
	return err
}
