package checkpoint

import (
	"errors"
	"strings"
	"testing"

	"github.com/gust-stream/gust/storage/blob"
)

func (w *world) deleteFolder(prefix string) {
	names, err := w.store.List(w.t.Context(), prefix)
	must(w.t, err)
	for _, name := range names {
		must(w.t, w.store.Delete(w.t.Context(), name))
	}
}

// expectGone deletes the checkpoints, and checks that every later attempt is refused.
func (w *world) expectGone() {
	w.t.Helper()
	w.deleteFolder(filePrefix)
	for range 2 {
		c := w.open(Options{})
		if err := c.restore(); !errors.Is(err, ErrGone) || !strings.Contains(err.Error(), "gust purge") {
			w.t.Fatalf("the restore gave %v", err)
		}
		if _, err := c.Restore(w.t.Context(), nil); !errors.Is(err, ErrGone) {
			w.t.Fatalf("a second restore gave %v", err)
		}
	}
}

func (w *world) expectWarningOnce() {
	w.t.Helper()
	if c := w.resume(); c.id != 0 || !strings.Contains(c.warnings.String(), "starting with no state") {
		w.t.Errorf("restored %x with the warnings: %s", c.id, c.warnings)
	}
	w.expectNewest(0)
}

// backUp returns a function that makes a folder what it is now.
func (w *world) backUp(prefix string) (putBack func()) {
	names, err := w.store.List(w.t.Context(), prefix)
	must(w.t, err)
	copies := map[string][]byte{}
	for _, name := range names {
		copies[name] = w.read(name)
	}
	return func() {
		w.deleteFolder(prefix)
		for name, data := range copies {
			w.write(name, data)
		}
	}
}

// asOlderVersion runs work, and leaves the markers as they were, as a version that knows none would.
func (w *world) asOlderVersion(work func()) {
	defer w.backUp(markerPrefix)()
	work()
}

func TestDeletedCheckpointsAreNotAFreshStart(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.resume().advance(2)
	}
	if names, _ := w.store.List(t.Context(), markerPrefix); len(names) != 1 {
		t.Errorf("old markers stay: %q", names)
	}
	w.expectGone()
	w.deleteFolder(claimPrefix)
	w.expectGone()

	must(t, Purge(t.Context(), w.store))
	if err := Purge(t.Context(), w.store); !errors.Is(err, ErrNoCheckpoint) {
		t.Errorf("a second purge gave %v", err)
	}
	w.deleteFolder(claimPrefix) // the numbers must still grow past the purge's
	w.expectNewest(0).advance(1)
	w.expectGone()
}

func TestRunsThatNeverCommittedGetNoWarning(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.expectNewest(0)
	}
}

func TestAnOlderVersionsStore(t *testing.T) {
	w := newWorld(t)
	var id uint64
	commit := func() {
		c := w.resume()
		c.advance(1)
		id = c.id
	}
	w.asOlderVersion(commit)
	w.deleteFolder(filePrefix)
	w.expectWarningOnce()

	w.asOlderVersion(commit)
	must(t, Purge(t.Context(), w.store))
	w.expectNewest(0)

	w.asOlderVersion(commit) // the "empty" marker is now out of date
	w.deleteFolder(filePrefix)
	w.expectWarningOnce()

	w.asOlderVersion(commit)
	w.expectNewest(id) // which is enough to write the marker
	w.expectGone()
}

func TestAMarkerIsReadByItsNameAndVersion(t *testing.T) {
	w := newWorld(t)
	w.resume().advance(1)
	name := marker{attempt: 1, committed: true}.name()
	w.write(name, []byte("garbage"))
	w.expectGone()
	must(t, w.store.Put(t.Context(), name, seal([]byte("gust-commits 2\n"), nil)))
	if err := w.open(Options{}).restore(); !errors.Is(err, errVersion) {
		t.Errorf("got %v", err)
	}
}

var errCrash = errors.New("the process is dead")

// crashAt returns a hook that fails the nth call and all later ones, and sets crashed if it does.
func crashAt(nth int, crashed *bool) hook {
	return func(string, string) error {
		nth--
		if nth >= 0 {
			return nil
		}
		*crashed = true
		return errCrash
	}
}

