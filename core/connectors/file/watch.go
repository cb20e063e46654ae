package file

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fsnotify/fsnotify"
)

const (
	// pollInterval is how soon a change is noticed that the system does not
	// announce: on a network file system, or in a folder that is new.
	pollInterval = 2 * time.Second
	// Scans of thousands of files are less frequent than that. An idle reader spends 1/idleShare of its time on
	// scans, and a busy reader 1/busyShare.
	idleShare, longestIdle = 100, 15 * time.Second
	busyShare, longestBusy = 5, time.Second
	// maxWatches leaves some of the user's inotify watches to other programs.
	maxWatches = 4096
)

// watcher wakes a following reader when something happens in its folders.
type watcher struct {
	changed atomic.Bool       // changed is true when a scan is due.
	events  *fsnotify.Watcher // events is nil if the system refused to create a watcher.
	wake    func()
	log     *slog.Logger
	warned  bool // warned is true after the warning about a folder that is not watched.
	running sync.WaitGroup

	mu       sync.Mutex
	written  map[string]bool // written holds the paths that were written.
	timer    *time.Timer     // timer starts the next scan.
	earliest time.Time       // earliest is the earliest time for the next scan.
	urgent   bool            // urgent is true if the timer is set to earliest.
	closed   bool
}

func newWatcher(wake func(), log *slog.Logger) *watcher {
	w := &watcher{wake: wake, log: log}
	w.timer = time.AfterFunc(pollInterval, w.announceScan)
	var err error
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		w.warn(err)
		return w
	}
	w.running.Go(func() {
		for {
			select {
			case event, open := <-w.events.Events:
				if !open {
					return
				}
				w.handle(event)
			case err := <-w.events.Errors:
				log.Debug("file events were lost", "error", err)
				w.requestScan()
			}
		}
	})
	return w
}

func (w *watcher) handle(event fsnotify.Event) {
	if event.Op != fsnotify.Write {
		w.requestScan()
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.written == nil {
		w.written = map[string]bool{}
		w.wake()
	}
	w.written[event.Name] = true
}

// takeWritten returns the paths that were written since the last call.
func (w *watcher) takeWritten() map[string]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	written := w.written
	w.written = nil
	return written
}

func (w *watcher) requestScan() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.urgent && !w.closed {
		w.urgent = true
		w.timer.Reset(time.Until(w.earliest))
	}
}

func (w *watcher) announceScan() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.urgent = false
		w.changed.Store(true)
		w.wake()
	}
}

// scanned schedules the next scan, given how long the last one took.
func (w *watcher) scanned(took time.Duration, settled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pause := min(took*(busyShare-1), longestBusy)
	w.earliest = time.Now().Add(pause)
	w.urgent = w.urgent || !settled
	if !w.urgent {
		pause = min(max(took*idleShare, pollInterval), longestIdle)
	}
	w.timer.Reset(pause)
}

// watch adds the folders of the patterns and the files.
func (w *watcher) watch(patterns []string, files []*candidate, descriptors int) {
	if w.events == nil {
		return
	}
	watched := map[string]bool{}
	for _, folder := range w.events.WatchList() {
		watched[folder] = true
	}
	if runtime.GOOS != "linux" && len(files) > descriptors {
		for folder := range watched {
			_ = w.events.Remove(folder) // This fails only if the folder is gone.
		}
		w.warn(errors.New("this system needs a descriptor for each watched file"))
		return
	}
	add := func(folder string) {
		if watched[folder] {
			return
		}
		if len(watched) >= maxWatches {
			w.warn(errors.New("too many folders"))
			return
		}
		watched[folder] = true
		if err := w.events.Add(folder); err == nil {
			w.requestScan() // The folder may have changed since the listing.
		} else if !errors.Is(err, os.ErrNotExist) {
			w.warn(err)
		}
	}
	for _, pattern := range patterns {
		base, _ := doublestar.SplitPattern(pattern)
		add(base)
	}
	for _, c := range files {
		if !c.isStream() {
			add(filepath.Dir(c.path))
		}
	}
}

func (w *watcher) warn(err error) {
	if !w.warned {
		w.warned = true
		w.log.Warn("cannot watch all files; new rows in some will be noticed seconds late", "error", err)
	}
}

func (w *watcher) close() {
	w.mu.Lock()
	w.closed = true
	w.timer.Stop()
	w.mu.Unlock()
	if w.events != nil {
		_ = w.events.Close() // Nothing depends on the watcher any more.
	}
	w.running.Wait()
}
