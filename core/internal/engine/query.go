package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

var errSessionEnded = errors.New("the session has ended")

// Query asks running tasks. If a rollback or the loss of a worker interrupts it, it asks again in
// the next session, so that all answers are from the same session.
func (r *Run) Query(ctx context.Context, q task.Query) ([]task.Answer, error) {
	answers, err := r.query(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("query %q of %q: %w", q.Name, q.Component, err)
	}
	return answers, nil
}

func (r *Run) query(ctx context.Context, q task.Query) ([]task.Answer, error) {
	n := r.plan.Node(q.Component)
	if n == nil {
		return nil, errors.New("there is no such component")
	}
	args, err := tuple.Of(q.Args)
	if err != nil {
		return nil, err
	}
	questions, count, err := address(n, q.Keys)
	if err != nil {
		return nil, err
	}
	for {
		s, err := r.sessionOf(ctx, n)
		if err != nil {
			return nil, err
		}
		if answers, err := s.ask(ctx, q.Name, args, questions, count); !errors.Is(err, errSessionEnded) {
			return answers, err
		}
	}
}

// A question asks one task for one answer.
type question struct {
	position int // position is its index among the query's answers.
	key      *tuple.Key
}

// address returns the questions by task id, and how many there are.
func address(n *graph.Node, keys []any) (map[int][]question, int, error) {
	questions := map[int][]question{}
	if keys == nil {
		for i, id := range n.TaskIDs() {
			questions[id] = []question{{position: i}}
		}
		return questions, n.Parallelism, nil
	}
	for i, k := range keys {
		key, err := task.KeyOf(k)
		if err != nil {
			return nil, 0, err
		}
		id := n.FirstTask + tuple.Owner(key.Hash, n.Parallelism)
		questions[id] = append(questions[id], question{i, &key})
	}
	return questions, len(keys), nil
}

// attemptNow returns the attempt that runs n, or nil, and a channel that is closed at the next change.
func (r *Run) attemptNow(n *graph.Node) (_ *attempt, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n.Transient {
		return r.transient.current, r.changed
	}
	return r.lasting.current, r.changed
}

// sessionOf waits until n's tasks are running, and the workers are connected.
func (r *Run) sessionOf(ctx context.Context, n *graph.Node) (*session, error) {
	for {
		a, changed := r.attemptNow(n)
		if a != nil {
			if s := a.session.Load(); s != nil && s.ctx.Err() == nil {
				return s, nil
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("the topology is restarting: %w", ctx.Err())
		case <-r.ctx.Done():
			return nil, fmt.Errorf("the topology is not running: %s", context.Cause(r.ctx).Error())
		}
	}
}

func (s *session) ask(ctx context.Context, name string, args tuple.Value, questions map[int][]question, count int) ([]task.Answer, error) {
	answers := make([]task.Answer, count)
	replies := make(chan error, len(questions))
	for id, list := range questions {
		q := inquiry{name, args, list, answers}
		if r := s.runners[id]; r != nil {
			r.Inbox.Query(func() { replies <- r.answer(ctx, q) })
		} else {
			defer s.peerOf(id).ask(id, q, replies)()
		}
	}
	for range questions {
		select {
		case err := <-replies:
			if err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.ctx.Done():
			return nil, errSessionEnded
		}
	}
	for i := range answers {
		answers[i].Attempt = s.claimed
	}
	return answers, nil
}

// An inquiry is a query's questions for one task, and where their answers go.
type inquiry struct {
	name      string
	args      tuple.Value
	questions []question
	answers   []task.Answer
}

func (r *runner) answer(ctx context.Context, in inquiry) error {
	at, checkpoint := time.Now(), r.attempt.run.committed.Load()
	for _, q := range in.questions {
		if ctx.Err() != nil {
			return ctx.Err() // Nobody waits for the answer any more.
		}
		value, err := r.Answer(in.name, q.key, in.args)
		if err != nil {
			return err
		}
		in.answers[q.position] = task.Answer{Value: value, Task: r.ID, At: at, Checkpoint: checkpoint}
	}
	return nil
}
