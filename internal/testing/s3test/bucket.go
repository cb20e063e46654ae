package s3test

import (
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
)

const (
	// uploads is the folder of unfinished objects and parts. Listings leave it out.
	uploads = ".partial"
	// pageSize is the most keys that S3 lists in one reply.
	pageSize = 1000
)

// A bucket answers the requests of S3 that a blob store makes, from a folder. It syncs nothing.
type bucket struct {
	root *os.Root
	// metadata maps each key to the header of the request that wrote it.
	metadata sync.Map
}

func (b *bucket) serve(w http.ResponseWriter, r *http.Request, key string, body io.Reader) {
	query := r.URL.Query()
	upload := path.Join(uploads, query.Get("uploadId"))
	w.Header().Set("ETag", `"0"`)
	var err error
	switch {
	case query.Has("list-type"):
		err = b.list(w, query.Get("prefix"), query.Get("continuation-token"))
	case r.Method == http.MethodPost && query.Has("uploads"):
		_, err = fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%s</UploadId></InitiateMultipartUploadResult>", rand.Text())
	case r.Method == http.MethodPut && query.Has("uploadId"):
		err = b.write(path.Join(upload, query.Get("partNumber")), body, b.root.Rename)
	case r.Method == http.MethodPost && query.Has("uploadId"):
		err = b.complete(w, key, upload, body)
	case r.Method == http.MethodDelete && query.Has("uploadId"):
		err = b.root.RemoveAll(upload)
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodDelete:
		_ = b.root.Remove(key) // In S3, deleting a missing key is no error.
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodPut:
		err = b.put(key, r.Header, body)
	case key != "" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		err = b.get(w, r, key)
	default:
		WriteError(w, http.StatusNotImplemented, "NotImplemented")
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		WriteError(w, http.StatusNotFound, "NoSuchKey")
	case errors.Is(err, fs.ErrExist):
		WriteError(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case err != nil:
		WriteError(w, http.StatusInternalServerError, "InternalError")
	}
}

func (b *bucket) put(key string, header http.Header, body io.Reader) error {
	publish := b.root.Rename
	if header.Get("If-None-Match") == "*" {
		publish = b.root.Link // A link fails if the name is taken.
	}
	err := b.write(key, body, publish)
	if err == nil {
		b.metadata.Store(key, header)
	}
	return err
}

// write stores a file aside, and then gives it its name in one step.
func (b *bucket) write(name string, body io.Reader, publish func(from, to string) error) error {
	if err := errors.Join(b.root.MkdirAll(uploads, 0o700), b.root.MkdirAll(path.Dir(name), 0o700)); err != nil {
		return err
	}
	aside := path.Join(uploads, rand.Text())
	file, err := b.root.Create(aside)
	if err != nil {
		return err
	}
	defer func() { _ = b.root.Remove(aside) }()
	_, err = io.Copy(file, body)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return publish(aside, name)
}

// complete joins the parts of an upload.
func (b *bucket) complete(w io.Writer, key, upload string, body io.Reader) error {
	var request struct{ Part []struct{ PartNumber string } }
	if err := xml.NewDecoder(body).Decode(&request); err != nil {
		return err
	}
	var parts []io.Reader
	for _, part := range request.Part {
		file, err := b.root.Open(path.Join(upload, part.PartNumber))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		parts = append(parts, file)
	}
	if err := errors.Join(b.write(key, io.MultiReader(parts...), b.root.Rename), b.root.RemoveAll(upload)); err != nil {
		return err
	}
	_, err := io.WriteString(w, `<CompleteMultipartUploadResult><Bucket>gust</Bucket><ETag>"0"</ETag></CompleteMultipartUploadResult>`)
	return err
}

func (b *bucket) get(w http.ResponseWriter, r *http.Request, key string) error {
	file, err := b.root.Open(key)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if header, found := b.metadata.Load(key); found {
		copyMetadata(w.Header(), header.(http.Header))
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", info.ModTime(), file)
	return nil
}

func copyMetadata(to, from http.Header) {
	for name, values := range from {
		if strings.HasPrefix(name, "X-Amz-Meta-") {
			to[name] = values
		}
	}
}

// list writes one page of the keys that have a prefix and come after a key.
func (b *bucket) list(w io.Writer, prefix, after string) error {
	var keys []string
	err := fs.WalkDir(b.root.FS(), path.Dir(prefix), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == uploads || errors.Is(err, fs.ErrNotExist):
			return fs.SkipDir
		case err == nil && !entry.IsDir() && strings.HasPrefix(name, prefix) && name > after:
			keys = append(keys, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	slices.Sort(keys)
	type entry struct{ Key string }
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		IsTruncated           bool
		NextContinuationToken string `xml:",omitempty"`
		Contents              []entry
	}
	if len(keys) > pageSize {
		keys, page.IsTruncated, page.NextContinuationToken = keys[:pageSize], true, keys[pageSize-1]
	}
	for _, key := range keys {
		page.Contents = append(page.Contents, entry{key})
	}
	return xml.NewEncoder(w).Encode(page)
}
