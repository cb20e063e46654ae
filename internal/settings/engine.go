package settings

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// These are the names of the keys that the engine reads. Package core documents them.
const (
	KeyGuarantee          = "topology.guarantee"
	KeyAckers             = "topology.acker.executors"
	KeyMessageTimeout     = "topology.message.timeout.secs"
	KeyTreesExpire        = "topology.enable.message.timeouts"
	KeyMaxSpoutPending    = "topology.max.spout.pending"
	KeyMaxRetries         = "topology.max.retries"
	KeyTick               = "topology.tick.tuple.freq.secs"
	KeyCheckpointInterval = "topology.state.checkpoint.interval.ms"
	KeyCheckpointStore    = "topology.state.checkpoint.store"
	KeyAllowRewind        = "topology.state.allow.rewind"
	KeyCacheMB            = "topology.state.cache.mb"
	KeyRename             = "topology.state.rename"
	KeyDrop               = "topology.state.drop"
)

// These are the values of [KeyGuarantee].
const (
	AtLeastOnce = "at-least-once"
	ExactlyOnce = "exactly-once"
)

// MostPending is the largest value of [KeyMaxSpoutPending].
const MostPending = 1 << 23

// Each key of the engine has its default and its range here, and nowhere else.
var (
	Guarantee          = oneOf(KeyGuarantee, AtLeastOnce, ExactlyOnce)
	Ackers             = whole(KeyAckers, 1, 0, math.MaxInt32)
	MessageTimeout     = duration(KeyMessageTimeout, 30)
	TreesExpire        = boolean(KeyTreesExpire, true)
	MaxSpoutPending    = whole(KeyMaxSpoutPending, 1<<18, 1, MostPending)
	MaxRetries         = whole(KeyMaxRetries, -1, 0, math.MaxInt32).optional()
	Tick               = duration(KeyTick, 0).optional()
	CheckpointInterval = duration(KeyCheckpointInterval, 1000)
	CheckpointStore    = text(KeyCheckpointStore)
	AllowRewind        = boolean(KeyAllowRewind, false)
	CacheMB            = whole(KeyCacheMB, 128, 1, 1<<20)
	Renames            = paths(KeyRename)
	Drops              = paths(KeyDrop)
)

// A Key is a setting with its type, its default and its range.
type Key[T any] struct {
	Name string
	// Default is the value that "gust config" shows for an unset key, or nil if there is none.
	Default any
	// Read returns the key's value. If the value is wrong, the reader records an error.
	Read func(*Reader) T
}

// optional is for a key whose fallback only means "not set", and so is not shown as a default.
func (k Key[T]) optional() Key[T] {
	k.Default = nil
	return k
}

func text(name string) Key[string] {
	return Key[string]{name, nil, func(r *Reader) string { return r.String(name, "") }}
}

func boolean(name string, fallback bool) Key[bool] {
	return Key[bool]{name, fallback, func(r *Reader) bool { return r.Bool(name, fallback) }}
}

func whole(name string, fallback, low, high int) Key[int] {
	return Key[int]{name, fallback, func(r *Reader) int { return r.Int(name, fallback, low, high) }}
}

func oneOf(name, fallback, other string) Key[string] {
	return Key[string]{name, fallback, func(r *Reader) string {
		return Read(r, name, fallback, fallback+" or "+other, func(value any) (string, bool) {
			s, _ := value.(string)
			return s, s == fallback || s == other
		})
	}}
}

// Unit returns a millisecond for a key that ends in ".ms", and a second for any other key.
func Unit(key string) time.Duration {
	if strings.HasSuffix(key, ".ms") {
		return time.Millisecond
	}
	return time.Second
}

// duration accepts a [time.Duration], or a number in the key's [Unit].
func duration(name string, fallback int) Key[time.Duration] {
	const want, year = "a number that gives between a millisecond and a year", 365 * 24 * time.Hour
	unit := Unit(name)
	return Key[time.Duration]{name, fallback, func(r *Reader) time.Duration {
		return Read(r, name, time.Duration(fallback)*unit, want, func(value any) (time.Duration, bool) {
			if d, ok := value.(time.Duration); ok {
				return d, time.Millisecond <= d && d <= year
			}
			n, ok := number(value)
			nanos := n * float64(unit)
			return time.Duration(nanos), ok && float64(time.Millisecond) <= nanos && nanos <= float64(year)
		})
	}}
}

// paths accepts a list, or one text with commas between the items. Unlike in
// [Reader.Strings], a space does not separate items, since a path may contain one.
func paths(name string) Key[[]string] {
	return Key[[]string]{name, nil, func(r *Reader) []string {
		return Read(r, name, nil, "a text or a list of texts", func(value any) (items []string, ok bool) {
			switch value := value.(type) {
			case []string:
				return value, true
			case string:
				for item := range strings.SplitSeq(value, ",") {
					items = append(items, strings.TrimSpace(item))
				}
			case []any:
				for _, item := range value {
					items = append(items, fmt.Sprint(item))
				}
			default:
				return nil, false
			}
			return items, true
		})
	}}
}
