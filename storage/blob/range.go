package blob

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// A RangeReader is a [Store] that can read a part of a blob without the rest.
type RangeReader interface {
	// ReadAt behaves like the function [ReadAt].
	ReadAt(ctx context.Context, name string, p []byte, offset int64) error
}

// ReadAt fills p with a blob's bytes from offset on. The error is [io.EOF] itself if the blob
// ends too soon. It reads only those bytes if the store is a [RangeReader], or if the store's
// Get returns an [io.ReaderAt]. One of the two holds for every store of this package.
func ReadAt(ctx context.Context, s Store, name string, p []byte, offset int64) error {
	if ranges, ok := s.(RangeReader); ok {
		return ranges.ReadAt(ctx, name, p, offset)
	}
	r, err := s.Get(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if file, ok := r.(io.ReaderAt); ok {
		return fill(p, io.NewSectionReader(file, offset, int64(len(p))))
	}
	if _, err := io.CopyN(io.Discard, r, offset); err != nil {
		return err
	}
	return fill(p, r)
}

// fill differs from io.ReadFull in that a blob's end does not look like a connection that was cut.
func fill(p []byte, r io.Reader) error {
	for len(p) > 0 {
		n, err := r.Read(p)
		p = p[n:]
		if err != nil && len(p) > 0 {
			return err
		}
	}
	return nil
}

func (s *s3) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	if err := check(ctx, name); err != nil || len(p) == 0 {
		return err
	}
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
		return s.explain("get", name, err)
	}
	body, _, header, err := s.client.GetObject(ctx, s.bucket, s.prefix+name, options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return io.EOF
	}
	if err != nil {
		return s.explain("get", name, err)
	}
	defer func() { _ = body.Close() }()
	if offset > 0 && header.Get("Content-Range") == "" {
		return s.explain("get", name, errors.New("the server ignores the Range header"))
	}
	return fill(p, download{ReadCloser: body, store: s, name: name})
}
