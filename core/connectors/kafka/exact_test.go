//go:build integration

package kafka

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
)

func newJob(tp topic, options string) job {
	return job{Address: tp.address("transactional&" + options), DataDir: tp.t.TempDir(), Store: tp.t.TempDir()}
}

func TestExactThroughKillsAndChangesOfParallelism(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 3)
	j := newJob(tp, "compression=lz4")
	for round, tasks := range []int{1, 3, 2, 2, 4, 1} {
		j.Tasks = tasks
		p := j.spawn(t)
		tp.awaitGrowth(300)
		if round%2 == 1 {
			p.freezeInTransaction(tp)
		}
		p.kill()
	}
	j.wantWholeRun(tp)
}

func TestExactThroughRollbacks(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	j := newJob(tp, "")
	j.Tasks, j.Count, j.FailEvery = 2, 1500, 450
	if rollbacks := j.finish(t).Status().Rollbacks; rollbacks < 3 {
		t.Errorf("%d rollbacks, want at least 3", rollbacks)
	}
	tp.wantNumbers(j.Count)
	// Kafka's own consumer agrees.
	lines, err := broker.ReadCommitted(tp.name, j.Count+2)
	check(t, err)
	slices.Sort(lines)
	if got := len(slices.Compact(lines)); got != j.Count+1 {
		t.Errorf("the console consumer has %d distinct values, want the numbers and the end", got)
	}
}

// One job waits for the outage to end. The other keeps rolling back, so it opens during the outage.
func TestExactThroughAKillOfTheBroker(t *testing.T) {
	first, second := newTopic(t, 2), newTopic(t, 2)
	steady, failing := newJob(first, ""), newJob(second, "")
	steady.Tasks, failing.FailEvery = 2, 950
	p, h := steady.spawn(t), failing.spawn(t)
	first.awaitGrowth(300)
	second.awaitGrowth(300)
	p.freezeInTransaction(first)
	broker.Kill()
	check(t, p.Process.Signal(syscall.SIGCONT))
	p.log.awaitLog("the records are kept")
	h.log.awaitLog("out: kafka: transactional id " + second.name)
	check(t, broker.Restart())
	first.awaitGrowth(1000)
	second.awaitGrowth(1000)
	p.kill()
	h.kill()
	steady.wantWholeRun(first)
	failing.wantWholeRun(second)
}

func TestAFrozenWorkerThatWakesWritesNothingTwice(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	j := newJob(tp, "")
	j.Tasks = 2
	old := j.spawn(t)
	tp.awaitGrowth(300)
	old.freezeInTransaction(tp)

	j.DataDir, j.Tasks = t.TempDir(), 1
	successor := j.spawn(t)
	tp.awaitGrowth(1000)
	check(t, old.Process.Signal(syscall.SIGCONT))
	if old.Wait() == nil {
		t.Error("the old worker ended without an error")
	}
	tp.awaitGrowth(300)
	successor.kill()
	j.wantWholeRun(tp)
}

func TestAnExpiredTransactionIsReportedAndWrittenAgain(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	j := newJob(tp, "transaction-timeout=1s")
	p, client := j.spawn(t), tp.client()
	tp.awaitGrowth(100)
	// The transaction may have been committed just as the process froze.
	eventually(t, func() error {
		if strings.Contains(p.log.text(), "expired after 1s") {
			return nil
		}
		p.freezeInTransaction(tp)
		eventually(t, func() error {
			if tp.hasOpenTransaction(client) {
				return fmt.Errorf("the transaction has not expired")
			}
			return nil
		})
		check(t, p.Process.Signal(syscall.SIGCONT))
		tp.awaitGrowth(300)
		return fmt.Errorf("no report of an expired transaction:\n%s", p.log.text())
	})
	p.kill()
	j.wantWholeRun(tp)
}

