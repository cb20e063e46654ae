package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

const (
	// keyTimeout limits one fetch of keys.
	keyTimeout = 20 * time.Second
	// rereadAfter is how long keys with no expiry are used before their source is read again.
	rereadAfter = time.Minute
	// renewalRetry is the pause after a failed renewal, while the old keys still work.
	renewalRetry = 10 * time.Second
)

// A keySource is one place from which S3's keys come. A store has exactly one,
// and never falls back to another, because that would silently change its identity.
type keySource struct {
	name     string // name describes the source in messages.
	provider credentials.Provider
	// useProxy is false for a service that only this machine can reach.
	useProxy bool
}

// localKeys returns the environment if it has a key, and otherwise the profile in AWS's files.
func localKeys() keySource {
	environment := new(credentials.EnvAWS)
	if keys, _ := environment.RetrieveWithCredContext(nil); keys.AccessKeyID != "" || keys.SecretAccessKey != "" {
		return keySource{name: "the environment", provider: environment}
	}
	name := fmt.Sprintf("the AWS profile %q", cmp.Or(os.Getenv("AWS_PROFILE"), "default"))
	return keySource{name: name, provider: new(credentials.FileAWSCredentials), useProxy: true}
}

// roleKeys returns the role that the environment describes. The cases are in
// the order in which the library's provider chooses among them.
func roleKeys() (keySource, error) {
	switch {
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))
		return keySource{name: "the web identity", provider: &credentials.IAM{Endpoint: endpoint}, useProxy: true}, nil
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "" || os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return keySource{name: "the container's role", provider: new(credentials.IAM)}, nil
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return keySource{}, errors.New("the S3 location asks for a role, but there is no web identity or container role, and AWS_EC2_METADATA_DISABLED is true")
	}
	endpoint := strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
	return keySource{name: "the instance's role", provider: &credentials.IAM{Endpoint: endpoint}}, nil
}

// fetch returns both keys or an error. With a key missing, the client would send unsigned requests.
func (s keySource) fetch() (credentials.Value, error) {
	transport := &http.Transport{DisableKeepAlives: true}
	if s.useProxy {
		transport.Proxy = http.ProxyFromEnvironment
	}
	ctx, cancel := context.WithTimeout(context.Background(), keyTimeout)
	defer cancel()
	keys, err := s.provider.RetrieveWithCredContext(&credentials.CredContext{Client: &http.Client{Transport: transport}, Context: ctx})
	if ini.IsErrDelimiterNotFound(err) { // That error quotes the line, which may hold a secret.
		err = errors.New(`a line in its file has no "="`)
	}
	if err == nil && (keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("the key's id or its secret is missing")
	}
	return keys, err
}

// A keyCache is the client's provider of keys. It renews them before they
// expire, and after the server has refused them.
//
// The client calls its methods under a lock. Only the field refused is also set from outside that lock.
type keyCache struct {
	source  keySource
	keys    credentials.Value
	renewAt time.Time
	refused atomic.Bool
	// pending receives the result of the running fetch. It is nil when no fetch runs.
	pending chan fetchedKeys
}

type fetchedKeys struct {
	keys credentials.Value
	err  error
}

func newKeyCache(useRole bool) (*keyCache, error) {
	if useRole {
		source, err := roleKeys()
		return &keyCache{source: source}, err
	}
	cache := &keyCache{source: localKeys()}
	if _, err := cache.Retrieve(); err != nil {
		return nil, fmt.Errorf("S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, a profile in ~/.aws, or credentials=role in its location: %w", err)
	}
	return cache, nil
}

func (c *keyCache) IsExpired() bool {
	return c.refused.Load() || !time.Now().Before(c.renewAt)
}

func (c *keyCache) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return c.Retrieve()
}

func (c *keyCache) Retrieve() (credentials.Value, error) {
	refused := c.refused.Swap(false)
	keys, err := c.fetch()
	now := time.Now()
	if err == nil {
		c.keys, c.renewAt = keys, now.Add(rereadAfter)
		if !keys.Expiration.IsZero() {
			c.renewAt = now.Add(keys.Expiration.Sub(now) * 4 / 5)
		}
		return keys, nil
	}
	expired := !c.keys.Expiration.IsZero() && now.After(c.keys.Expiration)
	if c.keys.AccessKeyID != "" && !expired && !refused {
		c.renewAt = now.Add(renewalRetry)
		return c.keys, nil
	}
	c.keys, c.renewAt = credentials.Value{}, time.Time{}
	// The cause is not wrapped: a missing token file must not look like a missing blob.
	return c.keys, fmt.Errorf("cannot get keys from %s: %s", c.source.name, err.Error())
}

// fetch waits for the source for a limited time. A profile's credential_process
// cannot be cancelled, so a later call waits for the same fetch again.
func (c *keyCache) fetch() (credentials.Value, error) {
	if c.pending == nil {
		done := make(chan fetchedKeys, 1)
		c.pending = done
		go func() {
			keys, err := c.source.fetch()
			done <- fetchedKeys{keys, err}
		}()
	}
	select {
	case result := <-c.pending:
		c.pending = nil
		return result.keys, result.err
	case <-time.After(keyTimeout):
		return credentials.Value{}, fmt.Errorf("no answer in %v", keyTimeout)
	}
}

// A refusalWatch tells a keyCache when a reply from S3 suggests that the keys are bad.
type refusalWatch struct {
	next http.RoundTripper
	keys *keyCache
}

func (w refusalWatch) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	// An expired token is a 400, and an unknown key is a 403.
	if err == nil && (response.StatusCode == http.StatusBadRequest || response.StatusCode == http.StatusForbidden) {
		w.keys.refused.Store(true)
	}
	return response, err
}
