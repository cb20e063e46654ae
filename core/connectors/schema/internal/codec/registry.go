package codec

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/schema"
	"github.com/gust-stream/gust/internal/retry"
)

const (
	passwordVariable = "GUST_REGISTRY_PASSWORD"
	mediaType        = "application/vnd.schemaregistry.v1+json"
	requestTimeout   = 10 * time.Second
	maxAnswerBytes   = 16 << 20
	maxReferences    = 1000

	// These are the registry's own error codes.
	noSubject, noVersion, noSchema = 40401, 40402, 40403
)

// A registry is a client of a schema registry's REST API.
type registry struct {
	url, user, passwordEnv string
	client                 http.Client
	warnings               rate.Sometimes
}

// A storedSchema is a schema as it appears in the registry's requests and answers. Each answer has only some of
// the fields.
type storedSchema struct {
	ID         uint32      `json:"id,omitempty"`
	Version    int         `json:"version,omitempty"`
	Type       string      `json:"schemaType,omitempty"`
	Text       string      `json:"schema"`
	References []reference `json:"references,omitempty"`
}

type reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// A notFound is the registry's answer that it has no such subject, version or schema.
type notFound struct{ error }

// An outage is a temporary error.
type outage struct {
	error
	wait time.Duration // wait is the delay that the server asks for.
}

// newRegistry validates the configuration. Its errors never quote the URL, in case a password was typed there.
func newRegistry(config schema.Config) (*registry, error) {
	u, err := url.Parse(config.Registry)
	switch {
	case strings.Contains(config.Registry, "@"):
		return nil, errors.New("credentials do not belong in a registry's URL: give a user, and the password in $" + passwordVariable)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(config.Registry, "?#,"):
		return nil, errors.New("want a registry's URL, such as http://127.0.0.1:8081")
	case config.PasswordEnv != "" && config.User == "":
		return nil, errors.New("a password needs a user")
	}
	return &registry{
		url: strings.TrimSuffix(config.Registry, "/"), user: config.User, passwordEnv: cmp.Or(config.PasswordEnv, passwordVariable),
		client:   http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		warnings: rate.Sometimes{Interval: 30 * time.Second},
	}, nil
}

func (r *registry) byID(t *core.Task, id uint32) (storedSchema, error) {
	// Ids are signed, and a registry answers a larger one as it does a wrong URL.
	if id >= 1<<31 {
		return storedSchema{}, fmt.Errorf("%d is not a schema's id", id)
	}
	return r.call(t, fmt.Sprintf("/schemas/ids/%d", id), nil)
}

func (r *registry) latest(t *core.Task, subject string) (storedSchema, error) {
	return r.call(t, subjectPath(subject)+"/versions/latest", nil)
}

// subjectPath also escapes a subject that is all dots, which would name another path.
func subjectPath(subject string) string {
	if strings.Trim(subject, ".") == "" {
		return "/subjects/" + strings.ReplaceAll(subject, ".", "%2E")
	}
	return "/subjects/" + url.PathEscape(subject)
}

// register registers a schema. It looks the schema up first, which also works for a user with read-only access.
func (r *registry) register(t *core.Task, subject string, s storedSchema) (storedSchema, error) {
	stored, err := r.call(t, subjectPath(subject), &s)
	if !errors.As(err, new(notFound)) {
		return stored, err
	}
	if _, err := r.call(t, subjectPath(subject)+"/versions", &s); err != nil {
		return stored, err
	}
	return r.call(t, subjectPath(subject), &s) // Only this answer has the version.
}

