package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// An export is this line, one delta file with all of the state, a sealed summary,
// and the summary's length.
const (
	exportHeader  = "gust-export 1\n"
	summaryHeader = "gust-summary 1\n"
	lengthBytes   = 8
)

// exportTries is how often an export looks for the latest checkpoint, if its files vanish.
const exportTries = 3

// ErrNoCheckpoint says that a store has nothing to export or to purge.
var ErrNoCheckpoint = errors.New("no checkpoint has been committed")

type summary struct {
	Label   string `json:"label"`
	Attempt uint32 `json:"attempt"`
	ID      uint64 `json:"id"`
	Meta    []byte `json:"meta"`
	File    file   `json:"file"`
}

// Export writes the latest checkpoint as one stream, with a label of the caller's.
// It claims and changes nothing, so an attempt may be running. After an error, what
// w has taken is worthless.
func Export(ctx context.Context, store blob.Store, label string, w io.Writer) error {
	for tries := 1; ; tries++ {
		// A scrub may delete the files before they are open. By then only the headers are written, and only to this buffer.
		buffered := bufio.NewWriter(w)
		err := export(ctx, store, label, buffered)
		if err == nil {
			return buffered.Flush()
		}
		if fault, ok := errors.AsType[*DamagedError](err); !ok || fault.Reason != reasonMissing || tries == exportTries {
			return err
		}
	}
}

func export(ctx context.Context, store blob.Store, label string, w io.Writer) error {
	reader := outbox{store: &shelf{Store: store}}
	name, m, err := reader.latest(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoCheckpoint
	} else if err != nil {
		return err
	}
	s := summary{Label: label, ID: m.ID, Meta: m.meta}
	s.Attempt, _ = attemptOf(name)
	if _, err := io.WriteString(w, exportHeader); err != nil {
		return err
	}
	if s.File, err = writeDelta(w, s2.Encode, func(add func(*kv.Record) error) error { return merge(ctx, reader.store.runs(m.Files), add) }); err != nil {
		return err
	}
	text, _ := json.Marshal(s) // strings, bytes and integers cannot fail
	n, err := io.Copy(w, seal([]byte(summaryHeader), text))
	return errors.Join(err, binary.Write(w, binary.LittleEndian, n))
}

// An Exported is a file from [Export], whose summary has been checked.
type Exported struct {
	summary summary
	file    io.ReaderAt
}

// OpenExport reads an export's summary.
func OpenExport(file io.ReaderAt, size int64) (*Exported, error) {
	head := make([]byte, len(exportHeader))
	if _, err := file.ReadAt(head, 0); err != nil || !strings.HasPrefix(string(head), "gust-export ") {
		return nil, errors.New(`it is not a file from "gust export"`)
	} else if string(head) != exportHeader {
		return nil, errVersion
	}
	errCut := errors.New("it is cut short or damaged")
	var length int64
	end := size - lengthBytes
	if binary.Read(io.NewSectionReader(file, end, lengthBytes), binary.LittleEndian, &length) != nil || length < 0 || length > min(end, maxSummary) {
		return nil, errCut
	}
	// No checksum covers the length, so see that it leads to a summary before reading that much.
	if _, err := file.ReadAt(head, end-length); err != nil || !strings.HasPrefix(string(head), "gust-summary ") {
		return nil, errCut
	}
	sealed, err := io.ReadAll(io.NewSectionReader(file, end-length, length))
	if err != nil {
		return nil, err
	}
	e := &Exported{file: file}
	text, err := unseal(sealed, summaryHeader)
	if err != nil || json.Unmarshal(text, &e.summary) != nil || e.summary.File.Size != end-length-int64(len(exportHeader)) {
		return nil, errCut
	}
	return e, nil
}

// maxSummary is far above any metadata, and keeps a damaged length from claiming memory.
const maxSummary = 1 << 30

// Label returns what [Export] was given.
func (e *Exported) Label() string { return e.summary.Label }

// Import commits the export in a store that has no checkpoint; if it has one, the
// error matches [fs.ErrExist]. Every record is checked first.
func (e *Exported) Import(ctx context.Context, store blob.Store) error {
	names, err := store.List(ctx, filePrefix)
	if err != nil {
		return err
	} else if slices.ContainsFunc(names, isManifest) {
		return fs.ErrExist
	}
	w, err := newestWitness(ctx, store)
	if err != nil {
		return err
	}
	last, err := lastAttempt(ctx, store)
	if err != nil {
		return err
	}
	l, err := openAfter(ctx, store, e.summary.Attempt)
	if err != nil {
		return err
	}
	defer func() { _ = l.Close() }()
	// If the import fails, its claims must not look like those of a run that may have committed.
	if w.provesEmpty(last) {
		if err := l.writeWitness(ctx, false); err != nil {
			return err
		}
	}
	f := e.summary.File
	f.Name = l.NewName()
	if err := store.Put(ctx, f.Name, io.NewSectionReader(e.file, int64(len(exportHeader)), f.Size)); err != nil {
		return err
	}
	l.chain = []file{f}
	if err := l.read(ctx, l.chain, func(kv.Record) error { return nil }); err != nil {
		if fault, ok := errors.AsType[*DamagedError](err); ok {
			err = errors.New("it is damaged: " + fault.Reason)
		}
		return errors.Join(err, store.Delete(ctx, f.Name))
	}
	return l.publish(ctx, Checkpoint{ID: e.summary.ID, Meta: e.summary.Meta}, nil)
}

// openAfter claims a number above another store's: state and checkpoint ids hold
// attempts' numbers, which must go on growing.
func openAfter(ctx context.Context, store blob.Store, attempt uint32) (*Log, error) {
	l, err := Open(ctx, store, Options{})
	if err != nil || l.attempt > attempt {
		return l, err
	}
	_ = l.Close() // its claim has fenced this store's earlier attempts
	text, err := blob.ReadAll(ctx, store, claimName(l.attempt))
	if err == nil {
		err = store.Put(ctx, claimName(attempt), bytes.NewReader(text))
	}
	if err != nil {
		return nil, fmt.Errorf("claiming an attempt: %w", err)
	}
	return Open(ctx, store, Options{})
}
