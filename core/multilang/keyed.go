package multilang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/core/multilang/internal/protocol"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
	"github.com/gust-stream/gust/core/spec"
)

var errLongKey = fmt.Errorf("its key is longer than %d bytes", tuple.MaxKeyBytes)

// A keyed bolt gives its child tuples, timers and ticks as calls, many at a time, and
// applies what each ack has changed to the task's state. See [protocol.Keyed].
//
// A tuple is held until its ack, which keeps barriers and watermarks behind it. Nothing holds them
// back for a timer or a tick, so the bolt waits for those calls before the engine goes on.
type keyed struct {
	*child
	outputs  outputs
	names    []string
	states   map[string]*core.State[core.Value]
	global   map[[2]string]bool    // global has the inputs whose key has no fields, by source and stream.
	protocol *protocol.Keyed[call] // protocol is replaced for each new process.
	greeting *wire.Keyed           // greeting is the first process's answer to the handshake.

	anchor      [1]*core.Held // anchor is a field so that an emit does not allocate it.
	waitsForAll bool          // waitsForAll says that catchUp is waiting, so the child's replies must be read at once.
	failure     error         // failure is the error of a timer or a tick, until a hook returns it.
	lostTimers  []keyTimer    // lostTimers are the timers that a lost child had not finished.
	lastLoss    error
	query       *query // query is the query that waits for its answer, if any.
}

// A call is a tuple or a timer. If it has neither, it is a tick.
type call struct {
	tuple   *core.Held
	timer   *core.Timer
	emitted bool
}

func openKeyed(t *core.Task, command Command, names []string) (core.Bolt, error) {
	b := &keyed{names: names, states: map[string]*core.State[core.Value]{}, global: map[[2]string]bool{}}
	for _, name := range names {
		b.states[name] = core.OpenState(t, core.StateSpec[core.Value]{Name: name})
	}
	if t.Checking() {
		return core.Bolt{}, nil
	}
	var err error
	b.child, err = newChild(t, command, role{keyed: true})
	if err != nil {
		return core.Bolt{}, err
	}
	for _, sub := range b.layout.Subscriptions {
		if sub.Bolt == t.Component() && spec.Kind(sub.Grouping) == spec.Global {
			b.global[[2]string{sub.Source, sub.Stream}] = true
		}
	}
	b.outputs = openOutputs(t, b.layout)
	b.handshake["keyed"] = object{"version": int64(wire.KeyedVersion), "states": list(names)}
	b.begin()
	if err := b.open(b); err != nil {
		return core.Bolt{}, err
	}
	return b.hooks()
}

// hooks returns the bolt's hooks. Which ones it has depends on the child's answer to the handshake.
func (b *keyed) hooks() (core.Bolt, error) {
	b.greeting = b.current.greeting.Keyed
	if err := b.checkGreeting(b.greeting); err != nil {
		return core.Bolt{}, errors.Join(fmt.Errorf("the child %s %w", b.name(), err), b.close())
	}
	for _, name := range b.greeting.Queries {
		core.Serve(b.task, name, func(args core.Value) (core.Value, error) { return b.ask(name, args) })
	}
	hooks := core.Bolt{Execute: b.execute, Tick: b.onTick, Close: b.close}
	if b.greeting.Timers {
		hooks.Timer, hooks.CatchUp = b.onTimer, b.catchUp
	}
	return hooks, nil
}

func (b *keyed) checkGreeting(greeting *wire.Keyed) error {
	switch {
	case greeting == nil:
		return errors.New("does not use the state that its bolt declares: in Python, derive it from gust.KeyedBolt")
	case greeting.Version != wire.KeyedVersion:
		return fmt.Errorf("speaks version %d of the protocol for state, and this Gust speaks version %d", greeting.Version, wire.KeyedVersion)
	}
	for _, name := range greeting.Queries {
		if slices.Contains(b.names, name) {
			return fmt.Errorf("has a query named %q, which is also the name of a state", name)
		}
	}
	return nil
}

func (b *keyed) begin() {
	b.protocol = protocol.NewKeyed[call](b.names, b.load, protocol.Limits{OpenCalls: b.maxPending, CacheBytes: b.cacheBytes}, time.Now)
}

// load reads a key's values. It must set the key in scope, because applying an ack changes that key.
func (b *keyed) load(key protocol.Key) (values []wire.Change) {
	b.task.SetKey(key.Values)
	for _, name := range b.names {
		if value, found := b.states[name].Get(); found {
			values = append(values, wire.Change{State: name, Value: value})
		}
	}
	return values
}

// newKey identifies a key as the engine does, so that 3 and 3.0 are one key in any language.
func newKey(values core.Values) (*protocol.Key, error) {
	text, lone := "", false
	if len(values) == 1 {
		text, lone = tuple.LoneKey(values[0])
	}
	if !lone {
		text = tuple.KeyOf(values).Text
	}
	if len(text) > tuple.MaxKeyBytes {
		return nil, errLongKey
	}
	return &protocol.Key{Text: text, Values: values}, nil
}

func (b *keyed) execute(t *core.Tuple) (err error) {
	var key *protocol.Key
	if values := b.task.Key(); values != nil || b.global[[2]string{t.Source(), t.Stream()}] {
		if key, err = newKey(values); err != nil {
			return core.Reject(err)
		}
	}
	held := b.task.Hold()
	// If the task is stopping, the tuple is neither acked nor failed, and lets no barrier pass.
	if b.awaitRoom() == nil {
		b.call(call{tuple: held}, wire.Input{Source: t.Source(), Stream: t.Stream(), Task: t.SourceTask(), Values: t.Values()}, key)
	}
	return nil
}

