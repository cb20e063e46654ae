package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/slotdir"
)

const storeName = "store.json"

// A storeGuard keeps workers from starting while the blob store's folder is not
// mounted, as after a reboot. They would find no checkpoint, and start from nothing.
type storeGuard struct {
	dir slotdir.Dir

	mu      sync.Mutex
	last    knownStore // last is zero until it is loaded from the file, or Nimbus has sent it.
	unsaved bool       // unsaved says that last has not been written yet.
}

type knownStore struct{ Location, Token string }

// remember stores the blob store's location and token, for a start while Nimbus is down.
func (g *storeGuard) remember(store knownStore) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unsaved = g.unsaved || store != g.last
	g.last = store
	return g.save()
}

// save writes the last store unless that is done. The caller holds mu.
func (g *storeGuard) save() (err error) {
	if g.unsaved {
		err = g.dir.Write(storeName, g.last)
		g.unsaved = err != nil
	}
	return err
}

func (g *storeGuard) known() knownStore {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = g.save() // The disk may have been full before. remember has reported that error.
	if g.last == (knownStore{}) {
		_ = g.dir.Read(storeName, &g.last) // Without the file, there is nothing to check.
	}
	return g.last
}

// check fails if the store's folder lacks the right token. It leaves other errors to the worker, which
// cannot mistake them for an empty store.
func (g *storeGuard) check() error {
	store := g.known()
	if !filepath.IsAbs(store.Location) {
		return nil
	}
	token, err := os.ReadFile(filepath.Join(store.Location, protocol.TokenBlob))
	if errors.Is(err, fs.ErrNotExist) || err == nil && string(token) != store.Token {
		return fmt.Errorf("on this machine, %s is not the cluster's blob store: is it mounted?", store.Location)
	}
	return nil
}
