package blob

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"
)

const (
	// writerHeader holds a random text that identifies the call of Create that wrote a blob. The content cannot
	// identify it, since two callers may write the same bytes.
	writerHeader = "X-Amz-Meta-Gust-Writer"
	// probeName is the blob on which conditional writes are tested. No caller's
	// name can reach it. It is never deleted, so that probes cannot disturb each other.
	probeName    = ".probe"
	probeContent = "gust-probe 1\n"
	// conflictTries is how often a conditional write is sent while S3 reports a concurrent one.
	conflictTries = 8
)

func (s *s3) Create(ctx context.Context, name string, r io.Reader) error {
	if err := check(ctx, name); err != nil {
		return err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	if err := s.probe(ctx); err != nil {
		return err
	}
	writer := rand.Text()
	err = s.putIfAbsent(ctx, name, data, writer)
	if !isPreconditionFailed(err) {
		return s.explain("create", name, err)
	}
	// The blob may be this call's own, from a try whose reply was lost.
	body, _, header, err := s.client.GetObject(ctx, s.bucket, s.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return s.explain("create", name, fmt.Errorf("the write was refused as a duplicate, but the blob cannot be read: %w", err))
	}
	_ = body.Close()
	if header.Get(writerHeader) != writer {
		return s.explain("create", name, fs.ErrExist)
	}
	return nil
}

// putIfAbsent retries after a 409, which means that a concurrent write has left the outcome undecided.
func (s *s3) putIfAbsent(ctx context.Context, name string, data []byte, writer string) error {
	options := minio.PutObjectOptions{DisableMultipart: true, UserMetadata: map[string]string{writerHeader: writer}}
	options.SetMatchETagExcept("*")
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 50 * time.Millisecond
	for try := 1; ; try++ {
		_, err := s.client.Client.PutObject(ctx, s.bucket, s.prefix+name, bytes.NewReader(data), int64(len(data)), options)
		if minio.ToErrorResponse(err).StatusCode != http.StatusConflict || try == conflictTries {
			return err
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func isPreconditionFailed(err error) bool {
	return minio.ToErrorResponse(err).Code == minio.PreconditionFailed
}

// probe checks, once, that the server refuses to create a blob that exists.
// Some servers ignore the condition, and would let every concurrent Create succeed.
func (s *s3) probe(ctx context.Context) error {
	if s.probed.Load() {
		return nil
	}
	for range 2 {
		err := s.putIfAbsent(ctx, probeName, []byte(probeContent), "probe")
		if isPreconditionFailed(err) {
			s.probed.Store(true)
			return nil
		}
		if minio.ToErrorResponse(err).StatusCode == http.StatusNotImplemented {
			break
		}
		if err != nil {
			return s.explain("create", probeName, err)
		}
	}
	return fmt.Errorf("%w: the S3 server of %s does not honour If-None-Match, so two runs could overwrite each other's checkpoints; "+
		"use a server with conditional writes (and no proxy that removes the header), or a folder", errors.ErrUnsupported, s)
}
