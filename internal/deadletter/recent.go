package deadletter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// keptRecent is how many dead letters of each component a [Recent] keeps.
const keptRecent = 100

// ErrNotStored says that a run cannot replay its dead letters.
var ErrNotStored = errors.New("this run does not store its dead letters, so it cannot replay them: give it a --data-dir")

// Recent is the [Source] of a run that has no store. Its zero value is ready.
type Recent struct {
	mu          sync.Mutex
	byComponent map[string][]Letter // byComponent has each component's dead letters, oldest first.
}

// Add keeps a dead letter, and may drop the oldest of its component.
func (r *Recent) Add(l Letter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byComponent == nil {
		r.byComponent = map[string][]Letter{}
	}
	r.byComponent[l.Component] = appendLast(r.byComponent[l.Component], l.shown(), keptRecent)
}

// appendLast appends an item, and keeps only the last n.
func appendLast[T any](list []T, item T, n int) []T {
	return append(list[max(0, len(list)+1-n):], item)
}

// List implements [Source].
func (r *Recent) List(_ context.Context, component string, limit int) (Listing, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	letters := slices.Clone(r.byComponent[component])
	if component == "" {
		letters = slices.Concat(slices.Collect(maps.Values(r.byComponent))...)
	}
	slices.Reverse(letters)
	slices.SortStableFunc(letters, newestFirst)
	return Listing{Letters: letters[:min(max(limit, 0), MaxListed, len(letters))]}, nil
}

// RequestReplay implements [Source]. It always fails.
func (*Recent) RequestReplay(context.Context, string) (Replay, error) { return Replay{}, ErrNotStored }
