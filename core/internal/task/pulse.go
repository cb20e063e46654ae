package task

import "sync/atomic"

// A Pulse shows the watchdog where one goroutine is, and whether it still makes progress.
// It is written for each batch or hook, never for each tuple.
//
// A place is the id of the task whose code runs, the negated id of the task whose
// credit the goroutine waits for, or 0 if it does neither.
type Pulse struct {
	place atomic.Int32
	moved atomic.Bool
}

// Enter records a new place, and returns the previous place.
func (p *Pulse) Enter(place int) (before int) {
	p.Beat()
	return int(p.place.Swap(int32(place)))
}

// Beat records progress within one place.
func (p *Pulse) Beat() {
	if !p.moved.Load() {
		p.moved.Store(true)
	}
}

// Read returns the place, and whether the goroutine has moved since the last Read.
func (p *Pulse) Read() (place int, moved bool) { return int(p.place.Load()), p.moved.Swap(false) }
