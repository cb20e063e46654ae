package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// remoteQueries are the queries in flight between this worker and one peer.
type remoteQueries struct {
	mu      sync.Mutex
	last    uint64
	asked   map[uint64]asked              // asked has the queries that were sent to the peer.
	serving map[uint64]context.CancelFunc // serving has the queries that came from the peer.
}

func newRemoteQueries() remoteQueries {
	return remoteQueries{asked: map[uint64]asked{}, serving: map[uint64]context.CancelFunc{}}
}

type asked struct {
	inquiry
	task    int
	replies chan<- error
}

// Values travel encoded, so that these structs do not count towards their depth.
type (
	queryFrame struct {
		ID   uint64
		Task int
		Name string
		Args []byte
		Keys []*tuple.Key
	}
	replyFrame struct {
		ID         uint64
		Values     [][]byte
		At         time.Time
		Checkpoint uint64
		Err        string
	}
)

// pop removes and returns an entry of one of q's maps.
func pop[V any](q *remoteQueries, m map[uint64]V, id uint64) (V, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	v, found := m[id]
	delete(m, id)
	return v, found
}

// ask sends an inquiry to the peer's task. Its outcome later goes to replies, which
// must have room. forget cancels the inquiry, unless it has been answered.
func (p *peer) ask(id int, in inquiry, replies chan<- error) (forget func()) {
	q := &p.queries
	q.mu.Lock()
	q.last++
	frame := queryFrame{ID: q.last, Task: id, Name: in.name}
	q.asked[frame.ID] = asked{in, id, replies}
	q.mu.Unlock()
	frame.Args = tuple.Append(nil, in.args)
	for _, question := range in.questions {
		frame.Keys = append(frame.Keys, question.key)
	}
	if err := sendStruct(p.own(), frameQuery, frame); err != nil {
		replies <- err
	}
	return func() {
		if _, waiting := pop(q, q.asked, frame.ID); waiting {
			p.send(p.own(), frameCancel, frame.ID)
		}
	}
}

func (r *reader) takeQuery(frame queryFrame) error {
	p := r.peer
	target := p.session.runners[frame.Task]
	args, _, err := tuple.Read(frame.Args)
	if target == nil || err != nil {
		return errBadFrame
	}
	in := inquiry{name: frame.Name, args: args, answers: make([]task.Answer, len(frame.Keys))}
	for i, key := range frame.Keys {
		in.questions = append(in.questions, question{i, key})
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.queries.mu.Lock()
	p.queries.serving[frame.ID] = cancel
	p.queries.mu.Unlock()
	target.Inbox.Query(func() {
		defer cancel()
		err := target.answer(ctx, in)
		if _, wanted := pop(&p.queries, p.queries.serving, frame.ID); wanted {
			p.reply(r.conn, frame.ID, in.answers, err)
		}
	})
	return nil
}

func (p *peer) reply(conn *transport.Conn, id uint64, answers []task.Answer, err error) {
	if err == nil {
		frame := replyFrame{ID: id}
		for _, a := range answers {
			frame.Values = append(frame.Values, tuple.Append(nil, a.Value))
			frame.At, frame.Checkpoint = a.At, a.Checkpoint
		}
		if err = sendStruct(conn, frameReply, frame); err == nil {
			return
		}
		err = fmt.Errorf("cannot send the answer: %w", err)
	}
	p.send(conn, frameReply, replyFrame{ID: id, Err: err.Error()})
}

func (p *peer) takeCancel(id uint64) error {
	if cancel, found := pop(&p.queries, p.queries.serving, id); found {
		cancel()
	}
	return nil
}

func (p *peer) takeReply(frame replyFrame) (err error) {
	q, waiting := pop(&p.queries, p.queries.asked, frame.ID)
	if !waiting {
		return nil
	}
	if len(frame.Values) != len(q.questions) {
		q.replies <- errors.New(frame.Err)
		return nil
	}
	for i, question := range q.questions {
		a := task.Answer{Task: q.task, At: frame.At, Checkpoint: frame.Checkpoint}
		if a.Value, _, err = tuple.Read(frame.Values[i]); err != nil {
			return err
		}
		q.answers[question.position] = a
	}
	q.replies <- nil
	return nil
}
