//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/internal/feed"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

const (
	postsTopic = "posts"
	// The jobs know the number of partitions too.
	partitions   = 16
	postsPerHour = 2_000_000
)

// backlogRate is the highest rate, in millions of posts a second, for which the backlog lasts a whole run.
var backlogRate = 4.0

// A backlog is a topic that holds more posts than any system reads in a run, so nothing is written meanwhile.
// That is about 40 GB. To fit in the page cache, every partition has the same posts, in the same files.
type backlog struct {
	broker *kafkatest.Broker
	// hours has the count of each topic in each hour.
	hours []map[string]int64
}

// theBacklog is written for the first entry that needs it, and kept until closeBacklog.
var theBacklog *backlog

func sharedBacklog() (*backlog, error) {
	if theBacklog != nil {
		return theBacklog, nil
	}
	broker, err := kafkatest.Start()
	if err != nil {
		return nil, err
	}
	b := &backlog{broker: broker}
	hours := 3 + int(backlogRate*1e6*(warmUp+steady).Seconds()/postsPerHour)
	if err := b.fill(hours); err != nil {
		broker.Close()
		return nil, fmt.Errorf("writing the backlog: %w", err)
	}
	log.Printf("  Kafka holds %d hours of posts", hours)
	theBacklog = b
	return b, nil
}

func closeBacklog() {
	if theBacklog != nil {
		theBacklog.broker.Close()
		theBacklog = nil
	}
}

func (b *backlog) fill(hours int) error {
	if err := b.broker.CreateTopic(postsTopic, partitions); err != nil {
		return err
	}
	conn := sarama.NewBroker(b.broker.Addr)
	if err := conn.Open(kafkatest.Config()); err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for hour := range hours {
		if err := b.writeHour(conn, hour); err != nil {
			return err
		}
	}
	dirs, err := conn.DescribeLogDirs(&sarama.DescribeLogDirsRequest{Version: 1})
	if err != nil {
		return err
	}
	b.broker.Stop()
	if err := copyFirstPartition(dirs.LogDirs[0].Path); err != nil {
		return err
	}
	return b.broker.Restart()
}

// writeHour writes one partition's share of an hour to the first partition.
func (b *backlog) writeHour(conn *sarama.Broker, hour int) error {
	start := time.Date(2025, 1, 1, hour, 0, 0, 0, time.UTC)
	var posts bytes.Buffer
	if err := feed.WriteZipf(&posts, feed.Zipf{Posts: postsPerHour / partitions, Start: start, Span: time.Hour, Seed: uint64(hour)}); err != nil {
		return err
	}
	counts := map[string]int64{}
	b.hours = append(b.hours, counts)
	for chunk := range slices.Chunk(slices.Collect(bytes.Lines(posts.Bytes())), 1000) {
		batch := &sarama.RecordBatch{
			Version: 2, FirstTimestamp: start, MaxTimestamp: start, LastOffsetDelta: int32(len(chunk) - 1),
			ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		}
		for i, post := range chunk {
			batch.Records = append(batch.Records, &sarama.Record{OffsetDelta: int64(i), Value: post})
			if _, tag, found := bytes.Cut(post, []byte("#")); found {
				counts[string(bytes.TrimSuffix(tag, []byte("\"}\n")))] += partitions
			}
		}
		request := &sarama.ProduceRequest{Version: 7, RequiredAcks: sarama.WaitForLocal, Timeout: int32(waitLimit.Milliseconds())}
		request.AddBatch(postsTopic, 0, batch)
		answer, err := conn.Produce(request)
		if err != nil {
			return err
		}
		if refusal := answer.GetBlock(postsTopic, 0).Err; !errors.Is(refusal, sarama.ErrNoError) {
			return refusal
		}
	}
	return nil
}

// copyFirstPartition gives the other partitions hard links to the first one's records, and copies of its indexes,
// which a broker changes. The broker must be stopped.
func copyFirstPartition(dir string) error {
	folder := func(partition int) string { return filepath.Join(dir, fmt.Sprint(postsTopic, "-", partition)) }
	files, err := os.ReadDir(folder(0))
	if err != nil {
		return err
	}
	for partition := 1; partition < partitions; partition++ {
		if err := errors.Join(os.RemoveAll(folder(partition)), os.Mkdir(folder(partition), 0o700)); err != nil {
			return err
		}
		for _, file := range files {
			if err := linkOrCopy(filepath.Join(folder(0), file.Name()), filepath.Join(folder(partition), file.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func linkOrCopy(from, to string) error {
	if filepath.Ext(from) == ".log" {
		return os.Link(from, to)
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}
