//go:build heavy

package kafka

import (
	"io"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

// The reader is left out, so that ten million records need no broker.
func TestHeavyOneUnsettledRecordStopsItsPartitionAtTheLimit(t *testing.T) {
	const limit, batchLength = 10_000_000, 128_000
	records := make([]*sarama.Record, batchLength)
	for i := range records {
		records[i] = &sarama.Record{OffsetDelta: int64(i), Value: []byte("v")}
	}
	all := chunk{id: partitionID{"t", 0}}
	for all.after.Offset <= limit {
		all.batches = append(all.batches, &sarama.RecordBatch{FirstOffset: all.after.Offset, Records: records})
		all.after.Offset += batchLength
	}
	in := make(chan delivery, 2)
	in <- delivery{chunks: []chunk{all}}
	in <- delivery{err: io.EOF}

	var emitted atomic.Int64
	stopped, release := make(chan struct{}, 1), make(chan func(), 1)
	topology := core.NewTopology("t").Set(core.MessageTimeout, 3600)
	topology.Spout("in", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[Record](core.DefaultStream)}, Open: func(task *core.Task) (core.Spout, error) {
		e := newEmitter(task, &reader{})
		e.in = in
		return core.Spout{Ack: e.ack, Next: func() error {
			err := e.next()
			emitted.Store(e.partition(all.id).Offset)
			if err != nil && len(stopped) == 0 {
				stopped <- struct{}{}
			}
			return err
		}}, nil
	}})
	topology.Bolt("hold-first", core.BoltSpec{Open: func(task *core.Task) (core.Bolt, error) {
		first := true
		return core.Bolt{Execute: func(*core.Tuple) error {
			if first {
				first = false
				release <- task.Hold().Ack
			}
			return nil
		}}, nil
	}}).From("in", core.Global())

	w, err := worker.Start(t.Context(), topology, worker.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = w.Close() }()
	<-stopped
	if n := emitted.Load(); n != limit {
		t.Errorf("the spout stopped after %d records", n)
	}
	(<-release)()
	if err := w.Wait(); err != nil || emitted.Load() != all.after.Offset {
		t.Errorf("after the ack it reached %d of %d: %v", emitted.Load(), all.after.Offset, err)
	}
}
