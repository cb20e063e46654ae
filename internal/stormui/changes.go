package stormui

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
)

const maxBody = 1 << 20

type operation func(r *http.Request, topology string) error

func (a *api) change(name string, do operation) route {
	return func(r *http.Request) (object, error) {
		if err := security.Need(r.Context(), security.Admin); err != nil {
			return nil, err
		}
		d, err := a.describe(r)
		if err != nil {
			return nil, err
		}
		return object{"topologyOperation": name, "topologyId": d.ID, "status": "success"}, do(r, d.Name)
	}
}

func (a *api) setActive(active bool) operation {
	return func(r *http.Request, topology string) error {
		return a.cluster.SetActive(r.Context(), topology, active)
	}
}

func (a *api) kill(r *http.Request, topology string) error {
	wait, err := waitOf(r)
	if err != nil {
		return err
	}
	return a.cluster.Kill(r.Context(), topology, wait)
}

// rebalance takes the body that Storm's manual describes. It refuses an unknown key,
// because the caller would otherwise be told of a success that changed nothing.
func (a *api) rebalance(r *http.Request, topology string) error {
	wait, err := waitOf(r)
	if err != nil {
		return err
	}
	var body struct {
		RebalanceOptions struct {
			NumWorkers int
			Executors  map[string]int
		}
		Callback string // Callback is accepted and ignored.
	}
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil && !errors.Is(err, io.EOF) {
		return web.Errorf(http.StatusBadRequest, `want no body, or {"rebalanceOptions": {"numWorkers": N, "executors": {"COMPONENT": N}}}: %v`, err)
	}
	options := body.RebalanceOptions
	_, err = a.cluster.Rebalance(r.Context(), protocol.Rebalance{Name: topology, Wait: wait, Workers: options.NumWorkers, Parallelism: options.Executors})
	return err
}

func waitOf(r *http.Request) (time.Duration, error) {
	seconds, err := strconv.ParseUint(r.PathValue("wait"), 10, 31)
	if err != nil {
		return 0, web.Errorf(http.StatusBadRequest, "the wait must be whole seconds, not %.40q", r.PathValue("wait"))
	}
	return time.Duration(seconds) * time.Second, nil
}
