package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/bundle"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/jsonlog"
	"github.com/gust-stream/gust/internal/slotdir"
)

// A keeper is the loop around a [slot]: it gives the slot events, and carries out the slot's actions.
type keeper struct {
	s      *Supervisor
	port   int
	dir    slotdir.Dir
	log    *slog.Logger
	orders chan protocol.Order // orders holds the latest order. A zero order empties the slot.

	// These belong to run.
	slot    slot
	wanted  protocol.Order
	last    protocol.Order // last is the order of the running process, or of the previous process if none runs.
	process *process
	fetches chan error // fetches gets the outcome of fetching the wanted order's code.
	cause   string     // cause is why the wanted worker last failed.

	mu     sync.Mutex
	status slotStatus
}

// slotStatus is what the rest of the Supervisor sees of a slot.
type slotStatus struct {
	processes []protocol.Process
	order     protocol.Order // order is the order of the running process, if any.
}

// newKeeper takes over a slot as the last Supervisor left it. Its last order stands
// until Nimbus says otherwise, so workers restart while Nimbus is down.
func newKeeper(s *Supervisor, port int) (*keeper, error) {
	k := &keeper{
		s: s, port: port, dir: slotdir.Dir(filepath.Join(s.config.Dir, slotsName, strconv.Itoa(port))),
		log: s.config.Log.With("port", port), orders: make(chan protocol.Order, 1),
		slot: slot{limits: slotLimits{s.config.StartTimeout, s.config.WorkerTimeout}},
	}
	if err := os.MkdirAll(string(k.dir), 0o700); err != nil {
		return nil, err
	}
	var stored slotdir.Order
	if err := k.dir.Read(slotdir.OrderFile, &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		k.log.Warn("forgetting the slot's last order", "cause", err)
	}
	k.last = stored.Order
	k.assign(stored.Order)
	k.process = adoptProcess(k.dir, stored.Log)
	if k.process != nil {
		if k.last.Worker == "" {
			k.last.Worker = "unknown" // No order has this id, so the process is stopped.
		}
		k.slot.started(k.last.Worker)
		k.log.Info("adopted a worker", "topology", k.last.Name, "pid", k.process.pid)
	}
	k.publish()
	return k, nil
}

// tell replaces any order that run has yet to take. One goroutine calls it.
func (k *keeper) tell(order protocol.Order) {
	select {
	case <-k.orders:
	default:
	}
	k.orders <- order
}

func (k *keeper) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	select {
	case order := <-k.orders: // A new order replaces the stored one.
		k.assign(order)
	default:
	}
	for done, orders := ctx.Done(), k.orders; done != nil || k.process != nil && k.s.config.Tied; {
		k.act(ctx)
		var ticks <-chan time.Time
		var ended <-chan string
		if k.process != nil || k.wanted.Worker != "" {
			ticks = ticker.C
		}
		if k.process != nil {
			ended = k.process.ended
		}
		select {
		case <-done:
			done, orders = nil, nil
			k.assign(protocol.Order{})
		case order := <-orders:
			k.assign(order)
		case err := <-k.fetches:
			k.slot.fetched(err == nil)
			if err != nil {
				k.recordFailure(disk.Explain(err).Error())
			}
		case how := <-ended:
			k.exited(how)
		case <-ticks:
			k.tick()
		}
	}
}

func (k *keeper) assign(order protocol.Order) {
	if order.Worker != k.wanted.Worker {
		k.wanted, k.fetches, k.cause = order, nil, ""
		k.slot.assign(order.Worker)
	}
}

func (k *keeper) tick() {
	switch {
	case k.process == nil:
		k.slot.tick("")
	case k.process.ended == nil && !k.process.alive():
		k.exited("")
	default:
		k.slot.tick(k.process.beat())
	}
}

func (k *keeper) act(ctx context.Context) {
	defer k.publish()
	for {
		switch k.slot.next() {
		case doNothing:
			k.tidy()
			return
		case doFetch:
			fetches, launch := make(chan error, 1), k.wanted.Launch
			k.fetches = fetches
			k.s.background.Go(func() { fetches <- cmp.Or(k.s.store.check(), k.s.code.prepare(ctx, launch)) })
		case doStart:
			if err := k.start(); err != nil {
				k.slot.exited()
				k.recordFailure("starting the worker: " + disk.Explain(err).Error())
			}
		case doStop:
			k.process.stop()
		case doKill:
			k.process.kill()
		case doKillHung:
			k.process.verdict = fmt.Sprintf("the worker gave no sign of life for %v, and was killed", k.slot.silenceLimit())
			k.process.kill()
		}
	}
}

