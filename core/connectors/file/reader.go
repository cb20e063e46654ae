package file

import (
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"time"
)

// reader reads all the files of a source, one after another, and when
// following returns to those that change. It never blocks on input that is yet
// to come, and belongs to one goroutine. Which file holds which text is decided
// by a scan: see reconcile.go.
type reader struct {
	source  *Source
	sources []string // the source's paths, made absolute
	wake    func()
	log     *slog.Logger
	now     func() time.Time
	watcher *watcher // nil unless following

	tracks  []*track          // in reading order
	streams []*track          // those of them that are streams
	byPath  map[string]*track // for each candidate of the last scan; nil if it has no track
	open    descriptors
	start   *startup        // nil once the reader has started
	warned  map[fileID]bool // the files that the last scan could not read

	queue   []*track // those that may have rows
	reading *input   // of the first in the queue, once its turn has begun
	stale   bool     // a file was not where the last scan saw it
	rows    int      // counts rows, to report progress now and then
}

// startup is what the first scans need to know about the run before.
type startup struct {
	resumes     bool
	sameSources bool
	readUpTo    map[string]int64 // see savedPositions.readUpTo
}

// quietTime is how long a rotated file must stay unchanged before its writer is
// taken to have left it.
const quietTime = 3 * time.Second

// resume returns a reader that starts at saved positions, or at the beginning.
// It calls wake, from any goroutine, when a reader that returned errWait may
// have more.
func (s *Source) resume(saved []byte, wake func(), log *slog.Logger) (*reader, error) {
	r := &reader{source: s, wake: wake, log: log, now: time.Now}
	r.open.limit = descriptorLimit()
	if s.config.Follow {
		r.watcher = newWatcher(wake, log)
	}
	if err := r.restore(saved); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *reader) restore(data []byte) error {
	s := r.source
	s.mu.Lock()
	if data == nil {
		data = s.first
	}
	s.mu.Unlock()
	saved, err := decodePositions(data)
	if err != nil {
		return err
	}
	for _, path := range s.config.Paths {
		if absolute, err := filepath.Abs(path); err == nil && path != stdinPath {
			r.sources = append(r.sources, absolute)
		}
	}
	r.start = &startup{resumes: data != nil, sameSources: data != nil && slices.Equal(saved.Sources, r.sources), readUpTo: saved.readUpTo()}
	for _, p := range saved.Files {
		r.tracks = append(r.tracks, &track{position: p, name: p.Path, restored: true, changed: r.now()})
	}
	if err := r.settle(); err != nil {
		return err
	}
	r.start = nil
	skipped := 0
	for _, t := range r.tracks {
		if t.Unread == unreadOther && !t.restored {
			skipped++
		}
		t.restored = false
	}
	if skipped > 0 && r.watcher != nil {
		r.log.Info("skipping rotations from before the first start; a glob such as 'app.log*' reads them too", "files", skipped)
	}
	if data == nil && r.watcher != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.first, err = r.encodePositions()
	}
	return err
}

// settle scans until one scan has left nothing open.
func (r *reader) settle() error {
	const patience = time.Minute
	began := time.Now()
	for attempt := 0; ; attempt++ {
		settled, err := r.reconcile()
		if settled || err != nil {
			return err
		}
		if attempt > 100 && time.Since(began) > patience {
			return fmt.Errorf("the files were renamed without a pause for %v, so they could not be listed", patience)
		}
		time.Sleep(time.Duration(min(attempt, 100)) * 100 * time.Microsecond)
	}
}

// next reads a row. It returns io.EOF at the end, and errWait if more may come.
func (r *reader) next(row *Row) error {
	for rounds := 0; ; rounds++ {
		for len(r.queue) > 0 && !r.stale {
			t := r.queue[0]
			if found, err := r.read(t, row); found || err != nil {
				r.rows++
				if r.rows%4096 == 0 {
					r.reportProgress(t)
				}
				return err
			}
			r.reportProgress(t)
			r.queue = r.queue[1:]
		}
		if r.watcher != nil && rounds > 8 { // a busy folder must not keep the task from its other work
			r.wake()
			return errWait
		}
		if err := r.refill(); err != nil {
			return err
		}
		if len(r.queue) > 0 {
			continue
		}
		for _, t := range r.streams {
			if !t.idle {
				r.queue = append(r.queue, t)
			}
		}
		switch {
		case r.watcher == nil && len(r.queue) == 0:
			return io.EOF
		case rounds > 0: // only now has everything been tried since the call began
			return errWait
		}
	}
}

// refill queues the files that have changed.
func (r *reader) refill() error {
	if !r.stale { // Every queued file has had its turn.
		r.open.unpin()
	}
	if r.watcher == nil {
		if r.stale {
			return r.settle()
		}
		return nil
	}
	written := r.watcher.takeWritten()
	if r.watcher.changed.Swap(false) || r.stale {
		began := time.Now()
		settled, err := r.reconcile()
		r.watcher.scanned(time.Since(began), settled)
		return err
	}
	// An append needs no scan, which takes long among thousands of files.
	for path := range written {
		t, listed := r.byPath[path]
		switch {
		case !listed || t != nil && (t.isStream() || t.Unread == unreadOther):
		case t != nil && t.idle && t.Started:
			r.queue = append(r.queue, t)
		default:
			r.watcher.requestScan()
		}
	}
	return nil
}

// drain reads a row that was already taken from a stream, and would be lost
// with the process. It returns io.EOF when there is none.
func (r *reader) drain(row *Row) error {
	for _, t := range r.streams {
		if t.idle {
			continue
		}
		r.reading = nil
		r.source.stream(*t.stream).pause()
		if found, err := r.read(t, row); found || err != nil {
			return err
		}
	}
	return io.EOF
}

// unbind separates a track from a file that no longer holds its text.
func (r *reader) unbind(t *track) {
	r.open.release(t)
	t.fileID, t.listed, t.trusted, t.verified = fileID{}, false, false, false
}

// reportProgress brings a track's share of the progress up to date.
func (r *reader) reportProgress(t *track) {
	var done, size int64
	switch {
	case len(r.streams) > 0 || t.Unread != "" || t.isLost():
	case t.in != nil:
		done = t.in.progress()
		size = max(t.Size, done)
	case t.idle:
		done, size = t.Size, t.Size
	default:
		size = t.Size
	}
	r.source.read.Add(done - t.done)
	r.source.size.Add(size - t.size)
	t.done, t.size = done, size
}

func (r *reader) close() {
	for _, t := range r.tracks {
		r.open.release(t)
	}
	r.open.unpin()
	if r.watcher != nil {
		r.watcher.close()
	}
}
