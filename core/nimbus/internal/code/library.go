package code

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/storage/blob"
)

const (
	prefix       = "code/"
	chunkSize    = 256 << 10
	maxDownloads = 2048
)

// The ways in which code is lost.
const (
	Missing = "missing"
	Damaged = "damaged"
)

// A Loss is the error for code that is missing or damaged, although the blob store is reachable.
type Loss struct{ SHA256, How string }

func (l *Loss) Error() string {
	return fmt.Sprintf("%s%s is %s in the blob store", prefix, l.SHA256, l.How)
}

// A Library keeps code in the blob store, by checksum. It is safe for concurrent use.
type Library struct {
	store blob.Store

	mu        sync.Mutex
	downloads map[string]*download // downloads holds the open downloads, except those that Read is using.
}

type download struct {
	io.ReadCloser
	want string
	sum  hash.Hash
	used time.Time
}

// NewLibrary returns the library in a store.
func NewLibrary(store blob.Store) *Library {
	return &Library{store: store, downloads: map[string]*download{}}
}

// Put stores a file. It writes over a copy that is there, which may be damaged.
func (l *Library) Put(ctx context.Context, file io.ReaderAt) (protocol.Code, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return protocol.Code{}, err
	}
	code := protocol.Code{SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size}
	return code, l.store.Put(ctx, prefix+code.SHA256, io.NewSectionReader(file, 0, size))
}

// Has reports whether code is stored.
func (l *Library) Has(ctx context.Context, code protocol.Code) (bool, error) {
	names, err := l.store.List(ctx, prefix+code.SHA256)
	return len(names) > 0, err
}

// Keep deletes all code whose checksum is not in used, and returns the used checksums that are stored.
// The store may be a folder with other uses, so a file whose name is not a checksum stays.
func (l *Library) Keep(ctx context.Context, used map[string]bool) (stored map[string]bool, err error) {
	names, err := l.store.List(ctx, prefix)
	stored = map[string]bool{}
	for _, name := range names {
		if sum := strings.TrimPrefix(name, prefix); used[sum] {
			stored[sum] = true
		} else if isChecksum(sum) {
			err = errors.Join(err, l.store.Delete(ctx, name))
		}
	}
	return stored, err
}

func isChecksum(text string) bool {
	sum, err := hex.DecodeString(text)
	return err == nil && len(sum) == sha256.Size
}

// Open starts a download, and returns its handle.
func (l *Library) Open(code protocol.Code, now time.Time) (string, error) {
	if !isChecksum(code.SHA256) {
		return "", protocol.Invalid.Errorf("%.100q is not a SHA-256 checksum", code.SHA256)
	}
	r, err := l.store.Get(context.Background(), prefix+code.SHA256) // The download outlives this call.
	if errors.Is(err, fs.ErrNotExist) {
		err = &Loss{code.SHA256, Missing}
	}
	if err != nil {
		return "", err
	}
	return l.serve(r, code.SHA256, now)
}

// Serve starts a download of something other than code, which has its own checks.
func (l *Library) Serve(r io.ReadCloser, now time.Time) (string, error) { return l.serve(r, "", now) }

func (l *Library) serve(r io.ReadCloser, checksum string, now time.Time) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.downloads) >= maxDownloads {
		return "", errors.Join(protocol.Busy.Errorf("%d downloads are under way; try again", maxDownloads), r.Close())
	}
	handle := rand.Text()
	l.downloads[handle] = &download{r, checksum, sha256.New(), now}
	return handle, nil
}

// Read returns a download's next bytes. At the end it returns no bytes, and an error if the checksum is wrong.
func (l *Library) Read(handle string, now time.Time) ([]byte, error) {
	l.mu.Lock()
	d := l.downloads[handle]
	delete(l.downloads, handle)
	l.mu.Unlock()
	if d == nil {
		return nil, protocol.Invalid.Errorf("the download has expired")
	}
	chunk := bytes.NewBuffer(make([]byte, 0, chunkSize+bytes.MinRead))
	n, err := chunk.ReadFrom(io.LimitReader(d, chunkSize))
	if err != nil || n == 0 {
		if err == nil && d.want != "" && hex.EncodeToString(d.sum.Sum(nil)) != d.want {
			err = &Loss{d.want, Damaged}
		}
		return nil, errors.Join(err, d.Close())
	}
	d.sum.Write(chunk.Bytes())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.downloads[handle], d.used = d, now
	return chunk.Bytes(), nil
}

// Expire ends the downloads that were last read before a time.
func (l *Library) Expire(before time.Time) {
	l.end(func(d *download) bool { return d.used.Before(before) })
}

// Close ends all downloads.
func (l *Library) Close() { l.end(func(*download) bool { return true }) }

func (l *Library) end(which func(*download) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for handle, d := range l.downloads {
		if which(d) {
			_ = d.Close()
			delete(l.downloads, handle)
		}
	}
}
