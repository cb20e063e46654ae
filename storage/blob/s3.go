package blob

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// partSize is the memory that an upload holds. S3 takes 10,000 parts, so
	// it also limits a blob to 156 GiB.
	partSize = 16 << 20
	// s3Tries is low so that a call fails soon during an outage. Callers retry at their own pace.
	s3Tries = 3
)

type s3 struct {
	client minio.Core
	bucket string
	prefix string // prefix is empty, or ends in a slash.
	// probed is set once the server is known to honour conditional writes.
	probed atomic.Bool
}

func openS3(location string) (Store, error) {
	l, err := parseS3Location(location)
	if err != nil {
		return nil, err
	}
	keys, err := newKeyCache(l.useRole)
	if err != nil {
		return nil, err
	}
	secure := l.endpoint.Scheme == "https"
	network, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	network.ResponseHeaderTimeout = 0 // The stallGuard applies the time-out instead.
	var transport http.RoundTripper = stallGuard{next: network, timeout: l.timeout}
	transport = replyCheck{next: transport}
	transport = refusalWatch{next: transport, keys: keys}
	client, err := minio.NewCore(l.endpoint.Host, &minio.Options{
		Creds:      credentials.New(keys),
		Secure:     secure,
		Transport:  transport,
		Region:     l.region,
		MaxRetries: s3Tries,
	})
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	return &s3{client: *client, bucket: l.bucket, prefix: l.prefix}, nil
}

func (s *s3) String() string {
	return strings.TrimSuffix("s3://"+s.bucket+"/"+s.prefix, "/")
}

// explain names the blob in err, and maps a missing key to fs.ErrNotExist. A
// missing bucket is not a missing blob: it must not be mistaken for an empty store.
func (s *s3) explain(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return &fs.PathError{Op: op, Path: s.String() + "/" + name, Err: err}
}

func (s *s3) Put(ctx context.Context, name string, r io.Reader) error {
	if err := check(ctx, name); err != nil {
		return err
	}
	// Most blobs are small. They need one request, where a streamed upload needs three.
	start, err := io.ReadAll(io.LimitReader(r, partSize/4))
	if err != nil {
		return err
	}
	body, size := io.Reader(bytes.NewReader(start)), int64(len(start))
	if size == partSize/4 {
		body, size = io.MultiReader(body, strictReader{r}), -1
	}
	_, err = s.client.Client.PutObject(ctx, s.bucket, s.prefix+name, body, size, minio.PutObjectOptions{PartSize: partSize})
	return s.explain("put", name, err)
}

// A strictReader wraps its reader's errors. The client treats a bare io.ErrUnexpectedEOF as the stream's end,
// and would store half a blob.
type strictReader struct{ io.Reader }

func (r strictReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = fmt.Errorf("reading the blob: %w", err)
	}
	return n, err
}

func (s *s3) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := check(ctx, name); err != nil {
		return nil, err
	}
	body, _, _, err := s.client.GetObject(ctx, s.bucket, s.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return nil, s.explain("get", name, err)
	}
	return download{ReadCloser: body, store: s, name: name}, nil
}

// A download names its blob in the errors of its reads.
type download struct {
	io.ReadCloser
	store *s3
	name  string
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = d.store.explain("get", d.name, err)
	}
	return n, err
}

func (s *s3) List(ctx context.Context, prefix string) ([]string, error) {
	if err := checkPrefix(ctx, prefix); err != nil {
		return nil, err
	}
	var names []string
	options := minio.ListObjectsOptions{Prefix: s.prefix + prefix, Recursive: true}
	for object := range s.client.ListObjectsIter(ctx, s.bucket, options) {
		if object.Err != nil {
			return nil, s.explain("list", prefix, object.Err)
		}
		isFolderMarker := strings.HasSuffix(object.Key, "/") // Web consoles create these.
		if !isFolderMarker && path.Base(object.Key) != probeName {
			names = append(names, strings.TrimPrefix(object.Key, s.prefix))
		}
	}
	if err := ctx.Err(); err != nil { // An ended context stops the listing early, without an error.
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

func (s *s3) Delete(ctx context.Context, name string) error {
	if err := check(ctx, name); err != nil {
		return err
	}
	return s.explain("delete", name, s.client.RemoveObject(ctx, s.bucket, s.prefix+name, minio.RemoveObjectOptions{}))
}
