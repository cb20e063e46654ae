//go:build integration

package blob

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/gust-stream/gust/internal/testing/s3test"
)

func TestS3(t *testing.T) {
	server := s3test.Start(t, "127.0.0.1")
	stores := 0
	empty := func(t *testing.T) Store {
		stores++
		return open(t, fmt.Sprintf("s3://gust/store/%d%s", stores, server.Query))
	}
	contract(t, empty)
	t.Run("unfinished uploads", func(t *testing.T) { testUnfinished(t, empty(t), startUpload, uploadsOf) })
	t.Run("faults", func(t *testing.T) { testFaults(t, server.URL) })
	t.Run("slow transfers", func(t *testing.T) { testSlowTransfers(t, server.URL) })

	t.Run("list of several pages", func(t *testing.T) {
		s := empty(t)
		names := make([]string, 1010)
		for i := range names {
			names[i] = fmt.Sprintf("many/%04d", i)
			put(t, s, names[i], "")
		}
		expectNames(t, s, "many/", names...)
	})

	// If any of these were mistaken for an empty store, a topology would restart from nothing.
	expectFailure := func(t *testing.T, s Store) {
		if _, err := s.Get(t.Context(), "x"); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Get gave %v", err)
		}
		if _, err := s.List(t.Context(), ""); err == nil || !strings.Contains(err.Error(), s.String()) {
			t.Errorf("List gave %v", err)
		}
	}
	t.Run("missing bucket", func(t *testing.T) { expectFailure(t, open(t, "s3://absent"+server.Query)) })
	t.Run("wrong key", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
		expectFailure(t, empty(t))
	})
	t.Run("server down", func(t *testing.T) {
		server.Kill()
		expectFailure(t, empty(t))
	})
}

// startUpload leaves an incomplete upload, as a process does when it is killed during a large Put.
func startUpload(t *testing.T, store Store, name string) {
	s := store.(*s3)
	id, err := s.client.NewMultipartUpload(t.Context(), s.bucket, s.prefix+name, minio.PutObjectOptions{})
	must(t, err)
	_, err = s.client.PutObjectPart(t.Context(), s.bucket, s.prefix+name, id, 1, strings.NewReader(name), int64(len(name)), minio.PutObjectPartOptions{})
	must(t, err)
}

func uploadsOf(t *testing.T, store Store) (names []string) {
	s := store.(*s3)
	for upload := range s.client.ListIncompleteUploads(t.Context(), s.bucket, s.prefix, true) {
		must(t, upload.Err)
		names = append(names, strings.TrimPrefix(upload.Key, s.prefix))
	}
	return names
}

// Each transfer takes twice the time-out, in steps far shorter than it.
func testSlowTransfers(t *testing.T, serverURL string) {
	const size, steps, pause = 3 << 20, 40, 100 * time.Millisecond
	proxy := s3test.StartProxy(t, serverURL)
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Body = io.NopCloser(&trickle{Reader: r.Body, step: size / steps, pause: pause})
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = io.Copy(w, &trickle{Reader: reply.Body, step: size / steps, pause: pause})
	})
	s := open(t, "s3://gust/slow"+proxy.Query+"&timeout=2s")
	put(t, s, "blob", noise(size))
	expect(t, s, "blob", noise(size))
}
