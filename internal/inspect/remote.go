package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/deadletter"
)

// Handler serves a worker to [Remotes], under the worker's id. The id is in the path
// because a request may come to a port that an earlier worker used.
func Handler(id string, w Worker) http.Handler {
	mux, prefix := http.NewServeMux(), "GET /v1/workers/"+id
	mux.Handle(prefix+"/figures", web.JSON(func(r *http.Request) (figures.Worker, error) { return w.Metrics(r.Context()) }))
	mux.Handle(prefix+"/tap", web.JSON(func(r *http.Request) ([]figures.Tuple, error) {
		return w.Tap(r.Context(), r.FormValue("component"), r.FormValue("stream"), limitOf(r), timeOf(r))
	}))
	mux.Handle(prefix+"/letters", web.JSON(func(r *http.Request) ([]deadletter.Letter, error) {
		return w.DeadLetters(r.Context(), r.FormValue("component"), limitOf(r))
	}))
	mux.Handle(prefix+"/profile", web.Handler(func(out http.ResponseWriter, r *http.Request) error {
		profile, err := w.Profile(r.Context(), r.FormValue("kind"), timeOf(r))
		if err == nil {
			out.Header().Set("Content-Type", "application/octet-stream")
			_, _ = out.Write(profile) // A write fails only if the client has left.
		}
		return err
	}))
	return mux
}

// limitOf and timeOf return 0 for a value that they cannot parse, and the worker refuses 0.

func limitOf(r *http.Request) int {
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	return limit
}

func timeOf(r *http.Request) time.Duration {
	d, _ := time.ParseDuration(r.FormValue("time"))
	return d
}

// Remotes returns the workers of a description, in its order.
func Remotes(client web.Client, d protocol.Description) (workers []Worker) {
	for _, info := range d.Workers {
		workers = append(workers, remote{client, info})
	}
	return workers
}

type remote struct {
	client web.Client
	info   protocol.WorkerInfo
}

func (r remote) url(what string, query url.Values) string {
	return fmt.Sprintf("http://%s/v1/workers/%s/%s?%s", r.info.SupervisorAddr, url.PathEscape(r.info.ID), what, query.Encode())
}

// explain names the worker in an error, unless the request was bad, since all workers then give the same error.
func (r remote) explain(err error) error {
	if refusal, ok := errors.AsType[*web.Error](err); err == nil || ok && refusal.Status < http.StatusNotFound {
		return err
	}
	switch {
	case r.info.SupervisorAddr == "":
		err = errors.New("its Supervisor is down")
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("it or its Supervisor did not answer in time")
	}
	return fmt.Errorf("the worker at %s: %w", net.JoinHostPort(r.info.Host, strconv.Itoa(r.info.Port)), err)
}

func get[T any](ctx context.Context, r remote, what string, query url.Values) (T, error) {
	value, err := web.GetJSON[T](ctx, r.client, r.url(what, query))
	return value, r.explain(err)
}

func (r remote) Metrics(ctx context.Context) (figures.Worker, error) {
	return get[figures.Worker](ctx, r, "figures", nil)
}

func (r remote) Tap(ctx context.Context, component, stream string, limit int, wait time.Duration) ([]figures.Tuple, error) {
	return get[[]figures.Tuple](ctx, r, "tap", url.Values{"component": {component}, "stream": {stream}, "limit": {strconv.Itoa(limit)}, "time": {wait.String()}})
}

// DeadLetters filters the answer again, because a worker from an earlier release ignores the component.
func (r remote) DeadLetters(ctx context.Context, component string, limit int) (letters []deadletter.Letter, _ error) {
	lines, err := get[[]json.RawMessage](ctx, r, "letters", url.Values{"component": {component}, "limit": {strconv.Itoa(limit)}})
	for _, line := range lines {
		if letter := deadletter.Parse(line, "the worker's answer"); component == "" || letter.Component == component {
			letters = append(letters, letter)
		}
	}
	return letters, err
}

func (r remote) Profile(ctx context.Context, kind string, length time.Duration) ([]byte, error) {
	profile, err := r.client.Get(ctx, r.url("profile", url.Values{"kind": {kind}, "time": {length.String()}}))
	return profile, r.explain(err)
}
