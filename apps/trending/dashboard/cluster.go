package dashboard

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc"
)

// A Cluster serves each trending topology's dashboard at /apps/NAME/. It finds
// them by their functions, so it works while Nimbus is down.
type Cluster struct {
	client *drpc.Client
	mux    http.ServeMux
	// found maps a topology's name to its dashboard, an http.Handler. The dashboard is cached so that its
	// viewers share their queries.
	found sync.Map
}

// NewCluster returns the dashboards of the topologies behind a client's servers.
func NewCluster(client *drpc.Client) *Cluster {
	c := &Cluster{client: client}
	c.mux.Handle("/apps/{name}/", web.Handler(c.serve))
	return c
}

func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.mux.ServeHTTP(w, r) }

// Topologies lists the topologies that have a dashboard, or had one in the last few minutes.
func (c *Cluster) Topologies(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	functions, err := c.client.Functions(ctx)
	var names []string
	for _, function := range functions {
		if name, ok := api.TopologyOf(function, api.FuncStatus); ok {
			names = append(names, name)
		}
	}
	return names, err
}

func (c *Cluster) serve(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	page, ok := c.found.Load(name)
	if !ok {
		names, err := c.Topologies(r.Context())
		if err != nil {
			return httpError(err)
		}
		if !slices.Contains(names, name) {
			return web.Errorf(http.StatusNotFound, "no trending topology is named %q; those running are [%s]", name, strings.Join(names, " "))
		}
		page, _ = c.found.LoadOrStore(name, http.StripPrefix("/apps/"+name, New(topologyCaller{c.client, name})))
	}
	page.(http.Handler).ServeHTTP(w, r)
	return nil
}

// A topologyCaller calls one topology's functions by their plain names.
type topologyCaller struct {
	caller   drpc.Caller
	topology string
}

func (c topologyCaller) Call(ctx context.Context, function, args string) (drpc.Answer, error) {
	return c.caller.Call(ctx, api.Function(c.topology, function), args)
}