// resolve fetches what a schema refers to. In seen, nil marks a reference that is being fetched.
func (r *registry) resolve(t *core.Task, name string, s storedSchema, seen map[reference]*Source) (*Source, error) {
	source := &Source{Name: name, Text: s.Text}
	for _, ref := range s.References {
		imported, known := seen[ref]
		switch {
		case known && imported == nil:
			return nil, fmt.Errorf("%q refers to itself", ref.Name)
		case !known && len(seen) >= maxReferences:
			return nil, fmt.Errorf("it has over %d references", maxReferences)
		case !known:
			seen[ref] = nil
			stored, err := r.call(t, fmt.Sprintf("%s/versions/%d?deleted=true", subjectPath(ref.Subject), ref.Version), nil)
			if err != nil {
				return nil, err
			}
			if imported, err = r.resolve(t, ref.Name, stored, seen); err != nil {
				return nil, err
			}
			seen[ref] = imported
		}
		source.Imports = append(source.Imports, imported)
	}
	return source, nil
}

// call gets a path, or posts a schema to it. It retries during an outage.
func (r *registry) call(t *core.Task, path string, posted *storedSchema) (storedSchema, error) {
	waits := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, MaxInterval: 3 * time.Second, Multiplier: 2}
	const service = "the schema registry"
	defer t.SetOutage(service, nil)
	for {
		answer, err := r.try(t.Context(), path, posted)
		if err == nil {
			return answer, nil
		}
		err = fmt.Errorf("registry %s%s: %w", r.url, path, err)
		down, temporary := errors.AsType[outage](err)
		if !temporary {
			return answer, err
		}
		if t.Context().Err() == nil {
			t.SetOutage(service, err)
			r.warnings.Do(func() { t.Logger().Warn("waiting for the schema registry", "error", err) })
		}
		if !retry.Sleep(t.Context(), max(waits.NextBackOff(), down.wait)) {
			return answer, ConfigError{err} // The task has stopped, and the value must not become a dead letter.
		}
	}
}

func (r *registry) try(ctx context.Context, path string, posted *storedSchema) (storedSchema, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := r.newRequest(ctx, path, posted)
	if err != nil {
		return storedSchema{}, ConfigError{err}
	}
	response, err := r.client.Do(request)
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) {
		return storedSchema{}, ConfigError{errors.Unwrap(err)}
	}
	if err != nil {
		return storedSchema{}, outage{error: errors.Unwrap(err)}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return storedSchema{}, outage{error: err}
	case len(body) > maxAnswerBytes:
		return storedSchema{}, Configf("the answer has over %d MiB", maxAnswerBytes>>20)
	case response.StatusCode != http.StatusOK:
		return storedSchema{}, statusError(response, body)
	}
	var answer storedSchema
	if json.Unmarshal(body, &answer) != nil || answer.Text == "" && answer.ID == 0 {
		return answer, Configf("the answer is not that of a schema registry")
	}
	return answer, nil
}

func (r *registry) newRequest(ctx context.Context, path string, posted *storedSchema) (*http.Request, error) {
	method, body := http.MethodGet, []byte(nil)
	if posted != nil {
		method = http.MethodPost
		body, _ = json.Marshal(posted) // Strings and integers cannot fail.
	}
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", mediaType+", application/json")
	request.Header.Set("Content-Type", mediaType)
	if r.user == "" {
		return request, nil
	}
	password := os.Getenv(r.passwordEnv)
	if password == "" {
		return nil, fmt.Errorf("the password of %s is missing: set $%s", r.user, r.passwordEnv)
	}
	request.SetBasicAuth(r.user, password)
	return request, nil
}

// statusError returns the error for a failed response. A 404 means "not found" only if it has one of the
// registry's error codes. Any other 404 means a wrong URL.
func statusError(response *http.Response, body []byte) error {
	var answer struct {
		Code    int    `json:"error_code"`
		Message string `json:"message"`
	}
	err := errors.New(response.Status)
	if json.Unmarshal(body, &answer) == nil && answer.Message != "" {
		err = fmt.Errorf("%s: %.500s", response.Status, answer.Message)
	}
	switch status := response.StatusCode; {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return outage{err, retry.After(response.Header)}
	case answer.Code == noSubject, answer.Code == noVersion, answer.Code == noSchema:
		return notFound{err}
	}
	return ConfigError{err}
}
