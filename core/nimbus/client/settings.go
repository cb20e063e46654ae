package client

import (
	"context"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// Settings returns Nimbus's own settings, with the defaults and without secrets.
func (c *Client) Settings(ctx context.Context) (config.Values, error) {
	text, err := storm.NewNimbusClient(c.conn).GetNimbusConf(ctx)
	if err != nil {
		return nil, c.explain(err)
	}
	var settings spec.Config
	err = settings.UnmarshalJSON([]byte(text))
	return config.Values(settings), err
}
