package worker

import (
	"net"

	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// ErrSuperseded says that workers of a later [Cluster.Epoch] run the topology.
var ErrSuperseded = checkpoint.ErrFenced

// A Cluster places a topology's tasks on workers, which must share the store that
// [core.CheckpointStore] names. It holds for a Worker's life: for another
// placement, every worker closes and starts again.
//
// When a peer is lost, the others wait for it. They roll back, unless the topology is at least
// once and replaying tuple trees brings back all that the peer had. Then they keep their tasks.
type Cluster struct {
	// Topology and Epoch name the placement; a worker talks only to peers that
	// have the same. The epoch must grow with each placement on one store: a
	// worker with an earlier one can no longer commit.
	Topology string
	Epoch    int64
	// Listener takes the peers' connections. The Worker closes it, and so does
	// a Start that fails.
	Listener net.Listener
	// Security is the policy that Listener has come through, and that peers are dialled with.
	Security security.Policy
	// Peers are all the workers, and Self is this one's index among them. The
	// first coordinates checkpoints.
	Peers []Peer
	Self  int
}

// A Peer is one worker of a [Cluster].
type Peer struct {
	Addr  string // host:port of its Listener
	Tasks []int  // a chained task must be with its producer
}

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
