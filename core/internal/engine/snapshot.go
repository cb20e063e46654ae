package engine

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// What a task saves goes into the checkpoint's meta if it is small, which avoids a file. Otherwise
// it is an attachment. So the meta stays small, whatever the tasks save and however many tasks there are.
const (
	maxInline    = 16 << 10 // This limit is for one task's positions, or its pending tuples.
	maxAllInline = 4 << 20
	// spoolBuffer is how much a spool gathers before it writes to its attachment.
	spoolBuffer = 256 << 10
)

// A snapshot is one task's part of a checkpoint. The task's changes to keyed state are not in
// it: they go from its journal to the worker's checkpoint.Owner.
type snapshot struct {
	checkpoint  uint64
	meta        taskMeta
	shape       []byte
	attachments []*checkpoint.Attachment // attachments are the files that meta names.
	letters     *checkpoint.Attachment   // letters is nil if the task has no dead letters.
	replays     []task.ReplayNote
	lateTuples  int
}

// savedPositions are a task's last positions that needed an attachment.
type savedPositions struct {
	attachment *checkpoint.Attachment
	sum        xxh3.Uint128
	// session is the first checkpoint of the session that wrote the attachment. A later session's leader
	// may have deleted the file.
	session uint64
}

func (r *runner) inlineLimit() int { return min(maxInline, maxAllInline/r.Plan.Tasks()) }

// save takes the task's snapshot for a checkpoint: its positions, pending tuples, changed state and dead
// letters. It then tells the session, which waits in upload. pending may be nil.
func (r *runner) save(id uint64, meta taskMeta, pending func(*spool)) {
	part := &snapshot{checkpoint: id, meta: meta, shape: r.encodedShape()}
	err := r.savePositions(part)
	if err == nil && pending != nil {
		err = r.savePending(part, pending)
	}
	if err == nil && r.Keeper != nil {
		err = r.saveState(part)
	}
	if err == nil && r.ExactlyOnce() {
		_, part.letters, err = r.letters.finish(0)
	}
	if err != nil {
		r.attempt.stop(r.Failure(err))
		return
	}
	part.replays, part.lateTuples = r.TakeReplayNotes(), r.TakeLateTuples()
	barriers := &r.attempt.barriers
	if r.wantsScrub {
		r.wantsScrub = false
		barriers.scrub.Store(id)
	}
	r.mu.Lock()
	r.published.saved = r.Executed
	r.mu.Unlock()
	r.attempt.stores.track(part.attachments)
	r.snapshot.Store(part)
	select {
	case barriers.passed <- struct{}{}:
	default:
	}
}

func (r *runner) savePositions(part *snapshot) error {
	if r.Hooks.Save == nil {
		return nil
	}
	var positions map[string][]byte
	was := r.Mute(true)
	err := r.Guard(func() (err error) {
		positions, err = r.Hooks.Save(part.checkpoint)
		return err
	})
	r.Mute(was)
	if err != nil {
		return err
	}
	const perName = 8 // This is roughly what the meta adds to each name.
	names, nameBytes, valueBytes := slices.Sorted(maps.Keys(positions)), 0, 0
	for name, position := range positions {
		nameBytes += len(name) + perName
		valueBytes += len(position)
	}
	if nameBytes+valueBytes <= r.inlineLimit() {
		part.meta.Positions = clonePositions(positions)
		r.positions = savedPositions{}
		return nil
	}
	if nameBytes <= r.inlineLimit() {
		part.meta.Names = names
	}
	if err := r.attachPositions(names, positions); err != nil {
		return err
	}
	part.meta.PositionsFile = r.positions.attachment.ID()
	part.attachments = append(part.attachments, r.positions.attachment)
	return nil
}

// attachPositions writes each name and its position to an attachment, both with a length prefix. It reuses
// the last attachment if the content is the same.
func (r *runner) attachPositions(names []string, positions map[string][]byte) (err error) {
	encode := func(write func([]byte)) {
		var head []byte
		for _, name := range names {
			head = append(binary.AppendUvarint(head[:0], uint64(len(name))), name...)
			write(binary.AppendUvarint(head, uint64(len(positions[name]))))
			write(positions[name])
		}
	}
	hash := xxh3.New()
	encode(func(p []byte) { _, _ = hash.Write(p) })
	now := savedPositions{r.positions.attachment, hash.Sum128(), r.attempt.barriers.first.Load()}
	if now.attachment == nil || now != r.positions {
		d := spool{runner: r}
		encode(d.write)
		_, now.attachment, err = d.finish(0)
	}
	r.positions = now
	return err
}

func (r *runner) savePending(part *snapshot, write func(*spool)) error {
	d := spool{runner: r}
	write(&d)
	inline, attachment, err := d.finish(r.inlineLimit())
	part.meta.Pending = inline
	if attachment != nil {
		part.meta.PendingFile = attachment.ID()
		part.attachments = append(part.attachments, attachment)
	}
	return err
}

func (r *runner) saveState(part *snapshot) error {
	for more := true; more; r.executor.serveQueries() {
		// Encoding runs the author's MarshalBinary.
		if err := r.Guard(func() error { more = r.Keeper.Snapshot(); return nil }); err != nil {
			return err
		}
	}
	r.Inbox.Attention.Store(true) // serveQueries has cleared the flag, and a link may be overdrawn.
	r.attempt.stores.owner.Cut(r.journal)
	part.meta.Keyed = true
	return nil
}

// A spool gathers bytes of any length for a checkpoint. It keeps only a small buffer in memory.
type spool struct {
	runner     *runner
	buffer     []byte
	attachment *checkpoint.Attachment // attachment is nil while all the bytes fit in buffer.
	err        error                  // err is the first error.
}

func (d *spool) write(p []byte) {
	if len(d.buffer)+len(p) <= spoolBuffer {
		d.buffer = append(d.buffer, p...)
		return
	}
	d.spill(d.buffer)
	d.spill(p)
	d.buffer = d.buffer[:0]
}

func (d *spool) spill(p []byte) {
	if d.attachment == nil {
		d.attachment = d.runner.attempt.stores.owner.NewAttachment()
	}
	if d.err != nil {
		return
	}
	d.err = d.runner.awaitRoom(func() error {
		n, err := d.attachment.Write(p)
		p = p[n:]
		return err
	})
}

// finish returns the bytes if they are within limit, and otherwise their attachment. It empties the spool.
func (d *spool) finish(limit int) (inline []byte, attachment *checkpoint.Attachment, err error) {
	if d.attachment != nil || len(d.buffer) > limit {
		d.spill(d.buffer)
		d.buffer = nil
	}
	inline, attachment, err = d.buffer, d.attachment, d.err
	*d = spool{runner: d.runner}
	return inline, attachment, err
}
