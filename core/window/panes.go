package window

import (
	"math"
	"strconv"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/eventtime"
)

// panes implements tumbling and sliding windows. A pane is stored until the last window that holds it has
// closed. In time windows, a key with panes always has a timer for its earliest open window.
type panes[I, A, O any] struct {
	*bolt[I, A, O]
	grid
	table *core.Table[part[A]] // table is keyed by the pane's start.
	// next is the position up to which the key's windows have closed. In windows by the clock, it is kept while a
	// closed window's panes are still stored. In count windows, it is the number of the next tuple.
	next *core.State[int64]

	// lastStart and lastKey cache the pane of the previous tuple, since the next tuple is most likely in it too.
	lastStart int64
	lastKey   string
}

func openPanes[I, A, O any](b *bolt[I, A, O]) *panes[I, A, O] {
	return &panes[I, A, O]{
		bolt: b, grid: b.Shape.grid(),
		table: core.OpenTable(b.task, core.StateSpec[part[A]]{Name: "panes"}),
		next:  core.OpenState(b.task, core.StateSpec[int64]{Name: "next"}),
	}
}

// deadline is the end of the earliest window, because a tuple counts in all of its windows or in none.
func (p *panes[I, A, O]) deadline(at int64) int64 { return p.firstEnd(at) }

func (p *panes[I, A, O]) add(at int64, in I) {
	if p.addToPane(at, in) {
		p.setTimer(p.firstEnd(at))
	}
}

func (p *panes[I, A, O]) addToPane(at int64, in I) (isNew bool) {
	if start := p.paneOf(at); start != p.lastStart || p.lastKey == "" {
		p.lastStart, p.lastKey = start, eventtime.Subkey(start)
	}
	pane, found := p.table.Get(p.lastKey)
	p.table.Set(p.lastKey, p.added(pane, in))
	return !found
}

func (p *panes[I, A, O]) closeAt(end int64) {
	if p.closeWindow(end) {
		if p.Time == nil { // Only closeAll reads it, and with event time that finds no panes.
			p.next.Set(end)
		}
		p.setTimer(end + p.slide)
	} else if p.size != p.slide {
		p.next.Delete()
	}
}

// closeWindow emits one window, and reports whether the next window shares tuples with it.
func (p *panes[I, A, O]) closeWindow(end int64) (shared bool) {
	start := end - p.size
	var whole part[A]
	ended := make([]part[A], 0, 1) // ended collects the panes that no later window holds.
	if p.size == p.slide {
		whole, _ = p.table.Get(eventtime.Subkey(start))
		p.table.Delete(eventtime.Subkey(start))
		ended = append(ended, whole)
	} else {
		nextStart := eventtime.Subkey(start + p.slide)
		for key, pane := range p.table.Scan(eventtime.Subkey(start), eventtime.Subkey(end)) {
			whole = p.merged(whole, pane)
			shared = key >= nextStart
			if !shared {
				p.table.Delete(key)
				ended = append(ended, pane)
			}
		}
	}
	if whole.Count > 0 {
		p.emit(start, end, whole)
	}
	for _, pane := range ended {
		p.discard(pane)
	}
	return shared
}

// closeAll closes the windows of every key. With event time it finds none, because the end of the input has
// already fired every timer.
func (p *panes[I, A, O]) closeAll() {
	for range p.table.Keys() {
		end := int64(math.MinInt64)
		if next, found := p.next.Get(); found {
			end = p.firstEnd(next)
			p.next.Delete()
		}
		for first, found := p.firstPane(); found; first, found = p.firstPane() {
			end = max(end, p.firstEnd(first))
			p.closeWindow(end)
			end += p.slide
		}
	}
}

func (p *panes[I, A, O]) firstPane() (start int64, found bool) {
	for key := range p.table.Scan("", "") {
		place, err := strconv.ParseUint(key, 16, 64)
		return int64(place) ^ math.MinInt64, err == nil
	}
	return 0, false
}

// counted implements count windows. Its panes are ranges of each key's tuple numbers.
type counted[I, A, O any] struct{ *panes[I, A, O] }

func (c counted[I, A, O]) add(_ int64, in I) {
	n, _ := c.next.Get()
	c.addToPane(n, in)
	n++
	if n%c.slide == 0 && !c.closeWindow(n) {
		c.next.Delete() // The key has no state left, so its numbers can start again.
		return
	}
	c.next.Set(n)
}
