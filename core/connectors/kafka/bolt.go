package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
)

// Bolt returns a bolt that writes to a topic, at least once. The address must have exactly one topic. A tuple
// is acked only when all in-sync replicas have its record.
//
// With the option transactional, in an exactly-once topology, the bolt writes records after their checkpoint
// has committed. A consumer that reads only committed records then sees each record once.
//
// The bolt reads the field "value", and "key" and "tombstone" if the stream has them. With the option headers
// it also reads the map "headers". See [Message] for how values are written.
func Bolt(a Address) core.BoltSpec {
	spec := MessageBolt(a, func(_ *core.Task, in *core.Tuple) (m Message, err error) {
		m.Key = in.Get("key")
		if in.Get("tombstone").Any() != true {
			m.Value = in.Get("value")
		}
		return m, nil
	})
	spec.Reads = append(spec.Reads, core.Field{Name: "value"})
	return spec
}

// BoltFunc is like [Bolt], but the function record picks each record's key and value. All of the bolt's tasks
// share the function.
func BoltFunc(a Address, record func(*core.Tuple) (key, value core.Value)) core.BoltSpec {
	return MessageBolt(a, func(_ *core.Task, in *core.Tuple) (m Message, err error) {
		m.Key, m.Value = record(in)
		return m, nil
	})
}

// MessageBolt is like [Bolt], but the function message builds each whole message. All of the bolt's tasks share
// the function. Its error has the same effect as an error from Execute, so [core.Reject] makes a dead letter.
// With the option headers, the message's headers are added to those in the field "headers".
func MessageBolt(a Address, message func(*core.Task, *core.Tuple) (Message, error)) core.BoltSpec {
	var reads []core.Field
	if a.headers {
		reads, message = []core.Field{{Name: "headers"}}, withInputHeaders(message)
	}
	return core.BoltSpec{
		Reads:     reads,
		Publishes: a.transactional,
		Restores:  restoresOutbox,
		Open: func(t *core.Task) (core.Bolt, error) {
			config, err := a.boltConfig()
			if err != nil {
				return core.Bolt{}, core.Fatal(fmt.Errorf("kafka: %w", err))
			}
			if a.transactional {
				return openExactWriter(a, t, config, message)
			}
			// An earlier version of the topology may have been transactional.
			p := newPublisher(t.Context(), a, config)
			defer p.cluster.close()
			if _, err := finishRestored(t, p); err != nil {
				return core.Bolt{}, err
			}
			w, err := openWriter(a, t, config, message)
			if err != nil {
				return core.Bolt{}, core.Fatal(fmt.Errorf("kafka: %w", err))
			}
			return core.Bolt{Execute: w.write, Close: w.close}, nil
		},
	}
}

func (a Address) boltConfig() (*sarama.Config, error) {
	if len(a.topics) != 1 {
		return nil, fmt.Errorf("a bolt writes to one topic, but %v has %d", a, len(a.topics))
	}
	return a.clientConfig()
}

const maxInFlight = 8192

