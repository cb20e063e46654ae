// Package rest connects topologies to an HTTP service: [Lookup] adds fields from its
// answers, and [Sink] sends it a request for each tuple.
//
// Both retry during an outage. A tuple becomes a dead letter only if its own request is refused.
// docs/lookups.md says what each status does.
package rest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/connectors/internal/render"
)

const (
	defaultMaxBody = 1 << 20
	maxMaxBody     = 64 << 20
	// maxLine limits the length of a URL, and of a header's value.
	maxLine = 8 << 10
	// envPrefix begins a URL that names an environment variable.
	envPrefix = "env:"
)

// A Request describes what is sent for each tuple. Environment variables are read where the tasks run.
type Request struct {
	// URL may name fields in its path and its query, as in https://shop.example/users/{id}.
	// Their values are escaped. "env:NAME" reads a secret URL, with no fields, from a variable.
	URL string
	// Method is the HTTP method. The default is GET for a lookup with no body, and POST otherwise.
	Method string
	// Headers may name fields in their values, as the URL does.
	Headers map[string]string
	// Body names the fields to send as a JSON object. Alternatively, Value names one field to send unchanged.
	// With neither, a request has no body.
	Body  []string
	Value string

	// TokenEnv names a variable whose value is sent as "Authorization: Bearer".
	TokenEnv string
	// HeaderEnv and QueryEnv name the variables that hold secret headers and query parameters.
	HeaderEnv, QueryEnv map[string]string

	// MaxBody limits the bytes in the body of a request or a response. The default is 1 MiB, and the maximum is
	// 64 MiB.
	MaxBody int
}

// An Endpoint is a [Request] that has been validated. It contains no secret.
type Endpoint struct {
	request Request
	url     render.Template // url is empty if the URL is in a variable.
	inPath  int             // inPath counts the URL's fields that are in its path. The rest are in its query.
	headers []header
}

type header struct {
	name  string
	value render.Template
}

// NewEndpoint validates a request, and does no I/O.
func NewEndpoint(request Request) (Endpoint, error) {
	request.Method = strings.ToUpper(request.Method)
	request.MaxBody = cmp.Or(request.MaxBody, defaultMaxBody)
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	switch {
	case request.Method != "" && !slices.Contains(methods, request.Method):
		return Endpoint{}, fmt.Errorf("the method is %q, and not one of %s", request.Method, strings.Join(methods, ", "))
	case request.Value != "" && len(request.Body) > 0:
		return Endpoint{}, errors.New("the body is either an object of fields or one field's value, not both")
	case request.MaxBody < 0 || request.MaxBody > maxMaxBody:
		return Endpoint{}, fmt.Errorf("the limit on a body is %d bytes, and must be from 1 to %d", request.MaxBody, maxMaxBody)
	}
	e := Endpoint{request: request}
	if err := e.parseURL(); err != nil {
		return Endpoint{}, fmt.Errorf("the URL: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
		value, err := parseHeader(name, request.Headers[name])
		if err != nil {
			return Endpoint{}, fmt.Errorf("the header %q: %w", name, err)
		}
		e.headers = append(e.headers, header{name, value})
	}
	for name := range request.HeaderEnv {
		if err := checkHeaderName(name); err != nil {
			return Endpoint{}, fmt.Errorf("the header %q: %w", name, err)
		}
	}
	if err := request.checkVariables(); err != nil {
		return Endpoint{}, err
	}
	return e, nil
}

func (r Request) checkVariables() error {
	variables := slices.AppendSeq(slices.Collect(maps.Values(r.HeaderEnv)), maps.Values(r.QueryEnv))
	if r.TokenEnv != "" {
		variables = append(variables, r.TokenEnv)
	}
	for _, variable := range variables {
		if err := render.CheckVariable(variable); err != nil {
			return err
		}
	}
	return nil
}

var errSecret = errors.New("it holds a secret, which anyone who can see the topology could read: put that in an environment variable where the tasks run")

func (e *Endpoint) parseURL() (err error) {
	if variable, isSecret := strings.CutPrefix(e.request.URL, envPrefix); isSecret {
		e.url = render.Template{Texts: []string{""}}
		return render.CheckVariable(variable)
	}
	e.url, err = render.Parse(e.request.URL)
	if err != nil {
		return err
	}
	for i, text := range e.url.Texts {
		e.url.Texts[i] = encodeInvalid(text)
	}
	_, afterScheme, _ := strings.Cut(e.url.Texts[0], "://")
	if len(e.url.Fields) > 0 && !strings.ContainsAny(afterScheme, "/?") {
		return errors.New("a field may appear only in the path or the query, so that no tuple can choose the host")
	}
	// The sample has a mark in place of each field.
	const mark = "~"
	sample, err := parseHTTP(strings.Join(e.url.Texts, mark))
	switch {
	case err != nil:
		return err
	case sample.User != nil:
		return errSecret
	case hasDotSegment(sample.Path):
		return errors.New(`its path has "." or ".." in it`)
	case strings.ContainsAny(e.request.URL, " #"):
		return errors.New("write a space as %20, and # as %23")
	}
	for name, values := range sample.Query() {
		if config.IsSecret(name) && values[0] != mark {
			return errSecret
		}
	}
	for e.inPath < len(e.url.Fields) && !strings.Contains(e.url.Texts[e.inPath], "?") {
		e.inPath++
	}
	return nil
}

func parseHTTP(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" { // err would quote a secret.
		return nil, errors.New("want a URL such as https://shop.example/users/{id}")
	}
	return u, nil
}

