//go:build integration

package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

func TestTopicListAndAddedPartitions(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		a, b := newTopic(t, 3), newTopic(t, 1)
		first, second := a.produce("a", 3000), b.produce("b", 500)
		s.tasks = 5
		r := s.start(t, fmt.Sprintf("kafka://%s/%s,%s", broker.Addr, a.name, b.name))
		r.want(first, second)
		check(t, broker.GrowTopic(a.name, 7))
		r.want(first, second, a.produce("c", 70))
		r.drain()
		next := map[string]int64{}
		for _, record := range r.records {
			partition := fmt.Sprint(record.Topic, "/", record.Partition)
			if record.Offset != next[partition] {
				t.Fatalf("%s: offset %d came when %d was due", partition, record.Offset, next[partition])
			}
			next[partition]++
		}
		if len(next) != 8 {
			t.Errorf("read %v, want 8 partitions", next)
		}
	})
}

func TestEveryCompression(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	stamp := time.Date(2015, 8, 7, 2, 0, 0, 0, time.UTC)
	var want []Record
	for codec := sarama.CompressionNone; codec <= sarama.CompressionZSTD; codec++ {
		var messages []*sarama.ProducerMessage
		for _, key := range numbered(codec.String(), 200) {
			stamp = stamp.Add(time.Millisecond)
			m := tp.message(key, "\xff\x00"+strings.Repeat(key, 20))
			m.Timestamp = stamp
			messages = append(messages, m)
			want = append(want, Record{Topic: tp.name, Offset: int64(len(want)), Time: stamp, Key: key, Value: "\xff\x00" + strings.Repeat(key, 20)})
		}
		config := kafkatest.Config()
		config.Producer.Compression = codec
		check(t, broker.Send(config, messages...))
	}
	if got := (setup{}).readAll(t, tp.address("")).records; !slices.Equal(got, want) {
		t.Errorf("got %d records, want %d; the first is\n%+v, want\n%+v", len(got), len(want), got[0], want[0])
	}
}

func TestRecordsLargerThanAFetch(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2, "max.message.bytes=20000000")
	config := kafkatest.Config()
	config.Producer.MaxMessageBytes, config.Producer.Partitioner = 20_000_000, sarama.NewRoundRobinPartitioner
	values := []string{strings.Repeat("a", 2*partitionBytes), strings.Repeat("b", fetchBytes+1), "c", "d"}
	for _, pair := range [][]string{values[:2], values[2:]} {
		check(t, broker.Send(config, tp.message("", pair[0]), tp.message("", pair[1])))
	}
	setup{}.readAll(t, tp.address("")).want(values)
}

func TestDrainedTopicShowsNoLag(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		tp := newTopic(t, 1)
		r := s.start(t, tp.address(""))
		doomed := tp.transaction("a", "aborted1", "aborted2")             // offsets 0 and 1
		check(t, tp.transaction("b", "committed").CommitTxn())            // 2, and a marker
		setup{}.readAll(t, "kafka://"+broker.Addr+"/"+tp.name+"?").want() // the open transaction hides all
		check(t, doomed.AbortTxn())                                       // a marker
		r.want([]string{"committed"})
		tp.send(tp.message("gone", ""))                      // a tombstone
		check(t, tp.transaction("c", "aborted3").AbortTxn()) // 6, and a marker
		tp.awaitGroupOffset(8)
		lag, err := broker.Lag(tp.name)
		check(t, err)
		if want := map[string]int64{tp.name + "/0": 0}; !maps.Equal(lag, want) {
			t.Errorf("Kafka's tool shows the lag %v, want %v", lag, want)
		}
		r.drain()
		r.want([]string{"committed"})
	})
}