// A writer is one task of the bolt. It needs no Flush: sarama sends without
// lingering, and the engine waits for held tuples.
//
// A broker refuses a whole batch if one record is bad, or if the total size is too large. So the records of a
// refused batch are sent again one by one, and only a record that is refused alone is rejected.
type writer struct {
	task     *core.Task
	message  composer
	topic    string
	inFlight chan struct{} // inFlight is a semaphore for the records that the broker has not answered.
	batched  sarama.AsyncProducer
	alone    sarama.AsyncProducer
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func openWriter(a Address, t *core.Task, config *sarama.Config, message composer) (w *writer, err error) {
	if !t.Reopened() {
		if err := checkTopics(t.Context(), config, a); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	w = &writer{task: t, message: message, topic: a.topics[0], inFlight: make(chan struct{}, maxInFlight), cancel: cancel}
	if w.batched, err = sarama.NewAsyncProducer(a.brokers, producerConfig(ctx, config, a.compression)); err != nil {
		cancel()
		return nil, err
	}
	single := producerConfig(ctx, config, a.compression)
	single.Producer.Flush.MaxMessages = 1
	single.Producer.MaxMessageBytes = int(sarama.MaxRequestSize) / 2 // This leaves the decision to the topic's own limit.
	if w.alone, err = sarama.NewAsyncProducer(a.brokers, single); err != nil {
		cancel()
		return nil, errors.Join(err, w.batched.Close())
	}
	w.running.Go(func() { w.settleAll(w.alone, func(e *sarama.ProducerError) { w.settle(e.Msg, e.Err) }) })
	w.running.Go(func() {
		defer w.alone.AsyncClose()
		w.settleAll(w.batched, w.retryAlone)
	})
	return w, nil
}

func checkTopics(ctx context.Context, config *sarama.Config, a Address) error {
	cl := newCluster(ctx, config, a.brokers)
	defer cl.close()
	return cl.atStart(ctx, func() error {
		_, err := cl.wholeLayout(a.topics)
		return err
	})
}

func producerConfig(ctx context.Context, base *sarama.Config, compression sarama.CompressionCodec) *sarama.Config {
	c := boundTo(ctx, base)
	c.Net.ReadTimeout = dataTimeout
	c.Net.MaxOpenRequests = 1 // This keeps records in order through retries.
	c.Metadata.Retry.Max = 0
	c.Producer.RequiredAcks = sarama.WaitForAll
	c.Producer.Return.Successes = true
	c.Producer.Compression = compression
	c.Producer.Partitioner = sarama.NewMurmur2Partitioner
	// The retries take a few seconds in all, which is enough for a change of leader. In a longer outage the
	// tuple fails, and the engine replays it.
	c.Producer.Retry.Max = 8
	c.Producer.Retry.BackoffFunc = func(retries, _ int) time.Duration {
		sleep(ctx, time.Duration(retries)*100*time.Millisecond) // Sleep here, so that the task's end can interrupt the wait.
		return 0
	}
	return c
}

func (w *writer) write(in *core.Tuple) error {
	r, err := compose(w.message, w.task, in)
	if err != nil {
		return err
	}
	select {
	case w.inFlight <- struct{}{}:
		m := producerMessage(w.topic, r)
		m.Metadata = w.task.Hold()
		w.batched.Input() <- m
		return nil
	case <-w.task.Context().Done():
		return w.task.Context().Err()
	}
}

// settleAll acks or fails the tuples that a producer reports on, until the producer is closed.
func (w *writer) settleAll(producer sarama.AsyncProducer, failed func(*sarama.ProducerError)) {
	w.running.Go(func() {
		for m := range producer.Successes() {
			w.settle(m, nil)
		}
	})
	for e := range producer.Errors() {
		failed(e)
	}
}

func (w *writer) retryAlone(e *sarama.ProducerError) {
	m := e.Msg
	if refused(e.Err) {
		w.alone.Input() <- &sarama.ProducerMessage{Topic: m.Topic, Key: m.Key, Value: m.Value, Headers: m.Headers, Metadata: m.Metadata}
	} else {
		w.settle(m, e.Err)
	}
}

func (w *writer) settle(m *sarama.ProducerMessage, err error) {
	held := m.Metadata.(*core.Held)
	switch {
	case err == nil:
		held.Ack()
	case refused(err):
		held.Fail(core.Reject(fmt.Errorf("kafka: topic %s refuses the record: %w", w.topic, err)))
	default:
		held.Fail(fmt.Errorf("kafka: writing to %s: %w", w.topic, err))
	}
	<-w.inFlight
}

// refused reports whether the records themselves caused err, so that a retry cannot help.
func refused(err error) bool {
	_, overLimit := errors.AsType[sarama.ConfigurationError](err)
	return overLimit || errors.Is(err, sarama.ErrMessageSizeTooLarge) ||
		errors.Is(err, sarama.ErrMessageSetSizeTooLarge) || errors.Is(err, sarama.ErrInvalidRecord)
}

func (w *writer) close() error {
	w.cancel()
	w.batched.AsyncClose()
	w.running.Wait()
	return nil
}
