package blob

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

var errStalled = errors.New("the transfer stalled")

// A stallGuard ends a request that makes no progress for a time-out. It sets no
// limit on the whole request, so a slow transfer may take as long as it needs.
type stallGuard struct {
	next    *http.Transport
	timeout time.Duration
}

// Socket buffers hide an upload's progress: the server may still be taking in
// bytes that left this process long ago. So an upload may wait one more
// time-out for each bufferStep that it has sent, up to maxBuffered.
const (
	bufferStep  = 1 << 20
	maxBuffered = 4 << 20
)

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	w := &watchdog{ctx: ctx, cancel: cancel, timeout: g.timeout}
	w.timer = time.AfterFunc(g.timeout, func() {
		// Whatever broke this connection has probably broken the idle ones too.
		g.next.CloseIdleConnections()
		cancel(fmt.Errorf("%w: no progress for %v", errStalled, g.timeout))
	})
	request = request.WithContext(ctx)
	if request.Body != nil {
		request.Body = &watchedUpload{ReadCloser: request.Body, watchdog: w}
	}
	response, err := g.next.RoundTrip(request)
	w.answered.Store(true)
	w.timer.Stop()
	if err != nil {
		err = w.explain(err)
		cancel(nil)
		return nil, err
	}
	response.Body = &watchedDownload{ReadCloser: response.Body, watchdog: w}
	return response, nil
}

// A watchdog cancels one request when its timer fires.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timeout time.Duration
	timer   *time.Timer
	// answered is set once the reply has come. The upload can go on after an early reply.
	answered atomic.Bool
}

// explain returns the stall in place of the cancellation that it caused.
func (w *watchdog) explain(err error) error {
	if cause := context.Cause(w.ctx); errors.Is(cause, errStalled) {
		return cause
	}
	return err
}

// A watchedUpload treats each read as a sign that the bytes before it were sent.
type watchedUpload struct {
	io.ReadCloser
	*watchdog
	sent int64
}

func (u *watchedUpload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.sent += int64(n)
	if !u.answered.Load() {
		buffered := float64(min(u.sent, maxBuffered)) / bufferStep
		u.timer.Reset(time.Duration(float64(u.timeout) * (1 + buffered)))
	}
	return n, err
}

// A watchedDownload runs the timer only during a read, because a caller may
// leave a blob open and unread for a long time, as a merge does.
type watchedDownload struct {
	io.ReadCloser
	*watchdog
}

func (d *watchedDownload) Read(p []byte) (int, error) {
	d.timer.Reset(d.timeout)
	n, err := d.ReadCloser.Read(p)
	d.timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = d.explain(err)
	}
	return n, err
}

func (d *watchedDownload) Close() error {
	defer d.cancel(nil)
	return d.ReadCloser.Close()
}

// A replyCheck turns a reply that S3 did not write, such as a proxy's page, into
// a failed request. The client library would mistake any 404 for a missing blob,
// any page for an empty listing, and any 200 for a stored blob.
type replyCheck struct{ next http.RoundTripper }

// maxDocument is far above the size of an error or of one page of a listing.
const maxDocument = 16 << 20

func (c replyCheck) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	succeeded := response.StatusCode/100 == 2
	switch {
	case response.StatusCode == http.StatusNotFound:
		return expectDocument(response, "Error")
	case succeeded && request.URL.Query().Has("list-type"):
		return expectDocument(response, "ListBucketResult")
	case succeeded && request.Method == http.MethodPut && response.Header.Get("ETag") == "":
		_ = response.Body.Close()
		return nil, foreignReply(response)
	}
	return response, nil
}

// expectDocument returns the response if its body is XML with the given root element.
func expectDocument(response *http.Response, root string) (*http.Response, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocument))
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	var document struct{ XMLName xml.Name }
	if xml.Unmarshal(body, &document) != nil || document.XMLName.Local != root {
		return nil, foreignReply(response)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func foreignReply(response *http.Response) error {
	return fmt.Errorf("the reply %q is not from an S3 server: check the endpoint, and any proxy in front of it", response.Status)
}