func (b *keyed) onTick(time.Time) error {
	if !b.ready {
		return nil
	}
	b.call(call{}, systemInput("__tick"), nil)
	return b.catchUp()
}

func systemInput(stream string, values ...any) wire.Input {
	in := wire.Input{Source: "__system", Stream: stream, Task: -1}
	for _, v := range values {
		value, _ := core.ValueOf(v) // The callers pass only scalars and Values.
		in.Values = append(in.Values, value)
	}
	return in
}

func (b *keyed) call(c call, in wire.Input, key *protocol.Key) {
	b.protocol.Send(c, in, key, b.task.Watermark())
	b.flush()
}

// awaitRoom waits while the child is behind or restarting, which slows the spout.
func (b *keyed) awaitRoom() error {
	if b.ready && !b.protocol.Full() {
		return nil
	}
	return b.awaitUntil(func() bool { return b.ready && b.protocol.HalfEmpty() })
}

// awaitUntil handles the child's messages until done returns true. It fails if the task is stopping or rolling back.
func (b *keyed) awaitUntil(done func() bool) error {
	for b.current != nil || !b.rollsBack {
		if done() {
			return nil
		}
		b.flush()
		if err := b.await(); err != nil {
			return err
		}
	}
	return b.lastLoss
}

func (b *keyed) hear(m *wire.Message) error {
	switch m.Command {
	case wire.Hello:
		return b.checkGreeting(m.Keyed)
	case wire.Emit:
		return b.emit(m)
	case wire.Ack, wire.Fail:
		return b.settle(m)
	case wire.Answer:
		return b.takeAnswer(m)
	}
	return nil
}

func (b *keyed) emit(m *wire.Message) error {
	c := b.protocol.Current()
	switch {
	case c == nil:
		return errors.New("emitted while it had no tuple, timer or tick")
	case m.NeedTasks:
		return errors.New("emitted without need_task_ids set to false, which a keyed bolt must not do")
	}
	c.emitted = true
	delivery := core.Delivery{Unanchored: c.tuple == nil}
	if c.tuple != nil {
		b.anchor[0] = c.tuple
		delivery.Anchors = b.anchor[:]
	}
	_, err := b.outputs.emit(m, delivery)
	return err
}

func (b *keyed) settle(m *wire.Message) error {
	if len(m.Timers) > 0 && !b.greeting.Timers {
		return errors.New("set a timer, but its handshake said that it handles none")
	}
	c, key, err := b.protocol.Settle(m)
	if err != nil {
		return err
	}
	if m.Command == wire.Fail {
		b.fail(c, failureOf(m, c.emitted))
		return nil
	}
	b.progressed()
	b.apply(key, m)
	if c.tuple != nil {
		c.tuple.Ack()
	}
	return nil
}

// failureOf returns the cause of a child's fail.
func failureOf(m *wire.Message, emitted bool) error {
	cause := errors.New(cmp.Or(m.Text, "the child rejected it"))
	switch {
	case m.Reject && emitted:
		return core.Reject(cause)
	case m.Reject:
		return core.Reject(task.Undone{Err: cause})
	case m.Text == "":
		return errors.New("the child failed it")
	default:
		return fmt.Errorf("the child failed it: %w", cause)
	}
}

func (b *keyed) fail(c call, cause error) {
	switch {
	case c.tuple != nil:
		c.tuple.Fail(cause)
	case b.failure != nil: // The first failure is the one to report.
	case c.timer != nil:
		b.failure = fmt.Errorf("timer %.200q at %v: %w", c.timer.Tag, c.timer.At, cause)
	default:
		b.failure = fmt.Errorf("tick: %w", cause)
	}
}

func (b *keyed) apply(key core.Values, m *wire.Message) {
	if len(m.Changes)+len(m.Timers) == 0 {
		return
	}
	b.task.SetKey(key)
	for _, change := range m.Changes {
		state := b.states[change.State]
		if change.Deleted {
			state.Delete()
		} else {
			state.Set(change.Value)
		}
	}
	for _, change := range m.Timers {
		if change.Cancel {
			b.task.CancelTimer(change.Timer)
		} else {
			b.task.SetTimer(change.Timer)
		}
	}
}

// pulse needs no heartbeats, since the child settles every call before it reads the next.
func (b *keyed) pulse() string {
	b.protocol.Pulse()
	switch {
	case b.protocol.Open() > 0:
		return "ack or fail"
	case b.query != nil:
		return "answer to a query"
	}
	return ""
}

// lost fails a lost child's tuples, ticks and query, and keeps its timers in lostTimers.
// It changes no state, since a query may be running.
func (b *keyed) lost(cause error) {
	b.lastLoss = cause
	b.protocol.Abandon(func(c call, key core.Values) {
		if c.timer != nil {
			b.lostTimers = append(b.lostTimers, keyTimer{key, *c.timer})
		} else {
			b.fail(c, cause)
		}
	})
	if b.query != nil {
		b.query.finish(core.Value{}, errLostInQuery)
	}
	b.begin()
}

func (b *keyed) flush() {
	b.send(&b.protocol.Out)
	if b.ready {
		b.current.busy.Store(b.protocol.Open() >= busyBacklog && !b.waitsForAll && !b.querying)
	}
}
