package engine

import "github.com/gust-stream/gust/storage/checkpoint"

// A control is a message that coordinates the workers. The leader sends it as an order. For some
// kinds, the leader then waits for each follower's report, which is a control of the same kind.
type control struct {
	Kind   controlKind
	Number uint64
	Data   []byte
	Err    string

	// Each of these is used by only one kind. See the list of kinds.
	Hello   *hello
	Seat    *checkpoint.Seat
	Damaged *checkpoint.DamagedError
	Traits  traits
	Upload  *upload
	Leaving leaving

	from *peer `gust:"-"`
}

type controlKind uint8

// The kinds up to controlCommitted are the steps of a session, in their order.
const (
	// controlSession is the handshake. Each follower reports its Hello, and the leader then orders all to
	// connect to each other under the session number in Number.
	controlSession controlKind = iota
	// controlMeta carries in Data the next piece of the meta for controlLoad.
	controlMeta
	// controlLoad orders a follower to take Seat, and to open checkpoint Number, whose files Data lists.
	// The report has a receipt in Data, or Damaged.
	controlLoad
	// controlRestored says that the checkpoint which was opened last is the one to run from.
	controlRestored
	// controlOpen is reported first: the follower's tasks are open, and have Traits. The leader answers once
	// all workers are open, with everyone's Traits and the next checkpoint's id in Number.
	controlOpen
	// controlStart lets the spouts emit.
	controlStart
	// controlBarrier orders checkpoint Number. The report has Upload or Err.
	controlBarrier
	// controlCommitted orders a follower to tell its tasks that checkpoint Number has committed.
	// The report comes once they know, with any Err.
	controlCommitted

	// The following kinds may come at any time, and get no report.

	// controlEnded says that a follower's tasks have ended.
	controlEnded
	// controlWantCheckpoint says that a follower's task has asked for a checkpoint.
	controlWantCheckpoint
	// controlDrain tells a neighbour that the topology drains.
	controlDrain
	// controlDone says that all tasks have ended, and that the last checkpoint is committed.
	controlDone
	// controlBye says that the sender's session has ended because of Err. Leaving says what the sender
	// does next, and Number is its nextWindow.
	controlBye
	// controlScrub orders a follower to merge all its files, and then to send controlScrubbed.
	controlScrub
	// controlScrubbed says that the merge has ended, or has failed with Err.
	controlScrubbed
)
