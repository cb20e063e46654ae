package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/residue"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// Between writes come commits, uploads that never commit, scrubs, rescales, lost disks, and
// names that leave the topology and return.
func TestOwnersAgreeWithAMap(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 5))
		f := newFleet(t, []string{"", t.TempDir()}[seed%2])
		must(t, f.resume(3))
		anyKey := func() string {
			return groupKey(f.names[random.IntN(len(f.names))], fmt.Sprint(random.IntN(2)), random.IntN(64)*64, fmt.Sprint(random.IntN(2)))
		}
		for step := range 90 {
			for range random.IntN(30) {
				f.set(anyKey(), []string{"", fmt.Sprint(step), noise(step, 1500)}[random.IntN(3)])
				f.checkKey(anyKey())
			}
			switch roll := random.IntN(20); {
			case roll < 13:
				f.commit()
			case roll < 15:
				f.upload()
			case roll < 16:
				for _, m := range f.members {
					must(t, m.Scrub(t.Context()))
				}
				f.commitScrub(true)
				must(t, f.log.Scrubbed())
			default:
				f.stop()
				f.names = [][]string{{"a", "b"}, {"b", "a"}, {"a"}}[random.IntN(3)]
				if f.disks != "" && roll == 19 {
					must(t, os.RemoveAll(filepath.Join(f.disks, "0")))
				}
				must(t, f.resume(1+random.IntN(5)))
			}
			f.check()
		}
	}
}

func TestTheCoordinatorOfAHundredOwnersTouchesNoState(t *testing.T) {
	manifestBytes := map[int]int{}
	for _, owners := range []int{25, 100} {
		f := newFleet(t, "")
		must(t, f.resume(owners))
		for commit := range 20 {
			for i := range owners {
				f.set(groupKey("a", "t", i*groups/owners, fmt.Sprint(commit)), "value")
			}
			f.settle()
		}
		c := f.coordinator
		if read, written := c.bytes(c.read, deltaSuffix), c.bytes(c.written, deltaSuffix); read+written > 0 {
			t.Errorf("with %d owners, the coordinator read %d and wrote %d bytes of state", owners, read, written)
		}
		for i, m := range f.members {
			if len(m.chain) > 2*tierWidth {
				t.Fatalf("owner %d of %d has %d layers", i, owners, len(m.chain))
			}
		}
		files, err := f.store.List(t.Context(), filePrefix)
		if err != nil || len(files) > 3*tierWidth*owners {
			t.Errorf("%d owners have left %d files: %v", owners, len(files), err)
		}
		manifestBytes[owners] = c.bytes(c.written, manifestSuffix)
		must(t, f.resume(owners))
		f.check()
	}
	// Longer numbers in the names add a little.
	if few, many := manifestBytes[25], manifestBytes[100]; many > 4*few+few/10 {
		t.Errorf("the manifests of 25 owners took %d bytes, and those of 100 took %d", few, many)
	}
}

// filledFleet has 24 MB in four owners. That is more than they check before they start.
func filledFleet(t *testing.T) (f *fleet, size int) {
	const keys, valueBytes = 6000, 4096
	f = newFleet(t, t.TempDir())
	f.names = []string{"a"}
	must(t, f.resume(4))
	values := noise(1, keys+valueBytes)
	for i := range keys {
		// Each value gets a block of its own, so values that overlap do not compress.
		f.set(groupKey("a", "t", i*groups/keys, fmt.Sprint(i)), values[i:i+valueBytes])
	}
	f.settle()
	return f, int(f.log.Size())
}

func TestARestoreReadsOnlyItsOwnShare(t *testing.T) {
	f, size := filledFleet(t)
	fetched := func(m *member) int { return m.store.bytes(m.store.read, deltaSuffix) }
	warmAndCheck := func(what string, most int) {
		t.Helper()
		for _, m := range f.members {
			_, err := m.Warm(t.Context())
			must(t, err)
		}
		f.check()
		f.settle()
		for i, m := range f.members {
			if fetched(m) > most || m.store.bytes(m.store.written, deltaSuffix) > 0 {
				t.Errorf("%s: owner %d read %d bytes, of at most %d, and wrote %d", what, i, fetched(m), most, m.store.bytes(m.store.written, deltaSuffix))
			}
		}
	}
	must(t, f.resume(4))
	warmAndCheck("with its copies", 0)

	f.disks = t.TempDir()
	must(t, f.resume(4))
	for i, m := range f.members {
		if fetched(m) > size/4/100 {
			t.Errorf("owner %d read %d bytes before it could start", i, fetched(m))
		}
	}
	f.checkKey(groupKey("a", "t", 0, "0"))
	warmAndCheck("from cold", size/4*11/10)

	f.disks = t.TempDir()
	must(t, f.resume(6))
	warmAndCheck("after a rescale", size/6*12/10)
	must(t, f.resume(6))
	warmAndCheck("with the copies of parts", 0)

	f.disks = t.TempDir()
	for i := range 5 {
		ahead, err := Prefetch(t.Context(), f.store, t.TempDir(), f.options(i, 5))
		must(t, err)
		must(t, errors.Join(ahead.Prune(t.Context()), ahead.Install()))
	}
	must(t, f.resume(5))
	warmAndCheck("after a prefetch", 0)
}

