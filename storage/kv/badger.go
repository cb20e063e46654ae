package kv

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/kv/internal/lsm"
)

// badgerStore keeps keys and small values in a tree of Badger's tables, and large
// values in segments beside it.
type badgerStore struct {
	tree     *lsm.Tree
	segments *segments
	// unlink removes the files' names. Only its first call does anything.
	unlink func()

	// writing is held by Write, Load and Close, and guards the fields below.
	writing sync.Mutex
	closed  bool
	sweeper sweeper
}

// OpenBadger returns an empty store that keeps its files in dir, and removes those that
// an earlier store left there.
//
// If the disk is full, Write and Load return an error that wraps the system's. Reads and
// Close need no free space, and writing works again as soon as there is some.
func OpenBadger(dir string) (Store, error) {
	// Badger allocates 3 MiB for each table's index, so smaller tables would keep the garbage collector busy.
	return openBadgerWith(dir, lsm.Sizes{Memtable: 4 << 20, Table: 4 << 20, FreshRuns: 4})
}

func openBadgerWith(dir string, sizes lsm.Sizes) (Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	tables := filepath.Join(dir, "badger")
	s := &badgerStore{tree: lsm.New(tables, sizes), segments: &segments{dir: filepath.Join(dir, "values")}}
	s.unlink = sync.OnceFunc(func() {
		_ = os.RemoveAll(tables)
		_ = os.RemoveAll(s.segments.dir)
	})
	if err := errors.Join(os.RemoveAll(tables), s.segments.clear(), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, disk.Explain(err)
	}
	return s, nil
}

func (s *badgerStore) Get(key []byte) ([]byte, bool, error) {
	for {
		e, found, err := s.tree.Get(key)
		if !found || !e.Live(time.Now().Unix()) {
			return nil, false, err
		}
		if e.Tag != inSegment {
			return e.Value, true, nil
		}
		if value, err := s.segments.read(decodeLocation(e.Value), nil); !errors.Is(err, errMoved) {
			return value, err == nil, err
		}
	}
}

func (s *badgerStore) Scan(from, to []byte, visit func(key, value []byte) bool) error {
	var value []byte
	var failure error
	now := time.Now().Unix()
	err := s.tree.Walk(from, to, func(key []byte, e lsm.Entry) bool {
		if !e.Live(now) {
			return true
		}
		if e.Tag != inSegment {
			// Tables are mapped read-only, so a visitor that wrote to one would end the process.
			value = append(value[:0], e.Value...)
			return visit(key, value)
		}
		found := true
		value, failure = s.segments.read(decodeLocation(e.Value), value)
		if errors.Is(failure, errMoved) {
			value, found, failure = s.Get(key)
		}
		return failure == nil && (!found || visit(key, value))
	})
	return errors.Join(failure, err)
}

func (s *badgerStore) Write(records []Record) error {
	if err := validate(records); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.closed {
		return errClosed
	}
	for _, r := range records {
		if err := s.put(r, s.tree.Put); err != nil {
			return disk.Explain(err)
		}
	}
	if s.sweeper.paused {
		return nil
	}
	s.sweeper.earn(records, len(s.segments.files) > 0)
	return disk.Explain(s.sweep())
}

// put passes a record's entry to add, after writing its value to a segment if that is large.
func (s *badgerStore) put(r Record, add func(key []byte, e lsm.Entry) error) error {
	if r.Deleted || r.Expires < 0 {
		return add(r.Key, lsm.Entry{Deleted: true})
	}
	value, tag, err := s.segments.place(&s.segments.writer, r.Value)
	if err != nil {
		return err
	}
	return add(r.Key, lsm.Entry{Value: value, Expires: r.Expires, Tag: tag})
}

func (s *badgerStore) Load(fill func(add func(Record) error) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	switch {
	case s.closed:
		return errClosed
	case !s.tree.Empty():
		return errNotEmpty
	}
	err := s.tree.Load(func(add func([]byte, lsm.Entry) error) error {
		return fill(loadFilter(time.Now().Unix(), func(r Record) error { return s.put(r, add) }))
	})
	if err != nil {
		return errors.Join(disk.Explain(err), s.segments.clear())
	}
	return nil
}

func (s *badgerStore) Close() error {
	// Unlink first, or a scan that hangs would keep the files on disk, even after a scrub. Open files stay readable.
	s.unlink()
	// The tree is closed without the lock, since it waits for scans, whose visitors may write.
	err := s.tree.Close()
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.closed {
		return nil // The folder may belong to another store by now.
	}
	s.closed = true
	return errors.Join(err, s.segments.clear())
}
