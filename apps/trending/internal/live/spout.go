package live

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
)

const feedQuery = "feed"

// Spout returns a spout of [file.Row]. Only its first task reads. With once, it
// ends after the first complete response.
func Spout(a Address, once bool) core.SpoutSpec {
	return core.SpoutSpec{
		Streams: []core.Stream{core.StreamOf[file.Row](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			if index, _ := t.Index(); index > 0 {
				core.Serve(t, feedQuery, func(struct{}) (api.Feed, error) { return api.Feed{}, nil })
				return core.Spout{Next: func() error { return io.EOF }}, nil
			}
			from, err := decodePosition(t.Restored()[positionName])
			if err != nil {
				return core.Spout{}, core.Fatal(fmt.Errorf("%s: %w", a, err))
			}
			r, err := newReader(t, a, from, once)
			if err != nil {
				return core.Spout{}, core.Fatal(fmt.Errorf("%s: %w", a, err))
			}
			s := &spout{task: t, reader: r, emitted: from, out: core.Output[file.Row](t, core.DefaultStream)}
			core.Serve(t, feedQuery, s.describe)
			return core.Spout{Next: s.next, Save: s.save, Committed: s.committed, Close: s.close}, nil
		},
	}
}

// Ask returns the state of the feed whose spout has the address's ID.
func Ask(ctx context.Context, run core.Querier, a Address) (api.Feed, error) {
	tasks, err := core.Ask[api.Feed](ctx, run, core.Query{Component: a.ID(), Name: feedQuery})
	if err != nil {
		return api.Feed{}, err
	}
	return tasks[0], nil
}

type spout struct {
	task    *core.Task
	reader  *reader
	out     *core.Out[file.Row]
	emitted position
	stop    func() // stop is nil until the reader runs.

	awaiting chan struct{} // awaiting is closed when the position that the reader waits for is committed.
	savedIn  uint64        // savedIn is the first checkpoint that holds the awaited position, or zero.
}

func (s *spout) start() {
	ctx, cancel := context.WithCancel(s.task.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.reader.run(ctx)
	}()
	s.stop = func() {
		cancel()
		<-stopped
	}
}

func (s *spout) next() error {
	if s.stop == nil {
		s.start()
	}
	for range queueItems {
		next, found := s.reader.take()
		if !found {
			return core.ErrIdle
		}
		s.emitted = next.after
		switch {
		case next.end != nil:
			return next.end
		case next.committed != nil && s.task.Checkpointed():
			s.awaiting, s.savedIn = next.committed, 0
			s.task.RequestCheckpoint()
		case next.committed != nil:
			close(next.committed)
		case next.row != file.Row{}:
			s.out.Emit(next.row)
			return nil
		}
	}
	return nil
}

func (s *spout) save(checkpoint uint64) (map[string][]byte, error) {
	if s.savedIn == 0 {
		s.savedIn = checkpoint
	}
	saved, err := json.Marshal(s.emitted)
	return map[string][]byte{positionName: saved}, err
}

func (s *spout) committed(checkpoint uint64) error {
	if s.awaiting != nil && s.savedIn != 0 && s.savedIn <= checkpoint {
		close(s.awaiting)
		s.awaiting = nil
	}
	return nil
}

func (s *spout) describe(struct{}) (api.Feed, error) {
	feed := *s.reader.state.Load()
	feed.Gaps = s.emitted.Gaps
	return feed, nil
}

func (s *spout) close() error {
	if s.stop != nil {
		s.stop()
	}
	return nil
}
