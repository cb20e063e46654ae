// Surge is a topology for the test of autoscaling. Its source gets as many jobs a second
// as the file "rate" says, and its bolt sleeps for 20 ms on each.
package main

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
)

type job struct{ Number int64 }

func main() {
	t := core.NewTopology("surge")
	t.Spout("jobs", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[job](core.DefaultStream)}, Open: open})
	t.Bolt("work", core.Sink(func(job) error {
		time.Sleep(20 * time.Millisecond)
		return nil
	})).From("jobs", core.Shuffle())
	launch.Main(t)
}

func open(t *core.Task) (core.Spout, error) {
	var waiting atomic.Int64
	backlog, out := t.Gauge(figures.Backlog), core.Output[job](t, core.DefaultStream)
	go func() {
		for ticks := time.Tick(100 * time.Millisecond); t.Context().Err() == nil; <-ticks {
			text, _ := os.ReadFile("rate")
			rate, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			backlog.Set(float64(waiting.Add(rate / 10)))
			t.Wake()
		}
	}()
	return core.Spout{Next: func() error {
		if waiting.Load() == 0 {
			return core.ErrIdle
		}
		out.Emit(job{waiting.Add(-1)})
		return nil
	}}, nil
}
