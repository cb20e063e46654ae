package live

import (
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/connectors/file"
)

// These limit the queue. When it is full the reader stops reading, and TCP holds the server back.
const (
	queueItems = 512
	queueBytes = 8 << 20
)

// An item is a position, with at most one of a row, a commit request and an end.
type item struct {
	after     position
	row       file.Row
	committed chan struct{} // committed is closed by the spout when the position is committed.
	end       error         // end is io.EOF, or the error that ends the run.
}

func (i *item) weight() int64 { return min(int64(len(i.row.Text)), queueBytes) }

// A message is one line, event or WebSocket message.
type message struct {
	text    string
	tooLong bool    // tooLong says that text is only the start of the message.
	event   string  // event is the type of a server-sent event.
	id      *string // id is the id of a server-sent event, if it has one.
}

// put lets change advance the position, and queues the result. It waits for
// room, unless the task is ending.
func (r *reader) put(change func(p *progress) item) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	next := change(&r.progress)
	if heard := r.heard.Load(); heard != 0 {
		r.progress.Heard = time.Unix(0, heard).UTC()
	}
	next.after = r.progress.position
	if r.room.Acquire(r.ctx, next.weight()) != nil {
		return
	}
	select {
	case r.queue <- next:
		r.wake()
	case <-r.ctx.Done():
	}
}

// take returns the next item, if there is one. The spout calls it, so it never waits.
func (r *reader) take() (item, bool) {
	select {
	case next := <-r.queue:
		r.room.Release(next.weight())
		return next, true
	default:
		return item{}, false
	}
}

// update changes the position without a row.
func (r *reader) update(change func(p *progress)) {
	r.put(func(p *progress) item {
		change(p)
		return item{}
	})
}

// offer makes a row of a message, if change says so.
func (r *reader) offer(m message, change func(p *progress) (wanted bool)) {
	r.put(func(p *progress) item {
		if !change(p) {
			return item{}
		}
		p.Rows++
		row := file.Row{Source: r.address.name, Line: p.Rows, Text: m.text}
		if m.tooLong {
			row.Text, row.Fault = "", "the message is longer than the limit of 1 MiB"
		}
		return item{row: row}
	})
}

// commit changes the position, and returns when a checkpoint holds it.
func (r *reader) commit(change func(p *progress)) {
	committed := make(chan struct{})
	r.put(func(p *progress) item {
		change(p)
		return item{committed: committed}
	})
	select {
	case <-committed:
	case <-r.ctx.Done():
	}
}

// position returns the position after all that is queued.
func (r *reader) position() position {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.progress.position
}

// addGap records a gap. Call it only from a change function, such as the one that update takes.
func (r *reader) addGap(p *progress, from, to time.Time, cause string) {
	gap := api.Gap{From: from.UTC().Truncate(time.Millisecond), To: to.UTC().Truncate(time.Millisecond), Cause: cause}
	p.Gaps = withGap(p.Gaps, gap)
	r.gaps.Add(1)
	r.log.Warn("the feed has a gap", "from", gap.From, "to", gap.To, "cause", cause)
}

// withGap returns a copy of gaps with one more. To make room it drops the oldest
// routine gap, so that those cannot push out the gaps in which posts are missing.
func withGap(gaps []api.Gap, gap api.Gap) []api.Gap {
	gaps = slices.Clone(gaps)
	if len(gaps) >= maxGaps {
		i := max(0, slices.IndexFunc(gaps, func(g api.Gap) bool { return g.Cause == routineCause }))
		gaps = slices.Delete(gaps, i, i+1)
	}
	return append(gaps, gap)
}