// deleteMarkers does what Kafka does to a group's offsets a week after their last commit.
func (tp topic) deleteMarkers() {
	check(tp.t, broker.Admin(func(a sarama.ClusterAdmin) error {
		groups, err := a.ListConsumerGroups()
		for name := range groups {
			if strings.HasPrefix(name, tp.name+"-") {
				check(tp.t, a.DeleteConsumerGroup(name))
			}
		}
		return err
	}))
}

func TestAMissingMarkerIsReported(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]int{"skip": 60, "resend": 110} {
		t.Run(choice, func(t *testing.T) {
			t.Parallel()
			tp := newTopic(t, 1)
			j := newJob(tp, "")
			topology := func(address string, count int) *core.Topology {
				topology := core.NewTopology("doubt").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, 3_600_000)
				topology.Spout("numbers", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[numberRow](core.DefaultStream)}, Open: job{Count: count}.openNumbers})
				topology.Bolt("out", Bolt(mustParse(t, address))).From("numbers", core.Global())
				return topology
			}
			// The last checkpoint holds all 50 records, since they are written after it.
			first := &run{t: t}
			check(t, first.start(topology(j.Address, 50), j.DataDir))
			check(t, first.Wait())
			check(t, first.Close())
			tp.wantNumbers(50)
			tp.deleteMarkers()

			wantError(t, (&run{t: t}).start(topology(j.Address, 60), j.DataDir), "cannot tell whether topic "+tp.name+" has the last 50 records")
			last := &run{t: t}
			check(t, last.start(topology(j.Address+"on-doubt="+choice, 60), j.DataDir))
			check(t, last.Wait())
			last.awaitLog("a marker has expired or was deleted")
			if got := len(tp.committed()); got != want {
				t.Errorf("the topic has %d records, want %d", got, want)
			}
		})
	}
}

// The checkpoint's records go to the topic that they were meant for, whatever the new version's bolt is.
func TestAnUpgradeFinishesTheOldVersionsRecords(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"transactional": "transactional", "at least once": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, after := newTopic(t, 1), newTopic(t, 1)
			j := newJob(before, "")
			p := j.spawn(t)
			before.awaitGrowth(300)
			p.freezeInTransaction(before)
			p.kill()
			j.Address, j.Count = after.address(options), 1
			j.finish(t)
			count := len(before.committed())
			before.wantNumbers(count)

			j.Count = count + 1
			j.finish(t)
			if rest := after.committed(); len(rest) != 1 || string(rest[0].Value) != fmt.Sprint(count) {
				t.Errorf("the new topic has %d records, want only the number %d", len(rest), count)
			}
		})
	}
}

// A run from an older checkpoint, or from none, must not take another run's marker for its own.
func TestAnOlderCheckpointSkipsNothing(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	j := job{Address: tp.address("transactional"), DataDir: t.TempDir(), Count: 10}
	j.finish(t)
	backup := t.TempDir()
	check(t, os.CopyFS(backup, os.DirFS(j.DataDir)))
	j.Count = 500
	j.finish(t)
	j.DataDir, j.Count = backup, 30
	j.finish(t)
	j.DataDir, j.Count = t.TempDir(), 5
	j.finish(t)
	if got, want := len(tp.committed()), 500+20+5; got != want {
		t.Errorf("the topic has %d records, want %d", got, want)
	}
}

func TestExactRejectsBeforeTheCheckpoint(t *testing.T) {
	t.Parallel()
	type row struct{ Key, Value string }
	tp := newTopic(t, 1, "max.message.bytes=2000", "cleanup.policy=compact")
	var rows []row
	for _, key := range numbered("k", 100) {
		rows = append(rows, row{key, strings.Repeat("v", 100)})
	}
	largest := strings.Repeat("x", 2000-batchOverhead-recordOverhead-1)
	rows = slices.Insert(rows, 50, row{"a", largest}, row{"b", largest + "x"}, row{"", "no key"})
	w := write(t, tp.address("transactional&compression=gzip"), core.ExactlyOnce, rows)
	check(t, w.Wait())
	if status := w.Status(); status.Components["out"].Rejected != 2 || status.Rollbacks != 0 {
		t.Errorf("status %+v, want 2 dead letters and no rollback", status)
	}
	if got := len(tp.committed()); got != 101 {
		t.Errorf("the topic has %d records, want 101", got)
	}
}

