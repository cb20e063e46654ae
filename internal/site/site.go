// Package site has what the web ports of a local run and of a cluster share: their
// settings, and the routes around the console.
package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/console"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/internal/stormui"
)

// Config says where a site listens, and which callers it answers.
type Config struct {
	Host string
	Port int
	// Allowed lists more host names that the site answers to over loopback.
	Allowed  []string
	Security security.Policy
}

// ReadConfig reads the ui.* settings, and the identity in security.dir.
func ReadConfig(settings config.Values) (Config, error) {
	r := settings.Reader()
	policy, err := security.ReadPolicy(settings)
	c := Config{
		Host:     cmp.Or(r.String("ui.host", ""), "127.0.0.1"),
		Port:     r.Int("ui.port", 8080, 0, 65535),
		Allowed:  r.Strings("ui.allowed.hosts"),
		Security: policy,
	}
	return c, errors.Join(err, r.Err())
}

// Addr returns the address as host:port.
func (c Config) Addr() string { return net.JoinHostPort(c.Host, strconv.Itoa(c.Port)) }

// Console returns the console's page, with the metrics, the health routes and
// Storm's REST API. They watch the cluster until ctx ends. Serve them behind
// web.Admit, which must ask for the view role.
func Console(ctx context.Context, cluster stormui.Cluster, policy security.Policy, functions console.DRPC) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/", console.New(ctx, cluster, functions))
	routes.Handle(stormui.Prefix, stormui.New(ctx, cluster))
	metrics(cluster, policy).Mount(routes)
	return routes
}

// Call adapts a caller for [console.DRPC].
func Call(caller drpc.Caller) func(ctx context.Context, function, args string) (string, error) {
	return func(ctx context.Context, function, args string) (string, error) {
		answer, err := caller.Call(ctx, function, args)
		return answer.Result, ExplainCall(err)
	}
}

// ExplainCall adds a warning to the error of a DRPC call that may have reached its function.
func ExplainCall(err error) error {
	failure, ok := errors.AsType[*drpc.Error](err)
	if !ok || failure.NotRun || failure.Kind != drpc.ErrTimeout && failure.Kind != drpc.ErrInterrupted {
		return err
	}
	err = fmt.Errorf("%w\nIf the function changes state, the call may still take effect. Read the state before you repeat the call", err)
	return nimbuserr.Mark(err, nimbuserr.ErrUnconfirmed)
}
