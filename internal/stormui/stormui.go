// Package stormui answers the REST routes of Storm's UI, with Storm's keys, so that
// scripts written for it work. docs/monitoring.md lists the differences.
package stormui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/console"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
)

// Prefix is the pattern to serve the routes under.
const Prefix = "/api/v1/"

// requestTimeout is longer than an election of Nimbuses.
const requestTimeout = 20 * time.Second

// A Cluster is a [console.Cluster] that also has settings.
type Cluster interface {
	console.Cluster
	Settings(context.Context) (config.Values, error)
}

// An object is a JSON object of Storm's API. It is a map, because several objects share groups of keys.
type object = map[string]any

type api struct {
	cluster Cluster
	history history
}

// New returns the routes, which must go behind [web.Admit]. Until ctx ends it samples
// every topology, because Storm gives its counts by windows of time.
func New(ctx context.Context, cluster Cluster) http.Handler {
	a, mux := &api{cluster: cluster}, http.NewServeMux()
	go a.keepHistory(ctx)
	for pattern, answer := range map[string]route{
		"GET /api/v1/cluster/summary":                     a.listed(clusterSummary),
		"GET /api/v1/cluster/configuration":               func(r *http.Request) (object, error) { return cluster.Settings(r.Context()) },
		"GET /api/v1/nimbus/summary":                      a.listed(nimbusSummary),
		"GET /api/v1/supervisor/summary":                  a.listed(supervisorSummary),
		"GET /api/v1/supervisor":                          a.supervisor,
		"GET /api/v1/topology/summary":                    a.listed(topologySummaries),
		"GET /api/v1/topology/{id}":                       a.topology,
		"GET /api/v1/topology/{id}/metrics":               a.topology,
		"GET /api/v1/topology/{id}/component/{component}": a.component,
		"GET /api/v1/topology/{id}/visualization":         a.visualization,
		"GET /api/v1/topology/{id}/visualization-init":    a.streamTable,
		"GET /api/v1/topology-workers/{id}":               a.workers,
		"POST /api/v1/topology/{id}/activate":             a.change("activate", a.setActive(true)),
		"POST /api/v1/topology/{id}/deactivate":           a.change("deactivate", a.setActive(false)),
		"POST /api/v1/topology/{id}/kill/{wait}":          a.change("kill", a.kill),
		"POST /api/v1/topology/{id}/rebalance/{wait}":     a.change("rebalance", a.rebalance),
		Prefix: func(r *http.Request) (object, error) {
			return nil, web.Errorf(http.StatusNotFound, "Gust does not have the route %.20s %.200q", r.Method, r.URL.Path)
		},
	} {
		mux.Handle(pattern, answer)
	}
	return mux
}

type route func(*http.Request) (object, error)

var errJSONP = web.Errorf(http.StatusBadRequest, "callback: there is no JSONP, since it would let any site read these answers")

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	body, err := object(nil), errJSONP
	if !r.URL.Query().Has("callback") {
		body, err = answer(r.WithContext(ctx))
	}
	status := http.StatusOK
	if err != nil {
		status = statusOf(w, err)
		body = object{"error": fmt.Sprint(status, " ", http.StatusText(status)), "errorMessage": err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A write fails only if the client has left.
}

func statusOf(w http.ResponseWriter, err error) int {
	if denial, ok := errors.AsType[*security.Denial](err); ok {
		return denial.Status(w)
	}
	if refusal, ok := errors.AsType[*web.Error](console.Refusal(err)); ok && !errors.Is(err, protocol.NotAlive) {
		return refusal.Status
	}
	return http.StatusInternalServerError // Storm answers 500 for an unknown topology.
}

// describe finds the request's topology by its id alone. A topology that was later
// submitted under the same name is a different one.
func (a *api) describe(r *http.Request) (d protocol.Description, _ error) {
	list, err := a.cluster.List(r.Context())
	if err != nil {
		return d, err
	}
	for _, t := range list.Topologies {
		if t.ID == r.PathValue("id") {
			return a.cluster.Describe(r.Context(), t.Name)
		}
	}
	return d, protocol.NotAlive.Errorf("no topology has the id %.300q", r.PathValue("id"))
}
