package jar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/thrift"
)

// Local says how to run a program on a cluster in this process, as "storm local" does.
type Local struct {
	// Start starts the daemons in a group, adds their addresses to settings, and returns the console's URL.
	Start func(ctx context.Context, group *errgroup.Group, settings config.Values) (console string, err error)
	// DataDir is "" if nothing should outlast the run.
	DataDir string
	// TTL is how long the topologies run after main has returned. With 0 they run until an interrupt.
	TTL time.Duration
}

const (
	// drainTime is how long the tuples under way get when the run ends.
	drainTime = time.Second
	// signalLag is how much sooner the JVM may report a Ctrl-C than this process sees it.
	signalLag = 200 * time.Millisecond
	// pollEvery is the time between checks of the workers' logs and of the running topologies.
	pollEvery = 200 * time.Millisecond
)

// localCluster is the target whose workers run their Java tasks in the program's JVM.
type localCluster struct {
	*cluster
	zooKeeper *zooKeeper
	logs      *workerLogs
	submitted atomic.Bool
}

// Run returns when the topologies have ended. When first ends, Run kills them. When second ends, it returns without waiting.
func (l Local) Run(first, second context.Context, p Program) error {
	s, err := open(p)
	if err != nil {
		return err
	}
	defer s.close()
	if l.DataDir == "" {
		l.DataDir = filepath.Join(s.dir, "data")
	}
	settings, err := localSettings(p, l.DataDir)
	if err != nil {
		return err
	}
	if err := os.Setenv(java.AttachEnv, filepath.Join(s.dir, "tasks")); err != nil { // The workers inherit it.
		return err
	}
	zk := &zooKeeper{session: s, data: filepath.Join(l.DataDir, "zookeeper")}
	defer zk.stop()
	ctx, stop := context.WithCancel(second)
	defer stop()
	daemons, ctx := errgroup.WithContext(ctx)
	console, err := l.Start(ctx, daemons, settings)
	if err == nil {
		_, _ = fmt.Fprintf(s.Log, "Console %s, Nimbus on port %v, DRPC on port %v\n", console, settings["nimbus.thrift.port"], settings["drpc.port"])
		err = l.serve(first, ctx, s, settings, zk)
	}
	stop()
	if failure := daemons.Wait(); failure != nil && !errors.Is(failure, context.Canceled) {
		return failure
	}
	if second.Err() != nil {
		return context.Cause(second)
	}
	return err
}

func (l Local) serve(first, ctx context.Context, s *session, settings config.Values, zk *zooKeeper) error {
	base, err := newCluster(s, settings)
	if err != nil {
		return err
	}
	defer base.nimbus.Close()
	policy, err := security.ReadPolicy(settings)
	if err != nil {
		return err
	}
	c := &localCluster{cluster: base, zooKeeper: zk, logs: newWorkerLogs(base.nimbus, policy, s.Log)}
	if err := c.killAll(ctx); err != nil { // A run that was killed leaves its topologies in --data-dir.
		return err
	}
	dial := func(portKey string) *thrift.Client {
		return thrift.NewClient(net.JoinHostPort(fmt.Sprint(settings["drpc.servers"]), fmt.Sprint(settings[portKey])), policy)
	}
	calls, invocations := dial("drpc.port"), dial("drpc.invocations.port")
	defer calls.Close()
	defer invocations.Close()
	visible := config.Values{"storm.cluster.mode": "local"}.Over(settings).Over(withoutCluster(s.Settings))
	jvm, err := s.start(ctx, "local", c, visible, drpcServices(calls, invocations)...)
	if err != nil {
		return err
	}
	defer jvm.close()

	ownEnd := c.watch(first, ctx, jvm, l.TTL)
	err = c.killAll(ctx)
	c.logs.print(ctx)
	jvm.release()
	if first.Err() != nil {
		jvm.terminate() // main may still be running.
	}
	for event := range jvm.events {
		s.refuseBlob(event)
	}
	switch {
	case err != nil:
		return err
	case ownEnd && jvm.status != 0:
		return Exit(jvm.status)
	case c.refused.Load() && !c.submitted.Load(): // The program has ignored the exception, and nothing has run.
		return Exit(1)
	case c.logs.crashed.Load() && !c.failedToStart.Load(): // "storm local" would have ended there, so a script expects a failure.
		return errors.New("the Java tasks crashed during the run: see the errors above")
	}
	return c.outcome(0)
}

