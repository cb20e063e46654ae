package engine

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/blob"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A crew is a set of workers in one process. Each component's tasks run on the workers that the test names.
type crew struct {
	t       *testing.T
	plan    *graph.Plan
	store   blob.Store
	peers   []Peer
	sockets []*os.File // keep each worker's port through its restarts
	runs    []*Run
}

func startCrew(t *testing.T, topology *core.Topology, workers int, workersOf map[string][]int) *crew {
	plan, err := (*graph.Topology)(topology).Compile(nil)
	must(t, err)
	c := &crew{t: t, plan: plan, store: blob.NewMemory(), peers: make([]Peer, workers), runs: make([]*Run, workers)}
	for i := range c.peers {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		must(t, err)
		socket, err := l.File()
		must(t, errors.Join(err, l.Close()))
		c.sockets, c.peers[i].Addr = append(c.sockets, socket), l.Addr().String()
	}
	for id, places := range workersOf {
		for index, worker := range places {
			c.peers[worker].Tasks = append(c.peers[worker].Tasks, plan.Node(id).FirstTask+index)
		}
	}
	t.Cleanup(func() {
		for i := range c.runs {
			c.stop(i)
			must(t, c.sockets[i].Close())
		}
	})
	c.startMissing()
	return c
}

func (c *crew) stop(i int) {
	if c.runs[i] != nil {
		must(c.t, c.runs[i].Close(time.Minute))
		c.runs[i] = nil
	}
}

func (c *crew) startMissing() {
	var starting sync.WaitGroup
	errs := make([]error, len(c.runs))
	for i, run := range c.runs {
		if run != nil {
			continue
		}
		listener, err := net.FileListener(c.sockets[i])
		must(c.t, err)
		starting.Go(func() {
			c.runs[i], errs[i] = Start(c.t.Context(), c.plan, Options{
				Blobs: c.store, Durable: true, Logger: slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("worker", i),
				Placement: Placement{Listener: listener, Peers: c.peers, Self: i},
			})
		})
	}
	starting.Wait()
	must(c.t, errors.Join(errs...))
}

func (c *crew) session(i int) *session {
	s, err := c.runs[i].sessionOf(c.t.Context(), c.plan.Nodes[0])
	must(c.t, err)
	return s
}

// numbers is a spout whose tasks share out 0, 1, 2… up to a limit. It ends once the limit is negative.
func numbers(limit *atomic.Int64) core.SpoutSpec {
	return core.SpoutSpec{Streams: []core.Stream{core.StreamOf[int](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		index, tasks := t.Index()
		out, name, next := core.Output[int](t, core.DefaultStream), fmt.Sprint(index), index
		if saved, found := t.Restored()[name]; found {
			next, _ = strconv.Atoi(string(saved))
		}
		return core.Spout{
			Next: func() error {
				switch limit := int(limit.Load()); {
				case next < max(limit, -limit):
					out.Emit(next)
					next += tasks
				case limit < 0:
					return io.EOF
				}
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) { return map[string][]byte{name: fmt.Append(nil, next)}, nil },
		}, nil
	}}
}

func relay() core.BoltSpec {
	return core.Func(func(n int, out *core.Out[int]) error { out.Emit(n); return nil })
}

// Workers are lost and connections are cut while tuples, barriers and acks are in flight. No
// tree times out meanwhile. The last checkpoint must have every number, from one life of the bolt.
func TestNothingIsLostThroughBrokenSessions(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			const rounds, perRound = 12, 1500
			random, limit := rand.New(rand.NewPCG(seed, 7)), new(atomic.Int64)
			arrived := make(chan struct{}, 1)
			topology := core.NewTopology("t").Set(core.MessageTimeout, 3600).Set(core.CheckpointInterval, 2).Set(core.StateCacheMB, 1)
			topology.Spout("in", numbers(limit)).Parallelism(3)
			topology.Bolt("chained", relay()).From("in", core.None()).Parallelism(3)
			topology.Bolt("relay", relay()).From("chained", core.Shuffle()).Parallelism(3)
			topology.Bolt("seen", core.Keyed("seen", func(n int, seen *bool, _ *core.Out[int]) error {
				if !*seen && n%perRound == perRound/10 {
					select {
					case arrived <- struct{}{}:
					default: // after a rollback, which fails the test
					}
				}
				*seen = true
				return nil
			})).From("relay", core.Fields("value")).Parallelism(2)
			c := startCrew(t, topology, 4, map[string][]int{"in": {0, 1, 2}, "chained": {0, 1, 2}, "relay": {1, 2, 3}, "seen": {0, 0}})
			for range rounds {
				limit.Add(perRound)
				<-arrived
				victim := 1 + random.IntN(3)
				if random.IntN(3) == 0 {
					s := c.session(victim)
					s.fail(&peerError{text: "planted", lost: noWorker})
					continue
				}
				c.stop(victim)
				if random.IntN(3) == 0 {
					c.stop(1 + victim%3)
				}
				c.startMissing()
			}
			limit.Store(-rounds * perRound)
			must(t, c.runs[0].Wait())
			if status := c.runs[0].Status(); status.Rollbacks > 0 {
				t.Errorf("rolled back for %v", status.LastFailure)
			}
			c.stop(0)
			c.startMissing()
			seen, err := core.Ask[map[int]bool](t.Context(), c.runs[0], core.Query{Component: "seen", Name: "seen"})
			if err != nil || len(seen[0])+len(seen[1]) != rounds*perRound {
				t.Fatalf("the checkpoint has %d numbers of %d: %v", len(seen[0])+len(seen[1]), rounds*perRound, err)
			}
		})
	}
}

