package core_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/storage/blob"
)

// A letterBox is an operator's view of one store's dead letters.
type letterBox struct {
	t     *testing.T
	store deadletter.Store
}

func openLetterBox(t *testing.T, folder string) letterBox {
	store, err := blob.Open(folder)
	if err != nil {
		t.Fatal(err)
	}
	return letterBox{t, deadletter.Store{Blobs: store}}
}

func (b letterBox) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b letterBox) all() (letters []deadletter.Letter) {
	index, err := b.store.Index(b.t.Context())
	b.check(err)
	for entry, err := range index.From(b.t.Context(), deadletter.Position{}, "") {
		b.check(err)
		letters = append(letters, entry.Letter)
	}
	return letters
}

func (b letterBox) request(component string) {
	_, err := b.store.RequestReplay(b.t.Context(), component)
	b.check(err)
}

func (b letterBox) until(what string, happened func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("gave up waiting for", what)
		}
	}
}

func (b letterBox) outcome() (replay *deadletter.Replay) {
	b.t.Helper()
	b.until("the replay's end", func() bool {
		var err error
		replay, err = b.store.LatestReplay(b.t.Context())
		b.check(err)
		return replay.Ended()
	})
	return replay
}

// runIn runs a finite topology to its end, and returns its log.
func (b letterBox) runIn(dir string, topology *core.Topology) string {
	b.t.Helper()
	var log bytes.Buffer
	b.check(worker.Run(b.t.Context(), topology, worker.Options{DataDir: dir, Logger: slog.New(slog.NewTextHandler(&log, nil))}))
	return log.String()
}

type payment struct {
	Payer  string
	Amount int
}

func payments(n int) (all []payment) {
	for i := range n {
		all = append(all, payment{fmt.Sprint("payer-", i%53), i})
	}
	return all
}

// summing adds up the payments by payer, if accept lets it, and passes them on.
func summing(accept func(payment) error) core.BoltSpec {
	return core.BoltSpec{Keyed: true, Streams: []core.Stream{core.StreamOf[payment](core.DefaultStream)}, Open: func(t *core.Task) (core.Bolt, error) {
		sum, out := core.OpenState(t, core.StateSpec[int]{Name: "sum"}), core.Output[payment](t, core.DefaultStream)
		return core.Bolt{Execute: core.Each(t, func(p payment) error {
			if err := accept(p); err != nil {
				return err
			}
			old, _ := sum.Get()
			sum.Set(old + p.Amount)
			out.Emit(p)
			return nil
		})}, nil
	}}
}

func acceptAll(payment) error { return nil }

func sumsOf(t *testing.T, w *worker.Worker, component string) map[string]int {
	var payers []any
	for _, p := range payments(53) {
		payers = append(payers, p.Payer)
	}
	answers, err := w.Query(t.Context(), core.Query{Component: component, Name: "sum", Keys: payers})
	sums := map[string]int{}
	for i, answer := range answers {
		var sum int
		err = errors.Join(err, answer.Value.Decode(&sum))
		sums[payers[i].(string)] = sum
	}
	if err != nil {
		t.Fatal(err)
	}
	return sums
}