// An upload replaces files by their merge before it is known to commit.
func TestARollbackKeepsTheCopiesOfTheLastCommit(t *testing.T) {
	f := newFleet(t, t.TempDir())
	must(t, f.resume(1))
	for i := range tierWidth {
		f.set(groupKey("a", "t", i, ""), "committed")
		f.commit()
	}
	<-f.members[0].compactor.jobs[0].done
	f.set(groupKey("a", "t", 0, ""), "never committed")
	f.upload()
	must(t, f.resume(1))
	f.check()
	if store := f.members[0].store; store.bytes(store.read, deltaSuffix) > 0 {
		t.Errorf("fetched %d bytes", store.bytes(store.read, deltaSuffix))
	}
}

func TestLocalChangesLeaveTheDiskWithTheNextUpload(t *testing.T) {
	f := newFleet(t, t.TempDir())
	must(t, f.resume(1))
	work := f.options(0, 1).Dir
	f.set(groupKey("a", "t", 0, ""), strings.Repeat("a secret", 1000))
	if residue.Find(t, "a secret", work) == nil {
		t.Fatal("the change is not on the disk")
	}
	f.commit()
	if left := residue.Find(t, "a secret", work); left != nil {
		t.Errorf("it is still in %q", left)
	}
	f.check()
}

// One task can pass the barrier and go on while another has yet to reach it.
func TestAWriteAfterACutOutlastsThatUpload(t *testing.T) {
	f := newFleet(t, "")
	must(t, f.resume(1))
	m := f.members[0]
	f.set(groupKey("a", "t", 0, ""), "before")
	m.Cut(m.journal)
	f.set(groupKey("a", "t", 0, ""), "after")
	m.Cut(m.NewJournal())
	_, err := m.Upload(t.Context(), nil)
	must(t, err)
	f.check()
}

func TestDamageThatAnOwnerFinds(t *testing.T) {
	f := newFleet(t, "")
	must(t, f.resume(2))
	key := groupKey("a", "t", groups-1, "")
	f.set(key, "old")
	f.commit()
	old := maps.Clone(f.saved)
	f.set(key, "new")
	f.commit()
	spoil := func(layer int) string {
		name := f.members[1].chain[layer][0].Name
		must(t, f.store.Put(t.Context(), name, strings.NewReader("garbage")))
		return name
	}
	spoil(1)
	f.saved = old
	must(t, f.resume(2))
	f.check()
	name := spoil(0)
	expectDamaged(t, f.resume(2), name)
}

func TestFilesWithoutAnIndexAreConvertedOnce(t *testing.T) {
	f := newFleet(t, "")
	first, err := Open(t.Context(), f.store, Options{})
	must(t, err)
	journal := first.NewJournal()
	for round := range 3 {
		for group := range 100 {
			key := groupKey([]string{"a", "b", "gone"}[group%3], "t", group*40, "")
			r := kv.Record{Key: []byte(key), Value: fmt.Append(nil, round), Deleted: group%7 == round}
			must(t, journal.Append(r))
			f.saved[key] = string(r.Value)
			if r.Deleted {
				delete(f.saved, key)
			}
		}
		must(t, first.Commit(t.Context(), Checkpoint{ID: 1}, []*Delta{journal.Cut()}))
	}
	must(t, first.Close())
	must(t, f.resume(3))
	f.check()
	if _, m, err := (&outbox{store: &deltaStore{Store: f.store}}).latest(t.Context()); err != nil || !m.firstVersion() {
		t.Fatalf("before the first commit, the release that wrote the checkpoint cannot resume it (%v)", err)
	}
	f.commit()
	f.names = []string{"a", "b", "gone"}
	must(t, f.resume(2))
	f.check()
	if store := f.members[0].store; store.bytes(store.written, deltaSuffix) > 0 {
		t.Error("the files were rewritten again")
	}
}

