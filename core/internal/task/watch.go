package task

import (
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// Watch makes a tap see what the task emits from now on. A nil tap ends that. Any
// goroutine may call it.
//
// The tap reads batches as they leave, and not each emit, so a task that
// nobody watches pays nothing for each tuple.
func (t *Task) Watch(tap *Tap) {
	t.watcher.Store(tap)
	if watched := t.onWatch.Load(); watched != nil {
		(*watched)()
	}
}

// show gives the tap only the rows that go to their stream's first subscriber, so that it sees each row once.
func (t *Task) show(tap Tap, l *Link, b *tuple.Batch) {
	receiver, values := t.Plan.NodeOf(l.Task), b.Values
	for _, row := range b.Rows {
		e := receiver.In[row.Input]
		s, width := &t.streams[e.Stream], len(e.Source().Fields)
		if first := &s.routes[0]; first.input == row.Input && first.has(l.Task) && (first.kind != graph.All || l == first.links[0]) {
			tap(t, s.Stream, values[:width])
		}
		values = values[width:]
	}
}
