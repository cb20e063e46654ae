package checkpoint

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/gust-stream/gust/storage/blob"
)

func TestRacingClaimsAreDistinctAndConsecutive(t *testing.T) {
	w := newWorld(t)
	attempts := make([]uint32, 32)
	var racers sync.WaitGroup
	for i := range attempts {
		racers.Go(func() { attempts[i] = w.open(Options{}).Attempt() })
	}
	racers.Wait()
	slices.Sort(attempts)
	if attempts[0] != 1 || attempts[31] != 32 || len(slices.Compact(attempts)) != 32 {
		t.Errorf("claimed %v", attempts)
	}
}

func TestClaimsOutrankCopiedCheckpoints(t *testing.T) {
	w := newWorld(t)
	w.resume()
	w.resume().advance(2)
	for attempt := range uint32(2) {
		must(t, w.store.Delete(t.Context(), claimName(attempt+1)))
	}
	c := w.resume()
	c.advance(1)
	w.expectNewest(3<<32 | 1)
}

// freeze runs work, and blocks c's store calls from the nth on until wake is
// called, which returns work's result. frozen is false if there were fewer.
func freeze(c *coordinator, nth int, work func() error) (wake func() error, frozen bool) {
	var calls atomic.Int64
	thaw, result := make(chan struct{}), make(chan error, 1)
	c.view.set(func(string, string) error {
		if calls.Add(1) > int64(nth) {
			<-thaw
		}
		return nil
	})
	go func() { result <- work() }()
	synctest.Wait()
	return func() error {
		close(thaw)
		defer synctest.Wait()
		return <-result
	}, len(result) == 0
}

// everyMoment calls scenario with 0, 1, 2… for as long as that freezes something.
func everyMoment(t *testing.T, scenario func(t *testing.T, moment int) (frozen bool)) {
	moment := 0
	for frozen := true; frozen && !t.Failed(); moment++ {
		t.Run(fmt.Sprint("call ", moment), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { frozen = scenario(t, moment) })
		})
	}
	if moment < 6 {
		t.Errorf("only %d moments were tried", moment)
	}
}

// A coordinator freezes in a commit, another takes over, and the first wakes.
func TestFrozenCommit(t *testing.T) {
	for _, successorCommits := range []int{0, 1, 3 * tierWidth} {
		everyMoment(t, func(t *testing.T, moment int) bool {
			w := newWorld(t)
			old := w.resume()
			for range 2 * tierWidth {
				old.advance(1)
				synctest.Wait()
			}
			old.set("written by", "old")
			wake, frozen := freeze(old, moment, old.prepare())

			successor := w.resume()
			sawIt := successor.id == old.id
			successor.advance(successorCommits)
			synctest.Wait()
			before, _ := w.files("")

			if err := wake(); err == nil && !sawIt || err != nil && !errors.Is(err, ErrFenced) {
				t.Errorf("the woken commit gave %v; its successor saw it: %v", err, sawIt)
			}
			if err := old.commit(); !errors.Is(err, ErrFenced) {
				t.Errorf("the next commit gave %v", err)
			}
			after, _ := w.files("")
			for _, name := range before {
				if attempt, _ := attemptOf(name); attempt == successor.Attempt() && !slices.Contains(after, name) {
					t.Errorf("the woken coordinator deleted %s", name)
				}
			}
			w.expectNewest(successor.id)
			return frozen
		})
	}
}

// The successor deletes what the frozen coordinator is about to read. That must not be reported as damage.
func TestFrozenRestore(t *testing.T) {
	everyMoment(t, func(t *testing.T, moment int) bool {
		w := newWorld(t)
		w.resume().advance(3)
		old := w.open(Options{})
		wake, frozen := freeze(old, moment, old.restore)

		successor := w.resume()
		for range 3 * tierWidth {
			successor.advance(1)
			synctest.Wait()
		}
		if err := wake(); err != nil && !errors.Is(err, ErrFenced) || old.warnings.Len() > 0 {
			t.Errorf("the woken restore gave %v; warnings: %s", err, old.warnings)
		}
		if err := old.commit(); !errors.Is(err, ErrFenced) {
			t.Errorf("its commit gave %v", err)
		}
		w.expectNewest(successor.id)
		return frozen
	})
}

// Once an attempt has restored a checkpoint and acted on it, a manifest that an
// earlier attempt writes too late must never surface.
func TestARestoredCheckpointStaysChosen(t *testing.T) {
	w := newWorld(t)
	old := w.resume()
	old.advance(1)
	chosen := old.id
	w.expectNewest(chosen)

	old.set("written", "too late")
	if err := old.commit(); !errors.Is(err, ErrFenced) {
		t.Errorf("the late commit gave %v", err)
	}
	w.expectNewest(chosen)
	if names, _ := w.files(""); len(names) != 3 {
		t.Errorf("the late files were not collected: %q", names)
	}
}

func TestNothingIsCommittedToAStoreThatHasVanished(t *testing.T) {
	w := newWorld(t)
	c := w.resume()
	must(t, c.commit())
	c.view.Store = blob.NewMemory()
	if err := c.commit(); !errors.As(err, new(*DamagedError)) {
		t.Errorf("got %v", err)
	}
}