func TestOnlyWorkersThatExchangeSomethingAreConnected(t *testing.T) {
	limit := new(atomic.Int64)
	topology := core.NewTopology("t")
	topology.Spout("a", numbers(limit))
	topology.Bolt("b", relay()).From("a", core.Shuffle())
	topology.Bolt("c", core.Keyed("n", func(_ int, n *int, _ *core.Out[int]) error { *n++; return nil })).From("b", core.Fields("value"))
	c := startCrew(t, topology, 5, map[string][]int{"a": {1}, "b": {2}, "c": {3}})
	var connected [][]int
	for i := range c.runs {
		var own []int
		for _, p := range c.session(i).peers {
			if p != nil && p.data != nil {
				own = append(own, p.index)
			}
		}
		connected = append(connected, own)
	}
	if got, want := fmt.Sprint(connected), "[[1 2 3 4] [0 2] [0 1 3] [0 2] [0]]"; got != want {
		t.Errorf("the neighbours are %s, want %s", got, want)
	}
	// The acks of worker 3 and the query of worker 4 need connections that nobody has made yet.
	limit.Store(-10)
	must(t, c.runs[4].Wait())
	counts, err := core.Ask[map[int]int](t.Context(), c.runs[4], core.Query{Component: "c", Name: "n"})
	if err != nil || len(counts[0]) != 10 {
		t.Errorf("got %v: %v", counts, err)
	}
}

func TestAReceiverRefusesTuplesWithoutCredit(t *testing.T) {
	topology := core.NewTopology("t")
	topology.Spout("a", numbers(new(atomic.Int64)))
	topology.Bolt("b", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(*core.Tuple) error { <-t.Context().Done(); return nil }}, nil
	}}).From("a", core.Shuffle())
	c := startCrew(t, topology.Set(core.CheckpointInterval, time.Hour), 2, map[string][]int{"a": {0}, "b": {1}})
	for c.runs[1].Status().Checkpoint == 0 { // the first barrier uses the same link
		runtime.Gosched()
	}
	from := c.session(1).peers[0]
	r := &reader{peer: from, conn: from.data}
	send := func(text string, weight int) error {
		b := new(tuple.Batch)
		b.Add(tuple.Row{}, []tuple.Value{tuple.String(text)})
		b.Weight = weight
		return r.receive(tuple.AppendBatch(wire.AppendUint32([]byte{frameBatch}, uint32(linkBetween(1, 2))), b))
	}
	for _, weight := range []int{0, tuple.RowWeight} {
		if err := send(string(make([]byte, 1<<20)), weight); !errors.Is(err, errNoCredit) {
			t.Errorf("a mebibyte with the weight %d: %v", weight, err)
		}
	}
	const batches = 10
	for range batches {
		must(t, send("", task.MaxInFlight/batches))
	}
	if err := send("", tuple.RowWeight); !errors.Is(err, errNoCredit) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestASenderThatMustNotWaitKeepsWhatHasNoCredit(t *testing.T) {
	out := &outlet{link: &task.Link{Meter: task.NewMeter()}}
	out.attach(transport.NewConn())
	for range 5 {
		out.deliver(&tuple.Batch{Weight: task.MaxInFlight / 2})
	}
	held := []int{len(out.held)}
	must(t, out.takeCredit(task.MaxInFlight/2, tuple.RowWeight))
	held = append(held, len(out.held))
	if !slices.Equal(held, []int{3, 2}) {
		t.Errorf("it held %v batches before and after the credit", held)
	}
	if err := out.takeCredit(task.MaxInFlight+1, tuple.RowWeight); !errors.Is(err, errBadFrame) {
		t.Errorf("credit for more than was sent: %v", err)
	}
}
