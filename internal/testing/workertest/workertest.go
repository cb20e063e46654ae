// Package workertest runs a topology on several workers in a test's own
// process. They talk over loopback and share only a checkpoint store.
package workertest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/worker"
)

// A Cluster is one placement after another, on one store.
type Cluster struct {
	Workers []*worker.Worker
	// Store is the folder of the checkpoints.
	Store string

	t      testing.TB
	folder string
	build  func() *core.Topology
	place  worker.Cluster
	// sockets keep each worker's port bound through its restarts.
	sockets []*os.File
	// dataDirs has each worker's data folder, which is kept through its restarts.
	dataDirs  []string
	preloaded map[int]worker.Options
}

// Start runs a topology on a number of workers. It calls build once for each worker.
// A component's tasks go to the workers in turn. The components are taken in the order of
// their ids, and each starts one worker further on than the one before.
func Start(t testing.TB, workers int, build func() *core.Topology) *Cluster {
	c := &Cluster{t: t, Store: t.TempDir(), folder: t.TempDir(), preloaded: map[int]worker.Options{}}
	t.Cleanup(c.Close)
	c.Replace(workers, build)
	return c
}

// Replace stops all workers at once, and starts a new placement on other machines. The
// old data folders are removed, as their Supervisors would do.
func (c *Cluster) Replace(workers int, build func() *core.Topology) {
	c.t.Helper()
	c.Close()
	for _, dir := range c.dataDirs {
		c.must(os.RemoveAll(dir))
	}
	c.dataDirs = make([]string, workers)
	c.build, c.Workers = build, make([]*worker.Worker, workers)
	c.place = worker.Cluster{Topology: "test", Epoch: c.place.Epoch + 1, Peers: make([]worker.Peer, workers)}
	for i := range workers {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		c.must(err)
		socket, err := l.File()
		c.must(errors.Join(err, l.Close()))
		c.sockets, c.place.Peers[i].Addr = append(c.sockets, socket), l.Addr().String()
	}
	c.deal(build(), c.place.Peers)
	c.startMissing()
}

// Preload makes each worker of the next Replace load its state now, if it can.
func (c *Cluster) Preload(workers int, build func() *core.Topology) (loaded int) {
	peers := make([]worker.Peer, workers)
	c.deal(build(), peers)
	for i := range workers {
		options := c.options(worker.Cluster{Peers: peers, Self: i})
		var err error
		if options.Preloaded, err = worker.Preload(c.t.Context(), build(), options); err == nil {
			c.preloaded[i] = options
			loaded++
		}
	}
	return loaded
}

func (c *Cluster) deal(topology *core.Topology, peers []worker.Peer) {
	graph, err := spec.Of(topology)
	c.must(err)
	layout, err := graph.Layout()
	c.must(err)
	for _, tasks := range layout.Components {
		head := slices.IndexFunc(layout.Components, func(other spec.Tasks) bool { return other.ID == tasks.Head })
		for i := range tasks.Count {
			peer := &peers[(head+i)%len(peers)]
			peer.Tasks = append(peer.Tasks, tasks.First+i)
		}
	}
}

// Restart stops one worker at once, and returns when another has joined in its place, with its data folder.
func (c *Cluster) Restart(i int) {
	c.t.Helper()
	c.must(c.Workers[i].Close())
	c.Workers[i] = nil
	c.startMissing()
}

// Options returns what worker i is started with.
func (c *Cluster) Options(i int) worker.Options {
	place := c.place
	var err error
	place.Listener, err = net.FileListener(c.sockets[i])
	c.must(err)
	place.Self = i
	options := c.options(place)
	if ahead, found := c.preloaded[i]; found {
		options.DataDir, options.Preloaded = ahead.DataDir, ahead.Preloaded
		delete(c.preloaded, i)
	}
	return options
}

func (c *Cluster) options(place worker.Cluster) worker.Options {
	return worker.Options{
		Cluster: &place, DataDir: filepath.Join(c.folder, rand.Text()), Config: map[string]any{core.CheckpointStore: c.Store},
		Logger: slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("worker", place.Self),
	}
}

func (c *Cluster) startMissing() {
	c.t.Helper()
	var starting sync.WaitGroup
	errs := make([]error, len(c.Workers))
	for i, w := range c.Workers {
		if w == nil {
			topology, options := c.build(), c.Options(i)
			options.DataDir = cmp.Or(c.dataDirs[i], options.DataDir)
			c.dataDirs[i] = options.DataDir
			starting.Go(func() {
				c.Workers[i], errs[i] = worker.Start(c.t.Context(), topology, options)
				if errs[i] != nil {
					c.t.Log(errs[i]) // The error is logged now, since the other workers go on waiting for this one.
				}
			})
		}
	}
	starting.Wait()
	c.must(errors.Join(errs...))
}

// Wait returns once every worker's Wait has returned.
func (c *Cluster) Wait() (err error) {
	for _, w := range c.Workers {
		err = errors.Join(err, w.Wait())
	}
	return err
}

// Close stops all workers at once.
func (c *Cluster) Close() {
	for _, w := range c.Workers {
		if w != nil {
			c.must(w.Close())
		}
	}
	for _, socket := range c.sockets {
		c.must(socket.Close())
	}
	c.sockets = nil
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
