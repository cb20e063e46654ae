package kafka

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"
)

// Send writes one record to a topic. The address must have exactly one topic. Send returns when all in-sync
// replicas have it, or when ctx ends. After an error the record may still have been written.
//
// Use it for rare records that must not hold up a checkpoint while the broker is down. Each call opens a new
// connection, so use [Bolt] for a stream.
func Send(ctx context.Context, a Address, key string, value []byte, headers map[string]string) error {
	if err := send(ctx, a, key, value, headers); err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	return nil
}

func send(ctx context.Context, a Address, key string, value []byte, headers map[string]string) error {
	if len(a.topics) != 1 {
		return fmt.Errorf("a record goes to one topic, but %v has %d", a, len(a.topics))
	}
	config, err := a.clientConfig()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// This reports a missing topic or a refused login better than the producer does.
	cl := newCluster(ctx, config, a.brokers)
	_, err = cl.wholeLayout(a.topics)
	cl.close()
	if err != nil {
		return err
	}
	producer, err := sarama.NewSyncProducer(a.brokers, producerConfig(ctx, config, a.compression))
	if err != nil {
		return err
	}
	defer func() { _ = producer.Close() }()
	message := &sarama.ProducerMessage{Topic: a.topics[0], Value: sarama.StringEncoder(value)}
	if key != "" {
		message.Key = sarama.StringEncoder(key)
	}
	for name, text := range headers {
		message.Headers = append(message.Headers, sarama.RecordHeader{Key: []byte(name), Value: []byte(text)})
	}
	_, _, err = producer.SendMessage(message)
	return err
}