func TestCrashInTheFirstCommit(t *testing.T) {
	everyMoment(t, func(t *testing.T, moment int) (crashed bool) {
		for _, thenDeleted := range []bool{false, true} {
			w := newWorld(t)
			c := w.resume()
			c.set("key", "value")
			c.view.set(crashAt(moment, &crashed))
			err := c.commit()
			if thenDeleted && err == nil {
				w.expectGone()
			} else if next := w.resume(); next.warnings.Len() > 0 || err == nil && next.id != c.id {
				t.Errorf("the commit gave %v; restored %x with the warnings: %s", err, next.id, next.warnings)
			}
		}
		return crashed
	})
}

func TestCrashInAPurge(t *testing.T) {
	everyMoment(t, func(t *testing.T, moment int) (crashed bool) {
		w := newWorld(t)
		c := w.resume()
		c.advance(3)
		purgeErr := Purge(t.Context(), &hooked{Store: w.store, hook: crashAt(moment, &crashed)})

		next := w.open(Options{})
		err := next.restore()
		left, _ := w.files("")
		whole := err == nil && next.id == c.id && purgeErr != nil
		empty := err == nil && next.id == 0 && len(left) == 0
		refused := purgeErr != nil && (errors.Is(err, ErrGone) || errors.As(err, new(*DamagedError)))
		if !whole && !empty && !refused || next.warnings.Len() > 0 {
			t.Errorf("the purge gave %v; restored %x (%v) with the warnings: %s", purgeErr, next.id, err, next.warnings)
		}
		if !empty {
			must(t, Purge(t.Context(), w.store))
		}
		w.expectNewest(0)
		return crashed
	})
}

// A coordinator freezes in its first commit, the store is purged, and the coordinator wakes.
func TestFrozenCommitAcrossAPurge(t *testing.T) {
	everyMoment(t, func(t *testing.T, moment int) bool {
		w := newWorld(t)
		old := w.resume()
		w.write(old.NewName(), nil) // so that there is always something to purge
		old.set("key", "value")
		wake, frozen := freeze(old, moment, old.prepare())
		must(t, Purge(t.Context(), w.store))
		_ = wake() // it may have counted before the purge
		if next := w.resume(); next.id != 0 || strings.Contains(next.warnings.String(), "WARN") {
			t.Errorf("restored %x with the warnings: %s", next.id, next.warnings)
		}
		return frozen
	})
}

func TestAPurgeFencesARunningCoordinator(t *testing.T) {
	w := newWorld(t)
	old := w.resume()
	old.advance(1)
	must(t, Purge(t.Context(), w.store))
	if err := old.commit(); !errors.Is(err, ErrFenced) {
		t.Errorf("a commit after the purge gave %v", err)
	}
}

func TestABackupIsRestoredAfterAPurge(t *testing.T) {
	w := newWorld(t)
	c := w.resume()
	c.advance(2)
	putBack := w.backUp(filePrefix)
	must(t, Purge(t.Context(), w.store))
	putBack()
	w.expectNewest(c.id)
}

func TestALateEmptyMarkerChangesNothing(t *testing.T) {
	w := newWorld(t)
	old := w.open(Options{})
	old.view.set(func(op, name string) error {
		if op == "put" && strings.HasPrefix(name, markerPrefix) {
			w.resume().advance(1)
		}
		return nil
	})
	must(t, old.restore())
	w.expectGone()
}

func TestImportAndTheMarker(t *testing.T) {
	w, id, file := exported(t)
	spoilt := append([]byte(nil), file...)
	spoilt[len(exportHeader)] ^= 1
	failToImport := func() {
		if importInto(t, w.store, spoilt) == nil {
			t.Fatal("a damaged export was imported")
		}
	}
	w.expectGone()
	failToImport()
	w.expectGone()
	must(t, importInto(t, w.store, file))
	w.expectNewest(id)

	w.store = blob.NewMemory()
	failToImport()
	w.expectNewest(0)
	must(t, importInto(t, w.store, file))
	w.expectGone()
}
