package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// publishedMetrics is what a task's goroutine shows to other goroutines, under runner.mu. It is
// updated once for each batch, so it adds no cost to a tuple.
type publishedMetrics struct {
	counts        task.Counts
	timedOut      int64
	lastTimeout   time.Time
	received      []int64
	latency       [figures.Buckets]int64
	pending, held int
	heldSince     time.Duration
	stateBytes    int
	watermark     int64
	partition     task.Partition
	inputLevels   []level
	keys          majority
	failure       figures.Failure

	// These are for a bolt's progress, which documents them.
	saved, committed int64 // These count the tuples executed before the last barrier, and before the last committed one.
	arrived          time.Duration
	window           int
}

func (r *runner) publish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &r.published
	p.counts = r.Counts
	p.held, p.heldSince = r.Held(), r.HeldSince()
	p.watermark, p.partition = r.Watermark, r.Slowest
	p.inputLevels = append(p.inputLevels[:0], r.inputLevels...)
	if r.Trees != nil {
		p.pending = r.Trees.Len()
	}
	if r.Keeper != nil {
		p.stateBytes = r.Keeper.Used()
	}
}

// observe records a batch that a bolt has executed. took is the time in the bolt's own code.
func (b *bolt) observe(in *inlink, batch *tuple.Batch, took time.Duration) {
	rows := int64(len(batch.Rows))
	b.mu.Lock()
	defer b.mu.Unlock()
	p := &b.published
	p.counts, p.arrived, p.window = b.Counts, batch.Arrived, batch.Window
	p.latency[figures.BucketOf(took/time.Duration(rows))] += rows
	input := in.input
	if input >= 0 {
		p.received[input] += rows
	} else {
		for _, row := range batch.Rows {
			input = int(row.Input)
			p.received[input]++
		}
	}
	// A guest's row has a key only if the guest has filled one in.
	if e, hash := b.Node.In[input], batch.Rows[rows-1].Hash; len(e.Keys) > 0 && (b.Node.Guest == nil || hash != 0) {
		if e.Grouping.Kind == graph.PartialKey {
			hash = tuple.InGroup(hash, 0) // The two hashes of a key differ only in their key group.
		}
		p.keys.sample(hash, batch.Values[len(batch.Values)-len(e.Source().Fields):], e.Keys)
	}
}

// onlyInput returns the input by which a task's tuples reach n, or -1 if there are several.
func onlyInput(n, sender *graph.Node) int {
	from := func(e *graph.Edge) bool { return e.From == sender }
	first := slices.IndexFunc(n.In, from)
	if slices.ContainsFunc(n.In[first+1:], from) {
		return -1
	}
	return first
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Figures returns the metrics of this worker's tasks.
func (r *Run) Figures() figures.Worker {
	r.mu.Lock()
	w := figures.Worker{At: time.Now(), Timeout: r.plan.Settings.Timeout, Checkpoint: r.lastCommit, Rollbacks: r.rollbacks, Failure: r.failure}
	attempts := []*attempt{r.lasting.current, r.transient.current}
	r.mu.Unlock()
	w.Checkpoint.ID = r.committed.Load()
	r.addHealth(&w, attempts[0], attempts[1])
	for _, a := range attempts {
		if a == nil {
			continue
		}
		for id, t := range a.runners {
			f := t.metrics()
			if b := a.bolts[id]; b != nil && !b.Node.Chained {
				f.Queued, f.Fill = b.Inbox.Backlog(b.meter.Window())
			}
			w.Tasks = append(w.Tasks, f)
		}
	}
	slices.SortFunc(w.Tasks, func(a, b figures.Task) int { return a.ID - b.ID })
	return w
}

func (r *runner) metrics() figures.Task {
	watch := &r.Inbox.Stopwatch
	f := figures.Task{ID: r.ID, Component: r.Node.ID, Spout: r.Node.Spout, Head: r.executor.runners[0].Node.ID, Metrics: r.Metrics.Read()}
	for _, e := range r.Node.In {
		f.Inputs = append(f.Inputs, figures.Input{
			Source: e.From.ID, Stream: e.Source().Name, Global: e.Grouping.Kind == graph.Global, All: e.Grouping.Kind == graph.All,
			Partial: e.Grouping.Kind == graph.PartialKey,
		})
	}
	f.InCall = watch.Unbroken(&r.Busy)
	f.Stateless = !r.Node.Spout && !r.Node.Keyed && r.Node.Guest == nil && r.Hooks.Timer == nil && (r.Hooks.Save == nil || r.Hooks.Stateless)
	if logged := r.LoggedError.Load(); logged != nil {
		f.LoggedError = *logged
	}
	if outage, found := r.Outages.Oldest(); found {
		f.OutageOf, f.Outage = clip(outage.Service, 200), figures.Failure{At: outage.Since, Text: clip(outage.Cause.Error(), maxFailureText)}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p, c := &r.published, r.published.counts
	f.Total = figures.Totals{
		Over: watch.Now(), Emitted: c.Emitted, Executed: c.Executed, Acked: c.Acked, Failed: c.Failed, TimedOut: p.timedOut, Rejected: c.Rejected,
		Received: slices.Clone(p.received), Busy: watch.Read(&r.Busy), Blocked: watch.Read(&r.Blocked), Latency: figures.Histogram{},
	}
	for bucket, count := range p.latency {
		if count > 0 {
			f.Total.Latency[bucket] = count
		}
	}
	f.Pending, f.Held = p.pending, p.held
	f.StateBytes = int64(p.stateBytes)
	f.HotKey = p.keys.hotKey()
	f.Failure = p.failure
	f.LastTimeout = p.lastTimeout
	if p.held > 0 {
		f.HeldFor = f.Total.Over - p.heldSince
	}
	f.Watermark = eventTime(p.watermark)
	for i, l := range p.inputLevels {
		f.Inputs[i].Watermark, f.Inputs[i].Awaited = eventTime(l.watermark), l.open && r.Node.In[i].Awaited
	}
	if p.partition.Name != "" {
		f.Partition = figures.Partition{Name: clip(p.partition.Name, 200), Newest: eventTime(p.partition.Newest), Front: eventTime(p.partition.Front)}
		f.Partition.Awaited = r.Node.Awaited()
	}
	return f
}

func eventTime(nanos int64) time.Time {
	if nanos == task.NoWatermark || nanos == task.EndOfTime {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}
