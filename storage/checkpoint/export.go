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
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// An export is its first line, one delta file with all of the state, the attachments' files, a
// summary with a checksum, and the summary's length. Version 1 has no index and no attachments. A checkpoint of
// version 1 is exported and imported as version 1, so the program that wrote it can resume.
const (
	exportHeader       = "gust-export 1\n"
	sharedExportHeader = "gust-export 2\n"
	summaryHeader      = "gust-summary 1\n"
	lengthBytes        = 8
)

// ErrNoCheckpoint says that a store has nothing to export or to purge.
var ErrNoCheckpoint = errors.New("no checkpoint has been committed")

type summary struct {
	Label   string `json:"label"`
	Attempt uint32 `json:"attempt"`
	ID      uint64 `json:"id"`
	Meta    []byte `json:"meta"`
	File    file   `json:"file"`
	// Attachments follow File in the order of their ids.
	Attachments map[string]file `json:"attachments,omitempty"`
}

func (s summary) attachmentIDs() []string { return slices.Sorted(maps.Keys(s.Attachments)) }

// fills reports whether the sizes of the summary's files add up to exactly this many bytes.
func (s summary) fills(bytes int64) bool {
	for _, f := range slices.AppendSeq([]file{s.File}, maps.Values(s.Attachments)) {
		if f.Size < 0 || f.Size > bytes {
			return false
		}
		bytes -= f.Size
	}
	return bytes == 0
}

// Export writes the latest checkpoint as one stream, with the caller's label. It claims and changes nothing, so
// an attempt may be running. After an error, discard what was written to w.
func Export(ctx context.Context, store blob.Store, label string, w io.Writer) error {
	return retryIfCollected(func() error {
		// A scrub may delete the files before they are opened. At that point only the headers have been written,
		// and only to this buffer, so a retry is safe.
		buffered := bufio.NewWriter(w)
		if err := export(ctx, store, label, buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

func export(ctx context.Context, store blob.Store, label string, w io.Writer) error {
	reader := outbox{store: &deltaStore{Store: store}}
	name, m, err := reader.latest(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoCheckpoint
	} else if err != nil {
		return err
	}
	s := summary{Label: label, ID: m.ID, Meta: m.meta, Attachments: m.Attachments}
	s.Attempt, _ = attemptOf(name)
	var attachments []io.Reader
	for _, id := range s.attachmentIDs() {
		in, err := get(ctx, store, s.Attachments[id].Name)
		if err != nil {
			return err
		}
		defer func() { _ = in.Close() }()
		attachments = append(attachments, in)
	}
	if s.File, err = exportState(ctx, reader.store, m, w); err != nil {
		return err
	}
	for i, id := range s.attachmentIDs() {
		if err := checkWhole(store, s.Attachments[id], io.TeeReader(attachments[i], w)); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(s) // Encoding strings, bytes and integers cannot fail.
	n, err := io.Copy(w, seal([]byte(summaryHeader), text))
	return errors.Join(err, binary.Write(w, binary.LittleEndian, n))
}

// exportState writes the first line and all of the keys.
func exportState(ctx context.Context, store *deltaStore, m manifest, w io.Writer) (f file, err error) {
	header, kind, files := sharedExportHeader, delta.Indexed, filesOf(m.chain())
	if m.firstVersion() {
		header, kind = exportHeader, delta.Plain
	} else if !slices.ContainsFunc(files, func(f file) bool { return !f.shareable() }) {
		f.Ranges = OwnerOptions{Unowned: func(string) bool { return true }}.scopeIn(files)
	}
	if _, err := io.WriteString(w, header); err != nil {
		return f, err
	}
	f.Info, err = delta.Write(w, kind, merged(ctx, store.runs(files)))
	return f, err
}

// checkWhole reads a file to its end, and returns an error unless it is as described.
func checkWhole(store blob.Store, f file, in io.Reader) (err error) {
	records := newDownload(store, f, io.NopCloser(in))
	for r := new(kv.Record); err == nil; {
		err = records.Next(r)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return nil
	}
	return err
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
	} else if string(head) != exportHeader && string(head) != sharedExportHeader {
		return nil, errVersion
	}
	errCut := errors.New("it is cut short or damaged")
	var length int64
	end := size - lengthBytes
	if binary.Read(io.NewSectionReader(file, end, lengthBytes), binary.LittleEndian, &length) != nil || length < 0 || length > min(end, maxSummary) {
		return nil, errCut
	}
	// No checksum covers the length, so check that it points to a summary before reading that many bytes.
	if _, err := file.ReadAt(head, end-length); err != nil || !strings.HasPrefix(string(head), "gust-summary ") {
		return nil, errCut
	}
	sealed, err := io.ReadAll(io.NewSectionReader(file, end-length, length))
	if err != nil {
		return nil, err
	}
	e := &Exported{file: file}
	text, err := unseal(sealed, summaryHeader)
	if err != nil || json.Unmarshal(text, &e.summary) != nil || !e.summary.fills(end-length-int64(len(exportHeader))) {
		return nil, errCut
	}
	return e, nil
}

// maxSummary is far above the size of any metadata. It keeps a damaged length from causing a huge allocation.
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
	w, err := newestMarker(ctx, store)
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
		if err := l.writeMarker(ctx, false); err != nil {
			return err
		}
	}
	m, err := e.store(ctx, l)
	if err == nil {
		return l.publish(ctx, m)
	}
	if fault, ok := errors.AsType[*DamagedError](err); ok {
		err = errors.New("it is damaged: " + fault.Reason)
	}
	for _, name := range m.names() {
		err = errors.Join(err, store.Delete(ctx, name))
	}
	return err
}

// store puts the export's files in a log's store, and checks them there. After an error, the returned manifest
// still names every file that may have been stored.
func (e *Exported) store(ctx context.Context, l *Log) (manifest, error) {
	offset := int64(len(exportHeader))
	put := func(f file, suffix string) (file, error) {
		f.Name, f.Part = l.store.newName(suffix), 0
		content := io.NewSectionReader(e.file, offset, f.Size)
		offset += f.Size
		if err := l.store.Put(ctx, f.Name, content); err != nil {
			return f, err
		}
		return f, l.read(ctx, []file{f}, func(kv.Record) error { return nil })
	}
	m := manifest{ID: e.summary.ID, Attachments: map[string]file{}, meta: e.summary.Meta}
	state, err := put(e.summary.File, deltaSuffix)
	m.setChain([]layer{{state}})
	for _, id := range e.summary.attachmentIDs() {
		if err == nil {
			m.Attachments[id], err = put(e.summary.Attachments[id], savedSuffix)
		}
	}
	return m, err
}

// openAfter opens a Log whose attempt number is higher than the given one, which comes from another store. State
// and checkpoint ids contain attempt numbers, so those must keep growing.
func openAfter(ctx context.Context, store blob.Store, attempt uint32) (*Log, error) {
	l, err := Open(ctx, store, Options{})
	if err != nil || l.attempt > attempt {
		return l, err
	}
	_ = l.Close() // Its claim has already fenced this store's earlier attempts.
	text, err := blob.ReadAll(ctx, store, claimName(l.attempt))
	if err == nil {
		err = store.Put(ctx, claimName(attempt), bytes.NewReader(text))
	}
	if err != nil {
		return nil, fmt.Errorf("claiming an attempt: %w", err)
	}
	return Open(ctx, store, Options{})
}
