package file

import (
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"time"
)

// reader reads all the files of a source, one after another. When it follows, it returns to the files that
// change. It never blocks to wait for input, and belongs to one goroutine. A scan decides which file holds
// which text: see reconcile.go.
type reader struct {
	source  *Source
	sources []string // sources holds the source's paths, made absolute.
	wake    func()
	log     *slog.Logger
	now     func() time.Time
	watcher *watcher // watcher is nil unless the reader follows.

	tracks  []*track          // tracks is in reading order.
	streams []*track          // streams holds the tracks that are streams.
	byPath  map[string]*track // byPath has each candidate of the last scan. The value is nil if it has no track.
	open    descriptors
	start   *startup        // start is nil once the reader has started.
	warned  map[fileID]bool // warned holds the files that the last scan could not read.
	missing error           // missing is what the last scan got from missingInput, if the reader follows.

	queue   []*track // queue holds the tracks that may have rows.
	reading *input   // reading is the input of queue[0], once its turn has begun.
	stale   bool     // stale is true if a file was not where the last scan saw it.
	rows    int      // rows counts rows, so that progress is reported regularly.
}

// startup is what the first scans need to know about the previous run.
type startup struct {
	resumes     bool
	sameSources bool
	readUpTo    map[string]int64 // See savedPositions.readUpTo.
}

// quietTime is how long a rotated file must stay unchanged before the reader assumes that its writer has stopped.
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
	if err := r.scanUntilStable(); err != nil {
		return err
	}
	r.start = nil
	skipped := 0
	for _, t := range r.tracks {
		if t.SkipReason == skipOther && !t.restored {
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

// scanUntilStable scans until another scan would have nothing to add.
func (r *reader) scanUntilStable() error {
	const timeout = time.Minute
	began := time.Now()
	for attempt := 0; ; attempt++ {
		settled, err := r.reconcile()
		if settled || err != nil {
			return err
		}
		if attempt > 100 && time.Since(began) > timeout {
			return fmt.Errorf("the files were renamed without a pause for %v, so they could not be listed", timeout)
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
		if r.watcher != nil && rounds > 8 { // A busy folder must not keep the task from its other work.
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
		case rounds > 0: // Every track has now been tried since the call began.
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
			return r.scanUntilStable()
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
	// An append needs no scan, which is slow with thousands of files.
	for path := range written {
		t, listed := r.byPath[path]
		switch {
		case !listed || t != nil && (t.isStream() || t.SkipReason == skipOther):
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
	t.fileID = fileID{}
	t.listed = false
	t.trusted = false
	t.verified = false
}

// reportProgress brings a track's share of the progress up to date.
func (r *reader) reportProgress(t *track) {
	var done, size int64
	switch {
	case len(r.streams) > 0 || t.SkipReason != "" || t.isLost():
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
