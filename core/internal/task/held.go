package task

import (
	"container/list"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Held is a tuple that its bolt will settle later.
type Held struct {
	Input
	task    *Task
	anchors []tuple.Anchor
	cohort  *list.Element
	claimed atomic.Bool // claimed says that somebody has asked to settle the tuple.
	done    bool        // done says that the task has settled it.
	effects bool        // effects says that its Execute emitted or changed state, or that a tuple is anchored to it.
}

// holds counts the tuples that a bolt has held and not settled.
type holds struct {
	held    int
	cohorts list.List // cohorts is a list of *cohort, oldest first.
}

// Held returns how many tuples are held and not settled.
func (t *Task) Held() int { return t.held }

// A cohort counts the held tuples that arrived under the same watermark and within one second.
type cohort struct {
	watermark int64
	since     time.Duration
	held      int
}

// Hold keeps the current tuple from being acked when Execute returns.
func (t *Task) Hold() *Held {
	if t.In.Edge == nil {
		t.Misuse(errors.New("only Execute has a tuple to hold"))
		h := &Held{task: t, done: true}
		h.claimed.Store(true)
		return h
	}
	if t.holding == nil {
		h := &Held{Input: t.In, task: t, anchors: slices.Clone(t.anchors), cohort: t.cohorts.Back()}
		h.Values = slices.Clone(h.Values)
		now := t.Inbox.Stopwatch.since // This is when the batch began. Only this goroutine writes it.
		if h.cohort == nil || h.cohort.Value.(*cohort).watermark != t.InputWatermark || now-h.cohort.Value.(*cohort).since > time.Second {
			h.cohort = t.cohorts.PushBack(&cohort{watermark: t.InputWatermark, since: now})
		}
		h.cohort.Value.(*cohort).held++
		t.holding = h
		t.anchors = h.anchors
		t.unusual = true
		t.held++
	}
	return t.holding
}

// Settle acks the tuple if err is nil, and otherwise fails or rejects it. Any
// goroutine may call it; only the first call counts.
func (h *Held) Settle(err error) {
	if !h.claimed.CompareAndSwap(false, true) {
		return
	}
	h.task.Inbox.Call(func() {
		if !h.done {
			h.task.settle(&h.Input, h.anchors, err, h.effects)
			h.release()
		}
	})
}

func (h *Held) release() {
	t, c := h.task, h.cohort.Value.(*cohort)
	h.done = true
	t.held--
	c.held--
	if c.held == 0 {
		t.cohorts.Remove(h.cohort)
		t.passWatermark()
	}
}

// HeldSince returns when the oldest held tuple arrived, on the stopwatch, or 0.
func (t *Task) HeldSince() time.Duration {
	if oldest := t.cohorts.Front(); oldest != nil {
		return oldest.Value.(*cohort).since
	}
	return 0
}
