//go:build integration

package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

const (
	jobVariable = "GUST_KAFKA_TEST_JOB"
	jobKeys     = 7
)

// A job writes the numbers below Count to Kafka, each under the key of its remainder by jobKeys.
type job struct {
	Address, DataDir, Store string
	Tasks                   int
	Count                   int // 0 has no end
	Padding                 int // bytes of a header in each record
	FailEvery               int // The topology rolls back this many tuples after an Open.
}

func (j job) topology() (*core.Topology, error) {
	a, err := Parse(j.Address)
	topology := core.NewTopology("job").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, 20*time.Millisecond)
	if j.Store != "" {
		topology.Set(core.CheckpointStore, j.Store)
	}
	topology.Spout("numbers", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[numberRow](core.DefaultStream)}, Open: j.openNumbers})
	padding, _ := core.ValueOf(strings.Repeat("p", j.Padding))
	topology.Bolt("out", MessageBolt(a, func(_ *core.Task, in *core.Tuple) (Message, error) {
		return Message{Key: in.Get("key"), Value: in.Get("value"), Headers: map[string]core.Value{"padding": padding}}, nil
	})).From("numbers", core.Fields("key")).Parallelism(max(j.Tasks, 1))
	if j.FailEvery > 0 {
		topology.Bolt("fail", core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
			seen := 0
			return core.Bolt{Execute: func(*core.Tuple) error {
				seen++
				if seen == j.FailEvery {
					return io.ErrNoProgress
				}
				return nil
			}}, nil
		}}).From("numbers", core.Global())
	}
	return topology, err
}

type numberRow struct{ Key, Value int }

// openNumbers emits a hundred numbers for each checkpoint, so that faults find a transaction under way.
func (j job) openNumbers(t *core.Task) (core.Spout, error) {
	next, _ := strconv.Atoi(string(t.Restored()["next"]))
	out, allowed := core.Output[numberRow](t, core.DefaultStream), 100
	return core.Spout{
		Next: func() error {
			switch {
			case j.Count > 0 && next >= j.Count:
				return io.EOF
			case allowed == 0:
				return core.ErrIdle
			}
			out.Emit(numberRow{next % jobKeys, next})
			next, allowed = next+1, allowed-1
			return nil
		},
		Save: func(uint64) (map[string][]byte, error) {
			allowed = 100
			t.Wake()
			return map[string][]byte{"next": []byte(strconv.Itoa(next))}, nil
		},
	}, nil
}

func (j job) start(t *testing.T) (*run, error) {
	topology, err := j.topology()
	check(t, err)
	r := &run{t: t}
	return r, r.start(topology, j.DataDir)
}

// finish runs the job to its end, in this process.
func (j job) finish(t *testing.T) *run {
	t.Helper()
	r, err := j.start(t)
	check(t, err)
	check(t, r.Wait())
	check(t, r.Close())
	return r
}

