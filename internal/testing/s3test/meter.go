package s3test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Meter serves the bucket "gust" from a folder, on loopback, and counts each
// request. It takes any keys, and tells its clients apart by their access key.
// The folder is laid out as a blob store's, so it can also be opened as one.
type Meter struct {
	// Location names the bucket as a blob store.
	Location string

	server *httptest.Server
	bucket *bucket
	delay  time.Duration

	mu       sync.Mutex
	requests []*counted
	// writers maps each key to the client that last wrote it.
	writers map[string]string
}

// A Request is one that a [Meter] has served, or is serving.
type Request struct {
	Client, Method string
	// Key is empty for a listing.
	Key string
	// Writer is the client that last wrote the key, if the Meter saw that.
	Writer string
	// Read is the size of the reply's body, and Written is that of the request's.
	Read, Written int64
}

type counted struct {
	Request
	read, written atomic.Int64
}

// StartMeter serves a folder that exists, and adds a delay to each request.
func StartMeter(dir string, delay time.Duration) (*Meter, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	m := &Meter{bucket: &bucket{root: root}, delay: delay, writers: map[string]string{}}
	m.server = httptest.NewServer(http.HandlerFunc(m.serve))
	m.Location = "s3://gust?region=us-east-1&endpoint=" + m.server.URL
	return m, nil
}

// Close waits for the requests that are under way, and stops the server.
func (m *Meter) Close() {
	m.server.Close()
	_ = m.bucket.root.Close() // Nothing is written through the folder's own descriptor.
}

// Take returns the requests that have begun since the last call, with their bytes so far.
func (m *Meter) Take() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests := make([]Request, len(m.requests))
	for i, c := range m.requests {
		requests[i] = c.Request
		requests[i].Read, requests[i].Written = c.read.Load(), c.written.Load()
	}
	m.requests = nil
	return requests
}

func (m *Meter) serve(w http.ResponseWriter, r *http.Request) {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	client, _, _ := strings.Cut(credential, "/")
	key := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/gust"), "/")
	m.mu.Lock()
	if r.Method == http.MethodPut {
		m.writers[key] = client
	}
	c := &counted{Request: Request{Client: client, Method: r.Method, Key: key, Writer: m.writers[key]}}
	m.requests = append(m.requests, c)
	m.mu.Unlock()
	time.Sleep(m.delay)
	m.bucket.serve(countedReply{w, &c.read}, r, key, countedBody{payload(r), &c.written})
}

type countedReply struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

// Write counts first, so that the count is complete by the time a client has its reply.
func (c countedReply) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}

type countedBody struct {
	io.Reader
	bytes *atomic.Int64
}

func (c countedBody) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}
