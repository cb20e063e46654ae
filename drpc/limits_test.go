package drpc_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

// A logBuffer collects a log that several goroutines write.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func startLogged(t *testing.T, topology *core.Topology) (*worker.Worker, *logBuffer) {
	t.Helper()
	log := &logBuffer{}
	w, err := worker.Start(t.Context(), topology, worker.Options{Logger: log.logger()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w, log
}

// A trap holds handlers, whatever becomes of their calls, until it is released.
type trap struct {
	entered  atomic.Int64
	released chan struct{}
}

func (p *trap) hold() {
	p.entered.Add(1)
	<-p.released
}

func (p *trap) answer(*drpc.Call, string) (string, error) {
	p.hold()
	return "0", nil
}

func TestHandlersThatNeverReturnKeepTheirPlaces(t *testing.T) {
	const limit = 3
	// fanOut has two tasks in its middle step. Only one of them gets the call's item.
	fanOut := func(topology *core.Topology, work func(hasItem bool) error) {
		items := drpc.Begin(topology, "f", func(*drpc.Call, string) ([]int, error) { return []int{0}, nil })
		step := drpc.Step(items, "work", func(_ *drpc.Call, items []int) ([]int, error) { return items, work(len(items) > 0) })
		drpc.Finish(step.Parallelism(2), "sum", answerSum)
	}
	for name, build := range map[string]func(*core.Topology, *trap){
		"one step":     func(topology *core.Topology, p *trap) { drpc.Handle(topology, "f", p.answer) },
		"a lone spout": func(topology *core.Topology, p *trap) { topology.Spout("f", drpc.Handler(topology, "f", p.answer)) },
		"a later step": func(topology *core.Topology, p *trap) {
			fanOut(topology, func(hasItem bool) error {
				if hasItem {
					p.hold()
				}
				return nil
			})
		},
		"beside a task that fails the call": func(topology *core.Topology, p *trap) {
			fanOut(topology, func(hasItem bool) error {
				if hasItem {
					p.hold()
					return nil
				}
				select {
				case <-p.released:
					return nil
				case <-time.After(time.Millisecond):
					return errors.New("the other task has the item")
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				topology, p := core.NewTopology("t").Set(drpc.MaxConcurrent, limit), &trap{released: make(chan struct{})}
				build(topology, p)
				s, err := drpc.NewServer(drpc.ServerConfig{Timeout: 5 * time.Second})
				if err != nil {
					t.Fatal(err)
				}
				s.Embed(topology)
				_, log := startLogged(t, topology)
				for range 4 * limit { // The clock is virtual, and passes a minute.
					if _, err := s.Call(t.Context(), "f", ""); err == nil {
						t.Error("a call was answered")
					}
				}
				if n := p.entered.Load(); n != limit {
					t.Errorf("%d handlers run, want %d", n, limit)
				}
				if n := strings.Count(log.String(), "fill drpc.max.concurrent"); n != 1 || !strings.Contains(log.String(), "function=f handlers=3") {
					t.Errorf("want one warning in\n%s", log)
				}
				waiting := begin(t.Context(), s, "f", "")
				synctest.Wait()
				close(p.released)
				(<-waiting).is(t, "0")
				synctest.Wait()
				if !strings.Contains(log.String(), "starts calls again") {
					t.Errorf("the warning was not withdrawn:\n%s", log)
				}
			})
		})
	}
}

func TestANewLinkDoesNotRenewTheLimitOnHandlers(t *testing.T) {
	t.Parallel()
	s, p := startServer(t, drpc.ServerConfig{}), &trap{released: make(chan struct{})}
	topology := core.NewTopology("t").Set(drpc.MaxConcurrent, 1)
	drpc.Handle(topology, "f", p.answer)
	link(t, topology, s)
	leaving, leave := context.WithCancel(t.Context())
	first := begin(leaving, s, "f", "")
	eventually(t, "the handler", func() bool { return p.entered.Load() == 1 })
	leave()
	<-first
	s.stop()

	s = startServer(t, drpc.ServerConfig{Addr: s.Addr(), InvocationsAddr: s.InvocationsAddr()})
	eventually(t, "the link", func() bool { return len(s.Functions()) == 1 })
	do(within(t, 300*time.Millisecond), s, "f", "").fails(t, drpc.ErrTimeout, "")
	if n := p.entered.Load(); n != 1 {
		t.Errorf("%d handlers run, want 1", n)
	}
	close(p.released)
	do(t.Context(), s, "f", "").is(t, "0")
}

func TestTuplesThatWaitToEnterAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var arrived atomic.Int64
		topology := core.NewTopology("t")
		numbers := drpc.NewInput[int](topology, "numbers")
		numbers.Into("count", core.Sink(func(int) error {
			arrived.Add(1)
			return nil
		}), core.Shuffle())
		drpc.Handle(topology, "send", drpc.JSON(func(c *drpc.Call, n int) (bool, error) { return true, numbers.Send(c, make([]int, n)...) }))
		s, w := embed(t, topology, "")
		w.SetActive(false)
		synctest.Wait()
		send := func(n string) <-chan result {
			defer synctest.Wait()
			return begin(t.Context(), s, "send", n)
		}
		first := send("65000")
		(<-send("537")).fails(t, drpc.ErrOverloaded, "65000 tuples from calls are waiting")
		second := send("536")
		(<-send("1")).fails(t, drpc.ErrOverloaded, "65536 tuples from calls are waiting")
		w.SetActive(true)
		(<-first).is(t, "true")
		(<-second).is(t, "true")
		// A call that is over the limit by itself enters when nothing else waits.
		(<-send("70000")).is(t, "true")
		time.Sleep(time.Second) // The clock is virtual.
		if n := arrived.Load(); n != 65_536+70_000 {
			t.Errorf("%d tuples arrived", n)
		}
	})
}

func TestAFunctionsNameIsLimited(t *testing.T) {
	topology, longest := core.NewTopology("t"), strings.Repeat("f", 200)
	drpc.Handle(topology, longest, func(*drpc.Call, string) (string, error) { return "yes", nil })
	s, _ := embed(t, topology, "")
	do(t.Context(), s, longest, "").is(t, "yes")
	do(t.Context(), s, longest+"f", "").fails(t, drpc.ErrUnknownFunction, "200")
}
