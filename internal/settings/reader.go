// Package settings is the one parser of settings. The engine, the daemons and the commands all
// read their keys with it, so a value means the same in Go, in a file and in a -c flag.
package settings

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Reader returns typed settings. Each method returns its fallback when the key
// is unset or wrong. Err then names every wrong key.
type Reader struct {
	lookup func(key string) any
	errs   []error
}

// NewReader returns a reader of values. A nil value counts as unset.
func NewReader(values map[string]any) *Reader {
	return NewLookupReader(func(key string) any { return values[key] })
}

// NewLookupReader returns a reader that gets each value from lookup. It reads several layers
// of settings with no need to merge them first.
func NewLookupReader(lookup func(key string) any) *Reader { return &Reader{lookup: lookup} }

// Err reports the settings read so far that had the wrong type or range.
func (r *Reader) Err() error { return errors.Join(r.errs...) }

// String reads text.
func (r *Reader) String(key, fallback string) string {
	return Read(r, key, fallback, "text", func(value any) (string, bool) {
		s, ok := value.(string)
		return s, ok
	})
}

// Int reads a whole number from low to high.
func (r *Reader) Int(key string, fallback, low, high int) int {
	return Read(r, key, fallback, fmt.Sprintf("a whole number from %d to %d", low, high), func(value any) (int, bool) {
		n, ok := number(value)
		return int(n), ok && n == math.Trunc(n) && n >= float64(low) && n <= float64(high)
	})
}

// Range reads two positive whole numbers written as "2-16". It returns zeros for
// "off" and false, as it does for a key that is unset.
func (r *Reader) Range(key string) (low, high int) {
	both := Read(r, key, [2]int{}, `the least and the most, such as "2-16", or "off"`, func(value any) ([2]int, bool) {
		text := fmt.Sprint(value)
		if text == "off" || text == "false" {
			return [2]int{}, true
		}
		first, second, _ := strings.Cut(text, "-")
		least, err1 := strconv.ParseInt(strings.TrimSpace(first), 10, 32)
		most, err2 := strconv.ParseInt(strings.TrimSpace(second), 10, 32)
		return [2]int{int(least), int(most)}, err1 == nil && err2 == nil && 1 <= least && least <= most
	})
	return both[0], both[1]
}

// Seconds reads a positive number of seconds.
func (r *Reader) Seconds(key string, fallback time.Duration) time.Duration {
	return Read(r, key, fallback, "a positive number of seconds", func(value any) (time.Duration, bool) {
		n, ok := number(value)
		return time.Duration(n * float64(time.Second)), ok && n >= 1e-9 && n <= math.MaxInt32
	})
}

// Strings reads a list of names, or one text that holds them with commas between.
func (r *Reader) Strings(key string) []string {
	return Read(r, key, nil, "a list of names", func(value any) (names []string, ok bool) {
		switch value := value.(type) {
		case []string:
			return value, true
		case string:
			return strings.Fields(strings.ReplaceAll(value, ",", " ")), true
		case []any:
			for _, item := range value {
				name, ok := item.(string)
				if !ok {
					return nil, false
				}
				names = append(names, name)
			}
			return names, true
		}
		return nil, false
	})
}

// Addrs reads a list of HOST or HOST:PORT, and gives a port to those that have none.
func (r *Reader) Addrs(key string, port int) (addrs []string) {
	for _, item := range r.Strings(key) {
		host, own, err := net.SplitHostPort(item)
		if err != nil {
			host, own = strings.Trim(item, "[]"), strconv.Itoa(port)
		}
		if n, err := strconv.ParseUint(own, 10, 16); err != nil || n == 0 || host == "" || !IsHost(host) {
			r.errs = append(r.errs, fmt.Errorf("setting %s: want HOST or HOST:PORT, not %q", key, Redact(key, item)))
		}
		addrs = append(addrs, net.JoinHostPort(host, own))
	}
	return addrs
}

// Bool reads true or false.
func (r *Reader) Bool(key string, fallback bool) bool {
	return Read(r, key, fallback, "true or false", func(value any) (bool, bool) {
		b, ok := value.(bool)
		return b, ok
	})
}

// Ports reads a list of different ports, or one text that holds them with commas between.
func (r *Reader) Ports(key string, fallback []int) []int {
	return Read(r, key, fallback, "a list of different ports", func(value any) (ports []int, ok bool) {
		text := strings.ReplaceAll(strings.Trim(fmt.Sprint(value), "[]"), ",", " ")
		for item := range strings.FieldsSeq(text) {
			port, err := strconv.ParseUint(item, 10, 16)
			if err != nil || port == 0 || slices.Contains(ports, int(port)) {
				return nil, false
			}
			ports = append(ports, int(port))
		}
		return ports, true
	})
}

// StringMap reads a map of names to text. Numbers and booleans count as their text.
func (r *Reader) StringMap(key string) map[string]string {
	return Read(r, key, nil, "a map of names to text", func(value any) (map[string]string, bool) {
		if texts, ok := value.(map[string]string); ok {
			return texts, true
		}
		items, ok := value.(map[string]any)
		texts := map[string]string{}
		for name, item := range items {
			switch item.(type) {
			case nil, []any, map[string]any:
				return nil, false
			}
			texts[name] = fmt.Sprint(item)
		}
		return texts, ok
	})
}

// Read converts the value of a key. If convert refuses it, the reader records an error that says what it wants.
func Read[T any](r *Reader, key string, fallback T, want string, convert func(any) (T, bool)) T {
	if r.lookup == nil { // The zero Reader has no settings.
		return fallback
	}
	value := r.lookup(key)
	if value == nil {
		return fallback
	}
	converted, ok := convert(value)
	if !ok {
		r.errs = append(r.errs, fmt.Errorf("setting %s: want %s, not %q", key, want, fmt.Sprint(Redact(key, value))))
		return fallback
	}
	return converted
}

var hostName = regexp.MustCompile(`^[\w.-]*$`)

// IsHost reports whether text is a host name or an IP address, with no port.
func IsHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostName.MatchString(text)
}

// number also accepts a number in quotes.
func number(value any) (float64, bool) {
	n, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	return n, err == nil
}
