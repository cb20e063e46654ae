package drpc

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/link"
	"github.com/gust-stream/gust/drpc/internal/watch"
	"github.com/gust-stream/gust/thrift"
)

// Storm's ports.
const (
	callPort        = 3772
	invocationsPort = 3773
	httpPort        = 3774
)

const (
	defaultTimeout   = 30 * time.Second
	defaultQueueSize = 1024
	defaultMaxArgs   = 1 << 20

	defaultWatchInterval = 250 * time.Millisecond
	defaultMaxWatchers   = 10_000
	defaultMaxWatches    = 256

	// frameSlack is the room in a frame for everything except the arguments.
	frameSlack = 4 << 10
)

// These are the settings of direct calls.
const (
	directKey      = "drpc.direct"
	directBindKey  = "drpc.direct.bind"
	directPortsKey = "drpc.direct.ports"
)

// A ServerConfig describes a server. The zero value is one with no ports, for
// callers and topologies in its own process.
type ServerConfig struct {
	// These are the addresses to listen on, as host:port: Addr for Thrift callers, InvocationsAddr for topologies
	// and pollers, and HTTPAddr for HTTP. Port 0 picks a free port, and "" turns the port off.
	Addr, InvocationsAddr, HTTPAddr string
	// Timeout applies to calls that have no deadline. The default is 30 seconds.
	Timeout time.Duration
	// QueueSize bounds the calls that wait for each function. The default is 1,024.
	QueueSize int
	// MaxArgs bounds a call's arguments, in bytes. The default is 1 MiB.
	MaxArgs int
	// Watch configures the watching of functions. nil gives the defaults.
	Watch *WatchConfig
	// Security decides who may call. By default, anyone on loopback may.
	Security security.Policy
	Log      *slog.Logger
}

// A WatchConfig says how a server runs watches. The zero value gives the defaults.
type WatchConfig struct {
	// Interval is the minimum time between two calls of one watch. The default is 250 ms.
	Interval time.Duration
	// MaxWatchers bounds the clients that watch. The default is 10,000.
	MaxWatchers int
	// MaxWatches bounds the different pairs of a function and its arguments. The default is 256.
	MaxWatches int
	// Trusted names functions that change nothing, or is "*" for all. Only these can be watched
	// when a poller or a worker of an older release serves them, since neither can refuse a change.
	Trusted []string
}

func (c *WatchConfig) withDefaults() watch.Config {
	c = cmp.Or(c, new(WatchConfig))
	return watch.Config{
		Interval:    cmp.Or(c.Interval, defaultWatchInterval),
		MaxWatchers: cmp.Or(c.MaxWatchers, defaultMaxWatchers),
		MaxWatches:  cmp.Or(c.MaxWatches, defaultMaxWatches),
		Trusted:     slices.Clone(c.Trusted),
	}
}

// ReadServerConfig reads the drpc.* settings. By default the server has Storm's
// three ports, on loopback.
func ReadServerConfig(settings config.Values) (ServerConfig, error) {
	r := settings.Reader()
	host := cmp.Or(r.String("drpc.bind", ""), "127.0.0.1")
	addr := func(key string, fallback int) string {
		if port := r.Int(key, fallback, -1, 65535); port >= 0 {
			return net.JoinHostPort(host, strconv.Itoa(port))
		}
		return ""
	}
	c := ServerConfig{
		Addr:            addr("drpc.port", callPort),
		InvocationsAddr: addr("drpc.invocations.port", invocationsPort),
		HTTPAddr:        addr("drpc.http.port", httpPort),
		Timeout:         r.Seconds("drpc.request.timeout.secs", defaultTimeout),
		QueueSize:       r.Int("drpc.queue.size", defaultQueueSize, 1, 1<<20),
		MaxArgs:         r.Int("drpc.max_buffer_size", defaultMaxArgs, 1, thrift.MaxFrame-frameSlack),
		Watch:           readWatchConfig(r),
	}
	var err error
	c.Security, err = security.ReadPolicy(settings)
	return c, errors.Join(r.Err(), err)
}

// readWatchConfig returns nil if none of its keys is set.
func readWatchConfig(r *config.Reader) *WatchConfig {
	count := func(key string) int { return r.Int(key, 0, 1, math.MaxInt32) }
	c := &WatchConfig{
		Interval:    time.Duration(count("drpc.watch.interval.ms")) * time.Millisecond,
		MaxWatchers: count("drpc.watch.max.watchers"),
		MaxWatches:  count("drpc.watch.max.watches"),
		Trusted:     r.Strings("drpc.watch.trusted"),
	}
	if c.Interval == 0 && c.MaxWatchers == 0 && c.MaxWatches == 0 && len(c.Trusted) == 0 {
		return nil
	}
	return c
}

// readDirectPort returns nil if direct calls are turned off.
func readDirectPort(r *config.Reader, policy security.Policy) *link.PortConfig {
	if !r.Bool(directKey, true) {
		return nil
	}
	return &link.PortConfig{Host: cmp.Or(r.String(directBindKey, ""), "127.0.0.1"), Ports: r.Ports(directPortsKey, nil), Security: policy}
}

// ReadServers returns the addresses that a client should call: those in
// drpc.servers, or else this machine's.
func ReadServers(settings config.Values) ([]string, error) {
	addrs, err := readServers(settings, "drpc.port", callPort)
	if err != nil || len(addrs) > 0 {
		return addrs, err
	}
	return readServers(config.Values{"drpc.servers": "127.0.0.1", "drpc.port": settings["drpc.port"]}, "drpc.port", callPort)
}

// readServers reads drpc.servers. An address with no port gets the port in the setting portKey.
func readServers(settings config.Values, portKey string, fallback int) ([]string, error) {
	r := settings.Reader()
	addrs := r.Addrs("drpc.servers", r.Int(portKey, fallback, -1, 65535))
	return addrs, r.Err()
}
