package deadletter

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/storage/blob"
)

// replayVersion is the version of every file in [ReplayFolder].
const replayVersion = 1

// Only operators write the request, and only the coordinator writes the progress. So neither
// can overwrite the other's news. Neither file decides whether a dead letter is replayed: records do.
const (
	requestFile  = ReplayFolder + "request.json"
	progressFile = ReplayFolder + "progress.json"
)

// The states of a replay.
const (
	Waiting = "waiting" // No run has begun it.
	Running = "running"
	Done    = "done"
	Failed  = "failed" // It has stopped before its end.
)

// maxReasons bounds the size of [Replay.Reasons].
const maxReasons = 10

// A Replay is a request to replay dead letters, and its progress.
type Replay struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Requested time.Time `json:"requested"`
	Component string    `json:"component,omitempty"` // Component is "" for a replay of all components.

	State    string `json:"state"`
	Replayed int    `json:"replayed"`
	// Kept counts those that stay dead letters, and Reasons counts them by the reason.
	Kept    int            `json:"kept"`
	Reasons map[string]int `json:"reasons,omitempty"`
	// Late counts, by component, the tuples that were late for a window, a join or a dedupe during the replay.
	// Their dead letters cannot stay, since other bolts may have counted them.
	Late map[string]int `json:"late,omitempty"`
	// Error says why it has failed.
	Error string `json:"error,omitempty"`

	// Next is where it goes on. Tries counts how often it has begun there.
	Next  Position `json:"next,omitzero"`
	Tries int      `json:"tries,omitempty"`
}

// Ended reports whether the replay is done or has failed.
func (r *Replay) Ended() bool { return r.State == Done || r.State == Failed }

// Keep counts a dead letter that stays one.
func (r *Replay) Keep(reason string) {
	if r.Reasons == nil {
		r.Reasons = map[string]int{}
	}
	if r.Reasons[reason] == 0 && len(r.Reasons) >= maxReasons {
		reason = "other reasons"
	}
	r.Kept++
	r.Reasons[reason]++
}

// AddLate counts tuples that were late for a component.
func (r *Replay) AddLate(component string, tuples int) {
	if r.Late == nil {
		r.Late = map[string]int{}
	}
	r.Late[component] += tuples
}

// Problems returns a line for each reason why dead letters have not had their full effect.
func (r *Replay) Problems() (lines []string) {
	for _, reason := range slices.Sorted(maps.Keys(r.Reasons)) {
		lines = append(lines, fmt.Sprintf("kept %d: %s", r.Reasons[reason], reason))
	}
	for _, component := range slices.Sorted(maps.Keys(r.Late)) {
		lines = append(lines, fmt.Sprintf("late %d: they came too late for %q, and are not in its results", r.Late[component], component))
	}
	return lines
}

// RequestReplay implements [Source]. If the same replay is waiting or running, it returns that.
// Any other is replaced, and stops after the dead letters that it has in flight.
func (s Store) RequestReplay(ctx context.Context, component string) (Replay, error) {
	// A new request also replaces one that cannot be read.
	latest, _ := s.LatestReplay(ctx)
	if latest != nil && !latest.Ended() && latest.Component == component {
		return *latest, nil
	}
	r := Replay{Version: replayVersion, ID: rand.Text(), Requested: time.Now().UTC(), Component: component, State: Waiting}
	return r, s.write(ctx, requestFile, r)
}

// Request returns the latest request without its progress, or nil if there is none.
func (s Store) Request(ctx context.Context) (*Replay, error) { return s.readReplay(ctx, requestFile) }

// LatestReplay returns the latest request with its progress, or nil if there is none.
func (s Store) LatestReplay(ctx context.Context) (*Replay, error) {
	request, err := s.Request(ctx)
	if request == nil {
		return nil, err
	}
	progress, err := s.readReplay(ctx, progressFile)
	if progress != nil && progress.ID == request.ID {
		return progress, nil
	}
	if errors.Is(err, ErrUnreadable) {
		err = nil // The replay starts again, and skips what the records have.
	}
	return request, err
}

// SaveProgress is for the coordinator.
func (s Store) SaveProgress(ctx context.Context, r *Replay) error {
	return s.write(ctx, progressFile, r)
}

func (s Store) readReplay(ctx context.Context, name string) (*Replay, error) {
	r := new(Replay)
	switch err := s.read(ctx, name, r); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return r, nil
}

// ErrUnreadable says that the store has a replay's file, but the file is damaged or has another version.
var ErrUnreadable = errors.New("cannot be read")

func (s Store) read(ctx context.Context, name string, into any) error {
	content, err := blob.ReadAll(ctx, s.Blobs, name)
	if err != nil {
		return err
	}
	var head struct {
		Version int `json:"version"`
	}
	err = json.Unmarshal(content, &head)
	if err == nil && head.Version != replayVersion {
		err = fmt.Errorf("its format has version %d, and this build reads %d", head.Version, replayVersion)
	}
	if err == nil {
		err = json.Unmarshal(content, into)
	}
	if err != nil {
		return fmt.Errorf("%s in %s %w: %w", name, s.Blobs, ErrUnreadable, err)
	}
	return nil
}

func (s Store) write(ctx context.Context, name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Blobs.Put(ctx, name, bytes.NewReader(content))
}
