//go:build heavy && linux

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/drpc"
)

// These tests build Gust without one of its safeguards, to show that the checker can fail.

func TestWithoutReplayTuplesAreLost(t *testing.T) {
	w := enter(t, change{"core/internal/engine/spout.go", "case s.Node.Replays && id != 0:", "case true:"})
	if w == nil {
		return
	}
	// The relay fails one tuple in a hundred. Two thousand all pass in two runs of a billion.
	w.must(w.await("the relay to be at work", func(context.Context) error {
		text, _ := os.ReadFile(filepath.Join(w.dir, "relayed"))
		if lines := bytes.Count(text, []byte("\n")); lines < 2000 {
			return fmt.Errorf("it has written %d lines", lines)
		}
		return nil
	}))
	w.expectViolation(w.compareRelay, "tuples are lost")
}

func TestWithoutFencingWritesAreLost(t *testing.T) {
	w := enter(t,
		change{"storage/checkpoint/log.go", "claimName(l.attempt+1)", "claimName(l.attempt+1_000_000)"},
		// Nothing is collected, or one worker would stop on finding that the other has deleted its files.
		change{"storage/checkpoint/collect.go", "|| attempt > l.attempt ||", "|| attempt >= 0 ||"},
		change{"storage/checkpoint/claim.go", "epoch != 0 && before > epoch", "false"})
	if w == nil {
		return
	}
	stale, retire := w.strandLedger()
	w.must(w.await("the stale worker to acknowledge a write", func(context.Context) error {
		return w.load.call(stale, "add", fmt.Sprint("stale-", time.Now().UnixNano()))
	}))
	retire()
	w.expectViolation(w.compareLedger, "acknowledged write")
}

// This is the control for the test above: with fencing, the same steps lose nothing.
func TestWithFencingAStaleWriteFails(t *testing.T) {
	w := enter(t)
	if w == nil {
		return
	}
	stale, retire := w.strandLedger()
	if err := w.load.call(stale, "add", "stale"); err == nil {
		t.Error("the stale worker has acknowledged a write")
	}
	retire()
	w.must(w.check())
}

// strandLedger cuts the ledger's host off from the others, and waits until a new worker has
// restored the ledger elsewhere. The old worker still has its state and the blob store.
// The client reaches that worker alone. Calling retire ends the partition and the old worker.
func (w *world) strandLedger() (stale *drpc.Client, retire func()) {
	w.must(w.check())
	ledgersHost := func(ctx context.Context) (*host, error) {
		d, err := w.nimbus.Describe(ctx, "ledger")
		if err != nil || !d.Running {
			return nil, fmt.Errorf("%+v: %w", d.Summary, err)
		}
		return w.hostAt(d.Workers[0].Host), nil
	}
	var old *host
	w.must(w.await("the ledger's host", func(ctx context.Context) (err error) {
		old, err = ledgersHost(ctx)
		return err
	}))
	settings, err := config.Load(w.config, []string{"drpc.servers=" + old.ip})
	w.must(err)
	stale, err = drpc.ReadClient(settings)
	w.must(err)

	// The partition comes first: the old worker must not hear of its dismissal from the next leader.
	heal := old.part()
	old.stop("nimbus", syscall.SIGKILL)
	w.must(w.await("the ledger to move", func(ctx context.Context) error {
		if now, err := ledgersHost(ctx); now == old || err != nil {
			return fmt.Errorf("it has not: %w", err)
		}
		return nil
	}))
	return stale, func() {
		stale.Close()
		heal()
		old.boot()
		w.must(w.await("the old worker to end", w.strays))
	}
}

// expectViolation stops the feed, and wants a comparison to fail with these words for as long as it is tried.
func (w *world) expectViolation(compare func(context.Context) error, words string) {
	w.producing.Lock()
	defer w.producing.Unlock()
	w.must(w.await("the topic's posts", w.readPosts))
	var violation error
	var since time.Time
	w.must(w.await("a lasting violation", func(ctx context.Context) error {
		err := compare(ctx)
		if err == nil {
			w.t.Fatal("the checker has found no violation")
		}
		if !strings.Contains(err.Error(), words) {
			return err
		}
		if violation == nil {
			violation, since = err, time.Now()
		}
		if time.Since(since) < 10*time.Second { // a sound cluster would have caught up by then
			return err
		}
		return nil
	}))
	w.t.Log("as it should, the checker says:", violation)
}
