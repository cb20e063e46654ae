package engine

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core/internal/task"
)

// build makes this worker's tasks and the links to and from them.
func (a *attempt) build() (err error) {
	if a.pins, err = a.stores.restored.pins(a.run.plan); err != nil {
		return task.Fatal{Err: err}
	}
	if err := a.clearDropped(); err != nil {
		return err
	}
	keyedTasks, worker := 0, &task.Worker{Port: a.run.place.port(), Logger: a.run.logger}
	for _, n := range a.part.nodes {
		worker.Tasks = append(worker.Tasks, a.run.place.localTasks(n)...)
		if n.Spout {
			a.spoutTasks = append(a.spoutTasks, n.TaskIDs()...)
		} else if n.Keyed {
			keyedTasks += len(a.run.place.localTasks(n))
		}
	}
	a.spoutTasks = append(a.spoutTasks, task.NoSpout)
	for _, n := range a.part.nodes {
		config := task.Config{
			Plan: a.run.plan, Node: n, Spouts: a.spoutTasks, Host: a, Context: a.ctx, Tap: a.run.options.Tap, Worker: worker,
			Checkpointed: a.stores.checkpointed(), Reopened: a.reopened, Pins: a.pins,
		}
		for _, id := range a.run.place.localTasks(n) {
			config.ID, config.Index = id, id-n.FirstTask
			config.Restored, config.SealedBy = a.stores.restored.positions[id], a.stores.restored.sealedBy(n, config.Index)
			r := a.addTask(config)
			if !n.Keyed {
				continue
			}
			if err := a.addState(r, a.run.plan.Settings.CacheBytes/keyedTasks); err != nil {
				return r.Failure(err)
			}
		}
	}
	for _, n := range a.part.nodes {
		for _, id := range n.TaskIDs() {
			if r := a.runners[id]; r == nil {
				a.linkFrom(n, id)
			} else if err := r.Guard(func() error { a.wire(r); return nil }); err != nil {
				return r.Failure(err) // The error comes from a custom grouping.
			}
		}
	}
	a.running.start(len(a.runners))
	a.stores.restored.pending = nil // The spouts now have the pending tuples, and free them after the replay.
	close(a.built)
	return nil
}

func (a *attempt) addTask(c task.Config) *runner {
	n := c.Node
	var producer *runner
	x := &executor{inbox: task.NewInbox()}
	if n.Chained {
		producer = a.runners[n.In[0].From.FirstTask+c.Index]
		x = producer.executor
	} else {
		a.executors = append(a.executors, x)
	}
	c.Inbox = x.inbox
	c.Logger = a.run.logger.With("component", n.ID, "task", c.ID)
	r := &runner{
		Task: task.New(c), attempt: a, executor: x, restored: a.stores.restored.task(n, c.Index),
		failureLog: rate.Sometimes{First: 5, Interval: 10 * time.Second}, rejectionLog: rate.Sometimes{First: 5, Interval: 10 * time.Second},
	}
	r.published.watermark = task.NoWatermark
	r.letters.runner = r
	a.runners[c.ID] = r
	x.runners = append(x.runners, r)
	if n.Spout {
		r.Logger = slog.New(errorRecorder{r.Logger.Handler(), r})
		r.restored.Pending = a.stores.restored.pending[c.ID]
		x.spout = newSpout(r)
		a.spouts[c.ID] = x.spout
		return r
	}
	b := newBolt(r)
	b.producer = producer
	if !n.Transient {
		a.run.limits.apply(b)
	}
	a.bolts[c.ID] = b
	x.bolts = append(x.bolts, b)
	return r
}

// wire gives a task one link to each task that it can reach, shared by all the
// streams between the two, so that order holds across streams.
func (a *attempt) wire(r *runner) {
	links := map[int]*task.Link{}
	for _, e := range r.Node.Out {
		targets := e.To.TaskIDs()
		if e.To.Chained {
			targets = targets[r.Index : r.Index+1]
		}
		route := make([]*task.Link, len(targets))
		for i, id := range targets {
			if b := a.bolts[id]; links[id] == nil && b != nil {
				links[id] = b.connect(r.ID)
			} else if links[id] == nil {
				links[id] = a.linkTo(r, id)
			}
			route[i] = links[id]
		}
		r.Subscribe(e, route)
	}
}
