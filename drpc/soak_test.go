package drpc_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
)

// mixed answers with its arguments, by one step or by several, unless they say otherwise.
func mixed() *core.Topology {
	obey := func(c *drpc.Call, args string) (string, error) {
		switch order, _, _ := strings.Cut(args, " "); order {
		case "fail":
			return "", errors.New(args)
		case "hang":
			<-c.Done()
		}
		return args, nil
	}
	t := core.NewTopology("mixed")
	drpc.Handle(t, "one", obey).Parallelism(2)
	copies := drpc.Begin(t, "many", func(_ *drpc.Call, args string) ([]string, error) { return []string{args, "", ""}, nil })
	obeyed := drpc.Step(copies, "obey", func(c *drpc.Call, in []string) ([]string, error) {
		out, err := obey(c, in[0])
		return []string{out}, err
	}).Parallelism(3)
	drpc.Finish(obeyed, "join", func(_ *drpc.Call, in []string) (string, error) { return strings.Join(in, ""), nil }).Parallelism(2)
	return t
}

// mixedCall makes one call, and says what was wrong with its outcome.
func mixedCall(client drpc.Caller, random *rand.Rand, id int64) error {
	function, order, limit := "one", "echo", time.Hour
	if random.IntN(8) == 0 {
		function = "many"
	}
	ctx, leave := context.WithCancel(context.Background())
	defer leave()
	soon := time.Duration(random.IntN(3000)) * time.Microsecond
	var allowed error
	switch n := random.IntN(1000); {
	case n < 100:
		order, allowed = "fail", drpc.ErrFailed
	case n < 104:
		order, limit, allowed = "hang", soon, drpc.ErrTimeout
	case n < 108: // the deadline races the answer
		limit, allowed = soon, drpc.ErrTimeout
	case n < 112:
		order, allowed = "hang", context.Canceled
		time.AfterFunc(soon, leave)
	case n < 114:
		function, limit, allowed = fmt.Sprint("nothing", id), soon, drpc.ErrTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	args := order + " " + strconv.FormatInt(id, 10)
	answer, err := client.Call(ctx, function, args)
	switch {
	case err == nil && order != "fail" && answer.Result == args:
	case errors.Is(err, drpc.ErrFailed) && order == "fail" && strings.HasSuffix(err.Error(), ": "+args):
	case errors.Is(err, drpc.ErrUnknownFunction) && strings.Contains(err.Error(), `"nothing`+strconv.FormatInt(id, 10)):
	case err != nil && order != "fail" && errors.Is(err, allowed):
	default:
		return fmt.Errorf("%s(%s) gave %q, %w", function, args, answer.Result, err)
	}
	return nil
}

func footprint() (goroutines int, heap uint64) {
	runtime.GC()
	runtime.GC() // empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return runtime.NumGoroutine(), stats.HeapAlloc
}

func TestMixedCallsLeaveNothingBehind(t *testing.T) { soak(t, 20_000) }

func soak(t *testing.T, calls int) {
	s := startServer(t, drpc.ServerConfig{})
	link(t, mixed(), s)
	var ids atomic.Int64
	storm := func(upTo int) {
		client := drpc.NewClient(s.Addr())
		defer client.Close()
		var callers sync.WaitGroup
		for seed := range uint64(64) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, uint64(upTo)))
				for id := ids.Add(1); id <= int64(upTo) && !t.Failed(); id = ids.Add(1) {
					if err := mixedCall(client, random, id); err != nil {
						t.Error(err)
					}
				}
			})
		}
		callers.Wait()
	}
	const links = 3
	eventually(t, "the links", func() bool { return goroutinesIn("link.(*pusher).read(") == links })
	const ports = 3 // The server has two Thrift ports, and the topology has one for direct calls.
	eventually(t, "the ports", func() bool { return goroutinesIn("thrift.(*Server).Run(") == ports })
	goroutines, _ := footprint()
	const warmUp = 5000 // grows the buffers that are kept
	storm(warmUp)
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
	_, heap := footprint()

	storm(warmUp + calls)
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
	goroutinesAfter, heapAfter := footprint()
	t.Logf("%d calls: goroutines %d, then %d; heap %d KiB, then %d KiB", calls, goroutines, goroutinesAfter, heap>>10, heapAfter>>10)
	if heapAfter > heap+1<<20 {
		t.Error("memory has grown")
	}
}

func goroutinesIn(function string) int {
	stacks := make([]byte, 1<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), function)
}
