// Package live reads posts from a URL: Bluesky's Jetstream, Mastodon's streaming
// API, server-sent events, JSON Lines, or the messages of a WebSocket.
//
// A reader's goroutines own the connection, and put rows in a bounded queue. Each
// row carries the position just after it, so the spout saves exactly what it has
// emitted. A resumed connection overlaps the old one where it can. The position
// remembers the latest messages, so that most repeats end here. The bolts count
// an id once, which removes the remaining repeats. docs/live.md is the manual.
package live

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/config"
)

// TokenVariable holds Mastodon's token, unless an address names another variable.
const TokenVariable = "GUST_MASTODON_TOKEN"

const (
	// defaultIdle is four of Mastodon's heartbeats, and two of Jetstream's pings.
	defaultIdle = time.Minute
	hidden      = "(hidden)"
)

type kind string

const (
	jetstreamKind kind = "jetstream"
	mastodonKind  kind = "mastodon"
	plainKind     kind = "feed"
)

// An Address is a checked URL, with the options of its fragment.
type Address struct {
	kind     kind
	url      url.URL // url is the URL to connect to.
	timeline url.URL // timeline is Mastodon's REST timeline, which has the same statuses as the stream.
	given    string
	name, id string
	secrets  []string // secrets holds each secret in every form that a message may show.

	token    string // token is Mastodon's token, if the URL had one.
	tokenEnv string
	idle     time.Duration
	label    string // label is the value of the option "id".
}

// IsURL reports whether a source starts with a scheme, even one that Parse refuses.
func IsURL(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && len(scheme) > 1 && strings.Trim(strings.ToLower(scheme), "abcdefghijklmnopqrstuvwxyz0123456789+-") == ""
}

// Parse checks a URL. Its errors hold no secret.
func Parse(source string) (Address, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(source), "://")
	if !slices.Contains([]string{"http", "https", "ws", "wss"}, scheme) {
		return Address{}, fmt.Errorf("a source cannot start with %.20s://: use https, http, wss, ws or kafka", scheme)
	}
	u, err := url.Parse(source)
	if err != nil || u.Hostname() == "" {
		return Address{}, fmt.Errorf("the %s:// source is not a valid URL: check its host and port, and percent-encode any password", scheme)
	}
	options := u.Fragment
	u.Fragment, u.RawFragment = "", ""
	a := Address{kind: plainKind, url: *u, given: source, idle: defaultIdle}
	a.redact()
	switch {
	case a.isSocket() && strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), "/subscribe"):
		a.kind, err = jetstreamKind, a.forJetstream()
	case strings.Contains(u.Path+"/", streamingPath+"/"):
		a.kind, err = mastodonKind, a.forMastodon()
	}
	if err := cmp.Or(err, a.setOptions(options)); err != nil {
		return Address{}, fmt.Errorf("%s: %w", a.name, err)
	}
	a.identify()
	return a, nil
}

// These lengths, in bytes, decide whether a value is a secret when its name does not.
const (
	// shortestSecret is the length from which such a value is redacted.
	shortestSecret = 6
	// generatedSecret is the length from which it is surely a secret, and not a word or a code.
	generatedSecret = 16
)

// isSecret reports whether a parameter is a secret. Names such as "code" and "key"
// have ordinary uses too, so their values must have at least minLength bytes.
func isSecret(name, value string, minLength int) bool {
	name = strings.ToLower(unescape(name))
	if config.IsSecret(name) || strings.HasSuffix(name, "signature") ||
		slices.Contains([]string{"auth", "authorization", "bearer", "jwt", "pass", "pwd", "sig"}, name) {
		return true
	}
	ambiguous := slices.Contains([]string{"code", "i", "key", "session"}, name) || strings.HasSuffix(name, "_key") || strings.HasSuffix(name, "-key")
	return ambiguous && len(unescape(value)) >= minLength
}

// secretsOf returns a login's secrets. Many services take a token as the user's name, with any password.
func secretsOf(login *url.Userinfo) (secrets []string) {
	name := login.Username()
	password, _ := login.Password()
	if password != "" {
		secrets = append(secrets, password)
	}
	if len(password) <= 1 || len(name) >= generatedSecret && !strings.Contains(name, "@") {
		secrets = append(secrets, name)
	}
	return secrets
}

