package engine

import "github.com/gust-stream/gust/storage/checkpoint"

// A control is a message that coordinates the workers. The leader sends it as an order. For some
// kinds, the leader then waits for each follower's report, which is a control of the same kind.
type note struct {
	Kind   noteKind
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

type noteKind uint8

const (
	noteSession   noteKind = iota // reported first, with Hello; connect to the others under Number
	noteMeta                      // Data is the next piece of the meta for noteLoad
	noteLoad                      // take Seat, and open checkpoint Number as Data lists it; reports a receipt in Data, or Damaged
	noteRestored                  // the last that was opened is the one
	noteOpen                      // reported first: all tasks are open, and have Traits; the next checkpoint is Number
	noteStart                     // the spouts may emit
	noteBarrier                   // take checkpoint Number; reports Upload or Err
	noteCommitted                 // tell the tasks of checkpoint Number; reported when they know, with any Err

	// These come at any time, and get no report.
	noteEnded          // this follower's tasks have ended
	noteWantCheckpoint // a follower's task asks for one
	noteDrain
	noteDone     // all tasks have ended, and the last checkpoint is committed
	noteBye      // this session has ended because of Err, and Leaving says what follows; Number is its narrowTo
	noteScrub    // merge all files, and then send noteScrubbed
	noteScrubbed // that has ended, or failed with Err
)
