package java

import (
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/settings"
)

const (
	pendingKey   = settings.KeyMaxSpoutPending
	tickKey      = settings.KeyTick
	autoscaleKey = "topology.autoscale.tasks"
)

// ensembles are the keys that list servers, each with the key of their port.
var ensembles = map[string]string{
	"drpc.servers":                    "drpc.invocations.port",
	"storm.zookeeper.servers":         "storm.zookeeper.port",
	"transactional.zookeeper.servers": "transactional.zookeeper.port",
}

// OfTopology is [config.Values.OfTopology] for a topology with Java components,
// whose classes also connect to the DRPC servers and to ZooKeeper.
func OfTopology(values config.Values) spec.Config {
	own := spec.Config(values.OfTopology())
	for servers, port := range ensembles {
		own[servers], own[port] = values[servers], values[port]
	}
	return AdaptSettings(spec.Merge(own))
}

// AdaptSettings returns one layer of a Java topology's settings, in a form that both the engine and Storm's classes take.
func AdaptSettings(layer spec.Config) spec.Config {
	layer = maps.Clone(layer)
	read := func(key string) (n int, found bool) {
		r := config.Values(layer).Reader()
		n = r.Int(key, 0, math.MinInt, math.MaxInt)
		return n, layer[key] != nil && r.Err() == nil // A wrong value is left for validation to name.
	}
	if secs, found := read(tickKey); found && secs <= 0 {
		delete(layer, tickKey)
	}
	if pending, found := read(pendingKey); found && pending == 0 { // In Storm, 0 means no limit.
		layer[pendingKey] = settings.MaxSpoutPending.Default
	} else if found {
		layer[pendingKey] = min(pending, settings.MostPending)
	}
	for servers, port := range ensembles {
		if number, found := read(port); found {
			layer[port] = number
		}
		splitServers(layer, servers, port)
	}
	return layer
}

// splitServers gives Storm's classes what they expect: a list of hosts, and one port.
// Of servers that name different ports, only those with the first one stay.
func splitServers(layer spec.Config, serversKey, portKey string) {
	var hosts []any
	var first string
	for i, server := range config.Values(layer).Reader().Strings(serversKey) {
		host, port, err := net.SplitHostPort(server)
		if err != nil {
			host, port = server, ""
		}
		if i == 0 {
			first = port
		}
		if port == first {
			hosts = append(hosts, host)
		}
	}
	if hosts != nil {
		layer[serversKey] = hosts
	}
	if port, err := strconv.Atoi(first); err == nil {
		layer[portKey] = port
	}
}

// ofComponents are the keys that Gust reads and that a Java component may have for itself.
var ofComponents = []string{pendingKey, tickKey, autoscaleKey, settings.KeyMaxRetries, "topology.max.task.parallelism", "topology.tasks"}

// ownSettings leaves out what Storm ignores on a component. Many components
// return a whole Config, whose other keys Gust would obey or refuse.
func ownSettings(layer spec.Config) spec.Config {
	known := config.Defaults()
	layer = AdaptSettings(layer)
	maps.DeleteFunc(layer, func(key string, value any) bool {
		_, read := known[key]
		return value == nil || read && !slices.Contains(ofComponents, key)
	})
	if len(layer) == 0 {
		return nil
	}
	return layer
}

// readInJVM are the prefixes of the keys that Storm's classes read, and that Gust does not.
var readInJVM = []string{
	"storm.cluster.mode", "storm.nimbus.retry.", "storm.thrift.", "storm.zookeeper.connection.", "storm.zookeeper.retry.",
	"topology.auto.task.hooks", "topology.bolts.", "topology.debug", "topology.fall.back.on.java.serialization", "topology.kryo.",
	"topology.multilang.serializer", "topology.skip.missing.kryo.registrations", "topology.sleep.spout.wait.",
	"topology.spout.max.batch.size", "topology.spout.wait.", "topology.state.kryo.", "topology.state.provider",
	"topology.submission.notifier.", "topology.transactional.id", "topology.trident.", "topology.tuple.serializer",
	"topology.worker.shared.thread.pool.size",
	// Of these keys, only the heap size is used. Trident sets the others on every component, and each would cause a warning.
	"topology.component.",
}

// metricsKeys name classes that Storm would hand its metrics to.
var metricsKeys = []string{"storm.metrics.reporters", "topology.metrics.consumer.register", "topology.metrics.reporters"}

// CheckSettings is [config.Check] for a topology with Java components, or for one such component.
func CheckSettings(values config.Values) (warnings []string, err error) {
	if err := values.CheckSize(); err != nil {
		return nil, err
	}
	rest := maps.Clone(values)
	maps.DeleteFunc(rest, func(key string, _ any) bool {
		return slices.Contains(metricsKeys, key) || slices.ContainsFunc(readInJVM, func(start string) bool { return strings.HasPrefix(key, start) })
	})
	warnings, err = config.Check(rest)
	for _, key := range metricsKeys {
		if isSet(values[key]) {
			warnings = append(warnings, "Gust ignores "+key+": Storm's metrics go to Prometheus, with names that start with gust_user_storm_")
		}
	}
	return warnings, err
}

// isSet reports whether a setting has a value that is not empty.
func isSet(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) > 0
	case map[string]any:
		return len(v) > 0
	}
	return value != nil && value != ""
}
