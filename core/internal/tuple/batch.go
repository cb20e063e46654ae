package tuple

import (
	"sync"
	"time"
	"unsafe"
)

// An Anchor places a tuple in one tuple tree.
type Anchor struct {
	Root uint64 // Root identifies the tree.
	Edge uint64 // Edge is what an ack XORs into the tree: the tuple's own id and its children's ids.
}

// A Row is the header of one tuple in a batch.
type Row struct {
	Hash    uint32 // Hash is the key's hash. It travels with the row so that state need not hash the key again.
	Input   uint16 // Input is the index of the receiver's input, which gives the number of values.
	Anchors uint16 // Anchors is the number of the row's anchors.
}

// A Mark is a signal that follows the rows of its batch.
type Mark uint8

// The marks. A link carries at most one Draining, and then either Stopped or
// Finished. Barriers still follow those marks.
const (
	NoMark   Mark = iota
	Barrier       // All earlier tuples belong to the checkpoint.
	Draining      // Only replays may follow, so the receiver should hold nothing back.
	Stopped       // No tuple follows in this run.
	Finished      // No tuple follows, because the sources have ended.
)

// RowWeight is the weight of a tuple before its strings and bytes are added.
// Credit is counted in weight, so queues are bounded in tuples and in bytes.
const RowWeight = 1024

// A Batch carries tuples from one task to another, on any of the streams
// between them. The values and anchors of its rows lie end to end.
type Batch struct {
	_       Pad
	Rows    []Row
	Values  []Value
	Anchors []Anchor
	Weight  int

	Link       int   // Link is the index of the receiver's link that the batch came over.
	Watermark  int64 // Watermark is the sender's watermark. It takes effect after the rows.
	Idle       bool  // Idle says that the sender's watermark should not hold the receiver back.
	Mark       Mark
	Checkpoint uint64 // Checkpoint is the checkpoint's number if Mark is Barrier.

	// The receiving worker sets these when the batch arrives.
	Arrived time.Duration // Arrived is the time on that worker's watchdog clock.
	Window  int           // Window is the receiver's credit window at that time.
	Sender  int           // Sender is the sending task. It is set only if the receiver is a guest (a Java task).
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch, recycled if there is one.
func NewBatch() *Batch { return batches.Get().(*Batch) }

// Pad keeps what one goroutine writes for each tuple off the cache lines of the
// objects allocated beside it, which belong to other goroutines.
type Pad [64]byte

// Add appends a tuple. The caller appends its anchors.
func (b *Batch) Add(header Row, values []Value) {
	b.Rows = append(b.Rows, header)
	weight := RowWeight
	for _, v := range values { // Rows are short, so a loop is faster than a call to memmove.
		b.Values = append(b.Values, v)
		if n := v.length(); n > 0 && Kind(v.num>>kindShift) >= KindList {
			weight += weigh(v.items())
		} else {
			weight += n
		}
	}
	b.Weight += weight
}

// weigh returns the bytes of the items of a list or a map, with all that they refer to.
func weigh(items []Value) int {
	weight := len(items) * int(unsafe.Sizeof(Value{}))
	for _, v := range items {
		if v.kind() >= KindList {
			weight += weigh(v.items())
		} else {
			weight += v.length()
		}
	}
	return weight
}

// Recycle returns b to the pool. Its values become null, which frees the memory that they referred
// to. It also exposes at once a bolt that kept a tuple without holding it.
func (b *Batch) Recycle() {
	clear(b.Values)
	*b = Batch{Rows: b.Rows[:0], Values: b.Values[:0], Anchors: b.Anchors[:0]}
	batches.Put(b)
}

// Warm reads the first byte of each string into the CPU's cache. The returned sum has no meaning.
func (b *Batch) Warm() (sum uint32) {
	for _, v := range b.Values {
		if v.length() > 0 {
			sum += uint32(*(*byte)(v.ptr))
		}
	}
	return sum
}
