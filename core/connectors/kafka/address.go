package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"
)

const addressForm = "kafka://host:port[,host:port]/topic[,topic][?option=value&…]"

// An Address names brokers, topics and how to use them. It contains no secret, and says only where to find one.
// So it is safe to print and to pass as an argument.
type Address struct {
	brokers, topics []string
	security        security

	group      string
	start      int64 // start is sarama.OffsetOldest, sarama.OffsetNewest or a time in Unix milliseconds.
	onLoss     int64 // onLoss is sarama.OffsetOldest, sarama.OffsetNewest or waitForChoice.
	bounded    bool
	tombstones bool

	headers bool

	compression        sarama.CompressionCodec
	transactional      bool
	transactionTimeout time.Duration // A timeout of 0 means the default.
	onDoubt            string        // An empty onDoubt means stop.
}

// These are the choices of the option on-doubt.
const stopOnDoubt, resendOnDoubt, skipOnDoubt = "", "resend", "skip"

const waitForChoice = 0

// Parse parses an address of the form kafka://host:port[,host:port]/topic[,topic][?option=value&…].
// docs/kafka.md lists the options. Errors never quote an option's value or a broker, in case a password was
// typed there.
func Parse(address string) (Address, error) {
	a := Address{start: sarama.OffsetOldest}
	if err := a.parse(address); err != nil {
		return Address{}, fmt.Errorf("kafka address: %w", err)
	}
	return a, nil
}

// Topics returns the topics, sorted.
func (a Address) Topics() []string { return slices.Clone(a.topics) }

// Bounded returns the address with the option end=now.
func (a Address) Bounded() Address {
	a.bounded = true
	return a
}

// String returns the address without its options.
func (a Address) String() string {
	return "kafka://" + strings.Join(a.brokers, ",") + "/" + strings.Join(a.topics, ",")
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// parse does not use url.Parse, which refuses a list of hosts and quotes its input in errors.
func (a *Address) parse(address string) error {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	rest, query, _ := strings.Cut(rest, "?")
	brokers, topics, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	switch {
	case !strings.EqualFold(scheme, "kafka"):
		return errors.New("want " + addressForm)
	case strings.Contains(rest, "@"):
		return errPasswordInAddress
	case topics == "":
		return errors.New("no topic; want " + addressForm)
	}
	for i, broker := range strings.Split(brokers, ",") {
		broker, ok := hostPort(strings.TrimSpace(broker))
		if !ok {
			return fmt.Errorf("broker %d is not host:port; want %s", i+1, addressForm)
		}
		a.brokers = append(a.brokers, broker)
	}
	for topic := range strings.SplitSeq(topics, ",") {
		topic = strings.TrimSpace(topic)
		if !topicName.MatchString(topic) {
			return fmt.Errorf("%q is not a valid topic name: use 1 to 249 letters, digits, '.', '_' or '-'", topic)
		}
		a.topics = append(a.topics, topic)
	}
	slices.Sort(a.topics)
	a.topics = slices.Compact(a.topics)
	if err := a.parseOptions(query); err != nil {
		return err
	}
	return a.security.check()
}

func hostPort(broker string) (string, bool) {
	if !strings.Contains(broker, ":") || strings.HasSuffix(broker, "]") {
		broker += ":9092"
	}
	host, port, err := net.SplitHostPort(broker)
	n, portErr := strconv.ParseUint(port, 10, 16)
	return broker, err == nil && portErr == nil && host != "" && n != 0
}

var errPasswordInAddress = errors.New("credentials do not belong in an address, which others can see: " +
	"give user=NAME, and the password in $" + passwordVariable + " or through password-file=PATH")

// parseOptions does not use url.ParseQuery, which would turn the + of a time zone into a space.
func (a *Address) parseOptions(query string) error {
	options, seen := a.options(), map[string]bool{}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.ToLower(name)
		set, known := options[name]
		switch {
		case name == "password":
			return errPasswordInAddress
		case !known:
			return fmt.Errorf("unknown option %q; want %s", name, choices(options))
		case seen[name]:
			return fmt.Errorf("option %s is given twice", name)
		}
		seen[name] = true
		value, err := url.PathUnescape(value)
		if err != nil {
			return fmt.Errorf("option %s: write %% as %%25", name)
		}
		if err := set(value); err != nil {
			return fmt.Errorf("option %s: %w", name, err)
		}
	}
	return nil
}

