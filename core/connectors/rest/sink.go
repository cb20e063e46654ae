package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/internal/render"
	"github.com/gust-stream/gust/internal/async"
)

// SinkConfig describes a [Sink].
type SinkConfig struct {
	// Concurrency limits each task's requests in flight. The default is 16. With 1, all requests are sent in
	// the order of their tuples.
	Concurrency int
	// Key names fields. Tuples with equal values in these fields are sent one at a time, in order. The default
	// is the fields in the URL.
	Key []string
	// Timeout limits one try. The default is 10 seconds.
	Timeout time.Duration
	// Tries limits the requests for one tuple. If all of them fail, the tuple becomes a dead letter. By default
	// there is no limit.
	Tries int
}

// Sink returns a bolt that sends a request for each tuple. A tuple is acked once the server has answered with
// success. So under either guarantee a request may be sent again, but is never lost.
func Sink(endpoint Endpoint, config SinkConfig) core.BoltSpec {
	if len(config.Key) == 0 {
		config.Key = endpoint.url.Fields
	}
	options := async.Options{
		Concurrency: cmp.Or(config.Concurrency, 16), Timeout: config.Timeout, Tries: config.Tries,
		Serial: len(config.Key) > 0 || config.Concurrency == 1,
	}
	return core.BoltSpec{Reads: async.Reads(endpoint.Fields(), config.Key), Open: func(t *core.Task) (core.Bolt, error) {
		c, err := endpoint.connect(http.MethodPost)
		if err != nil {
			return core.Bolt{}, err
		}
		runner, err := async.Open[string, struct{}](t, "sink", options)
		if err != nil {
			return core.Bolt{}, fmt.Errorf("http: %w", err)
		}
		s := &sink{client: c, runner: runner}
		if config.Concurrency != 1 {
			s.key = config.Key
		}
		return core.Bolt{Execute: s.execute, Close: func() error { return cmp.Or(runner.Close(), c.close()) }}, nil
	}}
}

type sink struct {
	*client
	runner *async.Runner[string, struct{}]
	key    []string
}

func (s *sink) execute(in *core.Tuple) error {
	m, err := s.message(in)
	key, keyErr := render.Body(in, "", s.key)
	if err := cmp.Or(err, keyErr); err != nil {
		return core.Reject(err)
	}
	s.runner.Add(async.Job[string, struct{}]{
		Key:  key,
		Call: func(ctx context.Context) (struct{}, error) { return struct{}{}, s.write(ctx, m) },
		Done: func(_ *core.Held, _ struct{}, err error) error { return core.Reject(err) },
	})
	return nil
}

func (s *sink) write(ctx context.Context, m message) error {
	r, err := s.send(ctx, m)
	switch {
	case err != nil:
		return err
	case r.succeeded(), r.absent() && s.method == http.MethodDelete:
		return nil
	case r.absent() && len(s.url.Fields) == 0:
		return s.statusError(m, r) // No tuple is to blame for a URL that has no fields.
	}
	return s.classify(m, r)
}
