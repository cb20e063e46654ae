package alerts

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gust-stream/gust/internal/retry"
)

// maxReply is how much of a reply's body is read.
const maxReply = 64 << 10

// post makes one request. It uses no http.Client, which would follow redirects and put the URL in its errors.
func (e *endpoint) post(ctx context.Context, transport http.RoundTripper, id string, body []byte) (retryAfter time.Duration, err error) {
	now := time.Now()
	u, body := e.adapt(body, now)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), bytes.NewReader(body))
	if err != nil {
		return 0, finalError{errors.New("its URL is not valid")}
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("User-Agent", "gust")
	for name, value := range e.signatureHeaders(id, body, now) {
		request.Header.Set(name, value)
	}
	if u.User != nil {
		password, _ := u.User.Password()
		request.SetBasicAuth(u.User.Username(), password)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, transportError(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil && response.StatusCode/100 == 2 {
		return 0, transportError(err) // The missing part of the reply may hold an error code.
	}
	return retry.After(response.Header), e.checkReply(response.StatusCode, reply)
}

// transportError returns a safe error for a request that got no complete reply. It keeps only the errors that
// cannot quote the receiver, because the receiver may repeat the secret URL.
func transportError(err error) error {
	_, network := errors.AsType[*net.OpError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no reply within %v", sendTimeout)
	case network, certificate:
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the connection was closed before the reply was complete")
	}
	return errors.New("no valid HTTP reply came: check the port, the proxy, and http or https")
}

// checkReply returns nil if a reply says that the alert was accepted. Its error includes only an error code
// from the body.
func (e *endpoint) checkReply(status int, body []byte) error {
	cause := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	code := errorCode(body)
	word := strings.TrimSpace(string(body)) // The body may be one word, such as Slack's channel_is_archived.
	if code != 0 {
		cause += fmt.Sprintf(", with the error code %d", code)
	} else if regexp.MustCompile(`^[a-z_]{1,40}$`).MatchString(word) && !strings.Contains(e.url.String(), word) {
		cause += ": " + word
	}
	switch {
	case status/100 == 2 && code == 0:
		return nil
	case isBusy(code), status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooEarly, status == http.StatusTooManyRequests:
		return errors.New(cause)
	case status/100 == 3:
		return finalError{errors.New(cause + "; redirects are not followed, so give the new URL")}
	}
	return finalError{errors.New(cause)}
}

// errorCode returns the code with which Feishu, DingTalk or WeCom refuse a message, or 0.
func errorCode(body []byte) int64 {
	var reply struct{ Errcode, Code json.Number }
	_ = json.Unmarshal(body, &reply) // A body of any other shape has no code.
	if code, _ := reply.Errcode.Int64(); code != 0 {
		return code
	}
	code, _ := reply.Code.Int64()
	if code/100 == 2 { // Many receivers repeat the HTTP status as the code.
		return 0
	}
	return code
}
