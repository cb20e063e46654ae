package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/security"
)

// Config describes a Supervisor. Begin with [ReadConfig], and set Gust.
type Config struct {
	// Dir holds the Supervisor's identity, fetched code and workers' local state.
	Dir string
	// Gust is the command of a worker whose topology brings no program.
	Gust []string
	// Seeds are the addresses of Nimbuses.
	Seeds []string
	// Security is the policy of the Supervisor and its workers.
	Security security.Policy

	// Bind is the host that workers listen on, and Host is how others reach it.
	Bind, Host string
	// Ports has one port for each slot.
	Ports []int

	// StartTimeout is how long a worker may take to its first heartbeat.
	// WorkerTimeout is how long it may take between later heartbeats.
	StartTimeout, WorkerTimeout time.Duration

	// LogPort serves the workers' logs; 0 picks a free one.
	LogPort int
	// LogDir holds the workers' logs. The default is in Dir.
	LogDir string
	// LogBytes bounds each worker's log. LogAge is how long a log is kept after its worker has ended.
	LogBytes int64
	LogAge   time.Duration
	// LogJSON makes workers log in JSON.
	LogJSON bool

	// Tied makes the workers end with the Supervisor, however it ends. Otherwise
	// they go on, and the next Supervisor on Dir adopts them.
	Tied bool
	Log  *slog.Logger
}

// ReadConfig reads a Supervisor's settings.
func ReadConfig(settings config.Values) (Config, error) {
	r := settings.Over(config.Defaults()).Reader()
	c := Config{
		Dir:           filepath.Join(r.String("storm.local.dir", ""), "supervisor"),
		Bind:          cmp.Or(r.String("supervisor.bind", ""), "127.0.0.1"),
		Host:          r.String("storm.local.hostname", ""),
		Ports:         r.Ports("supervisor.slots.ports", nil),
		StartTimeout:  r.Seconds("supervisor.worker.start.timeout.secs", 0),
		WorkerTimeout: r.Seconds("supervisor.worker.timeout.secs", 0),
		LogPort:       r.Int("logviewer.port", 0, 0, 65535),
		LogDir:        r.String("storm.log.dir", ""),
		LogBytes:      int64(r.Int("logviewer.max.per.worker.logs.size.mb", 0, 1, 1<<30)) << 20,
		LogAge:        time.Duration(r.Int("logviewer.cleanup.age.mins", 0, 1, 1<<26)) * time.Minute,
	}
	nimbus, err := client.FromConfig(settings)
	if err = errors.Join(err, r.Err()); err != nil {
		return c, err
	}
	c.Seeds = nimbus.Seeds()
	if c.Security, err = security.ReadPolicy(settings); err != nil {
		return c, err
	}
	switch {
	case len(c.Ports) == 0:
		err = errors.New("setting supervisor.slots.ports: want at least one port")
	case c.WorkerTimeout < 2*time.Second:
		err = fmt.Errorf("setting supervisor.worker.timeout.secs: want 2 or more, since workers send a heartbeat once a second")
	case c.Host == "":
		c.Host = c.Bind
		if ip, _ := netip.ParseAddr(c.Bind); ip.IsUnspecified() {
			c.Host, err = os.Hostname()
		}
	}
	return c, err
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
