package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/nimbuserr"
)

const (
	maxBody = 1 << 20
	// actTimeout is shorter than the server's time limit for an answer.
	actTimeout = 25 * time.Second
	cpuProfile = 10 * time.Second
	maxWait    = 24 * 60 * 60
)

// rights are what the caller may do, so that the page offers nothing else. They are
// not part of a feed, because all viewers share the feeds.
type rights struct {
	Admin     bool     `json:"admin"`
	Functions []string `json:"functions,omitempty"`
}

func (s *server) rights(r *http.Request) (rights, error) {
	functions, _ := ask(r.Context(), s.drpc.Functions) // The cluster's feed reports the error.
	denied := func(function string) bool { return security.Need(r.Context(), security.Call(function)) != nil }
	return rights{security.Need(r.Context(), security.Admin) == nil, slices.DeleteFunc(slices.Clone(functions), denied)}, nil
}

func readBody[T any](r *http.Request) (body T, _ error) {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, web.Errorf(http.StatusBadRequest, "the request's JSON: %v", err)
	}
	return body, nil
}

type changeRequest struct {
	Topology string `json:"topology"`
	// WaitSecs limits the drain. The default is the message time-out.
	WaitSecs    *int           `json:"wait_secs"`
	Workers     int            `json:"workers"`
	Parallelism map[string]int `json:"parallelism"`
}

func (s *server) change(r *http.Request) (receipt protocol.Receipt, err error) {
	if err := security.Need(r.Context(), security.Admin); err != nil {
		return receipt, err
	}
	c, err := readBody[changeRequest](r)
	if err != nil {
		return receipt, err
	}
	wait := protocol.DefaultWait
	if c.WaitSecs != nil {
		if *c.WaitSecs < 0 || *c.WaitSecs > maxWait {
			return receipt, web.Errorf(http.StatusBadRequest, "wait_secs: want a number from 0 to %d", maxWait)
		}
		wait = time.Duration(*c.WaitSecs) * time.Second
	}
	ctx, cancel := context.WithTimeout(r.Context(), actTimeout)
	defer cancel()
	defer s.hub.Refresh()
	switch change := r.PathValue("change"); change {
	case "activate", "deactivate":
		return receipt, s.cluster.SetActive(ctx, c.Topology, change == "activate")
	case "rebalance":
		return s.cluster.Rebalance(ctx, protocol.Rebalance{Name: c.Topology, Wait: wait, Workers: c.Workers, Parallelism: c.Parallelism})
	case "kill":
		return receipt, s.cluster.Kill(ctx, c.Topology, wait)
	}
	return receipt, web.Errorf(http.StatusNotFound, "there is nothing at %q", r.URL.Path)
}

type callAnswer struct {
	Result string  `json:"result"`
	Took   float64 `json:"took"`
}

func (s *server) call(r *http.Request) (callAnswer, error) {
	function := r.URL.Query().Get("function")
	if err := security.Need(r.Context(), security.Call(function)); err != nil {
		return callAnswer{}, err
	}
	args, err := readBody[string](r)
	if err != nil {
		return callAnswer{}, err
	}
	if s.drpc.Call == nil {
		return callAnswer{}, web.Errorf(http.StatusNotFound, "the topology has no DRPC functions")
	}
	ctx, cancel := context.WithTimeout(r.Context(), actTimeout)
	defer cancel()
	began := time.Now()
	result, err := s.drpc.Call(ctx, function, args)
	switch {
	case errors.Is(err, nimbuserr.ErrUnconfirmed):
		err = web.Errorf(http.StatusGatewayTimeout, "%v", err)
	case err != nil:
		err = web.Errorf(http.StatusBadGateway, "%v", err)
	}
	return callAnswer{result, time.Since(began).Seconds()}, err
}

func (s *server) profile(w http.ResponseWriter, r *http.Request) error {
	if err := security.Need(r.Context(), security.Admin); err != nil {
		return err
	}
	query := r.URL.Query()
	ctx, cancel := context.WithTimeout(r.Context(), actTimeout)
	defer cancel()
	seen, workers, err := s.workersOf(ctx, query.Get("topology"))
	if err != nil {
		return Refusal(err)
	}
	at := slices.IndexFunc(seen.Workers, func(w protocol.WorkerInfo) bool { return w.ID == query.Get("worker") })
	if at < 0 {
		return web.Errorf(http.StatusNotFound, "topology %q has no worker %.100q", seen.Name, query.Get("worker"))
	}
	profile, err := workers[at].Profile(ctx, query.Get("kind"), cpuProfile)
	if err != nil {
		return Refusal(err)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(profile) // A write fails only if the client has left.
	return nil
}
