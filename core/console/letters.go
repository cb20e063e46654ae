package console

import (
	"context"
	"errors"
	"net/http"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/internal/inspect"
)

// maxPageValue limits the bytes of one value on the page. "gust dead-letters" shows more.
const maxPageValue = 2000

// A letterKeeper is a [Cluster] that has dead letters, as [Local] and [Remote] do.
type letterKeeper interface {
	deadLetters(name string) (deadletter.Source, error)
}

func (c *Remote) deadLetters(name string) (deadletter.Source, error) {
	return c.nimbus.DeadLetters(name), nil
}

func (l *Local) deadLetters(name string) (deadletter.Source, error) {
	if err := l.check(name); err != nil {
		return nil, err
	}
	return l.watched.DeadLetterSource()
}

func (s *server) deadLetters(name string) (deadletter.Source, error) {
	if keeper, ok := s.cluster.(letterKeeper); ok {
		return keeper.deadLetters(name)
	}
	return nil, errors.ErrUnsupported
}

type lettersView struct {
	Tuples []letterView       `json:"tuples,omitempty"`
	Replay *deadletter.Replay `json:"replay,omitempty"`
}

type letterView struct {
	tupleView
	FailedIn  string `json:"failed_in,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

func (s *server) letters(r *http.Request) (found lettersView, _ error) {
	limit, err := number(r, "n", 50)
	if err != nil {
		return found, err
	}
	name := r.FormValue("topology")
	source, err := s.deadLetters(name)
	if err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), actTimeout)
	defer cancel()
	workers := func() []inspect.Worker {
		_, all, _ := s.workersOf(ctx, name) // The source's error says enough.
		return all
	}
	listing, err := inspect.DeadLetters(ctx, source, workers, r.FormValue("component"), limit)
	found.Replay = listing.Replay
	for _, letter := range listing.Letters {
		found.Tuples = append(found.Tuples, viewOfLetter(letter))
	}
	return found, err
}

func viewOfLetter(l deadletter.Letter) letterView {
	view := letterView{tupleView{Time: l.Time, Component: l.Component, Task: l.Task, Stream: l.Stream, Cause: l.Cause}, l.FailedIn, l.Truncated}
	for _, f := range fieldsOf(l.Values) {
		text := f.Value
		if typ := l.Types[f.Name]; typ != "" {
			text = typ + " " + text
		}
		view.Truncated = view.Truncated || len(text) > maxPageValue
		view.Fields = append(view.Fields, field{f.Name, deadletter.Truncate(text, maxPageValue)})
	}
	return view
}

func (s *server) replay(r *http.Request) (replay deadletter.Replay, _ error) {
	if err := security.Need(r.Context(), security.Admin); err != nil {
		return replay, err
	}
	body, err := readBody[struct {
		Topology  string `json:"topology"`
		Component string `json:"component"`
	}](r)
	if err != nil {
		return replay, err
	}
	source, err := s.deadLetters(body.Topology)
	if err != nil {
		return replay, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), actTimeout)
	defer cancel()
	replay, err = source.RequestReplay(ctx, body.Component)
	if errors.Is(err, deadletter.ErrNotStored) {
		err = web.Errorf(http.StatusBadRequest, "%v", err)
	}
	return replay, err
}
