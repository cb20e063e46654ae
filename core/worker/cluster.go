package worker

import (
	"slices"

	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// ErrSuperseded says that workers of a later epoch run the topology.
var ErrSuperseded = checkpoint.ErrFenced

// A Cluster places a topology's tasks on workers, which must share the store that
// [core.CheckpointStore] names. A Worker keeps one Cluster for its whole life: for another
// placement, every worker closes and starts again.
//
// When a peer is lost, the others wait for it. They roll back, unless the topology is at least
// once and replaying tuple trees brings back all that the peer had. Then they keep their tasks.
//
// Topology and Epoch name the placement. A worker talks only to peers with the same name. The epoch must
// grow with each placement on one store, and a worker with an earlier epoch can no longer commit.
// Peers lists all workers, and Self is the index of this one. The first peer coordinates the checkpoints.
// Listener accepts the peers' connections, and must already be wrapped by the policy Security. Peers are
// dialled with that policy too. The Worker closes the listener, and so does a Start that fails.
type Cluster engine.Placement

// A Peer is one worker of a [Cluster]. Addr is the host:port of its listener, and Tasks are its
// task ids. A chained task must be on the same worker as its producer.
type Peer = engine.Peer

func (c *Cluster) placement() engine.Placement {
	if c == nil {
		return engine.Placement{}
	}
	placement := engine.Placement(*c)
	placement.Peers = slices.Clone(c.Peers)
	return placement
}
