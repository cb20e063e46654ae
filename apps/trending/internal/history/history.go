// Package history tells what was on a list during a span. docs/history.md is the manual.
//
// It stores nothing. A history is a function of the lists that end at round steps,
// and each of those is a function of the posts. So it is as exact as they are.
package history

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// ByStories is the [Kind.By] of stories. The others are the orders of topics.
const ByStories = "stories"

// A Kind is what all lists of one history have in common.
type Kind struct {
	By      string
	Segment string // Segment has the form FIELD:VALUE, or is empty for all posts.
	Window  int64  // in minutes
	N       int
}

// A Source reads the lists of one kind, and what they depend on.
type Source interface {
	// List returns the list that ends at a minute.
	List(ctx context.Context, end int64) ([]Row, error)
	// Volumes returns the volume of each piece of a span, cut at the multiples of step.
	Volumes(ctx context.Context, span tally.Span, step int64) ([]Volume, error)
	// Revision must be read before the volumes, so that a version never spans a rollback unnoticed.
	Revision(ctx context.Context) (Revision, error)
	// Progress must be read after the volumes, since it covers only what was read before it.
	Progress(ctx context.Context) (Progress, error)
}

// A Revision changes with each rollback, and with each decision of a moderator.
type Revision struct{ Opened, Decisions int64 }

// Progress counts time in checkpoints' barriers. The volumes may be ahead of the lists,
// but a list that begins once Barriers has reached Due has all their posts.
type Progress struct{ Barriers, Due int64 }

// A Volume counts the posts that remain, and those that edits and deletions took out.
type Volume struct{ Posts, Retracted int64 }

func (v Volume) plus(w Volume) Volume  { return Volume{v.Posts + w.Posts, v.Retracted + w.Retracted} }
func (v Volume) minus(w Volume) Volume { return Volume{v.Posts - w.Posts, v.Retracted - w.Retracted} }

// A Row is a line of a list.
type Row struct {
	Story, Topic   string // Exactly one of Story and Topic is set.
	Title          string
	Posts, Authors int64
	Estimated      bool
	Sample         *api.Post

	// Terms and Samples are hashes, by which a story is recognised when its id changes.
	Terms, Samples []uint64
}

// Compute computes every list of a plan, and caches none. After each list it calls progress, from any
// goroutine.
func (p *Plan) Compute(ctx context.Context, progress func()) ([]api.HistoryEntry, error) {
	// A list reuses work from the one before it, so each goroutine takes a run of them.
	const run, mostGoroutines = 24, 4
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1) // A task caches only one window of topics.
	if p.By == ByStories {
		group.SetLimit(min(runtime.GOMAXPROCS(0), mostGoroutines))
	}
	lists := make([][]Row, len(p.slots))
	for first := 0; first < len(lists); first += run {
		group.Go(func() (err error) {
			for i := first; i < min(first+run, len(lists)) && err == nil; i++ {
				lists[i], err = p.source.List(ctx, p.slots[i].end)
				progress()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return p.entries(lists), nil
}
