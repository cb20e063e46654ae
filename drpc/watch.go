package drpc

import (
	"context"
	"iter"

	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/watch"
)

// An Update is a watched function's answer.
type Update struct {
	Answer
	// RolledBack says that the state which the function reads has gone back to a
	// checkpoint since the last update.
	RolledBack bool
	// Restarted says that the topology has started again since the last update, as in an
	// upgrade, or that the client has had to reconnect. It may have rolled back too.
	Restarted bool
	// Last says that the error which comes with this update ends the watch.
	Last bool
}

// yieldNotice passes a notice on, and reports whether the watch continues.
func yieldNotice(notice watch.Notice, yield func(Update, error) bool) bool {
	if notice.Failure != nil {
		failure := *notice.Failure // Other watchers share the original.
		return yield(Update{Last: notice.Final}, &failure) && !notice.Final
	}
	return yield(Update{Answer: notice.Answer, RolledBack: notice.RolledBack, Restarted: notice.Restarted}, nil)
}

// Watch is [Client.Watch] without crossing the network. It also ends when the server stops, after [ErrShutdown].
func (s *Server) Watch(ctx context.Context, function, args string) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		watcher, refusal := s.watches.Join(ctx, function, args)
		if refusal == nil {
			defer watcher.Close()
			refusal = watcher.Refusal(false)
		}
		if refusal != nil {
			yieldNotice(watch.Notice{Failure: refusal, Final: true}, yield)
			return
		}
		for watcher.Context.Err() == nil {
			if notice, ok := watcher.Next(); ok && !yieldNotice(notice, yield) {
				return
			}
			select {
			case <-watcher.Changed():
			case <-watcher.Context.Done():
			}
		}
		if ctx.Err() == nil {
			yield(Update{Last: true}, call.ShuttingDown())
		}
	}
}
