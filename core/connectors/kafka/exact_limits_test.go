package kafka

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
)

// withoutPublisher gives a test a writer from which nothing reaches Kafka, and a function that adds a page to
// it. The writer starts with the given number of MiB in its outbox.
func withoutPublisher(t *testing.T, mib int, test func(t *testing.T, w *exactWriter, addPage func() error)) {
	value, err := core.ValueOf(strings.Repeat("v", pageBytes))
	if err != nil {
		t.Fatal(err)
	}
	w := &exactWriter{rules: kafkaDefaultRules, uncommitted: mib << 20}
	w.message = func(*core.Task, *core.Tuple) (Message, error) { return Message{Value: value}, nil }
	for shared := make(page, 1<<20); len(w.outbox.pages) < mib; {
		w.outbox.pages = append(w.outbox.pages, shared)
	}
	topology := core.NewTopology("limits")
	topology.Spout("in", core.FromSlice([]int{}))
	topology.Bolt("out", core.BoltSpec{Open: func(task *core.Task) (core.Bolt, error) {
		w.task, w.progress = task, make(chan struct{}, 1)
		return core.Bolt{Execute: w.execute}, nil
	}}).From("in", core.Global())
	coretest.Run(t, topology, func(t *testing.T, _ *coretest.Harness) {
		test(t, w, func() error { return w.execute(nil) })
	})
}

func TestTheBoltFailsRatherThanHoldTooMuch(t *testing.T) {
	withoutPublisher(t, maxUncommittedBytes>>20-1, func(t *testing.T, _ *exactWriter, addPage func() error) {
		if err := addPage(); err != nil {
			t.Fatal(err)
		}
		wantError(t, addPage(), "256 MiB of records")
	})
}

func TestTheBoltWaitsForKafkaOnlyWhenItMust(t *testing.T) {
	for name, c := range map[string]struct {
		mib      int
		followed bool  // by a record, between the barrier and the commit
		waitsFor int64 // pages
	}{
		"at the limit":        {maxUnwrittenBytes >> 20, true, 0},
		"past the limit":      {maxUnwrittenBytes>>20 + 2, true, 2},
		"at what may be last": {3, false, 3},
	} {
		t.Run(name, func(t *testing.T) {
			withoutPublisher(t, c.mib, func(t *testing.T, w *exactWriter, addPage func() error) {
				_, err := w.save(1)
				if err == nil && c.followed {
					err = addPage()
				}
				if err != nil {
					t.Fatal(err)
				}
				released := make(chan error, 1)
				go func() { released <- w.release(1) }()
				for written := range c.waitsFor {
					synctest.Wait()
					if len(released) > 0 {
						t.Fatalf("it went on with %d pages written", written)
					}
					w.advance(written+1, nil)
				}
				if err := <-released; err != nil {
					t.Error(err)
				}
			})
		})
	}
}
