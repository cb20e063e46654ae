package rest

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/internal/render"
	"github.com/gust-stream/gust/core/lookup"
)

// Lookup returns a bolt that makes a request for each tuple, and adds fields from the JSON that comes back. The
// statuses 204, 404 and 410 mean that nothing was found, and so does a null in a field of the URL or a header.
// Equal requests share one entry in the cache.
func Lookup(endpoint Endpoint, output lookup.Output, options lookup.Options) core.BoltSpec {
	method := http.MethodGet
	if endpoint.hasBody() {
		method = http.MethodPost
	}
	return lookup.Enrich(endpoint.Fields(), func(*core.Task) (lookup.Client[message], error) {
		c, err := endpoint.connect(method)
		if err != nil {
			return lookup.Client[message]{}, err
		}
		return lookup.Client[message]{
			Key: func(in *core.Tuple) (message, error) {
				m, err := endpoint.message(in)
				return m, render.KeyError(err)
			},
			Call:  func(ctx context.Context, m message) ([]any, error) { return c.fetch(ctx, m, output.Add) },
			Close: c.close,
		}, nil
	}, output, options)
}

func (c *client) fetch(ctx context.Context, m message, fields []lookup.Field) ([]any, error) {
	r, err := c.send(ctx, m)
	switch {
	case err != nil:
		return nil, err
	case r.absent() || r.status == http.StatusNoContent:
		return nil, lookup.ErrNotFound
	case !r.succeeded():
		return nil, c.classify(m, r)
	case r.truncated:
		return nil, core.Reject(fmt.Errorf("%s: the answer has over %d bytes", c.name(m), c.request.MaxBody))
	}
	parts, err := render.Parts(r.body, fields)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.name(m), err)
	}
	return parts, nil
}
