package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/internal/disk"
)

// This file records the evidence from which the diagnosis tells whether a worker makes progress.

// leastRoom is the free space below which a disk counts as full.
const leastRoom = 1 << 20

// addHealth fills in what w says of connections, the checkpoint in flight and the disk.
func (r *Run) addHealth(w *figures.Worker, lasting, transient *attempt) {
	w.ReportsHealth = true
	r.storePolls.addTo(&w.Checkpoint)
	w.Restarting = lasting == nil || transient == nil || !lasting.connected() || !transient.connected()
	w.Unreachable, w.Disconnect = r.reach.read()
	if lasting != nil {
		if waiting := lasting.deadlines.waiting.Load(); waiting != nil {
			w.Checkpoint.WaitingFor = waiting.what
		}
	}
	if r.workRoot == "" {
		return
	}
	if err := disk.Check(r.workRoot, leastRoom); disk.Full(err) {
		w.DiskFull = err.Error()
	}
}

// expectCheckpoint records when the next checkpoint should begin. The zero time says that none will.
func (r *Run) expectCheckpoint(due time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastCommit.Due = due
}

// noteCommit records a commit. An earlier failure stays, because the steps after the commit may fail again.
func (r *Run) noteCommit(began time.Time, bytes int64, written bool) {
	// A checkpoint with no changes relies on the last manifest, so it counts only if the store can be read.
	counts := written || !r.storePolls.failing()
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &r.lastCommit
	c.Due = time.Now().Add(r.plan.Settings.CheckpointInterval)
	if counts {
		c.At, c.Took, c.Bytes = time.Now(), time.Since(began), bytes
	}
}

// noteCheckpointResult keeps a failure until a checkpoint succeeds, also across rollbacks.
func (r *Run) noteCheckpointResult(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.lastCommit.FailingSince, r.lastCommit.Error = time.Time{}, ""
		return
	}
	if r.lastCommit.FailingSince.IsZero() {
		r.lastCommit.FailingSince = time.Now()
	}
	r.lastCommit.Error = clip(disk.Explain(err).Error(), maxFailureText)
}

// storePolls has the failed reads of the store since its last good read. A topology in which nothing
// changes writes no checkpoint, so the coordinator's polls are the only evidence that the store works.
//
// The coordinator does not write to find out. A write that hangs would roll back a topology that still
// answers queries, and it could not restore until the store is back.
type storePolls struct {
	mu       sync.Mutex
	failures int
	since    time.Time
	cause    error
}

// note records the result of a read. A nil error ends the outage.
func (o *storePolls) note(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		o.failures = 0
		return
	}
	if o.failures == 0 {
		o.since = time.Now()
	}
	o.failures++
	o.cause = err
}

func (o *storePolls) failing() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failures > 0
}

// addTo reports the outage in c, but keeps the error of a failed checkpoint. A single failed read is no outage.
func (o *storePolls) addTo(c *figures.Checkpoint) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.failures < 2:
	case c.FailingSince.IsZero():
		c.FailingSince = o.since
		c.Error = clip("cannot read the store: "+o.cause.Error(), maxFailureText)
	case o.since.Before(c.FailingSince):
		c.FailingSince = o.since
	}
}

// An errorRecorder is a spout's log handler, and keeps the last error for the diagnosis. A spout in
// a child process or a JVM can report an error in no other way, and goes on afterwards.
type errorRecorder struct {
	slog.Handler
	runner *runner
}

func (h errorRecorder) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError || h.Handler.Enabled(ctx, level)
}

func (h errorRecorder) WithAttrs(attrs []slog.Attr) slog.Handler {
	return errorRecorder{h.Handler.WithAttrs(attrs), h.runner}
}

func (h errorRecorder) WithGroup(name string) slog.Handler {
	return errorRecorder{h.Handler.WithGroup(name), h.runner}
}

func (h errorRecorder) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelError {
		text := record.Message
		for attr := range record.Attrs {
			if attr.Key == "error" || attr.Key == "cause" {
				text += ": " + attr.Value.Resolve().String()
			}
		}
		h.runner.LoggedError.Store(&figures.Failure{At: time.Now(), Text: clip(text, maxFailureText)})
	}
	if !h.Handler.Enabled(ctx, record.Level) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}
