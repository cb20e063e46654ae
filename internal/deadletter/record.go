package deadletter

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	recordFiles = ReplayFolder + "checkpoint-"
	rewindFiles = ReplayFolder + "rewind-"
)

// A Record says what replays have done to dead letters in one checkpoint.
//
// A checkpoint holds the record together with the dead letters' effects on state, so both
// count or neither does. The record is published after the commit, and again by a restore.
// A published record is never changed, so a coordinator that writes it late does no harm.
type Record struct {
	Version    int    `json:"version"`
	Checkpoint uint64 `json:"checkpoint"`
	Replay     string `json:"replay"` // Replay is the id of the replay request.
	// Replayed has the lines that have taken effect, by file.
	Replayed map[string][]int `json:"replayed,omitempty"`
	// Lines has the number of lines of some of those files. A file whose lines are all replayed is never read again.
	Lines map[string]int `json:"lines,omitempty"`
	// Causes has the new causes of those that were rejected again, by file and line.
	Causes map[string]map[int]string `json:"causes,omitempty"`
}

// NewRecord returns an empty record for the request with this id.
func NewRecord(replay string) *Record {
	return &Record{Version: replayVersion, Replay: replay, Replayed: map[string][]int{}, Lines: map[string]int{}, Causes: map[string]map[int]string{}}
}

// SetReplayed says that a dead letter has taken effect. Its file has so many lines, or that is 0 if it is not known.
func (r *Record) SetReplayed(at Position, lines int) {
	r.Replayed[at.File] = append(r.Replayed[at.File], at.Line)
	if lines > 0 {
		r.Lines[at.File] = lines
	}
}

// SetCause gives a dead letter a new cause.
func (r *Record) SetCause(at Position, cause string) {
	if r.Causes[at.File] == nil {
		r.Causes[at.File] = map[int]string{}
	}
	r.Causes[at.File][at.Line] = cause
}

// Publish stores the record of a committed checkpoint.
func (s Store) Publish(ctx context.Context, r *Record) error {
	return s.write(ctx, fmt.Sprintf("%s%016x.json", recordFiles, r.Checkpoint), r)
}

// A rewind says that the checkpoints between two ids, and not those two, no longer count.
type rewind struct {
	Version int    `json:"version"`
	After   uint64 `json:"after"`
	Before  uint64 `json:"before"`
}

// undoes reports whether a file of dead letters, or a record, was committed by one of those checkpoints.
func (r rewind) undoes(name string) bool {
	_, rest, found := strings.Cut(name, "/checkpoint-")
	id, err := strconv.ParseUint(rest[:min(len(rest), 16)], 16, 64)
	return found && err == nil && r.After < id && id < r.Before
}

// NoteRestore is for a run that has restored one checkpoint, or 0 for none, and whose own checkpoints begin at next.
//
// Usually no checkpoint lies between the two. If one does, it was damaged or deleted, and the run has gone back. Then
// the later replays have lost their effect, and the later dead letters will be read from their sources again.
// So neither may count any more.
func (s Store) NoteRestore(ctx context.Context, restored, next uint64) error {
	r := rewind{replayVersion, restored, next}
	for _, prefix := range []string{recordFiles, checkpointFiles} {
		names, err := s.Blobs.List(ctx, prefix)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(names, r.undoes) {
			return s.write(ctx, fmt.Sprintf("%s%016x.json", rewindFiles, next), r)
		}
	}
	return nil
}
