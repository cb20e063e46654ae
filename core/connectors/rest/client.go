package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/internal/retry"
)

const (
	maxRedirects = 5
	// maxQuoted is how much of an error response's body is quoted in an error.
	maxQuoted = 200
	// minSecretPart keeps short parts of a secret, such as "v1" or "Basic", from being redacted everywhere.
	minSecretPart = 8
	// pingAfter finds a dead HTTP/2 connection, which every retry would otherwise use again.
	pingAfter   = 15 * time.Second
	idleTimeout = time.Minute
)

// A client is one task's connections to an endpoint, with its secrets.
type client struct {
	Endpoint
	http   *http.Client
	method string
	// secretURL replaces the endpoint's URL if it is set, and secretQuery is appended to whichever URL is used.
	secretURL, secretQuery string
	secretHeaders          http.Header
	secrets                []string
}

func (e Endpoint) connect(defaultMethod string) (*client, error) {
	if len(e.url.Texts) == 0 {
		return nil, core.Fatal(errors.New("http: the Endpoint does not come from NewEndpoint"))
	}
	c := &client{Endpoint: e, method: cmp.Or(e.request.Method, defaultMethod), secretHeaders: http.Header{}}
	if err := c.readSecrets(); err != nil {
		return nil, core.Fatal(fmt.Errorf("http: %w", err))
	}
	// The longest secrets go first, since a secret no longer matches once a part of it is redacted.
	slices.SortFunc(c.secrets, func(a, b string) int { return len(b) - len(a) })
	c.http = &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 64 << 10,
		// The concurrency limits the connections, so all of them may be kept.
		MaxIdleConnsPerHost: 1 << 14, IdleConnTimeout: idleTimeout, TLSHandshakeTimeout: idleTimeout,
		HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter},
	}}
	return c, nil
}

func (c *client) readSecrets() (err error) {
	read := func(variable string) string {
		value := strings.TrimSpace(os.Getenv(variable))
		if value == "" || !httpguts.ValidHeaderFieldValue(value) {
			err = cmp.Or(err, fmt.Errorf("the environment variable %s must hold one line of text where the tasks run", variable))
		}
		c.secrets = append(c.secrets, value, percentEncoded(value))
		c.addSecretParts(strings.Fields(value)) // A header's value may be a scheme and a token.
		return value
	}
	if c.request.TokenEnv != "" {
		c.secretHeaders.Set("Authorization", "Bearer "+read(c.request.TokenEnv))
	}
	for name, variable := range c.request.HeaderEnv {
		c.secretHeaders.Set(name, read(variable))
	}
	for name, variable := range c.request.QueryEnv {
		c.secretQuery += "&" + percentEncoded(name) + "=" + percentEncoded(read(variable))
	}
	variable, isSecret := strings.CutPrefix(c.request.URL, envPrefix)
	if !isSecret {
		return err
	}
	c.secretURL = encodeInvalid(read(variable))
	u, urlErr := parseHTTP(c.secretURL)
	if urlErr != nil {
		return cmp.Or(err, fmt.Errorf("the URL in %s: %w", variable, urlErr))
	}
	password, _ := u.User.Password()
	c.secrets = append(c.secrets, u.RequestURI(), u.EscapedPath(), u.RawQuery, password)
	c.addSecretParts(strings.Split(u.Path, "/"))
	for _, values := range u.Query() {
		c.addSecretParts(values)
	}
	return err
}

// addSecretParts makes redact hide parts of a secret too, since a server may quote only the part that it refuses.
func (c *client) addSecretParts(parts []string) {
	for _, part := range parts {
		if len(part) >= minSecretPart {
			c.secrets = append(c.secrets, part)
		}
	}
}

func (c *client) close() error {
	c.http.CloseIdleConnections()
	return nil
}

// checkRedirect follows a redirect only if it keeps the origin and the method. No other origin may see the
// secrets, and a POST that became a GET would succeed without its body.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// A reply is a response with its body read.
type reply struct {
	status    int
	header    http.Header
	body      string
	truncated bool // truncated is true if the body is longer than the limit.
}

func (r reply) succeeded() bool { return r.status/100 == 2 }

func (r reply) absent() bool { return r.status == http.StatusNotFound || r.status == http.StatusGone }

// send makes one try. Its error should be retried.
func (c *client) send(ctx context.Context, m message) (reply, error) {
	request, err := c.newRequest(ctx, m)
	if err != nil {
		return reply{}, c.failure(m, err)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return reply{}, c.failure(m, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(c.request.MaxBody)+1))
	if err != nil {
		return reply{}, c.failure(m, err)
	}
	return reply{response.StatusCode, response.Header, string(body), len(body) > c.request.MaxBody}, nil
}

func (c *client) newRequest(ctx context.Context, m message) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, cmp.Or(c.secretURL, m.url), strings.NewReader(m.body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+c.secretQuery, "&")
	request.Header.Set("User-Agent", "gust")
	request.Header.Set("Accept", "application/json")
	if c.hasBody() {
		request.Header.Set("Content-Type", "application/json")
	}
	values := strings.Split(m.headers, "\n")
	for i, h := range c.headers {
		request.Header.Set(h.name, values[i])
	}
	for name, secret := range c.secretHeaders {
		request.Header[name] = secret
	}
	return request, nil
}

// failure describes what went wrong with a request, without its secrets.
func (c *client) failure(m message, err error) error {
	if withURL, found := errors.AsType[*url.Error](err); found {
		err = withURL.Err
	}
	return fmt.Errorf("%s: %s", c.name(m), c.redact(err.Error()))
}

func (c *client) name(m message) string {
	return fmt.Sprintf("%s %.200s", c.method, cmp.Or(m.url, c.request.URL))
}

func (c *client) redact(text string) string {
	for _, secret := range c.secrets {
		if len(secret) > len("/") {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	return text
}

// statusError describes a reply that did not succeed.
func (c *client) statusError(m message, r reply) error {
	text := strings.TrimSpace(fmt.Sprintf("%s: %d %s", c.name(m), r.status, http.StatusText(r.status)))
	if r.status/100 == 3 {
		return fmt.Errorf("%s: at most %d redirects are followed, and only with the same scheme, host, port and method", text, maxRedirects)
	}
	if body := strings.TrimSpace(c.redact(r.body)); body != "" {
		return fmt.Errorf("%s: %.*q", text, maxQuoted, body)
	}
	return errors.New(text)
}

// classify returns the error for a reply that did not succeed. The error is a rejection if the request is to
// blame. A status that describes the server or the credentials is retried instead, since it would reject every
// tuple.
func (c *client) classify(m message, r reply) error {
	err := c.statusError(m, r)
	switch r.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired,
		http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
	default:
		if r.status < http.StatusInternalServerError {
			return core.Reject(err)
		}
	}
	return lookup.RetryAfter(err, retry.After(r.header))
}