func checkHeaderName(name string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("no header can have that name")
	}
	if slices.Contains([]string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Accept-Encoding"}, http.CanonicalHeaderKey(name)) {
		return errors.New("Gust sets this header itself") //nolint:staticcheck // The first word is a name.
	}
	return nil
}

func parseHeader(name, value string) (render.Template, error) {
	template, err := render.Parse(value)
	if err := cmp.Or(checkHeaderName(name), err); err != nil {
		return template, err
	}
	secret := config.IsSecret(name) || slices.Contains([]string{"Authorization", "Proxy-Authorization", "Cookie"}, http.CanonicalHeaderKey(name))
	if secret && len(template.Fields) == 0 {
		return template, errSecret
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return template, errControl
	}
	return template, nil
}

// Fields returns the names of the fields that a request is made from.
func (e Endpoint) Fields() []string {
	fields := slices.Concat(e.url.Fields, e.request.Body)
	for _, h := range e.headers {
		fields = append(fields, h.value.Fields...)
	}
	if e.request.Value != "" {
		fields = append(fields, e.request.Value)
	}
	return fields
}

func (e Endpoint) hasBody() bool { return e.request.Value != "" || len(e.request.Body) > 0 }

// A message is one tuple's request, without the secrets. It is also a lookup's key in the cache.
type message struct {
	url     string
	headers string // headers has the value of each of the endpoint's headers, followed by a newline.
	body    string
}

var errControl = errors.New("it has a control character, which a header cannot hold")

func (e Endpoint) message(in *core.Tuple) (m message, err error) {
	m.url, err = e.url.Fill(in, e.escape)
	if err != nil {
		return m, err
	}
	if len(m.url) > maxLine {
		return m, fmt.Errorf("the URL has %d bytes, and the limit is %d", len(m.url), maxLine)
	}
	// Values that are harmless alone can make ".." together with their neighbours.
	if u, err := url.Parse(m.url); err != nil || hasDotSegment(u.Path) {
		return m, fmt.Errorf("the fields %q would lead the URL to another path", e.url.Fields[:e.inPath])
	}
	for _, h := range e.headers {
		value, err := h.value.Fill(in, nil)
		switch {
		case err != nil:
			return m, err
		case !httpguts.ValidHeaderFieldValue(value):
			return m, fmt.Errorf("the header %q: %w", h.name, errControl)
		case len(value) > maxLine:
			return m, fmt.Errorf("the header %q has %d bytes, and the limit is %d", h.name, len(value), maxLine)
		}
		m.headers += value + "\n"
	}
	if e.hasBody() {
		m.body, err = render.Body(in, e.request.Value, e.request.Body)
	}
	if len(m.body) > e.request.MaxBody {
		return m, fmt.Errorf("the body has %d bytes, and the limit is %d", len(m.body), e.request.MaxBody)
	}
	return m, err
}

func (e Endpoint) escape(field int, text string) (string, error) {
	if field < e.inPath && text == "" {
		return "", errors.New("it is empty, which would lead the URL to another path")
	}
	return percentEncoded(text), nil
}

// percentEncoded escapes all characters except those that have no special meaning in any part of a URL.
func percentEncoded(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var invalidInURL = regexp.MustCompile("[[:^ascii:]\"<>\\\\^`{|}]")

// encodeInvalid encodes the characters that no URL may hold. If a path has one, net/url
// decodes and encodes all of that path again, which turns a value's %2F into a slash.
func encodeInvalid(text string) string {
	return invalidInURL.ReplaceAllStringFunc(text, percentEncoded)
}

// hasDotSegment reports whether a decoded path has a "." or ".." segment, which servers resolve. Some servers
// decode %2F first. Some treat a backslash as a slash, or end a segment at a semicolon.
func hasDotSegment(path string) bool {
	steps := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	return slices.Contains(steps, "..") || slices.Contains(steps, ".")
}
