package steps

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
)

// Add appends a step, and returns its bolt.
func (f *Function) Add(topology *core.Topology, step *Step) *core.Component {
	position := len(f.Steps)
	f.Steps = append(f.Steps, step)
	spec := core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		if len(f.Steps) == 1 { // The spout runs the step, and the bolt only counts the calls.
			new(mailboxes).serve(t) // Tuples that an older release has stored name this bolt's mailboxes.
			return core.Bolt{Execute: func(*core.Tuple) error { return nil }}, nil
		}
		b := f.open(t, position)
		return core.Bolt{Execute: core.Each(t, b.execute), Close: b.close}, nil
	}}
	if step.Answer == nil {
		spec.Streams = []core.Stream{{Name: core.DefaultStream, Fields: core.FieldsOf[parcel](), Direct: true}}
	}
	if position == 0 {
		return topology.Bolt(step.ID, spec).From(f.SpoutID(), core.None())
	}
	return topology.Bolt(step.ID, spec).From(f.Steps[position-1].ID, core.Direct())
}

// A bolt is one task of a step.
type bolt struct {
	function *Function
	step     *Step
	task     *core.Task
	out      *core.Out[parcel]

	// senders is how many last parcels the task expects for each call.
	senders int
	// next lists the next step's tasks.
	next []int
	// nextOne is true if only one of the next step's tasks takes part in a call.
	nextOne bool
	// leader is true if this task passes cancellations on. One task of a step does that for each call.
	leader bool

	jobs      map[int64]*job
	mailboxes mailboxes
	pool      pool
}

// A job is a task's share of one call.
type job struct {
	id       int64
	origin   int
	deadline time.Time
	readOnly bool
	asOf     int64
	attempt  int64
	input    []core.Value
	// missing is how many last parcels have yet to arrive.
	missing int
	dropped *call.Error
	// stop cancels the job. It is set while the job runs.
	stop func()
}

func (f *Function) open(t *core.Task, position int) *bolt {
	b := &bolt{function: f, step: f.Steps[position], task: t, senders: 1, jobs: map[int64]*job{}}
	index, _ := t.Index()
	b.leader = position == 0 || index == 0
	if position > 1 {
		b.senders = len(t.TasksOf(f.Steps[position-1].ID))
	}
	if position+1 < len(f.Steps) {
		next := f.Steps[position+1]
		b.out = core.Output[parcel](t, core.DefaultStream)
		b.next = t.TasksOf(next.ID)
		b.nextOne = next.Answer != nil
	}
	b.mailboxes.serve(t)
	return b
}

func (b *bolt) close() error {
	b.pool.close()
	return nil
}

func (b *bolt) execute(p parcel) error {
	j := b.jobs[p.Call]
	if p.Kind == cancel {
		return b.cancel(p.Call, j)
	}
	if j == nil {
		j = &job{id: p.Call, origin: p.Origin, deadline: time.Now().Add(p.Timeout), readOnly: p.ReadOnly, missing: b.senders}
		b.jobs[j.id] = j
	}
	j.asOf, j.attempt = earlier(j.asOf, p.AsOf), max(j.attempt, p.Attempt)
	if p.Kind == dropped {
		j.drop(p.Failure)
	}
	if j.dropped == nil && !p.Items.IsNull() {
		j.input = append(j.input, p.Items)
	}
	if p.Kind != more {
		j.missing--
	}
	if j.missing == 0 {
		b.start(j, p.Args)
	}
	return nil
}

func (j *job) drop(cause *call.Error) {
	j.dropped, j.input = cmp.Or(j.dropped, cause), nil
	if j.stop != nil {
		j.stop()
	}
}

func (b *bolt) cancel(id int64, j *job) error {
	if j != nil {
		j.drop(call.TimedOut()) // No caller will see this error.
	}
	if !b.leader {
		return nil
	}
	var failures error
	for _, receiver := range b.receivers(id) {
		failures = errors.Join(failures, b.send(receiver, parcel{Call: id, Kind: cancel}))
	}
	return failures
}

func (b *bolt) receivers(id int64) []int {
	if b.nextOne {
		i := (id >> 1) % int64(len(b.next)) // Ids are odd, so the lowest bit is dropped.
		return b.next[i : i+1]
	}
	return b.next
}

