package kafkatest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/IBM/sarama"
)

// Config returns settings for a test's own client, which waits for the broker's
// answer to each write and never creates a topic by accident.
func Config() *sarama.Config {
	c := sarama.NewConfig()
	c.Metadata.AllowAutoTopicCreation = false
	c.Producer.RequiredAcks = sarama.WaitForAll
	c.Producer.Return.Successes = true
	c.Producer.Idempotent = true
	c.Producer.Retry.Max = 300
	c.Net.MaxOpenRequests = 1
	return c
}

// Admin calls use with an administrative client.
func (b *Broker) Admin(use func(sarama.ClusterAdmin) error) error {
	admin, err := sarama.NewClusterAdmin([]string{b.Addr}, Config())
	if err != nil {
		return err
	}
	return errors.Join(use(admin), admin.Close())
}

// CreateTopic creates a topic and waits until it is served. Each setting is "key=value".
func (b *Broker) CreateTopic(topic string, partitions int, settings ...string) error {
	detail := &sarama.TopicDetail{NumPartitions: int32(partitions), ReplicationFactor: 1, ConfigEntries: map[string]*string{}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		detail.ConfigEntries[key] = &value
	}
	if err := b.Admin(func(a sarama.ClusterAdmin) error { return a.CreateTopic(topic, detail, false) }); err != nil {
		return err
	}
	return b.awaitPartitions(topic, partitions)
}

// GrowTopic raises a topic's number of partitions and waits until all are served.
func (b *Broker) GrowTopic(topic string, partitions int) error {
	err := b.Admin(func(a sarama.ClusterAdmin) error { return a.CreatePartitions(topic, int32(partitions), nil, false) })
	if err != nil {
		return err
	}
	return b.awaitPartitions(topic, partitions)
}

func (b *Broker) awaitPartitions(topic string, partitions int) error {
	client, err := sarama.NewClient([]string{b.Addr}, Config())
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	return b.await(func() error {
		for p := range int32(partitions) {
			if _, err := client.GetOffset(topic, p, sarama.OffsetNewest); err != nil {
				return err
			}
		}
		return nil
	})
}

// Produce writes values to a topic's partitions in turn, each exactly once.
func (b *Broker) Produce(topic string, values ...string) error {
	config := Config()
	config.Producer.Partitioner = sarama.NewRoundRobinPartitioner
	messages := make([]*sarama.ProducerMessage, len(values))
	for i, value := range values {
		messages[i] = &sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(value)}
	}
	return b.Send(config, messages...)
}

// Send writes messages through a producer of the given settings.
func (b *Broker) Send(config *sarama.Config, messages ...*sarama.ProducerMessage) error {
	producer, err := sarama.NewSyncProducer([]string{b.Addr}, config)
	if err != nil {
		return err
	}
	return errors.Join(producer.SendMessages(messages), producer.Close())
}

// Lag returns a group's lag by "topic/partition", as Kafka's own
// kafka-consumer-groups tool prints it.
func (b *Broker) Lag(group string) (map[string]int64, error) {
	out, err := runJava("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", b.Addr, "--describe", "--group", group, "--timeout", strconv.FormatInt(patience.Milliseconds(), 10))
	if err != nil {
		return nil, err
	}
	lag := map[string]int64{}
	for line := range strings.Lines(out) {
		// GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG ...
		if f := strings.Fields(line); len(f) > 5 && f[0] == group {
			if lag[f[1]+"/"+f[2]], err = strconv.ParseInt(f[5], 10, 64); err != nil {
				return nil, fmt.Errorf("no lag in %q", line)
			}
		}
	}
	if len(lag) == 0 {
		return nil, fmt.Errorf("the tool shows no offsets:\n%s", out)
	}
	return lag, nil
}
