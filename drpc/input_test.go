package drpc_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/storage/blob"
)

type deposit struct {
	Account string
	Amount  int
}

func addBalances(t *core.Topology) *drpc.Input[deposit] {
	deposits := drpc.NewInput[deposit](t, "deposits")
	deposits.Into("balances", core.Keyed("balance", func(d deposit, balance *int, _ *core.Out[int]) error {
		switch {
		case d.Amount == 13:
			panic("unlucky")
		case *balance+d.Amount < 0:
			return errors.New("overdrawn")
		}
		*balance += d.Amount
		return nil
	}), core.Fields("account")).Parallelism(3)
	return deposits
}

// bank keeps balances. It calls trouble at each "save" and "committed" of a bolt,
// and its error causes a rollback.
func bank(guarantee string, trouble func(when string) error) *core.Topology {
	t := core.NewTopology("bank").Set(core.Guarantee, guarantee).Set(core.CheckpointInterval, 3_600_000)
	deposits := addBalances(t)
	t.Bolt("trouble", core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
		return core.Bolt{
			Execute:   func(*core.Tuple) error { return nil },
			Save:      func(uint64) (map[string][]byte, error) { return nil, trouble("save") },
			Committed: func(uint64) error { return trouble("committed") },
		}, nil
	}}).From("balances", core.Shuffle())

	drpc.Handle(t, "deposit", drpc.JSON(func(c *drpc.Call, d deposit) (bool, error) { return true, deposits.Commit(c, d) }))
	drpc.Handle(t, "send", drpc.JSON(func(c *drpc.Call, d deposit) (bool, error) { return true, deposits.Send(c, d) }))
	drpc.Handle(t, "balance", func(c *drpc.Call, account string) (string, error) {
		balances, err := drpc.Get[int](c, "balances", "balance", account)
		return strconv.Itoa(sum(balances)), err
	})
	return t
}

func calm(string) error { return nil }

func pay(account string, amount int) string {
	return fmt.Sprintf(`{"account": %q, "amount": %d}`, account, amount)
}

func TestADurableCallOutlivesAnAbruptStop(t *testing.T) {
	t.Parallel()
	for _, guarantee := range []string{core.ExactlyOnce, core.AtLeastOnce} {
		dir, ctx := t.TempDir(), t.Context()
		for round := range 3 {
			s, w := embed(t, bank(guarantee, calm), dir)
			got := do(ctx, s, "balance", "a")
			// At least once may also replay a deposit that was not yet acked.
			if n, _ := strconv.Atoi(got.Result); guarantee == core.ExactlyOnce || n < 5*round {
				got.is(t, strconv.Itoa(5*round))
			}
			do(ctx, s, "deposit", pay("a", 5)).is(t, "true")
			_ = w.Close()
		}
	}
}

func TestABoltsErrorIsTheCallersAndRollsNothingBack(t *testing.T) {
	t.Parallel()
	s, w := embed(t, bank(core.ExactlyOnce, calm), "")
	ctx := t.Context()
	do(ctx, s, "deposit", pay("a", 5)).is(t, "true")
	do(ctx, s, "deposit", pay("a", -6)).fails(t, drpc.ErrFailed, "bolt balances: overdrawn")
	do(ctx, s, "deposit", pay("a", 13)).fails(t, drpc.ErrFailed, "bolt balances: panic: unlucky")
	do(ctx, s, "deposit", pay(strings.Repeat("a", 100_000), 1)).fails(t, drpc.ErrFailed, "key")
	do(ctx, s, "balance", "a").is(t, "5")
	if n := w.Status().Rollbacks; n != 0 {
		t.Errorf("%d rollbacks", n)
	}
}