// start runs a job on its own goroutine, so that a slow query blocks no other call.
func (b *bolt) start(j *job, args string) {
	if j.dropped != nil {
		b.conclude(j, 0, 0, outcome{failure: j.dropped})
		return
	}
	ctx := &lazyContext{parent: b.task.Context(), deadline: j.deadline}
	j.stop = ctx.cancel
	c, input := &Call{Context: ctx, Args: args, bolt: b, readOnly: j.readOnly}, j.input
	c.asOf.Store(j.asOf)
	c.attempt.Store(j.attempt)
	j.input = nil
	b.pool.run(func() {
		b.run(c, input, len(b.receivers(j.id)), func(o outcome) {
			b.conclude(j, c.asOf.Load(), c.attempt.Load(), o)
			ctx.cancel()
		})
	})
}

// run does the step's work, and passes the outcome to report. It does so even if the step ends its goroutine, as a
// test's Fatal does.
func (b *bolt) run(c *Call, input []core.Value, receivers int, report func(outcome)) {
	done := outcome{failure: errExited}
	defer func() { report(done) }()
	done = b.work(c, input, receivers)
}

var errExited = call.Errorf(call.Failed, "a step ended its goroutine")

type outcome struct {
	parcels [][]core.Value // parcels has the items for each receiving task.
	result  string
	failure *call.Error
}

func (o outcome) reply(id, asOf, attempt int64) reply {
	return reply{Call: id, Result: o.result, AsOf: asOf, Attempt: attempt, Failure: o.failure}.bounded()
}

func (b *bolt) work(c *Call, input []core.Value, receivers int) (o outcome) {
	err := c.Err()
	defer func() {
		if p := recover(); p != nil {
			b.task.Logger().Error("a function panicked", "function", b.function.Name, "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", p)
		}
		switch {
		case c.refusal.Load() != nil:
			o = outcome{failure: c.refusal.Load()}
		case err == nil:
		case b.task.Context().Err() != nil:
			o = outcome{failure: call.Errorf(call.Interrupted, "the topology stopped during the call")}
		case ended(c):
			o = outcome{failure: call.TimedOut()}
		default:
			o = outcome{failure: call.From(b.step.ID, err)}
		}
	}()
	switch {
	case err != nil: // The call ended before this step began.
	case b.step.Answer != nil:
		o.result, err = b.step.Answer(c, input)
	default:
		o.parcels, err = b.step.Work(c, input, receivers)
	}
	return o
}

// conclude reports a job's outcome, and may run on any goroutine. A failure goes straight to the spout, since
// the last step would have to wait for this step's other tasks.
func (b *bolt) conclude(j *job, asOf, attempt int64, o outcome) {
	if b.step.Answer != nil || o.failure != nil && o.failure.Kind != call.Timeout {
		r := o.reply(j.id, asOf, attempt)
		r.Early = b.step.Answer == nil
		_ = b.task.Tell(j.origin, replyName, r) // A reply always converts to a value.
	}
	b.task.Post(func() (failures error) {
		delete(b.jobs, j.id)
		head := parcel{Call: j.id, Origin: j.origin, Kind: last, Timeout: time.Until(j.deadline), AsOf: asOf, Attempt: attempt, ReadOnly: j.readOnly}
		for i, receiver := range b.receivers(j.id) {
			var items []core.Value
			head.Failure = cmp.Or(o.failure, j.dropped)
			if head.Failure != nil {
				head.Kind = dropped
			} else {
				items = o.parcels[i]
			}
			if err := b.sendAll(receiver, head, items); err != nil { // The receiver still needs a last parcel.
				failed := head
				failed.Kind, failed.Failure = dropped, call.From(b.step.ID, err)
				failures = errors.Join(failures, b.send(receiver, failed))
			}
		}
		return failures
	})
}

// sendAll sends a parcel for each item, or one empty parcel. Only the last parcel has head's kind.
func (b *bolt) sendAll(receiver int, head parcel, items []core.Value) error {
	for len(items) > 1 {
		p := head
		p.Kind, p.Items = more, items[0]
		items = items[1:]
		if err := b.send(receiver, p); err != nil {
			return err
		}
	}
	if len(items) == 1 {
		head.Items = items[0]
	}
	return b.send(receiver, head)
}

func (b *bolt) send(receiver int, p parcel) error {
	_, err := b.out.Send(p, core.Delivery{Task: receiver})
	return err
}