// redact sets the name, and collects the secrets.
func (a *Address) redact() {
	user := ""
	if a.url.User != nil {
		a.secrets, user = secretsOf(a.url.User), hidden+"@"
	}
	pairs := strings.Split(a.url.RawQuery, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if value != "" && isSecret(name, value, shortestSecret) {
			a.secrets = append(a.secrets, value, unescape(value))
			pairs[i] = name + "=" + hidden
		}
	}
	a.name = a.url.Scheme + "://" + user + a.url.Host + a.url.EscapedPath()
	if a.url.RawQuery != "" {
		a.name += "?" + strings.Join(pairs, "&")
	}
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// identify sets the address's id. The id leaves out what may change while the feed stays the same: the
// secrets, the scheme, the order of the query, and where a first run starts.
func (a *Address) identify() {
	u := a.url
	if a.kind == mastodonKind {
		u = a.timeline
	}
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return name == "" || isSecret(name, value, generatedSecret) || a.kind == jetstreamKind && name == "cursor"
	})
	slices.Sort(pairs)
	switch {
	case a.label != "":
		pairs = append(pairs, "#id="+a.label)
	case a.tokenEnv != "" && a.tokenEnv != TokenVariable && strings.HasSuffix(a.timeline.Path, "/timelines/home"):
		pairs = append(pairs, "#token-env="+a.tokenEnv) // Only the token says whose timeline it is.
	}
	sum := sha256.Sum256(fmt.Append(nil, strings.ToLower(u.Host), u.Path, pairs))
	a.id = fmt.Sprintf("%s-%x", a.kind, sum[:5])
}

// setOptions parses the options in the URL's fragment. Its errors do not quote them, because one may be the
// token itself.
func (a *Address) setOptions(fragment string) (err error) {
	for option := range strings.SplitSeq(fragment, "&") {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "":
		case "idle":
			a.idle, err = time.ParseDuration(value)
			if err != nil || a.idle < 100*time.Millisecond {
				return errors.New("idle must be a length of time from 100ms up, such as 90s or 10m")
			}
		case "id":
			if value == "" {
				return errors.New("id needs a value, such as id=ann")
			}
			a.label = value
		case "token-env":
			if !regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`).MatchString(value) {
				return errors.New("token-env must be the name of a variable, in capitals, and not the token")
			}
			a.tokenEnv = value
		default:
			return errors.New("the options after # are id, idle and token-env; write a # that is part of the URL as %23")
		}
	}
	return nil
}

func (a *Address) forJetstream() error {
	query := a.url.Query()
	for _, name := range []string{"compress", "requireHello"} {
		if query.Get(name) == "true" {
			return fmt.Errorf("%s=true is not supported: leave it out", name)
		}
	}
	if cursor := query.Get("cursor"); cursor != "" {
		if _, err := strconv.ParseUint(cursor, 10, 63); err != nil {
			return errors.New("cursor must be a time in microseconds since 1970")
		}
	}
	if !query.Has("wantedCollections") {
		query.Set("wantedCollections", postCollection)
	}
	a.url.RawQuery = query.Encode()
	return nil
}

func (a Address) isSocket() bool { return strings.HasPrefix(a.url.Scheme, "ws") }

// String returns the URL with its secrets redacted.
func (a Address) String() string { return a.name }

// ID names the feed's spout. The same feed always has the same ID.
func (a Address) ID() string { return a.id }

// Endless reports whether the feed is known to have no end.
func (a Address) Endless() bool { return a.kind != plainKind }

// DefaultTokenHost returns the host that gets [TokenVariable], or "" if none does.
func (a Address) DefaultTokenHost() string {
	if a.kind != mastodonKind || a.tokenEnv != "" || a.token != "" {
		return ""
	}
	return strings.ToLower(a.url.Host)
}

// Listable reports whether a cluster's listings would hide all of the URL's secrets.
func (a Address) Listable() bool {
	u, err := url.Parse(strings.ReplaceAll(config.ConcealArgs([]string{a.given})[0], hidden, ""))
	if err != nil {
		return len(a.secrets) == 0
	}
	listed := Address{url: *u}
	listed.redact()
	return !slices.ContainsFunc(listed.secrets, func(secret string) bool { return secret != "" && slices.Contains(a.secrets, secret) })
}

// bearer returns the token to send, if any. It is read where the task runs.
func (a Address) bearer() (string, error) {
	switch {
	case a.tokenEnv != "":
		if token := strings.TrimSpace(os.Getenv(a.tokenEnv)); token != "" {
			return token, nil
		}
		return "", errors.New("token-env names a variable that is not set")
	case a.DefaultTokenHost() != "":
		return strings.TrimSpace(os.Getenv(TokenVariable)), nil
	}
	return a.token, nil
}
