package nimbus

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
)

// Config sets up a Nimbus. Only Dir is required.
type Config struct {
	// Addr is where to listen. The default is a free port on loopback.
	Addr string
	// HTTPAddr is where to serve metrics and health. By default they are not served.
	HTTPAddr string
	// Host is what Storm's clients are told to dial. The default is the bound address,
	// or the machine's name if Nimbus binds every address.
	Host string
	// Dir holds the cluster's state and uploads. One Nimbus has it at a time.
	Dir string
	// Store is the blob store's location. The default is "blobs" in Dir.
	Store string
	// ZooKeeper, if it has servers, holds the cluster's state and elects the leader.
	ZooKeeper ZooKeeper
	// Security decides who may call. By default, anyone on loopback.
	Security security.Policy
	// Settings are the cluster's settings. Those for topologies are defaults for each topology's own.
	Settings config.Values
	// Complete validates a topology of registered and shell components, and returns
	// it with what only their classes know. If it is nil, a topology is accepted as it is.
	Complete func(spec.Topology) (spec.Topology, error)
	// Registered reports whether Complete knows a class. Without it, a Thrift client's
	// java_object is a Java class if its name has a dot.
	Registered func(class string) bool
	Log        *slog.Logger

	// MachineTimeout is how long a worker and its Supervisor may be silent before
	// their machine counts as dead. The default is 5 seconds.
	MachineTimeout time.Duration
	// WorkerTimeout is how long a worker may be silent before it counts as hung. The default is 10 seconds.
	WorkerTimeout time.Duration
	// LaunchTimeout is how long a worker or a new version may take to start. The default is 2 minutes.
	LaunchTimeout time.Duration
	// UploadExpiry is how long an unused upload is kept. The default is an hour.
	UploadExpiry time.Duration
	// MaxUpload limits the bytes of an upload, and of an unpacked archive. The default is 1 GiB.
	MaxUpload int64
}

// ZooKeeper says how to reach an ensemble.
type ZooKeeper struct {
	// Servers has the address of each server, as host:port.
	Servers []string
	// Root is the parent of Gust's own node, "gust".
	Root string
	// Timeout is how long a leader may be silent before it loses its role. The default is 5 seconds.
	// If ZooKeeper grants another time-out, that one applies.
	Timeout time.Duration
	// Auth, as USER:PASSWORD, keeps everyone else from Gust's nodes.
	Auth string
	// TLS, unless nil, secures the link.
	TLS *ZooKeeperTLS
}

// ReadConfig takes a Config from the cluster's settings.
func ReadConfig(values config.Values) (Config, error) {
	r := values.Reader()
	policy, err := security.ReadPolicy(values)
	return Config{
		Security: policy,
		ZooKeeper: ZooKeeper{
			Servers: r.Addrs("storm.zookeeper.servers", r.Int("storm.zookeeper.port", 2181, 1, 65535)),
			Root:    r.String("storm.zookeeper.root", ""),
			Timeout: time.Duration(r.Int("storm.zookeeper.session.timeout", 0, 1000, math.MaxInt32)) * time.Millisecond,
			Auth:    r.String("storm.zookeeper.auth.payload", ""),
			TLS:     readZooKeeperTLS(r),
		},
		Addr:           net.JoinHostPort(cmp.Or(r.String("nimbus.bind", ""), "127.0.0.1"), strconv.Itoa(r.Int("nimbus.thrift.port", 6627, 0, 65535))),
		HTTPAddr:       readHTTPAddr(r),
		Host:           r.String("storm.local.hostname", ""),
		Dir:            filepath.Join(r.String("storm.local.dir", "gust-local"), "nimbus"),
		Store:          r.String("blobstore.dir", ""),
		Settings:       values,
		MachineTimeout: r.Seconds("nimbus.supervisor.timeout.secs", 0),
		WorkerTimeout:  r.Seconds("nimbus.task.timeout.secs", 0),
		LaunchTimeout:  r.Seconds("nimbus.task.launch.secs", 0),
		UploadExpiry:   r.Seconds("nimbus.inbox.jar.expiration.secs", 0),
		MaxUpload:      int64(r.Int("nimbus.upload.max.mb", 0, 1, 1<<20)) << 20,
	}, errors.Join(err, r.Err())
}

// readHTTPAddr uses a free port if the Thrift port is not the default, as when several Nimbuses
// share a machine. A port derived from the Thrift port could belong to another of them.
func readHTTPAddr(r *config.Reader) string {
	fallback := 0
	if r.Int("nimbus.thrift.port", 6627, 0, 65535) == 6627 {
		fallback = 6626
	}
	port := r.Int("nimbus.http.port", fallback, -1, 65535)
	if port < 0 {
		return ""
	}
	return net.JoinHostPort(cmp.Or(r.String("nimbus.bind", ""), "127.0.0.1"), strconv.Itoa(port))
}

func (c Config) check() error {
	switch z := c.ZooKeeper; {
	case c.Dir == "":
		return errors.New("nimbus needs a folder for its state")
	case len(z.Servers) > 0 && c.Store == "":
		return errors.New("with storm.zookeeper.servers, every Nimbus must see the same code and checkpoints: set blobstore.dir to a shared folder or an s3:// URL")
	case z.Auth != "" && !strings.Contains(z.Auth, ":"):
		return errors.New("setting storm.zookeeper.auth.payload: want USER:PASSWORD")
	case len(z.Servers) > 0 && z.TLS != nil:
		_, err := z.TLS.load()
		return err
	}
	return nil
}

func (c Config) withDefaults() Config {
	c.Addr = cmp.Or(c.Addr, "127.0.0.1:0")
	c.Store = cmp.Or(c.Store, filepath.Join(c.Dir, "blobs"))
	c.ZooKeeper.Timeout = cmp.Or(c.ZooKeeper.Timeout, 5*time.Second)
	c.Log = cmp.Or(c.Log, slog.Default())
	c.MachineTimeout = cmp.Or(c.MachineTimeout, 5*time.Second)
	c.WorkerTimeout = cmp.Or(c.WorkerTimeout, 10*time.Second)
	c.LaunchTimeout = cmp.Or(c.LaunchTimeout, 2*time.Minute)
	c.UploadExpiry = cmp.Or(c.UploadExpiry, time.Hour)
	c.MaxUpload = cmp.Or(c.MaxUpload, 1<<30)
	return c
}

// topologyDefaults are the cluster's settings that a worker needs.
func (c Config) topologyDefaults() spec.Config {
	defaults := spec.Config(c.Settings.OfTopology())
	for _, key := range []string{"drpc.servers", "drpc.port", "drpc.invocations.port"} {
		defaults[key] = c.Settings[key]
	}
	return spec.Merge(defaults)
}
