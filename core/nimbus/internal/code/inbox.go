// Package code carries programs and archives: from a client's upload, through the
// blob store, to a Supervisor's download.
package code

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// An inbox holds at most maxUploads uploads, and sizeInLimit times the size limit of one upload.
// Beyond either limit, the least recently used upload is evicted.
const (
	maxUploads  = 1024
	sizeInLimit = 4
)

// An Inbox holds uploads in a folder. A location is only ever a key into its
// map, so a client cannot name any other file. It is safe for concurrent use.
type Inbox struct {
	dir   string
	limit int64

	mu      sync.Mutex
	uploads map[string]*upload
	size    int64
}

type upload struct {
	path     string
	key      string // key is the name that a client has given the upload, if any.
	size     int64
	finished bool
	used     time.Time
	stored   *Stored // stored is set once the file has moved to the library.
	pinned   bool    // pinned says that the library must keep the code for as long as this upload lasts.
}

// Stored is an upload that has passed its checks, and is in the library.
type Stored struct {
	Code     protocol.Code
	Kind     string // Kind is the kind of code that the upload was checked as.
	Platform string // Platform is set for a program.
}

// OpenInbox empties dir, for uploads of at most limit bytes.
func OpenInbox(dir string, limit int64) (*Inbox, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return &Inbox{dir: dir, limit: limit, uploads: map[string]*upload{}}, os.MkdirAll(dir, 0o700)
}

// Begin returns the location of a new, empty upload.
func (b *Inbox) Begin(now time.Time) (string, error) { return b.BeginNamed("", now) }

// BeginNamed is Begin for an upload that [Inbox.Locate] finds by a key.
func (b *Inbox) BeginNamed(key string, now time.Time) (string, error) {
	location := "upload-" + rand.Text()
	u := &upload{path: filepath.Join(b.dir, location), key: key, used: now}
	if err := os.WriteFile(u.path, nil, 0o600); err != nil {
		return "", err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.uploads[location] = u
	b.makeRoom(location)
	return location, nil
}

// Append adds to an upload. After a failure the upload is removed, so that a partial
// file cannot be mistaken for a complete one.
func (b *Inbox) Append(location string, chunk []byte, now time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	u, err := b.find(location, false, now)
	if err != nil {
		return err
	}
	u.size += int64(len(chunk))
	b.size += int64(len(chunk))
	if u.size > b.limit {
		err = protocol.Invalid.Errorf("the upload is over the limit of %d bytes, which nimbus.upload.max.mb sets", b.limit)
	} else {
		b.makeRoom(location)
		err = appendTo(u.path, chunk)
	}
	if err != nil {
		b.remove(location)
	}
	return err
}

func appendTo(path string, chunk []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(chunk)
	return errors.Join(err, file.Close())
}

// Finish ends an upload, which can then be opened.
func (b *Inbox) Finish(location string, now time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	u, err := b.find(location, false, now)
	if err == nil {
		u.finished = true
	}
	return err
}

// Locate returns the location of a finished upload with this key, or "". That counts as a use.
func (b *Inbox) Locate(key string, now time.Time) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	for location, u := range b.uploads {
		if key != "" && u.key == key && u.finished {
			u.used = now
			return location
		}
	}
	return ""
}

// Open returns a finished upload.
func (b *Inbox) Open(location string, now time.Time) (*os.File, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	u, err := b.find(location, true, now)
	if err != nil {
		return nil, err
	}
	if u.stored != nil {
		return nil, protocol.Invalid.Errorf("the upload %s has been submitted as a topology's %s: upload the file again", location, u.stored.Kind)
	}
	return os.Open(u.path)
}

// Moved removes an upload's file, which the library now has. Its location stays valid for
// [Inbox.Stored]. A pinned upload is listed by [Inbox.Pinned], and still counts against the size limit.
func (b *Inbox) Moved(location string, stored Stored, pin bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	u := b.uploads[location]
	if u == nil {
		return
	}
	_ = os.Remove(u.path) // If this fails, the next start removes the file.
	u.stored, u.pinned = &stored, u.pinned || pin
	b.size -= u.size
	u.size = 0
	if u.pinned {
		u.size = stored.Code.Size
	}
	b.size += u.size
}

// Stored returns what became of an upload that has moved to the library.
func (b *Inbox) Stored(location string) (stored Stored, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if u := b.uploads[location]; u != nil && u.stored != nil {
		return *u.stored, true
	}
	return Stored{}, false
}

// Pinned returns the checksums of the code that must be kept for another submission.
func (b *Inbox) Pinned() (checksums []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, u := range b.uploads {
		if u.pinned {
			checksums = append(checksums, u.stored.Code.SHA256)
		}
	}
	return checksums
}

// Remove removes an upload, if it is there.
func (b *Inbox) Remove(location string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.uploads[location] != nil {
		b.remove(location)
	}
}

// Expire removes the uploads that were last used before a time.
func (b *Inbox) Expire(before time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for location, u := range b.uploads {
		if u.used.Before(before) {
			b.remove(location)
		}
	}
}

func (b *Inbox) find(location string, finished bool, now time.Time) (*upload, error) {
	switch u := b.uploads[location]; {
	case u == nil:
		return nil, protocol.Invalid.Errorf("%.200q is not a location that beginFileUpload gave, or it has expired: upload the file again", location)
	case u.finished && !finished:
		return nil, protocol.Invalid.Errorf("the upload %s is already finished", location)
	case !u.finished && finished:
		return nil, protocol.Invalid.Errorf("the upload %s is not finished: call finishFileUpload first", location)
	default:
		u.used = now
		return u, nil
	}
}

func (b *Inbox) makeRoom(keep string) {
	for len(b.uploads) > maxUploads || b.size > sizeInLimit*b.limit {
		oldest := ""
		for location, u := range b.uploads {
			if location != keep && (oldest == "" || u.used.Before(b.uploads[oldest].used)) {
				oldest = location
			}
		}
		b.remove(oldest)
	}
}

func (b *Inbox) remove(location string) {
	u := b.uploads[location]
	delete(b.uploads, location)
	b.size -= u.size
	_ = os.Remove(u.path) // If this fails, the next start removes the file.
}
