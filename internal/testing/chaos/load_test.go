//go:build heavy && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

const (
	callDeadline = 2 * time.Second
	// lateness is what a machine that runs all of this may add to a deadline.
	lateness = 3 * time.Second
)

// What became of a durable write, as its caller heard.
type outcome int

const (
	unknown outcome = iota
	acknowledged
	refused
)

// A load feeds Kafka and the logs, makes calls without a pause, and remembers what it was told.
type load struct {
	stop    context.CancelFunc
	running sync.WaitGroup

	mu               sync.Mutex
	writes           map[string]outcome
	answered, failed int
	violations       error
}

func (w *world) startLoad() {
	ctx, stop := context.WithCancel(context.Background())
	l := &load{stop: stop, writes: map[string]outcome{}}
	w.load = l
	w.t.Cleanup(l.end)
	l.running.Go(func() { w.produce(ctx) })
	for caller, function := range []string{"add", "add", "add", "add", "echo", "echo"} {
		l.running.Go(func() {
			for n, ticks := 0, time.Tick(100*time.Millisecond); ctx.Err() == nil; n++ {
				_ = l.call(w.calls, function, fmt.Sprint(caller, "-", n)) // it notes the outcome
				<-ticks
			}
		})
	}
}

func (l *load) end() {
	l.stop()
	l.running.Wait()
}

// produce need not know which of its sends arrived: the checker reads the topic.
func (w *world) produce(ctx context.Context) {
	random := rand.New(rand.NewPCG(1, 1))
	for n, ticks := 0, time.Tick(200*time.Millisecond); ctx.Err() == nil; <-ticks {
		var messages []*sarama.ProducerMessage
		for range 100 {
			n++
			messages = append(messages, &sarama.ProducerMessage{Topic: "posts", Partition: int32(n % partitions), Value: sarama.StringEncoder(
				fmt.Sprintf(`{"time":%d,"author":"u%d","text":"%d on #t%d"}`, 1_700_000_000+n/50, random.IntN(90), n, random.IntN(2000)))})
		}
		w.producing.Lock()
		_ = w.kafka.Send(kafkatest.Config(), messages...)
		if err := w.logs.write(); err != nil {
			w.t.Error(err)
		}
		w.producing.Unlock()
	}
}

func (l *load) call(client *drpc.Client, function, id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), callDeadline)
	defer cancel()
	began := time.Now()
	answer, err := client.Call(ctx, function, id)
	took := time.Since(began)
	l.mu.Lock()
	defer l.mu.Unlock()
	if took > callDeadline+lateness || err == nil && answer.Result != id {
		l.violations = errors.Join(l.violations, fmt.Errorf("the call %s(%s) gave %q, %w after %v", function, id, answer.Result, err, took))
	}
	heard := unknown
	if failure, ok := errors.AsType[*drpc.Error](err); !ok {
		l.answered++
		heard = acknowledged
	} else {
		l.failed++
		if failure.NotRun || failure.Retryable() {
			heard = refused
		}
	}
	if function == "add" {
		l.writes[id] = heard
	}
	return err
}
