package multilang

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/process"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

const (
	firstRestartWait = 20 * time.Millisecond
	lastRestartWait  = 5 * time.Second
	// steadyAfter is how long a child must run before the wait between restarts is reset.
	steadyAfter = 10 * time.Second
	// After longSilence with no answer, the task reports an outage of the service childOutage.
	longSilence = 8 * time.Second
	childOutage = "its child process"
	// stderrInFailure is how many bytes of a lost child's standard error go into each of its tuples' failures.
	stderrInFailure = 1024
)

// A handler is a spout's or a bolt's side of the conversation with a child.
type handler interface {
	// hear handles the child's next message. An error ends that child.
	hear(m *wire.Message) error
	// pulse is called about once a second, with or without a child. It returns the
	// answer that the child owes, if any.
	pulse() (owed string)
	// lost reports that the child has gone. It is called after all the child's messages are handled.
	lost(cause error)
	// flush sends what is due to the child.
	flush()
}

// A child keeps one task's process running, and passes its messages to the handler.
//
// The method attend does all the work, on the task's goroutine: as a posted call, or from a
// hook that waits. It counts the child's silence in pulses, and missed pulses do not add up.
// So time in which the task was blocked, or the worker was frozen, does not count against
// the process, which may have been waiting for the task.
type child struct {
	settings
	task      *core.Task
	layout    core.Layout
	command   process.Command
	handshake object
	handler   handler
	period    time.Duration // period is the time between pulses.

	current *listener // current is nil while there is no process.
	ready   bool      // ready says that the process has answered the handshake.
	age     time.Duration
	silence time.Duration
	wait    time.Duration // wait is the delay before the next restart.

	// A query can neither emit nor change state. While one waits for the child,
	// all messages but its answer are postponed.
	querying  bool
	postponed []wire.Message

	wake                    chan struct{}
	posted, pulsed, overdue atomic.Bool
	stopPulse               context.CancelFunc
}

// newChild returns a child that has not started. It completes role from the task's layout.
func newChild(t *core.Task, command Command, role role) (*child, error) {
	layout := t.Layout()
	role.transient = layout.Transient
	for _, sub := range layout.Subscriptions {
		if sub.Bolt == t.Component() {
			role.addInput(sub.Grouping)
		}
	}
	s, err := readSettings(layout.Config, role)
	if err != nil {
		return nil, core.Fatal(err)
	}
	if index, _ := t.Index(); index == 0 && s.warning != "" && !t.Reopened() {
		t.Logger().Info(s.warning)
	}
	return &child{
		settings: s, task: t, layout: layout, command: command.with(s.environment), handshake: handshake(t, layout),
		period: max(time.Millisecond, min(time.Second, s.timeout/4, s.messageTimeout/4)), wait: firstRestartWait, wake: make(chan struct{}, 1),
	}, nil
}

// open starts the first process, and waits until it has answered the handshake.
func (c *child) open(s handler) error {
	c.handler = s
	if err := c.launch(); err != nil {
		return err
	}
	if err := c.awaitGreeting(); err != nil {
		stderr, err := c.discard(err)
		if stderr != "" {
			err = withStderr(err, stderr)
		}
		return err
	}
	ctx, stop := context.WithCancel(c.task.Context())
	c.stopPulse = stop
	go c.beat(ctx)
	return nil
}

func withStderr(err error, stderr string) error {
	return fmt.Errorf("%w; its standard error ends:\n%s", withException(err, stderr), stderr)
}

func withException(err error, stderr string) error {
	if exception := exceptionIn(stderr); exception != "" {
		return fmt.Errorf("%w with %s", err, exception)
	}
	return err
}

func (c *child) awaitGreeting() error {
	l := c.current
	select {
	case <-l.greeted:
	case <-l.ended:
	case <-time.After(c.startTimeout):
		return c.noGreeting()
	case <-c.task.Context().Done():
		return errors.New("was stopped as it started")
	}
	select {
	case <-l.greeted:
		return nil
	default:
		return (<-l.batches).end
	}
}

func (c *child) noGreeting() error {
	return fmt.Errorf("did not answer the multilang handshake within %v (%s)", c.startTimeout, StartTimeout)
}

func (c *child) launch() error {
	logger := c.task.Logger()
	p, err := process.Start(c.command, func(line string) { logger.Info("child printed", "stderr", line) })
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", c.name(), err)
	}
	logger.Info("child started", "pid", p.PID)
	c.handshake["pidDir"] = p.Dir
	p.Send(wire.AppendMessage(nil, c.handshake))
	c.current = listen(p, logger, c.notify, c.task.Gauge)
	c.age, c.silence = 0, 0
	return nil
}

