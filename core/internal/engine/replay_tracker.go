package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/internal/deadletter"
)

// maxRecordedCause bounds a new cause in a record, which is part of a checkpoint's metadata.
const maxRecordedCause = 300

// A replayTracker turns the tasks' notes on replayed dead letters into records. The replayer begins
// each step and waits for its outcome. The coordinator calls record and publish in each checkpoint.
type replayTracker struct {
	timeout   time.Duration // timeout is how long a tree may make no progress.
	committed chan struct{} // committed gets a token after each checkpoint.

	mu          sync.Mutex
	replay      string
	open        map[uint64]*openLetter // open is keyed by id.
	heardAt     time.Time              // heardAt is the time of the last note.
	step        stepOutcome
	tooLate     bool               // tooLate says that a task's input had ended.
	unpublished *deadletter.Record // unpublished is nil if there is nothing to publish.
}

// A stepOutcome says what has become of one step's dead letters.
type stepOutcome struct {
	kept []string       // kept has a reason for each that stays a dead letter.
	late map[string]int // late counts the late tuples by component. Other input may add to it.
}

// An openLetter is a dead letter in flight, with the sum of its notes.
type openLetter struct {
	routedLetter
	started bool
	edges   uint64
}

func newReplayTracker(timeout time.Duration) *replayTracker {
	return &replayTracker{timeout: timeout, committed: make(chan struct{}, 1)}
}

func (t *replayTracker) begin(replay string, letters []routedLetter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.replay, t.open, t.tooLate = replay, map[uint64]*openLetter{}, false
	t.step = stepOutcome{late: map[string]int{}}
	for _, letter := range letters {
		letter.Row = nil
		t.open[letter.ID] = &openLetter{routedLetter: letter}
	}
}

// record takes in the notes of one checkpoint, and returns the record for its metadata, or nil. It must see every
// checkpoint that has passed the tasks. If one fails, the next carries its changes, and so it carries its record too.
func (t *replayTracker) record(checkpoint uint64, uploads []*upload) *deadletter.Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(uploads, nil) {
		return nil // The session is ending, and commits nothing more.
	}
	if len(t.open) > 0 {
		t.countLate(uploads)
	}
	for _, u := range uploads {
		for _, note := range u.Replays {
			t.add(note)
		}
	}
	for id, letter := range t.open {
		switch {
		case !letter.started:
		case letter.edges == 0:
			t.pending().SetReplayed(letter.at, letter.lines)
			delete(t.open, id)
		case time.Since(t.heardAt) > t.timeout:
			t.keep(letter, "they timed out", task.ErrTimeout.Error())
		}
	}
	if t.unpublished != nil {
		t.unpublished.Checkpoint = checkpoint
	}
	return t.unpublished
}

func (t *replayTracker) countLate(uploads []*upload) {
	for _, u := range uploads {
		for component, n := range u.Late {
			t.step.late[component] += n
		}
	}
}

func (t *replayTracker) add(note task.ReplayNote) {
	letter := t.open[note.Letter]
	if letter == nil {
		return // It is settled, or from an earlier session.
	}
	t.heardAt = time.Now()
	switch {
	case note.TooLate:
		t.tooLate = true
		delete(t.open, note.Letter)
	case note.Rejected:
		t.keep(letter, fmt.Sprintf("%q rejected them again", letter.component), note.Cause)
	case note.Cause != "":
		t.keep(letter, "they failed again", note.Cause)
	default:
		letter.started = letter.started || note.Started
		letter.edges ^= note.Edges
	}
}

func (t *replayTracker) keep(letter *openLetter, reason, cause string) {
	delete(t.open, letter.ID)
	t.step.kept = append(t.step.kept, reason)
	cause = clip(cause, maxRecordedCause)
	if cause != letter.cause {
		t.pending().SetCause(letter.at, cause)
	}
}

func (t *replayTracker) pending() *deadletter.Record {
	if t.unpublished == nil {
		t.unpublished = deadletter.NewRecord(t.replay)
	}
	return t.unpublished
}

// publish stores the record of the checkpoint that has just been committed.
func (t *replayTracker) publish(ctx context.Context, store deadletter.Store) error {
	// Only the coordinator's goroutine, which this is, changes the record.
	if t.unpublished != nil {
		if err := store.Publish(ctx, t.unpublished); err != nil {
			return fmt.Errorf("publishing replayed dead letters: %w", err)
		}
		t.mu.Lock()
		t.unpublished = nil
		t.mu.Unlock()
	}
	select {
	case t.committed <- struct{}{}:
	default:
	}
	return nil
}

// published reports whether the store has every outcome, and no dead letter is in flight.
func (t *replayTracker) published() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.settled()
}

func (t *replayTracker) settled() bool { return len(t.open) == 0 && t.unpublished == nil }

// outcome returns the step's outcome, which may be read only once the step is settled.
func (t *replayTracker) outcome() (_ stepOutcome, settled bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tooLate {
		err = errRestartForReplay
	}
	return t.step, t.settled(), err
}
