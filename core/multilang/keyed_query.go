package multilang

import (
	"errors"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang/internal/protocol"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// errLostInQuery leaves out the cause, because the child's standard error may be about other keys.
var errLostInQuery = errors.New("the child process was lost before it answered")

// A query waits for the child's answer.
type query struct {
	done   bool
	result core.Value
	err    error
}

func (q *query) finish(result core.Value, err error) {
	if !q.done {
		*q = query{true, result, err}
	}
}

// ask sends a query after the calls that are open, so that it sees what they change.
func (b *keyed) ask(name string, args core.Value) (_ core.Value, err error) {
	var key *protocol.Key
	// The engine cannot tell a query of all tasks from one of the key with no fields.
	if values := b.task.Key(); values != nil || len(b.global) > 0 && b.task.SetKey(core.Values{}) {
		if key, err = newKey(values); err != nil {
			return core.Value{}, err
		}
	}
	q := new(query)
	b.query, b.querying = q, true
	defer func() {
		b.query, b.querying = nil, false
		b.notify() // Some messages may have been postponed.
	}()
	err = b.awaitUntil(func() bool { return b.ready || q.done })
	if err == nil && !q.done {
		b.protocol.Ask(systemInput("__query", name, args), key)
		err = b.awaitUntil(func() bool { return q.done })
	}
	if err != nil {
		q.finish(core.Value{}, errLostInQuery)
	}
	return q.result, q.err
}

func (b *keyed) takeAnswer(m *wire.Message) error {
	switch {
	case b.query == nil:
		return errors.New("answered a query that it was not asked")
	case m.Text != "":
		b.query.finish(core.Value{}, errors.New(m.Text))
	default:
		b.query.finish(core.ValueOf(m.Value))
	}
	return nil
}
