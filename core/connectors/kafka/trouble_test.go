//go:build integration

package kafka

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/testing/bolttest"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestTroubleAtStartIsNamed(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	closed := testenv.FreeAddr(t)
	ca, wrong := "?tls-ca="+broker.CertFile, "&user=gust&password-file="+writeFile(t, "hunter2")
	for name, c := range map[string]struct{ addr, path, want string }{
		"missing topic":  {broker.Addr, tp.name + ",typo", "topic typo does not exist at " + broker.Addr + "; it has topic"},
		"closed port":    {closed, tp.name, "cannot reach broker " + closed},
		"silent port":    {silent.Addr().String(), tp.name, "cannot reach broker " + silent.Addr().String()},
		"TLS left out":   {broker.TLSAddr, tp.name, "tls and sasl options"},
		"SASL left out":  {broker.SASLAddr, tp.name + ca, "tls and sasl options"},
		"unknown issuer": {broker.TLSAddr, tp.name + "?tls", "certificate"},
		"wrong PLAIN":    {broker.SASLAddr, tp.name + ca + "&sasl=plain" + wrong, "refused the user or password"},
		"wrong SCRAM":    {broker.SASLAddr, tp.name + ca + "&sasl=scram-sha-256" + wrong, "refused the user or password"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := setup{}.try(t, "kafka://"+c.addr+"/"+c.path)
			wantError(t, err, c.want)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows the password: %v", err)
			}
			t.Log(err)
		})
	}
	t.Run("one broker of two", func(t *testing.T) {
		values := tp.produce("v", 3)
		setup{}.readAll(t, "kafka://"+closed+","+broker.Addr+"/"+tp.name+"?").want(values)
	})
}

func TestTLSAndSASL(t *testing.T) {
	t.Parallel()
	login := "&user=" + kafkatest.User + "&password-file=" + writeFile(t, kafkatest.Password+"\n")
	for name, c := range map[string]struct{ addr, options string }{
		"client certificate": {broker.TLSAddr, "tls-cert=" + broker.CertFile + "&tls-key=" + broker.KeyFile},
		"PLAIN":              {broker.SASLAddr, "sasl=plain" + login},
		"SCRAM-SHA-256":      {broker.SASLAddr, "sasl=scram-sha-256" + login},
		"SCRAM-SHA-512":      {broker.SASLAddr, "sasl=scram-sha-512" + login},
	} {
		t.Run(name, func(t *testing.T) {
			tp, values := newTopic(t, 2), numbered("v", 10)
			address := strings.Replace(tp.address("tls-ca="+broker.CertFile+"&"+c.options), broker.Addr, c.addr, 1)
			check(t, write(t, address, core.AtLeastOnce, values).Wait())
			setup{}.readAll(t, address).want(values)
		})
	}
}

func TestDeletedOffsetsWaitForAChoice(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		tp := newTopic(t, 1)
		if s.guarantee == core.ExactlyOnce {
			s.dataDir = t.TempDir()
		}
		first := tp.produce("a", 10)
		s.readAll(t, tp.address("")).want(first)
		second := tp.produce("b", 20)
		tp.deleteBefore(25)

		const loss = "/0: offsets 10 to 24 were deleted"
		_, err := s.try(t, tp.address(""))
		wantError(t, err, tp.name+loss, "on-loss=earliest")
		r := s.readAll(t, tp.address("on-loss=earliest"))
		r.want(second[15:])
		r.awaitLog(loss)

		tp.produce("c", 10)
		tp.deleteBefore(35)
		r = s.start(t, tp.address("on-loss=latest"))
		r.want(tp.produce("d", 3))
	})
}

func TestLossWhileRunningStopsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	tp, other := newTopic(t, 1), newTopic(t, 1)
	release := make(chan struct{})
	r := setup{execute: func(task *core.Task, _ Record) error {
		select {
		case <-release:
		case <-task.Context().Done():
		}
		return nil
	}}.start(t, fmt.Sprintf("kafka://%s/%s,%s?group=%s", broker.Addr, tp.name, other.name, tp.name))
	const backlog = 60 // far more than a blocked topology reads ahead
	var messages []*sarama.ProducerMessage
	for range backlog {
		messages = append(messages, tp.message("", strings.Repeat("x", 900_000)))
	}
	tp.send(append(messages, tp.message("", "beyond the loss"))...)
	tp.deleteBefore(backlog)
	close(release)
	r.awaitLog(fmt.Sprintf("to %d were deleted", backlog-1))

	other.produce("other", 1)
	eventually(t, func() error {
		if values := r.values(); len(values) == 0 || values[0] != "other0000" {
			return fmt.Errorf("the first value of %d is not the other topic's", len(values))
		}
		return nil
	})
	r.drain()
	tp.awaitGroupOffset(int64(len(r.values()) - 1))
}

