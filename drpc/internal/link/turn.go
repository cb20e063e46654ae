package link

import (
	"sync"
	"time"
)

// turnTick is how often a turn is checked while it changes hands. No turn stays free or lent for two ticks.
const turnTick = 2 * time.Millisecond

// A readTurn is the right to read from a link. One goroutine at a time has it.
//
// A reader of its own would have to wake another goroutine for each message, and so another thread. For calls that
// come one after another, that adds a quarter to their time at each end. So the reader may leave its turn free:
//   - On the server, it does so when no reply is due. The goroutine of the next call borrows the turn, and reads
//     its own reply.
//   - On a worker, it does so to run a quick handler itself, and then takes the turn back.
//
// A timer bounds what a wrong guess costs. It starts a new reader if the turn stays free, and interrupts a
// borrower that waits long.
type readTurn struct {
	// read reads until the link ends or it has left the turn.
	read func()
	// interrupt ends a borrower's wait.
	interrupt func()

	mu    sync.Mutex
	state turnState
	// due counts the replies that are awaited. The turn is not left free while there are any.
	due int
	// changes counts the changes of state, and seen is that count at the last tick.
	changes, seen uint64
	ticking       bool
}

type turnState int

const (
	held turnState = iota // A reader has the turn.
	free
	lent
)

func (t *readTurn) set(state turnState) {
	t.state = state
	t.changes++
	if !t.ticking && state != held {
		t.ticking, t.seen = true, t.changes
		time.AfterFunc(turnTick, t.tick)
	}
}

func (t *readTurn) tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ticking = t.changes != t.seen
	t.seen = t.changes
	switch {
	case t.ticking:
		time.AfterFunc(turnTick, t.tick)
	case t.state == free:
		t.startReader()
	case t.state == lent:
		t.interrupt()
	}
}

func (t *readTurn) startReader() {
	t.set(held)
	go t.read()
}

// addDue changes the number of replies that are awaited. After adding one, call borrow or ensureReader.
func (t *readTurn) addDue(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = max(0, t.due+n)
}

// leave frees the reader's turn, unless a reply is due.
func (t *readTurn) leave() (left bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.due > 0 {
		return false
	}
	t.set(free)
	return true
}

// retake makes the caller the reader, if the turn is free.
func (t *readTurn) retake() bool { return t.takeAs(held) }

// borrow lends the turn to the caller, if it is free. The caller must then call giveBack.
func (t *readTurn) borrow() bool { return t.takeAs(lent) }

func (t *readTurn) takeAs(state turnState) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state != free {
		return false
	}
	t.set(state)
	return true
}

func (t *readTurn) giveBack() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.due > 0 {
		t.startReader()
	} else {
		t.set(free)
	}
}

func (t *readTurn) ensureReader() {
	if t.retake() {
		go t.read()
	}
}
