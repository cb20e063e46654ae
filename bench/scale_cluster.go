package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gust-stream/gust/internal/testing/s3test"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A scaleCluster is worker processes that share a store, with no daemons: the
// benchmark starts and restarts them itself. It lasts until its harness ends.
type scaleCluster struct {
	h             *harness
	dir, storeDir string
	// place has the fields that are the same for all workers.
	place ScalePlace
	meter *s3test.Meter

	// mu is held to make the input longer, and to replace a worker.
	mu      sync.Mutex
	offered int
	workers []*scaleProcess
}

type scaleProcess struct {
	cmd    *exec.Cmd
	client *rpc.Client
}

// newScaleCluster has no workers yet, and a folder as its store.
func newScaleCluster(h *harness, keys, lanes int) *scaleCluster {
	c := &scaleCluster{h: h, dir: h.TempDir(), storeDir: h.TempDir()}
	c.place = ScalePlace{Keys: keys, Lanes: lanes, Store: c.storeDir, CacheMiB: 128}
	h.Cleanup(c.remove)
	return c
}

// useS3 makes the workers of the next start read and write the same files through S3.
func (c *scaleCluster) useS3(delay time.Duration) {
	meter, err := s3test.StartMeter(c.storeDir, delay)
	c.h.must(err)
	c.meter, c.place.Store = meter, meter.Location
}

func (c *scaleCluster) remove() {
	c.stop()
	if c.meter != nil {
		c.meter.Close()
	}
	logs, _ := filepath.Glob(filepath.Join(c.dir, "*.log"))
	if c.h.Failed() {
		for _, log := range logs[:min(len(logs), 6)] {
			text, _ := os.ReadFile(log)
			c.h.Logf("%s:\n%s", filepath.Base(log), text[max(0, len(text)-2000):])
		}
	}
	// The harness reports what cannot be removed.
	_ = os.RemoveAll(c.dir)
	_ = os.RemoveAll(c.storeDir)
}

// scaleClient is a worker's name, and its access key at the store.
func scaleClient(index int) string { return fmt.Sprint("worker", index) }

func (c *scaleCluster) dataDir(index int) string { return filepath.Join(c.dir, scaleClient(index)) }

// start runs a new placement with this number of workers.
func (c *scaleCluster) start(workers int) {
	c.place.Epoch++
	c.place.Addrs, c.workers = nil, nil
	for range workers {
		port, err := testenv.ReservePort("127.0.0.1")
		c.h.must(err)
		c.place.Addrs = append(c.place.Addrs, fmt.Sprint("127.0.0.1:", port))
		c.workers = append(c.workers, c.spawn(len(c.workers)))
	}
	c.h.must(c.each(c.join))
}

