package core_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

// The first version rejects two payments in three. The second has more tasks and workers, and still rejects
// a few. Workers are stopped in the middle of the replay, which is requested again each time.
func TestAReplayCountsEachDeadLetterOnce(t *testing.T) {
	t.Parallel()
	input := payments(9000)
	build := func(tasks int, accept, after func(payment) error) func() *core.Topology {
		return func() *core.Topology {
			topology := core.NewTopology("pay").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, 20)
			topology.Spout("in", core.FromSlice(input))
			topology.Bolt("check", summing(accept)).From("in", core.Fields("payer")).Parallelism(tasks)
			topology.Bolt("after", summing(after)).From("check", core.Fields("payer")).Parallelism(2)
			topology.Bolt("beside", summing(acceptAll)).From("in", core.Fields("payer"))
			return topology
		}
	}
	c := workertest.Start(t, 2, build(2, func(p payment) error {
		if p.Amount%3 != 0 {
			return core.Reject(errors.New("first cause"))
		}
		return nil
	}, acceptAll))
	box := openLetterBox(t, c.Store)
	box.check(c.Wait())

	var executed, failAt atomic.Int64
	interrupt := make(chan struct{}, 3)
	c.Replace(3, build(5, func(p payment) error {
		if n := executed.Add(1); n == 1000 || n == 7000 || n == 10_000 {
			interrupt <- struct{}{}
		}
		if p.Amount%300 == 1 {
			return core.Reject(errors.New("second cause"))
		}
		return nil
	}, func(payment) error {
		if failAt.Add(1) == 500 {
			return errors.New("a rollback, after some dead letters have changed the state")
		}
		return nil
	}))
	box.check(c.Wait()) // So the replay finds that the input has ended.
	box.request("check")
	restarts := 0
	box.until("the replay's end", func() bool {
		select {
		case <-interrupt:
			c.Restart(restarts)
			restarts++
			box.request("check")
		default:
		}
		replay, err := box.store.LatestReplay(t.Context())
		box.check(err)
		if replay.State == deadletter.Failed {
			box.request("check") // All the faults have hit one step.
		}
		return replay.State == deadletter.Done && len(interrupt) == 0
	})
	box.request("")
	if again := box.outcome(); again.State != deadletter.Done || again.Replayed != 0 || again.Kept != 30 || restarts == 0 {
		t.Errorf("after %d restarts, a second replay gave %+v", restarts, again)
	}

	accepted, all := map[string]int{}, map[string]int{}
	for _, p := range input {
		all[p.Payer] += p.Amount
		if p.Amount%300 != 1 {
			accepted[p.Payer] += p.Amount
		}
	}
	for component, want := range map[string]map[string]int{"check": accepted, "after": accepted, "beside": all} {
		if got := sumsOf(t, c.Workers[0], component); !maps.Equal(got, want) {
			t.Errorf("%s has %v, want %v", component, got, want)
		}
	}
	left := box.all()
	if len(left) != 30 || left[0].Cause != "second cause" {
		t.Errorf("%d dead letters are left, want 30 with the new cause: %+v", len(left), left[:min(1, len(left))])
	}
}

// An unending spout emits its payments, and then stays open.
func unending(all []payment) core.SpoutSpec {
	return core.SpoutSpec{Streams: []core.Stream{core.StreamOf[payment](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, rest := core.Output[payment](t, core.DefaultStream), all
		return core.Spout{Next: func() error {
			if len(rest) == 0 {
				return core.ErrIdle
			}
			out.Emit(rest[0])
			rest = rest[1:]
			return nil
		}}, nil
	}}
}

// Under at least once nothing rolls back, so a dead letter must stay until all that follows from it has succeeded.
func TestAReplayLosesNothingUnderAtLeastOnce(t *testing.T) {
	t.Parallel()
	var stage atomic.Int32
	var arrived sync.Map
	c := workertest.Start(t, 2, func() *core.Topology {
		topology := core.NewTopology("pay").Set(core.MaxRetries, 1)
		topology.Spout("in", unending(payments(300)))
		topology.Bolt("check", core.Func(func(p payment, out *core.Out[payment]) error {
			if stage.Load() == 0 && p.Amount%3 == 1 {
				return core.Reject(errors.New("no"))
			}
			out.Emit(p)
			return nil
		})).From("in", core.Shuffle()).Parallelism(2)
		topology.Bolt("store", core.Sink(func(p payment) error {
			if stage.Load() == 0 && p.Amount%3 == 2 || stage.Load() == 1 && p.Amount < 30 {
				return errors.New("the database is down")
			}
			arrived.Store(p.Amount, true)
			return nil
		})).From("check", core.Shuffle()).Parallelism(2)
		return topology
	})
	box := openLetterBox(t, c.Store)
	box.until("200 dead letters", func() bool { return len(box.all()) == 200 })
	for _, component := range []string{"in", "check"} {
		listing, err := box.store.List(t.Context(), component, 1000)
		box.check(err)
		box.until("the metrics of "+component+" to count its dead letters", func() bool {
			return c.Workers[0].Status().Components[component].Rejected+c.Workers[1].Status().Components[component].Rejected == 100
		})
		if len(listing.Letters) != 100 || (listing.Letters[0].FailedIn == "store") != (component == "in") {
			t.Fatalf("%s has %d dead letters: %+v", component, len(listing.Letters), listing.Letters)
		}
	}
	for _, want := range []struct{ replayed, kept int }{{180, 20}, {20, 0}} {
		stage.Add(1)
		box.request("")
		if got, left := box.outcome(), box.all(); got.Replayed != want.replayed || got.Kept != want.kept || len(left) != want.kept {
			t.Fatalf("got %+v and %d left, want %+v", got, len(left), want)
		}
	}
	for amount := range 300 {
		if _, found := arrived.Load(amount); !found {
			t.Errorf("payment %d is lost", amount)
		}
	}
}

// passing returns in → gate, where gate gives each tuple to take.
func passing[T any](input []T, grouping core.Grouping, take func(*core.Task, *core.Tuple) error) (*core.Topology, *core.Component) {
	topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
	topology.Spout("in", core.FromSlice(input))
	return topology, topology.Bolt("gate", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(in *core.Tuple) error { return take(t, in) }}, nil
	}}).From("in", grouping)
}

