package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/internal/disk"
)

// This file records the evidence from which the diagnosis tells whether a worker makes progress.

// leastRoom is the free space below which a disk counts as full.
const leastRoom = 1 << 20

// addHealth fills in what w says of connections, the checkpoint in flight and the disk.
func (r *Run) addHealth(w *figures.Worker, lasting, transient *attempt) {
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

// noteCheckpointFailure keeps the failure until the next commit, also across rollbacks.
func (r *Run) noteCheckpointFailure(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastCommit.FailingSince.IsZero() {
		r.lastCommit.FailingSince = time.Now()
	}
	r.lastCommit.Error = clip(err.Error(), maxFailureText)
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
