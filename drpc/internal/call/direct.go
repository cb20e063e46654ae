package call

import (
	"time"

	"github.com/gust-stream/gust/thrift/gen/gust"
)

const (
	// MaxDirectArgs bounds the arguments of a direct call, in bytes. Larger calls go through the server.
	MaxDirectArgs = 1 << 20
	// NewKeyEvery is how often a task makes a new key.
	NewKeyEvery = time.Second
	// KeyLife is how long a task accepts a key. A client that the server begins to refuse is locked out within that time.
	KeyLife = 2 * time.Second
)

// A Target is a task that takes direct calls. The IDL documents its fields.
type Target struct {
	Host    string
	Port    int
	ID, Key string
}

// Wire converts a target for sending.
func (t Target) Wire() *gust.Target {
	return &gust.Target{Host: t.Host, Port: int32(t.Port), ID: t.ID, Key: t.Key}
}

// A DirectReport tells a server of the direct calls of one task.
type DirectReport struct {
	Target Target
	// Running counts the calls that use a place in the window.
	Running int
	// Ended counts the calls that have ended since the last report, by [Kind].
	Ended map[string]int64
}

// Wire converts a report for sending.
func (r DirectReport) Wire() *gust.DirectReport {
	return &gust.DirectReport{Target: r.Target.Wire(), Running: int32(r.Running), Ended: r.Ended}
}

// DirectReportFromWire converts a received report.
func DirectReportFromWire(wire *gust.DirectReport) DirectReport {
	r := DirectReport{Running: max(0, int(wire.Running)), Ended: wire.Ended}
	if t := wire.Target; t != nil {
		r.Target = Target{Host: t.Host, Port: int(t.Port), ID: t.ID, Key: t.Key}
	}
	return r
}