func rejectAll(*core.Task, *core.Tuple) error { return core.Reject(errors.New("no")) }

func localLetterBox(t *testing.T) (box letterBox, dataDir string) {
	t.Parallel()
	dataDir = t.TempDir()
	return openLetterBox(t, filepath.Join(dataDir, "store")), dataDir
}

func TestAReplayedTupleIsExact(t *testing.T) {
	box, dir := localLetterBox(t)
	type anything struct{ V any }
	values := []any{
		int64(13), "13", 3.0, []byte("13"), "\xff\xfe", time.Unix(1700000000, 5).UTC(), new(big.Int).Lsh(big.NewInt(1), 80),
		math.Inf(1), nil, []any{2.0, []byte{0}}, strings.Repeat("long", 100_000),
	}
	var input []anything
	for _, v := range values {
		input = append(input, anything{v})
	}
	first, _ := passing(input, core.Shuffle(), rejectAll)
	log := box.runIn(dir, first)
	for _, want := range []string{`{v: 13}`, `{v: \"13\"}`, `{v: 3.0}`, `{v: bytes \"13\"}`, `{v: \"\\xff\\xfe\"}`} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %s:\n%s", want, log)
		}
	}
	var got []any
	second, _ := passing(input, core.Shuffle(), func(t *core.Task, in *core.Tuple) error {
		got = append(got, in.Get("v").Any())
		t.Hold().Ack()
		return nil
	})
	box.request("")
	box.runIn(dir, second)
	if !reflect.DeepEqual(got, values) || len(box.all()) != 0 {
		t.Errorf("got %.300v, and %d are left", got, len(box.all()))
	}
}

func TestWhatAReplayKeeps(t *testing.T) {
	type wider struct {
		Payer, Note string
		Amount      int
	}
	succeed := func(*core.Task, *core.Tuple) error { return nil }
	only := func(topology *core.Topology, _ *core.Component) *core.Topology { return topology }
	for want, next := range map[string]func() *core.Topology{
		`"gate" rejected them again`: func() *core.Topology {
			return only(passing(payments(3), core.Shuffle(), func(t *core.Task, _ *core.Tuple) error {
				go t.Hold().Fail(core.Reject(errors.New("no")))
				return nil
			}))
		},
		`they lack the field "note"`: func() *core.Topology { return only(passing(make([]wider, 3), core.Shuffle(), succeed)) },
		"is or was all":              func() *core.Topology { return only(passing(payments(3), core.All(), succeed)) },
		`no longer has the component "gate"`: func() *core.Topology {
			topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
			topology.Spout("in", core.FromSlice(payments(3)))
			return topology
		},
		"interrupted 5 times at the same dead letters; the last rollback was for: gate: tuple {payer: \"payer-0\", amount: 0}": func() *core.Topology {
			return only(passing(payments(3), core.Shuffle(), func(*core.Task, *core.Tuple) error { return errors.New("a bug") }))
		},
	} {
		t.Run(want, func(t *testing.T) {
			box, dir := localLetterBox(t)
			box.runIn(dir, only(passing(payments(3), core.Shuffle(), rejectAll)))
			box.request("")
			box.runIn(dir, next())
			got := box.outcome()
			if !strings.Contains(fmt.Sprint(got.Reasons, got.Error), want) || got.Replayed != 0 || len(box.all()) != 3 {
				t.Errorf("got %+v, and %d are left", got, len(box.all()))
			}
		})
	}
}

