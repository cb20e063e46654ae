package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

var _ = register(benchmark{name: "kafka", long: true, run: benchKafka})

const (
	kafkaTopic      = "bench"
	kafkaPartitions = 4
	kafkaRecords    = 3_000_000
	kafkaValueBytes = 100
)

// benchKafka times reading a whole topic, connecting included, and adding up the values' lengths.
func benchKafka(r *report) error {
	broker, err := kafkatest.Start()
	if err != nil {
		return err
	}
	defer broker.Close()
	if err := fillKafka(broker); err != nil {
		return err
	}
	rates, err := medians(5,
		kafkaRate(func() (int64, error) { return readWithSarama(broker.Addr) }),
		kafkaRate(func() (int64, error) { return readWithSpout(broker.Addr, core.AtLeastOnce) }),
		kafkaRate(func() (int64, error) { return readWithSpout(broker.Addr, core.ExactlyOnce) }))
	if err != nil {
		return err
	}
	r.atLeast("Kafka spout to a bolt, at least once", "M rec/s", rates[1], rates[0], 0.8)
	r.atLeast("Kafka spout to a bolt, exactly once", "M rec/s", rates[2], rates[0], 0.8)
	return nil
}

func fillKafka(broker *kafkatest.Broker) error {
	if err := broker.CreateTopic(kafkaTopic, kafkaPartitions); err != nil {
		return err
	}
	const perSend = 100_000
	noise := make([]byte, perSend*kafkaValueBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	values := make([]string, perSend)
	for i := range values {
		values[i] = string(noise[i*kafkaValueBytes:][:kafkaValueBytes])
	}
	for range kafkaRecords / perSend {
		if err := broker.Produce(kafkaTopic, values...); err != nil {
			return err
		}
	}
	return nil
}

func kafkaRate(read func() (bytes int64, err error)) func() (float64, error) {
	return func() (float64, error) {
		began := time.Now()
		bytes, err := read()
		if want := int64(kafkaRecords * kafkaValueBytes); err == nil && bytes != want {
			err = fmt.Errorf("read %d bytes, want %d", bytes, want)
		}
		return kafkaRecords / time.Since(began).Seconds() / 1e6, err
	}
}

// readWithSarama is the floor: a goroutine per partition, and no engine.
func readWithSarama(addr string) (int64, error) {
	config := sarama.NewConfig()
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.MaxWaitTime = 10 * time.Millisecond // With the default, closing would wait half a second.
	config.ChannelBufferSize = 4096
	consumer, err := sarama.NewConsumer([]string{addr}, config)
	if err != nil {
		return 0, err
	}
	var total atomic.Int64
	var readers errgroup.Group
	for partition := range int32(kafkaPartitions) {
		readers.Go(func() error {
			reader, err := consumer.ConsumePartition(kafkaTopic, partition, sarama.OffsetOldest)
			if err != nil {
				return err
			}
			bytes := 0
			for m := range reader.Messages() {
				bytes += len(m.Value)
				if m.Offset == kafkaRecords/kafkaPartitions-1 {
					break
				}
			}
			total.Add(int64(bytes))
			return reader.Close()
		})
	}
	err = errors.Join(readers.Wait(), consumer.Close())
	return total.Load(), err
}

func readWithSpout(addr, guarantee string) (bytes int64, err error) {
	// Each run uses a new group, since under at least once the same group would resume at the end.
	address, err := kafka.Parse(fmt.Sprintf("kafka://%s/%s?end=now&group=bench%d", addr, kafkaTopic, rand.Uint64()))
	if err != nil {
		return 0, err
	}
	topology := core.NewTopology("bench").Set(core.Guarantee, guarantee)
	topology.Spout("in", kafka.Spout(address))
	topology.Bolt("sum", core.Sink(func(value string) error {
		bytes += int64(len(value))
		return nil
	})).From("in", core.Shuffle())
	err = worker.Run(context.Background(), topology, worker.Options{})
	return bytes, err
}
