package blob

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// RemoveUnfinished deletes the remains of writes that never finished: files in a folder's .partial/, and S3's
// incomplete uploads. It deletes those for whose blob name shouldRemove returns true. A write that is still
// running then fails. Files from a release that did not record the name are always deleted.
func RemoveUnfinished(ctx context.Context, store Store, shouldRemove func(name string) bool) error {
	switch s := store.(type) {
	case *folder:
		return s.removeUnfinished(shouldRemove)
	case *s3:
		return s.removeUnfinished(ctx, shouldRemove)
	}
	return nil
}

// A partial file is named by its blob's name, escaped and cut to fit, then this mark and a number.
const (
	partialMark    = "#"
	maxPartialName = 200
)

func partialPattern(name string) string {
	escaped := url.QueryEscape(name)
	return escaped[:min(len(escaped), maxPartialName)] + partialMark
}

func (f *folder) removeUnfinished(shouldRemove func(name string) bool) error {
	partials, err := os.ReadDir(f.path(partialDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, p := range partials {
		escaped, _, named := strings.Cut(p.Name(), partialMark)
		if name, _ := url.QueryUnescape(escaped); named && !shouldRemove(name) {
			continue
		}
		if err := os.Remove(filepath.Join(f.path(partialDir), p.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (s *s3) removeUnfinished(ctx context.Context, shouldRemove func(name string) bool) error {
	const pageSize = 1000
	for afterKey, afterID := "", ""; ; {
		page, err := s.client.ListMultipartUploads(ctx, s.bucket, s.prefix, afterKey, afterID, "", pageSize)
		if err != nil {
			return s.explain("list the uploads in", "", err)
		}
		for _, upload := range page.Uploads {
			if name, ours := strings.CutPrefix(upload.Key, s.prefix); ours && shouldRemove(name) {
				if err := s.client.AbortMultipartUpload(ctx, s.bucket, upload.Key, upload.UploadID); err != nil {
					return s.explain("abort the upload of", name, err)
				}
			}
		}
		if !page.IsTruncated || page.NextKeyMarker == afterKey && page.NextUploadIDMarker == afterID {
			return nil
		}
		afterKey, afterID = page.NextKeyMarker, page.NextUploadIDMarker
	}
}
