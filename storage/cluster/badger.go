package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/gofrs/flock"

	"github.com/gust-stream/gust/internal/disk"
)

// embedded keeps the records in Badger.
//
// Badger writes through memory maps, where a full disk is a SIGBUS and not an error. So
// it is never allowed to write in the background:
//
//   - A commit only appends to two logs, whose space is allocated first.
//   - There are no background compactions, and Badger is reopened before either log is
//     full. So it creates files only while it opens and closes, right after a check of
//     the free space.
//
// That check leaves one risk: a disk that loses all its headroom in the milliseconds of
// an open or a close still ends the process. No commit is lost then, as after any kill.
type embedded struct {
	dir  string
	lock *flock.Flock
	db   *badger.DB // db is nil if the database could not be opened again.
	logs logs
}

// Open returns the embedded store in dir, which it creates if need be and locks.
// Its calls must come one at a time.
//
// On a full disk, Open and Commit return an error that wraps the system's, and change
// nothing. Committing no changes tells whether there is room again.
func Open(dir string) (Store, error) {
	e := &embedded{dir: dir, lock: flock.New(filepath.Join(dir, "LOCK"))}
	if err := e.start(); err != nil {
		return nil, fmt.Errorf("opening the cluster's state in %s: %w", dir, disk.Explain(err))
	}
	return e, nil
}

func (e *embedded) start() error {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return err
	}
	if locked, err := e.lock.TryLock(); !locked {
		return cmp.Or(err, errors.New("another process is using it"))
	}
	err := e.open()
	if err == nil {
		err = e.reopen() // This compacts what a killed process has left.
	}
	if err != nil {
		return errors.Join(err, e.Close())
	}
	return nil
}

// open starts Badger, which begins two new logs.
func (e *embedded) open() error {
	if err := cmp.Or(removeEmptyFiles(e.dir), checkRoomForTables(e.dir)); err != nil {
		return err
	}
	// Records are few, so memory is small. Nearly all go to the value log, where
	// their size does not count against a transaction's limit.
	db, err := badger.Open(badger.DefaultOptions(e.dir).WithSyncWrites(true).WithLogger(nil).WithBypassLockGuard(true).
		WithMemTableSize(2 * keyLogLimit).WithNumMemtables(2).WithNumCompactors(0).WithCompactL0OnClose(true).
		WithCompression(options.None).WithBlockCacheSize(0).WithMetricsEnabled(false).
		WithValueThreshold(64).WithValueLogFileSize(2 * valueLogLimit).WithVerifyValueChecksum(true).
		WithChecksumVerificationMode(options.OnBlockRead))
	if err != nil {
		return cmp.Or(checkRoomForTables(e.dir), err) // Badger's errors do not wrap their causes.
	}
	e.db, e.logs = db, logs{dir: e.dir}
	return nil
}

// closeDB closes Badger, which flushes its memtable and compacts. If there is no room for that, it stays open.
func (e *embedded) closeDB() error {
	if e.db == nil {
		return nil
	}
	if err := checkRoomForTables(e.dir); err != nil {
		return err
	}
	db := e.db
	e.db = nil
	if err := db.Close(); err != nil {
		return cmp.Or(checkRoomForTables(e.dir), err)
	}
	return nil
}

// reopen moves on to new logs, and frees the space of the records that have been replaced.
func (e *embedded) reopen() error {
	if err := e.closeDB(); err != nil {
		return err
	}
	if err := e.open(); err != nil {
		return err
	}
	records, err := e.Load(context.Background())
	if err != nil {
		return err
	}
	e.collect(records)
	return nil
}

// collect frees old value logs, which rewrites each record at most once. If the disk has no room for that, it
// does nothing until the next reopening.
func (e *embedded) collect(records map[string][]byte) {
	if e.logs.reserve(records) != nil {
		return
	}
	collected := false
	for e.db.RunValueLogGC(0.5) == nil { // The call fails when there is nothing more to collect.
		collected = true
	}
	if !collected {
		// Nothing was written, so reset the counts. Otherwise large records would make every commit reopen Badger.
		e.logs = logs{dir: e.dir}
	}
}

func (e *embedded) Load(ctx context.Context) (map[string][]byte, error) {
	if e.db == nil {
		if err := e.open(); err != nil {
			return nil, err
		}
	}
	records := map[string][]byte{}
	return records, e.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			item := it.Item()
			value, err := item.ValueCopy([]byte{})
			if err == nil && len(value) == 0 && item.ValueSize() > 0 { // Badger only logs this error.
				err = errors.New("its value log is missing or damaged")
			}
			if err != nil {
				return fmt.Errorf("the record %q: %w", item.Key(), err)
			}
			records[string(item.Key())] = value
		}
		return ctx.Err()
	})
}

func (e *embedded) Commit(ctx context.Context, changes map[string][]byte) error {
	if e.db == nil || e.logs.full(changes) {
		if err := e.reopen(); err != nil {
			return err
		}
	}
	if err := e.logs.reserve(changes); err != nil {
		return err
	}
	return e.db.Update(func(txn *badger.Txn) (err error) {
		for name, value := range changes {
			if value == nil {
				err = txn.Delete([]byte(name))
			} else {
				err = txn.Set([]byte(name), value)
			}
			if err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (e *embedded) Held() error { return nil }

// Close abandons Badger on a full disk. That is safe: every commit is synced, and Badger
// writes nothing by itself. Its memory is then freed only when the process ends.
func (e *embedded) Close() error {
	err := e.closeDB()
	if disk.Full(err) {
		err = nil
	}
	return errors.Join(err, e.lock.Unlock())
}