func runJobProcess(encoded string) {
	var j job
	_ = json.Unmarshal([]byte(encoded), &j)
	topology, err := j.topology()
	if err == nil {
		err = worker.Run(context.Background(), topology, worker.Options{DataDir: j.DataDir})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A process runs a job in a process of its own.
type process struct {
	*exec.Cmd
	log *run // only for its log
}

func (j job) spawn(t *testing.T) process {
	encoded, err := json.Marshal(j)
	check(t, err)
	p := process{exec.Command(os.Args[0]), &run{t: t}}
	p.Env, p.Stderr = append(os.Environ(), jobVariable+"="+string(encoded)), p.log
	testenv.DieWithTest(p.Cmd)
	check(t, p.Start())
	t.Cleanup(p.kill)
	return p
}

func (p process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// freezeInTransaction stops the process while it has records in an open transaction.
func (p process) freezeInTransaction(tp topic) {
	tp.t.Helper()
	client := tp.client()
	eventually(tp.t, func() error {
		check(tp.t, p.Process.Signal(syscall.SIGSTOP))
		// A commit that is already on its way arrives within these round trips, or else the test is only weaker.
		for range 20 {
			if !tp.hasOpenTransaction(client) {
				check(tp.t, p.Process.Signal(syscall.SIGCONT))
				return fmt.Errorf("the process is not in a transaction:\n%s", p.log.text())
			}
		}
		return nil
	})
}

func (tp topic) client() sarama.Client {
	config := kafkatest.Config()
	config.Version = sarama.V3_0_0_0 // It lists transactions.
	client, err := sarama.NewClient([]string{broker.Addr}, config)
	check(tp.t, err)
	tp.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (tp topic) hasOpenTransaction(client sarama.Client) bool {
	leader, err := client.Leader(tp.name, 0)
	check(tp.t, err)
	ids, err := leader.ListTransactions(&sarama.ListTransactionsRequest{DurationFilter: -1, StateFilters: []string{"Ongoing"}})
	check(tp.t, err)
	for _, state := range ids.TransactionStates {
		if strings.HasPrefix(state.TransactionalID, tp.name+"-") {
			return true
		}
	}
	return false
}

// committed returns the topic's committed records, by partition and then by offset.
// It ends each partition with a record of its own, which sarama's consumer shows only once no transaction is open before it.
func (tp topic) committed() (messages []*sarama.ConsumerMessage) {
	tp.t.Helper()
	config := kafkatest.Config()
	config.Producer.Partitioner, config.Consumer.IsolationLevel = sarama.NewManualPartitioner, sarama.ReadCommitted
	config.Consumer.MaxWaitTime = 20 * time.Millisecond
	consumer, err := sarama.NewConsumer([]string{broker.Addr}, config)
	check(tp.t, err)
	defer func() { _ = consumer.Close() }()
	partitions, err := consumer.Partitions(tp.name)
	check(tp.t, err)
	for _, partition := range partitions {
		end := tp.message("end", "end")
		end.Partition = partition
		check(tp.t, broker.Send(config, end))
		reader, err := consumer.ConsumePartition(tp.name, partition, sarama.OffsetOldest)
		check(tp.t, err)
		for ended := false; !ended; {
			select {
			case m := <-reader.Messages():
				ended = m.Offset == end.Offset
				if string(m.Key) != "end" {
					messages = append(messages, m)
				}
			case <-time.After(2 * time.Minute):
				tp.t.Fatalf("a transaction is still open in partition %d", partition)
			}
		}
		check(tp.t, reader.Close())
	}
	return messages
}

// wantNumbers checks that the topic has each number below count once, and those of a key in order.
func (tp topic) wantNumbers(count int) {
	tp.t.Helper()
	messages, seen := tp.committed(), map[string]int{}
	for _, m := range messages {
		key, _ := strconv.Atoi(string(m.Key))
		if want := strconv.Itoa(key + jobKeys*seen[string(m.Key)]); string(m.Value) != want {
			tp.t.Fatalf("partition %d has %s at offset %d, want %s", m.Partition, m.Value, m.Offset, want)
		}
		seen[string(m.Key)]++
	}
	if len(messages) != count {
		tp.t.Fatalf("the topic has %d numbers, want %d", len(messages), count)
	}
}

// logEnd is the sum of the partitions' ends. It is more than the number of committed records.
func (tp topic) logEnd() (sum int) {
	client, err := sarama.NewClient([]string{broker.Addr}, kafkatest.Config())
	check(tp.t, err)
	defer func() { _ = client.Close() }()
	partitions, err := client.Partitions(tp.name)
	check(tp.t, err)
	for _, partition := range partitions {
		eventually(tp.t, func() error {
			end, err := client.GetOffset(tp.name, partition, sarama.OffsetNewest)
			sum += int(max(end, 0))
			return err
		})
	}
	return sum
}

// awaitGrowth waits for the given number of records more than the topic has now.
func (tp topic) awaitGrowth(records int) {
	tp.t.Helper()
	want := tp.logEnd() + records
	eventually(tp.t, func() error {
		if got := tp.logEnd(); got < want {
			return fmt.Errorf("the topic ends at %d, want %d", got, want)
		}
		return nil
	})
}

// wantWholeRun ends a stopped job that had no end, and checks all that it has written.
func (j job) wantWholeRun(tp topic) {
	tp.t.Helper()
	probe := j
	probe.Count = 1 // It emits nothing more, and only writes what its checkpoint holds.
	probe.finish(tp.t)
	j.Count = len(tp.committed()) + 250
	j.finish(tp.t)
	tp.wantNumbers(j.Count)
}

func (r *run) text() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}
