// Package console serves the page that shows a cluster's topologies, says why they
// are slow or failing, and operates them. docs/console.md is the manual.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package console

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/inspect"
	"github.com/gust-stream/gust/internal/nimbuserr"
)

// A Cluster is what the console shows and changes: a [Remote], or a [Local].
// It is not for other packages to implement.
//
// It acts with this process's own identity. So that a caller cannot borrow that identity, each
// change checks that the caller in its context has the admin role. Code that serves profiles must
// check that itself. An unknown name is a [protocol.NotAlive]; see [Refusal].
type Cluster interface {
	List(ctx context.Context) (protocol.Cluster, error)
	Describe(ctx context.Context, name string) (protocol.Description, error)
	// Topology returns the graph, with the settings of all layers. It is safe to show:
	// secrets are hidden, and components have no arguments and no environment.
	// Their parallelism is as submitted. The description has the current parallelism.
	Topology(ctx context.Context, name string) (spec.Topology, error)
	// Workers returns the workers of a description, in its order.
	Workers(d protocol.Description) []inspect.Worker
	// Logs returns the lines that follow an earlier [Logs.Next]. If after is "", it returns the last lines.
	Logs(ctx context.Context, name, after string) (Logs, error)

	SetActive(ctx context.Context, name string, active bool) error
	Rebalance(ctx context.Context, r protocol.Rebalance) (protocol.Receipt, error)
	// Kill drains for at most wait, or [protocol.DefaultWait]. It returns at once.
	Kill(ctx context.Context, name string, wait time.Duration) error
}

// Logs are new lines of a topology's workers.
type Logs struct {
	Parts []LogPart `json:"parts"`
	Next  string    `json:"next"`
	// Unseen says which Supervisors have not answered.
	Unseen string `json:"unseen,omitempty"`
}

// A LogPart holds whole lines from one worker.
type LogPart struct {
	Worker string `json:"worker"`
	Text   string `json:"text"`
}

// lastLines is how many of each worker's last lines a new reader gets.
const lastLines = 200

// Refusal gives an error of a [Cluster] its HTTP status, for a [web.Handler].
func Refusal(err error) error {
	status := http.StatusServiceUnavailable
	switch {
	case err == nil, errors.As(err, new(*web.Error)), errors.As(err, new(*security.Denial)):
		return err
	case errors.Is(err, nimbuserr.ErrUnconfirmed):
		status = http.StatusGatewayTimeout
	case errors.Is(err, protocol.NotAlive):
		status = http.StatusNotFound
	case errors.Is(err, protocol.Invalid):
		status = http.StatusBadRequest
	case errors.Is(err, protocol.Busy):
		status = http.StatusConflict
	}
	return web.Errorf(status, "%v", err)
}
