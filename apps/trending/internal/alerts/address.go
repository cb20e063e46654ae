package alerts

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/gust-stream/gust/core/connectors/kafka"
)

const (
	secretVariable = "GUST_ALERT_SECRET"
	secretPrefix   = "whsec_"
)

var errListed = errors.New("a cluster would list this URL, which is a secret: put it in a variable of the Supervisors, and use --alert env:NAME")

// An address is one --alert, as it was typed. A webhook's URL is a secret, so no
// error or name includes more of it than its host.
type address struct {
	number int // number is the position among the --alert flags, starting at 1.
	// Exactly one of url, kafka and variable is set.
	url      *url.URL
	kafka    *kafka.Address
	variable string // variable names an environment variable that holds a URL or a Kafka address.

	templateName   string // templateName names a built-in template or a file. If it is empty, the host decides.
	secretVariable string
}

func (a *address) parse(text string) error {
	target, options, _ := strings.Cut(strings.TrimSpace(text), " ")
	if options != "" {
		err := parseOptions(options, map[string]func(string) error{
			"template":   func(value string) error { a.templateName = value; return nil },
			"secret-env": func(value string) error { return setVariable(&a.secretVariable, "secret-env=", value) },
		})
		if err != nil {
			return fmt.Errorf("after the first space: %w", err)
		}
	}
	if name, found := strings.CutPrefix(target, "env:"); found {
		return setVariable(&a.variable, "env:", name)
	}
	return a.parseTarget(target)
}

// setVariable stores the name of an environment variable. It requires capitals, so that a secret that was
// typed in place of a name is not printed later.
func setVariable(into *string, option, name string) error {
	if !regexp.MustCompile(`^[A-Z_][A-Z0-9_]{0,63}$`).MatchString(name) {
		return fmt.Errorf("%s takes the name of an environment variable in capitals, and not its value", option)
	}
	*into = name
	return nil
}

func (a *address) parseTarget(target string) error {
	if strings.HasPrefix(strings.ToLower(target), "kafka:") {
		parsed, err := kafka.Parse(target)
		if err == nil && len(parsed.Topics()) != 1 {
			err = errors.New("name one Kafka topic")
		}
		a.kafka = &parsed
		return err
	}
	u, err := url.Parse(target)
	if err != nil || !isWeb(u) {
		return errors.New("want an https:// or http:// URL, kafka://HOST/TOPIC, or env:NAME")
	}
	a.url = u
	return nil
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

func isLoopback(u *url.URL) bool {
	return strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
}

func (a address) wrap(err error) error { return fmt.Errorf("--alert, address %d: %w", a.number, err) }

// name returns the address's name in logs and in the status.
func (a address) name() string {
	switch {
	case a.variable != "":
		return fmt.Sprintf("address %d ($%s)", a.number, a.variable)
	case a.kafka != nil:
		return fmt.Sprintf("address %d (%s)", a.number, a.kafka)
	}
	return fmt.Sprintf("address %d (%s)", a.number, a.url.Host)
}

// An endpoint is an address with everything that is needed to send to it.
type endpoint struct {
	name  string
	key   uint64 // key identifies the endpoint in the outbox, whatever the order of the flags.
	url   *url.URL
	kafka *kafka.Address

	service      string // service is a key of the services map.
	templateName string
	template     template
	signingKey   []byte
	// botSecret makes the service's own kind of signature. It is set only if secret-env was given.
	botSecret string
}

// resolve reads the variables. randomSecret, if not empty, replaces $GUST_ALERT_SECRET.
func (a address) resolve(files map[string]template, randomSecret string) (e *endpoint, err error) {
	e = &endpoint{name: a.name()}
	if a.variable != "" {
		target, err := lookUp(a.variable)
		if err != nil {
			return nil, err
		}
		if err := a.parseTarget(target); err != nil {
			return nil, fmt.Errorf("$%s: %w", a.variable, err)
		}
	}
	e.url, e.kafka, e.service = a.url, a.kafka, serviceOf(a.url, a.templateName)
	if e.url != nil {
		e.key = hash("address", e.url.String())
	} else {
		e.key = hash("address", e.kafka.String())
	}

	e.templateName = cmp.Or(a.templateName, e.service)
	e.template = files[e.templateName]
	if e.template == nil {
		if e.template, err = parseTemplate(services[e.templateName].template); err != nil {
			return nil, err
		}
	}

	secret, variable := randomSecret, cmp.Or(a.secretVariable, secretVariable)
	if a.secretVariable != "" || randomSecret == "" {
		if secret, err = lookUp(variable); err != nil {
			return nil, err
		}
	}
	if a.secretVariable != "" {
		e.botSecret = secret
	}
	if e.signingKey, err = keyOf(secret); err != nil {
		return nil, fmt.Errorf("$%s: %w", variable, err)
	}
	return e, nil
}

func lookUp(variable string) (string, error) {
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" {
		return "", fmt.Errorf("$%s is not set where the topology runs", variable)
	}
	return value, nil
}

// keyOf decodes a secret in the form of Standard Webhooks. Any other text is used as the key itself.
func keyOf(secret string) ([]byte, error) {
	encoded, found := strings.CutPrefix(secret, secretPrefix)
	if !found {
		return []byte(secret), nil
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(key) == 0 {
		return nil, errors.New("base64 must follow " + secretPrefix)
	}
	return key, nil
}
