package protocol

import "time"

const (
	// queueTime is how much work, at the child's measured speed, may wait unread in its input.
	queueTime = 50 * time.Millisecond
	maxUnread = 4 << 20 // in bytes
)

// A place is a point in a child's input, as the totals of what comes before it.
type place struct{ tuples, bytes int64 }

// A window bounds the tuples that a child has not been seen to read. It starts at
// one and follows the child's speed: a fixed size would starve a fast child, or
// keep a heartbeat waiting behind minutes of a slow one's work.
type window struct {
	now         func() time.Time
	size, limit int64
	sent, read  place

	// One tuple at a time is timed, from when it is sent until it is read.
	probe     int64 // probe is that tuple's number, or 0 for none.
	probeFrom int64 // probeFrom is how many tuples had been read when the probe was sent.
	probeAt   time.Time
}

func (w *window) full() bool {
	return w.sent.tuples-w.read.tuples >= w.size || w.sent.bytes-w.read.bytes >= maxUnread
}

func (w *window) halfEmpty() bool {
	return w.sent.tuples-w.read.tuples <= w.size/2 && w.sent.bytes-w.read.bytes <= maxUnread/2
}

func (w *window) add(bytes int) place {
	w.sent = place{w.sent.tuples + 1, w.sent.bytes + int64(bytes)}
	if w.probe == 0 {
		w.probe, w.probeFrom, w.probeAt = w.sent.tuples, w.read.tuples, w.now()
	}
	return w.sent
}

// reach records that the child has read all input before p.
func (w *window) reach(p place) {
	if p.tuples <= w.read.tuples {
		return
	}
	w.read = p
	if w.probe != 0 && p.tuples >= w.probe {
		w.size = min(w.fitting(), 2*w.size, w.limit)
		w.probe = 0
	}
}

// review shrinks the window of a child that has slowed so much that the probe is overdue.
func (w *window) review() {
	if w.probe != 0 && w.now().Sub(w.probeAt) > queueTime {
		w.size = min(w.size, w.fitting())
	}
}

func (w *window) fitting() int64 {
	took := max(1, w.now().Sub(w.probeAt))
	return max(1, (w.read.tuples-w.probeFrom)*int64(queueTime)/int64(took))
}
