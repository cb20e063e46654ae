// Package blob stores named, immutable byte streams in a folder, in S3 or in
// memory. Checkpoints, dead letters and uploaded code live here.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// A Store holds blobs, and is safe for use by many goroutines and processes.
//
// A name is a path with forward slashes, no element of which is empty or
// starts with a dot. No blob's name may be the folder of another's.
type Store interface {
	// Put stores all of r under name, replacing any blob there. Readers see
	// the whole blob or none of it, and it is durable when Put returns. After
	// an error other than r's own, the blob may have been stored anyway.
	Put(ctx context.Context, name string, r io.Reader) error

	// Create is Put for a small blob that must not exist yet. At most one of
	// many callers succeeds; the others' errors match [fs.ErrExist]. If the store
	// cannot promise that, the error matches [errors.ErrUnsupported].
	Create(ctx context.Context, name string, r io.Reader) error

	// Get opens a blob. If there is none, the error matches [fs.ErrNotExist].
	Get(ctx context.Context, name string) (io.ReadCloser, error)

	// List returns the names that start with prefix, in order.
	List(ctx context.Context, prefix string) ([]string, error)

	// Delete removes a blob, if it exists.
	Delete(ctx context.Context, name string) error

	// String returns the store's location, for messages.
	String() string
}

// Open returns the store at location: a folder, which is created if need be,
// or s3://BUCKET/PREFIX with these optional parameters:
//
//   - endpoint: the server's URL. The default is AWS_ENDPOINT_URL_S3, then
//     AWS_ENDPOINT_URL, then Amazon's.
//   - region: the default is AWS_REGION.
//   - credentials=role: take the keys from a web identity, the container's role
//     or the instance's role. Without it they come from AWS's environment
//     variables or profile files, and no metadata service is asked.
//   - timeout: how long a request may make no progress. The default is 20s.
func Open(location string) (Store, error) {
	scheme, _, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return nil, errors.New("the blob store's location is empty")
	case !isURL:
		return openFolder(location)
	case strings.EqualFold(scheme, "s3"):
		return openS3(location)
	}
	return nil, fmt.Errorf("a blob store is a folder or s3://BUCKET/PREFIX, not %s://", scheme)
}

// ReadAll returns a whole blob.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, error) {
	r, err := s.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	return io.ReadAll(r)
}

// check refuses a call whose context has ended or whose name is not valid.
func check(ctx context.Context, name string) error {
	if !fs.ValidPath(name) || strings.Contains("/"+name, "/.") || strings.ContainsAny(name, "\\\x00") {
		return fmt.Errorf("blob name %q: %w", name, fs.ErrInvalid)
	}
	return ctx.Err()
}

// checkPrefix is check for the start of a name.
func checkPrefix(ctx context.Context, prefix string) error {
	err := check(ctx, prefix+"x")
	if errors.Is(err, fs.ErrInvalid) {
		return fmt.Errorf("blob prefix %q: %w", prefix, fs.ErrInvalid)
	}
	return err
}
