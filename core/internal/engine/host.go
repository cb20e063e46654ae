package engine

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// This file makes an attempt a task.Host.

const maxFailureText = 1 << 10

func (a *attempt) Ack(spout int, acks []tuple.Anchor) {
	id := a.spoutTasks[spout]
	if s := a.spouts[id]; s != nil {
		s.Inbox.Ack(acks)
	} else if p := a.peerOf(id); p != nil {
		p.ack(id, acks)
	}
}

// peerOf returns the worker of a remote task, or nil between sessions. An ack or a failure can
// then be dropped, since its spout will replay all open trees. A message from Tell is lost.
func (a *attempt) peerOf(task int) *peer {
	if s := a.session.Load(); s != nil {
		return s.peerOf(task)
	}
	return nil
}

func (a *attempt) Fail(t *task.Task, f *task.Failure, trees []tuple.Anchor) {
	r := a.runners[t.ID]
	if r.ExactlyOnce() || task.IsFatal(f) {
		a.stop(f)
		return
	}
	r.mu.Lock()
	r.published.failure = figures.Failure{At: time.Now(), Component: f.Component, Text: clip(f.Err.Error(), maxFailureText)}
	r.mu.Unlock()
	level := slog.LevelWarn
	if t.Node.Guest != nil {
		level = slog.LevelInfo // As on Storm, a Java task's errors are only those that it reports or throws.
	}
	r.failureLog.Do(func() { t.Logger.Log(a.ctx, level, "failed", errorAttrs(f)...) })
	for _, tree := range trees {
		id := a.spoutTasks[ledger.Spout(tree.Root)]
		if id == task.NoSpout {
			t.NoteReplay(tree.Root).Cause = clip(f.Component+": "+f.Err.Error(), maxFailureText)
		} else if s := a.spouts[id]; s != nil {
			s.fail(tree.Root, f)
		} else if p := a.peerOf(id); p != nil {
			p.fail(id, tree.Root, f)
		}
	}
}

func errorAttrs(err error) []any {
	if p, found := errors.AsType[*task.Panic](err); found {
		return []any{"error", err, "stack", string(p.Stack)}
	}
	return []any{"error", err}
}

func (a *attempt) RequestCheckpoint() {
	select {
	case a.run.checkpointNow <- struct{}{}:
	default:
	}
}

func (a *attempt) RequestScrub(t *task.Task) { a.runners[t.ID].wantsScrub = true }

// Query is cancelled when the asker's attempt stops. Otherwise a waiting hook would block the next attempt.
func (a *attempt) Query(ctx context.Context, q task.Query) ([]task.Answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	return a.run.Query(ctx, q)
}

func (a *attempt) Tell(id int, name string, message tuple.Value) {
	n := a.run.plan.NodeOf(id)
	if n == nil {
		return
	}
	to := a
	if n.Transient != a.part.transient {
		// While the other part restarts, the message is lost.
		to, _ = a.run.attemptNow(n)
		if to == nil || a.ctx.Err() != nil {
			return
		}
	}
	if r := to.runners[id]; r != nil {
		r.tell(name, message)
	} else if p := to.peerOf(id); p != nil {
		p.tell(id, name, message)
	}
}

func (r *runner) tell(name string, message tuple.Value) {
	s := r.attempt.spouts[r.ID]
	switch {
	case name == letterMessage:
		r.queueLetter(message)
	case s != nil && name == task.RenewMessage:
		s.Inbox.Query(func() { s.renew(message) }) // As a query, it runs even while the spout waits for credit.
	case s != nil && name == task.ReplayMessage:
		s.Inbox.Call(s.replayOpenTrees)
	default:
		r.Post(func() error { return r.Hear(name, message) })
	}
}
