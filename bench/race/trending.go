//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/internal/feed"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

const (
	postsTopic   = "posts"
	partitions   = 2
	postsPerHour = 2_000_000
	warmUpHours  = 8
)

// rankTopics times hours of posts, from Kafka to their top ten. An hour is written
// as one transaction, so it all appears at once and the writing is not timed.
func rankTopics(e entry) (measurements, error) {
	broker, err := kafkatest.Start()
	if err != nil {
		return nil, err
	}
	defer broker.Close()
	if err := broker.CreateTopic(postsTopic, partitions); err != nil {
		return nil, err
	}
	config := kafkatest.Config()
	config.Producer.Transaction.ID, config.Producer.Transaction.Timeout = "race", waitLimit
	config.Producer.Partitioner = sarama.NewRoundRobinPartitioner
	config.Producer.Flush.Bytes, config.Producer.Flush.Frequency = 512<<10, 10*time.Millisecond
	producer, err := sarama.NewSyncProducer([]string{broker.Addr}, config)
	if err != nil {
		return nil, err
	}
	f := measurements{}
	return f, errors.Join(onCluster(e, "trending", broker.Addr+"/"+postsTopic, func(c *cluster) error {
		for hour := range warmUpHours + rounds {
			want, err := writeHour(producer, hour)
			if err != nil {
				return err
			}
			began := time.Now()
			if err := producer.CommitTxn(); err != nil {
				return err
			}
			for _, topic := range want {
				if m, err := c.result(); err != nil || m.text != topic.text || m.number != topic.number {
					return errors.Join(err, fmt.Errorf("hour %d has %s %d, want %s %d", hour, m.text, m.number, topic.text, topic.number))
				}
			}
			if hour >= warmUpHours {
				f[postRate] = append(f[postRate], postsPerHour/1e6/time.Since(began).Seconds())
			}
		}
		return nil
	}), producer.Close())
}

// writeHour leaves an hour's posts in an open transaction, and returns their top ten.
// Each partition ends with a post of the next hour that has no topic.
func writeHour(producer sarama.SyncProducer, hour int) (top []message, err error) {
	start := time.Date(2025, 1, 1, hour, 0, 0, 0, time.UTC)
	var posts bytes.Buffer
	if err := feed.WriteZipf(&posts, feed.Zipf{Posts: postsPerHour, Start: start, Span: time.Hour, Seed: uint64(hour)}); err != nil {
		return nil, err
	}
	for range partitions {
		fmt.Fprintf(&posts, `{"time":%q,"text":""}`+"\n", start.Add(time.Hour).Format(time.RFC3339))
	}
	counts, err := map[string]int64{}, producer.BeginTxn()
	for chunk := range slices.Chunk(slices.Collect(strings.Lines(posts.String())), 100_000) {
		messages := make([]*sarama.ProducerMessage, len(chunk))
		for i, post := range chunk {
			messages[i] = &sarama.ProducerMessage{Topic: postsTopic, Value: sarama.StringEncoder(post)}
			if _, tag, found := strings.Cut(post, "#"); found {
				counts[strings.TrimSuffix(tag, "\"}\n")]++
			}
		}
		if err == nil {
			err = producer.SendMessages(messages)
		}
	}
	for _, topic := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })[:10] {
		top = append(top, message{text: topic, number: counts[topic]})
	}
	return top, err
}
