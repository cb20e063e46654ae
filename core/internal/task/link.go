package task

import (
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// The sizes below are weights, like tuple.Batch.Weight.
const (
	maxBatch  = 1024 * tuple.RowWeight
	maxWindow = 8 * maxBatch
	// boltOverdraft is how far one call of a bolt may exceed a link's window before its
	// Emit blocks. Below that limit the bolt waits between tuples, where it can serve queries.
	boltOverdraft = 4 * maxBatch
	// MaxInFlight is a weight that a sender which obeys its window never has in flight when it sends a batch.
	MaxInFlight = 2*maxWindow + boltOverdraft
	// queueTime is how much of a task's measured work may wait for it.
	queueTime = 100 * time.Millisecond
)

// A Link is the ordered, bounded path from one task to another.
//
// The sender may have one window of weight in flight. Credit is counted for each link. Otherwise one
// sender could fill the queue that another sender's barrier must pass. Marks never wait for credit.
type Link struct {
	Deliver func(*tuple.Batch)
	Index   int    // Index is the link's position among the receiver's links.
	Meter   *Meter // Meter is the receiver's meter.
	Chained bool   // Chained says that Deliver does the receiver's work, so nothing is queued.
	Task    int    // Task is the receiver's id.
	Remote  bool   // Remote says that the receiver is in another process.

	// The sender's goroutine owns these.
	sender    *Inbox
	open      *tuple.Batch
	limit     int
	watermark int64
	idle      bool

	_        tuple.Pad // The receiver writes the next fields, so they get their own cache line.
	inFlight atomic.Int64
	waiting  atomic.Bool
	_        tuple.Pad
}

// batch returns the batch that is being filled.
func (l *Link) batch() *tuple.Batch {
	if l.open == nil {
		l.begin()
	}
	return l.open
}

// begin starts a batch, and sizes it by the current window. The window may have shrunk while the sender waited.
//
//go:noinline
func (l *Link) begin() {
	l.open = tuple.NewBatch()
	l.limit = int(min(l.Meter.window.Load()/4, maxBatch))
}

func (l *Link) overdrawnBy(slack int64) bool {
	return !l.Chained && l.inFlight.Load() >= l.Meter.window.Load()+slack
}

// Release returns the credit of a batch that the receiver has processed.
func (l *Link) Release(weight int) {
	l.inFlight.Add(-int64(weight))
	if l.waiting.Load() {
		l.sender.Poke()
	}
}

// A Meter turns a task's speed into the window of each link to it. A queue of
// fixed length would either starve a fast bolt or outlast the time-out in
// front of a slow one.
type Meter struct {
	window atomic.Int64
	cost   float64 // cost is in nanoseconds per unit of weight.
	limit  int     // limit is the largest window allowed.
}

// NewMeter returns a meter whose window is one tuple, until it has a measurement.
func NewMeter() *Meter {
	m := &Meter{limit: maxWindow}
	m.Reset()
	return m
}

// Reset makes m forget what it has measured.
func (m *Meter) Reset() {
	m.cost = 0
	m.window.Store(tuple.RowWeight)
}

// WindowOf returns the window that holds the given number of small tuples, and at least one.
func WindowOf(tuples int64) int { return int(min(max(tuples, 1)*tuple.RowWeight, maxWindow)) }

// Limit keeps the window from growing past a weight.
func (m *Meter) Limit(window int) { m.limit = window }

// Unlimit undoes Limit.
func (m *Meter) Unlimit() { m.limit = maxWindow }

// Window returns the weight that each link may have in flight.
func (m *Meter) Window() int { return int(m.window.Load()) }

// Follow sets the window to that of the real meter, which is in another process.
func (m *Meter) Follow(window int) { m.window.Store(int64(max(window, tuple.RowWeight))) }

// Observe records how long a batch took. links is the number of links into the task. Time
// spent waiting for credit counts, so every queue drains within queueTime.
func (m *Meter) Observe(weight int, took time.Duration, links int) {
	cost := float64(took+1) / float64(weight)
	// A batch that took long gets more weight in the average, so a slowdown shows at once.
	trust := min(1, max(1.0/8, 2*float64(took)/float64(queueTime)))
	if m.cost == 0 {
		trust = 1
	}
	m.cost += trust * (cost - m.cost)
	old := m.window.Load()
	window := max(tuple.RowWeight, int64(min(float64(queueTime)/m.cost/float64(links), float64(m.limit), float64(4*old))))
	if window != old {
		m.window.Store(window)
	}
}
