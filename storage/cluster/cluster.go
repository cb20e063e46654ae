// Package cluster stores what Nimbus must not forget: a few named records, all
// read at its start and changed in atomic, durable steps.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package cluster

import "context"

// A Store holds records. One Nimbus has it at a time.
type Store interface {
	// Load returns every record, by name.
	Load(ctx context.Context) (map[string][]byte, error)
	// Commit writes records, and deletes those whose value is nil. It is durable
	// when it returns. After an error or a crash, all of it has happened or none.
	Commit(ctx context.Context, changes map[string][]byte) error
	// Held returns nil while no other Nimbus can have the store. An error other than [ErrDeposed] may be
	// temporary. Any goroutine may call it.
	Held() error
	// Close lets another Nimbus open the store.
	Close() error
}
