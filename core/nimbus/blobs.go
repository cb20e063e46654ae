package nimbus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/code"
	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/blob"
)

// blobs is the cluster's blob store.
type blobs struct {
	store blob.Store
	// location is the store's path or URL, as other machines open it.
	location string
	token    string
}

const tokenFormat = "gust-token 1 "

func openBlobs(ctx context.Context, location string) (b *blobs, err error) {
	b = &blobs{location: location}
	if !isURL(location) {
		if b.location, err = filepath.Abs(location); err != nil {
			return nil, err
		}
	}
	if b.store, err = blob.Open(b.location); err != nil {
		return nil, err
	}
	err = b.store.Create(ctx, protocol.TokenBlob, strings.NewReader(tokenFormat+rand.Text()))
	if err != nil && !errors.Is(err, fs.ErrExist) && !disk.Full(err) {
		return nil, err
	}
	token, readErr := blob.ReadAll(ctx, b.store, protocol.TokenBlob)
	if readErr != nil && disk.Full(err) { // A full store is usable if it already has its token.
		return nil, err
	}
	err = readErr
	b.token = string(token)
	if err == nil && !strings.HasPrefix(b.token, tokenFormat) { // The file's text would be sent to every Supervisor.
		err = fmt.Errorf("%s has a file %q that this Gust did not write: give blobstore.dir a folder of its own", b.store, protocol.TokenBlob)
	}
	return b, err
}

func isURL(location string) bool { return strings.Contains(location, "://") }

// stateOf returns the location of a topology's checkpoints. It goes by name, so
// that state outlives a kill.
func (b *blobs) stateOf(name string) string {
	if u, err := url.Parse(b.location); err == nil && isURL(b.location) {
		u.Path = path.Join("/", u.Path, "state", name)
		return u.String()
	}
	return filepath.Join(b.location, "state", name)
}

// sweep deletes expired uploads and unused code, and notes which code is missing.
func (n *Nimbus) sweep(ctx context.Context) {
	n.inbox.Expire(time.Now().Add(-n.config.UploadExpiry))
	n.library.Expire(time.Now().Add(-time.Minute))
	if !n.storingCode.TryLock() {
		return
	}
	defer n.storingCode.Unlock()
	used, err := ask(n, func(m *master.Master, _ time.Time) (map[string]bool, error) { return m.Code(), nil })
	if err != nil {
		return
	}
	keep := maps.Clone(used)
	for _, sum := range n.inbox.Pinned() {
		keep[sum] = true
	}
	stored, err := n.library.Keep(ctx, keep)
	if err != nil {
		if ctx.Err() == nil {
			n.config.Log.Warn("cannot delete unused code", "error", err)
		}
		return
	}
	_ = n.change(func(m *master.Master, _ time.Time) error {
		for sum := range used {
			if !stored[sum] {
				m.SetLost(sum, code.Missing)
			} else if m.Lost(sum) == code.Missing {
				m.SetLost(sum, "")
			}
		}
		return nil
	})
}

// noteLoss tells the master if a download has found code missing or damaged. It returns the error for the caller.
func (n *Nimbus) noteLoss(err error) error {
	if loss, ok := errors.AsType[*code.Loss](err); ok {
		_ = n.change(func(m *master.Master, _ time.Time) error {
			if m.Code()[loss.SHA256] {
				m.SetLost(loss.SHA256, loss.How)
			}
			return nil
		})
		return protocol.Lost.Errorf("%v", err)
	}
	return err
}