func TestAReplayFollowsRenames(t *testing.T) {
	box, dir := localLetterBox(t)
	first, _ := passing(payments(3), core.Shuffle(), rejectAll)
	box.runIn(dir, first)

	var got atomic.Int32
	second := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
	second.Spout("source", core.FromSlice(payments(3)))
	second.Bolt("check", core.Sink(func(payment) error { got.Add(1); return nil })).From("source", core.Shuffle())
	second.Rename("in", "source")
	second.Rename("gate", "check")
	box.request("")
	box.runIn(dir, second)
	if got.Load() != 3 || len(box.all()) != 0 {
		t.Errorf("the bolt got %d tuples, and the replay is %+v", got.Load(), box.outcome())
	}
	// The list no longer needs the file, so it would not notice this.
	files, err := box.store.Blobs.List(t.Context(), deadletter.Folder)
	box.check(err)
	for _, file := range files {
		box.check(box.store.Blobs.Put(t.Context(), file, strings.NewReader(strings.Repeat("unread\n", 4))))
	}
	if left := box.all(); len(left) != 0 {
		t.Errorf("a file whose lines are all replayed was read: %+v", left)
	}
}

// A run with no state reads its input again, so the earlier dead letters must not take effect too.
func TestDeadLettersOfDeletedCheckpointsAreNotReplayed(t *testing.T) {
	box, dir := localLetterBox(t)
	first, _ := passing(payments(3), core.Shuffle(), rejectAll)
	box.runIn(dir, first)
	for _, folder := range []string{"checkpoints", "commits"} {
		box.check(os.RemoveAll(filepath.Join(dir, "store", folder)))
	}
	executed := 0
	second, _ := passing(payments(3), core.Shuffle(), func(*core.Task, *core.Tuple) error { executed++; return nil })
	box.request("")
	box.runIn(dir, second)
	if executed != 3 || len(box.all()) != 0 {
		t.Errorf("%d tuples were executed, and %d are listed", executed, len(box.all()))
	}
}

func TestAReplayOfAnUnknownComponentFails(t *testing.T) {
	box, dir := localLetterBox(t)
	topology, _ := passing(payments(3), core.Shuffle(), rejectAll)
	box.request("gaet")
	box.runIn(dir, topology)
	if got := box.outcome(); got.State != deadletter.Failed || !strings.Contains(got.Error, `no component "gaet"`) {
		t.Errorf("got %+v", got)
	}
}

// The input has ended, so every worker starts its tasks again for the replay.
func TestAReplayIsNoRollbackAndOutlastsAFrozenCoordinator(t *testing.T) {
	t.Parallel()
	var fixed atomic.Bool
	var got atomic.Int32
	c := workertest.Start(t, 3, func() *core.Topology {
		topology, gate := passing(payments(30), core.Shuffle(), func(t *core.Task, in *core.Tuple) error {
			if !fixed.Load() {
				return rejectAll(t, in)
			}
			got.Add(1)
			return nil
		})
		gate.Parallelism(3)
		return topology
	})
	box := openLetterBox(t, c.Store)
	box.check(c.Wait())
	fixed.Store(true)
	box.request("")
	stale := *box.outcome()
	for i, w := range c.Workers {
		if rollbacks := w.Status().Rollbacks; rollbacks != 0 {
			t.Errorf("worker %d counts %d rollbacks", i, rollbacks)
		}
	}

	// A coordinator that was frozen at the replay's start now stores its progress.
	stale.State, stale.Next, stale.Replayed = deadletter.Running, deadletter.Position{}, 0
	box.check(box.store.SaveProgress(t.Context(), &stale))
	if again := box.outcome(); again.State != deadletter.Done || again.Replayed != 30 || got.Load() != 30 {
		t.Errorf("the bolt got %d tuples, and the replay is %+v", got.Load(), again)
	}
}