func attach(t *testing.T, m *member, content string) string {
	a := m.NewAttachment()
	_, err := io.WriteString(a, content)
	must(t, err)
	m.attachments = append(m.attachments, a)
	return a.ID()
}

func expectAttachment(t *testing.T, m *member, id, want string) {
	t.Helper()
	in, err := m.OpenAttachment(t.Context(), id)
	must(t, err)
	got, err := io.ReadAll(in)
	if err = errors.Join(err, in.Close()); err != nil || string(got) != want {
		t.Fatalf("read %d bytes of %d, or others: %v", len(got), len(want), err)
	}
}

func TestAnAttachmentIsStoredOnceAndCollected(t *testing.T) {
	f := newFleet(t, t.TempDir())
	must(t, f.resume(2))
	content := noise(2, spillSize+chunkSize+1)
	id, empty := attach(t, f.members[1], content), attach(t, f.members[0], "")
	for range 2 * keep {
		f.commit()
	}
	if store := f.members[1].store; store.bytes(store.written, savedSuffix) > len(content)*11/10 {
		t.Errorf("wrote %d bytes for %d", store.bytes(store.written, savedSuffix), len(content))
	}
	must(t, f.resume(2))
	for i, m := range f.members {
		expectAttachment(t, m, id, content)
		if fetched := m.store.bytes(m.store.read, savedSuffix); (fetched > 0) != (i == 0) {
			t.Errorf("owner %d fetched %d bytes", i, fetched)
		}
		expectAttachment(t, m, empty, "")
	}
	savedCopies := filepath.Join(f.disks, "*", "copies", "*"+savedSuffix)
	if copies, _ := filepath.Glob(savedCopies); len(copies) == 0 {
		t.Fatal("no attachment has a local copy, so the absence of copies would show nothing")
	}
	for range keep {
		f.commit()
	}
	names, err := f.store.List(t.Context(), filePrefix)
	copies, _ := filepath.Glob(savedCopies)
	if err != nil || slices.ContainsFunc(append(names, copies...), func(name string) bool { return strings.HasSuffix(name, savedSuffix) }) {
		t.Errorf("left %q and %q: %v", names, copies, err)
	}
}

func TestTheStateOfOwnersCanBeExportedAndRestoredWhole(t *testing.T) {
	f := newFleet(t, "")
	var id string
	for round, owners := range []int{2, 3} {
		must(t, f.resume(owners))
		for group := range 200 {
			f.set(groupKey(f.names[group%2], "t", group*20, fmt.Sprint(group%(round+2))), fmt.Sprint(round))
		}
		id = attach(t, f.members[1], "saved")
		f.commit()
	}
	var export bytes.Buffer
	must(t, Export(t.Context(), f.store, "话题", &export))
	f.stop()
	for at := 0; at < export.Len(); at += 1 + export.Len()/40 {
		spoilt := slices.Clone(export.Bytes())
		spoilt[at] ^= 1
		if importInto(t, blob.NewMemory(), spoilt) == nil {
			t.Fatalf("imported an export with byte %d changed", at)
		}
	}
	original := f.store
	f.store = blob.NewMemory()
	must(t, importInto(t, f.store, export.Bytes()))
	must(t, f.resume(4))
	f.check()
	expectAttachment(t, f.members[3], id, "saved")
	if store := f.members[0].store; store.bytes(store.written, deltaSuffix) > 0 {
		t.Error("the imported file was rewritten")
	}

	// A program without owners reads it all, and may go on with it.
	plain, err := Open(t.Context(), original, Options{})
	must(t, err)
	all, journal := kv.NewMemory(), plain.NewJournal()
	_, err = plain.Restore(t.Context(), all)
	if err != nil || !maps.Equal(contents(t, all), f.saved) {
		t.Fatalf("a plain restore differs: %v", err)
	}
	key := groupKey("a", "t", 7, "")
	f.saved[key] = "added"
	must(t, journal.Append(kv.Record{Key: []byte(key), Value: []byte("added")}))
	must(t, errors.Join(plain.Commit(t.Context(), Checkpoint{ID: 9}, []*Delta{journal.Cut()}), plain.Close()))
	f.store = original
	must(t, f.resume(2))
	f.check()
}
