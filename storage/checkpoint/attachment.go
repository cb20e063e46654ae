package checkpoint

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/gust-stream/gust/storage/kv"
)

// chunkSize is the most that one record of an attachment holds.
const chunkSize = 256 << 10

// An Attachment is bytes of any length that a checkpoint holds beside its keys. Write the bytes, put the ID in
// [Checkpoint.Meta], and give the attachment to [Owner.Upload] for each checkpoint that needs it. It is stored
// once. Until then, most of it waits on the local disk and not in memory.
// One goroutine at a time may use it.
//
// Its file is a delta file without an index, whose keys are the numbers of its chunks.
type Attachment struct {
	id      string
	journal *Journal
	chunks  uint64
	outbox  outbox
	// file has a name once the attachment is stored.
	file file
}

// NewAttachment returns an empty attachment. Any goroutine may call it.
func (o *Owner) NewAttachment() *Attachment {
	return &Attachment{id: rand.Text(), journal: o.NewJournal(), outbox: outbox{store: o.saved, spills: o.spills}}
}

// ID names the attachment within a checkpoint.
func (a *Attachment) ID() string { return a.id }

// Write appends p. After an error, such as a full disk, the rest of p can be written again.
func (a *Attachment) Write(p []byte) (n int, err error) {
	for n < len(p) {
		chunk := p[n:min(len(p), n+chunkSize)]
		if err := a.journal.Append(kv.Record{Key: binary.BigEndian.AppendUint64(nil, a.chunks), Value: chunk}); err != nil {
			return n, err
		}
		a.chunks++
		n += len(chunk)
	}
	return n, nil
}

// Discard frees what was written and is not yet uploaded.
func (a *Attachment) Discard() {
	a.outbox.take([]*Delta{a.journal.Cut()})
	release(context.Background(), a.outbox.pending)
	a.outbox.pending = nil
}

func (a *Attachment) upload(ctx context.Context, name string) error {
	a.outbox.take([]*Delta{a.journal.Cut()})
	f, err := a.outbox.upload(ctx, name, true)
	if err == nil {
		a.file = f
	}
	return err
}

// OpenAttachment reads an attachment of the last upload or, before the first upload, of the checkpoint that the
// owner started from. A read returns io.EOF only once the whole attachment has passed its checks.
func (o *Owner) OpenAttachment(ctx context.Context, id string) (io.ReadCloser, error) {
	o.mu.Lock()
	f, found := o.attachments[id]
	o.mu.Unlock()
	if !found {
		return nil, fmt.Errorf("the checkpoint has no attachment %q", id)
	}
	in, found := o.wholeCopy(f)
	if !found {
		var err error
		if in, err = get(ctx, o.opener.store, f.Name); err != nil {
			return nil, err
		}
	}
	return &attachmentReader{chunks: newDownload(o.opener.store, f, in)}, nil
}

// wholeCopy opens the local copy of a file without an index, if all of it is intact.
func (o *Owner) wholeCopy(f file) (io.ReadCloser, bool) {
	if o.opener.copies == "" {
		return nil, false
	}
	local, err := os.Open(o.opener.copies.path(f.Name))
	if err != nil {
		return nil, false
	}
	if checkWhole(o.opener.store, f, io.NewSectionReader(local, 0, f.Size+1)) != nil {
		_ = local.Close()
		return nil, false
	}
	return local, true
}

type attachmentReader struct {
	chunks cursor
	chunk  kv.Record
}

func (r *attachmentReader) Read(p []byte) (int, error) {
	for len(r.chunk.Value) == 0 {
		if err := r.chunks.Next(&r.chunk); err != nil {
			r.chunk = kv.Record{}
			return 0, err
		}
	}
	n := copy(p, r.chunk.Value)
	r.chunk.Value = r.chunk.Value[n:]
	return n, nil
}

func (r *attachmentReader) Close() error {
	r.chunks.Close()
	return nil
}
