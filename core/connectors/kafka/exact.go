package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
)

const (
	pageBytes = 512 << 10
	// A task requests an early checkpoint when this many bytes are in no committed checkpoint.
	earlyCheckpointBytes = 8 << 20
	// A task waits while more than this many bytes of committed checkpoints are not yet in Kafka.
	maxUnwrittenBytes = 32 << 20
	// A task fails if it holds more than this many bytes because checkpoints do not commit.
	maxUncommittedBytes = 256 << 20
)

// An exactWriter is one task of the transactional bolt. A consumer of committed records sees each record once, because:
//
//   - Records wait in the task's outbox, and every checkpoint contains the waiting records. Only the pages of
//     a committed checkpoint go to Kafka, so a page that was sent never changes.
//   - Each transaction also commits a marker: the number of the outbox's pages that Kafka
//     has. The marker is an offset of a consumer group, so it commits or aborts with the records.
//   - A producer first fences all earlier ones, then reads the marker, and writes only the pages
//     after it. It starts over after any error. So a frozen process that wakes does no harm:
//     either it is fenced, or it reads the new marker.
//   - A marker is committed before any checkpoint names its outbox, and is renewed while the
//     task runs. So a missing marker never means that nothing was written, and is reported.
//   - Open writes all restored pages before it returns. So a key's records stay in order
//     when a change of parallelism gives the key to another task.
//
// The other design keeps a transaction open from Save to Committed, and resumes it after a crash.
// That keeps records out of checkpoints, but loses them if the transaction expires first.
type exactWriter struct {
	task    *core.Task
	message composer
	topic   string
	rules   topicRules

	// These fields belong to the task's goroutine.
	open        page // open holds the records that are in no page of the outbox yet.
	uncommitted int  // uncommitted counts the bytes of the pages that are not committed.
	requested   bool // requested is true from a request for a checkpoint until the next commit.
	saves       []savedEnd

	mu        sync.Mutex
	outbox    outbox
	committed int64 // The pages before committed may go to Kafka.
	err       error // err is the error that has stopped the publisher.

	work, progress chan struct{} // work wakes the publisher, and progress is its signal back.
	cancel         context.CancelFunc
	running        sync.WaitGroup
}

// A savedEnd is where the outbox ends as of a checkpoint.
type savedEnd struct {
	checkpoint uint64
	end        int64
}

func openExactWriter(a Address, t *core.Task, config *sarama.Config, message composer) (core.Bolt, error) {
	if !t.ExactlyOnce() {
		return core.Bolt{}, core.Fatal(fmt.Errorf("kafka: the option transactional needs %s: %s", core.Guarantee, core.ExactlyOnce))
	}
	ctx, cancel := context.WithCancel(t.Context())
	w := &exactWriter{task: t, message: message, topic: a.topics[0], cancel: cancel, work: make(chan struct{}, 1), progress: make(chan struct{}, 1)}
	p := newPublisher(ctx, a, config)
	failed := t.Counter("kafka_failed_transactions")
	if err := w.restore(p); err != nil {
		cancel()
		p.cluster.close()
		return core.Bolt{}, err
	}
	w.running.Go(func() {
		defer p.cluster.close()
		w.run(p, failed)
	})
	return core.Bolt{Execute: w.execute, Save: w.save, Committed: w.release, Close: w.close}, nil
}

func (w *exactWriter) execute(in *core.Tuple) error {
	r, err := compose(w.message, w.task, in)
	if err != nil {
		return err
	}
	if err := w.rules.check(&r); err != nil {
		return core.Reject(fmt.Errorf("kafka: topic %s refuses the record: %w", w.topic, err))
	}
	w.open = w.open.add(r)
	if len(w.open) < pageBytes {
		return nil
	}
	w.closePage()
	if w.uncommitted > maxUncommittedBytes {
		return fmt.Errorf("kafka: %d MiB of records for %s are waiting for a checkpoint to commit", maxUncommittedBytes>>20, w.topic)
	}
	if w.uncommitted >= earlyCheckpointBytes && !w.requested {
		w.requested = true
		w.task.RequestCheckpoint()
	}
	return w.awaitKafka(maxUnwrittenBytes)
}

func (w *exactWriter) closePage() {
	if len(w.open) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outbox.pages = append(w.outbox.pages, w.open)
	w.uncommitted += len(w.open)
	w.open = nil
}

func (w *exactWriter) save(checkpoint uint64) (map[string][]byte, error) {
	w.closePage()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.saves = append(w.saves, savedEnd{checkpoint, w.outbox.end()})
	index, _ := w.task.Index()
	return w.outbox.encode(index), nil
}

// release hands the pages of a committed checkpoint to the publisher.
func (w *exactWriter) release(checkpoint uint64) error {
	w.mu.Lock()
	for len(w.saves) > 0 && w.saves[0].checkpoint <= checkpoint {
		w.committed = w.saves[0].end
		w.saves = w.saves[1:]
	}
	w.uncommitted = w.outbox.after(w.committed).size()
	w.requested = false
	w.mu.Unlock()
	signal(w.work)
	if w.uncommitted > 0 || len(w.open) > 0 {
		return w.awaitKafka(maxUnwrittenBytes)
	}
	// No record has come since the barrier, so this may be the run's last checkpoint.
	return w.awaitKafka(0)
}

// awaitKafka waits until at most that many bytes of the committed pages are not yet in Kafka.
func (w *exactWriter) awaitKafka(bytes int) error {
	for {
		due, err := w.due()
		if err != nil || due.size() <= bytes {
			return err
		}
		select {
		case <-w.progress:
		case <-w.task.Context().Done():
			return w.task.Context().Err()
		}
	}
}

// due returns the committed part of the outbox, and the error that has stopped the publisher.
func (w *exactWriter) due() (outbox, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outbox.upTo(w.committed), w.err
}

// run publishes until the task ends. It retries every error except a missing marker.
func (w *exactWriter) run(p *publisher, failed core.Counter) {
	report := reporter(w.task.Logger())
	backOff := newBackOff()
	for renew := time.After(recommitInterval); ; {
		due, _ := w.due()
		if len(due.pages) == 0 {
			select {
			case <-p.ctx.Done():
				return
			case <-w.work:
				continue
			case <-renew:
			}
		}
		renew = time.After(recommitInterval)
		marker, err := p.publish(due)
		w.task.SetOutage("Kafka", err)
		switch {
		case p.ctx.Err() != nil:
			return
		case errors.Is(err, errNoMarker):
			// The rollback's Open decides what happens to the records.
			w.advance(0, fmt.Errorf("kafka: group %s: %w", due.ID, err))
			return
		case err != nil:
			failed.Add(1)
			report(fmt.Errorf("%w; the records are kept, and will be written", err))
			sleep(p.ctx, backOff.NextBackOff())
		case marker > due.end():
			w.advance(0, fmt.Errorf("kafka: another process has taken over the transactional id %s", due.ID))
			return
		default:
			backOff.Reset()
			w.advance(marker, nil)
		}
	}
}

func (w *exactWriter) advance(marker int64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outbox = w.outbox.after(marker)
	w.err = err
	signal(w.progress)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (w *exactWriter) close() error {
	w.cancel()
	w.running.Wait()
	return nil
}
