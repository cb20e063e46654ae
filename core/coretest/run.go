package coretest

import (
	"errors"
	"maps"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/security"
)

// maxWait is how much time may pass while the harness waits for the topology.
const maxWait = time.Hour

// A version is a topology with feeders in place of its spouts.
type version struct {
	plan    *graph.Plan
	feeders map[string]*feeder
}

// A run is a version from one start to its end. It stands for one process.
type run struct {
	*version
	*engine.Run
	ended chan struct{} // ended is closed when Wait would return.
}

// networkKeys are the settings that would make a function use a server other than the harness's.
var networkKeys = []string{"drpc.servers", security.DirKey}

// prepare compiles a copy of the topology. A spout keeps the earlier feeder that has its id.
func (h *Harness) prepare(topology *core.Topology, earlier map[string]*feeder) (*version, error) {
	v := &version{feeders: map[string]*feeder{}}
	fed := (*graph.Topology)(topology).With(func(c *graph.Component) {
		if !c.Spout {
			return
		}
		f := earlier[c.ID]
		if f == nil {
			f = new(feeder)
		}
		v.feeders[c.ID] = f
		c.Parallelism = 1
		own, _ := c.Open.(task.Opener)
		if !c.RunsInTests || own == nil {
			c.Open = task.Opener(f.open)
			return
		}
		c.Open = f.alongside(own)
		c.Config = maps.Clone(c.Config)
		for _, key := range networkKeys {
			c.Config[key] = nil
		}
	})
	h.server.Embed((*core.Topology)(fed))
	var err error
	v.plan, err = fed.Compile(nil)
	return v, err
}

// start makes a version the current run, from the last checkpoint.
func (h *Harness) start(v *version) error {
	options := engine.Options{Logger: h.logger(), Tap: h.tap, Durable: h.durable}
	if h.checkpointed(v) {
		options.Blobs = h.blobs
	}
	started, err := engine.Start(h.t.Context(), v.plan, options)
	if err != nil {
		return err
	}
	r := &run{v, started, make(chan struct{})}
	go func() {
		_ = r.Wait() // The failure method reports the error.
		close(r.ended)
	}()
	if h.current.Load() != nil {
		h.rollbacks, h.lastFailure = h.Rollbacks()
	}
	h.current.Store(r)
	synctest.Wait()
	return nil
}

func (h *Harness) checkpointed(v *version) bool { return h.durable || v.plan.Settings.ExactlyOnce }

// stop ends the current run at once, with no last checkpoint. It fails the test if the run had failed.
func (h *Harness) stop() {
	h.t.Helper()
	r := h.current.Load()
	h.must(r.Close(time.Minute))
	if err := r.Wait(); !errors.Is(err, engine.ErrClosed) {
		h.must(err)
	}
}

// failure returns the error that has ended the run, if one has.
func (r *run) failure() error {
	if !happened(r.ended) {
		return nil
	}
	return r.Wait()
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
