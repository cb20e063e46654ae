package deadletter_test

import (
	"encoding/json"
	"fmt"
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
	put(t, s, deadletter.CheckpointFile(1, 1), "a", 1, 2)
	put(t, s, deadletter.CheckpointFile(3, 2), "b", 4, 6)
	put(t, s, deadletter.CheckpointFile(3, 3), "b", 3, 5)
	lists("", 2, "6 5")
	lists("a", 1, "2")

	record := deadletter.NewRecord("id")
	record.Checkpoint, record.Replayed[deadletter.CheckpointFile(1, 1)] = 4, []int{1}
	must(0, s.Publish(t.Context(), record))
	must(0, s.NoteRestore(t.Context(), 4, 10))
	lists("", 10, "6 5 4 3 1")

	// A run goes back to checkpoint 2. That undoes the replay, and b's dead letters will be made again.
	must(0, s.NoteRestore(t.Context(), 2, 20))
	put(t, s, deadletter.CheckpointFile(20, 2), "b", 7)
	lists("", 10, "7 2 1")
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
