package core_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/storage/blob"
)

// Random graphs run on a virtual clock through failures, kills, drains and
// changes of parallelism. Each tuple must reach the end once by every path, and
// never behind the watermark; under at least once, at least as often.
func TestRandomTopologiesAgreeWithCountingPaths(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newScenario(seed).play(t) })
		})
	}
}

const (
	partitions   = 4
	perPartition = 25
)

type item struct {
	Word string // names the partition and the offset
	At   int64  // the offset, which is also its event time in seconds
}

type scenario struct {
	seed     uint64
	exact    bool
	failures atomic.Int64 // left to plant
	late     atomic.Int64
}

func newScenario(seed uint64) *scenario {
	s := &scenario{seed: seed, exact: seed%3 > 0}
	s.failures.Store(int64(seed % 5))
	return s
}

func (s *scenario) play(t *testing.T) {
	random := rand.New(rand.NewPCG(s.seed, 1))
	options := engine.Options{Blobs: blob.NewMemory(), Durable: true, Logger: slog.New(slog.DiscardHandler)}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	for interruptions := random.IntN(3); ; interruptions-- {
		topology, paths := s.build(random)
		plan, err := (*graph.Topology)(topology).Compile(nil)
		must(t, err)
		r, err := engine.Start(ctx, plan, options)
		must(t, err)
		t.Cleanup(func() { must(t, r.Close(time.Minute)) })
		if interruptions == 0 {
			must(t, r.Wait())
			s.check(t, allCounts(t, r), paths)
			return
		}
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		if random.IntN(2) == 0 {
			r.Drain()
			if err := r.Wait(); !errors.Is(err, errPlanted) {
				must(t, err)
			}
		}
		must(t, r.Close(time.Minute))
	}
}

func (s *scenario) check(t *testing.T, counts map[string]int, paths int) {
	equal(t, "distinct tuples", len(counts), partitions*perPartition)
	for word, n := range counts {
		if n < paths || s.exact && n > paths {
			t.Fatalf("%s arrived %d times by %d paths", word, n, paths)
		}
	}
	equal(t, "tuples behind the watermark", s.late.Load(), 0)
}

// build returns the seed's graph, and how many paths lead to its end. Only the
// parallelism differs between calls.
func (s *scenario) build(sizes *rand.Rand) (*core.Topology, int) {
	random := rand.New(rand.NewPCG(s.seed, 2))
	topology := core.NewTopology("t").Set(core.CheckpointInterval, 1+random.IntN(30))
	if s.exact {
		topology.Set(core.Guarantee, core.ExactlyOnce)
	}
	var paths []int // to each component, whose id is its index
	for range 1 + random.IntN(2) {
		topology.Spout(strconv.Itoa(len(paths)), partitioned()).Parallelism(1 + sizes.IntN(3))
		paths = append(paths, 1)
	}
	groupings := []core.Grouping{
		core.None(), core.None(), core.None(), core.Shuffle(), core.Fields("word"), core.Global(), core.PartialKey("at"),
		core.Custom(func(tasks int) func([]core.Value) []int { return func([]core.Value) []int { return []int{tasks - 1} } }),
	}
	for range 2 + random.IntN(4) {
		copies, arriving := 1+random.IntN(2), 0
		relay := topology.Bolt(strconv.Itoa(len(paths)), s.relay(random.IntN(3), copies)).Parallelism(1 + sizes.IntN(3))
		sources := random.Perm(len(paths))[:min(len(paths), 1+random.IntN(3)/2)]
		if random.IntN(8) == 0 {
			relay.Parallelism(2).From(strconv.Itoa(sources[0]), core.All())
			arriving, sources = 2*paths[sources[0]], sources[1:]
		}
		for _, source := range sources {
			relay.From(strconv.Itoa(source), groupings[random.IntN(len(groupings))])
			arriving += paths[source]
		}
		paths = append(paths, copies*arriving)
	}
	end, total := topology.Bolt("count", core.Keyed("n", s.count)).Parallelism(1+sizes.IntN(3)), 0
	for source, n := range paths {
		if source == len(paths)-1 || random.IntN(2) == 0 {
			end.From(strconv.Itoa(source), core.Fields("word"))
			total += n
		}
	}
	return topology, total
}

// partitioned deals the partitions to its tasks, which go at different speeds.
func partitioned() core.SpoutSpec {
	return spout(func(t *core.Task, out *core.Out[item]) core.Spout {
		index, tasks := t.Index()
		offsets := map[string]int64{}
		for p := index; p < partitions; p += tasks {
			offsets[strconv.Itoa(p)], _ = strconv.ParseInt(string(t.Restored()[strconv.Itoa(p)]), 10, 64)
		}
		return core.Spout{
			Next: func() error {
				behind, at := "", int64(perPartition)
				for p, offset := range offsets {
					if offset < at {
						behind, at = p, offset
					}
				}
				if behind == "" {
					return io.EOF
				}
				time.Sleep(time.Duration(index) * time.Millisecond)
				t.SetWatermark(time.Unix(at, 0))
				out.Emit(item{fmt.Sprint(behind, "/", at), at})
				offsets[behind]++
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) {
				saved := map[string][]byte{}
				for p, offset := range offsets {
					saved[p] = strconv.AppendInt(nil, offset, 10)
				}
				return saved, nil
			},
		}
	})
}

var errPlanted = errors.New("planted")

// work takes a random time, and now and then fails.
func (s *scenario) work() error {
	if rand.IntN(8) == 0 {
		time.Sleep(rand.N(5 * time.Millisecond))
	}
	if rand.IntN(200) == 0 && s.failures.Add(-1) >= 0 {
		return errPlanted
	}
	return nil
}

// relay passes copies of each tuple on: at once, after a while, or in batches.
func (s *scenario) relay(style, copies int) core.BoltSpec {
	return bolt(func(t *core.Task, out *core.Out[item]) core.Bolt {
		var batch []func() error
		flush := func() (err error) {
			for _, pass := range batch {
				err = errors.Join(err, pass())
			}
			batch = nil
			return err
		}
		return core.Bolt{Flush: flush, Execute: core.Each(t, func(in item) error {
			if err := s.work(); err != nil || style == 0 {
				for range copies {
					out.Emit(in)
				}
				return err
			}
			held := t.Hold()
			pass := func() (err error) {
				defer held.Ack()
				for i := 0; i < copies && err == nil; i++ {
					_, err = out.Send(in, core.Delivery{Anchors: []*core.Held{held}})
				}
				return err
			}
			if style == 1 {
				time.AfterFunc(rand.N(20*time.Millisecond), func() { t.Post(pass) })
			} else {
				batch = append(batch, pass)
			}
			return nil
		})}
	})
}

func (s *scenario) count(in item, n *int, out *core.Out[nothing]) error {
	if s.exact && time.Unix(in.At, 0).Before(out.Task().Watermark()) {
		s.late.Add(1)
	}
	*n++
	return s.work()
}
