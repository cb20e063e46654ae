package deadletter

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/storage/blob"
)

// The folders of a topology's store that this package uses.
const (
	// Folder has the dead letters. Its files are never changed, and only a purge deletes them.
	Folder = "dead-letters/"
	// ReplayFolder says which of them are replayed, and has the request for a replay.
	ReplayFolder = "replays/"
)

const (
	checkpointFiles = Folder + "checkpoint-"
	componentMark   = "-of-"
	maxLine         = 1 << 30
)

// CheckpointFile names the file of the dead letters that a task commits with a checkpoint.
func CheckpointFile(checkpoint uint64, task int, component string) string {
	return fmt.Sprintf("%s%016x-task-%d%s", checkpointFiles, checkpoint, task, suffix(component))
}

// TimedFile names a file of dead letters that a task stores before it acks them.
func TimedFile(now time.Time, task int, component string) string {
	return fmt.Sprintf("%s%s-task-%d%s", Folder, now.UTC().Format("20060102T150405.000000000"), task, suffix(component))
}

// suffix ends the name of a component's file, so that a reader need not open the files of other components.
// It has a hash, since an id may hold any character.
func suffix(component string) string {
	return fmt.Sprintf("%s%08x.jsonl", componentMark, crc32.ChecksumIEEE([]byte(component)))
}

// mayHave reports whether a file may have a component's dead letters. An earlier release's names do not tell.
func mayHave(file, component string) bool {
	return component == "" || !strings.Contains(file, componentMark) || strings.HasSuffix(file, suffix(component))
}

// A Store is the [Source] of a topology that has a checkpoint store.
type Store struct{ Blobs blob.Store }

// A Position is where a dead letter is stored. Lines count from 0.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// An Entry is a dead letter with its position.
type Entry struct {
	Position
	Letter
}

// List implements [Source]. It leaves out the dead letters that are replayed.
func (s Store) List(ctx context.Context, component string, limit int) (listing Listing, err error) {
	limit = min(limit, MaxListed)
	// The replay is read first, so that no dead letter is listed which it counts as replayed.
	if listing.Replay, err = s.LatestReplay(ctx); err != nil || limit <= 0 {
		return listing, err
	}
	index, err := s.Index(ctx)
	if err != nil {
		return listing, err
	}
	// Timed files sort before those of checkpoints. If the guarantee has changed, either kind may have the newest.
	split, _ := slices.BinarySearch(index.files, checkpointFiles)
	for _, files := range [][]string{index.files[split:], index.files[:split]} {
		newest, err := index.newest(ctx, files, component, limit)
		if err != nil {
			return listing, err
		}
		listing.Letters = mergeNewest(listing.Letters, newest, limit)
	}
	return listing, nil
}

func mergeNewest(a, b []Letter, limit int) []Letter {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, newestFirst)
	return all[:min(limit, len(all))]
}

// newest returns the newest dead letters of some files, whose names are in the order of time.
func (x *Index) newest(ctx context.Context, files []string, component string, limit int) (letters []Letter, _ error) {
	group := ""
	for _, file := range slices.Backward(files) {
		// The files of one checkpoint differ only in their tasks, so any of them may have the newest.
		when, _, _ := strings.Cut(file, "-task-")
		if len(letters) == limit && when != group {
			break
		}
		group = when
		last, err := x.last(ctx, file, component, limit)
		if err != nil {
			return nil, err
		}
		if len(last) > 0 {
			letters = mergeNewest(letters, last, limit)
		}
	}
	return letters, nil
}

// last returns a file's last dead letters, newest first. It parses only those, unless others are large.
func (x *Index) last(ctx context.Context, file, component string, limit int) ([]Letter, error) {
	var last []func() Letter
	err := x.scan(ctx, Position{File: file}, component, func(at Position, line []byte) bool {
		if len(line) > maxShownValues {
			letter := x.entry(ctx, at, line).shown()
			last = appendLast(last, func() Letter { return letter }, limit)
			return true
		}
		line = bytes.Clone(line)
		last = appendLast(last, func() Letter { return x.entry(ctx, at, line).shown() }, limit)
		return true
	})
	var letters []Letter
	for _, letter := range slices.Backward(last) {
		letters = append(letters, letter())
	}
	return letters, err
}

// From returns the dead letters of one component, or with "" of all, from a position on and oldest first.
// It ends after an error.
func (x *Index) From(ctx context.Context, from Position, component string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		first, _ := slices.BinarySearch(x.files, from.File)
		more := true
		for _, file := range x.files[first:] {
			if file != from.File {
				from = Position{File: file}
			}
			err := x.scan(ctx, from, component, func(at Position, line []byte) bool {
				more = yield(x.entry(ctx, at, line), nil)
				return more
			})
			if err != nil {
				yield(Entry{}, err)
			}
			if err != nil || !more {
				return
			}
		}
	}
}

func (x *Index) entry(ctx context.Context, at Position, line []byte) Entry {
	letter := Parse(line, at.File)
	letter.Cause = cmp.Or(x.newCause(ctx, at), letter.Cause)
	return Entry{at, letter}
}

// scan visits the lines of one file that are not replayed, until visit returns false. A line is valid only during the visit.
func (x *Index) scan(ctx context.Context, from Position, component string, visit func(Position, []byte) bool) error {
	if !mayHave(from.File, component) {
		return nil
	}
	file, err := x.store.Blobs.Get(ctx, from.File)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	matched := component == ""
	at := Position{File: from.File}
	for ; lines.Scan(); at.Line++ {
		// One task has written the file, so its first whole line names the component of all.
		if !matched {
			owner := Parse(lines.Bytes(), at.File).Component
			if owner != component && owner != "" {
				return nil
			}
			matched = owner == component
		}
		if matched && at.Line >= from.Line && !x.isReplayed(at) && !visit(at, lines.Bytes()) {
			return nil
		}
	}
	if lines.Err() == nil {
		x.lines[from.File] = at.Line
	}
	return lines.Err()
}