func TestCompactedTopic(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
	// Each send is a producer of its own, whose last batch the cleaner keeps even when empty.
	tp.send(tp.message("kept", "kept"), tp.message("a", "a1"), tp.message("b", "b1"))
	tp.send(tp.message("a", "a2"))
	tp.send(tp.message("a", "a3"), tp.message("b", ""))
	end := int64(6)
	eventually(t, func() error {
		tp.send(tp.message("filler", "")) // only closed segments are cleaned
		end++
		if second := tp.consume(0, 2)[1]; string(second.Value) != "a3" {
			return fmt.Errorf("not compacted: the second record is %s", second.Value)
		}
		return nil
	})
	setup{}.readAll(t, tp.address("")).want([]string{"kept", "a3"})
	tp.awaitGroupOffset(end)

	got := setup{guarantee: core.ExactlyOnce}.readAll(t, tp.address("tombstones")).records[2]
	if got.Key != "b" || !got.Tombstone || got.Offset != 5 {
		t.Errorf("the third record is %+v, want the tombstone of b", got)
	}
}

func TestStartAtATime(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 3)
	values := numbered("v", 60)
	var messages []*sarama.ProducerMessage
	for i, value := range values {
		messages = append(messages, tp.message(value, value))
		messages[i].Timestamp = time.Date(2015, 8, 7, 2, i, 0, 0, time.UTC)
	}
	tp.send(messages...)
	s := setup{guarantee: core.ExactlyOnce}
	s.readAll(t, tp.address("start=2015-08-07T10:40:00+08:00")).want(values[40:])
	s.readAll(t, tp.address("start=2015-08-07T02:59:00Z")).want(values[59:])
	s.readAll(t, tp.address("start=2016-01-01")).want()
}

func TestLatestIsResolvedOnce(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		tp := newTopic(t, 2)
		tp.produce("old", 10)
		s.tasks, s.interval = 2, time.Hour
		if s.guarantee == core.ExactlyOnce {
			s.dataDir = t.TempDir()
		}
		s.execute = failOnce("first0000", func() {})
		r := s.start(t, tp.address("start=latest"))
		if s.guarantee == core.AtLeastOnce {
			check(t, tp.hasGroupOffset(5)) // The start is committed already, or a crash would lose it.
		}
		first := tp.produce("first", 1)
		r.want(first)
		check(t, r.Close()) // no drain, so no further checkpoint
		if s.guarantee == core.ExactlyOnce {
			check(t, tp.hasGroupOffset(5)) // the group follows commits, not emits
		}

		check(t, broker.GrowTopic(tp.name, 4))
		meanwhile := tp.produce("meanwhile", 12)
		s.tasks = 3
		got := s.readAll(t, tp.address("start=latest")).values()
		if s.guarantee == core.AtLeastOnce && got[0] != first[0] {
			first = nil // its ack came before Close
		}
		if want := slices.Concat(first, meanwhile); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestGroupGetsOnlyTheAckedPrefix(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	values := tp.produce("v", 100)
	r := setup{execute: func(task *core.Task, r Record) error {
		if r.Offset == 40 {
			task.Hold()
		}
		return nil
	}}.start(t, tp.address(""))
	r.want(values)
	tp.awaitGroupOffset(40)
	check(t, r.Close())
	setup{}.readAll(t, tp.address("")).want(values[40:])
	tp.awaitGroupOffset(100)
}

func TestCheckpointOutranksTheGroup(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		tp := newTopic(t, 4)
		s.dataDir, s.tasks = t.TempDir(), 3
		first := tp.produce("a", 100)
		s.readAll(t, tp.address("")).want(first)
		tp.awaitGroupOffset(25)

		second := tp.produce("b", 100)
		setup{guarantee: core.ExactlyOnce}.readAll(t, tp.address("")).want(first, second)
		tp.awaitGroupOffset(50)

		s.tasks = 2
		s.readAll(t, tp.address("")).want(second)
	})
}

func TestBoundedReadKeepsItsEndThroughARollback(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	values := tp.produce("v", 20)
	grow := func() {
		if err := broker.Produce(tp.name, "too late"); err != nil {
			t.Error(err)
		}
	}
	r := setup{guarantee: core.ExactlyOnce, execute: failOnce(values[0], grow)}.readAll(t, tp.address(""))
	r.want(values)
}
