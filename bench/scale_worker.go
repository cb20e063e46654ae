package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/rpc"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/worker"
)

// scaleWorkerVariable makes this program a worker of the scale benchmarks.
const scaleWorkerVariable = "GUST_BENCH_SCALE_WORKER"

// scaleTimeout bounds every wait of the scale benchmarks.
const scaleTimeout = 5 * time.Minute

// A worker takes its driver's calls on standard input, and ends when that closes.
func init() {
	if os.Getenv(scaleWorkerVariable) == "" {
		return
	}
	server := rpc.NewServer()
	if err := server.Register(&ScaleWorker{}); err != nil {
		panic(err)
	}
	server.ServeConn(pipes{os.Stdin, os.Stdout})
	os.Exit(0)
}

// pipes joins two pipes into a connection.
type pipes struct {
	io.Reader
	io.WriteCloser
}

// A ScaleWorker is one worker process. Package rpc needs it and its arguments to be exported.
type ScaleWorker struct {
	feed scaleFeed
	run  *worker.Worker
	warm atomic.Bool
}

// A ScalePlace is what a [ScaleWorker] starts with.
type ScalePlace struct {
	Keys, Lanes    int
	Store, DataDir string
	Addrs          []string
	Self           int
	Epoch          int64
	CacheMiB       int
	// LimitMiB is the memory limit, or 0 for none.
	LimitMiB int
}

// None stands for no argument or no result.
type None bool

// Start returns once every worker's tasks are open. It first closes the last placement, if there is one.
func (w *ScaleWorker) Start(p ScalePlace, _ *None) error {
	if w.run != nil {
		if err := w.run.Close(); err != nil {
			return err
		}
	}
	if limit := int64(p.LimitMiB) * mebibyte; limit > 0 {
		// The setting topology.worker.max.heap.size.mb leaves the same margin.
		debug.SetMemoryLimit(limit - limit/5)
	}
	listener, err := net.Listen("tcp", p.Addrs[p.Self])
	if err != nil {
		return err
	}
	cluster := &worker.Cluster{Topology: "scale", Epoch: p.Epoch, Listener: listener, Self: p.Self}
	for i, addr := range p.Addrs {
		cluster.Peers = append(cluster.Peers, worker.Peer{Addr: addr, Tasks: []int{1 + i, 1 + len(p.Addrs) + i}})
	}
	w.feed.keys, w.feed.lanes = p.Keys, p.Lanes
	t := w.feed.topology(len(p.Addrs)).Set(core.CheckpointStore, p.Store).Set(core.StateCacheMB, p.CacheMiB)
	logger := slog.New(slog.NewTextHandler(warmWatch{&w.warm}, nil))
	w.run, err = worker.Start(context.Background(), t, worker.Options{DataDir: p.DataDir, Cluster: cluster, Logger: logger})
	return err
}

// warmLine is what a worker logs when it has fetched all of its state.
const warmLine = "the state is on the local disk"

// A warmWatch forwards log lines, and sets warm when it sees warmLine.
type warmWatch struct{ warm *atomic.Bool }

func (w warmWatch) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(warmLine)) {
		w.warm.Store(true)
	}
	return os.Stderr.Write(line)
}

// Offer sets the length of the input. It may be called during Start.
func (w *ScaleWorker) Offer(updates int, _ *None) error {
	w.feed.offer(updates)
	return nil
}

// AwaitCommitted returns once this worker's part of this number of updates is in a checkpoint.
func (w *ScaleWorker) AwaitCommitted(updates int, _ *None) error {
	return w.poll(20*time.Millisecond, func() bool { return w.feed.committed.Load() >= int64(updates) })
}

// AwaitCheckpoint returns the latest checkpoint, once its id is greater than after.
func (w *ScaleWorker) AwaitCheckpoint(after uint64, latest *figures.Checkpoint) error {
	return w.poll(50*time.Millisecond, func() bool {
		*latest = w.run.Figures().Checkpoint
		return latest.ID > after
	})
}

// AwaitWarm returns once a worker that started with an empty folder has all of its state.
func (w *ScaleWorker) AwaitWarm(None, *None) error {
	if err := w.poll(5*time.Millisecond, w.warm.Load); err != nil {
		return fmt.Errorf("it has not logged %q: %w", warmLine, err)
	}
	return nil
}

// freshUpdates is enough for some to go to every worker of a small cluster.
const freshUpdates = 32

// AwaitFresh returns once one query shows the freshUpdates updates that start at the number from, or later
// updates of their keys.
func (w *ScaleWorker) AwaitFresh(from int, _ *None) error {
	query := core.Query{Component: "entries", Name: "newest", Args: struct{}{}}
	for i := range freshUpdates {
		query.Keys = append(query.Keys, keyOfUpdate(from+i, w.feed.keys))
	}
	return w.poll(5*time.Millisecond, func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		newest, err := core.Ask[int](ctx, w.run, query)
		for i, number := range newest {
			if number < from+i {
				return false
			}
		}
		return err == nil && len(newest) == freshUpdates
	})
}

// Digests reads the whole state, and returns a digest for each worker.
func (w *ScaleWorker) Digests(_ None, digests *[]stateDigest) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), scaleTimeout)
	defer cancel()
	*digests, err = core.Ask[stateDigest](ctx, w.run, core.Query{Component: "entries", Name: "digest", Args: struct{}{}})
	return err
}

// Rollbacks returns how many times this worker has rolled back.
func (w *ScaleWorker) Rollbacks(_ None, count *int) error {
	*count = w.run.Status().Rollbacks
	return nil
}

func (w *ScaleWorker) poll(pause time.Duration, done func() bool) error {
	for deadline := time.Now().Add(scaleTimeout); !done(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			return fmt.Errorf("still waiting after %v, with the status %+v", scaleTimeout, w.run.Status())
		}
	}
	return nil
}