func (c *child) name() string { return fmt.Sprintf("%.200q", strings.Join(c.command.Args, " ")) }

func (c *child) beat(ctx context.Context) {
	ticker := time.NewTicker(c.period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.pulsed.Store(true)
			c.notify()
		case <-ctx.Done():
			return
		}
	}
}

// notify schedules a call of attend. Any goroutine may call it.
func (c *child) notify() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
	if !c.posted.Swap(true) {
		c.task.Post(func() error {
			c.posted.Store(false)
			c.attend()
			return nil
		})
	}
}

// await waits until there is something to do, and then calls attend. It is for use within a hook.
func (c *child) await() error {
	select {
	case <-c.wake:
		c.attend()
		return nil
	case <-c.task.Context().Done():
		return context.Cause(c.task.Context())
	}
}

func (c *child) attend() {
	var err error
	pulsed := c.pulsed.Swap(false)
	if c.overdue.Swap(false) {
		err = c.launch()
	}
	if c.current != nil {
		err = c.hearAll()
	}
	if err == nil && pulsed {
		err = c.pulse()
	}
	if err != nil {
		c.lose(err)
	}
	c.handler.flush()
}

// hearAll handles only the messages that are queued now, so that a child that writes a lot cannot block the task.
func (c *child) hearAll() error {
	for !c.querying && len(c.postponed) > 0 {
		m := &c.postponed[0]
		c.postponed = c.postponed[1:]
		if err := c.handler.hear(m); err != nil {
			return err
		}
	}
	for range len(c.current.batches) {
		n := <-c.current.batches
		for i := range n.messages {
			c.ready, c.silence = true, 0
			if m := &n.messages[i]; c.querying && m.Command != wire.Answer {
				c.postponed = append(c.postponed, *m)
			} else if err := c.handler.hear(m); err != nil {
				return err
			}
		}
		if n.end != nil {
			return n.end
		}
	}
	return nil
}

func (c *child) pulse() error {
	owed := c.handler.pulse()
	c.age += c.period
	if c.age >= steadyAfter && c.ready {
		c.progressed()
	}
	if !c.ready {
		if c.current != nil && c.age > c.startTimeout {
			return c.noGreeting()
		}
		return nil
	}
	c.silence += c.period
	if c.current.spoke.Swap(false) || owed == "" {
		c.silence = 0
	}
	var outage error
	if c.silence >= longSilence {
		outage = fmt.Errorf("%s has been silent for %v, with no %s", c.name(), c.silence, owed)
	}
	c.task.SetOutage(childOutage, outage)
	if c.silence > c.timeout {
		return fmt.Errorf("was killed after %v of silence (%s), with no %s", c.timeout, Timeout, owed)
	}
	return nil
}

// progressed resets the wait between restarts, because the child has done useful work.
func (c *child) progressed() { c.wait = firstRestartWait }

// send writes a protocol's output to the child, and empties the buffer.
func (c *child) send(out *[]byte) {
	if len(*out) > 0 && c.ready {
		c.current.process.Send(*out)
	}
	*out = (*out)[:0]
}

// discard kills the process, and returns its last standard error and the whole cause.
func (c *child) discard(cause error) (stderr string, err error) {
	l := c.current
	c.current, c.ready, c.postponed = nil, false, nil
	close(l.ignored)
	status, stderr := l.process.Kill()
	if errors.Is(cause, errExited) {
		cause = fmt.Errorf("ended (%s)", status)
	}
	return stderr, fmt.Errorf("the child %s, pid %d, %w", c.name(), l.process.PID, cause)
}

func (c *child) lose(cause error) {
	var stderr string
	if c.current != nil {
		stderr, cause = c.discard(cause)
	}
	c.task.SetOutage(childOutage, nil)
	c.task.Logger().Error("lost a child", "error", withException(cause, stderr), "stderr", stderr)
	// Add the standard error to the cause, because the tuples' failures will push the log line above out of
	// the newest errors. A DRPC caller does not get it, since it may be about other calls.
	if stderr != "" && !c.rollsBack && !c.layout.Transient {
		cause = withStderr(cause, strings.ToValidUTF8(stderr[max(0, len(stderr)-stderrInFailure):], ""))
	}
	c.handler.lost(cause)
	if c.rollsBack {
		// Fail the task only after its tuples, because the first tuple's failure names the likely cause.
		c.task.Post(func() error { return cause })
		return
	}
	time.AfterFunc(c.wait, func() {
		c.overdue.Store(true)
		c.notify()
	})
	c.wait = min(2*c.wait, lastRestartWait)
}

func (c *child) close() error {
	c.stopPulse()
	if l := c.current; l != nil {
		close(l.ignored)
		l.process.Stop()
	}
	return nil
}
