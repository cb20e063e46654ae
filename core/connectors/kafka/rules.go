package kafka

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/IBM/sarama"
)

const (
	// These are the most bytes that Kafka's format adds to a batch, a record and a header.
	batchOverhead, recordOverhead, headerOverhead = 61, 28, 10
	// maxRecordBytes keeps a request under the 100 MiB that brokers and sarama accept.
	maxRecordBytes = 32 << 20
)

// topicRules say which records a topic accepts. A record that is in a checkpoint can no longer become a dead
// letter, so the transactional bolt checks each record first.
type topicRules struct {
	maxBatchBytes int
	needsKey      bool
}

var kafkaDefaultRules = topicRules{maxBatchBytes: 1_048_588}

// rules reads a topic's settings. If the user has no permission for that, it returns Kafka's defaults.
func (c *cluster) rules(topic string) (topicRules, error) {
	request := &sarama.DescribeConfigsRequest{Version: 1, Resources: []*sarama.ConfigResource{{
		Type: sarama.TopicResource, Name: topic, ConfigNames: []string{"max.message.bytes", "cleanup.policy"},
	}}}
	rules := kafkaDefaultRules
	answer, err := callAny(c, (*sarama.Broker).DescribeConfigs, request)
	if err != nil {
		return rules, err
	}
	for _, resource := range answer.Resources {
		if code := sarama.KError(resource.ErrorCode); code != sarama.ErrNoError && code != sarama.ErrTopicAuthorizationFailed {
			return rules, fmt.Errorf("the settings of topic %s: %w", topic, code)
		}
		for _, setting := range resource.Configs {
			if setting.Name == "cleanup.policy" {
				rules.needsKey = strings.Contains(setting.Value, "compact")
			} else if n, err := strconv.Atoi(setting.Value); err == nil {
				rules.maxBatchBytes = min(n, maxRecordBytes)
			}
		}
	}
	return rules, nil
}

func (rules topicRules) check(r *sarama.Record) error {
	if size := batchOverhead + recordSize(r); size > rules.maxBatchBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", size, rules.maxBatchBytes)
	}
	if rules.needsKey && r.Key == nil {
		return errors.New("it has no key, and the topic is compacted")
	}
	return nil
}

// recordSize is an upper bound of a record's size in a batch, before compression.
func recordSize(r *sarama.Record) int {
	size := recordOverhead + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	return size
}