// watch returns when the run is over. It reports whether the program has ended it, and so decides the exit status.
func (c *localCluster) watch(first, ctx context.Context, jvm *jvm, ttl time.Duration) (ownEnd bool) {
	var expired <-chan time.Time
	var returned, finished bool
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for events := jvm.events; ; {
		select {
		case <-first.Done():
			return false
		case <-ctx.Done():
			return false
		case <-expired:
			return false
		case <-poll.C:
			c.logs.print(ctx)
			if returned && (c.failedToStart.Load() || (finished || c.submitted.Load() || c.refused.Load()) && c.idle(ctx)) {
				return false
			}
		case event, running := <-events:
			switch {
			case event == exiting, !running && !returned:
				return true
			case !running:
				events, finished, c.logs.all = nil, true, true
				_, _ = fmt.Fprintf(c.Log, "warning: the program's JVM has ended with status %d; the workers go on with JVMs of their own\n", jvm.status)
			case event == signalled:
				select {
				case <-first.Done():
					return false
				case <-time.After(signalLag):
				}
				if !returned {
					return true
				}
				jvm.release()
			case event == mainReturned, event == mainFinished:
				returned, finished = true, event == mainFinished
				expired = c.countDown(ctx, ttl)
			default:
				c.refuseBlob(event)
			}
		}
	}
}

// countDown prints how long the run goes on. It returns nil if there is no time limit.
func (c *localCluster) countDown(ctx context.Context, ttl time.Duration) (expired <-chan time.Time) {
	span := "until Ctrl-C"
	if ttl > 0 {
		expired = time.After(ttl)
		span = fmt.Sprintf("for %d s (--local-ttl)", ttl/time.Second)
	}
	if !c.idle(ctx) && !c.failedToStart.Load() {
		_, _ = fmt.Fprintln(c.Log, "main has returned, and its topologies run on", span)
	}
	return expired
}

// idle reports whether no topology is left to wait for.
func (c *localCluster) idle(ctx context.Context) bool {
	all, err := c.nimbus.List(ctx)
	return err == nil && len(all.Topologies) == 0
}

// killAll returns when the workers have ended, so every cleanup() and close() has run.
func (c *localCluster) killAll(ctx context.Context) error {
	all, err := c.nimbus.List(ctx)
	for _, t := range all.Topologies {
		if _, killErr := c.nimbus.Kill(ctx, t.Name, drainTime); !errors.Is(killErr, protocol.NotAlive) {
			err = errors.Join(err, killErr)
		}
	}
	if err != nil {
		return err
	}
	for _, t := range all.Topologies {
		err = errors.Join(err, c.nimbus.AwaitGone(ctx, t.Name, t.ID))
	}
	return err
}

func (c *localCluster) submit(ctx context.Context, s protocol.Submission, source submit.Source) error {
	// Storm's DRPC classes look for their server in the JVM only in this mode.
	local := spec.Config{"storm.cluster.mode": "local"}
	if t := asItRuns(s); java.NeedsZooKeeper(t) && !namesZooKeeper(t) {
		port, err := c.zooKeeper.start()
		if err != nil {
			return err
		}
		local["transactional.zookeeper.servers"], local["transactional.zookeeper.port"] = []any{"127.0.0.1"}, port
	}
	s.Overrides = spec.Merge(s.Overrides, local)
	c.logs.follow(ctx, s.Topology.Name)
	receipt, err := c.send(ctx, s, source)
	if err != nil {
		return err
	}
	c.submitted.Store(true)
	err = c.report(ctx, receipt)
	return cmp.Or(errors.Unwrap(err), err) // Drop the advice around the cause, which is for a cluster that keeps running.
}

// withoutCluster drops the settings that lead to a real cluster. A file of --config often has them.
func withoutCluster(settings config.Values) config.Values {
	kept := withoutMachine(settings)
	delete(kept, "storm.zookeeper.servers")
	return kept
}

// localSlots lets a program that asks for a few workers in each of a few topologies run.
const localSlots = 16

// localSettings returns the daemons' settings. Each daemon gets its usual port if that is free, so that
// other commands find it with no flag.
func localSettings(p Program, dataDir string) (config.Values, error) {
	settings := config.Values{"storm.local.dir": dataDir, "logviewer.port": 0, "nimbus.http.port": 0}
	defaults := config.Defaults().Reader()
	for _, key := range []string{"nimbus.thrift.port", "drpc.port", "drpc.invocations.port", "drpc.http.port", "ui.port"} {
		settings[key] = 0
		if p.Overrides[key] != nil {
			continue
		}
		port := defaults.Int(key, 0, 0, 65535)
		if listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port))); err == nil {
			settings[key] = port
			_ = listener.Close()
		}
	}
	var slots []any
	for range localSlots {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // Each stays open until all are chosen, so that the ports differ.
		slots = append(slots, listener.Addr().(*net.TCPAddr).Port)
	}
	settings["supervisor.slots.ports"] = slots
	settings = p.Overrides.Over(settings).Over(withoutCluster(p.Settings).OfTopology())
	delete(settings, "storm.zookeeper.servers") // A local run must not join a real cluster.
	return settings, nil
}
