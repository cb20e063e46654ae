package drpc_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/workertest"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

func quickWatches() drpc.ServerConfig {
	return drpc.ServerConfig{Watch: &drpc.WatchConfig{Interval: 5 * time.Millisecond}}
}

// A board's function "read" returns what the test has set, or fails if that begins with "!".
type board struct {
	text  atomic.Value
	calls atomic.Int64
}

func newBoard(text string) (*board, *core.Topology) {
	b, t := new(board), core.NewTopology("board")
	b.text.Store(text)
	drpc.Handle(t, "read", func(_ *drpc.Call, args string) (string, error) {
		b.calls.Add(1)
		text := b.text.Load().(string)
		if cause, fails := strings.CutPrefix(text, "!"); fails {
			return "", errors.New(cause)
		}
		return args + text, nil
	})
	drpc.Handle(t, "picky", func(*drpc.Call, string) (string, error) { return "", drpc.BadArgs("no such key") })
	return b, t
}

// A watching is a watch that the test takes one step at a time.
type watching struct {
	*testing.T
	pull func() (drpc.Update, error, bool)
	stop func()
}

type watchable interface {
	Watch(ctx context.Context, function, args string) iter.Seq2[drpc.Update, error]
}

func watch(t *testing.T, from watchable, function, args string) watching {
	pull, stop := iter.Pull2(from.Watch(within(t, time.Minute), function, args))
	t.Cleanup(stop)
	return watching{t, pull, stop}
}

func (w watching) next() (drpc.Update, error) {
	w.Helper()
	update, err, ok := w.pull()
	if !ok {
		w.Fatal("the watch has ended")
	}
	return update, err
}

func (w watching) gives(want string) drpc.Update {
	w.Helper()
	update, err := w.next()
	result{update.Answer, err}.is(w.T, want)
	return update
}

// recovers skips errors up to the next answer.
func (w watching) recovers(want string) drpc.Update {
	w.Helper()
	for {
		if update, err := w.next(); err == nil {
			result{update.Answer, nil}.is(w.T, want)
			return update
		}
	}
}

func (w watching) fails(kind error, text string) drpc.Update {
	w.Helper()
	update, err := w.next()
	result{update.Answer, err}.fails(w.T, kind, text)
	return update
}

func (w watching) endsWith(kind error, text string) {
	w.Helper()
	last := w.fails(kind, text).Last
	if _, _, more := w.pull(); more || !last {
		w.Fatalf("after the error, Last is %v and more is %v", last, more)
	}
}

func TestAWatchGivesEachChangeIntactAndOutlivesErrors(t *testing.T) {
	t.Parallel()
	s := startServer(t, quickWatches())
	b, topology := newBoard("first")
	link(t, topology, s)
	watches := []watching{watch(t, dial(t, s.Addr()), "read", ""), watch(t, s, "read", "")}
	texts := []string{"first", "two\nlines\r\n", "", "\n\nevent: failure\ndata: {}\n\n", "\xff\x00\xc3", "话 <&> \u2028", strings.Repeat("\x01", 1<<18)}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20 {
		noise := []byte(fmt.Sprint(i))
		for range random.IntN(8) {
			noise = append(noise, byte(random.IntN(256)))
		}
		texts = append(texts, string(noise))
	}
	for _, text := range texts {
		b.text.Store(text)
		for _, w := range watches {
			if update := w.gives(text); update.Restarted || update.RolledBack || update.Last {
				t.Fatalf("a plain change gave %+v", update)
			}
		}
	}
	b.text.Store("!broken")
	for _, w := range watches {
		w.fails(drpc.ErrFailed, "bolt read: broken")
	}
	b.text.Store(strings.Repeat("x", 4<<20+1))
	for _, w := range watches {
		w.fails(drpc.ErrTooLarge, "4194304 bytes")
	}
	b.text.Store(strings.Repeat("x", 4<<20))
	for _, w := range watches {
		w.gives(strings.Repeat("x", 4<<20))
	}
}

func TestWatchersShareOneCall(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b, topology := newBoard("a")
		s, _ := embed(t, topology, "")
		ctx, leave := context.WithCancel(t.Context())
		var updates atomic.Int64
		for range 500 {
			go func() {
				for range s.Watch(ctx, "read", "") {
					updates.Add(1)
				}
			}()
		}
		time.Sleep(time.Second + time.Millisecond)
		b.text.Store("b")
		time.Sleep(time.Second)
		leave()
		time.Sleep(time.Minute)
		if calls, updates := b.calls.Load(), updates.Load(); calls != 9 || updates != 1000 {
			t.Errorf("got %d calls and %d updates, want one call each 250 ms and two updates for each watcher", calls, updates)
		}
	})
}

