package redis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	goredis "github.com/redis/go-redis/v9"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/async"
)

// A transaction ends at either of these limits, so that it does not block Redis's other clients for long.
const (
	batchTuples = 500
	batchBytes  = 4 << 20
)

// Sink returns a bolt that writes each tuple to its key, in the order of arrival. A tuple is acked once Redis
// has confirmed it. So under either guarantee it may be written again, and a List, a Stream or a Channel then
// has it twice. It is lost only if Redis loses it.
func Sink(keys Keys, config SinkConfig) core.BoltSpec {
	single := slices.DeleteFunc([]string{config.Value, config.Score}, func(name string) bool { return name == "" })
	return core.BoltSpec{Reads: async.Reads(keys.Fields(), config.Fields, single), Open: func(t *core.Task) (core.Bolt, error) {
		if err := config.Validate(); err != nil {
			return core.Bolt{}, core.Fatal(fmt.Errorf("redis: %w", err))
		}
		s, err := openSession(t, keys, defaultTimeout)
		if err != nil {
			return core.Bolt{}, err
		}
		w := &writer{session: s, task: t, keys: keys, config: config, metrics: async.OpenMetrics(t, "sink"), queue: make(chan *core.Held, batchTuples)}
		s.running.Go(w.run)
		return core.Bolt{Execute: w.execute, Close: s.close}, nil
	}}
}

// A writer sends all tuples that were queued while it sent the previous batch. A batch is a transaction,
// because a server that is full or still loading could refuse a part of a pipeline, and the retry would break
// the order.
type writer struct {
	*session
	task    *core.Task
	keys    Keys
	config  SinkConfig
	metrics async.Metrics
	queue   chan *core.Held
}

// A write is one tuple's part of a batch.
type write struct {
	held     *core.Held
	key      string
	commands []*goredis.Cmd
}

func (w write) err() error {
	for _, c := range w.commands {
		if c.Err() != nil {
			return rejection(w.key, c.Err())
		}
	}
	return nil
}

func (w *writer) execute(*core.Tuple) error {
	select {
	case w.queue <- w.task.Hold():
	case <-w.ctx.Done():
	}
	return nil
}

func (w *writer) run() {
	for w.ctx.Err() == nil {
		batch := w.gather()
		err := w.commit(batch)
		if w.ctx.Err() != nil {
			return // The task is ending, and its tuples will be replayed.
		}
		for _, one := range batch {
			if err := cmp.Or(err, one.err()); err != nil {
				one.held.Fail(err)
			} else {
				one.held.Ack()
			}
		}
	}
}

// gather waits for a tuple, and returns it together with the other queued tuples.
func (w *writer) gather() (batch []write) {
	for bytes := 0; len(batch) == 0 || len(w.queue) > 0 && len(batch) < batchTuples && bytes < batchBytes; {
		select {
		case held := <-w.queue:
			one, size, err := w.prepare(held)
			if err != nil {
				held.Fail(core.Reject(fmt.Errorf("redis: %w", err)))
				continue
			}
			batch = append(batch, one)
			bytes = bytes + size
		case <-w.ctx.Done():
			return nil
		}
	}
	return batch
}

func (w *writer) prepare(held *core.Held) (one write, bytes int, err error) {
	key, err := w.keys.template.Fill(&held.Tuple, nil)
	if err != nil {
		return write{}, 0, err
	}
	commands, err := w.config.commands(key, &held.Tuple)
	one = write{held: held, key: key}
	for _, args := range commands {
		one.commands = append(one.commands, w.command(args...))
		bytes = bytes + sizeOf(args[1:])
	}
	return one, bytes, cmp.Or(err, checkSize(bytes))
}

// commit returns when each write has its outcome. Its error is fatal, or says that the task is ending.
func (w *writer) commit(batch []write) error {
	var commands, followUp []*goredis.Cmd
	for _, one := range batch {
		commands = append(commands, one.commands...)
	}
	if err := w.sendWithRetry(commands); err != nil {
		return err
	}
	written := map[string]bool{}
	for _, one := range batch {
		if written[one.key] || one.err() != nil {
			continue
		}
		written[one.key] = true
		for _, args := range w.config.followUp(one.key) {
			followUp = append(followUp, w.command(args...))
		}
	}
	return w.sendWithRetry(followUp)
}

// sendWithRetry sends a transaction until Redis runs it.
func (w *writer) sendWithRetry(commands []*goredis.Cmd) error {
	if len(commands) == 0 {
		return nil
	}
	tries := 0
	pauses := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: 2 * time.Second}
	_, err := backoff.Retry(w.ctx, func() (struct{}, error) {
		w.metrics.Calls.Add(1)
		w.metrics.Retries.Add(float64(min(tries, 1)))
		tries++
		err := w.send(commands, true)
		if core.IsFinal(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		w.task.SetOutage("Redis", err)
		if tries&(tries-1) == 0 { // The warning comes at each power of two.
			w.task.Logger().Warn("waiting for Redis", "error", err, "tries", tries)
		}
		w.metrics.Failures.Add(1)
	}))
	w.task.SetOutage("Redis", nil)
	if err == nil && tries > 1 {
		w.task.Logger().Info("Redis answers again", "tries", tries)
	}
	return err
}
