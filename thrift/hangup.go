package thrift

import (
	"errors"
	"os"
	"sync"
	"time"
)

// watchEvery is how often a connection that is in use is checked for a call that lasts.
const watchEvery = 20 * time.Millisecond

// A hangUpWatch detects that a caller has disconnected during its call.
//
// That takes a second goroutine, which reads from the connection. Starting a goroutine or a timer for each call
// would wake another thread, and cost more than a quick call does. So a timer ticks while the connection is in
// use, and the read begins only when two ticks have seen the same call.
type hangUpWatch struct {
	wire   *wire
	hungUp func()
	// readEnded receives a value when a read has returned.
	readEnded chan struct{}

	mu    sync.Mutex
	timer *time.Timer
	// calls counts the calls that have begun, and seen is that count at the last tick.
	calls, seen                uint64
	inCall, ticking, isReading bool
}

func newHangUpWatch(w *wire, hungUp func()) *hangUpWatch {
	return &hangUpWatch{wire: w, hungUp: hungUp, readEnded: make(chan struct{}, 1)}
}

// begin marks the start of a call. The session must not read from the connection until end has returned.
func (h *hangUpWatch) begin() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls++
	h.inCall = true
	if h.ticking {
		return
	}
	h.ticking, h.seen = true, h.calls
	if h.timer == nil {
		h.timer = time.AfterFunc(watchEvery, h.tick)
	} else {
		h.timer.Reset(watchEvery)
	}
}

func (h *hangUpWatch) tick() {
	h.mu.Lock()
	h.ticking = h.calls != h.seen
	h.seen = h.calls
	if h.ticking {
		h.timer.Reset(watchEvery)
	}
	lasts := h.inCall && !h.ticking
	h.isReading = lasts
	h.mu.Unlock()
	if !lasts {
		return
	}
	if _, err := h.wire.reader.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		h.hungUp()
	}
	h.readEnded <- struct{}{}
}

func (h *hangUpWatch) end() {
	h.mu.Lock()
	wasReading := h.isReading
	h.inCall, h.isReading = false, false
	h.mu.Unlock()
	if wasReading {
		h.wire.interruptRead()
		<-h.readEnded
		_ = h.wire.SetReadDeadline(time.Time{}) // This fails only on a closed connection.
	}
}
