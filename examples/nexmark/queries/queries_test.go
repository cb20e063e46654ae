package queries_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/examples/nexmark/queries"
	"github.com/gust-stream/gust/internal/nexmark"
)

// each is enough events in each partition for two days, and so for two windows.
const each = 52_000

var generator = nexmark.NewGenerator()

func topology(t *testing.T, query nexmark.Query, source nexmark.Source, tasks int) *core.Topology {
	top := core.NewTopology(query.Name).Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("events", nexmark.Spout(source)).Parallelism(nexmark.Partitions)
	if err := queries.Add(top, query.Name, tasks); err != nil {
		t.Fatal(err)
	}
	return top
}

func TestEveryColumnEqualsThePlainComputation(t *testing.T) {
	for _, query := range nexmark.Queries {
		t.Run(query.Name, func(t *testing.T) {
			t.Parallel()
			got, want := map[any]int64{}, map[any]int64{}
			var rowType reflect.Type
			query.Plain(nexmark.Events{Generator: generator, Each: each}, func(row nexmark.Row) {
				value := reflect.ValueOf(row).Elem()
				rowType = value.Type()
				want[value.Interface()]++
			})
			if len(want) == 0 {
				t.Fatal("the query has no results")
			}
			top := topology(t, query, nexmark.Source{Events: each}, 3)
			top.Bolt("collect", collect(rowType, got)).From("results", core.Global())
			if err := worker.Run(t.Context(), top, worker.Options{}); err != nil {
				t.Fatal(err)
			}
			maps.DeleteFunc(got, func(_ any, n int64) bool { return n == 0 })
			for row, n := range want {
				if got[row] != n {
					t.Fatalf("%+v is there %d times, want %d", row, got[row], n)
				}
			}
			if len(got) != len(want) {
				t.Fatalf("got %d rows, want %d", len(got), len(want))
			}
		})
	}
}

// collect adds each row's change to its count. A stream has a struct's fields in their order, with those of embedded structs in place.
func collect(rowType reflect.Type, counts map[any]int64) core.BoltSpec {
	row := reflect.New(rowType).Elem()
	var columns []reflect.Value
	for _, f := range reflect.VisibleFields(rowType) {
		if !f.Anonymous {
			columns = append(columns, row.FieldByIndex(f.Index))
		}
	}
	changed := row.FieldByName("Change")
	return core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(in *core.Tuple) error {
			for i, value := range in.Values() {
				columns[i].Set(reflect.ValueOf(value.Any()))
			}
			change := int64(1)
			if changed.IsValid() {
				change = changed.Int()
				changed.SetInt(1)
			}
			counts[row.Interface()] += change
			return nil
		}}, nil
	}}
}

// The cache is so small that most state is on disk. Half of the events are committed, and a rollback then undoes some more.
func TestChecksumsHoldThroughARollbackWithStateOnDisk(t *testing.T) {
	for _, query := range nexmark.Queries {
		t.Run(query.Name, func(t *testing.T) {
			t.Parallel()
			var released atomic.Int64
			var spouts, parts sync.Map
			var failed atomic.Bool
			released.Store(each / 2)
			release := func() {
				released.Store(each)
				spouts.Range(func(_, task any) bool { task.(*core.Task).Wake(); return true })
			}
			top := topology(t, query, nexmark.Source{Events: each, Pace: func(task *core.Task) (nexmark.Pace, error) {
				spouts.Store(task.ID(), task)
				return nexmark.Pace{Released: released.Load, Reached: func(int, int64) { task.RequestCheckpoint() }}, nil
			}}, 2).Set(core.StateCacheMB, 1).Set(core.CheckpointInterval, 50)
			top.Bolt("fault", core.BoltSpec{Open: func(task *core.Task) (core.Bolt, error) {
				seen := 0
				return core.Bolt{
					Committed: func(uint64) error {
						if seen >= each/50 {
							release()
						}
						return nil
					},
					Execute: func(*core.Tuple) error {
						seen++
						if seen == each/50*3/2 && !failed.Swap(true) {
							return errors.New("a planted fault")
						}
						return nil
					},
				}, nil
			}}).FromStream("events", nexmark.Persons, core.Global())

			want, right := query.Checksum(each), make(chan struct{})
			done := sync.OnceFunc(func() { close(right) })
			total := func() (sum nexmark.Checksum) {
				for _, part := range parts.Range {
					sum.Rows += part.(nexmark.Checksum).Rows
					sum.Sum += part.(nexmark.Checksum).Sum
				}
				return sum
			}
			top.Bolt("sink", query.Sink(func(task int, part nexmark.Checksum) {
				parts.Store(task, part)
				if failed.Load() && total() == want {
					done()
				}
			})).From("results", core.None())

			w, err := worker.Start(t.Context(), top, worker.Options{DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = w.Close() }()
			select {
			case <-right:
			case <-time.After(2 * time.Minute):
				t.Fatalf("got %+v, want %+v; the fault has happened: %v", total(), want, failed.Load())
			}
		})
	}
}

func TestAnUnknownQueryIsRefused(t *testing.T) {
	if err := queries.Add(core.NewTopology("t"), "q6", 1); fmt.Sprint(err) != `there is no query "q6"` {
		t.Fatalf("got %v", err)
	}
}
