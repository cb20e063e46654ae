package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/internal/disk"
)

// DeadLetters is worker.Worker's, which documents it.
func (r *Run) DeadLetters(ctx context.Context, limit int) (lines []json.RawMessage, _ error) {
	listing, err := r.DeadLetterSource().List(ctx, "", limit)
	for _, letter := range listing.Letters {
		line, _ := json.Marshal(letter) // It has been read from JSON, or made of valid JSON.
		lines = append(lines, line)
	}
	return lines, err
}

// DeadLetterSource returns the store's dead letters, or the latest if the run stores none.
func (r *Run) DeadLetterSource() deadletter.Source {
	if !r.options.Durable {
		return &r.letters
	}
	return r.letterStore()
}

func (r *Run) letterStore() deadletter.Store { return deadletter.Store{Blobs: r.options.Blobs} }

// KeepDeadLetter logs a dead letter, and adds it to those that the task will store.
func (a *attempt) KeepDeadLetter(t *task.Task, dead *task.DeadLetter) {
	r, stored := a.runners[t.ID], a.run.options.Durable && !t.Node.Transient
	r.rejectionLog.Do(func() {
		t.Logger.Warn("dead letter", "source", dead.Source.ID, "cause", clip(dead.Cause, maxFailureText),
			"tuple", tuple.Show(dead.Stream.Fields, dead.Values), "stored", stored)
	})
	letter := storedForm(t, dead)
	if !stored {
		a.run.letters.Add(letter)
		return
	}
	var exact []tuple.Value
	for i, v := range dead.Values {
		exact = append(exact, tuple.String(dead.Stream.Fields[i].Name), v)
	}
	letter.Tuple = tuple.Append(nil, tuple.List(exact))
	line, err := json.Marshal(letter)
	switch {
	case err != nil:
		a.stop(task.Fatal{Err: t.Failure(err)})
	case r.ExactlyOnce():
		r.letters.write(append(line, '\n'))
	default: // They are stored at the next flush, so the buffer stays small.
		r.letters.buffer = append(append(r.letters.buffer, line...), '\n')
	}
}

// storedForm returns all of a dead letter but its exact tuple.
func storedForm(t *task.Task, dead *task.DeadLetter) deadletter.Letter {
	letter := deadletter.Letter{
		Version: deadletter.Version, Time: time.Now().UTC(), Component: t.Node.ID, Task: t.ID, Index: t.Index, Tasks: t.Node.Parallelism,
		Source: dead.Source.ID, Stream: dead.Stream.Name, Cause: dead.Cause, Values: map[string]json.RawMessage{}, Types: map[string]string{},
	}
	if dead.Input != nil {
		letter.Grouping = dead.Input.Grouping.Kind.String()
	} else {
		letter.FailedIn = dead.Component
	}
	for i, v := range dead.Values {
		name, shown := dead.Stream.Fields[i].Name, tuple.TypedJSON(v)
		letter.Values[name] = shown
		if kind := tuple.KindOf(v); kind != tuple.KindString && bytes.HasPrefix(shown, []byte(`"`)) {
			letter.Types[name] = kind.String()
		}
	}
	return letter
}

// StoreLetters waits until the store is back if it has an outage, since the tuples cannot be acked before.
func (a *attempt) StoreLetters(t *task.Task) bool {
	pulse, letters := &t.Inbox.Pulse, &a.runners[t.ID].letters
	defer pulse.Enter(pulse.Enter(0)) // The watchdog must not blame the task for the wait.
	for failures := 1; len(letters.buffer) > 0; failures++ {
		err := a.run.options.Blobs.Put(a.ctx, deadletter.TimedFile(time.Now(), t.ID, t.Node.ID), bytes.NewReader(letters.buffer))
		switch {
		case err == nil:
			letters.buffer = nil
		case a.ctx.Err() == nil:
			t.Logger.Error("cannot store dead letters; trying again", "error", disk.Explain(err))
			pause(a.ctx, backOff(failures), nil)
		default:
			return false
		}
	}
	return true
}

// restoreReplays makes the store's list of dead letters agree with the checkpoint that the leader has restored.
func (s *session) restoreReplays() error {
	if !s.run.options.Durable {
		return nil
	}
	store, restored := s.run.letterStore(), &s.stores.restored
	err := store.NoteRestore(s.ctx, restored.id, s.stores.nextCheckpoint())
	if err == nil && restored.meta != nil && restored.Replayed != nil {
		err = store.Publish(s.ctx, restored.Replayed)
	}
	if err != nil {
		return fmt.Errorf("publishing replayed dead letters: %w", err)
	}
	return nil
}