func (c *scaleCluster) spawn(index int) *scaleProcess {
	program, err := os.Executable()
	c.h.must(err)
	log, err := os.OpenFile(c.dataDir(index)+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	c.h.must(err)
	defer func() { _ = log.Close() }()
	cmd := exec.Command(program)
	cmd.Stderr = log
	cmd.Env = []string{scaleWorkerVariable + "=1", "AWS_ACCESS_KEY_ID=" + scaleClient(index), "AWS_SECRET_ACCESS_KEY=unchecked"}
	testenv.DieWithTest(cmd)
	in, err := cmd.StdinPipe()
	c.h.must(err)
	out, err := cmd.StdoutPipe()
	c.h.must(err)
	c.h.must(cmd.Start())
	return &scaleProcess{cmd, rpc.NewClient(pipes{out, in})}
}

// join starts the current placement in a process that has been spawned.
func (c *scaleCluster) join(index int) error {
	place := c.place
	place.Self, place.DataDir = index, c.dataDir(index)
	c.offer(0)
	return c.call(index, "Start", place, nil)
}

// call calls a method of a [ScaleWorker].
func (c *scaleCluster) call(index int, method string, args, result any) (err error) {
	select {
	case call := <-c.workers[index].client.Go("ScaleWorker."+method, args, result, nil).Done:
		err = call.Error
	case <-time.After(scaleTimeout + time.Second):
		err = os.ErrDeadlineExceeded
	}
	if err != nil {
		return fmt.Errorf("%s of worker %d: %w", method, index, err)
	}
	return nil
}

// each does something for all workers at once, and returns the first error without waiting for the rest.
func (c *scaleCluster) each(do func(index int) error) error {
	results := make(chan error, len(c.workers))
	for index := range c.workers {
		go func() { results <- do(index) }()
	}
	for range c.workers {
		if err := <-results; err != nil {
			return err
		}
	}
	return nil
}

func (p *scaleProcess) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// stop kills every worker.
func (c *scaleCluster) stop() {
	for _, p := range c.workers {
		p.kill()
	}
}

// offer adds updates to the input, and returns its new length.
func (c *scaleCluster) offer(updates int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offered += updates
	for index := range c.workers {
		_ = c.call(index, "Offer", c.offered, nil) // A dead worker is told when it joins again.
	}
	return c.offered
}

// commit adds updates to the input, and waits until all of it is in a checkpoint.
func (c *scaleCluster) commit(updates int) {
	length := c.offer(updates)
	c.h.must(c.each(func(index int) error { return c.call(index, "AwaitCommitted", length, nil) }))
}

// during adds this number of updates a second to the input, for as long as a function runs.
func (c *scaleCluster) during(rate int, do func()) {
	const ticksPerSecond = 10
	var feeding sync.WaitGroup
	done := make(chan struct{})
	defer feeding.Wait()
	defer close(done)
	feeding.Go(func() {
		for ticks := time.Tick(time.Second / ticksPerSecond); ; c.offer(rate / ticksPerSecond) {
			select {
			case <-done:
				return
			case <-ticks:
			}
		}
	})
	do()
}

// restart kills a worker and starts it again at once. It returns the seconds from the kill until
// a query shows updates that came after it. If the folder is lost too, the placement gets a new epoch,
// as after a machine's loss, and it also returns the seconds until the worker has all of its state again.
func (c *scaleCluster) restart(victim int, loseFolder bool) (fresh, warm float64) {
	began := time.Now()
	c.workers[victim].kill()
	if loseFolder {
		aside := c.h.TempDir() // Deleting takes time, so the folder is only moved for now.
		defer func() { _ = os.RemoveAll(aside) }()
		c.h.must(os.Rename(c.dataDir(victim), filepath.Join(aside, "lost")))
	}
	replacement := c.spawn(victim)
	c.mu.Lock()
	c.workers[victim] = replacement
	c.mu.Unlock()
	from := c.offer(freshUpdates) - freshUpdates
	if loseFolder {
		c.place.Epoch++
		c.h.must(c.each(c.join))
	} else {
		c.h.must(c.join(victim))
	}
	c.h.must(c.call(victim, "AwaitFresh", from, nil))
	fresh = time.Since(began).Seconds()
	if loseFolder {
		c.h.must(c.awaitWarm(victim))
	}
	return fresh, time.Since(began).Seconds()
}

// awaitWarm waits until a worker that started with an empty folder has all of its state.
func (c *scaleCluster) awaitWarm(index int) error {
	if _, err := os.Stat(filepath.Join(c.dataDir(index), "gust-files")); err != nil {
		return fmt.Errorf("worker %d keeps no local copies, so its time to full speed is unknown: %w", index, err)
	}
	return c.call(index, "AwaitWarm", None(false), nil)
}

// create commits the updates that create the keys.
func (c *scaleCluster) create() { c.commit(c.place.Keys) }

// coldStart starts this number of workers with empty folders, in place of those that were stopped. It
// returns each one's bytes of values, the bytes that it has read from the store, and all requests.
func (c *scaleCluster) coldStart(workers int) (shares, reads []float64, requests []s3test.Request) {
	for index := range workers {
		c.h.must(os.RemoveAll(c.dataDir(index)))
	}
	c.meter.Take()
	c.start(workers)
	c.offer(max(scaled(1000), 100))
	c.h.must(c.each(c.awaitWarm))
	shares, requests = c.verify(), c.takeUntilQuiet()
	if !slices.ContainsFunc(requests, isStateRead) {
		c.h.Fatalf("no request of a cold start reads a state file, so reads of those files cannot be counted")
	}
	for index, share := range shares {
		read := sumRead(requests, func(q s3test.Request) bool { return q.Client == scaleClient(index) })
		if read < share {
			c.h.Fatalf("worker %d has %.0f bytes of state, but the store has counted only %.0f", index, share, read)
		}
		reads = append(reads, read)
	}
	return shares, reads, requests
}

// stateFiles returns the sizes of the newest checkpoint's delta files, by name, and their sum.
func (c *scaleCluster) stateFiles() (sizes map[string]float64, total float64) {
	names, _ := filepath.Glob(filepath.Join(c.storeDir, "checkpoints", "*.manifest"))
	if len(names) == 0 {
		c.h.Fatalf("the store has no manifest")
	}
	data, err := os.ReadFile(slices.Max(names))
	c.h.must(err)
	var manifest struct {
		Shares []struct {
			Layers [][]struct {
				Name string
				Size float64
			}
		}
	}
	_, body, _ := bytes.Cut(data, []byte("\n"))
	c.h.must(json.NewDecoder(bytes.NewReader(body)).Decode(&manifest))
	sizes = map[string]float64{}
	for _, share := range manifest.Shares {
		for _, file := range slices.Concat(share.Layers...) {
			sizes[file.Name], total = file.Size, total+file.Size
		}
	}
	return sizes, total
}

// verify compares the whole state with a plain computation, and returns each worker's bytes of values.
func (c *scaleCluster) verify() (shares []float64) {
	c.commit(0)
	var digests []stateDigest
	c.h.must(c.call(0, "Digests", None(false), &digests))
	var got stateDigest
	for _, d := range digests {
		got = stateDigest{got.Entries + d.Entries, got.Damaged + d.Damaged, got.Hash + d.Hash}
		shares = append(shares, float64(d.Entries)*valueBytes)
	}
	if want := expectedDigest(c.place.Keys, c.offered); got != want {
		c.h.Fatalf("the state is not exact after %d updates: got %+v, want %+v", c.offered, got, want)
	}
	return shares
}

// requireNoRollback fails if a worker has rolled back, which would spoil a measurement of steady work.
func (c *scaleCluster) requireNoRollback() {
	c.h.must(c.each(func(index int) error {
		var count int
		err := c.call(index, "Rollbacks", None(false), &count)
		if count > 0 {
			err = errors.New(scaleClient(index) + " has rolled back")
		}
		return err
	}))
}

// isStateRead reports whether a request read keyed state or saved positions.
func isStateRead(q s3test.Request) bool {
	return q.Method == http.MethodGet && isStateFile(q.Key)
}

func isStateFile(key string) bool {
	return strings.HasSuffix(key, ".delta") || strings.HasSuffix(key, ".saved")
}

// takeUntilQuiet commits updates until a checkpoint passes in which no worker reads state from
// the store, or for ten checkpoints. It returns the requests since the meter's last Take.
func (c *scaleCluster) takeUntilQuiet() (all []s3test.Request) {
	for range 10 {
		c.commit(len(c.workers) * c.place.Lanes)
		requests := c.meter.Take()
		all = append(all, requests...)
		if !slices.ContainsFunc(requests, isStateRead) {
			break
		}
	}
	return all
}
