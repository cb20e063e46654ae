//go:build integration

package postgres_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/postgres"
	"github.com/gust-stream/gust/core/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A row is a tuple for a table with the columns id and v.
type row struct {
	ID int
	V  any
}

func upsert(url, table string) core.BoltSpec {
	return postgres.Upsert(must(postgres.NewTable(url, table)), postgres.UpsertConfig{
		Columns: []postgres.Column{{Name: "id", Field: "id"}, {Name: "v", Field: "v"}},
		Key:     []string{"id"},
	})
}

// lookup emits the id of each row that has a tuple's v.
func lookup(url, table string) core.BoltSpec {
	return postgres.Lookup(must(postgres.NewTable(url, table)), postgres.LookupConfig{
		Key:     []postgres.Column{{Name: "v", Field: "v"}},
		Add:     []postgres.Column{{Name: "id", Field: "id"}},
		Missing: postgres.Reject, Cache: 100, TTL: time.Hour,
	})
}

// A run feeds rows to one bolt, and records what happens to them.
type run struct {
	t      *testing.T
	spout  *core.Task
	worker *worker.Worker

	mu      sync.Mutex
	unsent  []row
	open    int      // rows that are neither done nor dead letters
	dead    []int    // ids
	causes  []string // These are the causes of the dead letters.
	found   []int    // the ids that the bolt emitted
	waits   []string // the warnings in the log
	changed chan struct{}
}

func start(t *testing.T, bolt core.BoltSpec) *run {
	t.Helper()
	r := &run{t: t, changed: make(chan struct{}, 1)}
	topology := core.NewTopology("test")
	topology.Spout("rows", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[row](core.DefaultStream)}, Open: r.openSpout})
	topology.Bolt("bolt", bolt).From("rows", core.Global())
	topology.Bolt("dead", core.Sink(func(letter core.DeadLetter) error {
		r.change(func() {
			r.dead = append(r.dead, int(letter.Values["id"].Any().(int64)))
			r.causes = append(r.causes, letter.Cause)
		})
		return nil
	})).FromStream("bolt", core.DeadLetters, core.Global())
	if len(bolt.Streams) > 0 {
		topology.Bolt("found", core.Sink(func(found struct{ ID int }) error {
			r.change(func() { r.found = append(r.found, found.ID) })
			return nil
		})).From("bolt", core.Global())
	}
	logger := slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelWarn}))
	w, err := worker.Start(context.Background(), topology, worker.Options{Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	r.worker = w
	return r
}

func (r *run) openSpout(task *core.Task) (core.Spout, error) {
	r.change(func() { r.spout = task })
	out := core.Output[row](task, core.DefaultStream)
	return core.Spout{
		Next: func() error {
			var rows []row
			r.change(func() { rows, r.unsent = r.unsent, nil })
			for _, row := range rows {
				out.EmitID(row, 1)
			}
			return core.ErrIdle
		},
		Ack: func(uint64) { r.change(func() { r.open-- }) },
	}, nil
}

func (r *run) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *run) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "waiting for PostgreSQL") {
		r.change(func() { r.waits = append(r.waits, string(line)) })
	}
	return len(line), nil
}

func (r *run) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.After(20 * time.Second); ; {
		r.mu.Lock()
		reached, waits, causes := done(), slices.Clone(r.waits), slices.Clone(r.causes)
		r.mu.Unlock()
		if reached {
			return
		}
		select {
		case <-r.changed:
		case <-deadline:
			r.t.Fatalf("no %s; the log has %q, and the dead letters %q", what, waits, causes)
		}
	}
}

func (r *run) send(rows ...row) {
	r.change(func() {
		r.unsent = append(r.unsent, rows...)
		r.open += len(rows)
		if r.spout != nil {
			r.spout.Wake()
		}
	})
}

// settle waits for all that was sent, and checks the ids of the dead letters so far.
func (r *run) settle(dead ...int) {
	r.t.Helper()
	r.await("end to the rows", func() bool { return r.open == 0 && len(r.dead) >= len(dead) })
	if !slices.Equal(r.dead, dead) {
		r.t.Fatalf("the dead letters are %v, want %v: %q", r.dead, dead, r.causes)
	}
}

// awaitRetries waits until the bolt has failed twice with this cause.
func (r *run) awaitRetries(cause string) {
	r.t.Helper()
	r.await("retry", func() bool { return len(r.waits) >= 2 || r.open == 0 })
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waits) == 0 || !strings.Contains(r.waits[len(r.waits)-1], cause) {
		r.t.Fatalf("the bolt does not wait for %q: the log has %q, and the dead letters %q", cause, r.waits, r.causes)
	}
}

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
