package guest

import (
	"time"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// samplePeriod is the least time between two samples of a key. The samples serve to find a hot key.
const samplePeriod = 2 * time.Millisecond

type bolt struct {
	proxy
	inputs    []boltInput
	sampledAt time.Duration
	unticked  bool // unticked says that the bolt has had input since its last tick.
}

type boltInput struct {
	width  int
	opaque bool
}

func openBolt(t *task.Task) (task.Hooks, error) {
	b := new(bolt)
	for _, e := range t.Node.In {
		b.inputs = append(b.inputs, boltInput{len(e.Source().Fields), opaque(e)})
	}
	if err := b.open(t, b.takeWaiting); err != nil {
		return task.Hooks{}, err
	}
	hooks := task.Hooks{Batches: b.execute, Tick: b.tick, Close: b.close, Lingers: b.lingers}
	if t.Node.Keyed {
		hooks.Save, hooks.Committed = b.state.save, b.committed
	}
	return hooks, nil
}

// takeWaiting applies what the bolt's own threads have emitted and acked, such as a window's timer.
func (b *bolt) takeWaiting() error {
	if b.reconnect(false) {
		b.run(beginFrame(b.buffer, frameSync))
	}
	return nil
}

func (b *bolt) take(f frame) {
	b.Inbox.Pulse.Beat()
	b.begin(&f)
	b.apply(&f, false)
	if f.kind != frameDone {
		b.Flush() // The rest of the answer may take a long time.
	}
}

// run makes one call. Changes of state count only if it completes, so that a commit is never half stored.
func (b *bolt) run(request []byte) (completed bool) {
	for len(b.link.early) > 0 {
		f, _ := b.link.next()
		b.take(f)
	}
	completed = b.link.call(request, b.take)
	if completed {
		b.state.commit()
	}
	return completed
}

func (b *bolt) tick() error {
	if b.reconnect(false) {
		b.unticked = false
		b.run(beginFrame(b.buffer, frameTick))
	}
	return nil
}

// lingers reports whether the bolt may still have work that no tree waits for. It may be a
// ShellBolt or a window, or it may write what it has gathered at its next tick.
func (b *bolt) lingers() bool {
	tick := b.Node.Settings.Tick
	return b.link.alive() && (b.unsettled || b.unticked && 0 < tick && tick < b.Plan.Settings.Timeout)
}

// awaitJVM waits while there is no JVM, which is what slows the spouts. That time is not
// the bolt's work, or a JVM that keeps failing would look like a bottleneck.
func (b *bolt) awaitJVM() bool {
	if b.link.alive() {
		return true
	}
	watch := &b.Inbox.Stopwatch
	account := watch.Switch(watch.Now(), nil)
	defer func() { watch.Switch(watch.Now(), account) }()
	return b.reconnect(true)
}

// execute sends batches to the JVM. If the JVM is lost during the call, the host fails the trees.
func (b *bolt) execute(batches []*tuple.Batch) error {
	if !b.awaitJVM() {
		return nil
	}
	last := batches[len(batches)-1]
	edge, now := b.Node.In[last.Rows[len(last.Rows)-1].Input], b.Inbox.Stopwatch.Now()
	sample := len(edge.Keys) > 0 && now-b.sampledAt >= samplePeriod
	b.buffer = appendBool(beginFrame(b.buffer, frameBatches), sample)
	rows := 0
	for _, batch := range batches {
		b.buffer = b.appendRows(b.buffer, batch)
		rows += len(batch.Rows)
	}
	b.key = nil
	b.unticked = true
	b.executing.Store(true)
	if !b.run(b.buffer) {
		b.Failed += int64(rows)
		return nil
	}
	b.executing.Store(false)
	if sample && len(b.key) == len(edge.Keys) {
		b.sampledAt = now
		fillKey(last, edge, b.key)
	}
	if cap(b.buffer) > 1<<20 {
		b.buffer = nil
	}
	return nil
}

func (b *bolt) appendRows(out []byte, batch *tuple.Batch) []byte {
	values, anchors := batch.Values, batch.Anchors
	for i, header := range batch.Rows {
		in, start := b.inputs[header.Input], len(out)
		row := values[:in.width]
		out = le.AppendUint16(le.AppendUint16(le.AppendUint16(out, uint16(batch.Sender)), header.Input), header.Anchors)
		out = tuple.AppendAnchors(out, anchors[:header.Anchors])
		values, anchors = values[in.width:], anchors[header.Anchors:]
		batch.Rows[i].Hash = 0 // See fillKey.
		if in.width == 0 {
			out = append(out, formEmpty)
		} else if !in.opaque {
			out = append(out, formPlain)
			for _, v := range row {
				out = tuple.Append(out, v)
			}
		} else if generation, local := tuple.AsInt(row[0]); !local {
			out = appendText(append(out, formKryo), row[0].String())
		} else if generation == b.link.generation {
			out = append(out, formLocal)
		} else {
			out = out[:start] // The row's values were in a JVM that is lost, and its trees have failed.
		}
	}
	return out
}

// fillKey writes a key and its hash into a batch's last row, where the engine looks for hot keys.
func fillKey(batch *tuple.Batch, e *graph.Edge, key []tuple.Value) {
	row := batch.Values[len(batch.Values)-len(e.Source().Fields):]
	for i, at := range e.Keys {
		row[at] = key[i]
	}
	batch.Rows[len(batch.Rows)-1].Hash = tuple.KeyOf(key).Hash
}

func (b *bolt) committed(checkpoint uint64) error {
	b.Ack(b.state.release(checkpoint))
	return nil
}