func (a *Address) options() map[string]func(string) error {
	s := &a.security
	truth := map[string]bool{"": true, "true": true, "false": false}
	return map[string]func(string) error{
		"start":      a.setStart,
		"end":        oneOf(&a.bounded, map[string]bool{"never": false, "now": true}),
		"group":      text(&a.group),
		"tombstones": oneOf(&a.tombstones, truth),
		"on-loss": oneOf(&a.onLoss, map[string]int64{
			"wait": waitForChoice, "earliest": sarama.OffsetOldest, "latest": sarama.OffsetNewest,
		}),
		"compression": oneOf(&a.compression, map[string]sarama.CompressionCodec{
			"none": sarama.CompressionNone, "gzip": sarama.CompressionGZIP, "snappy": sarama.CompressionSnappy,
			"lz4": sarama.CompressionLZ4, "zstd": sarama.CompressionZSTD,
		}),
		"headers":             oneOf(&a.headers, truth),
		"transactional":       oneOf(&a.transactional, truth),
		"transaction-timeout": a.setTransactionTimeout,
		"on-doubt": oneOf(&a.onDoubt, map[string]string{
			"stop": stopOnDoubt, resendOnDoubt: resendOnDoubt, skipOnDoubt: skipOnDoubt,
		}),
		"tls":      oneOf(&s.tls, truth),
		"tls-ca":   text(&s.caFile),
		"tls-cert": text(&s.certFile),
		"tls-key":  text(&s.keyFile),
		"sasl": oneOf(&s.mechanism, map[string]sarama.SASLMechanism{
			"plain": sarama.SASLTypePlaintext, "scram-sha-256": sarama.SASLTypeSCRAMSHA256, "scram-sha-512": sarama.SASLTypeSCRAMSHA512,
		}),
		"user":          text(&s.user),
		"password-env":  text(&s.passwordEnv),
		"password-file": text(&s.passwordFile),
	}
}

func (a *Address) setStart(value string) error {
	if oneOf(&a.start, map[string]int64{"earliest": sarama.OffsetOldest, "latest": sarama.OffsetNewest})(value) == nil {
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, value); err == nil {
			a.start = max(t.UnixMilli(), 0)
			return nil
		}
	}
	return errors.New("want earliest, latest, a date such as 2015-08-07, or a time with its zone such as 2015-08-07T02:00:00Z")
}

func (a *Address) setTransactionTimeout(value string) error {
	timeout, err := time.ParseDuration(value)
	if err != nil || timeout < time.Second || timeout > 24*time.Hour {
		return errors.New("want a length of time from 1s to 24h, such as 30s or 5m")
	}
	a.transactionTimeout = timeout
	return nil
}

// groupOr returns the consumer group, or else one named after the component.
func (a Address) groupOr(topology, component string) string {
	return cmp.Or(a.group, "gust-"+topology+"-"+component)
}

func text(field *string) func(string) error {
	return func(value string) error {
		*field = value
		if value == "" {
			return errors.New("needs a value")
		}
		return nil
	}
}

func oneOf[T any](field *T, values map[string]T) func(string) error {
	return func(value string) error {
		v, ok := values[strings.ToLower(value)]
		if !ok {
			return errors.New("want " + choices(values))
		}
		*field = v
		return nil
	}
}

func choices[T any](values map[string]T) string {
	return "one of " + strings.TrimPrefix(strings.Join(slices.Sorted(maps.Keys(values)), ", "), ", ")
}
