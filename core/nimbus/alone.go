package nimbus

import (
	"context"
	"time"

	"github.com/gust-stream/gust/internal/disk"
)

// governAlone leads with the embedded store, until ctx ends or a write fails for any cause other
// than a full disk. After a full disk it waits for space, and continues from what is stored.
func (n *Nimbus) governAlone(ctx context.Context) error {
	err := n.lead(ctx)
	for disk.Full(err) {
		cause := err
		n.diskFull.Store(&cause)
		n.config.Log.Error("not leading until the disk has room; topologies run on", "cause", cause)
		for disk.Full(err) {
			select {
			case <-time.After(standAgain):
			case <-ctx.Done():
				return nil
			}
			err = n.embedded.Commit(context.Background(), nil)
			if err == nil {
				err = n.begin(context.Background(), n.embedded, 0)
			}
		}
		if err != nil {
			return err
		}
		n.diskFull.Store(nil)
		n.config.Log.Info("the disk has room again: leading the cluster")
		err = n.lead(ctx)
	}
	return err
}

// checkRoom refuses a command that the embedded store has no room for, before the command
// has changed anything. The term then goes on, so reading and heartbeats still work.
func (n *Nimbus) checkRoom() error {
	if n.embedded == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, err := n.leading(); err != nil {
		return err
	}
	err := n.embedded.Commit(context.Background(), nil)
	if err != nil {
		n.config.Log.Error("refused a command", "cause", err)
	}
	return err
}
