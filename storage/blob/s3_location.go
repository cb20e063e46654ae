package blob

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// defaultTimeout is how long a request may make no progress.
const defaultTimeout = 20 * time.Second

var s3Parameters = []string{"endpoint", "region", "credentials", "timeout"}

// An s3Location is an s3:// URL, completed from the environment.
type s3Location struct {
	bucket   string
	prefix   string // prefix is empty, or ends in a slash.
	endpoint *url.URL
	region   string
	useRole  bool
	timeout  time.Duration
}

// parseS3Location quotes no value in its errors, in case someone typed a secret into it.
func parseS3Location(location string) (s3Location, error) {
	var l s3Location
	u, err := url.Parse(location)
	if err != nil || u.Host == "" || u.User != nil {
		return l, errors.New("an S3 location is s3://BUCKET/PREFIX, with the keys in the environment")
	}
	l.bucket = u.Host
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		l.prefix = prefix + "/"
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return l, fmt.Errorf("the S3 location's parameters: %w", err)
	}
	for key := range query {
		if !slices.Contains(s3Parameters, key) {
			return l, fmt.Errorf("an S3 location takes the parameters %s, not %q", strings.Join(s3Parameters, ", "), key)
		}
	}
	l.region = cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"))
	l.useRole = query.Has("credentials")
	if l.useRole && query.Get("credentials") != "role" {
		return l, errors.New(`the S3 location's parameter credentials can only be "role"`)
	}
	l.timeout, err = time.ParseDuration(cmp.Or(query.Get("timeout"), defaultTimeout.String()))
	if err != nil || l.timeout <= 0 {
		return l, errors.New("the S3 location's parameter timeout must be a positive duration, such as 30s")
	}
	l.endpoint, err = s3Endpoint(query.Get("endpoint"))
	return l, err
}

func s3Endpoint(parameter string) (*url.URL, error) {
	endpoint, origin := parameter, "the S3 endpoint"
	for _, variable := range []string{"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"} {
		if endpoint == "" {
			endpoint, origin = os.Getenv(variable), variable
		}
	}
	u, err := url.Parse(cmp.Or(endpoint, "https://s3.amazonaws.com"))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || strings.Trim(u.Path, "/") != "" {
		return nil, fmt.Errorf("%s must be http://HOST[:PORT] or https://HOST[:PORT]", origin)
	}
	return u, nil
}