func TestASlowLoopSkipsToTheNewestAnswer(t *testing.T) {
	t.Parallel()
	s := startServer(t, quickWatches())
	b, topology := newBoard("0")
	link(t, topology, s)
	client := dial(t, s.Addr())
	slow, quick := watch(t, client, "read", ""), watch(t, client, "read", "")
	slow.gives("0")
	const changes = 50
	for i := range changes + 1 {
		b.text.Store(strconv.Itoa(i))
		quick.gives(strconv.Itoa(i))
	}
	taken := 0
	for update := (drpc.Update{}); update.Result != strconv.Itoa(changes); taken++ {
		update, _ = slow.next()
	}
	if taken > changes/2 {
		t.Errorf("the slow loop was given %d of %d answers", taken, changes)
	}
}

func TestAWatchIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{MaxArgs: 10, Timeout: time.Second, Watch: &drpc.WatchConfig{MaxWatchers: 3, MaxWatches: 2}})
	_, topology := newBoard("")
	link(t, topology, s)
	for _, from := range []watchable{s, dial(t, s.Addr())} {
		watch(t, from, "picky", "").endsWith(drpc.ErrBadArgs, "no such key")
		watch(t, from, "read", "eleven long").endsWith(drpc.ErrTooLarge, "drpc.max_buffer_size")
		watch(t, from, "a/b?", "").endsWith(drpc.ErrUnknownFunction, `"a/b?": the functions are picky, read`)
	}
	eventually(t, "the watchers to leave", func() bool { return strings.Contains(get(t, s, "/metrics"), "gust_drpc_watchers 0\n") })

	a, b := watch(t, s, "read", "a"), watch(t, s, "read", "b")
	a.gives("a")
	b.gives("b")
	watch(t, dial(t, s.Addr()), "read", "c").endsWith(drpc.ErrOverloaded, "2 different watches")
	watch(t, s, "read", "a").gives("a")
	watch(t, dial(t, s.Addr()), "read", "a").endsWith(drpc.ErrOverloaded, "3 watchers")
	if metrics := get(t, s, "/metrics"); !strings.Contains(metrics, "gust_drpc_watchers 3\n") || !strings.Contains(metrics, "gust_drpc_watches 2\n") {
		t.Errorf("the metrics are\n%s", metrics)
	}
	b.stop()
	watch(t, s, "read", "c").gives("c")

	s.stop()
	a.endsWith(drpc.ErrShutdown, "Shutting Down")
	watch(t, dial(t, s.Addr()), "read", "").endsWith(drpc.ErrUnreachable, s.Addr())
}

func TestAWatchNeverChangesState(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{Watch: &drpc.WatchConfig{Trusted: []string{"*"}}})
	topology := core.NewTopology("bank").Set(core.Guarantee, core.ExactlyOnce)
	deposits := addBalances(topology)
	drpc.Handle(topology, "commit", func(c *drpc.Call, _ string) (string, error) { return "", deposits.Commit(c, deposit{"a", 1}) })
	drpc.Handle(topology, "careless", func(c *drpc.Call, _ string) (string, error) {
		_ = deposits.Send(c, deposit{"a", 1})
		return "fine", nil
	})
	numbers := drpc.Begin(topology, "later", upTo)
	drpc.Finish(drpc.Step(numbers, "write", func(c *drpc.Call, _ []int) ([]int, error) {
		return nil, fmt.Errorf("wrapped: %w", deposits.Commit(c, deposit{"a", 1}))
	}).Parallelism(2), "sum", answerSum)
	var mails atomic.Int64
	drpc.Handle(topology, "mail", func(*drpc.Call, string) (string, error) { return fmt.Sprint(mails.Add(1)), nil }).Set(drpc.Watchable, false)
	drpc.Handle(topology, "balance", func(c *drpc.Call, _ string) (string, error) {
		balances, err := drpc.Get[int](c, "balances", "balance", "a")
		return strconv.Itoa(sum(balances)), err
	})
	link(t, topology, s)

	client := dial(t, s.Addr())
	for _, function := range []string{"commit", "careless", "later"} {
		watch(t, client, function, "3").endsWith(drpc.ErrNotWatchable, "changes state")
	}
	watch(t, client, "mail", "").endsWith(drpc.ErrNotWatchable, drpc.Watchable)
	do(t.Context(), client, "mail", "").is(t, "1")
	do(t.Context(), client, "commit", "").is(t, "")
	watch(t, client, "balance", "").gives("1")
}