func TestADeadLetterCannotReachClosedResults(t *testing.T) {
	box, dir := localLetterBox(t)
	build := func(accept func(payment) error) *core.Topology {
		topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
		topology.Spout("in", core.FromSlice(payments(3)))
		topology.Bolt("check", summing(accept)).From("in", core.Fields("payer"))
		topology.Bolt("report", core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
			return core.Bolt{Execute: func(*core.Tuple) error { return nil }, Finish: func() error { return nil }}, nil
		}}).From("check", core.Global())
		return topology
	}
	box.runIn(dir, build(func(payment) error { return core.Reject(errors.New("no")) }))
	box.request("")
	box.runIn(dir, build(acceptAll))
	if got := box.outcome(); got.Reasons[`"report" has closed its results, since its input has ended`] != 3 || len(box.all()) != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestUnderTheAllGroupingOnlyTheTaskThatRejectedGetsADeadLetter(t *testing.T) {
	box, dir := localLetterBox(t)
	var got [3]atomic.Int32
	for _, fixed := range []bool{false, true} {
		topology, gate := passing(payments(4), core.All(), func(t *core.Task, _ *core.Tuple) error {
			index, _ := t.Index()
			if index == 1 && !fixed {
				return core.Reject(errors.New("no"))
			}
			got[index].Add(1)
			return nil
		})
		gate.Parallelism(3)
		box.runIn(dir, topology)
		box.request("gate")
	}
	if got[0].Load() != 4 || got[1].Load() != 4 || got[2].Load() != 4 {
		t.Errorf("the tasks got %d, %d and %d tuples", got[0].Load(), got[1].Load(), got[2].Load())
	}
}

// The last release stored only JSON. Its dead letters are replayed if that and the stream's types tell the values.
func TestDeadLettersOfVersion1(t *testing.T) {
	box, dir := localLetterBox(t)
	type row struct {
		Price float64
		Raw   []byte
		Loose any
	}
	line := func(loose string) string {
		return `{"version":1,"time":"2026-01-02T03:04:05Z","component":"gate","task":1,"source":"in","stream":"default",` +
			`"values":{"price":3,"raw":"MTM=","loose":` + loose + `},"cause":"no"}` + "\n"
	}
	lines := line(`"a b"`) + line(`1.5`) + line(`3`) + line(`"MTM="`) + line(`"a\ufffd"`) + "{cut\n"
	box.check(box.store.Blobs.Put(t.Context(), deadletter.TimedFile(time.Now(), 1, "gate"), strings.NewReader(lines)))
	var got []any
	topology, _ := passing([]row{}, core.Shuffle(), func(_ *core.Task, in *core.Tuple) error {
		got = append(got, in.Get("price").Any(), in.Get("raw").Any(), in.Get("loose").Any())
		return nil
	})
	box.request("")
	box.runIn(dir, topology)
	if want := []any{3.0, []byte("13"), "a b", 3.0, []byte("13"), 1.5}; !reflect.DeepEqual(got, want) || box.outcome().Kept != 4 || len(box.all()) != 4 {
		t.Errorf("got %v, and %+v", got, box.outcome())
	}
}

// The store's record of a replay is only a copy. The checkpoint decides.
func TestARestoreDecidesWhichDeadLettersAreReplayed(t *testing.T) {
	box, dir := localLetterBox(t)
	var executed atomic.Int32
	count := func(*core.Task, *core.Tuple) error { executed.Add(1); return nil }
	first, _ := passing(payments(3), core.Shuffle(), rejectAll)
	box.runIn(dir, first)

	// This record is of a later checkpoint than the run restores, as after a damaged checkpoint.
	index, err := box.store.Index(t.Context())
	box.check(err)
	undone := deadletter.NewRecord("undone")
	undone.Checkpoint = 1<<32 | 1<<20
	for entry := range index.From(t.Context(), deadletter.Position{}, "") {
		undone.Replayed[entry.File] = append(undone.Replayed[entry.File], entry.Line)
	}
	box.check(box.store.Publish(t.Context(), undone))
	if len(box.all()) != 0 {
		t.Fatal("the record has no effect")
	}

	// This run is killed right after the commit of its replay, before it has published the record.
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	second, _ := passing(payments(3), core.Shuffle(), count)
	second.Bolt("killer", core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
		var saved int32
		return core.Bolt{
			Execute: func(*core.Tuple) error { return nil },
			Save:    func(uint64) (map[string][]byte, error) { saved = executed.Load(); return nil, nil },
			Committed: func(uint64) error {
				if saved == 3 {
					kill()
				}
				return nil
			},
		}, nil
	}}).FromStream("gate", core.DeadLetters, core.None())
	box.request("")
	err = worker.Run(ctx, second, worker.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler)})
	if !errors.Is(err, context.Canceled) || executed.Load() != 3 || len(box.all()) != 3 {
		t.Fatalf("the run ended with %v after %d tuples, and %d are listed", err, executed.Load(), len(box.all()))
	}
	box.check(os.Remove(filepath.Join(dir, "store", "replays", "progress.json")))

	third, _ := passing(payments(3), core.Shuffle(), count)
	box.runIn(dir, third)
	if got := box.outcome(); executed.Load() != 3 || got.Replayed != 3 || len(box.all()) != 0 {
		t.Errorf("%d tuples were executed, %d are listed, and the replay is %+v", executed.Load(), len(box.all()), got)
	}
}
