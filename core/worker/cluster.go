package worker

import (
	"net"

	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/security"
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
type Cluster struct {
	// Topology and Epoch name the placement. A worker talks only to peers with the same name. The epoch
	// must grow with each placement on one store, and a worker with an earlier epoch can no longer commit.
	Topology string
	Epoch    int64
	// Listener accepts the peers' connections. The Worker closes it, and so does a Start that fails.
	Listener net.Listener
	// Security is the policy that has wrapped Listener. Peers are dialled with it too.
	Security security.Policy
	// Peers lists all workers, and Self is the index of this one. The first peer coordinates checkpoints.
	Peers []Peer
	Self  int
}

// A Peer is one worker of a [Cluster]. Addr is the host:port of its listener, and Tasks are its
// task ids. A chained task must be on the same worker as its producer.
type Peer engine.Peer

func (c *Cluster) placement() engine.Placement {
	if c == nil {
		return engine.Placement{}
	}
	p := engine.Placement{Topology: c.Topology, Epoch: c.Epoch, Listener: c.Listener, Security: c.Security, Self: c.Self}
	for _, peer := range c.Peers {
		p.Peers = append(p.Peers, engine.Peer(peer))
	}
	return p
}