func TestARecordThatTheTopicRefusesLaterIsKept(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	limit := func(bytes string) {
		check(t, broker.Admin(func(a sarama.ClusterAdmin) error {
			change := map[string]sarama.IncrementalAlterConfigsEntry{"max.message.bytes": {Value: &bytes}}
			return a.IncrementalAlterConfig(sarama.TopicResource, tp.name, change, false)
		}))
	}
	j := newJob(tp, "")
	j.Padding = 300
	p := j.spawn(t)
	tp.awaitGrowth(100)
	limit("200") // The broker's own records that end a transaction must still fit.
	p.log.awaitLog("refuses a record that is already in a checkpoint")
	limit("10000")
	tp.awaitGrowth(300)
	p.kill()
	j.wantWholeRun(tp)
}

func TestExactWritesMoreThanItHolds(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	values := numbered(strings.Repeat("v", 100<<10), 2*maxUnwrittenBytes/(100<<10))
	check(t, write(t, tp.address("transactional&compression=zstd"), core.ExactlyOnce, values).Wait())
	var got []string
	partitions := map[int32]bool{}
	for _, m := range tp.committed() {
		got, partitions[m.Partition] = append(got, string(m.Value)), true
	}
	slices.Sort(got)
	if !slices.Equal(got, values) || len(partitions) != 2 {
		t.Errorf("%d records in %d partitions, want %d in 2", len(got), len(partitions), len(values))
	}
}

func TestTransactionalNeedsExactlyOnce(t *testing.T) {
	t.Parallel()
	topology := core.NewTopology("write")
	topology.Spout("in", core.FromSlice([]string{"v"}))
	topology.Bolt("out", Bolt(mustParse(t, newTopic(t, 1).address("transactional")))).From("in", core.Global())
	wantError(t, (&run{t: t}).start(topology, ""), "transactional needs topology.guarantee: exactly-once")
}

func TestHeadersBothWays(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"headers", "headers&transactional"} {
		from, to := newTopic(t, 1), newTopic(t, 1)
		in := from.message("k", "v")
		for _, pair := range [][2]string{{"trace", "old"}, {"bytes", "\xff\x00"}, {"trace", "new"}, {"hop", "1"}} {
			in.Headers = append(in.Headers, sarama.RecordHeader{Key: []byte(pair[0]), Value: []byte(pair[1])})
		}
		from.send(in, from.message("bare", "v"))

		topology := core.NewTopology("copy").Set(core.Guarantee, core.ExactlyOnce)
		topology.Spout("in", Spout(mustParse(t, from.address("headers&end=now"))))
		topology.Bolt("out", MessageBolt(mustParse(t, to.address(options)), func(_ *core.Task, in *core.Tuple) (Message, error) {
			hop, err := core.ValueOf(2)
			return Message{Key: in.Get("key"), Value: in.Get("value"), Headers: map[string]core.Value{"hop": hop, "null": {}}}, err
		})).From("in", core.Global())
		r := &run{t: t}
		check(t, r.start(topology, ""))
		check(t, r.Wait())

		got := map[string]string{}
		for _, m := range to.committed() {
			for _, h := range m.Headers {
				got[string(m.Key)] += fmt.Sprintf("%s=%#v ", h.Key, h.Value)
			}
		}
		own := "hop=[]byte{0x32} null=[]byte(nil) "
		want := map[string]string{"bare": own, "k": "bytes=[]byte{0xff, 0x0} " + own + "trace=[]byte{0x6e, 0x65, 0x77} "}
		if !maps.Equal(got, want) {
			t.Errorf("with %s, got %q, want %q", options, got, want)
		}
	}
}
