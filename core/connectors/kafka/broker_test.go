//go:build integration

package kafka

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

// All tests share one broker. Those that stop it must not be parallel.
var broker *kafkatest.Broker

func TestMain(m *testing.M) {
	if job := os.Getenv(jobVariable); job != "" {
		runJobProcess(job)
	}
	var err error
	if broker, err = kafkatest.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer broker.Close()
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls, because a broker sends no notifications.
func eventually(t testing.TB, holds func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := holds(); err != nil; err = holds() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// A topic is also the name of the group that reads it.
type topic struct {
	t    *testing.T
	name string
}

var topicCount atomic.Int32

func newTopic(t *testing.T, partitions int, settings ...string) topic {
	t.Helper()
	tp := topic{t, fmt.Sprintf("topic%d", topicCount.Add(1))}
	check(t, broker.CreateTopic(tp.name, partitions, settings...))
	return tp
}

func (tp topic) address(options string) string {
	return fmt.Sprintf("kafka://%s/%s?group=%s&%s", broker.Addr, tp.name, tp.name, options)
}

// numbered returns n distinct values.
func numbered(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return values
}

func (tp topic) produce(prefix string, n int) []string {
	tp.t.Helper()
	values := numbered(prefix, n)
	check(tp.t, broker.Produce(tp.name, values...))
	return values
}

func (tp topic) message(key, value string) *sarama.ProducerMessage {
	m := &sarama.ProducerMessage{Topic: tp.name, Key: sarama.StringEncoder(key)}
	if value != "" {
		m.Value = sarama.StringEncoder(value)
	}
	return m
}

func (tp topic) send(messages ...*sarama.ProducerMessage) {
	tp.t.Helper()
	check(tp.t, broker.Send(kafkatest.Config(), messages...))
}

func (tp topic) deleteBefore(offset int64) {
	tp.t.Helper()
	check(tp.t, broker.Admin(func(a sarama.ClusterAdmin) error { return a.DeleteRecords(tp.name, map[int32]int64{0: offset}) }))
}

func (tp topic) delete() {
	tp.t.Helper()
	check(tp.t, broker.Admin(func(a sarama.ClusterAdmin) error { return a.DeleteTopic(tp.name) }))
}

func (tp topic) recreate() {
	tp.t.Helper()
	tp.delete()
	eventually(tp.t, func() error { return broker.CreateTopic(tp.name, 1) })
}

// hasGroupOffset checks the group's offset in partition 0.
func (tp topic) hasGroupOffset(want int64) error {
	return broker.Admin(func(a sarama.ClusterAdmin) error {
		answer, err := a.ListConsumerGroupOffsets(tp.name, map[string][]int32{tp.name: {0}})
		if err != nil {
			return err
		}
		if block := answer.GetBlock(tp.name, 0); block == nil || block.Offset != want {
			return fmt.Errorf("the group has %+v, want offset %d", block, want)
		}
		return nil
	})
}

func (tp topic) awaitGroupOffset(want int64) {
	tp.t.Helper()
	eventually(tp.t, func() error { return tp.hasGroupOffset(want) })
}

// transaction writes values in a new transaction and returns its producer, to commit or abort.
func (tp topic) transaction(id string, values ...string) sarama.SyncProducer {
	tp.t.Helper()
	config := kafkatest.Config()
	config.Producer.Transaction.ID = tp.name + id
	config.Producer.Transaction.Retry.Max = 1000
	config.Producer.Transaction.Timeout = 10 * time.Minute
	config.Metadata.Retry.Max = 200
	producer, err := sarama.NewSyncProducer([]string{broker.Addr}, config)
	check(tp.t, err)
	tp.t.Cleanup(func() { _ = producer.Close() })
	check(tp.t, producer.BeginTxn())
	for _, value := range values {
		_, _, err := producer.SendMessage(tp.message(value, value))
		check(tp.t, err)
	}
	return producer
}

// consume returns the first n records of a partition, as sarama's own consumer reads them.
func (tp topic) consume(partition int32, n int) []*sarama.ConsumerMessage {
	tp.t.Helper()
	consumer, err := sarama.NewConsumer([]string{broker.Addr}, kafkatest.Config())
	check(tp.t, err)
	defer func() { _ = consumer.Close() }()
	reader, err := consumer.ConsumePartition(tp.name, partition, sarama.OffsetOldest)
	check(tp.t, err)
	defer func() { _ = reader.Close() }()
	messages := make([]*sarama.ConsumerMessage, n)
	for i := range messages {
		select {
		case messages[i] = <-reader.Messages():
		case <-time.After(2 * time.Minute):
			tp.t.Fatalf("got %d records of %d", i, n)
		}
	}
	return messages
}
