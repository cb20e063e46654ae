package live

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/internal/retry"
)

const (
	maxRedirects = 10
	// limitedWait is the pause after a rate limit that names no time.
	limitedWait = 5 * time.Second
)

// A failure is an error with what to do about it.
type failure struct {
	error
	wait      time.Duration // wait is the shortest pause before the next try.
	permanent bool          // permanent says that a retry would fail too, until someone changes something.
	limited   bool          // limited says that the error is a rate limit.
	routine   bool          // routine says that nothing is wrong: a file was read to its end.
	final     bool          // final says that the server asks not to be called again.
}

func (f *failure) Unwrap() error { return f.error }

// failureOf returns the failure in err, or else one that asks for nothing.
func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return &failure{error: err}
}

func permanentf(format string, args ...any) error {
	return &failure{error: fmt.Errorf(format, args...), permanent: true}
}

// A client makes one address's requests, and keeps its secrets from leaking.
type client struct {
	http    *http.Client
	address Address
	token   string
}

func newClient(a Address, token string) *client {
	// HTTP/2 would keep a silent connection when its request is cancelled, and use it again.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	c := &client{address: a, token: token}
	c.http = &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: &protocols, IdleConnTimeout: 5 * time.Second, MaxResponseHeaderBytes: 1 << 20},
		CheckRedirect: c.redirect,
	}
	return c
}

func (c *client) header() http.Header {
	header := http.Header{"User-Agent": {"gust"}}
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	return header
}

// redirect replaces the rule of net/http, which sends a token on to any port of
// a host, and from HTTPS to HTTP.
func (c *client) redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return permanentf("it redirects more than %d times", maxRedirects)
	}
	next.Header.Del("Referer") // The Referer holds the query, which may have secrets.
	next.Header.Del("Authorization")
	first := via[0]
	if authorization := first.Header.Get("Authorization"); authorization != "" && c.trusts(next.Context(), first.URL, next.URL) {
		next.Header.Set("Authorization", authorization)
	}
	return nil
}

// trusts reports whether credentials that are meant for one URL may go to another.
func (c *client) trusts(ctx context.Context, from, to *url.URL) bool {
	switch {
	case from.Scheme == "https" && to.Scheme != "https":
		return false
	case strings.EqualFold(from.Host, to.Host):
		return true
	case c.address.kind != mastodonKind:
		return false
	}
	return strings.EqualFold(to.Host, "streaming."+from.Host) || strings.EqualFold(to.Host, c.streamingHost(ctx))
}

// streamingHost asks a Mastodon server which host serves its streams. It returns "" if that fails.
func (c *client) streamingHost(ctx context.Context) string {
	prefix, _, _ := strings.Cut(c.address.url.Path, streamingPath)
	for _, place := range [][2]string{{"/api/v2/instance", "configuration.urls.streaming"}, {"/api/v1/instance", "urls.streaming_api"}} {
		about := url.URL{Scheme: c.address.timeline.Scheme, Host: c.address.url.Host, Path: prefix + place[0]}
		response, err := c.get(ctx, about, http.Header{})
		if err != nil {
			continue
		}
		// After an error, the part that was read may be enough.
		body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
		_ = response.Body.Close()
		if u, err := url.Parse(gjson.GetBytes(body, place[1]).Str); err == nil && u.Host != "" {
			return u.Host
		}
	}
	return ""
}

// get returns a response whose status is 200, 204 or 304, or else an error.
func (c *client) get(ctx context.Context, u url.URL, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return nil, unreachable(err)
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusNoContent, http.StatusNotModified:
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	return nil, c.refused(response)
}

// unreachable explains why a request got no response. It leaves out the URL, which may hold secrets.
func unreachable(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return permanentf("the server does not speak TLS: try http:// or ws://")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return permanentf("%v", err)
	case errors.Is(err, io.EOF):
		return errors.New("the server closed the connection without an answer")
	}
	return err
}

// refused explains a response that is not the feed.
func (c *client) refused(response *http.Response) error {
	status := response.StatusCode
	text := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	// The status code is enough if the body cannot be read.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if reason := gjson.GetBytes(body, "error").Str; reason != "" {
		text += fmt.Sprintf(" (%.200q)", c.redact(reason))
	}
	if advice := c.advise(response); advice != "" {
		text += ": " + advice
	}
	f := &failure{error: errors.New(text), wait: retry.After(response.Header), limited: status == http.StatusTooManyRequests}
	if f.limited && f.wait == 0 && response.Header.Get("Retry-After") == "" {
		f.wait = limitedWait
	}
	temporary := status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusPartialContent
	f.permanent = status < 500 && !f.limited && !temporary
	return f
}

func (c *client) advise(response *http.Response) string {
	a, request := &c.address, response.Request
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		switch {
		case c.token != "" && request.Header.Get("Authorization") == "":
			return fmt.Sprintf("the token was not sent on to %s://%s, where it redirects; if you trust that host, name it in the URL", request.URL.Scheme, request.URL.Host)
		case c.token == "" && a.kind == mastodonKind:
			return "put an access token in $" + TokenVariable
		case c.token != "" || len(a.secrets) > 0:
			return "check the token or password"
		}
		return "if it needs a token, end the URL with #token-env=VARIABLE"
	case a.isSocket() && status == http.StatusOK && a.kind == plainKind:
		return "it is not a WebSocket; try http:// or https://"
	case !a.isSocket() && (status == http.StatusUpgradeRequired || status == http.StatusBadRequest && strings.HasSuffix(a.url.Path, "/subscribe")):
		return "if it is a WebSocket, use wss:// or ws://"
	}
	return ""
}

// explain returns an error's text, fit for a log or a status.
func (c *client) explain(err error) string {
	if errors.Is(err, io.EOF) {
		return "the server ended the connection"
	}
	return c.redact(err.Error())
}

// redact hides the secrets that a server may have echoed. It leaves a secret of under four bytes, because
// replacing so short a string everywhere would reveal it.
func (c *client) redact(text string) string {
	for _, secret := range append([]string{c.token}, c.address.secrets...) {
		if len(secret) >= 4 {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return text
}