// The caller was told that its write failed, and may have called again. So a replay must not apply that write.
func TestAReplayKeepsTheDeadLettersOfCalls(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	s, _ := embed(t, bank(core.ExactlyOnce, calm), dir)
	do(ctx, s, "deposit", pay("a", -5)).fails(t, drpc.ErrFailed, "overdrawn")
	do(ctx, s, "deposit", pay("a", 20)).is(t, "true")
	do(ctx, s, "deposit", pay("a", -5)).is(t, "true")

	blobs, err := blob.Open(filepath.Join(dir, "store"))
	if err != nil {
		t.Fatal(err)
	}
	store := deadletter.Store{Blobs: blobs}
	if _, err := store.RequestReplay(ctx, ""); err != nil {
		t.Fatal(err)
	}
	var replay *deadletter.Replay
	eventually(t, "the replay's end", func() bool {
		replay, err = store.LatestReplay(ctx)
		return err == nil && replay.Ended()
	})
	if replay.Kept != 1 {
		t.Errorf("got %+v", replay)
	}
	do(ctx, s, "balance", "a").is(t, "15")
}

func TestDurabilityNeedsCheckpoints(t *testing.T) {
	t.Parallel()
	s, _ := embed(t, bank(core.AtLeastOnce, calm), "")
	do(t.Context(), s, "deposit", pay("a", 1)).fails(t, drpc.ErrFailed, "--data-dir")
	do(t.Context(), s, "send", pay("a", 2)).is(t, "true")
	eventually(t, "the deposit", func() bool { return do(t.Context(), s, "balance", "a").Result == "2" })
}

func TestARollbackFailsOnlyWhatItUndid(t *testing.T) {
	t.Parallel()
	var next atomic.Value
	s, w := embed(t, bank(core.ExactlyOnce, func(when string) error {
		if next.CompareAndSwap(when, "") {
			return errors.New("trouble")
		}
		return nil
	}), "")
	ctx := t.Context()
	do(ctx, s, "deposit", pay("a", 1)).is(t, "true")

	next.Store("save")
	if e := do(ctx, s, "deposit", pay("a", 10)).fails(t, drpc.ErrRolledBack, "safe to call again"); !e.Retryable() {
		t.Error("it should be retryable")
	}
	do(ctx, s, "balance", "a").is(t, "1") // and a query waits through the rollback

	next.Store("committed") // the rollback comes just after the commit
	do(ctx, s, "deposit", pay("a", 100)).is(t, "true")
	eventually(t, "the second rollback", func() bool { return w.Status().Rollbacks == 2 })
	do(ctx, s, "balance", "a").is(t, "101")
}

func TestRetriedCallsCountOnceThroughRandomRollbacks(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	s, w := embed(t, bank(core.ExactlyOnce, func(string) error {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(12) == 0 {
			return fmt.Errorf("trouble %d", random.Int())
		}
		return nil
	}), "")
	const each = 20
	var callers sync.WaitGroup
	for account := range 8 {
		callers.Go(func() {
			for paid := 0; paid < each; {
				switch r := do(t.Context(), s, "deposit", pay(strconv.Itoa(account), 1)); {
				case r.err == nil:
					paid++
				case errors.Is(r.err, drpc.ErrInterrupted):
					// A commit and a rollback both came between the two queries of the write, which leaves it in doubt.
					if do(t.Context(), s, "balance", strconv.Itoa(account)).Result == strconv.Itoa(paid+1) {
						paid++
					}
				case !errors.Is(r.err, drpc.ErrRolledBack):
					t.Error(r.err)
					return
				}
			}
		})
	}
	callers.Wait()
	for account := range 8 {
		do(t.Context(), s, "balance", strconv.Itoa(account)).is(t, strconv.Itoa(each))
	}
	if w.Status().Rollbacks == 0 {
		t.Error("nothing rolled back")
	}
}

func TestADrainLeavesNoDurableCallInDoubt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, w := embed(t, bank(core.ExactlyOnce, calm), dir)
	results := make(chan result)
	for range 100 {
		go func() { results <- do(t.Context(), s, "deposit", pay("a", 1)) }()
	}
	(<-results).is(t, "true")
	w.Drain()
	if err := errors.Join(w.Wait(), w.Close()); err != nil {
		t.Fatal(err)
	}
	next := bank(core.ExactlyOnce, calm)
	s.Embed(next)
	start(t, next, dir)
	paid := 1
	for range 99 {
		if r := <-results; r.err == nil {
			paid++
		} else {
			r.fails(t, drpc.ErrRolledBack, "")
		}
	}
	do(t.Context(), s, "balance", "a").is(t, strconv.Itoa(paid))
}
