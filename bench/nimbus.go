package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/testing/simcluster"
)

var _ = register(benchmark{name: "nimbus", long: true, run: benchNimbus})

// Two topologies are the fewest that can hold 100,000 tasks, and the hardest case:
// each worker is told where all of its topology's tasks are.
const (
	fleetMachines = 1000
	fleetTasks    = 100_000
	fleetWorkers  = 2000
)

// A fleet is a real Nimbus with simulated machines, all in this process.
type fleet struct {
	*client.Client
	stop []context.CancelFunc // stop has a function that stops each machine.

	mu sync.Mutex
	// last holds the time of each member's latest heartbeat.
	last  map[string]time.Time
	beats int
	// longest is the longest gap between two heartbeats of one member.
	longest time.Duration
}

func benchNimbus(r *report) error {
	dir, err := os.MkdirTemp("", "gust-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	n, err := nimbus.New(nimbus.Config{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	running.Go(func() { _ = n.Run(ctx) }) // If Nimbus fails, the calls to it report that.

	f := &fleet{Client: client.New(security.Policy{}, n.Addr()), last: map[string]time.Time{}}
	defer f.Close()
	for i := range fleetMachines {
		ctx, stop := context.WithCancel(ctx)
		f.stop = append(f.stop, stop)
		machine := simcluster.Machine{Nimbus: f.Seeds()[0], ID: fmt.Sprintf("m%04d", i), Slots: 4, Beat: f.beat}
		running.Go(func() { _ = machine.Run(ctx) })
	}
	if err := f.until(ctx, func(c protocol.Cluster) bool { return len(c.Supervisors) == fleetMachines }); err != nil {
		return err
	}
	for _, measure := range []func(context.Context, *report) error{f.plan, f.hold, f.loseMachines} {
		if err := measure(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) beat(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last, ok := f.last[id]; ok {
		f.longest = max(f.longest, time.Since(last))
	}
	f.last[id] = time.Now()
	f.beats++
}

func (f *fleet) until(ctx context.Context, holds func(protocol.Cluster) bool) error {
	for ; ; time.Sleep(50 * time.Millisecond) {
		if c, err := f.List(ctx); err != nil || holds(c) {
			return err
		}
	}
}

func allRun(c protocol.Cluster) bool {
	tasks, workers := 0, 0
	for _, t := range c.Topologies {
		if t.Running {
			tasks, workers = tasks+t.Tasks, workers+t.Workers
		}
	}
	return tasks == fleetTasks && workers == fleetWorkers
}

func longPipeline(name string, components, tasks, workers int) spec.Topology {
	t := spec.Topology{Name: name, Config: spec.Config{"topology.workers": workers}}
	for i := range components {
		c := spec.Component{ID: fmt.Sprint("step", i), Spout: i == 0, Parallelism: tasks / components, Streams: []spec.Stream{{Name: "default"}}}
		if i > 0 {
			c.Inputs = []spec.Input{{Source: fmt.Sprint("step", i-1), Stream: "default", Grouping: spec.Grouping{Kind: spec.Shuffle}}}
		}
		t.Components = append(t.Components, c)
	}
	return t
}

// plan times the submissions, which return once the placement is on disk.
func (f *fleet) plan(ctx context.Context, r *report) error {
	start, faults := time.Now(), make([]error, 2)
	var both sync.WaitGroup
	for i := range faults {
		both.Go(func() {
			_, faults[i] = f.Submit(ctx, protocol.Submission{Topology: longPipeline(fmt.Sprint("t", i), 20, fleetTasks/2, fleetWorkers/2)})
		})
	}
	both.Wait()
	planned := time.Since(start)
	if err := errors.Join(append(faults, f.until(ctx, allRun))...); err != nil {
		return err
	}
	r.under("Nimbus: plan 100,000 tasks on 1,000 Supervisors", "ms", planned.Seconds()*1e3, 1000)
	r.note("Nimbus: until all 2,000 workers have reported", "ms", time.Since(start).Seconds()*1e3)
	return nil
}

func (f *fleet) epochs(ctx context.Context) (epochs []int64, err error) {
	for _, name := range []string{"t0", "t1"} {
		d, err := f.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		epochs = append(epochs, d.Epoch)
	}
	return epochs, nil
}

// hold counts heartbeats for twice the time after which Nimbus treats a silent machine as lost.
func (f *fleet) hold(ctx context.Context, r *report) error {
	const span = 10 * time.Second
	before, err := f.epochs(ctx)
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.beats = 0
	f.mu.Unlock()
	time.Sleep(span)
	f.mu.Lock()
	beats, longest := f.beats, f.longest
	f.mu.Unlock()
	if after, err := f.epochs(ctx); err != nil || !slices.Equal(before, after) {
		return errors.Join(err, errors.New("a healthy worker was moved"))
	}
	r.atLeast("Nimbus: heartbeats taken, against those due", "/s", float64(beats)/span.Seconds(), (fleetMachines+fleetWorkers)/protocol.Beat.Seconds(), 0.9)
	r.under("Nimbus: longest gap in heartbeats, from the start", "s", longest.Seconds(), 5)
	return nil
}

func (f *fleet) loseMachines(ctx context.Context, r *report) error {
	const lost = 50
	start := time.Now()
	for _, stop := range f.stop[:lost] {
		stop()
	}
	if err := f.until(ctx, func(c protocol.Cluster) bool { return len(c.Supervisors) == fleetMachines-lost && allRun(c) }); err != nil {
		return err
	}
	r.under("Nimbus: from the loss of 50 machines until all run", "s", time.Since(start).Seconds(), 10)
	return nil
}
