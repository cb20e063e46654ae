package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/storage/blob"
)

// A data folder may also hold a user's files, so Gust deletes only names
// that a user is unlikely to choose.
const (
	tempPrefix    = "gust-run-"
	lockName      = "gust.lock"
	workName      = "gust-work"
	copiesName    = "gust-files"
	storeName     = "store"
	preloadPrefix = "gust-preload-"
)

// A folder is the locked place where one run keeps its files.
type folder struct {
	path      string
	temporary bool
	lock      *flock.Flock
}

func openFolder(dataDir string) (_ *folder, err error) {
	f := &folder{path: dataDir, temporary: dataDir == ""}
	if f.temporary {
		sweepTemporary()
		f.path, err = os.MkdirTemp("", tempPrefix)
	} else {
		err = os.MkdirAll(dataDir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	f.lock = flock.New(filepath.Join(f.path, lockName))
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another run", f.path)
	}
	work := filepath.Join(f.path, workName)
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return nil, errors.Join(err, f.lock.Unlock())
	}
	return f, nil
}

// sweepTemporary removes the folders of killed runs. A run takes its lock before it
// makes its work folder, so a run that has the folder and no lock is dead.
func sweepTemporary() {
	works, _ := filepath.Glob(filepath.Join(os.TempDir(), tempPrefix+"*", workName))
	for _, work := range works {
		lock := flock.New(filepath.Join(filepath.Dir(work), lockName), flock.SetFlag(os.O_RDONLY))
		if locked, _ := lock.TryLock(); locked {
			_ = os.RemoveAll(filepath.Dir(work))
			_ = lock.Unlock()
		}
	}
}

// sweepPreloaded removes the preloaded state that killed workers left, except spare.
func (f *folder) sweepPreloaded(spare *Preloaded) {
	entries, _ := os.ReadDir(f.path)
	for _, e := range entries {
		if dir := filepath.Join(f.path, e.Name()); strings.HasPrefix(e.Name(), preloadPrefix) && (spare == nil || e.Name() != filepath.Base(spare.dir)) {
			_ = os.RemoveAll(dir)
		}
	}
}

func (f *folder) places(s graph.Settings, preloaded *Preloaded) (o engine.Options, err error) {
	o.WorkDir = filepath.Join(f.path, workName)
	f.sweepPreloaded(preloaded)
	copies := filepath.Join(f.path, copiesName)
	if s.CheckpointStore == "" { // The store is in this folder, so its files are read in place.
		if err := os.RemoveAll(copies); err != nil {
			return o, err
		}
	}
	store := filepath.Join(f.path, storeName)
	switch {
	case s.CheckpointStore != "":
		preloaded.install(f.path)
		o.Durable, o.Copies = true, copies
		o.Blobs, err = blob.Open(s.CheckpointStore)
	case !f.temporary:
		o.Durable = true
		o.Blobs, err = blob.Open(store)
	case s.ExactlyOnce:
		o.Blobs = blob.Scratch(store) // This store serves only for rollbacks.
	}
	return o, err
}

func (f *folder) close() error {
	doomed := filepath.Join(f.path, workName)
	if f.temporary {
		doomed = f.path
	}
	return errors.Join(os.RemoveAll(doomed), f.lock.Unlock())
}
