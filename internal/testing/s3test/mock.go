package s3test

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// StartMock serves the bucket "gust" from memory, on loopback, and returns its
// URL. It takes any keys, and has no multipart uploads.
func StartMock(t *testing.T) string {
	server := httptest.NewServer(&mock{objects: map[string]object{}})
	t.Cleanup(server.Close)
	return server.URL
}

type mock struct {
	mu      sync.Mutex
	objects map[string]object
}

type object struct {
	data   []byte
	header http.Header
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(payload(r))
	if err != nil {
		WriteError(w, http.StatusBadRequest, "IncompleteBody")
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := strings.TrimPrefix(r.URL.Path, "/gust/")
	stored, exists := m.objects[key]
	switch {
	case r.URL.Query().Has("list-type"):
		m.list(w, r.URL.Query().Get("prefix"))
	case r.Method == http.MethodPut && exists && r.Header.Get("If-None-Match") == "*":
		WriteError(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case r.Method == http.MethodPut:
		m.objects[key] = object{data: data, header: r.Header}
		w.Header().Set("ETag", `"0"`)
	case r.Method == http.MethodDelete:
		delete(m.objects, key)
		w.WriteHeader(http.StatusNoContent)
	case !exists:
		WriteError(w, http.StatusNotFound, "NoSuchKey")
	default:
		copyMetadata(w.Header(), stored.header)
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		w.Header().Set("Content-Length", strconv.Itoa(len(stored.data)))
		_, _ = w.Write(stored.data)
	}
}

func (m *mock) list(w io.Writer, prefix string) {
	type entry struct{ Key string }
	var result struct {
		XMLName  xml.Name `xml:"ListBucketResult"`
		Contents []entry
	}
	for _, key := range slices.Sorted(maps.Keys(m.objects)) {
		if strings.HasPrefix(key, prefix) {
			result.Contents = append(result.Contents, entry{key})
		}
	}
	_ = xml.NewEncoder(w).Encode(result)
}

// WriteError replies with one of S3's errors.
func WriteError(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%[1]s</Message></Error>", code)
}
