package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gust-stream/gust/apps/trending/dashboard"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/site"
)

// dashboardFlags override the ui.* settings. The zero value overrides none.
type dashboardFlags struct {
	set   *pflag.FlagSet
	addr  string
	hosts []string
}

func newDashboardFlags(cmd *cobra.Command) *dashboardFlags {
	f := &dashboardFlags{set: cmd.Flags()}
	f.set.StringVar(&f.addr, "addr", "", "serve the page at `HOST:PORT`; port 0 takes a free one (default ui.host and ui.port: 127.0.0.1:8080)")
	f.set.StringSliceVar(&f.hosts, "allow-host", nil, "also answer to this host `NAME`, as a reverse proxy on this machine sends it")
	return f
}

// view returns the page's parameters for the ranking that the command line asks for.
func (f *dashboardFlags) view() url.Values {
	view := url.Values{}
	for flag, parameter := range map[string]string{"by": "by", "window": "window", "top": "n", "at": "at", "segment": "segment"} {
		if f.set.Changed(flag) {
			view.Set(parameter, f.set.Lookup(flag).Value.String())
		}
	}
	if f.set.Changed("stories") && f.set.Lookup("stories").Value.String() == "true" && !view.Has("by") {
		view.Set("by", "stories")
	}
	if f.set.Changed("replay") {
		view.Del("at") // With --replay, --at is where the replay starts.
	}
	return view
}

// A dashboardSite is bound before the topology starts, so that a port that is in use
// fails the command before it has done any work.
type dashboardSite struct {
	listener net.Listener
	policy   security.Policy
	flags    *dashboardFlags
	server   *http.Server
	// routes is the server's handler. It is empty until run is called.
	routes *http.ServeMux
}

// listen binds the port of one dashboard. Any address is allowed even without TLS,
// because the dashboard's writes need a token of their own.
func (f *dashboardFlags) listen(settings config.Values) (*dashboardSite, error) {
	return f.bind(settings, false)
}

// bind binds a site's port. If the site can change topologies, the security policy decides which addresses are allowed.
func (f *dashboardFlags) bind(settings config.Values, operates bool) (*dashboardSite, error) {
	c, err := site.ReadConfig(settings)
	if err != nil {
		return nil, err
	}
	policy, hosts := c.Security, append(c.Allowed, f.hosts...)
	addr, remedy := cmp.Or(f.addr, c.Addr()), "--addr HOST:PORT"
	if f.set == nil {
		remedy = "-c ui.host=HOST -c ui.port=PORT"
	}
	listener, err := net.Listen("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = errors.New("the address is in use")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve the page at %s: %w; choose another with %s", addr, err, remedy)
	}
	if operates || policy.Secured() {
		if listener, err = policy.ListenHTTP(listener); err != nil {
			return nil, err
		}
	}
	routes := http.NewServeMux()
	return &dashboardSite{listener, policy, f, web.NewServer(web.Admit(policy, security.View, routes), hosts...), routes}, nil
}

// URL returns the site's root, as a browser on this machine reaches it.
func (s *dashboardSite) URL() string { return web.URL(s.listener, s.policy) }

// run serves a handler until Close.
func (s *dashboardSite) run(handler http.Handler) error {
	s.routes.Handle("/", handler)
	if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// serve prints the URL, and serves one topology's dashboard in the background.
func (s *dashboardSite) serve(caller drpc.Caller, log io.Writer) {
	_, _ = fmt.Fprintln(log, "Dashboard:", s.URL()+(&url.URL{RawQuery: s.flags.view().Encode()}).String())
	go func() {
		if err := s.run(dashboard.New(caller)); err != nil {
			_, _ = fmt.Fprintln(log, "The dashboard has stopped:", err)
		}
	}()
}

func (s *dashboardSite) Close() {
	_ = s.server.Close()
	_ = s.listener.Close()
}
