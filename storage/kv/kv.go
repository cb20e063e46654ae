// Package kv holds the state that a worker has changed: an ordered map of bytes
// that may outgrow memory.
//
// This package is Gust's own machinery, and is not for authors of topologies.
//
// A store is never synced and never trusted after its process ends. The checkpoint is the truth.
package kv

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/gust-stream/gust/storage/kv/internal/lsm"
)

// The largest key and value that a store takes, in bytes.
const (
	MaxKey   = 65000
	MaxValue = 256 << 20
)

// reservedPrefix starts the keys that Badger keeps for itself.
const reservedPrefix = "!badger!"

var (
	errClosed   = lsm.ErrClosed
	errNotEmpty = errors.New("cannot load into a state store that has been written to")
)

// A Record sets or deletes one key.
type Record struct {
	Key, Value []byte
	Deleted    bool
	// Expires is the Unix time, in seconds, from which the record reads as
	// absent and its space may be freed. Zero means never.
	Expires int64
}

// Live reports whether the record holds a value at the Unix time now.
func (r Record) Live(now int64) bool {
	return !r.Deleted && (r.Expires == 0 || r.Expires > now)
}

// Validate returns an error if no store would take the record.
func (r Record) Validate() error {
	switch {
	case len(r.Key) == 0:
		return errors.New("a state key is empty")
	case len(r.Key) > MaxKey:
		return fmt.Errorf("a state key has %d bytes; the limit is %d", len(r.Key), MaxKey)
	case len(r.Value) > MaxValue:
		return fmt.Errorf("a state value has %d bytes; the limit is %d", len(r.Value), MaxValue)
	case bytes.HasPrefix(r.Key, []byte(reservedPrefix)):
		return fmt.Errorf("a state key starts with the reserved %q", reservedPrefix)
	}
	return nil
}

// A Store is an ordered map, safe for concurrent use.
type Store interface {
	// Get returns a key's value, which is the caller's to keep.
	Get(key []byte) (value []byte, found bool, err error)

	// Scan visits the keys in [from, to) in order until visit returns false.
	// An empty to means no upper bound. The slices are valid until visit
	// returns. visit may call Get, Scan and Write; the scan does not see keys
	// added since it began, and may or may not see other changes.
	Scan(from, to []byte, visit func(key, value []byte) bool) error

	// Write applies records in order and keeps none of their slices. It is not
	// atomic: after an error, any of them may have been applied.
	Write(records []Record) error

	// Load fills a new store, several times faster than Write. fill calls add
	// with strictly ascending keys; add keeps no slice. Nothing else may use
	// the store meanwhile. After an error the store is still empty.
	Load(fill func(add func(Record) error) error) error

	// Close discards the contents.
	Close() error
}

func validate(records []Record) error {
	for i := range records {
		if err := records[i].Validate(); err != nil {
			return err
		}
	}
	return nil
}

// loadFilter wraps add with what Load promises: it refuses invalid and
// unordered records, and drops those that are not live.
func loadFilter(now int64, add func(Record) error) func(Record) error {
	var last []byte
	return func(r Record) error {
		if err := r.Validate(); err != nil {
			return err
		}
		if bytes.Compare(r.Key, last) <= 0 {
			return fmt.Errorf("loading state: key %q does not come after %q", r.Key, last)
		}
		last = append(last[:0], r.Key...)
		if !r.Live(now) {
			return nil
		}
		return add(r)
	}
}

// before reports whether key lies below a scan's upper bound.
func before(key, to []byte) bool {
	return len(to) == 0 || bytes.Compare(key, to) < 0
}
