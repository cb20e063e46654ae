package kafka

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
)

// A Message is a record for a bolt to write. Strings and bytes are written unchanged. A null is written as an
// absent key or value, and any other value as JSON.
type Message struct {
	Key, Value core.Value
	// Headers are written in the order of their names.
	Headers map[string]core.Value
}

// A composer makes the message for a tuple.
type composer = func(*core.Task, *core.Tuple) (Message, error)

// withInputHeaders adds a tuple's headers to its message, unless the message has one of the same name.
func withInputHeaders(message composer) composer {
	return func(t *core.Task, in *core.Tuple) (Message, error) {
		m, err := message(t, in)
		if err != nil || in.Get("headers").IsNull() {
			return m, err
		}
		headers := map[string]core.Value{}
		if err := in.Get("headers").Decode(&headers); err != nil {
			return m, core.Reject(fmt.Errorf("kafka: field \"headers\": %w", err))
		}
		maps.Copy(headers, m.Headers)
		m.Headers = headers
		return m, nil
	}
}

// compose returns a tuple's record. It shares no memory that the bolt's function may change.
func compose(message composer, t *core.Task, in *core.Tuple) (sarama.Record, error) {
	m, err := message(t, in)
	if err != nil {
		return sarama.Record{}, err
	}
	key, keyErr := encode(m.Key)
	value, valueErr := encode(m.Value)
	r, err := sarama.Record{Value: value}, errors.Join(keyErr, valueErr)
	if len(key) > 0 {
		r.Key = key
	}
	if len(m.Headers) == 0 {
		return r, core.Reject(err)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		value, headerErr := encode(m.Headers[name])
		if headerErr != nil {
			err = fmt.Errorf("header %q: %w", name, headerErr)
		}
		r.Headers = append(r.Headers, &sarama.RecordHeader{Key: []byte(name), Value: value})
	}
	return r, core.Reject(err)
}

// encode returns the bytes of a value. They are nil only for null.
func encode(v core.Value) ([]byte, error) {
	switch x := v.Any().(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(x), nil
	case []byte:
		return append([]byte{}, x...), nil
	}
	return v.MarshalJSON()
}

// producerMessage converts a record for sarama's own producer.
func producerMessage(topic string, r sarama.Record) *sarama.ProducerMessage {
	m := &sarama.ProducerMessage{Topic: topic}
	if r.Key != nil {
		m.Key = sarama.ByteEncoder(r.Key)
	}
	if r.Value != nil {
		m.Value = sarama.ByteEncoder(r.Value)
	}
	for _, h := range r.Headers {
		m.Headers = append(m.Headers, *h)
	}
	return m
}

// headersOf keeps the last value of a name that repeats, as Kafka's lastHeader does.
func headersOf(r *sarama.Record) map[string]string {
	headers := make(map[string]string, len(r.Headers))
	for _, h := range r.Headers {
		headers[asString(h.Key)] = asString(h.Value)
	}
	return headers
}