func (k *keeper) start() (err error) {
	if k.wanted.Worker != k.last.Worker {
		stale := []string{slotdir.Assignment}
		if k.wanted.Topology != k.last.Topology {
			stale = append(stale, slotdir.Data)
		}
		if err := k.dir.Remove(stale...); err != nil {
			return err
		}
	}
	k.last = k.wanted
	c, launch := k.s.config, k.wanted.Launch
	order := slotdir.Order{Order: k.wanted, Seeds: c.Seeds, Security: c.Security.Settings(), Bind: c.Bind, Log: k.s.logs.of(k.wanted.Name, k.port), LogJSON: c.LogJSON, Tied: c.Tied}
	order.Classpath = k.s.code.classpath(launch)
	if launch.Archive.SHA256 != "" {
		order.Resources = filepath.Join(k.s.code.unpacked(launch.Archive), bundle.Resources)
	}
	argv := c.Gust
	if launch.Program.SHA256 != "" {
		argv = []string{k.s.code.file(launch.Program)} // The program reads its arguments from the order, so ps cannot show them.
	}
	if k.process, err = startProcess(k.dir, order, argv, k.s.tie); err == nil {
		k.log.Info("started a worker", "topology", k.wanted.Name, "pid", k.process.pid)
	}
	return err
}

func (k *keeper) exited(how string) {
	p := k.process
	k.process = nil
	p.kill() // This kills the worker's children.
	if _, err := os.Stat(k.dir.Path(slotdir.OrderFile)); errors.Is(err, fs.ErrNotExist) && k.wanted.Worker == k.last.Worker {
		k.assign(protocol.Order{}) // Nimbus has dismissed the worker, and the new orders have not arrived yet.
	}
	if k.slot.exited() {
		k.recordFailure(p.cause(how))
	} else {
		k.log.Info("a worker has stopped", "topology", k.last.Name, "pid", p.pid)
	}
}

// recordFailure records why the wanted worker does not run, and also writes that to the worker's log.
func (k *keeper) recordFailure(cause string) {
	k.cause = cause
	k.s.restarts.Add(1)
	k.log.Warn("a worker failed", "topology", k.wanted.Name, "crashes", k.slot.crashes, "cause", firstLine(cause))
	if log, err := k.s.logs.of(k.wanted.Name, k.port).Open(); err == nil {
		if k.s.config.LogJSON {
			jsonlog.New(log, slog.LevelError).Error("from the Supervisor", "topology", k.wanted.Name, "cause", firstLine(cause))
		} else {
			_, _ = fmt.Fprintln(log, time.Now().Format("2006/01/02 15:04:05"), "ERROR from the Supervisor:", firstLine(cause))
		}
		_ = log.Close()
	}
}

// tidy removes the files of a slot that has become empty.
func (k *keeper) tidy() {
	if k.process == nil && k.wanted.Worker == "" && k.last.Worker != "" {
		k.last = protocol.Order{}
		if err := k.dir.Remove(slotdir.OrderFile, slotdir.Assignment, slotdir.Beat, slotdir.Fault, slotdir.Data); err != nil {
			k.log.Warn("clearing the slot", "cause", err)
		}
	}
}

func (k *keeper) publish() {
	var status slotStatus
	wanted := protocol.Process{Worker: k.wanted.Worker, Crashes: k.slot.crashes, Error: k.cause}
	if k.process != nil {
		status.order = k.last
		if k.last.Worker == k.wanted.Worker {
			wanted.PID = k.process.pid
		} else {
			status.processes = append(status.processes, protocol.Process{Worker: k.last.Worker, PID: k.process.pid})
		}
	}
	if wanted.Worker != "" {
		status.processes = append(status.processes, wanted)
	}
	k.mu.Lock()
	changed := !slices.Equal(status.processes, k.status.processes)
	k.status = status
	k.mu.Unlock()
	if changed {
		k.s.notify()
	}
}

func (k *keeper) snapshot() slotStatus {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.status
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
