package stormui

import (
	"errors"
	"net/http"
	"slices"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/web"
)

// supervisor answers with one Supervisor, or all those of a host, and their workers.
// As in Storm, an id takes precedence over a host.
func (a *api) supervisor(r *http.Request) (object, error) {
	id, host := r.URL.Query().Get("id"), r.URL.Query().Get("host")
	if id == "" && host == "" {
		return nil, web.Errorf(http.StatusBadRequest, "give a Supervisor's id or host, which /api/v1/supervisor/summary lists")
	}
	list, err := a.cluster.List(r.Context())
	if err != nil {
		return nil, err
	}
	var chosen protocol.Cluster
	for _, s := range list.Supervisors {
		if s.ID == id || id == "" && s.Host == host {
			chosen.Supervisors = append(chosen.Supervisors, s)
		}
	}
	switch {
	case chosen.Supervisors == nil && id != "":
		return nil, protocol.NotAlive.Errorf("no live Supervisor has the id %.300q", id)
	case chosen.Supervisors == nil:
		return nil, protocol.NotAlive.Errorf("no live Supervisor is on the host %.300q", host)
	}
	workers := []object{}
	for _, t := range list.Topologies {
		d, err := a.cluster.Describe(r.Context(), t.Name)
		if errors.Is(err, protocol.NotAlive) { // It was killed after the list was made.
			continue
		} else if err != nil {
			return nil, err
		}
		v := view{Description: d, scheme: schemeOf(r)}
		for _, w := range d.Workers {
			if slices.ContainsFunc(chosen.Supervisors, func(s protocol.SupervisorInfo) bool { return s.ID == w.Supervisor }) {
				workers = append(workers, v.worker(w))
			}
		}
	}
	return join(supervisorSummary(chosen), object{"workers": workers, "schedulerDisplayResource": false}), nil
}