func TestRecreatedTopicWaitsForAChoice(t *testing.T) {
	underBothGuarantees(t, func(t *testing.T, s setup) {
		tp := newTopic(t, 1)
		s.dataDir = t.TempDir()
		old := tp.produce("old", 5)
		waiting := s.start(t, tp.address(""))
		following := setup{guarantee: core.ExactlyOnce}.start(t, "kafka://"+broker.Addr+"/"+tp.name+"?on-loss=earliest")
		waiting.want(old)
		following.want(old)

		tp.recreate()
		fresh := tp.produce("new", 20) // the old offset is valid again
		following.want(old, fresh)
		waiting.awaitLog("the topic was recreated")
		waiting.drain()
		waiting.want(old)

		_, err := s.try(t, tp.address(""))
		wantError(t, err, "the topic was recreated", "from offset 5")
		s.readAll(t, tp.address("on-loss=earliest")).want(fresh)
	})
}

// All cases share one outage, since a restart of the broker is slow.
func TestOutageIsWaitedOut(t *testing.T) {
	tp, target := newTopic(t, 1), newTopic(t, 2)
	before := tp.produce("before", 50)
	steady := setup{}.start(t, tp.address(""))
	steady.want(before)

	reached, stopped := make(chan struct{}), make(chan struct{})
	rolledBack := setup{guarantee: core.ExactlyOnce, execute: failOnce(before[0], func() {
		close(reached)
		<-stopped
	})}.start(t, "kafka://"+broker.Addr+"/"+tp.name)
	<-reached

	written := numbered("w", 100)
	var writers []*run
	for _, guarantee := range []string{core.AtLeastOnce, core.ExactlyOnce} {
		writers = append(writers, writeAfter(t, target.address(""), guarantee, written, stopped))
	}

	transactional := writeAfter(t, newTopic(t, 1).address("transactional"), core.ExactlyOnce, written, stopped)

	broker.Stop()
	close(stopped)
	restart := sync.OnceFunc(func() { check(t, broker.Restart()) })
	defer restart()
	steady.awaitLog("cannot reach broker")
	rolledBack.awaitLog("cannot reach broker")
	for _, w := range writers {
		w.awaitLog("kafka: writing to " + target.name)
		if acked := w.Status().Components["in"].Acked; acked > 0 {
			t.Errorf("%d tuples were acked with no broker to answer", acked)
		}
	}
	bolttest.AwaitOutage(t, steady.Worker, "Kafka: ", "cannot reach broker")
	bolttest.AwaitOutage(t, transactional.Worker, "Kafka: ")
	restart()

	bolttest.AwaitNoOutage(t, steady.Worker)
	bolttest.AwaitNoOutage(t, transactional.Worker)
	for _, w := range append(writers, transactional) {
		check(t, w.Wait())
	}
	if got := slices.Compact(setup{}.readAll(t, target.address("")).values()); !slices.Equal(got, written) {
		t.Errorf("the topic has %d distinct records, want %d", len(got), len(written))
	}
	after := tp.produce("after", 50)
	steady.want(before, after)
	steady.awaitLog("answers again")
	rolledBack.want(before, after)
	tp.awaitGroupOffset(100)
}

func TestLeadersMoveAndOneBrokerStops(t *testing.T) {
	tp := newTopic(t, 2)
	defer tp.delete() // a partition without a leader would stall the other tests' clients
	first := tp.produce("first", 100)
	r := setup{}.start(t, tp.address(""))
	r.want(first)

	second, err := broker.Join()
	check(t, err)
	defer second.Close()
	defer second.Stop()
	check(t, broker.Admin(func(a sarama.ClusterAdmin) error {
		return a.AlterPartitionReassignments(tp.name, [][]int32{{broker.ID}, {second.ID}})
	}))
	eventually(t, func() error {
		return broker.Admin(func(a sarama.ClusterAdmin) error {
			topics, err := a.DescribeTopics([]string{tp.name})
			if err == nil && !slices.ContainsFunc(topics[0].Partitions, func(p *sarama.PartitionMetadata) bool { return p.Leader == second.ID }) {
				err = errors.New("partition 1 has not moved")
			}
			return err
		})
	})
	moved := tp.produce("moved", 100)
	r.want(first, moved)

	second.Stop()
	r.awaitLog(tp.name + "/1: ")
	config := kafkatest.Config()
	config.Producer.Partitioner = sarama.NewManualPartitioner
	check(t, broker.Send(config, tp.message("", "for partition 0")))
	r.want(first, moved, []string{"for partition 0"})
}
