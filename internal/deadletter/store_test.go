package deadletter_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/storage/blob"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// put stores a dead letter for each second, whose cause is that second.
func put(t *testing.T, s deadletter.Store, file, component string, seconds ...int64) {
	var lines strings.Builder
	for _, second := range seconds {
		letter := deadletter.Letter{Version: deadletter.Version, Time: time.Unix(second, 0), Component: component, Cause: fmt.Sprint(second)}
		must(0, json.NewEncoder(&lines).Encode(letter))
	}
	must(0, s.Blobs.Put(t.Context(), file, strings.NewReader(lines.String())))
}

func TestTheListHasTheNewestThatStillCount(t *testing.T) {
	s := deadletter.Store{Blobs: must(blob.Open(t.TempDir()))}
	lists := func(component string, limit int, want string) {
		t.Helper()
		var causes []string
		for _, letter := range must(s.List(t.Context(), component, limit)).Letters {
			causes = append(causes, letter.Cause)
		}
		if got := strings.Join(causes, " "); got != want {
			t.Errorf("the last %d of %q are %s, want %s", limit, component, got, want)
		}
	}
	put(t, s, deadletter.CheckpointFile(1, 1, "a"), "a", 1, 2)
	put(t, s, deadletter.CheckpointFile(3, 2, "b"), "b", 4, 6)
	put(t, s, deadletter.CheckpointFile(3, 3, "b"), "b", 3, 5)
	lists("", 2, "6 5")
	lists("a", 1, "2")

	record := deadletter.NewRecord("id")
	record.Checkpoint, record.Replayed[deadletter.CheckpointFile(1, 1, "a")] = 4, []int{1}
	must(0, s.Publish(t.Context(), record))
	must(0, s.NoteRestore(t.Context(), 4, 10))
	lists("", 10, "6 5 4 3 1")

	// A run goes back to checkpoint 2. That undoes the replay, and b's dead letters will be made again.
	must(0, s.NoteRestore(t.Context(), 2, 20))
	put(t, s, deadletter.CheckpointFile(20, 2, "b"), "b", 7)
	lists("", 10, "7 2 1")

	// The topology now runs under at least once.
	put(t, s, deadletter.TimedFile(time.Unix(8, 0), 1, "a"), "a", 8)
	lists("", 2, "8 7")
}

// A countingStore counts the files of dead letters that are opened.
type countingStore struct {
	blob.Store
	opened int
}

func (s *countingStore) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if strings.HasPrefix(name, deadletter.Folder) {
		s.opened++
	}
	return s.Store.Get(ctx, name)
}

// Under at least once, each dead letter may have a file of its own. In S3, a list could not open them all in time.
func TestAListOpensNoFileThatIsReplayedOrOfAnotherComponent(t *testing.T) {
	blobs := &countingStore{Store: must(blob.Open(t.TempDir()))}
	s := deadletter.Store{Blobs: blobs}
	put(t, s, deadletter.Folder+"19700101T000000.000000000-task-2.jsonl", "b", 0) // An earlier release wrote this name.
	for second := range int64(5) {
		put(t, s, deadletter.TimedFile(time.Unix(second+1, 0), 1, "a"), "a", second+1)
	}
	lists := func(component string) {
		t.Helper()
		blobs.opened = 0
		if got := must(s.List(t.Context(), component, 50)).Letters; len(got) != 1 || got[0].Component != "b" || blobs.opened != 1 {
			t.Errorf("got %+v, from %d files", got, blobs.opened)
		}
	}
	lists("b")

	index, record := must(s.Index(t.Context())), deadletter.NewRecord("id")
	var replayed []deadletter.Position
	for entry := range index.From(t.Context(), deadletter.Position{}, "a") {
		replayed = append(replayed, entry.Position)
	}
	for _, at := range replayed {
		record.SetReplayed(at, index.Lines(at.File))
	}
	must(0, s.Publish(t.Context(), record))
	lists("")
}

func TestTheListShowsTheLatestCause(t *testing.T) {
	s, file := deadletter.Store{Blobs: must(blob.Open(t.TempDir()))}, deadletter.CheckpointFile(1, 1, "a")
	put(t, s, file, "a", 1, 2, 3, 4, 5)
	for checkpoint, lines := range [][]int{{0, 1}, {3}, {0, 4}} {
		record := deadletter.NewRecord("id")
		record.Checkpoint = uint64(checkpoint)
		for _, line := range lines {
			record.SetCause(deadletter.Position{File: file, Line: line}, fmt.Sprint("new", checkpoint))
		}
		must(0, s.Publish(t.Context(), record))
	}
	var causes []string
	for _, letter := range must(s.List(t.Context(), "", 10)).Letters {
		causes = append(causes, letter.Cause)
	}
	if got, want := strings.Join(causes, " "), "new2 new1 3 new0 new2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASpoutsDeadLetterOfVersion1IsTheSpouts(t *testing.T) {
	l := deadletter.Parse([]byte(`{"version":1,"component":"store","source":"in","cause":"failed 3 times: down"}`), "")
	if l.Component != "in" || l.FailedIn != "store" {
		t.Errorf("got %+v", l)
	}
}

func TestASecondRequestJoinsTheSameReplayAndReplacesAnother(t *testing.T) {
	s := deadletter.Store{Blobs: must(blob.Open(t.TempDir()))}
	first, second, other := must(s.RequestReplay(t.Context(), "a")), must(s.RequestReplay(t.Context(), "a")), must(s.RequestReplay(t.Context(), "b"))
	first.State = deadletter.Done
	must(0, s.SaveProgress(t.Context(), &first))
	if latest := must(s.LatestReplay(t.Context())); second.ID != first.ID || latest.ID != other.ID || latest.Ended() {
		t.Errorf("got %+v, %+v and %+v", first, second, latest)
	}
}
