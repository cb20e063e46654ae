// Package redis connects topologies to Redis: [Lookup] reads strings and hashes, and
// [Sink] writes the usual structures.
//
// Each task has one connection, and sends all queued commands as one pipeline. It retries every failure of the
// server until the server works again. docs/lookups.md is the manual.
package redis

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/gust-stream/gust/core/connectors/internal/render"
	"github.com/gust-stream/gust/internal/nearest"
)

const (
	defaultPasswordEnv = "GUST_REDIS_PASSWORD"
	// maxBytes limits a tuple's key and values, and an answer. Past its own limit Redis closes the connection,
	// which would look like an outage that never ends.
	maxBytes = 16 << 20
)

// Keys names a server, and the key that each tuple has there. It contains no secret.
type Keys struct {
	address, user, passwordEnv string
	database                   int
	tls                        bool
	authorities                string
	template                   render.Template
}

// NewKeys validates a URL such as redis://user@host:6379/0, and a key with fields in braces, such as
// "user:{id}". It does no I/O.
//
// The scheme rediss means TLS, and the parameter tls-ca names a PEM file of certificate authorities to trust
// instead of the system's. The password comes from GUST_REDIS_PASSWORD where the tasks run, or from the
// variable that the parameter password-env names.
func NewKeys(address, key string) (Keys, error) {
	k, err := parseURL(address)
	if err != nil {
		return Keys{}, err
	}
	if key == "" {
		return Keys{}, errors.New("the key is empty")
	}
	k.template, err = render.Parse(key)
	if err != nil {
		return Keys{}, fmt.Errorf("the key: %w", err)
	}
	return k, nil
}

func parseURL(address string) (Keys, error) {
	errForm := errors.New("want a URL such as redis://127.0.0.1:6379/0") // The parsers' errors would quote a password.
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" {
		return Keys{}, errForm
	}
	query, queryErr := url.ParseQuery(u.RawQuery)
	if _, has := u.User.Password(); has || query.Has("password") {
		return Keys{}, fmt.Errorf("it holds a password, which anyone who can see the topology could read: put that in %s where the tasks run", defaultPasswordEnv)
	}
	database, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(u.Path, "/"), "0"), 10, 31)
	if err != nil || queryErr != nil {
		return Keys{}, errForm
	}
	for name := range query {
		if name != "password-env" && name != "tls-ca" {
			return Keys{}, nearest.Unknown("parameter", name, []string{"password-env", "tls-ca"})
		}
	}
	if query.Has("password-env") {
		if err := render.CheckVariable(query.Get("password-env")); err != nil {
			return Keys{}, fmt.Errorf("password-env: %w", err)
		}
	}
	return Keys{
		address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379")), database: int(database),
		user: u.User.Username(), passwordEnv: query.Get("password-env"),
		tls: u.Scheme == "rediss" || query.Has("tls-ca"), authorities: query.Get("tls-ca"),
	}, nil
}

// Fields returns the names of the fields in the key.
func (k Keys) Fields() []string { return slices.Clone(k.template.Fields) }

// options reads the password and the certificate authorities, and returns the client's options.
func (k Keys) options() (*goredis.Options, error) {
	if k.address == "" {
		return nil, errors.New("the Keys do not come from NewKeys")
	}
	variable := cmp.Or(k.passwordEnv, defaultPasswordEnv)
	options := &goredis.Options{Addr: k.address, DB: k.database, Username: k.user, Password: os.Getenv(variable)}
	if options.Password == "" && (k.passwordEnv != "" || k.user != "") {
		return nil, fmt.Errorf("the environment variable %s must hold the password where the tasks run", variable)
	}
	if k.tls {
		options.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if k.authorities == "" {
		return options, nil
	}
	pem, err := os.ReadFile(k.authorities)
	options.TLSConfig.RootCAs = x509.NewCertPool()
	if err == nil && !options.TLSConfig.RootCAs.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no certificate", k.authorities)
	}
	return options, err
}
