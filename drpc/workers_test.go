package drpc_test

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

const accounts = 12

// branches is a bank whose every step has tasks on both of two workers.
func branches(server string) *core.Topology {
	t := core.NewTopology("branches").Set(core.Guarantee, core.ExactlyOnce).Set("drpc.servers", server)
	deposits := addBalances(t)
	drpc.Handle(t, "deposit", drpc.JSON(func(c *drpc.Call, d deposit) (bool, error) { return true, deposits.Commit(c, d) })).Parallelism(2)

	// "total N" sums the balances of the first N accounts.
	numbers := drpc.Begin(t, "total", upTo).Parallelism(2)
	balances := drpc.Step(numbers, "look-up", func(c *drpc.Call, numbers []int) ([]int, error) {
		var names []string
		for _, n := range numbers {
			if n == accounts {
				return nil, errors.New("no such account")
			}
			names = append(names, strconv.Itoa(n))
		}
		return drpc.Get[int](c, "balances", "balance", names...)
	}).Parallelism(3)
	drpc.Finish(balances, "sum", answerSum).Parallelism(2)
	return t
}

func TestFunctionsSpanWorkersAndOutliveTheirRestarts(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{Timeout: time.Minute})
	cluster := workertest.Start(t, 2, func() *core.Topology { return branches(s.Addr()) })
	client, ctx := dial(t, s.Addr()), t.Context()
	all, total := strconv.Itoa(accounts), 0
	// Calls take turns among a function's tasks, so these begin on both workers.
	exercise := func() {
		t.Helper()
		for account := range accounts {
			do(ctx, client, "deposit", pay(strconv.Itoa(account), 100)).is(t, "true")
			total += 100
			got := do(ctx, client, "total", all)
			got.is(t, strconv.Itoa(total))
			if got.AsOf.IsZero() {
				t.Error("the answer does not say how fresh it is")
			}
			do(ctx, client, "total", "0").is(t, "0")
			do(ctx, client, "total", "20").fails(t, drpc.ErrFailed, "bolt look-up: no such account")
			do(ctx, client, "deposit", pay(strconv.Itoa(account), -1e6)).fails(t, drpc.ErrFailed, "bolt balances: overdrawn")
		}
	}
	exercise()
	for worker := range 2 {
		certain, doubtful := depositAround(t, client, func() { cluster.Restart(worker) })
		got := do(ctx, client, "total", all)
		grown, err := strconv.Atoi(got.Result)
		grown -= total
		if err != nil || grown < certain || grown > certain+doubtful {
			t.Fatalf("after worker %d's restart the total grew by %d (%v), with %d deposits committed and %d in doubt", worker, grown, got.err, certain, doubtful)
		}
		total += grown
		exercise()
	}
}

// depositAround has callers deposit 1 again and again, before, during and after an event.
func depositAround(t *testing.T, client drpc.Caller, event func()) (certain, doubtful int) {
	var paid, inDoubt atomic.Int64
	var enough atomic.Bool
	var callers sync.WaitGroup
	for account := range accounts {
		callers.Go(func() {
			for !enough.Load() {
				switch err := do(t.Context(), client, "deposit", pay(strconv.Itoa(account), 1)).err; {
				case err == nil:
					paid.Add(1)
				case errors.Is(err, drpc.ErrInterrupted):
					inDoubt.Add(1)
				case !errors.Is(err, drpc.ErrRolledBack):
					t.Error(err)
					return
				}
			}
		})
	}
	func() {
		defer callers.Wait()
		defer enough.Store(true)
		for _, next := range []func(){event, func() {}} {
			goal := paid.Load() + 3*accounts
			eventually(t, "deposits", func() bool { return paid.Load() >= goal })
			next()
		}
	}()
	return int(paid.Load()), int(inDoubt.Load())
}