func TestAPollersFunctionIsWatchedOnlyIfTrusted(t *testing.T) {
	t.Parallel()
	settings, err := drpc.ReadServerConfig(config.Values{"drpc.watch.trusted": "reads", "drpc.watch.interval.ms": 5})
	if err != nil {
		t.Fatal(err)
	}
	s := startServer(t, drpc.ServerConfig{Watch: settings.Watch})
	conn := thrift.NewClient(s.InvocationsAddr(), security.Policy{})
	defer conn.Close()
	poller := storm.NewDistributedRPCInvocationsClient(conn)
	var writes atomic.Int64
	go func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if request, err := poller.FetchRequest(ctx, "reads"); err == nil && request.RequestID != "" {
				_ = poller.Result_(ctx, request.RequestID, "polled")
			}
			if request, err := poller.FetchRequest(ctx, "writes"); err == nil && request.RequestID != "" {
				_ = poller.Result_(ctx, request.RequestID, fmt.Sprint(writes.Add(1)))
			}
		}
	}()
	watch(t, s, "reads", "").gives("polled")
	watch(t, s, "writes", "").endsWith(drpc.ErrNotWatchable, "drpc.watch.trusted")
	do(t.Context(), s, "writes", "").is(t, "1")
}

func TestAWatcherIsToldOfARollback(t *testing.T) {
	t.Parallel()
	s := startServer(t, quickWatches())
	var failing atomic.Bool
	link(t, bank(core.ExactlyOnce, func(when string) error {
		if when == "save" && failing.Swap(false) {
			return errors.New("trouble")
		}
		return nil
	}), s)
	do(t.Context(), s, "deposit", pay("a", 5)).is(t, "true")
	do(t.Context(), s, "send", pay("a", 2)).is(t, "true")
	eventually(t, "the deposit", func() bool { return do(t.Context(), s, "balance", "a").Result == "7" })
	changed, same := watch(t, dial(t, s.Addr()), "balance", "a"), watch(t, dial(t, s.Addr()), "balance", "nobody")
	if changed.gives("7").AsOf.IsZero() {
		t.Error("the answer has no AsOf")
	}
	same.gives("0")

	failing.Store(true)
	do(t.Context(), s, "deposit", pay("b", 1)).fails(t, drpc.ErrRolledBack, "")
	for _, update := range []drpc.Update{changed.gives("5"), same.gives("0")} {
		if !update.RolledBack || update.Restarted {
			t.Errorf("after a rollback: %+v", update)
		}
	}
	do(t.Context(), s, "deposit", pay("a", 1)).is(t, "true")
	if update := changed.gives("6"); update.RolledBack {
		t.Error("the rollback was reported twice")
	}
}

func TestAWatchOfStepsSpansWorkersAndAnUpgrade(t *testing.T) {
	t.Parallel()
	s := startServer(t, quickWatches())
	build := func() *core.Topology { return branches(s.Addr()) }
	cluster := workertest.Start(t, 2, build)
	do(t.Context(), s, "deposit", pay("1", 5)).is(t, "true")
	w := watch(t, dial(t, s.Addr()), "total", "10")
	w.gives("5")
	cluster.Replace(3, build)
	if update := w.recovers("5"); !update.Restarted {
		t.Errorf("after an upgrade: %+v", update)
	}
}

func TestAWatcherIsToldThatTheTopologyIsAway(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		_, first := newBoard("old")
		s, run := embed(t, first, "")
		w := watch(t, s, "read", "")
		w.gives("old")
		_ = run.Close()
		w.fails(drpc.ErrInterrupted, `no topology serves "read" now`)
		_, second := newBoard("new")
		s.Embed(second)
		start(t, second, "")
		if update := w.gives("new"); !update.Restarted {
			t.Errorf("after an upgrade: %+v", update)
		}
	})
}

func TestAWatchOutlivesItsServer(t *testing.T) {
	t.Parallel()
	first, settings := startServer(t, quickWatches()), quickWatches()
	b, topology := newBoard("a")
	link(t, topology, first)
	w := watch(t, dial(t, first.Addr()), "read", "")
	w.gives("a")
	first.stop()
	if _, err := w.next(); !errors.Is(err, drpc.ErrShutdown) && !errors.Is(err, drpc.ErrUnreachable) {
		t.Fatalf("a stop gave %v", err)
	}
	settings.Addr = first.Addr() // Its HTTP port is a new one.
	startServer(t, settings)
	if update := w.recovers("a"); !update.Restarted {
		t.Errorf("after a reconnection: %+v", update)
	}
	b.text.Store("b")
	w.gives("b")
}
