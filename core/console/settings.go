package console

import (
	"context"

	"github.com/gust-stream/gust/core/config"
)

// Settings returns Nimbus's settings, with the defaults and without secrets.
func (c *Remote) Settings(ctx context.Context) (config.Values, error) { return c.nimbus.Settings(ctx) }

// Settings returns the settings that the topology's own override, with the defaults and without secrets.
func (l *Local) Settings(context.Context) (config.Values, error) {
	return config.Values(l.job.Defaults).Over(config.Defaults()).Concealed(), nil
}
