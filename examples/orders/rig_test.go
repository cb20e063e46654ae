//go:build integration

package main_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

// waitLimit limits every wait. It is for a loaded machine, and is no measure of speed.
const waitLimit = 2 * time.Minute

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A signal records that something has happened since it was last received.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// next forgets what has happened so far.
func (s signal) next() signal {
	select {
	case <-s:
	default:
	}
	return s
}

// A service gives customers' countries. About 3% of its calls fail, and some never end.
type service struct {
	*httptest.Server
	called signal

	mu                  sync.Mutex // No new call is answered while the test holds it.
	random              *rand.Rand
	calls, failed, hung int
}

func startService(t *testing.T) *service {
	s := &service{called: newSignal(), random: rand.New(rand.NewPCG(1, 2))}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /customers/{id}", s.serve)
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

func (s *service) serve(w http.ResponseWriter, r *http.Request) {
	s.called.raise()
	country := countryOf(r.PathValue("id"))
	switch fault := s.nextFault(); {
	case fault == "hang":
		<-r.Context().Done()
	case fault == "error":
		w.WriteHeader(http.StatusServiceUnavailable)
	case fault == "cut":
		panic(http.ErrAbortHandler)
	case country == "":
		w.WriteHeader(http.StatusNotFound)
	default:
		_ = json.NewEncoder(w).Encode(map[string]string{"country": country})
	}
}

func (s *service) nextFault() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	// Each hang delays a checkpoint by the time-out, so there are few. No kill comes before the first.
	if s.calls%4000 == 100 {
		s.hung++
		return "hang"
	}
	fault := map[int]string{0: "error", 1: "error", 2: "cut"}[s.random.IntN(100)]
	if fault != "" {
		s.failed++
	}
	return fault
}

// A topics is a broker with the job's three topics, and the test's clients of them.
type topics struct {
	*kafkatest.Broker
	client   sarama.Client
	producer sarama.SyncProducer

	written   signal // A record has reached the ledger. Its transaction may be open.
	committed signal // A record has reached a consumer with read_committed.

	writes atomic.Int64 // also those that were aborted

	mu      sync.Mutex
	records []*sarama.ConsumerMessage // These are the records that this consumer got, in order within each partition.
}

func clientConfig(level sarama.IsolationLevel) *sarama.Config {
	config := kafkatest.Config()
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Consumer.IsolationLevel = level
	config.Consumer.Retry.Backoff = 100 * time.Millisecond
	return config
}

func startTopics(t *testing.T) *topics {
	k := &topics{Broker: must(kafkatest.Start()), written: newSignal(), committed: newSignal()}
	t.Cleanup(k.Close)
	for _, topic := range []string{"orders", "payments", "ledger"} {
		check(k.CreateTopic(topic, partitions))
	}
	k.connect()
	t.Cleanup(k.disconnect)
	k.consume(t, sarama.ReadUncommitted, func(*sarama.ConsumerMessage) {
		k.writes.Add(1)
		k.written.raise()
	})
	k.consume(t, sarama.ReadCommitted, func(record *sarama.ConsumerMessage) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.records = append(k.records, record)
		k.committed.raise()
	})
	return k
}

func (k *topics) connect() {
	k.client = must(sarama.NewClient([]string{k.Addr}, clientConfig(sarama.ReadUncommitted)))
	k.producer = must(sarama.NewSyncProducerFromClient(k.client))
}

func (k *topics) disconnect() {
	_ = k.producer.Close()
	_ = k.client.Close()
}

// crash kills the broker, and starts it again.
func (k *topics) crash() {
	k.Kill()
	k.disconnect()
	check(k.Restart())
	k.connect()
}

func (k *topics) consume(t *testing.T, level sarama.IsolationLevel, receive func(*sarama.ConsumerMessage)) {
	consumer := must(sarama.NewConsumer([]string{k.Addr}, clientConfig(level)))
	t.Cleanup(func() { _ = consumer.Close() })
	for partition := range int32(partitions) {
		reader := must(consumer.ConsumePartition("ledger", partition, sarama.OffsetOldest))
		t.Cleanup(func() { _ = reader.Close() })
		go func() {
			for record := range reader.Messages() {
				receive(record)
			}
		}()
	}
}

// send returns when Kafka has the messages, each once.
func (k *topics) send(messages []message) {
	var records []*sarama.ProducerMessage
	for _, m := range messages {
		value, isText := m.value.(string)
		if !isText {
			value = string(must(json.Marshal(m.value)))
		}
		records = append(records, &sarama.ProducerMessage{Topic: m.topic, Partition: int32(m.partition), Value: sarama.StringEncoder(value)})
	}
	check(k.producer.SendMessages(records))
}

// ledgerEnds returns the offset of the next record in each partition of the ledger.
func (k *topics) ledgerEnds() (ends [partitions]int64) {
	for partition := range ends {
		ends[partition] = must(k.client.GetOffset("ledger", int32(partition), sarama.OffsetNewest))
	}
	return ends
}

// await returns the ledger's committed records, once done is true of them.
func (k *topics) await(t *testing.T, what string, done func([]*sarama.ConsumerMessage) bool) []*sarama.ConsumerMessage {
	t.Helper()
	deadline := time.After(waitLimit)
	for {
		k.mu.Lock()
		records := slices.Clip(k.records)
		k.mu.Unlock()
		if done(records) {
			return records
		}
		select {
		case <-k.committed:
		case <-deadline:
			t.Errorf("waiting for %s: the ledger has %d records", what, len(records))
			return records
		}
	}
}

// readToEnd returns all that a job which has stopped has committed. It writes a mark
// to each partition and reads up to that, so no surplus record can be missed.
func (k *topics) readToEnd(t *testing.T) []*sarama.ConsumerMessage {
	t.Helper()
	const mark = "end"
	for partition := range partitions {
		k.send([]message{{"ledger", partition, mark}})
	}
	withoutMarks := func(records []*sarama.ConsumerMessage) []*sarama.ConsumerMessage {
		return slices.DeleteFunc(slices.Clone(records), func(r *sarama.ConsumerMessage) bool { return string(r.Value) == mark })
	}
	return withoutMarks(k.await(t, "the end of each partition", func(records []*sarama.ConsumerMessage) bool {
		return len(records)-len(withoutMarks(records)) == partitions
	}))
}
