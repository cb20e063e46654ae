package answers

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
)

const (
	// uncachedPosts is the most posts for which a listing is computed again on each call.
	uncachedPosts = 50_000
	// keptListings is how many windows' listings are cached.
	keptListings = 8
	// A listing is refreshed when its age has reached both minRefreshPause and twice the time that it took to
	// compute. So refreshes take at most a third of the time.
	minRefreshPause = 500 * time.Millisecond
	// maxAge is how long after its refresh is due a listing may still be served.
	maxAge = 3 * time.Second
	// refreshTimeout limits a refresh, which continues after the call that started it has returned.
	refreshTimeout = 5 * time.Minute
)

// listings caches the latest listings of a large feed, where computing one takes a large part of a second. A
// call gets the cached listing at once, and starts a refresh for later calls.
type listings struct {
	finding singleflight.Group
	mu      sync.Mutex
	kept    []*keptListing // kept has the most recently computed listing first.
}

type keptListing struct {
	ask bolts.WindowQuery
	*listing
	due        time.Time // due is the time of the next refresh.
	refreshing bool      // refreshing is guarded by listings.mu.
}

// list returns the listing of a window.
func (s *Service) list(r bolts.Reader, ask bolts.WindowQuery) (*listing, error) {
	l, err := s.prepare(r, ask)
	if err != nil {
		return nil, err
	}
	if totals := l.query.Totals; len(totals) == 0 || totals[len(totals)-1].Posts <= uncachedPosts || !s.Config.Serving {
		return l, s.find(r, l)
	}
	live := ask.At == nil && (s.Config.Endless || s.Config.Replay.Speed > 0 || s.Reading())
	kept, refresh := s.listings.take(ask, l, live)
	if kept == nil {
		// Concurrent calls wait for the first call's listing, and can usually use it too.
		found := false
		_, err, _ = s.listings.finding.Do(fmt.Sprintln(ask.Length, l.window.Span.To, ask.Segment), func() (any, error) {
			found = true
			return nil, s.findAndKeep(r, ask, l)
		})
		if found {
			return l, err
		}
		kept, refresh = s.listings.take(ask, l, live)
		if kept == nil {
			return l, s.findAndKeep(r, ask, l)
		}
	}
	if refresh {
		go s.refresh(r, kept, l)
	}
	return kept.listing, nil
}

func (s *Service) findAndKeep(r bolts.Reader, ask bolts.WindowQuery, l *listing) error {
	began := time.Now()
	if err := s.find(r, l); err != nil {
		return err
	}
	s.listings.keep(&keptListing{ask: ask, listing: l, due: time.Now().Add(max(minRefreshPause, 2*time.Since(began)))})
	return nil
}

func (s *Service) refresh(r bolts.Reader, kept *keptListing, l *listing) {
	var cancel context.CancelFunc
	r.Context, cancel = context.WithTimeout(context.WithoutCancel(r.Context), refreshTimeout)
	defer cancel()
	// After an error or a panic, the next call finds the listing itself, and reports it.
	defer func() {
		_ = recover()
		s.listings.drop(kept)
	}()
	_ = s.findAndKeep(r, kept.ask, l)
}

// take returns the cached listing that can replace a prepared one, or nil,
// and whether the caller must refresh it. Only a live window may miss the newest posts.
// No listing may miss a moderator's decision.
func (ls *listings) take(ask bolts.WindowQuery, wanted *listing, live bool) (_ *keptListing, refresh bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, kept := range ls.kept {
		if !reflect.DeepEqual(kept.ask, ask) {
			continue
		}
		overdue := time.Since(kept.due)
		current := reflect.DeepEqual(kept.query, wanted.query) && kept.result.Posts == wanted.window.Volume.Archived
		recent := live && (kept.refreshing || overdue < maxAge) && reflect.DeepEqual(moderationOf(kept.query), moderationOf(wanted.query))
		if !current && !recent {
			break
		}
		refresh = overdue >= 0 && !kept.refreshing
		kept.refreshing = kept.refreshing || refresh
		return kept, refresh
	}
	return nil, false
}

func moderationOf(q *stories.Query) stories.Query {
	return stories.Query{Hidden: q.Hidden, Muted: q.Muted, Removed: q.Removed, Decisions: q.Decisions}
}

func (ls *listings) keep(newest *keptListing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	others := slices.DeleteFunc(ls.kept, func(kept *keptListing) bool { return reflect.DeepEqual(kept.ask, newest.ask) })
	ls.kept = slices.Insert(others[:min(len(others), keptListings-1)], 0, newest)
}

func (ls *listings) drop(old *keptListing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.kept = slices.DeleteFunc(ls.kept, func(kept *keptListing) bool { return kept == old })
}
