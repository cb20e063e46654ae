package graph

import (
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/internal/settings"
)

// Settings are the engine's keys, parsed.
type Settings struct {
	// These are read from the topology alone.
	ExactlyOnce        bool
	Acking             bool
	TreesExpire        bool
	CheckpointInterval time.Duration
	CheckpointStore    string
	AllowRewind        bool
	CacheBytes         int

	// A component may have its own values of these.
	Timeout    time.Duration
	MaxPending int
	MaxRetries int // A negative number means no limit.
	Tick       time.Duration
}

// Warnings names the settings that have no effect under the plan's guarantee.
func (p *Plan) Warnings() []string {
	limited := slices.ContainsFunc(p.Nodes, func(n *Node) bool { return n.Settings.MaxRetries >= 0 })
	switch {
	case limited && p.Settings.ExactlyOnce:
		return []string{settings.KeyMaxRetries + " has no effect under exactly once: a tuple that always fails is retried for ever, unless its bolt rejects it"}
	case limited && !p.Settings.Acking:
		return []string{settings.KeyMaxRetries + " has no effect while " + settings.KeyAckers + " is 0: a tuple that fails is lost"}
	}
	return nil
}

var topologyOnly = []string{settings.KeyGuarantee, settings.KeyAckers, settings.KeyCheckpointInterval, settings.KeyCheckpointStore, settings.KeyAllowRewind, settings.KeyCacheMB, settings.KeyRename, settings.KeyDrop}

func overlay(under, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}

// PlainNumbers returns a copy of a configuration, with each time.Duration in the unit of its key.
func PlainNumbers(config map[string]any) map[string]any {
	plain := map[string]any{}
	for key, value := range config {
		if d, ok := value.(time.Duration); ok {
			value = InUnitOf(key, d)
		}
		plain[key] = value
	}
	return plain
}

// InUnitOf returns d in milliseconds for a key that ends in ".ms", and in seconds for any other.
// The number is an int64 if it is whole, and a float64 if not.
func InUnitOf(key string, d time.Duration) any {
	unit := settings.Unit(key)
	if d%unit == 0 {
		return int64(d / unit)
	}
	return float64(d) / float64(unit)
}

func readSettings(lookup func(key string) any) (Settings, error) {
	r := settings.NewLookupReader(lookup)
	exactlyOnce := settings.Guarantee.Read(r) == settings.ExactlyOnce
	s := Settings{
		ExactlyOnce:        exactlyOnce,
		Acking:             settings.Ackers.Read(r) > 0 && !exactlyOnce,
		TreesExpire:        settings.TreesExpire.Read(r),
		CheckpointInterval: settings.CheckpointInterval.Read(r),
		CheckpointStore:    settings.CheckpointStore.Read(r),
		AllowRewind:        settings.AllowRewind.Read(r),
		CacheBytes:         settings.CacheMB.Read(r) << 20,
		Timeout:            settings.MessageTimeout.Read(r),
		MaxPending:         settings.MaxSpoutPending.Read(r),
		MaxRetries:         settings.MaxRetries.Read(r),
		Tick:               settings.Tick.Read(r),
	}
	return s, r.Err()
}
